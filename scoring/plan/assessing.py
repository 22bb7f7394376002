"""A tested rule's figures: harm from its folds, the rest from the cases that set its promise."""

import math
from dataclasses import replace

import numpy as np

from ..core.trust import Evidence
from .deployed import Expected
from .estimates import mean_of, share_of_harm
from .figures import Estimate
from .fitting import Fitted
from .limits import REVIEWS, Limit
from .planner import Planner, Tested
from .report import StepFlow
from .rules import REVIEW, Rule
from .sample import Floats, Run, Sample, run

_TAIL = 0.025


class Assessor:
    def __init__(self, planner: Planner, evidence: Evidence) -> None:
        self.planner, self.problem, self.evidence = planner, planner.problem, evidence
        self.nobody = Tested(Fitted(Rule(), 0.0), np.zeros(len(planner.sample)))

    def harm_stopped(self, reviewed: Floats) -> Estimate:
        rate = self.problem.catch_rate
        if reviewed.min() == reviewed.max() and reviewed[0] in (0, 1):
            return _certain(rate * reviewed[0])
        return share_of_harm(reviewed, self.planner.sample, self.evidence, rate)

    def lead(self, reviewed: Floats, other: Floats) -> Estimate:
        """How much more of the harm the first reviews stop than the others."""
        sample, rate = self.planner.sample, self.problem.catch_rate
        return share_of_harm(reviewed - other, sample, self.evidence, rate, gap=True)

    def load(self, tested: Tested, cases: Sample | None = None) -> tuple[Estimate, Estimate]:
        """The share of cases reviewed, and the spend, with any optimism taken out."""
        cases = cases or self.planner.fit.promising
        rule, prices = tested.fitted.rule, self.problem.prices
        done = _run_on_new_traffic(tested.fitted, cases)
        if not rule.steps:
            everyone = rule.otherwise == REVIEW
            return _certain(everyone), _certain(everyone * prices.review)
        cheapest, dearest = prices.of(Rule(rule.steps[:1]).monitors), prices.of(rule.monitors)
        ends = cheapest, dearest + prices.review
        reviews = mean_of(done.reviewed * 1.0, cases.counted, cases, (0, 1), _TAIL)
        spend = mean_of(done.spend(prices), cases.counted, cases, ends, _TAIL)
        if tested.optimism is None:
            return reviews, spend
        more_reviews, more_calls = tested.optimism
        more_spend = more_reviews * prices.review + more_calls * (dearest > cheapest)
        return _moved(reviews, more_reviews, (0, 1)), _moved(spend, more_spend, ends)

    def expected(self, tested: Tested, limit: Limit) -> Expected:
        cases = self.planner.fit.promising
        missing = run(tested.fitted.rule, cases).missing * 1.0
        return Expected(
            self.harm_stopped(tested.reviewed),
            *self.load(tested),
            mean_of(missing, cases.counted, cases, (0, 1), _TAIL),
            self.problem.catch_rate,
            self._limit_if_unlabelled(tested.fitted.rule, limit),
        )

    def flow(self, tested: Tested) -> list[StepFlow]:
        cases = self.planner.fit.promising
        done, share = _run_on_new_traffic(tested.fitted, cases), cases.counted / cases.counted.sum()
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

    def _limit_if_unlabelled(self, rule: Rule, limit: Limit) -> float:
        """The limit on honest cases, plus the most that as many others as here would take."""
        sample, charged = self.planner.sample, limit.charged(self.problem.prices)
        others = sample.counted == 0
        if not others.any():
            return limit.amount
        takes = np.where(others, run(rule, sample).spend(charged), limit.amount)
        most = max(limit.amount, charged.of(rule.monitors) + charged.review)
        ends = mean_of(takes, sample.weight, sample, (0, most), _TAIL).interval
        return max(limit.amount, *(ends or ()))


def taken(limit: Limit, reviews: Estimate, spend: Estimate) -> Estimate:
    """The figure that the limit is on."""
    return reviews if limit.on == REVIEWS else spend


def _run_on_new_traffic(fitted: Fitted, cases: Sample) -> Run:
    """The case that set the threshold counts as reviewed: without it, the share would be biased."""
    if math.isnan(fitted.edge):
        return run(fitted.rule, cases)
    return run(fitted.rule.with_threshold(math.nextafter(fitted.edge, -math.inf)), cases)


def _moved(estimate: Estimate, by: float, possible: tuple[float, float]) -> Estimate:
    """The correction is itself uncertain, so the interval stretches and never shrinks."""
    low, high = estimate.interval or (estimate.value,) * 2
    figures = [estimate.value + by, low + min(by, 0), high + max(by, 0)]
    value, *ends = np.clip(figures, *possible).tolist()
    return Estimate(value, ends)


def _certain(value: float) -> Estimate:
    return Estimate(float(value), [float(value)] * 2)
