"""A rule's last threshold, lowered past one score after another, and where to write it."""

import math

import numpy as np

from ..core.cases import Cases
from .rule import Prices, Rule, Score
from .run import Floats, RuleRun, run, weights_of

# Stands for an infinite threshold, which JSON can't hold.
_FAR = 1e300
# Sums that differ only by rounding are one score.
_SUM_STEPS = 2.0**36


def as_load(amount: float, rule: Rule, charged: Prices) -> float:
    """An amount on a scale from 0, for the rule's cheapest case, to 1 for its dearest."""
    least, most = charged.range_of(rule)
    return (amount - least) / (most - least)


def as_amount(load: float, rule: Rule, charged: Prices) -> float:
    least, most = charged.range_of(rule)
    return least + load * (most - least)


def loads_of(done: RuleRun, charged: Prices) -> Floats:
    least, most = charged.range_of(done.rule)
    return ((done.spend(charged) - least) / (most - least)).clip(0, 1)


class Ladder:
    """A rule without its last threshold, on cases that the limit applies to.

    Attributes:
        base: Each case's load while the threshold reviews nobody.
        order: The cases that the threshold decides, from the highest score down.
        rises: What a review adds to the load of each of those.
        one_case: The weight of a typical case.
    """

    def __init__(self, rule: Rule, cases: Cases, charged: Prices) -> None:
        self.rule, weights, done = rule, weights_of(cases), run(rule, cases)
        self._score, (least, most) = rule.steps[-1].score, charged.range_of(rule)
        values = done.last if self._score.is_plain else _rounded(done.last)
        scored = np.flatnonzero(~np.isnan(values))
        self.order = np.asarray(cases.ops.descending(values, scored)[0])
        self.base, self._falling = loads_of(done, charged), -values[self.order]
        self.rises = done.reached[-1][self.order] * (charged.review / (most - least))
        self._added = np.concatenate(([0.0], np.cumsum(weights[self.order] * self.rises)))
        self._base, self._total = float(weights @ self.base), float(weights.sum())
        self.one_case = float(weights @ weights) / self._total

    def room(self, load: float) -> float:
        """What the threshold can add before the mean load of these cases is this."""
        return load * self._total - self._base

    def tie_around(self, place: int) -> tuple[int, int]:
        start, end = (
            np.searchsorted(self._falling, self._falling[place], side) for side in ("left", "right")
        )
        return int(start), int(end)

    def cut(self, added: float) -> tuple[int, int, float]:
        """The tie in which so much has been added: its start, its end, and the share of it."""
        place = int(np.searchsorted(self._added, added, "right")) - 1
        if place >= len(self.order):
            return len(self.order), len(self.order), 0.0
        start, end = self.tie_around(place)
        return start, end, (added - self._added[start]) / (self._added[end] - self._added[start])

    def added(self, start: int, end: int, share: float) -> float:
        """The inverse of `cut`."""
        return float(self._added[start] + share * (self._added[end] - self._added[start]))

    def finished(self, added: float) -> tuple[Rule, float, Rule]:
        """The rule that adds at most so much, its mean load in new traffic, and how to measure it.

        The case that sets a threshold is measured as reviewed, or the share would be biased.
        """
        start, end, share = self.cut(added)
        # Two or three scores that happen to be equal are not worth a lot.
        is_a_tie = end - start > max(1, min(3, start / 5)) and self._at(start) > -math.inf
        share = _three_digits_down(share) if is_a_tie else 0.0
        rule = measured = self.rule.with_threshold(self._above(start, alone=not share))
        if share:
            rule = measured = self.rule.with_threshold(
                self._above(start), self._below(start, end), share
            )
        elif end - start == 1:
            measured = self.rule.with_threshold(self._above(end))
        used = self._base + self.added(start, end, share)
        return rule, (used + self.one_case) / (self._total + self.one_case), measured

    def standing_in(self, load: float) -> Rule | None:
        """A rule with this mean load in new traffic. Its lot may span a gap between scores."""
        added = self.room(load) - (1 - load) * self.one_case
        if added <= -self.one_case:
            return None
        if added < 0:
            return self.rule.with_threshold(math.inf, self._above(0), 1 + added / self.one_case)
        start, end, share = self.cut(added)
        return self.rule.with_threshold(self._above(start), self._above(end), share)

    def _at(self, place: int) -> float:
        if 0 <= place < len(self.order):
            return -float(self._falling[place])
        return math.inf if place < 0 else -math.inf

    def _above(self, place: int, alone: bool = False) -> float:
        """A threshold that reviews the cases before this place."""
        value, higher = self._at(place), self._at(place - 1)
        return just_above(value, higher, self._score, whole=alone and are_whole(self._falling))

    def _below(self, start: int, end: int) -> float:
        """The lower edge of a tie. It is close, since no case vouches for the scores under it."""
        value = self._at(start)
        if value == math.inf:
            return _FAR
        return -just_above(-value, -value + (value - self._at(end)) / 5, self._score)


def are_whole(scores: Floats) -> bool:
    return np.array_equal(scores, np.rint(scores))


def just_above(value: float, higher: float, score: Score, whole: bool = False) -> float:
    """A threshold between two scores: near the lower, but further than float32 would move it.

    Between `whole` numbers it is half way, which reads better.
    """
    if value == math.inf:
        return value
    if value == -math.inf:
        return max(-_FAR, higher - abs(higher) - 1) if higher < math.inf else -_FAR
    if whole and score.is_plain:
        return value + 0.5
    # A sum collects the errors of its terms, and a logit magnifies them.
    reach = (abs(value) or 1.0) * 1e-5 if score.is_plain else max(abs(value), 1.0) * 1e-3
    margin = 10.0 ** math.floor(math.log10(max(min(reach, (higher - value) / 2), 1e-300)))
    return _round_between(value + margin / 2, value + margin * 1.5)


def _round_between(low: float, high: float) -> float:
    """A number with as few digits as possible from `low` to `high`."""
    middle = low / 2 + high / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((value for value in rounded if low <= value <= high), middle)


def _rounded(values: Floats) -> Floats:
    fractions, powers = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(fractions * _SUM_STEPS) / _SUM_STEPS, powers))


def _three_digits_down(share: float) -> float:
    if share < 1e-6:
        return 0.0
    digits = 2 - math.floor(math.log10(share))
    return round(math.floor(share * 10.0**digits) / 10.0**digits, digits)
