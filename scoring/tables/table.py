"""A table held by column, and the typed views of those columns."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from ..errors import InputError, quote
from ..notices import Notice
from . import cells

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from .column import Column

_COLUMNS_LISTED = 12
_INTEGER = re.compile(r"[+-]?\d{1,300}")
_LEADING_ZERO = re.compile(r"0\d+")


def column_key(column: str) -> str:
    """What look-ups compare, so that `Query ID` finds `query_id`."""
    return re.sub(r"[\s_-]+", "_", column.strip().casefold())


@dataclass(eq=False, repr=False)
class Table:
    """Cells stay text until a column is asked for, so that the ID 007 never becomes 7.

    `column` and `number_array` give arrays. The other views are lists, and need only the standard
    library when the table is small or is one of our own.
    """

    name: str
    by_column: Mapping[str, Sequence[str]]
    row_numbers: Sequence[int]
    format: str = "table"
    sheet: str = ""
    # Each column whose name the header gave twice, and that name.
    repeated: Mapping[str, str] = field(default_factory=dict)
    # What the reader left out or assumed that its user may want to know about.
    notices: tuple[Notice, ...] = ()
    # The decimal marks of the file, where this table is a batch of it.
    known_marks: set[str] | None = None

    def __post_init__(self) -> None:
        self.columns = tuple(self.by_column)
        self._arrays: dict[str, Column] = {}
        self._by_key: dict[str, list[str]] = {}
        for column in self.columns:
            for spelling in {column, self.repeated.get(column, column)}:
                self._by_key.setdefault(column_key(spelling), []).append(column)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def has(self, column: str | None) -> bool:
        """No table has None or "", which stand for a role without a column."""
        return bool(column and column_key(column) in self._by_key)

    def require(self, *columns: str) -> None:
        if absent := [column for column in columns if not self.has(column)]:
            found = ", ".join(map(quote, self.columns[:_COLUMNS_LISTED]))
            if len(self.columns) > _COLUMNS_LISTED:
                found += f" and {len(self.columns) - _COLUMNS_LISTED:,} more"
            raise InputError(
                f"{self.name} has no column named {' or '.join(map(quote, absent))}. "
                f"Its columns are {found}."
            )

    def find(self, column: str) -> str:
        """The column's name as the file spells it."""
        if column in self.by_column:
            return column
        self.require(column)
        first, *others = self._by_key[column_key(column)]
        if others and first in self.repeated:
            title = quote(self.repeated[first])
            raise InputError(f"{self.name} has two columns named {title}. Rename or remove one.")
        if others:
            raise InputError(
                f"{self.name} has both {quote(first)} and {quote(others[0])}, and either could be "
                f"{quote(column)}. Rename one."
            )
        return first

    def cells(self, column: str) -> Sequence[str]:
        """The column exactly as the file holds it."""
        return self.by_column[self.find(column)]

    def column(self, column: str) -> "Column":
        """The cells as an array, which remembers what was worked out from it."""
        from .column import Column

        name = self.find(column)
        if name not in self._arrays:
            array = Column.of(self.by_column[name]).array
            self._arrays[name] = Column(array, decimal_comma="," in self.decimal_marks)
        return self._arrays[name]

    def number_array(self, column: str) -> "NDArray[np.float64]":
        """Numbers however they are spelt, with NaN for the missing."""
        held = self.column(column)
        if (values := held.numbers()) is not None:
            return values
        return held.mapped(self._number_meanings(column, list(held.levels()), optional=True).get)

    def text(self, column: str) -> list[str]:
        """Cells without the spaces around them. A cell of several lines is kept whole."""
        return cells.stripped(self.cells(column))

    def numbers(self, column: str) -> list[float]:
        return cast(list[float], self._numbers(column, optional=False))

    def optional_numbers(self, column: str) -> list[float | None]:
        """Numbers, with None for an empty cell or a marker such as NaN or N/A."""
        return self._numbers(column, optional=True)

    def flags(self, column: str) -> list[bool]:
        """Yes or no, in the usual spellings."""
        texts = self.cells(column)
        meaning = {text: cells.flag(text) for text in set(texts)}
        if unknown := [text for text, value in meaning.items() if value is None]:
            remedies = dict.fromkeys(unknown, "Write 1 or 0, or true or false.")
            raise self.error(column, "must say yes or no in every row", remedies)
        return [bool(meaning[text]) for text in texts]

    def records(self, text: Iterable[str] = ()) -> list[dict[str, Any]]:
        """A dict a row. A column is int, else float, else str; those in `text` stay str."""
        kept = set(map(column_key, text))
        typed = [
            self.text(column) if column_key(column) in kept else self._typed(column)
            for column in self.columns
        ]
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*typed, strict=True)]

    def with_column(self, column: str, texts: Sequence[str]) -> "Table":
        return replace(self, by_column={**self.by_column, column: texts})

    def error(self, column: str, rule: str, remedies: Mapping[str, str]) -> InputError:
        """The message for a column that breaks a rule; `remedies` is keyed by the cells' text."""
        shown = {text: f"is {quote(text)}" if text.strip() else "is empty" for text in remedies}
        return InputError(
            f"{self.name}: the column {quote(self.find(column))} {rule}.",
            (
                f"Row {row} {shown[text]}. {remedies[text]}"
                for row, text in zip(self.row_numbers, self.cells(column), strict=True)
                if text in remedies
            ),
        )

    def _typed(self, column: str) -> list[Any]:
        texts = self.text(column)
        if all(map(_INTEGER.fullmatch, texts)):
            return texts if any(map(_LEADING_ZERO.fullmatch, texts)) else list(map(int, texts))
        if not cells.all_numeric(texts[:5]):
            return texts
        try:
            values = self.optional_numbers(column)
        except InputError:
            return texts
        return values if any(value is not None for value in values) else texts

    def _numbers(self, column: str, *, optional: bool) -> list[float | None]:
        texts = list(self.cells(column))
        with suppress(ValueError):
            values = list(map(float, texts))
            plain = "_" not in "".join(texts) and "," not in self.decimal_marks
            if plain and all(map(math.isfinite, values)):
                return list(values)
        meaning = self._number_meanings(column, set(texts), optional)
        return list(map(meaning.__getitem__, texts))

    def _number_meanings(
        self, column: str, distinct: Collection[str], optional: bool
    ) -> dict[str, float | None]:
        """Each text's value, with thousands marks and percentages, or a message if one has none."""
        marks = cells.decimal_marks(distinct) or self.decimal_marks
        if len(marks) != 1:
            marks = {".", ","}
        values: dict[str, float | None] = {}
        remedies = {}
        for text in distinct:
            readings = {cells.number(text, mark) for mark in marks} - {None}
            if len(readings) == 1:
                values[text] = readings.pop()
            elif readings:
                low, high = sorted(cast(set[float], readings), key=abs)
                remedies[text] = (
                    f"That could be {low:.15g} or {high:.15g}. "
                    "Use one decimal mark, and no mark between thousands."
                )
            elif optional and cells.is_missing(text):
                values[text] = None
            else:
                remedies[text] = "Write a finite number, such as 0.25" + (
                    ", or leave the cell empty." if optional else "."
                )
        if remedies:
            raise self.error(column, "must hold numbers", remedies)
        return values

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks that the first rows prove. A table with no comma in its numbers has points."""
        if self.known_marks is not None:
            return self.known_marks
        sample = [texts[: cells.SAMPLE] for texts in self.by_column.values()]
        if not any("," in "".join(texts) and cells.all_numeric(texts) for texts in sample):
            return {"."}
        numeric = filter(cells.all_numeric, sample)
        return {mark for texts in numeric for mark in cells.decimal_marks(texts)}
