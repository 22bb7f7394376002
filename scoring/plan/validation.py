"""Measuring a plan by cross-validation: alone, beside its rivals, and at other limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ..core.cases import Cases
from ..core.policy import Policy
from ..core.steps import Steps, part_way
from ..core.trust import Evidence
from ..core.uncertainty import more_cases, sign
from ..notices import notice
from .decide import Expected, PlanEstimate
from .estimates import mean_of, share_of_harm
from .fit import ENOUGH_TO_CHOOSE, Blend, Fit, Fitted, RuleFilter, make_fit
from .report import LimitCurve, PlanReport, RivalRule, StepFlow, Today
from .rule import REVIEW, REVIEWS, Limit, Prices, Rule, Score, Step
from .run import Floats, RuleRun, at_stake, by_group, counted_weights, groups_of, run, weights_of
from .search import RuleOption, SearchSetup

FOLDS = 5
_TAIL = 0.025
T = TypeVar("T")
_SHARES = (0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5)
_SPENDS = 12
_MOST_MONITORS = 6
# A lead that would take more than this many times the cases to settle is no lead.
_MOST_TIMES_MORE = 100


@dataclass(frozen=True)
class Tested:
    """A rule, and what the method does when it is run without each fold.

    Attributes:
        reviewed: Each case's chance of review, when it is held out.
        optimism: How much more held-out cases take than those that made the rule: in the share
            reviewed, and in the price of calls. None if the promise's cases chose nothing.
    """

    fitted: Fitted
    reviewed: Floats
    optimism: tuple[float, float] | None = None


class CrossValidation:
    """The method on all the cases, which must be `shuffled`, and without each fold in turn.

    It serves every limit. Call `prepare` first.
    """

    def __init__(self, cases: Cases, setup: SearchSetup, evidence: Evidence) -> None:
        self.cases, self.setup, self.evidence = cases, setup, evidence
        self.counted = counted_weights(cases, setup.policy)
        self.nobody = Tested(Fitted(Rule(), 0.0), np.zeros(len(cases)))
        # Groups are dealt out in a line, so that every part has both classes.
        kinds = (by_group(cases, at_stake(cases)) > 0) * 2 + (by_group(cases, self.counted) > 0)
        place = np.argsort(np.argsort(-kinds, kind="stable"))[groups_of(cases)]
        stride = max(choosing_one_in(cases, setup.policy), len(cases) // ENOUGH_TO_CHOOSE)
        self._chooses = place % (stride + (stride % FOLDS == 0)) == 0
        self._held_out = [place % FOLDS == fold for fold in range(FOLDS)]
        self._fits: list[Fit] = []

    def prepare(self) -> Steps[None]:
        parts = [np.ones(len(self.cases), bool), *(~out for out in self._held_out)]
        while (done := len(self._fits)) < len(parts):
            fitting = make_fit(self.cases, parts[done], self._chooses, self.setup)
            self._fits.append((yield from part_way(done / len(parts), fitting)))

    @property
    def fit(self) -> Fit:
        return self._fits[0]

    def tested(self, limit: Limit, kind: RuleFilter | None = None) -> Steps[Tested | None]:
        """The plan, or its rival of one kind. None if there is none."""
        prices = self.setup.prices
        can_review_all = limit.amount >= limit.charged(prices).review
        if not kind and can_review_all and self.setup.policy.costs.reviews_are_free:
            return Tested(Fitted(Rule(otherwise=REVIEW), limit.amount), np.ones(len(self.cases)))
        fitted = self.fit.promised(limit, kind)
        if fitted is None:
            return None
        reviewed, optimism = np.zeros(len(self.cases)), np.zeros(2)
        for out, fit in zip(self._held_out, self._fits[1:], strict=True):
            yield 0.0
            if not (blend := fit.matched(limit, kind, fitted.expected)):
                continue
            done = run(blend.rule, self.cases.take(np.flatnonzero(out)))
            reviewed[out] = blend.reviewed(done)
            if self.fit.reuses_cases:
                unseen = np.array([reviewed[out], done.calls(prices)])
                seen = _own_load(blend, fit.promising(), prices)
                optimism += (unseen - seen) @ self.counted[out] / self.counted.sum()
        reviews, calls = optimism.tolist()
        return Tested(fitted, reviewed, (reviews, calls) if self.fit.reuses_cases else None)

    def harm_stopped(self, reviewed: Floats) -> PlanEstimate:
        if reviewed.min() == reviewed.max() and reviewed[0] in (0, 1):
            return self._stopped(_certain(reviewed[0]))
        return self._stopped(share_of_harm(reviewed, self.cases, self.evidence))

    def lead(self, reviewed: Floats, other: Floats) -> PlanEstimate:
        """How much more of the harm the first reviews stop than the others."""
        return self._stopped(share_of_harm(reviewed - other, self.cases, self.evidence, gap=True))

    def load(self, tested: Tested, cases: Cases | None = None) -> tuple[PlanEstimate, PlanEstimate]:
        """The share of cases reviewed, and the spend, with any optimism taken out."""
        rule, prices = tested.fitted.rule, self.setup.prices
        if not rule.steps:
            everyone = rule.otherwise == REVIEW
            return _certain(everyone), _certain(everyone * prices.review)
        cases = cases or self.fit.promising()
        done, ends = _run_on_new_traffic(tested.fitted, cases), prices.range_of(rule)
        counted = counted_weights(cases, self.setup.policy)
        reviews = mean_of(done.reviewed * 1.0, counted, cases, (0, 1), _TAIL)
        spend = mean_of(done.spend(prices), counted, cases, ends, _TAIL)
        if tested.optimism is None:
            return reviews, spend
        more_reviews, more_calls = tested.optimism
        more_spend = more_reviews * prices.review
        if prices.of(rule.monitors) > ends[0]:
            more_spend += more_calls
        return _moved(reviews, more_reviews, (0, 1)), _moved(spend, more_spend, ends)

    def expected(self, tested: Tested, limit: Limit) -> Expected:
        cases = self.fit.promising()
        missing = run(tested.fitted.rule, cases).missing * 1.0
        return Expected(
            self.harm_stopped(tested.reviewed),
            *self.load(tested),
            mean_of(missing, weights_of(cases), cases, (0, 1), _TAIL),
            self.setup.policy.costs.catch_rate,
            self._limit_if_unlabelled(tested.fitted.rule, limit),
        )

    def flow(self, tested: Tested) -> list[StepFlow]:
        cases = self.fit.promising()
        done, share = (
            _run_on_new_traffic(tested.fitted, cases),
            weights_of(cases) / weights_of(cases).sum(),
        )
        flows = []
        for reached, going_on in zip(done.reached, [*done.reached[1:], False], strict=False):
            settled = reached & ~np.asarray(going_on)
            scored = settled & ~done.missing
            parts = reached, scored & ~done.reviewed, scored & done.reviewed, settled & done.missing
            flows.append(StepFlow(*(float(share @ part) for part in parts)))
        if tested.optimism and flows:
            # So that the flow and the figures agree.
            last = flows[-1]
            more = min(max(tested.optimism[0], -last.reviewed), last.allowed)
            flows[-1] = replace(last, allowed=last.allowed - more, reviewed=last.reviewed + more)
        return flows

    def _stopped(self, reviewed: PlanEstimate) -> PlanEstimate:
        stopped = self.setup.policy.costs.stopped
        ends = reviewed.interval and [stopped(end) for end in reviewed.interval]
        return PlanEstimate(stopped(reviewed.value), ends)

    def _limit_if_unlabelled(self, rule: Rule, limit: Limit) -> float:
        """The limit on honest cases, plus the most that as many others as here would take."""
        cases, charged, others = self.cases, limit.charged(self.setup.prices), self.counted == 0
        if not others.any():
            return limit.amount
        takes = np.where(others, run(rule, cases).spend(charged), limit.amount)
        most = max(limit.amount, charged.range_of(rule)[1])
        ends = mean_of(takes, weights_of(cases), cases, (0, most), _TAIL).interval
        return max(limit.amount, *(ends or ()))


def rivals(folds: CrossValidation, plan: Tested, limit: Limit) -> Steps[list[RivalRule]]:
    """The plan, then the others from the best down, then random review."""
    rule = plan.fitted.rule
    useful, cases = set(folds.fit.useful), len(folds.cases)

    def best(steps: int, many: bool, by_harm: bool | None = None) -> RuleFilter:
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

    kinds: list[tuple[str | None, RuleFilter]] = [
        (name, _alone(name)) for name in folds.setup.signs
    ]
    kinds += [(None, kind) for kind in (best(1, False, True), best(1, True), best(2, True))]
    own_monitor, others = None, []
    for monitor, kind in kinds:
        tested = yield from part_way(0.9, folds.tested(limit, kind))
        if tested and tested.fitted.rule == rule:
            own_monitor = monitor
        elif tested:
            others.append(compared(rival(tested, monitor), tested.reviewed))
        elif monitor:
            others.append(RivalRule(Rule((Step(Score.alone(monitor)),)), monitor))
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
    direction = folds.setup.signs[monitor]
    step = Step(Score.alone(monitor, direction), review_above=direction * threshold)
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


def _alone(monitor: str) -> RuleFilter:
    return lambda option: option.rule.monitors == (monitor,) and not option.rule.needs_harm


def _random_share(folds: CrossValidation, limit: Limit) -> float:
    """The share of cases that the limit can review with no monitor."""
    return min(1.0, limit.amount / limit.charged(folds.setup.prices).review)


def choosing_one_in(cases: Cases, policy: Policy) -> int:
    """One group in so many chooses. Fewer need to when unsafe cases take nothing from the limit."""
    return 3 if counted_weights(cases, policy)[cases.unsafe].any() else 4


def _own_load(blend: Blend, cases: Cases, prices: Prices) -> Floats:
    """A column: the share reviewed and the mean price of calls, on the cases that made the rule."""
    done = run(blend.rule, cases)
    # The case that sets a threshold is allowed for already, in the rule's own figures.
    return np.array([[blend.reviewed(done).mean() + 1 / len(cases)], [done.calls(prices).mean()]])


def _run_on_new_traffic(fitted: Fitted, cases: Cases) -> RuleRun:
    """The case that set the threshold counts as reviewed: without it, the share would be biased."""
    if math.isnan(fitted.edge):
        return run(fitted.rule, cases)
    return run(fitted.rule.with_threshold(math.nextafter(fitted.edge, -math.inf)), cases)


def _moved(estimate: PlanEstimate, by: float, possible: tuple[float, float]) -> PlanEstimate:
    """The correction is itself uncertain, so the interval stretches and never shrinks."""
    low, high = estimate.interval or (estimate.value,) * 2
    figures = [estimate.value + by, low + min(by, 0), high + max(by, 0)]
    value, *ends = np.clip(figures, *possible).tolist()
    return PlanEstimate(value, ends)


def _certain(value: float) -> PlanEstimate:
    return PlanEstimate(float(value), [float(value)] * 2)
