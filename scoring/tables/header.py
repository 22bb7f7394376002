"""Which row names the columns, and what to make of columns that have no name."""

import re
from collections import Counter
from collections.abc import Sequence

from ..errors import InputError
from .cells import is_number
from .table import Table

Row = Sequence[str]
# How many rows are looked at to find the header and the separator.
OPENING_ROWS = 60

# pandas gives an index column this name when it reads its own output and saves it again.
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?")


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells. On a tie the later rows win, because titles come first."""
    widths = Counter(len(row) for row in reversed(rows) if any(map(str.strip, row)))
    return widths.most_common(1)[0][0] if widths else 0


def header_index(rows: Sequence[Row], name: str) -> int:
    """The first of a file's opening rows that is not blank, a comment or a title."""
    if not any(map(filled, rows)):
        raise no_table(name)
    width, counts = usual_width(rows), list(map(filled, rows))
    used = max(count for count, row in zip(counts, rows, strict=True) if len(row) == width)
    written = [index for index, count in enumerate(counts) if count]
    for position, index in enumerate(written[:-1]):
        row, later = rows[index], written[position + 1 :]
        full = next((other for other in later if counts[other] >= used), None)
        names_follow = full is not None and not _has_number(rows[full])
        if counts[index] >= used:
            # A title with commas in it can be as wide as the table.
            apart = later[0] > index + 1 and later[1:2] == [later[0] + 1]
            data_follows = len(later) > 1 and _has_number(rows[later[1]])
            title = names_follow and data_follows and (apart or row[0].startswith("#"))
        elif counts[index] == used - 1 and len(row) == width and not row[0].strip():
            title = False
        else:
            title = names_follow or counts[index] == 1 or row[0].startswith("#")
            if title and not names_follow and len(row) > 1 and counts[index] == len(row):
                title = row[0].startswith("#")
        if not title:
            return index
    return written[0] if len(written) < 3 and _has_number(rows[written[-1]]) else written[-1]


def no_table(name: str) -> InputError:
    return InputError(f"{name} is empty. It needs a row of column names, then a row a case.")


def check_header(header: Row, name: str) -> None:
    if all(is_number(cell) for cell in header if cell.strip()):
        raise InputError(f"{name} starts with numbers. Add a first row that names the columns.")


def named_table(
    name: str,
    header: Row,
    columns: Sequence[Sequence[str]],
    row_numbers: Sequence[int],
    *,
    format: str,
    sheet: str = "",
) -> Table:
    """A table without row numbers, unnamed empty columns, or second copies of a column.

    Columns that share a name and differ are numbered: `score (1)`, `score (2)`.
    """
    found: dict[str, list[Sequence[str]]] = {}
    for position, (title, column) in enumerate(zip(header, columns, strict=True), start=1):
        title = " ".join(title.split()) if "\n" in title else title.strip()
        if _UNNAMED.fullmatch(title):
            if not any(map(str.strip, column)):
                continue
            if not found and all(cell.strip().isdigit() for cell in column):
                continue
            title = f"column {position}" if found or "index" in header else "index"
        found.setdefault(title, []).append(column)
    named, repeated = {}, {}
    for title, copies in found.items():
        distinct = [column for at, column in enumerate(copies) if column not in copies[:at]]
        for number, column in enumerate(distinct, start=1):
            numbered = f"{title} ({number})" if distinct[1:] else title
            named[numbered] = column
            if copies[1:]:
                repeated[numbered] = title
    return Table(name, named, row_numbers, format, sheet, repeated)


def _has_number(row: Row) -> bool:
    return any(map(is_number, row))
