"""CSV and its relatives, with any separator.

A file is read in pieces. arro3 reads a piece that is nothing but rows. The `csv` module reads a
small file, and a piece with something to pass over or to report, because it can say which row.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from typing import IO, TYPE_CHECKING

from ..errors import InputError, quote
from ..storage.files import MAX_FILE_BYTES
from .cells import is_number
from .content import PIECE_BYTES, Content, Format, pieces
from .header import OPENING_ROWS, Row, check_header, filled, header_index, named_table, usual_width
from .limits import check_bytes, check_shape
from .table import Table

if TYPE_CHECKING:
    from .column import Column

# On a tie the comma loses, because it may be a decimal mark.
_SEPARATORS = ("\t", ";", "|", ",")
_SAMPLE_CHARACTERS = 500_000
# A shorter text takes less time to read than the libraries take to load.
_LONG_TEXT = 500_000
# Read after a piece. A quote that is still open swallows it.
_END = "\uffff"


@dataclass(frozen=True)
class _Layout:
    name: str
    separator: str
    header: list[str]
    # The header as the file writes it, and where it ends: in rows, and in characters.
    header_line: str
    header_row: int
    header_end: int


@dataclass(frozen=True)
class _Rows:
    columns: Sequence[Sequence[str]]
    numbers: Sequence[int]
    # The number of the last row that was read or passed over, and the text of an unfinished one.
    last: int
    unfinished: str = ""


def read_short_csv(text: str, name: str) -> Table:
    """A table of lists, which needs only the standard library."""
    layout = _layout(text, name)
    rows = _row_by_row(text[layout.header_end :], layout, layout.header_row)
    _check_finished(rows, name)
    check_shape(len(rows.numbers), len(layout.header), name)
    return _table(layout, rows.columns, rows.numbers)


def _read(content: Content) -> list[Table]:
    text, name = content.text, content.name
    if len(text) < _LONG_TEXT:
        return [read_short_csv(text, name)]
    from .column import Column

    layout = _layout(text, name)
    parts, count = [], 0
    for rows in _rows(_text_pieces(text, layout.header_end), layout):
        count += len(rows.numbers)
        check_shape(count, len(layout.header), name)
        parts.append(replace(rows, columns=[Column.of(cells) for cells in rows.columns]))
    columns = [Column.joined(cells) for cells in zip(*(p.columns for p in parts), strict=True)]
    numbers: Sequence[int] = range(layout.header_row + 1, parts[-1].last + 1)
    if len(numbers) != count:
        numbers = list(chain.from_iterable(part.numbers for part in parts))
    return [_table(layout, columns, numbers)]


def _batches(file: IO[bytes], name: str) -> Iterator[Table]:
    remaining = pieces(file, name)
    piece = next(remaining)
    layout = _layout(piece.text, name)

    def texts() -> Iterator[str]:
        nonlocal piece
        yield piece.text[layout.header_end :]
        for piece in remaining:
            yield piece.text

    for rows in _rows(texts(), layout):
        if not rows.unfinished or rows.numbers:
            yield replace(_table(layout, rows.columns, rows.numbers), notices=piece.notices)


CSV = Format((".csv", ".tsv"), lambda content: True, _read, _batches)


def _table(layout: _Layout, columns: Sequence[Sequence[str]], numbers: Sequence[int]) -> Table:
    return named_table(layout.name, layout.header, columns, numbers, format="CSV")


def _layout(text: str, name: str) -> _Layout:
    separator = _separator(text)
    opening = _opening_rows(text, separator)
    if not any(map(filled, opening)):
        raise InputError(f"{name} is empty. It needs a row of column names, then a row a case.")
    start = header_index(opening)
    lines = io.StringIO(text[:PIECE_BYTES], newline="")
    reader = _reader(lines, separator)
    begins = max((lines.tell() for _ in islice(reader, start)), default=0)
    header = next(reader)
    check_shape(0, len(header), name)
    check_header(header, name)
    if text.startswith('"') and _has_row_names(header, opening[start + 1 :]):
        header.insert(0, "")
    ends = lines.tell()
    return _Layout(name, separator, header, text[begins:ends].strip(), start + 1, ends)


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_FILE_BYTES))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _opening_rows(text: str, separator: str) -> list[list[str]]:
    rows = []
    written = 0
    for row in _reader(io.StringIO(text[:_SAMPLE_CHARACTERS], newline=""), separator):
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


def _text_pieces(text: str, start: int) -> Iterator[str]:
    while end := text.find("\n", start + PIECE_BYTES) + 1:
        yield text[start:end]
        start = end
    yield text[start:]


def _rows(texts: Iterable[str], layout: _Layout) -> Iterator[_Rows]:
    rows = _Rows((), (), layout.header_row)
    for piece in texts:
        text = rows.unfinished + piece
        rows = _at_once(text, layout, rows.last) or _row_by_row(text, layout, rows.last)
        check_bytes(len(rows.unfinished), f"Row {rows.last + 1} of {layout.name}")
        yield rows
    _check_finished(rows, layout.name)


def _at_once(text: str, layout: _Layout, above: int) -> _Rows | None:
    """The rows of a long piece, by arro3. None if it might read them otherwise than `csv`."""
    if len(text) < _LONG_TEXT or layout.header_line in text:
        return None
    parts = text.split('"') if '"' in text else [text]
    unquoted = '"'.join(parts[::2])
    padded = " " in unquoted and (
        layout.separator + " " in unquoted or "\n " in unquoted or unquoted.startswith(" ")
    )
    if padded or len(parts) % 2 == 0:
        return None
    columns = _arrow_columns(text, layout)
    count = unquoted.count("\n") + (0 if unquoted.endswith("\n") else 1)
    # arro3 passes over a blank line without counting it, and keeps a row of empty cells.
    if not columns or len(columns[0]) != count or all(c.array.null_count for c in columns):
        return None
    return _Rows(columns, range(above + 1, above + count + 1), above + count)


def _arrow_columns(text: str, layout: _Layout) -> "list[Column] | None":
    from arro3.core import Field, Schema
    from arro3.io import read_csv

    from .column import TEXT, Column

    schema = Schema([Field(str(at), TEXT) for at in range(len(layout.header))])
    try:
        table = read_csv(
            io.BytesIO(text.encode()), schema, has_header=False, delimiter=layout.separator
        ).read_all()
    except Exception:  # arro3 raises nothing narrower for a row of another width.
        return None
    return [Column(chunks.combine_chunks()) for chunks in table.columns]


def _row_by_row(text: str, layout: _Layout, above: int) -> _Rows:
    width = len(layout.header)
    # One flat list, because a million small ones keep the garbage collector busy.
    cells: list[str] = []
    numbers, uneven = [], []
    lines = io.StringIO(text, newline="")
    last, finished = above, 0
    for row in _reader(chain(lines, [_END]), layout.separator):
        if row and row[-1].endswith(_END) and lines.tell() == len(text):
            break
        last, finished = last + 1, lines.tell()
        if not "".join(row).strip() or row == layout.header:
            continue
        if len(row) < width or (len(row) > width and filled(row[width:])):
            uneven.append(_uneven_problem(last, row, width, layout.separator))
        else:
            cells += row[:width]
            numbers.append(last)
    if uneven:
        raise InputError(f"{layout.name} has {width} columns, but not in every row.", uneven)
    return _Rows([cells[at::width] for at in range(width)], numbers, last, text[finished:])


def _check_finished(rows: _Rows, name: str) -> None:
    if rows.unfinished:
        raise InputError(
            f'{name}: row {rows.last + 1} opens a quote (") that is never closed. '
            "Close it, or write a quote inside a cell twice."
        )


def _uneven_problem(number: int, row: Row, width: int, separator: str) -> str:
    remedy = (
        f"Put quotes around a value that holds {separator!r}."
        if len(row) > width
        else "Add the cells that are absent, even if they are empty."
    )
    count = f"{len(row)} cell{'s' if len(row) > 1 else ''}"
    return f"Row {number} has {count}: {quote(separator.join(row))}. {remedy}"
