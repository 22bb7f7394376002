"""Plain CSV, with the same bytes on every platform."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from ..errors import escape_controls

_NEEDS_QUOTES = re.compile(r'[",\r\n]|^\s')
_LEADING_SPACE = re.compile(rb" (?<![^,\n] )")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def write_csv(
    columns: Sequence[str],
    rows: Iterable[Iterable[object] | Mapping[str, object]],
    *,
    guard_formulas: bool = False,
) -> bytes:
    """UTF-8 CSV. Floats keep every digit, None is an empty cell, and a bool is 1 or 0.

    With `guard_formulas`, text that a spreadsheet would run gets a leading apostrophe, and
    control characters are spelt out.
    """
    lines = []
    for row in chain([columns], rows):
        values = [row[column] for column in columns] if isinstance(row, Mapping) else list(row)
        if len(values) != len(columns):
            raise ValueError(f"a row has {len(values)} values for {len(columns)} columns")
        lines.append(",".join([_cell(value, guard_formulas) for value in values]) + "\n")
    return "".join(lines).encode()


def write_columns(columns: Mapping[str, Sequence[str]], *, header: bool = True) -> bytes:
    """What `write_csv` gives for columns of text, without a step in Python for each cell."""
    from arro3.core import RecordBatch
    from arro3.io import write_csv as write_arrays

    from .column import Column

    arrays: dict[str, Any] = {
        name: Column.of(texts).as_text().array for name, texts in columns.items()
    }
    write_arrays(RecordBatch.from_pydict(arrays), written := io.BytesIO(), header=False)
    body, names = written.getvalue(), write_csv(list(columns), ())
    # arro3 puts no quotes around these, and they need them.
    if b";" in body or b"\t" in body or _LEADING_SPACE.search(body):
        body = write_csv(list(columns), zip(*columns.values(), strict=True))[len(names) :]
    return names + body if header else body


def _cell(value: object, guard_formulas: bool) -> str:
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, int):
        return str(int(value))
    text = "" if value is None else str(value)
    if guard_formulas and isinstance(value, str):
        text = ("'" if _FORMULA.match(text) else "") + escape_controls(text)
    # Some spreadsheets split at semicolons and tabs too, which could start a formula mid-cell.
    if _NEEDS_QUOTES.search(text) or ";" in text or "\t" in text:
        return '"' + text.replace('"', '""') + '"'
    return text
