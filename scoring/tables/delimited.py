"""CSV and its relatives, with any separator.

A file is read in pieces. arro3 reads a piece that is nothing but rows. The `csv` module reads a
small file, and a piece with something to pass over or to report, because it can say which row.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import IO

from ..errors import InputError, quote
from ..storage.files import MAX_FILE_BYTES
from .cells import is_number
from .content import PIECE_BYTES, Content, Format, pieces
from .header import OPENING_ROWS, Row, check_header, filled, header_index, named_table, usual_width
from .limits import check_bytes, check_shape
from .table import Table

# On a tie the comma loses, because it may be a decimal mark.
_SEPARATORS = ("\t", ";", "|", ",")
_SAMPLE_CHARACTERS = 500_000
# A shorter text takes less time to read than the libraries take to load.
_LONG_TEXT = 500_000
# Read after a piece. A quote that is still open swallows it.
_END = "\uffff"

# Some rows, as the cells of each column and the number of each row.
_Rows = tuple[Sequence[Sequence[str]], Sequence[int]]


class _Parser:
    """Finds the separator and the header at the start of a text, and then reads its pieces."""

    def __init__(self, text: str, name: str) -> None:
        self._name, self._separator = name, _separator(text)
        opening = _opening_rows(text, self._separator)
        start = header_index(opening, name)
        lines = io.StringIO(text[:PIECE_BYTES], newline="")
        reader = _reader(lines, self._separator)
        begins = max((lines.tell() for _ in islice(reader, start)), default=0)
        self.header, self.header_end = next(reader), lines.tell()
        check_shape(0, len(self.header), name)
        check_header(self.header, name)
        if text.startswith('"') and _has_row_names(self.header, opening[start + 1 :]):
            self.header.insert(0, "")
        self._header_line = text[begins : self.header_end].strip()
        # The number of the last row that was read or passed over, and an unfinished one's text.
        self._last, self._unfinished = start + 1, ""

    def table(self, columns: Sequence[Sequence[str]], numbers: Sequence[int]) -> Table:
        return named_table(self._name, self.header, columns, numbers, format="CSV")

    def rows(self, texts: Iterable[str], *, lists: bool = False) -> Iterator[_Rows]:
        """Those of each piece. With `lists`, only the standard library is used."""
        for piece in texts:
            text, self._unfinished = self._unfinished + piece, ""
            columns, numbers = (not lists and self._at_once(text)) or self._row_by_row(text)
            check_bytes(len(self._unfinished), f"Row {self._last + 1} of {self._name}")
            if numbers or not self._unfinished:
                yield columns, numbers
        if self._unfinished:
            raise InputError(
                f'{self._name}: row {self._last + 1} opens a quote (") that is never closed. '
                "Close it, or write a quote inside a cell twice."
            )

    def _at_once(self, text: str) -> _Rows | None:
        """The rows of a long piece, by arro3. None if it might read them otherwise than `csv`."""
        if len(text) < _LONG_TEXT or self._header_line in text:
            return None
        parts = text.split('"')
        unquoted = '"'.join(parts[::2])
        padded = " " in unquoted and (
            self._separator + " " in unquoted or "\n " in unquoted or unquoted.startswith(" ")
        )
        if padded or len(parts) % 2 == 0:
            return None
        from arro3.core import Field, Schema
        from arro3.io import read_csv

        from .column import TEXT, Column

        schema = Schema([Field(str(at), TEXT) for at in range(len(self.header))])
        try:
            table = read_csv(
                io.BytesIO(text.encode()), schema, has_header=False, delimiter=self._separator
            ).read_all()
        except Exception:  # arro3 raises nothing narrower for a row of another width.
            return None
        count = unquoted.count("\n") + (0 if unquoted.endswith("\n") else 1)
        # arro3 passes over a blank line without counting it, and keeps a row of empty cells.
        if table.num_rows != count or all(chunks.null_count for chunks in table.columns):
            return None
        first, self._last = self._last + 1, self._last + count
        columns = [Column(chunks.combine_chunks()) for chunks in table.columns]
        return columns, range(first, first + count)

    def _row_by_row(self, text: str) -> _Rows:
        width, lines, finished = len(self.header), io.StringIO(text, newline=""), 0
        # One flat list, because a million small ones keep the garbage collector busy.
        cells: list[str] = []
        numbers, uneven = [], []
        for row in _reader(chain(lines, [_END]), self._separator):
            if row and row[-1].endswith(_END) and lines.tell() == len(text):
                break
            self._last, finished = self._last + 1, lines.tell()
            if not "".join(row).strip() or row == self.header:
                continue
            if len(row) < width or (len(row) > width and filled(row[width:])):
                uneven.append(_uneven_problem(self._last, row, width, self._separator))
            else:
                cells += row[:width]
                numbers.append(self._last)
        if uneven:
            raise InputError(f"{self._name} has {width} columns, but not in every row.", uneven)
        self._unfinished = text[finished:]
        return [cells[at::width] for at in range(width)], numbers


def read_as_lists(text: str, name: str) -> Table:
    """A table of lists, which needs only the standard library."""
    parser = _Parser(text, name)
    ((columns, numbers),) = parser.rows([text[parser.header_end :]], lists=True)
    check_shape(len(numbers), len(columns), name)
    return parser.table(columns, numbers)


def _read(content: Content) -> list[Table]:
    text, name = content.text, content.name
    if len(text) < _LONG_TEXT:
        return [read_as_lists(text, name)]
    from .column import Column

    parser, parts, places = _Parser(text, name), [], []
    for columns, numbers in parser.rows(_text_pieces(text, parser.header_end)):
        parts.append(list(map(Column.of, columns)))
        places.append(numbers)
        check_shape(sum(map(len, places)), len(columns), name)
    return [parser.table(list(map(Column.joined, zip(*parts, strict=True))), _joined(places))]


def _batches(file: IO[bytes], name: str) -> Iterator[Table]:
    remaining = pieces(file, name)
    piece = next(remaining)
    parser = _Parser(piece.text, name)

    def texts() -> Iterator[str]:
        nonlocal piece
        yield piece.text[parser.header_end :]
        for piece in remaining:
            yield piece.text

    for rows in parser.rows(texts()):
        yield replace(parser.table(*rows), notices=piece.notices)


CSV = Format((".csv", ".tsv"), lambda content: True, _read, _batches)


def _joined(places: Sequence[Sequence[int]]) -> Sequence[int]:
    """Row numbers, as a range where no row was passed over."""
    span = range(places[0][0], places[-1][-1] + 1) if all(places) else range(0)
    return span if len(span) == sum(map(len, places)) else list(chain(*places))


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


def _uneven_problem(number: int, row: Row, width: int, separator: str) -> str:
    remedy = (
        f"Put quotes around a value that holds {separator!r}."
        if len(row) > width
        else "Add the cells that are absent, even if they are empty."
    )
    count = f"{len(row)} cell{'s' if len(row) > 1 else ''}"
    return f"Row {number} has {count}: {quote(separator.join(row))}. {remedy}"
