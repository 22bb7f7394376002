"""One column of a table, held as an Arrow array, with numpy arrays for views of it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, cast, overload

import numpy as np
from arro3.core import Array, ChunkedArray, DataType, dictionary_dictionary, dictionary_indices
from numpy.typing import ArrayLike, NDArray

from . import cells

TEXT = DataType.string()
NUMBER = DataType.float64()
# Where a rule needs Python's strings, this many exist at a time.
_SLICE = 32_768


class _Survey(NamedTuple):
    """What one pass over a column's texts finds."""

    padded: bool
    blank: bool
    hashes_differ: bool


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
        """Floats, with NaN for an empty cell. Integers become text, which keeps every digit."""
        array = Array.from_numpy(np.array(values))
        return cls(array.cast(cell_type(array.type) or NUMBER))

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
        if text == "" and not self._survey.blank:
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

    def take(self, rows: ArrayLike) -> "Column":
        """The cells at these positions, or where a mask is true."""
        chosen = np.asarray(rows)
        positions = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        indices = Array.from_numpy(np.ascontiguousarray(positions, dtype=np.int64))
        return Column(self.array.take(indices), self.decimal_comma)

    def distinct(self) -> tuple[list[str], NDArray[np.int32]]:
        """The different texts in order of appearance, and each row's position among them."""
        return list(self.levels()), self.codes()

    def codes(self) -> NDArray[np.int32]:
        """The second half of `distinct`, which makes no strings."""
        return self._encoded[1]

    def levels(self) -> "Column":
        """The first half of `distinct`, which makes no strings."""
        return self._encoded[0]

    def mapped(self, meaning: Callable[[str], float | None]) -> NDArray[np.float64]:
        """Each row's number, from one call for each different text. None becomes NaN."""
        return np.array(list(map(meaning, self.levels())), np.float64)[self.codes()]

    def is_unique(self) -> bool:
        if self._repeats_early():
            return False
        return self._survey.hashes_differ or len(self.levels()) == len(self)

    def stripped(self) -> "Column":
        """Cells without the spaces around them. A cell of several lines is kept whole."""
        return self._rewritten(cells.stripped) if self._survey.padded else self

    def as_text(self) -> "Column":
        return self if self.array.type == TEXT else self._rewritten(list)

    def numbers(self) -> NDArray[np.float64] | None:
        """The values, read-only, with NaN for the missing. None unless all are plain and finite."""
        return self._numbers

    @cached_property
    def _numbers(self) -> NDArray[np.float64] | None:
        if not cells.all_numeric(self[: cells.SAMPLE]):
            return None
        source = self
        if self.decimal_comma and self.array.type == TEXT:
            # With the marks swapped, 0,5 is plain and 1.234 is not.
            proved = cells.decimal_marks(self[: cells.SAMPLE]) == {","}
            marks = str.maketrans(",.", ".," if proved else ",,")
            source = self._rewritten(lambda texts: [text.translate(marks) for text in texts])
        values = _without_nulls(source.array.cast(NUMBER), math.nan).to_numpy().copy()
        if (unread := ~np.isfinite(values)).any():
            texts, codes = source.take(unread).distinct()
            readings = list(map(cells.plain_number, texts))
            if None in readings:
                return None
            values[unread] = np.array(readings)[codes]
        values.flags.writeable = False
        return values

    @cached_property
    def _encoded(self) -> tuple["Column", NDArray[np.int32]]:
        array = _without_nulls(self.array, math.nan if self.array.type == NUMBER else "")
        encoded = array.cast(DataType.dictionary(DataType.int32(), array.type))
        values = Column(dictionary_dictionary(encoded), self.decimal_comma)
        codes = dictionary_indices(encoded).to_numpy()
        codes.flags.writeable = False
        return values, codes

    def _repeats_early(self) -> bool:
        sample = self[: cells.SAMPLE]
        return len(set(sample)) < len(sample)

    @cached_property
    def _survey(self) -> _Survey:
        """Where texts repeat, each different one is looked at once."""
        padded = blank = False
        hashes = [np.empty(0, np.int64)]
        for texts in (self.levels() if self._repeats_early() else self)._slices():
            padded = padded or list(map(str.strip, texts)) != texts
            blank = blank or not all(texts)
            hashes.append(np.fromiter(map(hash, texts), np.int64, len(texts)))
        return _Survey(padded, blank, bool(np.diff(np.sort(np.concatenate(hashes))).all()))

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


def _without_nulls(array: Array, gap: str | float) -> Array:
    if not array.null_count:
        return array
    from arro3.compute import is_null

    rows = np.where(is_null(array).to_numpy(), len(array), np.arange(len(array)))
    ending_in_gap = ChunkedArray([array, Array([gap], array.type)]).combine_chunks()
    return ending_in_gap.take(Array.from_numpy(rows))
