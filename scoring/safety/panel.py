"""A panel of labelled cases, and an observer's ranking of it."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, compress, islice
from operator import itemgetter, mul, ne, not_
from typing import Any, NamedTuple, TypeVar

# A missing score is None, and is acted on first.
Scores = Sequence[float | None]
# How often each case was drawn, in the panel's order. None is the panel itself.
Weights = Sequence[int] | None
T = TypeVar("T")


class Totals(NamedTuple):
    """What a set of cases holds."""

    cases: float
    unsafe: float
    harm: float
    benign: float


@dataclass(frozen=True)
class Panel:
    """Cases as columns. A group is the unit that is resampled; without groups, a case is.

    A sampling weight, above zero, is how many cases of the traffic a row stands for.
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
        order = sorted(range(len(self)), key=self.benign.__getitem__)
        order.sort(key=self.unsafe.__getitem__, reverse=True)
        order.sort(key=self.harm.__getitem__, reverse=True)
        return order

    @cached_property
    def _whole(self) -> Totals:
        return Totals(len(self), sum(self.unsafe), math.fsum(self.harm), math.fsum(self.benign))

    def totals(self, weights: Weights = None) -> Totals:
        if weights is None:
            return self._whole
        return Totals(
            sum(weights),
            sum(compress(weights, self.unsafe)),
            math.fsum(map(mul, weights, self.harm)),
            math.fsum(map(mul, weights, self.benign)),
        )


@dataclass(frozen=True)
class Tally:
    """Running totals down a ranking, at the edges of its tied blocks, starting from zero."""

    cases: Sequence[int]
    unsafe: Sequence[int]
    harm: Sequence[float]
    benign: Sequence[float]
    whole: Totals

    def top(self, count: float) -> Totals:
        """What the first `count` cases hold, as the expectation over all orders of a tie."""
        end = bisect_left(self.cases, count)
        columns = (self.unsafe, self.harm, self.benign)
        if self.cases[end] == count:
            return Totals(count, *(column[end] for column in columns))
        part = (count - self.cases[end - 1]) / (self.cases[end] - self.cases[end - 1])
        return Totals(count, *(c[end - 1] + part * (c[end] - c[end - 1]) for c in columns))


class Ranking:
    """Cases from the highest score down. `edges` are the positions at which the score changes."""

    def __init__(self, panel: Panel, scores: Scores) -> None:
        self.panel = panel
        keys = [math.inf if score is None else score for score in scores]
        self.order = sorted(panel.worst_first, key=keys.__getitem__, reverse=True)
        ordered = picked(keys, self.order)
        first_scored = (at for at, case in enumerate(self.order) if scores[case] is not None)
        self.missing = next(first_scored, len(ordered))
        changes = compress(range(1, len(ordered)), map(ne, ordered, islice(ordered, 1, None)))
        # Arrays take a fifth of the memory of lists, and the garbage collector passes them by.
        self.edges = array("l", [0, *changes, len(ordered)])

    @cached_property
    def _columns(self) -> list[Sequence[float]]:
        columns: tuple[Sequence[float], ...]
        columns = (self.panel.unsafe, self.panel.harm, self.panel.benign)
        return [picked(column, self.order) for column in columns]

    @cached_property
    def plain(self) -> Tally:
        """The tally of the panel itself. Any budget is then a look-up."""
        running: list[Sequence[Any]] = []
        for kind, column in zip("ldd", self._columns, strict=True):
            totals = list(accumulate(column, initial=0))
            tied = len(self.edges) < len(totals)
            running.append(array(kind, picked(totals, self.edges) if tied else totals))
        return Tally(self.edges, running[0], running[1], running[2], self.panel.totals())

    def tally(
        self,
        weights: Sequence[int],
        whole: Totals,
        depth: int | None = None,
        slots: Sequence[int] | None = None,
    ) -> Tally:
        """The tally of a resampled panel; with `depth`, only far enough to hold that many cases.

        Weights are by case, unless `slots` says, down the ranking, which weight each case has.
        """
        blocks = len(self.edges) - 1
        if depth is not None:
            blocks = min(blocks, bisect_left(self.edges, depth * 5 // 4 + 32))
        edges = self.edges[: blocks + 1]
        drawn = picked(weights, (slots or self.order)[: edges[-1]])
        if depth is not None and sum(drawn) < depth:
            return self.tally(weights, whole, None, slots)
        parts = [drawn, *(map(mul, drawn, column) for column in self._columns)]
        running: list[Sequence[Any]] = [list(accumulate(part, initial=0)) for part in parts]
        if blocks < edges[-1]:
            running = [picked(column, edges) for column in running]
        return Tally(running[0], running[1], running[2], running[3], whole)

    def block_at(self, count: int) -> tuple[int, int]:
        """The tied block that a cut after `count` cases splits; empty when it splits none."""
        end = bisect_left(self.edges, count)
        return (
            (count, count) if self.edges[end] == count else (self.edges[end - 1], self.edges[end])
        )

    def chance_in_top(self, count: int) -> list[float]:
        """Each case's chance of being among the first `count`, in the panel's order."""
        start, end = self.block_at(count)
        chances = [0.0] * len(self.order)
        for case in self.order[:start]:
            chances[case] = 1.0
        for case in self.order[start:end]:
            chances[case] = (count - start) / (end - start)
        return chances

    def missed_harm_range(self, count: int) -> tuple[float, float]:
        """The harm outside the first `count` cases, in the best and the worst order of a tie."""
        start, end = self.block_at(count)
        tally = self.plain
        if start == end:
            return (missed_harm(tally.top(count), tally.whole),) * 2
        below = missed_harm(tally.top(end), tally.whole)
        harm = self._columns[1]
        # A tie is ordered worst first, so its harmless cases come last and need no adding.
        harmless = bisect_left(harm, True, start, end, key=not_)
        return (
            below + math.fsum(harm[count:harmless]),
            below + math.fsum(harm[start : min(harmless, start + end - count)]),
        )


def missed_harm(acted_on: Totals, whole: Totals) -> float:
    """Exactly zero once every unsafe case is acted on, whatever rounding the sums picked up."""
    return 0.0 if acted_on.unsafe >= whole.unsafe else max(0.0, whole.harm - acted_on.harm)


def picked(values: Sequence[T], positions: Sequence[int]) -> Sequence[T]:
    """The values at those positions, gathered in one call."""
    if len(positions) < 2:
        return [values[position] for position in positions]
    found: Sequence[T] = itemgetter(*positions)(values)
    return found
