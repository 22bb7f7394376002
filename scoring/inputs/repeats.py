"""Rows that share an ID: a long table's monitors, a trajectory's steps, or plain copies."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any

from ..errors import InputError, quote
from ..tables import Table, cells
from ..words import counted
from .candidates import Candidate, holds_names
from .columns import MAX_MONITORS, ROLES, Columns
from .file_cases import Facts, FileCases, id_column
from .labels import names_a_mode
from .names import TRAJECTORY_NAMES, plain_name
from .questions import COMBINE_CHOICES, Choice, Notice, Question, some
from .score_columns import ScoreColumn, read_scores
from .scores import combine_steps

# The rows of each case, in the order of its steps.
Rows = dict[str, list[int]]


def tell_runs_apart(files: list[FileCases], columns: Columns) -> list[FileCases]:
    """Where honest and attack runs attempt the same problems, an ID names a group of two."""
    if not all(file.ids and "label" in file.facts for file in files):
        return files
    a_file_a_class = len(files) > 1 and all(len(set(f.facts["label"])) == 1 for f in files)
    if not (names_a_mode(columns.label) or a_file_a_class):
        return files
    runs = [list(zip(file.ids, file.facts["label"], strict=True)) for file in files]
    if len(set(chain(*runs))) == len({case for case, _ in chain(*runs)}):
        return files
    return [
        replace(
            file,
            ids=[f"{case} ({'attack' if unsafe else 'honest'})" for case, unsafe in pairs],
            facts={"group": file.ids, **file.facts},
        )
        for file, pairs in zip(files, runs, strict=True)
    ]


def one_row_a_case(
    file: FileCases, chosen: Columns, columns: Columns
) -> tuple[FileCases, list[Notice]]:
    table = file.source.table
    is_long = all(c and table.has(c) for c in (columns.monitor_column, columns.score_column))
    if not is_long and len(set(file.ids)) == len(file.ids):
        return file, []
    names = _monitor_names(table, columns.monitor_column or "") if is_long else [""] * len(table)
    ids = file.ids or _ids_by_order(file, names, chosen, columns)
    order, notices = _row_order(table, ids, names, columns)
    cases: Rows = {}
    by_monitor: dict[str, Rows] = {name: {} for name in names}
    for row in order:
        cases.setdefault(ids[row], []).append(row)
        by_monitor[names[row]].setdefault(ids[row], []).append(row)
    has_steps = sum(map(len, by_monitor.values())) < len(order)
    if has_steps:
        notices.append(_steps_notice(file, cases, columns))
    if is_long:
        scores = table.cells(columns.score_column or "")
        if others := [name for name, each in file.candidates.items() if not each.doubt]:
            text = f"Not used: {some(others)}. The scores are in {quote(columns.score_column)}."
            uses = [Choice(f"They are in {quote(name)}", {"score_column": name}) for name in others]
            notices += [Notice(text, tuple(uses))] * (chosen.score_column is None)
        candidates = {
            name: Candidate(name, cache(partial(_long, table, name, scores, rows, cases, columns)))
            for name, rows in by_monitor.items()
        }
    else:
        candidates = {
            name: replace(each, read=cache(partial(_combined, each.read, name, cases, columns)))
            for name, each in file.candidates.items()
        }
    facts = _case_facts(file, cases, has_steps)
    return FileCases(file.source, list(cases), facts, candidates), notices


def _monitor_names(table: Table, column: str) -> list[str]:
    names = table.text(column)
    if not all(names):
        blanks = [text for text in table.cells(column) if not text.strip()]
        raise table.error(column, "must name a monitor", dict.fromkeys(blanks, "Name it."))
    if (count := len(set(names))) > MAX_MONITORS:
        raise Question(
            f"{table.name}: the column {quote(column)} names {count:,} monitors, over the "
            f"limit of {MAX_MONITORS}. Keep fewer, or choose another column.",
            options=["monitor_column"],
        )
    return names


def _ids_by_order(
    file: FileCases, names: Sequence[str], chosen: Columns, columns: Columns
) -> list[str]:
    """With no IDs, each monitor's nth row is the nth case, if the user says so."""
    labels = file.facts.get("label", [None] * len(names))
    seen: dict[str, list[Any]] = {name: [] for name in names}
    ids = []
    for name, label in zip(names, labels, strict=True):
        seen[name].append(label)
        ids.append(f"case {len(seen[name])}")
    aligned = len(set(map(tuple, seen.values()))) == 1
    if aligned and (chosen.monitor_column or len(seen) == 1):
        return ids
    in_order = {"monitor_column": columns.monitor_column, "id": ""}
    choices = [Choice("Each monitor has the same cases in the same order", in_order)] * aligned
    if columns.text:
        choices.append(Choice("Rows with the same text are the same case", {"id": columns.text}))
    raise Question(
        f"{file.name} has a row for each case and monitor, so it needs a column that says which "
        "rows are the same case. Name it `id`, or choose it.",
        choices,
        options=["id"],
    )


