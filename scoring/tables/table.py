"""A table of text cells, held by column, and the typed views of those columns."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

from ..errors import InputError, quote
from . import cells

_COLUMNS_LISTED = 12
_SAMPLE = 200
_INTEGER = re.compile(r"[+-]?\d{1,300}")
_LEADING_ZERO = re.compile(r"0\d+")


def column_key(column: str) -> str:
    """What look-ups compare, so that `Query ID` finds `query_id`."""
    return re.sub(r"[\s_-]+", "_", column.strip().casefold())


@dataclass(eq=False, repr=False)
class Table:
    """Cells stay text until a column is asked for, so that the ID 007 never becomes 7."""

    name: str
    by_column: Mapping[str, list[str]]
    row_numbers: Sequence[int]
    format: str = "table"
    sheet: str = ""
    # Each column whose name the header gave twice, and that name.
    repeated: Mapping[str, str] = field(default_factory=dict)
    # What the reader left out or assumed that its user may want to know about.
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.columns = tuple(self.by_column)
        self._by_key: dict[str, list[str]] = {}
        for column in self.columns:
            for spelling in {column, self.repeated.get(column, column)}:
                self._by_key.setdefault(column_key(spelling), []).append(column)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def has(self, column: str) -> bool:
        return column_key(column) in self._by_key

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

    def text(self, column: str) -> list[str]:
        """Cells without the spaces around them. A cell of several lines is kept whole."""
        texts = self.cells(column)
        stripped = list(map(str.strip, texts))
        return stripped if stripped == texts else [t if "\n" in t else t.strip() for t in texts]

    def numbers(self, column: str) -> list[float]:
        return cast(list[float], self._numbers(column, optional=False))

    def optional_numbers(self, column: str) -> list[float | None]:
        """Numbers, with None for an empty cell or a marker such as NaN or N/A."""
        return self._numbers(column, optional=True)

    def flags(
        self,
        column: str,
        words: Mapping[str, bool] | None = None,
        remedy: str = "Write 1 or 0, or true or false.",
    ) -> list[bool]:
        """Yes or no in the usual spellings, or in the lower-case `words`."""
        texts = self.cells(column)
        words = words or {}
        meaning = {text: words.get(text.strip().lower(), cells.flag(text)) for text in set(texts)}
        if unknown := [text for text, value in meaning.items() if value is None]:
            rule = "must say yes or no in every row"
            raise self.error(column, rule, dict.fromkeys(unknown, remedy))
        return cast(list[bool], list(map(meaning.__getitem__, texts)))

    def records(self, text: Iterable[str] = ()) -> list[dict[str, Any]]:
        """A dict a row. A column is int, else float, else str; those in `text` stay str."""
        kept = set(map(column_key, text))
        typed = [
            self.text(column) if column_key(column) in kept else self._typed(column)
            for column in self.columns
        ]
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*typed, strict=True)]

    def with_column(self, column: str, texts: list[str]) -> "Table":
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
        if not _numeric(texts[:5]):
            return texts
        try:
            values = self.optional_numbers(column)
        except InputError:
            return texts
        return values if any(value is not None for value in values) else texts

    def _numbers(self, column: str, *, optional: bool) -> list[float | None]:
        values = self.plain_numbers(column, optional=optional)
        return self._spelled_numbers(column, optional) if values is None else values

    def plain_numbers(self, column: str, *, optional: bool = True) -> list[float | None] | None:
        """The fast path: the numbers if all are finite and written plainly, otherwise None."""
        texts = self.cells(column)
        joined = "".join(texts)
        # Where other columns have decimal commas, 1.234 may be a thousand and more.
        plain = "," not in joined and not ("." in joined and "," in self._decimal_marks)
        if plain and "_" not in joined and (values := _floats(texts, optional)) is not None:
            return values
        if "," in joined and "." not in joined and "_" not in joined:
            pointed = [text.replace(",", ".") for text in texts]
            if cells.decimal_marks(texts[:_SAMPLE]) == {","} and (
                values := _floats(pointed, optional)
            ):
                return values
        return None

    def _spelled_numbers(self, column: str, optional: bool) -> list[float | None]:
        """The careful path: thousands marks, percentages, and a message for what is unclear."""
        texts = self.cells(column)
        distinct = set(texts)
        marks = cells.decimal_marks(distinct) or self._decimal_marks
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
        return list(map(values.__getitem__, texts))

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that the first rows prove. A table with no comma in its numbers has points."""
        sample = [texts[:_SAMPLE] for texts in self.by_column.values()]
        if not any("," in "".join(texts) and _numeric(texts) for texts in sample):
            return {"."}
        return {mark for texts in filter(_numeric, sample) for mark in cells.decimal_marks(texts)}


def _numeric(texts: Sequence[str]) -> bool:
    return all(cells.is_number(text) or cells.is_missing(text) for text in texts)


def _floats(texts: Sequence[str], optional: bool) -> list[float | None] | None:
    """The fast path, for cells that Python reads as they are. None when any needs more care."""
    values: list[float | None] = []
    remaining = iter(texts)
    while len(values) < len(texts):
        try:
            # extend keeps what it read before a failure, so the loop turns once for each gap.
            values.extend(map(float, remaining))
        except ValueError:
            values.append(math.nan)
    floats = cast(list[float], values)
    if not all(map(math.isfinite, floats)):
        for index in [index for index, value in enumerate(floats) if not math.isfinite(value)]:
            if not (optional and cells.is_missing(texts[index])):
                return None
            values[index] = None
    return values
