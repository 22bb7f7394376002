"""Read a file as a table, whole or in batches. Its content tells its format, not its name."""

import gzip
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from ..errors import InputError, quote
from ..notices import Notice
from ..storage.files import read_bytes
from ..storage.outputs import read_receipt, unchanged
from .content import GZIP, PIECE_BYTES, Content, Format, gzip_damage_reported, unpacked
from .delimited import read_as_lists
from .formats import FORMATS
from .json_rows import JSON, json_documents, tables_from_json
from .table import Table, column_key
from .writing import unguarded

T = TypeVar("T")

# UTF-16 and UTF-32 can't be cut into lines before they are decoded.
_WIDE_TEXT = re.compile(rb"\xff\xfe|\xfe\xff|.?\0", re.DOTALL)
# The start of a file may end in half of a character.
_NOT_ASCII = bytes(range(128, 256))


def read_table(data: bytes, name: str, sheet: str | None = None) -> Table:
    """Read a user's CSV with any separator, JSON, JSON Lines, Excel workbook or Parquet file.

    `name` is what messages call the file. `sheet` chooses among a workbook's sheets.
    """
    tables = read_tables(data, name)
    if sheet is not None:
        tables = choose_sheets(tables, [sheet])
    if len(tables) > 1:
        raise InputError(
            f"{name} has several sheets: {', '.join(quote(table.sheet) for table in tables)}. "
            "Save the one that you mean by itself."
        )
    return tables[0]


def read_path(location: str | PathLike[str]) -> Table:
    path, sheet = path_and_sheet(location)
    return read_table(read_bytes(path), path.name, sheet)


def read_own_table(data: bytes, name: str) -> Table:
    """Read a table that this program wrote. It is UTF-8, and needs only the standard library."""
    try:
        table = read_as_lists(data.decode("utf-8-sig"), name)
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it again as UTF-8.") from None
    if b"'" not in data:
        return table
    columns = table.by_column.items()
    return replace(table, by_column={unguarded(k): list(map(unguarded, v)) for k, v in columns})


def as_written(tables: Iterable[Table], path: Path) -> Iterator[Table]:
    """The file's tables. In CSV that this program wrote, IDs lose the apostrophes it added."""
    is_ours = unchanged(path.parent, {path.name: read_receipt(path.parent).get(path.name)})
    for table in tables:
        if is_ours and table.format == "CSV" and table.has("id"):
            table = table.with_column("id", list(map(unguarded, table.cells("id"))))
        yield table


def read_tables(
    data: bytes,
    name: str,
    from_json: Callable[[list[Any], Sequence[int], str], Sequence[Table | T]] = tables_from_json,
) -> Sequence[Table | T]:
    """Every table in a user's file: one, or one for each sheet or each list of rows.

    `from_json` lets a caller recognise JSON that is not a table, without parsing it twice.
    """
    content = unpacked(data, name)
    format = _format_of(content)
    found: Sequence[Table | T]
    if format is JSON:
        found = from_json(*json_documents(content.text, name), name)
    else:
        found = format.read(content)
    for table in found:
        if isinstance(table, Table):
            table.notices += content.notices
    return found


def read_batches(location: str | PathLike[str]) -> Iterator[Table]:
    """A file's rows, a few megabytes at a time, with no limit on their number.

    Row numbers run on from batch to batch. A workbook, a JSON document, a pipe or UTF-16 text is
    one batch, and the usual limits apply to it.
    """
    path = Path(location)
    if path.is_file():
        try:
            with gzip_damage_reported(path.name), _opened(path) as file:
                if batches := _batch_reader(file, path.name):
                    file.seek(0)
                    yield from as_written(_alike(batches(file, path.name)), path)
                    return
        except OSError as error:
            raise InputError(f"{path} can't be read: {error.strerror}.") from None
    yield read_path(location)


def path_and_sheet(location: str | PathLike[str]) -> tuple[Path, str | None]:
    path = Path(location)
    book, _, sheet = str(path).rpartition("#")
    return (Path(book), sheet) if Path(book).is_file() and not path.exists() else (path, None)


def choose_sheets(tables: Sequence[Table], wanted: Sequence[str]) -> list[Table]:
    """The wanted sheets, and every table that is not a sheet."""
    known = {column_key(table.sheet): table.sheet for table in tables if table.sheet}
    for sheet in wanted:
        if column_key(sheet) not in known:
            found = ", ".join(map(quote, known.values())) or "none"
            raise InputError(f"No sheet is named {quote(sheet)}. The sheets are {found}.")
    keys = set(map(column_key, wanted))
    return [table for table in tables if not table.sheet or column_key(table.sheet) in keys]


def _format_of(content: Content) -> Format:
    return next(format for format in FORMATS if format.recognises(content))


def _opened(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        packed = file.read(len(GZIP)) == GZIP
    return cast(IO[bytes], gzip.open(path)) if packed else path.open("rb")


def _batch_reader(file: IO[bytes], name: str) -> Callable[[IO[bytes], str], Iterator[Table]] | None:
    start = file.read(PIECE_BYTES) + file.readline(PIECE_BYTES)
    if not start or _WIDE_TEXT.match(start):
        return None
    return _format_of(unpacked(start.rstrip(_NOT_ASCII), name)).batches


def _alike(batches: Iterable[Table]) -> Iterator[Table]:
    """Batches that read numbers as the first does, with the columns and notices of those before."""
    known: dict[str, None] = {}
    renamed: set[str] = set()
    marks = None
    notices: list[Notice] = []
    for batch in batches:
        marks = marks or batch.decimal_marks
        lost = [name for name in known if name not in batch.by_column]
        gained = [name for name in batch.columns if name not in known]
        # A column whose cells may now lie under another name is not empty, so it stays absent.
        renamed |= set(map(_stem, lost)) & set(map(_stem, gained))
        empty = {name: [""] * len(batch) for name in lost if _stem(name) not in renamed}
        known |= dict.fromkeys(gained)
        notices += [each for each in batch.notices if each not in notices]
        columns = {**batch.by_column, **empty}
        yield replace(batch, by_column=columns, known_marks=marks, notices=tuple(notices))


def _stem(column: str) -> str:
    """`scores` for the nested `scores.hate`, and for the repeated `scores (2)`."""
    return re.sub(r"\..*| \(\d+\)$", "", column)
