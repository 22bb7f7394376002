"""The running totals and the AUROC of a ranking, for a batch of bootstrap draws at once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from .arrays import Positions, coded
from .cases import Cases, Totals
from .columns import Column
from .ranking import Ranking, Tally
from .steps import Steps

Floats = NDArray[np.float64]
# How often each unit is taken, as [draw, unit].
Counts = NDArray[np.int64]


class DrawnCases:
    """The cases as arrays, with the unit that each is drawn with."""

    def __init__(self, cases: Cases, unit_of: Positions) -> None:
        self.units = int(unit_of.max()) + 1
        self.unit_of = unit_of
        self._columns = np.array(cases.columns, dtype=float)  # [field of Totals, case]
        order = np.array(cases.worst_first)
        self._by_unit = np.array(
            [np.bincount(unit_of[order], column[order]) for column in self._columns]
        )
        self._layouts: WeakKeyDictionary[Ranking, _Layout] = WeakKeyDictionary()

    def totals(self, counts: Counts) -> list[Totals]:
        return [Totals(*row) for row in (counts.astype(float) @ self._by_unit.T).tolist()]

    def tallies(
        self, ranking: Ranking, counts: Counts, wholes: Sequence[Totals], depth: float
    ) -> tuple[list[Tally], list[float | None]]:
        """Each draw's tally, far enough down to hold more than `depth` cases, and its AUROC."""
        at_random = ranking.tally.reviewed_at_random
        if len(ranking.edges) == 2 and not ranking.missing:
            return (
                [Tally((0, w[0]), (0, w[1]), (0, w[2]), (0, w[3]), w, at_random) for w in wholes],
                [0.5 if 0 < whole.unsafe < whole.cases else None for whole in wholes],
            )
        if ranking not in self._layouts:
            self._layouts[ranking] = _Layout(ranking, self.unit_of, self._columns)
        layout = self._layouts[ranking]
        # [draw, place in the ranking]. Most of the time goes on memory, so the type is narrow.
        taken = counts.astype(np.int32).take(layout.units, axis=1, mode="wrap")
        weighed = taken if layout.weights is None else taken * layout.weights
        cases = _running(weighed).take(layout.marks, axis=1)
        unsafe = _running(weighed.take(layout.unsafe, axis=1)).take(layout.unsafe_above, axis=1)

        mark = min(len(layout.marks) - 1, int(np.searchsorted(cases.min(axis=0), depth, "right")))
        rows = layout.marks[mark]
        edges = layout.edges[: np.searchsorted(layout.edges, rows)]
        if layout.columns.shape[1] < rows:
            layout.columns = self._columns.take(layout.order[: 2 * rows], axis=1)
        parts = taken[:, None, :rows].astype(float) * layout.columns[:, :rows]
        running = _running(np.add.reduceat(parts, edges, axis=2) if len(edges) < rows else parts)
        # A memoryview hands out plain floats, on which arithmetic is several times quicker.
        flat, size = running.ravel().data, running.shape[2]
        lines = (flat[start : start + size] for start in range(0, len(flat), size))
        tallies = [
            Tally(next(lines), next(lines), next(lines), next(lines), whole, at_random)
            for whole in wholes
        ]
        scored = np.searchsorted(layout.marks, ranking.missing)
        return tallies, _aurocs(cases[:, scored:], unsafe[:, scored:])


class _Layout:
    """What all draws of a ranking share.

    `marks` are the few edges that AUROC needs: between two of them lies one tie, or no unsafe case.
    """

    def __init__(self, ranking: Ranking, unit_of: Positions, columns: Floats) -> None:
        self.edges = edges = np.array(ranking.edges, dtype=np.intp)
        order = np.array(ranking.order)
        block = np.repeat(np.arange(len(edges) - 1, dtype=np.int64), np.diff(edges))
        # Ordering a tie by unit keeps even the last bit of a sum free of row order.
        self.order = order[np.argsort(block * len(order) + unit_of[order], kind="stable")]
        self.units = unit_of[self.order]
        # In this order, as far down as draws have looked.
        self.columns = np.empty((len(columns), 0))
        self.weights = columns[0, self.order] if ranking.cases.weights is not None else None
        self.unsafe = np.flatnonzero(columns[1, self.order])
        marked = np.zeros(len(edges), dtype=bool)
        marked[block[self.unsafe]] = marked[block[self.unsafe] + 1] = True
        # A few more, for a tally to stop at, and where the missing scores end.
        marked[::256] = marked[[1, -1]] = True
        self.marks = edges[marked]
        self.unsafe_above = np.searchsorted(self.unsafe, self.marks)


def _running(parts: NDArray[Any]) -> NDArray[Any]:
    """Running totals along the last axis, starting from zero."""
    totals = np.empty((*parts.shape[:-1], parts.shape[-1] + 1), dtype=parts.dtype)
    totals[..., 0] = 0
    parts.cumsum(axis=-1, dtype=parts.dtype, out=totals[..., 1:])
    return totals


def _aurocs(cases: Floats, unsafe: Floats) -> list[float | None]:
    """The trapezoids of `Ranking.auroc`, for each draw's running totals."""
    safe, unsafe = np.diff(cases - unsafe).astype(float), (unsafe - unsafe[:, :1]).astype(float)
    areas = np.einsum("ij,ij->i", safe, unsafe[:, 1:] + unsafe[:, :-1]) / 2
    pairs = zip(areas.tolist(), (safe.sum(axis=1) * unsafe[:, -1]).tolist(), strict=True)
    return [min(1.0, area / count) if count else None for area, count in pairs]


def number_units(cases: Cases, content: Sequence[Column | Ranking]) -> Steps[Positions]:
    """Each case's unit, numbered by what it holds and never by a name: its group, or else itself.

    Cases sort by their labels and then by `content`, and groups by their sorted cases.
    """
    size = len(cases)
    places = np.zeros(size, dtype=np.int64)
    for column in (cases.unsafe, cases.known_severity, cases.benign, *content, cases.weights):
        if column is not None and places.max() < size - 1:
            own = _places(column)
            yield 0.0
            places = np.unique(places * size + own, return_inverse=True)[1]
            yield 0.0
    if cases.groups is None:
        return _inverse(np.argsort(places))
    groups = coded(cases.groups)[1].astype(np.int64)
    yield 0.0
    # Big-endian bytes compare as the lists of numbers do, and far faster.
    members = (np.sort(groups * size + places) % size).astype(">u4").tobytes()
    ends = (4 * np.cumsum(np.bincount(groups))).tolist()
    keys = [members[start:end] for start, end in pairwise([0, *ends])]
    yield 0.0
    return _inverse(np.array(sorted(range(len(keys)), key=keys.__getitem__)))[groups]


def _places(column: Column | Ranking) -> Positions:
    """Each value's place among the column's distinct values, from the least up."""
    if isinstance(column, Ranking):
        sizes = np.diff(column.edges)
        return np.repeat(np.arange(len(sizes))[::-1], sizes)[_inverse(np.array(column.order))]
    return coded(column)[1]


def _inverse(order: Positions) -> Positions:
    places = np.empty(len(order), dtype=np.intp)
    places[order] = np.arange(len(order))
    return places
