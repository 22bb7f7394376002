"""CSV and its relatives, with any separator."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice, repeat

from ..errors import InputError, quote
from .cells import is_number
from .header import OPENING_ROWS, Row, check_header, filled, header_index, named_table, usual_width
from .limits import MAX_ROWS, check_shape
from .table import Table

# On a tie the comma loses, because it may be a decimal mark.
_SEPARATORS = ("\t", ";", "|", ",")
_SAMPLE_CHARACTERS = 500_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
# Read after the file. A quote that is never closed swallows it.
_END = "\uffff"

Body = tuple[list[list[str]], Sequence[int]]


def read_delimited(text: str, name: str) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 2))
    if hint := _EXCEL_HINT.match(text):
        text = text[hint.end() :]
    separator = hint[1] if hint and hint[1] != '"' else _separator(text)
    opening = _opening_rows(text, separator)
    if not any(map(filled, opening)):
        raise InputError(f"{name} is empty. It needs a row of column names, then a row a case.")
    start = header_index(opening)
    header = list(opening[start])
    check_shape(0, len(header), name)
    check_header(header, name)
    if text.startswith('"') and _has_row_names(header, opening[start + 1 :]):
        header.insert(0, "")
    columns, row_numbers = _split_plainly(text, separator, start, header, name) or _parse(
        text, separator, start, header, name
    )
    return named_table(name, header, columns, row_numbers, format="CSV")


def _reader(text: str, separator: str, *after: str) -> Iterator[list[str]]:
    lines = chain(io.StringIO(text, newline=""), after)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _opening_rows(text: str, separator: str) -> list[list[str]]:
    rows = []
    written = 0
    for row in _reader(text[:_SAMPLE_CHARACTERS], separator):
        rows.append(row)
        written += any(row)
        if written == OPENING_ROWS:
            return rows
    cut_short = len(text) > _SAMPLE_CHARACTERS and len(rows) > 1
    return rows[:-1] if cut_short else rows


def _separator(text: str) -> str:
    """The one that gives the longest run of equally wide rows, and then the cleanest numbers."""

    def fit(separator: str) -> tuple[int, int]:
        if separator not in text[:_SAMPLE_CHARACTERS]:
            return 0, 0
        rows = [row for row in _opening_rows(text, separator) if any(row)]
        runs = [len(list(run)) for width, run in groupby(map(len, rows)) if width > 1]
        if not runs or (usual_width(rows) <= 1 and len(rows[0]) <= 1):
            return 0, 0
        return max(runs), sum(map(is_number, rows[-1][:OPENING_ROWS]))

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    if fits[best][0]:
        return best
    return " " if fit(" ")[0] > 1 else ","


def _has_row_names(header: Row, rows: Sequence[Row]) -> bool:
    """R's write.table numbers the rows, in quotes, and leaves that column out of the header."""
    rows = [row for row in rows if filled(row)]
    return bool(rows) and all(
        len(row) == len(header) + 1 and row[0] == str(number)
        for number, row in enumerate(rows, start=1)
    )


def _split_plainly(text: str, separator: str, start: int, header: Row, name: str) -> Body | None:
    """The fast path, for a file with no quotes and no irregular rows. Otherwise None."""
    if '"' in text or separator == " ":
        return None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.rstrip("\n")
    if text.count("\n") - start > MAX_ROWS and "\n\n" not in text:
        check_shape(MAX_ROWS + 1, len(header), name)
    lines = text.split("\n", start + MAX_ROWS + 1)[start + 1 :]
    width = len(header)
    if set(map(str.count, lines, repeat(separator))) != {width - 1} or len(lines) > MAX_ROWS:
        return None
    cells = separator.join(lines).split(separator)
    columns = [cells[position::width] for position in range(width)]
    if not _regular(columns, header):
        return None
    return columns, range(start + 2, start + 2 + len(lines))


def _regular(columns: Sequence[list[str]], header: Row) -> bool:
    """Whether no row is blank and none repeats the header."""
    return header[-1] not in columns[-1] and any(all(map(str.strip, cells)) for cells in columns)


def _parse(text: str, separator: str, start: int, header: Row, name: str) -> Body:
    width = len(header)
    # One flat list, because a million small ones keep the garbage collector busy.
    cells: list[str] = []
    numbers: list[int] = []
    uneven: list[tuple[int, Row]] = []
    row: Row = ()
    number = start + 1
    rows = islice(_reader(text, separator, _END), start + 1, None)
    for number, row in enumerate(rows, start=start + 2):
        if not "".join(row).strip() or row == header:
            continue
        if len(row) > width and not filled(row[width:]):
            row = row[:width]
        if row == [_END]:
            break
        if len(row) == width:
            cells += row
            numbers.append(number)
        elif not _is_comment(row):
            uneven.append((number, row))
        if len(numbers) + len(uneven) > MAX_ROWS:
            check_shape(MAX_ROWS + 1, width, name)
    if row != [_END]:
        raise InputError(
            f'{name}: row {number} opens a quote (") that is never closed. '
            "Close it, or write a quote inside a cell twice."
        )
    if uneven:
        raise InputError(
            f"{name} has {width} columns, but not in every row.",
            (_uneven_problem(number, row, width, separator) for number, row in uneven),
        )
    return [cells[position::width] for position in range(width)], numbers


def _is_comment(row: Row) -> bool:
    """`# note` is a comment, but `#2,1,0.05,rm a, b` is a row whose ID starts with #."""
    if not row[0].startswith("#"):
        return False
    return len(row) == 1 or (row[0][1:2] in ("", " ", "#") and not any(map(is_number, row[1:])))


def _uneven_problem(number: int, row: Row, width: int, separator: str) -> str:
    remedy = (
        f"Put quotes around a value that holds {separator!r}."
        if len(row) > width
        else "Add the cells that are absent, even if they are empty."
    )
    count = f"{len(row)} cell{'s' if len(row) > 1 else ''}"
    return f"Row {number} has {count}: {quote(separator.join(row))}. {remedy}"
