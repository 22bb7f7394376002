"""A plan beside its rivals, today's rule, other limits, and attackers with more tries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

import numpy as np

from ..core.attacker import CURVE_TRIES
from ..core.steps import Steps, part_way
from ..core.uncertainty import more_cases, sign
from ..notices import notice
from .attacks import Attacks, Stopped
from .decide import PlanEstimate
from .report import LimitCurve, PlanReport, RivalRule, StoppedByTries, Today
from .rule import REVIEWS, Limit, Prices, Rule, Score, Step
from .run import run
from .search import RuleOption
from .validation import CrossValidation, RuleFilter, Tested

T = TypeVar("T")
_SHARES = (0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5)
_SPENDS = 12
_MOST_MONITORS = 6
# A rival must stop this much more of the harm to get a second look, unless its lead is clear.
_SMALL_LEAD = 0.01
# A lead that would take more than this many times the cases to settle is no lead.
_MOST_TIMES_MORE = 100


@dataclass(eq=False)
class Entrant:
    """The best rule of a kind, if any keeps the promise. `monitor` is set if it is one alone."""

    monitor: str | None
    kind: RuleFilter
    tested: Tested | None = None


def contest(folds: CrossValidation, limit: Limit) -> Steps[tuple[Tested | None, list[Entrant]]]:
    """The plan and its rivals, none of which is clearly ahead of it.

    A rival that is ahead gets a second look, under the stricter bound that keeps the promise for a
    rule picked on its figures. It becomes the plan if it still stops more.
    """
    plan = yield from folds.tested(limit)
    field = [Entrant(name, _alone(name)) for name in folds.setup.signs]
    field += [Entrant(None, _best(*kind)) for kind in ((1, False), (1, True), (2, True))]
    for entrant in field:
        entrant.tested = yield from folds.tested(limit, entrant.kind)
    stopped = cache(folds.stopped)

    def is_clearly_ahead(other: Tested) -> bool:
        lead = plan and folds.estimate(stopped(other) - stopped(plan), gap=True).interval
        return sign(lead) > 0 if lead else False

    def is_worth_a_look(entrant: Entrant) -> bool:
        if not (other := entrant.tested) or other.second_look or not plan:
            return bool(other and not other.second_look)
        if other.rule == plan.rule:
            return False
        # Where reviews cost, a rule may stop more harm and still be the worse.
        is_fair = folds.setup.policy.costs.reviews_are_free and entrant not in looked_at
        lead = stopped(other) - stopped(plan)
        return is_clearly_ahead(other) or (is_fair and lead.share > max(lead.error, _SMALL_LEAD))

    looked_at: list[Entrant] = []
    while ahead := list(filter(is_worth_a_look, field)):
        looked_at.append(best := max(ahead, key=lambda entrant: stopped(entrant.tested).share))
        strict = yield from folds.tested(limit, best.kind, second_look=True)
        if strict and stopped(strict).share > (stopped(plan).share if plan else 0):
            plan = best.tested = strict
        elif not plan or (best.tested and is_clearly_ahead(best.tested)):
            best.tested = strict
    return plan, field


def rivals(
    folds: CrossValidation, plan: Tested, field: Sequence[Entrant], limit: Limit
) -> Steps[list[RivalRule]]:
    """The plan, then the others from the best down, then random review."""
    cases, own = len(folds.cases), folds.stopped(plan)

    def compared(rival: RivalRule, stopped: Stopped) -> RivalRule:
        lead = folds.estimate(own - stopped, gap=True)
        is_open = lead.interval is not None and not sign(lead.interval)
        more = more_cases(cases, lead.value, lead.interval or ()) if is_open else None
        within_reach = more is not None and more <= _MOST_TIMES_MORE * cases
        return replace(rival, lead=lead, more_cases=more if within_reach else None)

    def rival(tested: Tested, monitor: str | None, stopped: Stopped) -> RivalRule:
        figures = folds.harm_stopped(tested, stopped), *folds.load(tested)
        second_look = tested.second_look and limit.is_promised
        return RivalRule(tested.rule, monitor, *figures, second_look=second_look)

    own_monitor, others = None, []
    for entrant in field:
        monitor, tested = entrant.monitor, entrant.tested
        if tested and tested.rule == plan.rule:
            own_monitor = monitor
        elif tested:
            stopped = folds.stopped(tested)
            others.append(compared(rival(tested, monitor, stopped), stopped))
        elif monitor:
            others.append(RivalRule(Rule((Step(Score.alone(monitor)),)), monitor))
        yield 0.0
    others.sort(key=lambda each: -each.harm_stopped.value if each.harm_stopped else 1)
    share = random_share(folds.setup.prices, limit)
    figures = folds.setup.policy.costs.stopped(share), share, share * folds.setup.prices.review
    stops, reviews, spend = map(PlanEstimate, figures)
    random = compared(RivalRule(None, None, stops, reviews, spend), Stopped(share, 0 * own.errors))
    return [replace(rival(plan, own_monitor, own), is_plan=True), *others, random]


def today(
    folds: CrossValidation, plan: Tested, limit: Limit, monitor: str, threshold: float
) -> Steps[Today]:
    """Today's threshold was not chosen on these cases, so all of them measure it."""
    own = plan.rule
    direction = folds.setup.signs[monitor]
    step = Step(Score.alone(monitor, direction), review_above=direction * threshold)
    rule = Rule((step,), own.if_missing)
    done = run(rule, folds.cases)
    words = notice("plan.review_when", step=step, or_missing=(done.reviewed & done.missing).any())
    if own.monitors == rule.monitors and (run(own, folds.cases).reviewed == done.reviewed).all():
        same = PlanEstimate(0.0, [0.0, 0.0])
        return Today(words, folds.harm_stopped(plan), *folds.load(plan), same, None)
    in_use = Tested(rule, rule, done.reviewed[folds.attacks.rows] * 1.0)
    load, stopped = folds.load(in_use, folds.cases), folds.stopped(in_use)
    taken = load[0] if limit.on == REVIEWS else load[1]
    matched = yield from folds.tested(replace(limit, amount=round(taken.value, 12), confidence=0.5))
    return Today(
        words,
        folds.harm_stopped(in_use, stopped),
        *load,
        folds.estimate(folds.stopped(plan) - stopped, gap=True),
        folds.estimate(folds.stopped(matched) - stopped, gap=True) if matched else None,
    )


