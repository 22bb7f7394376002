"""The promise: the lowest threshold at which new traffic stays within the limit.

Lowering the last threshold past one case after another makes a ladder. At each rung, what the rule
takes from the limit is given a beta distribution, with the mean and variance that the cases show
when one more, of the dearest kind, is added to them. For a share of independent cases that is
exactly the distribution of an order statistic, so the bound is Clopper and Pearson's.
"""

import math
from bisect import bisect_left

import numpy as np

from ..core.cases import Cases
from .estimates import beta_cdf, beta_quantile, beta_shape
from .rule import REVIEWS, Limit, Prices, Rule
from .run import Floats, Whole, groups_of, run, weights_of

# The tail in which the size of a group's run of reviews is measured holds at least this many cases.
_FEWEST_IN_TAIL = 20


class Ladder:
    """A rule without its last threshold, on cases that the limit applies to.

    Rung `k` reviews the `k` highest cases, so its threshold is the score of the next one. Behind
    a gate, one more rung reviews all that pass it. Amounts are scaled to run from 0, for the
    cheapest case that the rule can meet, to 1 for the dearest.
    """

    def __init__(self, rule: Rule, cases: Cases, charged: Prices) -> None:
        self.rule, weights, done = rule, weights_of(cases), run(rule, cases)
        last = rule.steps[-1].score
        self._is_given = last.is_plain or not last.terms
        self._least, most = charged.range_of(rule)
        self._range = most - self._least
        base = weights * (done.spend(charged) - self._least) / self._range
        order, _ = cases.ops.descending(done.last, np.flatnonzero(~np.isnan(done.last)))
        self.scores = done.last[order]
        if len(rule.steps) > 1:
            self.scores = np.append(self.scores, -math.inf)
        rises = weights[order] * (charged.review / self._range)
        self._base, self._total = float(base.sum()), float(weights.sum())
        self._used: Floats = self._base + _running(rises)[: len(self.scores)]
        self._one_case = float(weights @ weights) / self._total
        self._measure_spread(cases, base, order, rises)

    def _measure_spread(self, cases: Cases, base: Floats, order: Whole, rises: Floats) -> None:
        """Only a `Promise` needs it, and it takes four times the memory of the rest."""

    def expected(self, place: float) -> float:
        """What new traffic takes from the limit at a place, on average, were no scores tied."""
        return self._least + self._range * _at(self._means(), place)

    def rung_at(self, expected: float) -> float:
        """The inverse of `expected`, as a fraction. Rung -1 reviews nobody by its threshold."""
        means = np.concatenate(([self._base / self._total], self._means()))
        place = np.interp((expected - self._least) / self._range, means, np.arange(len(means)))
        return float(place) - 1

    def threshold(self, place: float) -> float:
        """At a rung, or part of the way from one to the next."""
        return self.rounded(_at(self.scores, place)) if 0 <= place < len(self.scores) else math.inf

    def rounded(self, value: float) -> float:
        """A threshold that reviews the same cases. A sum is rounded up a little, to read well."""
        if value == -math.inf:
            return float(self.scores[np.isfinite(self.scores)].min(initial=0)) - 1
        if self._is_given or value == math.inf:
            return value
        higher = self.scores[self.scores > value]
        gap = min(float(higher.min(initial=math.inf)) - value, abs(value) / 100 or 1.0)
        return round_between(value + gap / 1000, value + gap / 4)

    def _means(self) -> Floats:
        return (self._used + self._one_case) / (self._total + self._one_case)


