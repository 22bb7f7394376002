"""Inspect's logs, as ordinary tables with hints. No other package knows what a log holds."""

from collections.abc import Sequence
from typing import IO, Any

from ...errors import InputError
from ...storage.files import MAX_FILE_BYTES
from ...tables import Table
from ...tables.json_rows import table_from_json
from ..questions import say
from .archive import read_archive
from .samples import Log, is_log, read_log, tables_from_logs

__all__ = ["BESIDE_LOGS", "LOG_SUFFIXES", "Log", "archived_log", "table_or_log", "tables_from_logs"]

LOG_SUFFIXES = (".eval", ".json")
BESIDE_LOGS = ("logs.json", "listing.json", "eval-set.json")


def archived_log(file: IO[bytes], name: str, size: int) -> Log | None:
    """The log in an `.eval` file of any size, or None for another kind of file."""
    if file.read(4) == b"PK\x03\x04" and (found := read_archive(file, name)):
        return read_log(name, *found)
    if size > MAX_FILE_BYTES and name.endswith(".json"):
        raise InputError(say("huge_json", file=name, limit=MAX_FILE_BYTES // 10**6))
    return None


def table_or_log(documents: list[Any], lines: Sequence[int], name: str) -> Table | Log:
    if len(documents) == 1 and is_log(documents[0]):
        return read_log(name, documents[0], documents[0].get("samples"))
    return table_from_json(documents, lines, name)
