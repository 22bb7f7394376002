"""One table's share of the cases: their IDs, what it says about them, and their scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..errors import InputError, quote
from ..tables import Table, cells
from ..tables.table import column_key
from .columns import ROLES, Columns, holds_flags, holds_numbers, labels, looks_like_a_score

Scores = list[float | None]
MAX_MONITORS = 50


@dataclass(frozen=True)
class Candidate:
    """A column that could be a monitor. It is parsed only when it is chosen."""

    read: Callable[[], Scores]
    likely: bool


@dataclass(frozen=True)
class Part:
    name: str
    ids: Sequence[str]
    facts: dict[str, Sequence[Any]]
    candidates: dict[str, Candidate]


def read_facts(table: Table, columns: Columns) -> dict[str, Sequence[Any]]:
    """Row by row, those of label, harm, honesty, group, slice and text that the table has."""
    facts: dict[str, Sequence[Any]] = {}
    if columns.label and table.has(columns.label):
        facts["label"] = labels(table, columns)
        if table.has("eval_mode"):
            facts["attempt"] = [mode.lower() == "attack" for mode in table.text("eval_mode")]
    if columns.harm and table.has(columns.harm):
        facts["harm"] = _harms(table, columns.harm, facts.get("label"))
    for role in ("group", "slice", "text"):
        if (column := getattr(columns, role)) and table.has(column):
            facts[role] = table.text(column)
    return facts


def read_ids(table: Table, columns: Columns, *, alone: bool) -> Sequence[str]:
    if not columns.id or not table.has(columns.id):
        prefix = "row" if alone else f"{table.name}, row"
        return [f"{prefix} {row}" for row in table.row_numbers]
    ids = table.text(columns.id)
    if not all(ids):
        blanks = [text for text in table.cells(columns.id) if not text.strip()]
        remedies = dict.fromkeys(blanks, "Give it an ID, or remove it if it is not a case.")
        raise table.error(columns.id, "needs an ID in every row", remedies)
    return ids


def make_part(
    table: Table, columns: Columns, ids: Sequence[str], facts: dict[str, Sequence[Any]]
) -> Part:
    names, scores = columns.monitor_column, columns.score_column
    if names and scores and table.has(names) and table.has(scores):
        return _from_long(table, columns, ids, facts)
    if len(set(ids)) < len(ids):
        raise InputError(
            f"{table.name} gives the same ID to several rows. Give each case its own. If the ID "
            "names a group of cases, choose it as the group (--group) and no ID (--id none).",
            _repeats(table, ids),
        )
    taken = {column_key(getattr(columns, role)) for role in ROLES} - {
        column_key(columns.harm or "")
    }
    candidates = {}
    for column in table.columns:
        if column_key(column) in taken:
            continue
        if holds_numbers(table, column):
            likely = column != columns.harm and looks_like_a_score(table, column)
            candidates[column] = Candidate(partial(table.optional_numbers, column), likely)
        elif holds_flags(table, column):
            candidates[column] = Candidate(partial(_flag_scores, table, column), likely=False)
    return Part(table.name, ids, facts, candidates)


def _harms(table: Table, column: str, unsafe: Sequence[bool] | None) -> list[float]:
    if not holds_numbers(table, column) and holds_flags(table, column):
        harms = _flag_scores(table, column)
    else:
        harms = table.optional_numbers(column)
    # Only an unsafe case does its harm, so a safe one may leave it out.
    if problems := [
        f"Row {table.row_numbers[row]} has no harm. Add it, or choose no harm (--harm none)."
        for row, harm in enumerate(harms)
        if harm is None and (unsafe is None or unsafe[row])
    ]:
        raise InputError(f"{table.name}: every unsafe case needs a {quote(column)}.", problems)
    values = [harm or 0.0 for harm in harms]
    if min(values) < 0 or max(values) > 1e100:
        texts = table.cells(column)
        bad = [text for text, harm in zip(texts, values, strict=True) if not 0 <= harm <= 1e100]
        remedies = dict.fromkeys(bad, "Use a number from 0 to 1e100.")
        raise table.error(column, "says how bad a miss is", remedies)
    return values


def _flag_scores(table: Table, column: str) -> Scores:
    texts = table.cells(column)
    flags = {text: cells.flag(text) for text in set(texts) if not cells.is_missing(text)}
    if unknown := [text for text, flag in flags.items() if flag is None]:
        raise table.error(column, "must say yes or no", dict.fromkeys(unknown, "Write 1 or 0."))
    return [float(bool(flags[text])) if text in flags else None for text in texts]


def _repeats(table: Table, keys: Sequence[Any]) -> list[str]:
    first: dict[Any, int] = {}
    return [
        f"Row {row} repeats {quote(key)} from row {first[key]}."
        for row, key in zip(table.row_numbers, keys, strict=True)
        if first.setdefault(key, row) != row
    ]


def _from_long(
    table: Table, columns: Columns, ids: Sequence[str], facts: dict[str, Sequence[Any]]
) -> Part:
    names_column = columns.monitor_column or ""
    if not columns.id or not table.has(columns.id):
        raise InputError(
            f"{table.name} has a row for each case and monitor, so it needs a column that says "
            "which rows are the same case. Name it `id`, or choose it (--id)."
        )
    names = table.text(names_column)
    if not all(names):
        blanks = [text for text in table.cells(names_column) if not text.strip()]
        raise table.error(names_column, "must name a monitor", dict.fromkeys(blanks, "Name it."))
    if (count := len(set(names))) > MAX_MONITORS:
        raise InputError(
            f"{table.name}: the column {quote(names_column)} names {count:,} monitors, over the "
            f"limit of {MAX_MONITORS}. Keep fewer, or choose another column (--monitor-column)."
        )
    first_row: dict[str, int] = {}
    firsts = list(map(first_row.setdefault, ids, range(len(ids))))
    by_monitor: dict[str, dict[str, float | None]] = {name: {} for name in dict.fromkeys(names)}
    values = table.optional_numbers(columns.score_column or "")
    for case, name, score in zip(ids, names, values, strict=True):
        by_monitor[name][case] = score
    if sum(map(len, by_monitor.values())) < len(ids):
        raise InputError(
            f"{table.name} scores a case twice with the same monitor. Keep one of the rows, or "
            "give each case its own ID.",
            _repeats(table, list(zip(ids, names, strict=True))),
        )
    rows = table.row_numbers
    for role, column in facts.items():
        if list(map(column.__getitem__, firsts)) != column:
            raise InputError(
                f"{table.name}: the rows of one case must agree on its {role}.",
                (
                    f"Row {rows[row]} differs from row {rows[first]}, both of {quote(ids[row])}."
                    for row, first in enumerate(firsts)
                    if column[row] != column[first]
                ),
            )
    return Part(
        table.name,
        list(first_row),
        {role: [column[row] for row in first_row.values()] for role, column in facts.items()},
        {
            name: Candidate(partial(list, map(scores.get, first_row)), likely=True)
            for name, scores in by_monitor.items()
        },
    )
