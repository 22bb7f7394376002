"""A rule's figures: harm stopped by cross-validation, and the rest from the promise's cases."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..core.cases import Cases
from ..core.policy import Policy
from ..core.steps import Steps, part_way
from ..core.trust import Evidence
from .decide import Expected, PlanEstimate
from .estimates import mean_of, share_of_harm
from .fit import ENOUGH_TO_CHOOSE, Blend, Fit, Fitted, Kind, make_fit
from .report import StepFlow
from .rule import REVIEW, Limit, Prices, Rule
from .run import Floats, RuleRun, at_stake, by_group, counted_weights, groups_of, run, weights_of
from .search import SearchSetup

FOLDS = 5
_TAIL = 0.025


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

    def tested(self, limit: Limit, kind: Kind | None = None) -> Steps[Tested | None]:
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
