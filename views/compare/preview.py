"""The step for checking the data: each file's first rows, under the role of each column."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...scoring.errors import InputError
from ...scoring.inputs.columns import ROLES
from ...scoring.inputs.reading import Reading
from ...scoring.inputs.sources import Source, as_tables
from ...scoring.tables import Table
from ...scoring.tables.table import column_key
from ..rendering import Regions, macros

# The roles that are no field of Columns. A column is `DERIVED` if it is read under another name.
UNUSED, MONITOR, LOWER, DERIVED = "", "monitor", "lower", "derived"
_ROWS, _CHARACTERS, _TABLES, _COLUMNS = 3, 80, 6, 200


@dataclass(frozen=True)
class PreviewColumn:
    """Each of `cells` is a text, and what it means if it is a label."""

    name: str
    role: str
    cells: Sequence[tuple[str, str]]
    can_be_monitor: bool
    why_unused: str


@dataclass(frozen=True)
class Preview:
    """One table stands for all the `files` that have its columns."""

    files: Sequence[str]
    columns: Sequence[PreviewColumn]
    columns_left_out: int


def check_step(sources: Sequence[Source], reading: Reading, has_choices: bool = False) -> Regions:
    found = _previews(sources, reading)
    step = macros("compare/check.html").step
    return {"columns": step(reading, found[:_TABLES], len(found[_TABLES:]), has_choices)}


def role_of(column: str, reading: Reading) -> str:
    chosen, key = reading.columns, column_key(column)
    for role in ROLES:
        if getattr(chosen, role) and column_key(getattr(chosen, role)) == key:
            return role
    if column in (chosen.monitors or ()):
        return LOWER if column in chosen.lower_is_riskier else MONITOR
    if reading.spec is None or any(column_key(each.name) == key for each in reading.unused):
        return UNUSED
    return "id" if any(file.id == column for file in reading.spec.files) else DERIVED


def _previews(sources: Sequence[Source], reading: Reading) -> list[Preview]:
    try:
        sources = as_tables(sources, reading.columns.files_are)[0]
    except InputError:
        return []
    read = {file.name for file in reading.files}
    alike: dict[frozenset[str], list[Source]] = {}
    for source in sources:
        if source.table.columns and (source.name in read or reading.spec is None):
            alike.setdefault(frozenset(source.table.columns), []).append(source)
    return [_preview(each[0].table, [s.name for s in each], reading) for each in alike.values()]


def _preview(table: Table, files: Sequence[str], reading: Reading) -> Preview:
    meanings = {label.value: label.meaning for label in reading.labels}
    reasons = {each.name: each.reason for each in reading.unused}
    columns = []
    for at, name in enumerate(table.columns):
        if at >= _COLUMNS and name in reasons:
            continue
        role = role_of(name, reading)
        cells = [
            (_shortened(text), meanings.get(text.strip(), "") if role == "label" else "")
            for text in table.cells(name)[:_ROWS]
        ]
        can_be_monitor = name in reading.candidates or role in ROLES
        columns.append(PreviewColumn(name, role, cells, can_be_monitor, reasons.get(name, "")))
    return Preview(files, columns, len(table.columns) - len(columns))


def _shortened(text: str) -> str:
    return text if len(text) <= _CHARACTERS else text[:_CHARACTERS] + "…"