class Promise(Ladder):
    """A ladder that knows how sure each of its rungs is."""

    def _measure_spread(self, cases: Cases, base: Floats, order: Whole, rises: Floats) -> None:
        """By group and by case: groups may widen the bound, and never narrow it."""
        self._waiting = len(order)
        self._grouped = self._alone = _Sums(
            np.arange(len(cases)), weights_of(cases), base, order, rises
        )
        if not np.all(np.diff(groups_of(cases)) > 0):
            self._grouped = _Sums(groups_of(cases), weights_of(cases), base, order, rises)

    def highest_rung(self, limit: Limit) -> int:
        """The last rung whose promise holds, or -1 if not even the first does."""
        fails = bisect_left(
            range(len(self.scores)),
            True,
            key=lambda rung: self._chance(limit, rung) < limit.confidence - 1e-12,
        )
        return fails - 1

    def lowest_place(self, limit: Limit) -> float:
        """That rung, and the part of the way to the next for which the promise still holds."""
        rung = self.highest_rung(limit)
        return rung + self._slack(rung, limit) if rung >= 0 else rung

    def least_limit(self, confidence: float, rung: int) -> float:
        """The smallest limit that a rung can promise."""
        return self._least + self._range * beta_quantile(confidence, *self._shape(rung))

    def shortfall(self, limit: Limit) -> float:
        """How many times as many cases the first rung would need."""
        room = (limit.amount - self._least) / self._range
        return math.ceil(math.log1p(-limit.confidence) / math.log1p(-room)) / self._shape(0)[1]

    def _slack(self, rung: int, limit: Limit) -> float:
        """How far towards the next rung the promise still holds, as between order statistics.

        It is 0 where the bound can be exact, for a share or a monitor's own score, and at a tie.
        """
        near = self.scores[max(0, rung - 1) : rung + 2]
        if limit.on == REVIEWS or self._is_given:
            return 0.0
        if rung + 1 == len(self.scores) or not np.isfinite(near).all() or not np.diff(near).all():
            return 0.0
        here, beyond = self._chance(limit, rung), self._chance(limit, rung + 1)
        # In tenths, so that the last digits of exp and log can't make platforms disagree.
        return max(0, math.floor(10 * (here - limit.confidence) / (here - beyond))) / 10

    def _chance(self, limit: Limit, rung: int) -> float:
        """That new traffic stays within the limit."""
        return beta_cdf((limit.amount - self._least) / self._range, *self._shape(rung))

    def _shape(self, rung: int) -> tuple[float, float]:
        """The beta distribution's two parameters."""
        tail = min(max(2 * rung, _FEWEST_IN_TAIL), self._waiting)
        extra = max(self._one_case, self._grouped.clump(tail))
        total = self._total + extra
        mean = min((float(self._used[rung]) + extra) / total, 1 - 1e-12)
        spread = max(self._grouped.spread(rung, mean), self._alone.spread(rung, mean))
        return beta_shape(mean, spread + (extra * (1 - mean)) ** 2, total)


class _Sums:
    """Sums over groups, of what each has used and of its weight, at every rung."""

    def __init__(
        self, group: np.ndarray, weight: Floats, base: Floats, order: np.ndarray, rises: Floats
    ) -> None:
        weights, bases = np.bincount(group, weight), np.bincount(group, base)
        mine = group[order]
        earlier = _earlier_in_group(mine, rises)
        self._rises = _running(rises)
        self._rises_squared = _running(rises * (2 * earlier + rises))
        self._squares = bases @ bases + self._rises_squared + _running(2 * rises * bases[mine])
        self._products = bases @ weights + _running(rises * weights[mine])
        self._weights_squared = weights @ weights

    def spread(self, rung: int, mean: float) -> float:
        """The sum of squares of each group's use, less its share of the mean."""
        cross = 2 * mean * self._products[rung]
        return max(0.0, float(self._squares[rung] - cross + mean**2 * self._weights_squared))

    def clump(self, rung: int) -> float:
        """How much is reviewed in the group of a typical reviewed case."""
        return float(self._rises_squared[rung] / self._rises[rung]) if rung else 0.0


def _at(values: Floats, place: float) -> float:
    """Linear between neighbours. At a whole place they may be infinite."""
    rung = math.floor(place)
    part, here = place - rung, float(values[rung])
    return here + part * (float(values[rung + 1]) - here) if part else here


def _running(values: Floats) -> Floats:
    return np.concatenate(([0.0], np.cumsum(values)))


def _earlier_in_group(group: np.ndarray, values: Floats) -> Floats:
    """For each value, the sum of those before it in its own group."""
    if np.bincount(group).max(initial=0) <= 1:
        return np.zeros(len(values))
    order = np.argsort(group * np.int64(len(group)) + np.arange(len(group)))
    before = _running(values[order])[:-1]
    starts = np.diff(group[order], prepend=-1) > 0
    earlier = np.empty(len(values))
    earlier[order] = before - np.maximum.accumulate(np.where(starts, before, 0.0))
    return earlier


def round_between(low: float, high: float) -> float:
    """A number with as few digits as possible from `low` to `high`."""
    middle = low / 2 + high / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((value for value in rounded if low <= value <= high), middle)
