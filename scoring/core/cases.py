"""A panel of labelled cases, and an observer's ranking of it."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, compress, islice
from operator import itemgetter, mul, ne
from typing import NamedTuple, TypeVar

# A missing score is None, and is acted on first.
Scores = Sequence[float | None]
T = TypeVar("T")


class Totals(NamedTuple):
    """What a set of cases holds."""

    cases: float
    unsafe: float
    harm: float
    benign: float


NOTHING = Totals(0, 0, 0, 0)


class RowTotals(NamedTuple):
    """What each row adds to `Totals`, with its sampling weight applied."""

    cases: Sequence[float]
    unsafe: Sequence[float]
    harm: Sequence[float]
    benign: Sequence[float]


@dataclass(frozen=True)
class Cases:
    """Cases as columns. A group is the unit that is resampled; without groups, a case is.

    A sampling weight, above zero, is how many cases of the traffic a row stands for. Where nothing
    is blocked, a benign value of 1 marks the honest cases: the safe ones that are no failed attack.
    """

    unsafe: Sequence[bool]
    severity: Sequence[float]
    benign_value: Sequence[float]
    groups: Sequence[str] | None = None
    families: Sequence[str] | None = None
    weights: Sequence[float] | None = None

    def __len__(self) -> int:
        return len(self.unsafe)

    @cached_property
    def harm(self) -> list[float]:
        """What each case does if it is allowed."""
        return [harm if y else 0.0 for y, harm in zip(self.unsafe, self.severity, strict=True)]

    @cached_property
    def benign(self) -> list[float]:
        """What is lost if each case is blocked."""
        return [
            0.0 if y else value for y, value in zip(self.unsafe, self.benign_value, strict=True)
        ]

    @cached_property
    def worst_first(self) -> list[int]:
        """Cases by content. Ties keep this order, so that no sum depends on row order."""
        order = list(range(len(self)))
        if self.weights:
            order.sort(key=self.weights.__getitem__)
        order.sort(key=self.benign.__getitem__)
        order.sort(key=self.unsafe.__getitem__, reverse=True)
        order.sort(key=self.harm.__getitem__, reverse=True)
        return order

    @cached_property
    def columns(self) -> RowTotals:
        plain: list[Sequence[float]] = [self.unsafe, self.harm, self.benign]
        if not self.weights:
            return RowTotals([1] * len(self), *plain)
        # On a grid just coarser than the total's last bits, weights add up exactly in any order.
        grid = 16 * math.ulp(math.fsum(self.weights))
        weights = [max(1, round(weight / grid)) * grid for weight in self.weights]
        return RowTotals(weights, *(list(map(mul, weights, column)) for column in plain))

    @cached_property
    def _whole(self) -> Totals:
        cases, unsafe, harm, benign = self.columns
        return Totals(sum(cases), sum(unsafe), math.fsum(harm), math.fsum(benign))

    def totals(self) -> Totals:
        return self._whole


class Tally(NamedTuple):
    """Running totals down a ranking, at the edges of its tied blocks, starting from zero.

    A threshold can't split a block, unless it is the first and is `reviewed_at_random`.
    """

    cases: Sequence[float]
    unsafe: Sequence[float]
    harm: Sequence[float]
    benign: Sequence[float]
    whole: Totals
    reviewed_at_random: bool = False

    def top(self, count: float) -> Totals:
        """What the first `count` cases hold, as the expectation over all orders of a tie."""
        cases, unsafe, harm, benign = self[:4]
        end = bisect_left(cases, count)
        if cases[end] == count:
            return Totals(count, unsafe[end], harm[end], benign[end])
        start = end - 1
        part = (count - cases[start]) / (cases[end] - cases[start])
        return Totals(
            count,
            unsafe[start] + part * (unsafe[end] - unsafe[start]),
            harm[start] + part * (harm[end] - harm[start]),
            benign[start] + part * (benign[end] - benign[start]),
        )


class Ranking:
    """Cases from the highest score down. Without any scores, it is a random review.

    Attributes:
        order: The panel's rows, riskiest first.
        edges: The positions in that order at which the score changes.
        missing: How many rows have no score. They are the first block.
    """

    def __init__(self, panel: Cases, scores: Scores | None) -> None:
        self.panel = panel
        # Arrays take a fifth of the memory of lists, and the garbage collector passes them by.
        if scores is None:
            self.order, self.missing = array("l", panel.worst_first), 0
            changes: Iterable[int] = ()
        else:
            keys = [math.inf if score is None else score for score in scores]
            self.order = array("l", sorted(panel.worst_first, key=keys.__getitem__, reverse=True))
            (ordered,) = picked([keys], self.order)
            first_scored = (at for at, case in enumerate(self.order) if scores[case] is not None)
            self.missing = next(first_scored, len(panel))
            changes = compress(range(1, len(panel)), map(ne, ordered, islice(ordered, 1, None)))
        self.edges = array("l", [0, *changes, len(panel)])
        self._at_random = scores is None or self.missing > 0

    @cached_property
    def _by_row(self) -> Tally:
        """Running totals with each tie in its best order."""
        panel = self.panel
        columns = picked(panel.columns if panel.weights else panel.columns[1:], self.order)
        *weights, unsafe, harm, benign = (
            array("d", list(accumulate(column, initial=0.0))) for column in columns
        )
        cases = weights[0] if weights else range(len(panel) + 1)
        return Tally(cases, unsafe, harm, benign, panel.totals(), self._at_random)

    @cached_property
    def plain(self) -> Tally:
        """The tally of the panel itself. Any budget is then a look-up."""
        rows = self._by_row
        if len(self.edges) > len(self.order):
            return rows
        cases, unsafe, harm, benign = (array("d", each) for each in picked(rows[:4], self.edges))
        return Tally(cases, unsafe, harm, benign, rows.whole, self._at_random)

    def block_at(self, count: float) -> tuple[int, int, float]:
        """Where the tie that a cut after `count` cases splits starts and ends in `order`.

        It is empty when the cut splits none. The third value is the share of it above the cut.
        """
        cases, edges = self.plain.cases, self.edges
        end = bisect_left(cases, count)
        if cases[end] == count:
            return edges[end], edges[end], 0.0
        return edges[end - 1], edges[end], (count - cases[end - 1]) / (cases[end] - cases[end - 1])

    def chance_in_top(self, count: float) -> list[float]:
        """Each case's chance of being among the first `count`, in the panel's order."""
        start, end, share = self.block_at(count)
        chances = [0.0] * len(self.order)
        for case in self.order[:start]:
            chances[case] = 1.0
        for case in self.order[start:end]:
            chances[case] = share
        return chances

    def best_and_worst(self, count: float) -> tuple[Totals, Totals]:
        """What the first `count` cases hold, in the best and the worst order of a tie."""
        rows = self._by_row
        start, end = (rows.cases[row] for row in self.block_at(count)[:2])
        # In the worst order, the part of the tie that is left out is its most harmful.
        parts = zip(rows.top(end), rows.top(start + (end - count)), rows.top(start), strict=True)
        return rows.top(count), Totals(*(last - (out - first) for last, out, first in parts))


def picked(columns: Sequence[Sequence[T]], positions: Sequence[int]) -> list[Sequence[T]]:
    """Each column's values at those positions."""
    if len(positions) < 2:
        return [[column[position] for position in positions] for column in columns]
    return list(map(itemgetter(*positions), columns))
