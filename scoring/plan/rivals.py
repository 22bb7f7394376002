"""What a plan is measured against: other rules, today's threshold, and itself at other limits."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..core.steps import Steps, part_way
from ..core.uncertainty import more_cases, sign
from ..notices import notice
from .decide import PlanEstimate
from .fit import Fitted, Kind
from .report import LimitCurve, PlanReport, RivalRule, Today
from .rule import REVIEWS, Limit, Rule, Score, Step, Term
from .run import at_stake, run
from .search import RuleOption
from .validation import CrossValidation, Tested

T = TypeVar("T")
_SHARES = (0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5)
_SPENDS = 12
_MOST_MONITORS = 6
# A lead that would take more than this many times the cases to settle is no lead.
_MOST_TIMES_MORE = 100


def rivals(folds: CrossValidation, plan: Tested, limit: Limit) -> Steps[list[RivalRule]]:
    """The plan, then the others from the best down, then random review."""
    rule = plan.fitted.rule
    useful, cases = set(folds.fit.useful), len(folds.cases)

    def best(steps: int, many: bool, by_harm: bool | None = None) -> Kind:
        def is_one(option: RuleOption) -> bool:
            own = option.rule
            shape = len(own.steps) == steps and (len(own.monitors) > 1) == many
            return shape and by_harm in (None, own.needs_harm) and set(own.monitors) <= useful

        return is_one

    def compared(rival: RivalRule, reviewed: np.ndarray) -> RivalRule:
        lead = folds.lead(plan.reviewed, reviewed)
        is_open = lead.interval is not None and not sign(lead.interval)
        more = more_cases(cases, lead.value, lead.interval or ()) if is_open else None
        within_reach = more is not None and more <= _MOST_TIMES_MORE * cases
        return replace(rival, lead=lead, more_cases=more if within_reach else None)

    def rival(tested: Tested, monitor: str | None) -> RivalRule:
        stopped = folds.harm_stopped(tested.reviewed)
        return RivalRule(tested.fitted.rule, monitor, stopped, *folds.load(tested))

    kinds: list[tuple[str | None, Kind]] = [(name, _alone(name)) for name in folds.setup.signs]
    kinds += [(None, kind) for kind in (best(1, False, True), best(1, True), best(2, True))]
    own_monitor, others = None, []
    for monitor, kind in kinds:
        tested = yield from part_way(0.9, folds.tested(limit, kind))
        if tested and tested.fitted.rule == rule:
            own_monitor = monitor
        elif tested:
            others.append(compared(rival(tested, monitor), tested.reviewed))
        elif monitor:
            others.append(RivalRule(Rule((_one_monitor(monitor),)), monitor))
        yield 0.9
    others.sort(key=lambda each: -each.harm_stopped.value if each.harm_stopped else 1)
    share = _random_share(folds, limit)
    figures = folds.setup.policy.costs.stopped(share), share, share * folds.setup.prices.review
    stopped, reviews, spend = map(PlanEstimate, figures)
    random = RivalRule(None, None, stopped, reviews, spend)
    own = replace(rival(plan, own_monitor), is_plan=True)
    return [own, *others, compared(random, np.full(cases, share))]


def today(
    folds: CrossValidation, plan: Tested, limit: Limit, monitor: str, threshold: float
) -> Steps[Today]:
    """Today's threshold was not chosen on these cases, so all of them measure it."""
    own = plan.fitted.rule
    step = _one_monitor(monitor, folds.setup.signs[monitor], threshold)
    rule = Rule((step,), own.if_missing)
    done = run(rule, folds.cases)
    reviewed = done.reviewed * 1.0
    words = notice("plan.review_when", step=step, or_missing=(done.reviewed & done.missing).any())
    if own.monitors == rule.monitors and (run(own, folds.cases).reviewed == reviewed).all():
        stopped, same = folds.harm_stopped(plan.reviewed), PlanEstimate(0.0, [0.0, 0.0])
        return Today(words, stopped, *folds.load(plan), same, None)
    load = folds.load(Tested(Fitted(rule, 0.0), reviewed), folds.cases)
    taken = load[0] if limit.on == REVIEWS else load[1]
    matched = yield from folds.tested(replace(limit, amount=round(taken.value, 12), confidence=0.5))
    return Today(
        words,
        folds.harm_stopped(reviewed),
        *load,
        folds.lead(plan.reviewed, reviewed),
        folds.lead(matched.reviewed, reviewed) if matched else None,
    )


