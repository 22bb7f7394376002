"""One column of a table, held as an Arrow array, with numpy arrays for views of it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, cast, overload

import numpy as np
from arro3.core import Array, ChunkedArray, DataType, dictionary_dictionary, dictionary_indices
from numpy.typing import ArrayLike, NDArray

from . import cells

TEXT = DataType.string()
NUMBER = DataType.float64()
# Where a rule needs Python's strings, this many exist at a time.
_SLICE = 32_768


class Column(Sequence[str]):
    """A sequence of cells' texts, without a Python string for each. A null is an empty cell.

    The array holds text, or floats where the source was typed. `decimal_comma` says that the
    table writes some numbers with one, so that 1.234 is no plain number.
    """

    def __init__(self, array: Array, decimal_comma: bool = False) -> None:
        self.array = array
        self.decimal_comma = decimal_comma

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Column":
        return texts if isinstance(texts, Column) else cls(Array(list(texts), TEXT))

    @classmethod
    def of_numbers(cls, values: ArrayLike) -> "Column":
        """Floats, with NaN for an empty cell."""
        return cls(Array.from_numpy(np.array(values, dtype=np.float64)))

    @classmethod
    def of_integers(cls, values: ArrayLike) -> "Column":
        return cls(Array.from_numpy(np.ascontiguousarray(values, dtype=np.int64)).cast(TEXT))

    @classmethod
    def joined(cls, parts: Iterable[Sequence[str]]) -> "Column":
        """The parts, one after another."""
        columns = [cls.of(part) for part in parts] or [cls.of(())]
        if len(columns) == 1:
            return columns[0]
        if any(column.array.type != NUMBER for column in columns):
            columns = [column.as_text() for column in columns]
        whole = ChunkedArray([column.array for column in columns]).combine_chunks()
        return cls(whole, any(column.decimal_comma for column in columns))

    def __len__(self) -> int:
        return len(self.array)

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> list[str]: ...
    def __getitem__(self, row: int | slice) -> str | list[str]:
        rows = range(len(self))[row]
        if isinstance(rows, int):
            return cells.cell_text(self.array[rows].as_py())
        if rows.step != 1:
            return list(self.take(rows))
        return _texts(self.array.slice(rows.start, len(rows))) if rows else []

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self._slices())

    def __contains__(self, text: object) -> bool:
        if text == "" and not self.has_blank():
            return False
        return any(text in texts for texts in self._slices())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Column | list | tuple):
            return NotImplemented
        if len(self) != len(other):
            return False
        if isinstance(other, Column) and self.array == other.array:
            return True
        return all(mine == theirs for mine, theirs in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return f"Column({len(self):,} cells, starting {self[:3]})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Column.of, (list(self),)

    def take(self, rows: ArrayLike) -> "Column":
        """The cells at these positions, or where a mask is true."""
        chosen = np.asarray(rows)
        positions = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        indices = Array.from_numpy(np.ascontiguousarray(positions, dtype=np.int64))
        return Column(self.array.take(indices), self.decimal_comma)

    def distinct(self) -> tuple[list[str], NDArray[np.int32]]:
        """The different texts in order of appearance, and each row's position among them."""
        values, codes = self._encoded
        return list(values), codes

    def codes(self) -> NDArray[np.int32]:
        """The second half of `distinct`, which makes no strings."""
        return self._encoded[1]

    def levels(self) -> "Column":
        """The first half of `distinct`, which makes no strings."""
        return self._encoded[0]

    def is_unique(self) -> bool:
        return len(self.levels()) == len(self)

    def has_blank(self) -> bool:
        return self._spaces[1]

    def stripped(self) -> "Column":
        """Cells without the spaces around them. A cell of several lines is kept whole."""
        return self._stripped if self._spaces[0] else self

    def as_text(self) -> "Column":
        return self if self.array.type == TEXT else self._rewritten(list)

    def numbers(self) -> NDArray[np.float64] | None:
        """The values, with NaN for the missing. None unless all are finite and written plainly."""
        if not cells.all_numeric(self[: cells.SAMPLE]):
            return None
        values, others = self.plain_numbers()
        return None if len(others) else values

    def plain_numbers(self) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The plain numbers with NaN elsewhere, and the rows that are neither plain nor missing.

        85%, inf and 1,234.5 are not plain. The arrays are shared, and can't be written to.
        """
        return self._numbers

    @cached_property
    def _numbers(self) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        source = self
        if self.decimal_comma and self.array.type == TEXT:
            # With the marks swapped, 0,5 is plain and 1.234 is not.
            proved = cells.decimal_marks(self[: cells.SAMPLE]) == {","}
            marks = str.maketrans(",.", ".," if proved else ",,")
            source = self._rewritten(lambda texts: [text.translate(marks) for text in texts])
        values = _filled(source.array.cast(NUMBER), math.nan)
        unread = np.flatnonzero(~np.isfinite(values))
        if not len(unread):
            return values, unread
        texts, codes = source.take(unread).distinct()
        readings = list(map(cells.plain_number, texts))
        values = values.copy()
        values[unread] = np.array(readings, dtype=np.float64)[codes]
        values.flags.writeable = False
        return values, unread[np.array([reading is None for reading in readings])[codes]]

    @cached_property
    def _encoded(self) -> tuple["Column", NDArray[np.int32]]:
        array = self.array
        if array.type == NUMBER:
            array = Array.from_numpy(_filled(array, math.nan))
        elif array.null_count:
            array = _without_nulls(array)
        encoded = array.cast(DataType.dictionary(DataType.int32(), array.type))
        values = Column(dictionary_dictionary(encoded), self.decimal_comma)
        return values, _filled(dictionary_indices(encoded), 0)

    @cached_property
    def _spaces(self) -> tuple[bool, bool]:
        """Whether any cell has spaces around it, and whether any is blank."""
        if self.array.type == NUMBER:
            return False, bool(np.isnan(_filled(self.array, math.nan)).any())
        padded = blank = False
        for texts in self._slices():
            bare = list(map(str.strip, texts))
            padded, blank = padded or bare != texts, blank or not all(bare)
        return padded, blank

    @cached_property
    def _stripped(self) -> "Column":
        return self._rewritten(cells.stripped)

    def _slices(self) -> Iterator[list[str]]:
        return (self[start : start + _SLICE] for start in range(0, len(self), _SLICE))

    def _rewritten(self, rewrite: Callable[[list[str]], list[str]]) -> "Column":
        return Column(Column.joined(map(rewrite, self._slices())).array, self.decimal_comma)


def cell_type(type: DataType) -> DataType | None:
    """What an Arrow type is cast to for a Column. None if Python must spell its values."""
    if DataType.is_dictionary(type) and type.value_type is not None:
        return cell_type(type.value_type)
    if DataType.is_floating(type):
        return NUMBER
    spelt_alike = (TEXT, DataType.large_string(), DataType.string_view(), DataType.bool())
    return TEXT if DataType.is_integer(type) or type in spelt_alike else None


def _texts(array: Array) -> list[str]:
    values: Any = array.to_pylist()
    if array.type != TEXT:
        return list(map(cells.cell_text, values))
    return [value or "" for value in values] if array.null_count else cast(list[str], values)


def _filled(array: Array, gap: float) -> NDArray[Any]:
    """A read-only numpy array, with `gap` for each null."""
    if array.null_count:
        from arro3.compute import filter, is_not_null

        present = is_not_null(array)
        known = filter(array, present).to_numpy()
        values = np.full(len(array), gap, dtype=known.dtype)
        values[present.to_numpy()] = known
    else:
        values = array.to_numpy()
    values.flags.writeable = False
    return values


def _without_nulls(texts: Array) -> Array:
    from arro3.compute import is_null

    rows = np.where(is_null(texts).to_numpy(), len(texts), np.arange(len(texts)))
    return ChunkedArray([texts, Array([""], TEXT)]).combine_chunks().take(Array.from_numpy(rows))
