"""From paths, folders, bytes and DataFrames to sources: a table or a log each."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path, PurePath
from typing import IO, Any

from ..errors import InputError
from ..storage.files import MAX_FILE_BYTES, check_format
from ..tables import SUFFIXES, Table, as_table, cells
from ..tables.limits import check_bytes, check_shape
from ..tables.reading import as_written, choose_sheets, path_and_sheet, read_tables
from .inspect_logs import (
    BESIDE_LOGS,
    LOG_SUFFIXES,
    Log,
    archived_log,
    table_or_log,
    tables_from_logs,
)
from .questions import Doubt, doubt, say
from .spec import Hints

AI_CONTROL_FORMAT = "observerbench.ai_control_scores.v0"
FOLDER_SUFFIXES = tuple(dict.fromkeys((*SUFFIXES, *LOG_SUFFIXES)))
_NO_CASES = (*BESIDE_LOGS, "comparison.json", "comparison.csv")
_OUR_JSON = re.compile(rb'\s*{\s*"schema_version": "observerbench\.(columns|plan)')
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|average|mean|median):?")


@dataclass(frozen=True)
class Source:
    """One table, sheet or log. A log's table and hints are made later, by `as_tables`.

    A file that was found in a folder and holds no cases is `skipped`, with that kind of notice.
    """

    name: str
    table: Table
    log: Log | None = None
    folder: str = ""
    skipped: str = ""
    hints: Hints = field(default_factory=Hints)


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
        raise InputError(say("no_input"))
    if len(found) > 1:
        tables = [each for each in found if not each.name.endswith(LOG_SUFFIXES)]
        check_bytes(sum(_size(each) for each in tables if not each.in_folder), "The set of files")
    # Logs come first, because they decide whether a folder's other files are read at all.
    opened = {}
    for at, each in enumerate(found):
        if each.in_folder and each.name.endswith(LOG_SUFFIXES):
            try:
                opened[at] = _open(each)
            except InputError:
                # A broken JSON file may be no log. If it is needed, its fault is reported below.
                if not each.name.endswith(".json"):
                    raise
    has_logs = any(source.log for sources in opened.values() for source in sources)
    sources: list[Source] = []
    for at, each in enumerate(found):
        if each.in_folder and has_logs and not any(source.log for source in opened.get(at, ())):
            sources.append(_skipped(each.name, "passed_no_log"))
            continue
        new = opened.get(at) or _open(each)
        if not isinstance(each.content, Source):
            _check_new(new, sources)
        sources += new
        check_shape(sum(len(source.table) for source in sources), 0, "The set of files")
    return _without_empty_logs(sources)


def as_tables(sources: Sequence[Source], files_are: str | None) -> tuple[list[Source], list[Doubt]]:
    """The sources, each with its table. Logs name their runs together, the oldest first."""
    logs = sorted(
        (source.log for source in sources if source.log), key=lambda log: log.hints.created
    )
    tables, notices = tables_from_logs(logs, files_are)
    made = dict(zip(logs, tables, strict=True))
    found = []
    for source in sources:
        if source.log:
            found.append(replace(source, table=made[source.log][0], hints=made[source.log][1]))
            continue
        table = _without_totals(source.table)
        if rows := list(source.table.row_numbers[len(table) :]):
            notices.append(doubt("totals", file=source.name, rows=rows))
        found.append(replace(source, table=_with_problems(table)))
    return found, notices


def with_mode(source: Source, mode: str) -> Source:
    """The source with a column that labels every row as honest or as an attack, if one is given."""
    if not mode:
        return source
    return replace(source, table=source.table.with_column("eval_mode", [mode] * len(source.table)))


def _without_totals(table: Table) -> Table:
    """A spreadsheet may end in rows that start with a word such as Total, and then hold numbers."""
    kept = len(table)
    while kept > 1:
        row = [table.cells(column)[kept - 1].strip() for column in table.columns]
        column, word = next(
            ((c, t) for c, t in zip(table.columns, row, strict=True) if t), ("", "")
        )
        if not _TOTAL.fullmatch(word) or word in table.column(column)[: kept - 1]:
            break
        if not all(text in (word, "") or cells.looks_numeric(text) for text in row):
            break
        kept -= 1
    if kept == len(table):
        return table
    by_column = {column: table.column(column).take(range(kept)) for column in table.columns}
    return replace(table, by_column=by_column, row_numbers=table.row_numbers[:kept])


def _with_problems(table: Table) -> Table:
    """The original's APPS tables pair an honest and an attack sample as `problem::mode`."""
    for found in table.column("schema_version").levels() if table.has("schema_version") else ():
        if found.strip().startswith(AI_CONTROL_FORMAT.removesuffix("0")):
            check_format(found.strip(), AI_CONTROL_FORMAT, table.name)
    if table.has("sample_id") and table.has("eval_mode") and not table.has("problem"):
        problems = [sample.rpartition("::")[0] for sample in table.text("sample_id")]
        if all(problems):
            return table.with_column("problem", problems)
    return table


def _as_list(inputs: Any) -> list[Any]:
    # Two paths in a tuple are two inputs.
    is_a_pair = _has_a_name(inputs) and not isinstance(inputs[1], str | PathLike)
    is_whole = isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable)
    if is_a_pair or is_whole or hasattr(inputs, "shape") or hasattr(inputs, "read"):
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


def _has_a_name(item: object) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)


def _named(items: Sequence[Any]) -> list[_Input]:
    found = []
    for number, item in enumerate(items, start=1):
        if _has_a_name(item):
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
        if path.suffix.lower() in FOLDER_SUFFIXES
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        and path.is_file()
    ]
    if not paths:
        raise InputError(say("empty_folder", folder=folder))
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
        return [_skipped(name, "passed_no_cases")]
    if not isinstance(content, Path | bytes) and not hasattr(content, "read"):
        return [Source(name, replace(as_table(content, name), name=name))]
    with _binary(content) as file:
        if each.in_folder and file.seekable() and _OUR_JSON.match(file.read(100)):
            return [_skipped(name, "passed_no_cases")]
        found = _parse(file, name)
    if each.sheet is not None:
        found = choose_sheets([table for table in found if isinstance(table, Table)], [each.sheet])
    if isinstance(content, Path) and len(found) == 1 and isinstance(found[0], Table):
        found = list(as_written([found[0]], content))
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
        raise InputError(say("unreadable", path=content, cause=error.strerror or error)) from None


def _parse(file: IO[bytes], name: str) -> Sequence[Table | Log]:
    if not file.seekable():
        file = io.BytesIO(file.read(MAX_FILE_BYTES + 1))
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if log := archived_log(file, name, size):
        return [log]
    check_bytes(size, name)
    file.seek(0)
    return read_tables(file.read(), name, table_or_log)


def _check_new(new: Sequence[Source], earlier: Sequence[Source]) -> None:
    for source in new:
        for other in earlier:
            if source.table.columns and source.table.by_column == other.table.by_column:
                raise InputError(say("same_file", first=other.name, second=source.name))


def _without_empty_logs(sources: list[Source]) -> list[Source]:
    empty = [source for source in sources if source.log and not source.log.runs]
    if all(source.skipped or source in empty for source in sources):
        raise InputError(say("no_samples", file=(empty or sources)[0].name))
    return [_skipped(s.name, "passed_no_samples") if s in empty else s for s in sources]