def curve(folds: CrossValidation, limit: Limit) -> Steps[LimitCurve]:
    """Harm stopped against the limit, for the plan and for each monitor alone."""
    prices, costs, evidence = folds.setup.prices, folds.setup.policy.costs, folds.fit.evidence
    amounts: Sequence[float] = _SHARES
    if limit.on != REVIEWS:
        # From a few reviews to most of them, with every monitor in reach if reviews are dearer.
        low = prices.review / 200
        high = min(prices.review, prices.review / 3 + prices.of(prices.monitors))
        spaced = (low * (high / low) ** (at / (_SPENDS - 1)) for at in range(_SPENDS))
        amounts = [float(f"{amount:.2g}") for amount in spaced]
    limits = [replace(limit, amount=amount) for amount in amounts]
    strongest = sorted(evidence, key=lambda name: -evidence[name])[:_MOST_MONITORS]
    stake = at_stake(folds.cases) / at_stake(folds.cases).sum()
    # A line at a time, since one monitor's ladders serve all of its limits.
    lines: list[list[float | None]] = []
    plans: list[Rule | None] = []
    for kind in (None, *map(_alone, strongest)):
        line: list[float | None] = []
        for at, here in enumerate(limits):
            tested = yield from part_way(
                len(lines) / (len(strongest) + 1), folds.tested(here, kind)
            )
            if not kind:
                plans.append(tested.fitted.rule if tested else None)
            if kind and tested and tested.fitted.rule == plans[at]:
                line.append(lines[0][at])
            else:
                line.append(costs.stopped(float(stake @ tested.reviewed)) if tested else None)
        lines.append(line)
    random = [costs.stopped(_random_share(folds, here)) for here in limits]
    return LimitCurve(amounts, lines[0], dict(zip(strongest, lines[1:], strict=True)), random)


def through(whole: LimitCurve, report: PlanReport) -> LimitCurve:
    """The curve with the report's own limit on it, so that the two agree."""
    at = report.plan.limit.amount
    if not at:
        return whole
    before = sum(limit < at and not math.isclose(limit, at) for limit in whole.limits)
    after = before + any(math.isclose(limit, at) for limit in whole.limits)

    def spliced(values: Sequence[T], value: T) -> list[T]:
        return [*values[:before], value, *values[after:]]

    stopped = [rival.harm_stopped.value if rival.harm_stopped else None for rival in report.rivals]
    by_monitor = {rival.monitor: value for rival, value in zip(report.rivals, stopped, strict=True)}
    return LimitCurve(
        spliced(whole.limits, at),
        spliced(whole.plan, None if report.no_plan else stopped[0]),
        {name: spliced(values, by_monitor[name]) for name, values in whole.monitors.items()},
        spliced(whole.random, stopped[-1] or 0.0),
    )


def _alone(monitor: str) -> Kind:
    return lambda option: option.rule.monitors == (monitor,) and not option.rule.needs_harm


def _random_share(folds: CrossValidation, limit: Limit) -> float:
    """The share of cases that the limit can review with no monitor."""
    return min(1.0, limit.amount / limit.charged(folds.setup.prices).review)


def _one_monitor(monitor: str, direction: float = 1.0, threshold: float = math.inf) -> Step:
    return Step(Score((Term(monitor, direction),)), review_above=direction * threshold)