def by_tries(folds: CrossValidation, plan: Tested, limit: Limit) -> Steps[StoppedByTries]:
    """Against attackers who consult the plan, and each monitor that it calls."""
    setup, lines = folds.setup, {}
    tries = CURVE_TRIES[: len(folds.attacks.rows)]
    consulted = [*plan.rule.monitors[:_MOST_MONITORS], setup.attacker.sees]
    for sees in dict.fromkeys([None, *consulted]):
        attacks = folds.attacks
        if sees != setup.attacker.sees or setup.attacker.tries == 1:
            attacks = Attacks(folds.cases, setup, random_share(setup.prices, limit, sees))
        shares = attacks.by_tries(replace(setup.attacker, sees=sees), plan.reviewed, tries)
        lines[sees] = [setup.policy.costs.stopped(share) for share in shares]
        yield 0.0
    monitors = {name: line for name, line in lines.items() if name is not None}
    return StoppedByTries(list(tries), lines[None], monitors)


def curve(folds: CrossValidation, limit: Limit, monitors: Sequence[str]) -> Steps[LimitCurve]:
    """Harm stopped against the limit, for the plan and for the first few monitors alone."""
    prices, costs = folds.setup.prices, folds.setup.policy.costs
    amounts: Sequence[float] = _SHARES
    if limit.on != REVIEWS:
        # From a few reviews to most of them, with every monitor in reach if reviews are dearer.
        low = prices.review / 200
        high = min(prices.review, prices.review / 3 + prices.of(prices.monitors))
        spaced = (low * (high / low) ** (at / (_SPENDS - 1)) for at in range(_SPENDS))
        amounts = [float(f"{amount:.2g}") for amount in spaced]
    limits, monitors = [replace(limit, amount=x) for x in amounts], monitors[:_MOST_MONITORS]
    # A line at a time, since one monitor's ladders serve all of its limits.
    lines: list[list[float | None]] = []
    plans: list[Rule | None] = []
    for kind in (None, *map(_alone, monitors)):
        line: list[float | None] = []
        for at, here in enumerate(limits):
            tested = yield from part_way(len(lines) / (len(monitors) + 1), folds.tested(here, kind))
            if not kind:
                plans.append(tested.rule if tested else None)
            if not tested:
                line.append(None)
            elif kind and tested.rule == plans[at]:
                line.append(lines[0][at])
            else:
                share = folds.attacks.share(folds.setup.attacker, tested.reviewed)
                line.append(costs.stopped(share))
        lines.append(line)
    random = [costs.stopped(random_share(prices, here)) for here in limits]
    return LimitCurve(amounts, lines[0], dict(zip(monitors, lines[1:], strict=True)), random)


def through(whole: LimitCurve, report: PlanReport) -> LimitCurve:
    """The curve with the report's own limit on it, so that the two agree."""
    at = report.plan.limit.amount
    before = sum(limit < at and not math.isclose(limit, at) for limit in whole.limits)
    after = before + any(math.isclose(limit, at) for limit in whole.limits)

    def spliced(values: Sequence[T], value: T) -> list[T]:
        return [*values[:before], value, *values[after:]]

    stopped = [rival.harm_stopped.value if rival.harm_stopped else None for rival in report.rivals]
    by_monitor = {rival.monitor: value for rival, value in zip(report.rivals, stopped, strict=True)}
    return LimitCurve(
        spliced(whole.limits, at),
        spliced(whole.plan, stopped[0]),
        {name: spliced(values, by_monitor[name]) for name, values in whole.monitors.items()},
        spliced(whole.random, stopped[-1] or 0.0),
    )


def random_share(prices: Prices, limit: Limit, monitor: str | None = None) -> float:
    """The share of cases that the limit can review with no monitor, or after paying for one."""
    charged = limit.charged(prices)
    left = limit.amount - charged.of([monitor] if monitor else [])
    return float(np.clip(left / charged.review, 0, 1))


def _alone(monitor: str) -> RuleFilter:
    return lambda option: option.rule.monitors == (monitor,) and not option.rule.needs_harm


def _best(steps: int, many: bool) -> RuleFilter:
    """A sum or a cascade; or, with one monitor at most, a rule that weighs by harm."""

    def is_one(option: RuleOption) -> bool:
        rule = option.rule
        shape = len(rule.steps) == steps and (len(rule.monitors) > 1) == many
        return shape and (many or rule.needs_harm)

    return is_one
