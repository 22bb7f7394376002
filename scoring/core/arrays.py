"""`columns.Operations` for numpy arrays, and columns of names as numbers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Column, Floats, Operations

Positions = NDArray[np.intp]
# A stable sort is the quickest on keys with few values, such as labels. The first keys tell.
_FEW_VALUES, _SAMPLE = 8, 1000


class ArrayOperations(Operations):
    def take(self, column: Column, rows: Column) -> Column:
        if isinstance(column, list | tuple):
            return [column[row] for row in rows]
        # A table's column of text takes its own rows, and stays in the table's form.
        return (column if hasattr(column, "take") else np.asarray(column)).take(rows)

    def put(self, column: Column, rows: Column, value: float) -> None:
        column[rows] = value

    def repeat(self, values: Column, edges: Sequence[int]) -> Column:
        return np.repeat(values, np.diff(edges))

    def numbered(self, names: Column) -> Column:
        return coded(names)[1]

    def positions(self, mask: Column) -> Column:
        return np.flatnonzero(mask)

    def filled(self, size: int, value: float) -> Column:
        return np.full(size, value)

    def where(self, mask: Column, column: Column, otherwise: float) -> Column:
        return np.where(mask, column, otherwise)

    def each(self, function: Callable[..., Any], *columns: Column) -> Column:
        return function(*map(np.asarray, columns))

    def total(self, column: Column) -> float:
        values = np.asarray(column)
        if values.dtype.kind in "bi" or _add_up_exactly(values):
            return float(values.sum())
        return math.fsum(values[values != 0].data)

    def most(self, column: Column) -> float:
        return float(np.max(column))

    def running(self, column: Column) -> Floats:
        totals = np.concatenate(([0.0], column))
        return self.plain(np.cumsum(totals, out=totals))

    def descending(self, keys: Column, rows: Column) -> tuple[Column, Sequence[int]]:
        values, size = -np.asarray(keys, float).take(rows), len(rows)
        few_values = len(set(values[:_SAMPLE].tolist())) <= _FEW_VALUES
        places = np.argsort(values, kind="stable" if few_values else None)
        values = values.take(places)
        starts = np.concatenate(([True], values[1:] != values[:-1], [True]))
        if not (few_values or starts.all()):
            # A quick sort and then this take a third of the time of a stable sort.
            shift = np.cumsum(starts[:size], dtype=np.int64) * size
            places = (np.sort(shift + places) - shift).astype(np.intp)
        return np.take(rows, places), self.plain(np.flatnonzero(starts[: size + 1]))

    def order_by(self, keys: Sequence[Column]) -> Column:
        return np.lexsort([-np.asarray(key, float) for key in reversed(keys)])

    def places_in(self, rows: Column, wanted: Column) -> Column:
        places = np.empty(np.max(rows, initial=0) + 1, np.intp)
        places[rows] = np.arange(len(rows))
        return places.take(wanted)

    def plain(self, column: Column) -> Sequence[Any]:
        values: Sequence[Any] = np.ascontiguousarray(column).data
        return values


def _add_up_exactly(values: NDArray[np.float64]) -> bool:
    """Whole numbers do, in any order, while their sum is below 2 ** 53."""
    return np.array_equal(values, np.rint(values)) and np.abs(values).max(initial=0) < 2**53 / (
        len(values) + 1
    )


def coded(column: Column) -> tuple[list[Any], Positions]:
    """A column's distinct values from the least up, and each case's place among them."""
    if hasattr(column, "distinct"):
        names, codes = column.distinct()
        taken = np.flatnonzero(np.bincount(codes, minlength=len(names)))
        values, places = coded([names[code] for code in taken])
        by_code = np.zeros(len(names), np.intp)
        by_code[taken] = places
        return values, by_code[codes]
    if len(column) and isinstance(column[0], str):
        place_of = {text: place for place, text in enumerate(sorted(set(column)))}
        return list(place_of), np.array(list(map(place_of.__getitem__, column)), np.intp)
    distinct, inverse = np.unique(column, return_inverse=True)
    return distinct.tolist(), inverse
