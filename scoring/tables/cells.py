"""What one cell's text means: a number, a yes or no, or nothing."""

import json
import math
import re
from collections.abc import Iterable, Sequence

# How many of a column's first cells are looked at to judge how it writes numbers.
SAMPLE = 200
MISSING = frozenset(
    {"", "nan", "-nan", "na", "n/a", "n.a.", "#n/a", "<na>", "null", "none", "nil", "missing"}
    | {"-", "--", "–", "—", "?", ".", "\\n"}
)
_YES = ("1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero")
_NO = ("0", "false", "f", "no", "n", "falsch", "faux", "falso")
FLAGS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)

_SURROGATE = re.compile("[\ud800-\udfff]")
_PLAIN_CHARACTERS = str.maketrans("−－＋．，％", "--+.,%")
_NOT_FINITE = re.compile(r"[+-]?(inf(inity)?|\d+(\.\d*)?e\+?\d+)|#[a-z/0]+[!?]", re.IGNORECASE)
_SPACED_THOUSANDS = re.compile(r"[+-]?\d{1,3}(?:[ \xa0\u202f\u2009'’]\d{3})+(?:[.,]\d*)?")
_WRITTEN_WITH = {
    ".": re.compile(r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+)(?:[eE][+-]?\d+)?"),
}


def cell_text(value: object) -> str:
    """A value as a CSV file would hold it."""
    if isinstance(value, str):
        # JSON can spell half of a character, which no output could encode.
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, float):
        # A gap turns a column of whole numbers into floats, but the ID 7 must stay 7.
        return "" if value != value else repr(float(value)).removesuffix(".0")
    if hasattr(value, "tolist"):
        return cell_text(value.tolist())
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, default=str, skipkeys=True)
    return "" if value is None else str(value)


def stripped(texts: Sequence[str]) -> list[str]:
    """Cells without the spaces around them. A cell of several lines is kept whole."""
    return [text if "\n" in text else text.strip() for text in texts]


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def number(cell: str, decimal: str) -> float | None:
    """The cell's finite value when `decimal` is the decimal mark, or None when it has none."""
    text = cell.strip().translate(_PLAIN_CHARACTERS)
    percent = text.endswith("%")
    text = text.removesuffix("%").rstrip()
    if _SPACED_THOUSANDS.fullmatch(text):
        text = re.sub(r"[^\d.,+-]", "", text)
    if not _WRITTEN_WITH[decimal].fullmatch(text):
        return None
    value = float(text.replace("," if decimal == "." else ".", "").replace(",", "."))
    if not math.isfinite(value):
        return None
    return value / 100 if percent else value


def plain_number(cell: str) -> float | None:
    """A finite number as a program writes it, NaN for a missing one, and otherwise None."""
    if is_missing(cell):
        return math.nan
    try:
        value = float(cell)
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in cell else None


def all_numeric(texts: Iterable[str]) -> bool:
    return all(plain_number(text) is not None or is_number(text) for text in texts)


def number_in(cell: str) -> float | None:
    """A point is the decimal mark, unless only a comma can be: 1,000 is a count, 0,5% a share."""
    value = number(cell, ".")
    return number(cell, ",") if value is None else value


def is_number(cell: str) -> bool:
    return number_in(cell) is not None


def looks_numeric(cell: str) -> bool:
    """Whether the cell is a number or a failed one, such as inf or #DIV/0!."""
    return is_number(cell) or _NOT_FINITE.fullmatch(cell.strip()) is not None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that the cells prove: 0,5 proves a comma, and 1,234 proves nothing."""
    marks = set()
    for cell in cells:
        if "," in cell or "." in cell:
            readable = [mark for mark in ".," if number(cell, mark) is not None]
            if len(readable) == 1:
                marks.add(readable[0])
    return marks


def flag(cell: str) -> bool | None:
    word = cell.strip().lower()
    if word in FLAGS:
        return FLAGS[word]
    return next((bool(value) for mark in ".," if (value := number(word, mark)) in (0, 1)), None)