def _row_order(
    table: Table, ids: Sequence[str], names: Sequence[str], columns: Columns
) -> tuple[Sequence[int], list[Notice]]:
    """The rows to use, by step. Asks when a case has several rows and nothing says why."""
    keys: list[Any] = list(zip(ids, names, strict=True))
    if len(set(keys)) == len(keys):
        return range(len(keys)), []
    has_step = bool(columns.step and table.has(columns.step))
    if columns.combine and not has_step:
        return range(len(keys)), []
    first: dict[Any, int] = {}
    whole_rows = zip(ids, *table.by_column.values(), strict=True)
    order = [row for row, whole in enumerate(whole_rows) if first.setdefault(whole, row) == row]
    copies = f"{table.name}: {counted(len(keys) - len(order), 'row')} repeated another exactly"
    notices = [Notice(f"{copies}, and counted once.")] * (len(order) < len(keys))
    if columns.combine:
        steps = table.text(columns.step or "")
        keys = list(zip(ids, names, steps, strict=True))
        order.sort(key=lambda row: _step_key(steps[row]))
    first = {}
    problems = [
        f"Row {table.row_numbers[row]} repeats {quote(ids[row])} from row "
        f"{table.row_numbers[first[keys[row]]]}."
        for row in order
        if first.setdefault(keys[row], row) != row
    ]
    if problems and columns.combine:
        summary = (
            f"{table.name} has the same step twice under one ID, so an ID is not one trajectory."
        )
        raise Question(summary, problems=problems[:3], options=["id", "monitor_column"])
    if problems:
        what = "scores a case twice with one monitor" if names[0] else "gives an ID to several rows"
        choices = _repeat_choices(table, ids, columns, has_step, is_long=bool(names[0]))
        raise Question(f"{table.name} {what}. What are those rows?", choices, problems[:3])
    return order, notices


def _step_key(step: str) -> tuple[Any, ...]:
    """Step 10 comes after step 9, and so does `step_10`."""
    number = cells.number(step, ".")
    parts = [int(p) if at % 2 else p for at, p in enumerate(re.split(r"(\d{1,18})", step))]
    return (1, parts) if number is None else (0, number)


def _repeat_choices(
    table: Table, ids: Sequence[str], columns: Columns, has_step: bool, *, is_long: bool
) -> list[Choice]:
    taken = {getattr(columns, role) for role in ROLES if role != "slice"}
    as_monitors = [
        Choice(f"They are the monitors that {quote(column)} names", {"monitor_column": column})
        for column in table.columns
        if not is_long
        and column not in taken
        and len(set(table.cells(column))) <= MAX_MONITORS
        and len(set(zip(ids, table.cells(column), strict=True))) == len(ids)
        and holds_names(table, column, columns)
    ]
    column = id_column(table, columns)
    if has_step or is_long or plain_name(column) in TRAJECTORY_NAMES:
        return [*as_monitors, *COMBINE_CHOICES]
    grouped = {"id": "", "group": column}
    apart = Choice("They are separate cases, each with its own label, in a group", grouped)
    labels = table.cells(columns.label) if columns.label and table.has(columns.label) else ids
    if len(set(zip(ids, labels, strict=True))) == len(ids):
        # An honest and an attack run of each problem. Combined, every case would be unsafe.
        return [*as_monitors, apart]
    return [*as_monitors, *COMBINE_CHOICES, apart]


def _steps_notice(file: FileCases, cases: Rows, columns: Columns) -> Notice:
    how = {"max": "its riskiest step", "mean": "the mean of its steps", "last": "its last step"}
    text = (
        f"{file.name}: {counted(len(file.source.table), 'row')} became "
        f"{counted(len(cases), 'case')}, each scored by {how[columns.combine or '']}"
    )
    if columns.combine == "last":
        text += f" in the order of {quote(columns.step) if columns.step else 'the rows'}"
    labels = file.facts.get("label")
    if labels and any(len({labels[row] for row in rows} - {None}) > 1 for rows in cases.values()):
        text += ", and unsafe if any step is"
    return Notice(text + ".")


def _combined(
    read: Callable[[], ScoreColumn], monitor: str, cases: Rows, columns: Columns
) -> ScoreColumn:
    found = read()
    flipped = columns.is_lower_riskier(monitor)
    steps = [[found.values[row] for row in rows] for rows in cases.values()]
    values = [combine_steps(scores, columns.combine or "", flipped) for scores in steps]
    gaps = sum(None in scores for scores, v in zip(steps, values, strict=True) if v is not None)
    text = f"{monitor}: in {counted(gaps, 'case')}, steps without a score were passed over."
    return replace(found, values=values, notices=found.notices + (Notice(text),) * bool(gaps))


def _long(
    table: Table, monitor: str, scores: Sequence[str], own: Rows, cases: Rows, columns: Columns
) -> ScoreColumn:
    rows = list(chain(*own.values()))
    texts, numbers = [scores[row] for row in rows], [table.row_numbers[row] for row in rows]
    read = partial(read_scores, Table(table.name, {monitor: texts}, numbers), monitor, columns)
    position = {row: at for at, row in enumerate(rows)}
    by_case = {case: [position[row] for row in own.get(case, ())] for case in cases}
    return _combined(read, monitor, by_case, columns)


def _case_facts(file: FileCases, cases: Rows, has_steps: bool) -> Facts:
    """A trajectory is as unsafe and as harmful as its worst step. Other facts must agree."""
    facts: Facts = {}
    numbers = file.source.table.row_numbers
    for role, column in file.facts.items():
        found = [{column[row] for row in rows} - {None, ""} for rows in cases.values()]
        may_differ = has_steps and role not in ("group", "weight")
        if not may_differ and max(map(len, found)) > 1:
            raise InputError(
                f"{file.name}: the rows of one case must agree on its {role}.",
                (
                    f"Row {numbers[row]} differs from row {numbers[rows[0]]} of {quote(case)}."
                    for case, rows in cases.items()
                    for row in rows
                    if column[row] != column[rows[0]]
                ),
            )
        facts[role] = [max(values, default=None) for values in found]
    return facts
