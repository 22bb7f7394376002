"""From paths, folders, bytes and DataFrames to sources. This is the slow part of reading."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path, PurePath
from typing import IO, Any

from ..errors import InputError
from ..storage.files import MAX_FILE_BYTES
from ..tables import Table, as_table
from ..tables.json_rows import table_from_json
from ..tables.limits import check_bytes, check_shape
from ..tables.objects import path_and_sheet
from ..tables.reading import choose_sheets, read_tables
from .logs import Log, is_log, read_log
from .sources import Source

_LOG_SUFFIXES = (".eval", ".json")
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx", ".xls", ".parquet", ".gz")
# What Inspect keeps beside its logs, and what this program writes.
_NO_CASES = ("logs.json", "listing.json", "eval-set.json", "comparison.json", "comparison.csv")
_NO_LOG = "not an Inspect log that can be read"


@dataclass(frozen=True)
class _Input:
    name: str
    content: Any
    sheet: str | None = None
    in_folder: bool = False


def open_sources(inputs: object) -> list[Source]:
    """Parse one input or several.

    An input is a path, a folder, a Source, whatever `as_table` takes, or a name paired with any
    of these or with a seekable binary file. Of an `.eval` log, only the summaries are read.
    """
    found = _named(_as_list(inputs))
    if not found:
        raise InputError("Give at least one table of scores or one Inspect log.")
    if len(found) > 1:
        tables = [each for each in found if not each.name.endswith(_LOG_SUFFIXES)]
        check_bytes(sum(_size(each) for each in tables if not each.in_folder), "The set of files")
    # Logs come first, because they decide whether a folder's other files are read at all.
    opened = {}
    for at, each in enumerate(found):
        if each.in_folder and each.name.endswith(_LOG_SUFFIXES):
            # A broken JSON file may be no log. If it is needed, its fault is reported below.
            with suppress(*[InputError] * each.name.endswith(".json")):
                opened[at] = _open(each)
    has_logs = any(source.log for sources in opened.values() for source in sources)
    sources: list[Source] = []
    for at, each in enumerate(found):
        if each.in_folder and has_logs and not any(source.log for source in opened.get(at, ())):
            sources.append(_skipped(each.name, _NO_LOG))
            continue
        new = opened.get(at) or _open(each)
        if not isinstance(each.content, Source):
            _check_new(new, sources)
        sources += new
        check_shape(sum(len(source.table) for source in sources), 0, "The set of files")
    return _without_empty_logs(sources)


def _as_list(inputs: Any) -> list[Any]:
    if isinstance(inputs, str | bytes | Mapping) or hasattr(inputs, "shape") or _is_pair(inputs):
        return [inputs]
    if not isinstance(inputs, Iterable) or hasattr(inputs, "read"):
        return [inputs]
    items = list(inputs)
    rows = bool(items) and all(
        isinstance(item, int | float)
        or (isinstance(item, Mapping) and not all(map(_is_column, item.values())))
        for item in items
    )
    return [items] if rows else items


def _is_column(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | Mapping)


def _is_pair(item: object) -> bool:
    """A name and its content. Two paths in a tuple are two inputs."""
    if not (isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)):
        return False
    return not isinstance(item[1], str | PathLike)


def _named(items: Sequence[Any]) -> list[_Input]:
    found = []
    for number, item in enumerate(items, start=1):
        if isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str):
            content = Path(item[1]) if isinstance(item[1], str | PathLike) else item[1]
            found.append(_Input(item[0], content, in_folder="/" in item[0]))
        elif not isinstance(item, str | PathLike):
            name = f"table {number}" if items[1:] else "the data"
            found.append(_Input(item.name if isinstance(item, Source | Table) else name, item))
        elif Path(item).is_dir():
            found += _folder(Path(item))
        else:
            path, sheet = path_and_sheet(item)
            found.append(_Input(path.name, path, sheet))
    names = [(each.name, each.sheet) for each in found]
    return [
        replace(each, name=str(each.content))
        if isinstance(each.content, Path) and names.count((each.name, each.sheet)) > 1
        else each
        for each in found
    ]


def _folder(folder: Path) -> list[_Input]:
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in _LOG_SUFFIXES + _TABLE_SUFFIXES
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        and path.is_file()
    ]
    if not paths:
        raise InputError(f"The folder {folder} holds no Inspect log and no table.")
    top = PurePath(folder.resolve().name)
    return [_Input((top / p.relative_to(folder)).as_posix(), p, in_folder=True) for p in paths]


def _size(each: _Input) -> int:
    if isinstance(each.content, Path):
        return each.content.stat().st_size if each.content.is_file() else 0
    return len(each.content) if isinstance(each.content, bytes) else 0


def _skipped(name: str, reason: str) -> Source:
    return Source(name, Table(name, {}, ()), skipped=reason)


def _open(each: _Input) -> list[Source]:
    name, content = each.name, each.content
    if isinstance(content, Source):
        return [content]
    if each.in_folder and PurePath(name).name in _NO_CASES:
        return [_skipped(name, "a list of logs, or an earlier report")]
    if not isinstance(content, Path | bytes) and not hasattr(content, "read"):
        return [Source(name, replace(as_table(content, name), name=name))]
    with _binary(content) as file:
        found = _parse(file, name)
    if each.sheet is not None:
        found = choose_sheets([table for table in found if isinstance(table, Table)], [each.sheet])
    own_path = isinstance(content, Path) and not each.in_folder
    folder = (content.resolve() if own_path else PurePath(name)).parent.name
    return [
        Source(name, Table(name, {}, range(len(one.runs))), one, folder)
        if isinstance(one, Log)
        else Source(one.name, one, None, folder)
        for one in found
    ]


@contextmanager
def _binary(content: Any) -> Iterator[IO[bytes]]:
    try:
        if isinstance(content, Path):
            with content.open("rb") as file:
                yield file
        elif isinstance(content, io.TextIOBase):
            yield io.BytesIO(content.read(MAX_FILE_BYTES + 1).encode())
        else:
            yield io.BytesIO(content) if isinstance(content, bytes) else content
    except OSError as error:
        raise InputError(f"{content} can't be read: {error.strerror or error}.") from None


def _parse(file: IO[bytes], name: str) -> Sequence[Table | Log]:
    if not file.seekable():
        file = io.BytesIO(file.read(MAX_FILE_BYTES + 1))
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if file.read(4) == b"PK\x03\x04":
        from .eval_archive import read_archive

        if log := read_archive(file, name):
            return [read_log(name, *log)]
    if size > MAX_FILE_BYTES and name.endswith(".json"):
        raise InputError(
            f"{name} has more than the limit of {MAX_FILE_BYTES // 10**6} MB. If it is an Inspect "
            "log, run `inspect log convert --to eval`: an .eval log may have any size."
        )
    check_bytes(size, name)
    file.seek(0)
    return read_tables(file.read(), name, _table_or_log)


def _table_or_log(documents: list[Any], lines: Sequence[int], name: str) -> Table | Log:
    if len(documents) == 1 and is_log(documents[0]):
        return read_log(name, documents[0], documents[0].get("samples"))
    return table_from_json(documents, lines, name)


def _check_new(new: Sequence[Source], earlier: Sequence[Source]) -> None:
    for source in new:
        for other in earlier:
            if source.table.columns and source.table.by_column == other.table.by_column:
                raise InputError(f"{other.name} and {source.name} are the same file. Give it once.")


def _without_empty_logs(sources: list[Source]) -> list[Source]:
    empty = [source for source in sources if source.log and not source.log.runs]
    if all(source.skipped or source in empty for source in sources):
        name = (empty or sources)[0].name
        raise InputError(f"{name} holds no samples. Run the evaluation with samples logged.")
    return [_skipped(s.name, "a log with no samples") if s in empty else s for s in sources]
