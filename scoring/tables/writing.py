"""Plain CSV, with the same bytes on every platform."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from ..errors import escape_controls

_NEEDS_QUOTES = re.compile(r'[",\r\n]|^\s')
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


def _cell(value: object, guard_formulas: bool) -> str:
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, int):
        return str(int(value))
    text = "" if value is None else str(value)
    if guard_formulas and isinstance(value, str):
        text = "'" * bool(_FORMULA.match(text)) + escape_controls(text)
    # Some spreadsheets split at semicolons and tabs too, which could start a formula mid-cell.
    if _NEEDS_QUOTES.search(text) or ";" in text or "\t" in text:
        return '"' + text.replace('"', '""') + '"'
    return text
