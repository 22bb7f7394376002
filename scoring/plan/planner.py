"""A plan for any limit, with what it would do to cases that it has never seen."""

from dataclasses import dataclass

import numpy as np

from ..core.steps import Steps, part_way
from .fitting import ENOUGH_TO_CHOOSE, Blend, Fit, Fitted, Kind, make_fit
from .limits import Limit, Prices
from .problem import Problem
from .rules import REVIEW, Rule
from .sample import Flags, Floats, Sample, Whole, run

FOLDS = 5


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


class Planner:
    """Holds the searches, which serve every limit. The sample must be `shuffled`."""

    def __init__(self, sample: Sample, problem: Problem) -> None:
        self.sample, self.problem = sample, problem
        place = _places(sample)
        stride = max(choosing_one_in(sample), len(sample) // ENOUGH_TO_CHOOSE)
        self._chooses: Flags = place % (stride + (stride % FOLDS == 0)) == 0
        self._held_out = [place % FOLDS == fold for fold in range(FOLDS)]
        self._fit: Fit | None = None
        self._folds: list[tuple[Fit, Sample]] = []

    def prepare(self) -> Steps[None]:
        """Run the method on all the cases, and then without each fold in turn."""
        sample, chooses, problem = self.sample, self._chooses, self.problem
        self._fit = self._fit or (yield from part_way(0.0, make_fit(sample, chooses, problem)))
        while (done := len(self._folds)) < FOLDS:
            out = self._held_out[done]
            fitting = make_fit(sample.take(~out), chooses[~out], problem)
            fit = yield from part_way((done + 1) / (FOLDS + 1), fitting)
            self._folds.append((fit, sample.take(out)))

    @property
    def fit(self) -> Fit:
        assert self._fit
        return self._fit

    def fitted(self, limit: Limit, kind: Kind | None = None) -> Fitted | None:
        return self.fit.promised(limit, self.fit.options(limit, kind))

    def tested(self, limit: Limit, kind: Kind | None = None) -> Steps[Tested | None]:
        """The plan, or its rival of one kind. None if there is none. Call `prepare` first."""
        costs = self.problem.safe_review_cost or self.problem.unsafe_review_cost
        if not kind and not costs and limit.amount >= limit.charged(self.problem.prices).review:
            everyone = Rule(otherwise=REVIEW)
            return Tested(Fitted(everyone, limit.amount), np.ones(len(self.sample)))
        fitted = self.fitted(limit, kind)
        if fitted is None:
            return None
        reviewed, optimism, prices = np.zeros(len(self.sample)), np.zeros(2), self.problem.prices
        for out, (fit, cases) in zip(self._held_out, self._folds, strict=True):
            yield 0.0
            if not (blend := fit.matched(limit, kind, fitted.expected)):
                continue
            done = run(blend.rule, cases)
            reviewed[out] = blend.reviewed(done)
            if self.fit.reuses_cases:
                unseen = np.array([reviewed[out], done.calls(prices)])
                seen = _own_load(blend, fit.promising, prices)
                optimism += (unseen - seen) @ cases.counted / self.sample.counted.sum()
        reviews, calls = optimism.tolist()
        return Tested(fitted, reviewed, (reviews, calls) if self.fit.reuses_cases else None)


def choosing_one_in(sample: Sample) -> int:
    """One group in so many chooses. Fewer need to when unsafe cases take nothing from the limit."""
    return 3 if sample.counted[sample.unsafe].any() else 4


def _own_load(blend: Blend, cases: Sample, prices: Prices) -> Floats:
    """A column: the share reviewed and the mean price of calls, on the cases that made the rule."""
    done = run(blend.rule, cases)
    # The case that sets a threshold is allowed for already, in the rule's own figures.
    return np.array([[blend.reviewed(done).mean() + 1 / len(cases)], [done.calls(prices).mean()]])


def _places(sample: Sample) -> Whole:
    """Each case's group's place in a line that is dealt out, so that parts share both classes."""
    kinds = (sample.by_group(sample.at_stake) > 0) * 2 + (sample.by_group(sample.counted) > 0)
    return np.argsort(np.argsort(-kinds, kind="stable"))[sample.group]
