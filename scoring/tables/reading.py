"""Tell a table's format from its content, whatever its file is called."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..errors import InputError, quote
from ..notices import Notice
from .decoding import decode, table_text, unpacked
from .delimited import read_delimited
from .json_rows import json_documents, looks_like_json, table_from_json
from .table import Table, column_key

T = TypeVar("T")

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1\x15"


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


def read_own_table(data: bytes, name: str) -> Table:
    """Read a table that this program wrote. It is UTF-8, and needs only the standard library."""
    try:
        return _from_text(data.decode(), name, [], table_from_json)
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it again as UTF-8.") from None


def read_tables(
    data: bytes,
    name: str,
    from_json: Callable[[list[Any], Sequence[int], str], Table | T] = table_from_json,
) -> Sequence[Table | T]:
    """Every table in a user's file: one, or one for each sheet of a workbook.

    `from_json` lets a caller recognise JSON that is not a table, without parsing it twice.
    """
    data = unpacked(data, name)
    if data.startswith(_WORKBOOK):
        from .workbook import read_workbook

        return read_workbook(data, name)
    if data.startswith(_PARQUET) or data[:4] == data[-4:] == _PARQUET[:4]:
        from .parquet import read_parquet

        return [read_parquet(data, name)]
    text, notes = decode(data, name)
    return [_from_text(text, name, notes, from_json)]


def choose_sheets(tables: Sequence[Table], wanted: Sequence[str]) -> list[Table]:
    """The wanted sheets, and every table that is not a sheet."""
    known = {column_key(table.sheet): table.sheet for table in tables if table.sheet}
    for sheet in wanted:
        if column_key(sheet) not in known:
            found = ", ".join(map(quote, known.values())) or "none"
            raise InputError(f"No sheet is named {quote(sheet)}. The sheets are {found}.")
    keys = set(map(column_key, wanted))
    return [table for table in tables if not table.sheet or column_key(table.sheet) in keys]


def _from_text(
    text: str,
    name: str,
    notes: list[Notice],
    from_json: Callable[[list[Any], Sequence[int], str], Table | T],
) -> Table | T:
    text = table_text(text, name)
    if looks_like_json(text):
        found = from_json(*json_documents(text, name), name)
    else:
        found = read_delimited(text, name)
    if isinstance(found, Table):
        found.notices += tuple(notes)
    return found
