"""What happens at each threshold: the running totals down an observer's ranking of the cases."""

import math
import operator
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ..notices import Notice, notice
from .cases import Cases, Totals
from .columns import Column, Floats


class Tally(NamedTuple):
    """Running totals down a ranking, at the edges of its tied blocks, starting from zero.

    A threshold can't split a block, unless it is the first and is `reviewed_at_random`.
    """

    cases: Floats
    unsafe: Floats
    harm: Floats
    benign: Floats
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
        order: The rows of the cases, riskiest first.
        edges: The positions in that order at which the score changes.
        missing: How many rows have NaN for a score. They are the first block.
    """

    def __init__(self, cases: Cases, scores: Column | None) -> None:
        self.cases, ops = cases, cases.ops
        self.edges: Sequence[int]
        if scores is None:
            self.order, self.edges, self.missing = cases.worst_first, [0, len(cases)], 0
        else:
            scored = ops.each(operator.eq, scores, scores)
            keys = ops.where(scored, scores, math.inf)
            self.order, self.edges = ops.descending(keys, cases.worst_first)
            self.missing = len(cases) - int(ops.total(scored))
        self._at_random = scores is None or self.missing > 0

    @cached_property
    def tally(self) -> Tally:
        """The totals at every threshold. Any budget is then a look-up."""
        return self._tally_at(self.edges)

    @cached_property
    def _by_row(self) -> Tally:
        """Running totals with each tie in its best order."""
        return self._tally_at(range(len(self.cases) + 1))

    def _tally_at(self, edges: Sequence[int]) -> Tally:
        ops, (weights, *columns) = self.cases.ops, self.cases.columns
        every_row = len(edges) > len(self.order)

        def totals(column: Column) -> Floats:
            running = ops.running(ops.take(column, self.order))
            return running if every_row else ops.plain(ops.take(running, edges))

        if self.cases.weights is not None:
            cases = totals(weights)
        elif every_row:
            cases = range(len(edges))
        else:
            cases = ops.plain(ops.each(lambda edge: edge + 0.0, edges))
        unsafe, harm, benign = map(totals, columns)
        return Tally(cases, unsafe, harm, benign, self.cases.whole, self._at_random)

    @cached_property
    def auroc(self) -> float | None:
        """The chance that an unsafe case outranks a safe one, a tie counting a half.

        Cases with a missing score are left out. None with one class.
        """
        ops, first = self.cases.ops, 1 if self.missing else 0
        unsafe = self.tally.unsafe[first:]
        if self.cases.weights is None:
            safe = ops.plain(ops.each(operator.sub, self.edges[first:], unsafe))
        else:
            safe = ops.plain(ops.each(operator.sub, self.tally.cases[first:], unsafe))
        pairs = (unsafe[-1] - unsafe[0]) * (safe[-1] - safe[0])
        if not pairs:
            return None
        # Trapezoids: the safe cases in a block, times the unsafe ones at its two edges.
        widths = ops.each(operator.sub, safe[1:], safe[:-1])
        heights = ops.each(operator.add, unsafe[1:], unsafe[:-1])
        twice_area = ops.total(ops.each(operator.mul, widths, heights))
        return min(1.0, (twice_area - 2 * unsafe[0] * (safe[-1] - safe[0])) / (2 * pairs))

    @property
    def why_no_auroc(self) -> Notice | None:
        if self.auroc is not None:
            return None
        first = 1 if self.missing else 0
        scored, unsafe = (totals[-1] - totals[first] for totals in self.tally[:2])
        return notice("core.no_auroc", scored=scored, unsafe=unsafe)

    @property
    def scored_share(self) -> float:
        """The share that has a score, of the class that has the least. It needs both classes."""
        if not self.missing:
            return 1.0
        missing, whole = self.tally.top(self.tally.cases[1]), self.tally.whole
        safe = (missing.cases - missing.unsafe) / (whole.cases - whole.unsafe)
        return 1 - max(missing.unsafe / whole.unsafe, safe)

    @cached_property
    def tied(self) -> int:
        """How many scored cases share their score with another."""
        ops, edges = self.cases.ops, self.edges[1:] if self.missing else self.edges
        alone = ops.total(ops.each(lambda start, end: end - start == 1, edges[:-1], edges[1:]))
        return edges[-1] - edges[0] - int(alone)

    @cached_property
    def unsafe_places(self) -> Sequence[int]:
        """Where the unsafe cases are in `order`."""
        ops = self.cases.ops
        return ops.plain(ops.positions(ops.take(self.cases.unsafe, self.order)))

    def block_at(self, count: float) -> tuple[int, int, float]:
        """Where the tie that a cut after `count` cases splits starts and ends in `order`.

        It is empty when the cut splits none. The third value is the share of it above the cut.
        """
        cases, edges = self.tally.cases, self.edges
        end = bisect_left(cases, count)
        if cases[end] == count:
            return edges[end], edges[end], 0.0
        return edges[end - 1], edges[end], (count - cases[end - 1]) / (cases[end] - cases[end - 1])

    def chance_in_top(self, count: float) -> Column:
        """Each case's chance of being among the first `count`, in the cases' own order."""
        start, end, share = self.block_at(count)
        ops, chances = self.cases.ops, self.cases.ops.filled(len(self.order), 0.0)
        ops.put(chances, self.order[:start], 1.0)
        ops.put(chances, self.order[start:end], share)
        return chances

    def best_and_worst(self, count: float) -> tuple[Totals, Totals]:
        """What the first `count` cases hold, in the best and the worst order of a tie."""
        first_row, last_row, _ = self.block_at(count)
        if first_row == last_row:
            return self.tally.top(count), self.tally.top(count)
        rows = self._by_row
        start, end = rows.cases[first_row], rows.cases[last_row]
        # In the worst order, the part of the tie that is left out is its most harmful.
        parts = zip(rows.top(end), rows.top(start + (end - count)), rows.top(start), strict=True)
        return rows.top(count), Totals(*(last - (out - first) for last, out, first in parts))
