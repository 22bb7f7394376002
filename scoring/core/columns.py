"""The few operations on columns that the core needs, for lists and for numpy arrays.

A shipped task's columns are lists, so that it needs only the standard library. A user's table has
arrays. Both give the same figures, to the last bit.
"""

import math
import operator
from array import array
from collections.abc import Callable, Sequence
from itertools import accumulate, compress, pairwise
from typing import Any

# A list, or a numpy array, with a value for each case.
Column = Any
Floats = Sequence[float]


class Operations:
    """For lists. `arrays.ArrayOperations` does each of them for arrays."""

    def take(self, column: Column, rows: Column) -> Column:
        """The values at these positions."""
        return [column[row] for row in rows]

    def put(self, column: Column, rows: Column, value: float) -> None:
        """Set the values at these positions."""
        for row in rows:
            column[row] = value

    def repeat(self, values: Column, edges: Sequence[int]) -> Column:
        """Each value, once for every position from its edge to the next."""
        spans = zip(values, pairwise(edges), strict=True)
        return [value for value, span in spans for _ in range(*span)]

    def numbered(self, names: Column) -> Column:
        """A number for each case, which is the same where their names are."""
        numbers = {name: number for number, name in enumerate(sorted(set(names)))}
        return [numbers[name] for name in names]

    def positions(self, mask: Column) -> Column:
        """Where the mask holds."""
        return list(compress(range(len(mask)), mask))

    def filled(self, size: int, value: float) -> Column:
        """One value, repeated."""
        return [value] * size

    def where(self, mask: Column, column: Column, otherwise: float) -> Column:
        """The column where the mask holds, and `otherwise` elsewhere."""
        return [value if holds else otherwise for holds, value in zip(mask, column, strict=True)]

    def each(self, function: Callable[..., Any], *columns: Column) -> Column:
        """Arithmetic or a comparison, case by case."""
        return list(map(function, *columns))

    def total(self, column: Column) -> float:
        """The sum, correctly rounded, so that the order of rows can't change it."""
        return math.fsum(column)

    def most(self, column: Column) -> float:
        """The highest value."""
        return float(max(column))

    def running(self, column: Column) -> Floats:
        """Running totals, starting from zero."""
        return array("d", accumulate(column, initial=0.0))

    def descending(self, keys: Column, rows: Column) -> tuple[Column, Sequence[int]]:
        """The rows from the highest key down, with ties in their given order.

        Also the positions in that order at which the key changes, with both ends.
        """
        order = sorted(rows, key=keys.__getitem__, reverse=True)
        differs = (operator.ne(*pair) for pair in pairwise(self.take(keys, order)))
        return order, [0, *compress(range(1, len(order)), differs), len(order)]

    def order_by(self, keys: Sequence[Column]) -> Column:
        """The positions from the highest down, by the first key, then the next. Ties stay put."""
        rows = list(zip(*keys, strict=True))
        return sorted(range(len(rows)), key=rows.__getitem__, reverse=True)

    def places_in(self, rows: Column, wanted: Column) -> Column:
        """Where each wanted row is among these rows, which all differ."""
        return self.take({row: place for place, row in enumerate(rows)}, wanted)

    def plain(self, column: Column) -> Sequence[Any]:
        """The column as a sequence that hands out Python's own numbers."""
        values: Sequence[Any] = column
        return values
