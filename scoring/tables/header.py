"""Which row names the columns, and what to make of columns that have no name."""

import re
from collections import Counter
from collections.abc import Sequence

from ..errors import InputError, quote
from .cells import is_number

Row = Sequence[str]

# pandas gives an index column this name when it reads its own output and saves it again.
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?")


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells. On a tie the later rows win, because titles come first."""
    widths = Counter(len(row) for row in reversed(rows) if filled(row))
    return widths.most_common(1)[0][0] if widths else 0


def header_index(rows: Sequence[Row]) -> int:
    """The first of a file's opening rows that is not blank, a comment or a title."""
    width = usual_width(rows)
    used = max(filled(row) for row in rows if len(row) == width)
    written = [index for index, row in enumerate(rows) if filled(row)]
    for position, index in enumerate(written[:-1]):
        row, later = rows[index], written[position + 1 :]
        full = next((other for other in later if filled(rows[other]) >= used), None)
        names_follow = full is not None and not _has_number(rows[full])
        if filled(row) >= used:
            # A title with commas in it can be as wide as the table.
            apart = later[0] > index + 1 and later[1:2] == [later[0] + 1]
            data_follows = len(later) > 1 and _has_number(rows[later[1]])
            title = names_follow and data_follows and (apart or row[0].startswith("#"))
        elif filled(row) == used - 1 and len(row) == width and not row[0].strip():
            title = False
        else:
            title = names_follow or filled(row) == 1 or row[0].startswith("#")
            if title and not names_follow and len(row) > 1 and filled(row) == len(row):
                title = row[0].startswith("#")
        if not title:
            return index
    return written[0] if len(written) < 3 and _has_number(rows[written[-1]]) else written[-1]


def named_columns(header: Row, columns: Sequence[list[str]], name: str) -> dict[str, list[str]]:
    """The columns by name, without row numbers and without empty columns that have no name."""
    named: dict[str, list[str]] = {}
    for position, (title, column) in enumerate(zip(header, columns, strict=True), start=1):
        title = " ".join(title.split()) if "\n" in title else title.strip()
        if _UNNAMED.fullmatch(title):
            if not any(map(str.strip, column)):
                continue
            if not named and all(cell.strip().isdigit() for cell in column):
                continue
            title = f"column {position}" if named or "index" in header else "index"
        if title in named:
            raise InputError(f"{name} has two columns named {quote(title)}. Rename or remove one.")
        named[title] = column
    return named


def _has_number(row: Row) -> bool:
    return any(map(is_number, row))
