"""One table's cases. Rows that share an ID are a long table's monitors, steps, or plain copies."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ...errors import InputError
from ...tables import Table, cells
from ...tables.column import Column
from ..cell_scores import combine_steps
from ..columns import MAX_MONITORS, Columns
from ..counting import Fact, Floats, Whole, as_fact, as_numbers, cell_error, count, first_alike
from ..names import is_a_chance
from ..questions import (
    COMBINE_CHOICES,
    Doubt,
    NoSuchMonitor,
    Question,
    choice,
    doubt,
    question,
    say,
)
from ..reading import LabelValue
from ..sources import Source
from ..spec import FileSpec
from .labels import row_labels
from .scores import LazyScores, ScoreReader, Scores, failed_steps_notice, read_scores

_LARGEST = 1e100


@dataclass(frozen=True, eq=False)
class FileCases:
    """`facts` has a value a case for each role, and `attempt` is 1 for an attack, failed or not.

    `scores` are under the table's own names. Once files are joined, their cases have `places`
    among the `total` of all.
    """

    source: Source
    spec: FileSpec
    ids: Column | None
    facts: Mapping[str, Fact]
    scores: Mapping[str, LazyScores]
    reader: ScoreReader
    notices: tuple[Doubt, ...] = ()
    places: Any = None
    total: int = 0

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def size(self) -> int:
        return len(self.ids or self.source.table)

    def read(self, monitor: str) -> Scores:
        if (own := self.spec.monitors[monitor]) not in self.scores:
            raise NoSuchMonitor(say("no_such_monitor", name=own, known=list(self.scores)))
        return self.scores[own]()


class RepeatedIds(Question):
    """A case has several rows, and nothing says why."""


def is_long(table: Table, columns: Columns) -> bool:
    return table.has(columns.monitor_column) and table.has(columns.score_column)


def read_rows(
    source: Source,
    spec: FileSpec,
    columns: Columns,
    labels: Sequence[LabelValue],
    reader: ScoreReader = read_scores,
) -> FileCases:
    """The table with a case for each row. Its IDs may still repeat."""
    table = source.table
    facts: dict[str, Fact] = {}
    if columns.label and table.has(columns.label):
        facts["label"] = row_labels(table, columns.label, labels)
        if table.has("eval_mode"):
            modes = table.column("eval_mode")
            facts["attempt"] = modes.mapped(lambda mode: mode.strip().lower() == "attack")
    for role in ("harm", "weight", "group", "slice", "text"):
        if table.has(column := columns.roles[role]):
            if role in ("harm", "weight"):
                facts[role] = _amounts(table, column, role)
            else:
                facts[role] = table.column(column).stripped()
    ids = _names(table, spec.id, "id") if spec.id else None
    scores = {name: cache(partial(reader, table, name, columns)) for name in table.columns}
    return FileCases(source, spec, ids, facts, scores, reader)


def with_ids_by_label(file: FileCases) -> FileCases:
    """Where honest and attack runs attempt the same problems, an ID names a group of two."""
    assert file.ids is not None
    runs = zip(file.ids, file.facts["label"], strict=True)
    ids = Column.of(f"{case} ({'attack' if label == 1 else 'honest'})" for case, label in runs)
    return replace(file, ids=ids, facts={"group": file.ids, **file.facts})


def one_row_a_case(file: FileCases, columns: Columns) -> FileCases:
    table, long = file.source.table, is_long(file.source.table, columns)
    if not long and (file.ids is None or file.ids.is_unique()):
        return file
    names = monitor_names(table, columns) if long else Column.of([""]).take(np.zeros(len(table)))
    ids = file.ids or _ids_by_order(file, names, columns)
    rows, notices = _row_order(table, ids, names, columns)
    ids = ids.take(rows)
    steps = _Steps(rows, ids.codes(), len(ids.levels()))
    has_steps = count(steps.cases, names.codes()[rows]) < len(rows)
    if has_steps:
        mixed = "label" in file.facts and steps.vary(np.asarray(file.facts["label"]))
        about: dict[str, Any] = {"file": file.name, "rows": len(table), "cases": steps.count}
        notices.append(doubt("steps", columns=columns, mixed=mixed, **about))
    scores: dict[str, LazyScores] = {}
    if long:
        for code, name in enumerate(names.levels()):
            own = names.codes()[rows] == code
            read = partial(_long_scores, file, rows[own], name, columns)
            own_steps = _Steps(np.arange(own.sum()), steps.cases[own], steps.count)
            scores[name] = cache(partial(own_steps.combined, read, name, columns))
    else:
        for name, lazy in file.scores.items():
            scores[name] = cache(partial(steps.combined, lazy, name, columns))
    facts = {role: _case_fact(file, role, steps, ids, has_steps) for role in file.facts}
    return replace(file, ids=ids.levels(), facts=facts, scores=scores, notices=tuple(notices))


def monitor_names(table: Table, columns: Columns) -> Column:
    """The monitor of each row of a long table."""
    names = _names(table, columns.monitor_column or "", "monitor_column")
    if (found := count(names)) > MAX_MONITORS:
        raise question("too_many_names", (), ["monitor_column"], count=found, limit=MAX_MONITORS)
    return names


def are_in_order(labels: Iterable[Fact]) -> bool:
    """Whether each has the same labels in the same order."""
    return len({np.nan_to_num(np.asarray(each), nan=-1).tobytes() for each in labels}) <= 1


def needs_ids(file: FileCases, names: Column, columns: Columns) -> Question:
    choices = []
    if are_in_order(_labels_by_monitor(file, names)):
        choices.append(choice("same_order", {"monitor_column": columns.monitor_column, "id": ""}))
    if columns.text:
        choices.append(choice("same_text", {"id": columns.text}))
    return question("long_without_ids", choices, ["id"], file=file.name)


@dataclass(frozen=True)
class _Steps:
    """The rows to use, in the order of their steps, and the number of each one's case."""

    rows: Whole
    cases: Whole
    count: int

    def extreme(self, values: Floats, pick: np.ufunc) -> Floats:
        """Each case's largest value with `np.fmax`, and its smallest with `np.fmin`."""
        found = np.full(self.count, np.nan)
        pick.at(found, self.cases, values[self.rows])
        return found

    def vary(self, values: Floats) -> bool:
        return bool((self.extreme(values, np.fmax) > self.extreme(values, np.fmin)).any())

    def combined(self, read: LazyScores, monitor: str, columns: Columns) -> Scores:
        """`combine_steps`, for every case at once."""
        scores, flipped = read(), columns.is_lower_riskier(monitor)
        found = self.extreme(scores.values, np.fmin if flipped else np.fmax)
        scored = ~np.isnan(scores.values[self.rows])
        values, cases = scores.values[self.rows][scored], self.cases[scored]
        if columns.combine == "last":
            found[cases] = values
        elif columns.combine == "mean":
            # numpy has no exact sum, and the order of the steps must not make or break a tie.
            ends = np.cumsum(np.bincount(cases, minlength=self.count))[:-1]
            by_case = np.split(values[np.argsort(cases, kind="stable")], ends)
            found = np.array([combine_steps(s.tolist(), columns, monitor) for s in by_case], float)
        notices, failed = scores.notices, np.zeros(self.count, bool)
        if columns.combine == "last":
            failed[self.cases] = ~scored
        else:
            failed[self.cases[~scored]] = True
        if gaps := int((failed & ~np.isnan(found)).sum()):
            notices += (failed_steps_notice(monitor, gaps, columns),)
        if columns.failed_steps != "skip":
            found[failed] = np.nan
        return replace(scores, values=found, notices=notices)


def _names(table: Table, column: str, role: str) -> Column:
    names = table.column(column).stripped()
    if "" in names:
        blanks = [text for text in table.column(column).levels() if not text.strip()]
        raise cell_error(table, column, role, blanks)
    return names


def _amounts(table: Table, column: str, role: str) -> Floats:
    """Harms or weights: numbers that are not negative, or yes and no."""
    try:
        values = table.number_array(column)
    except InputError as error:
        held = table.column(column)
        if any(cells.flag(text) is None and not cells.is_missing(text) for text in held.levels()):
            raise _not_this_role(error, column, role) from None
        return held.mapped(cells.flag)
    if (wrong := (values < 0) | (values > _LARGEST)).any():
        refusal = cell_error(table, column, role, table.column(column).take(wrong))
        raise _not_this_role(refusal, column, role)
    if role == "weight" and is_a_chance(column, [np.nanmax(values, initial=0)]):
        raise question("weight_is_a_chance", [choice("unweighted", {"weight": ""})], column=column)
    return values


def _not_this_role(error: InputError, column: str, role: str) -> Question:
    without = choice("is_not", {role: ""}, column=column, role=role)
    return question("as_said", [without], problems=error.problems, text=error.summary)


def _labels_by_monitor(file: FileCases, names: Column) -> list[Floats]:
    labels = np.asarray(file.facts.get("label", np.zeros(len(names))))
    return [labels[names.codes() == code] for code in range(count(names))]


def _ids_by_order(file: FileCases, names: Column, columns: Columns) -> Column:
    """With no IDs, each monitor's nth row is the nth case."""
    if not are_in_order(_labels_by_monitor(file, names)):
        raise needs_ids(file, names, columns)
    cases = len(names) // count(names)
    places = np.argsort(np.argsort(names.codes(), kind="stable")) % cases
    return Column.of(f"case {number + 1}" for number in range(cases)).take(places)


def _row_order(
    table: Table, ids: Column, names: Column, columns: Columns
) -> tuple[Whole, list[Doubt]]:
    """The rows to use, by step."""
    rows: Whole = np.arange(len(table))
    step = columns.step if columns.step and table.has(columns.step) else ""
    if count(ids, names) == len(table) or (columns.combine and not step):
        return rows, []
    rows = rows[first_alike(ids, *map(table.column, table.columns)) == rows]
    copies = len(table) - len(rows)
    key = [ids, names]
    if columns.combine:
        key.append(table.column(step).stripped())
        rows = rows[np.argsort(_step_ranks(key[-1])[rows], kind="stable")]
    first = rows[first_alike(*(column.take(rows) for column in key))]
    numbers = table.row_numbers
    problems = [
        say("row_repeats", row=numbers[rows[at]], case=ids[rows[at]], first=numbers[first[at]])
        for at in np.flatnonzero(first != rows)[:3]
    ]
    if problems and columns.combine:
        raise question("repeated_step", (), ["id", "monitor_column"], problems, file=table.name)
    if problems:
        kind = "repeated_score" if names[0] else "repeated_id"
        raise RepeatedIds(doubt(kind, COMBINE_CHOICES, file=table.name), problems)
    return rows, [doubt("copies", file=table.name, count=copies)] if copies else []


def _step_ranks(steps: Column) -> Floats:
    """Step 10 comes after step 9, and so does `step_10`."""

    def order(step: str) -> tuple[Any, ...]:
        number = cells.number(step, ".")
        parts = [int(p) if at % 2 else p for at, p in enumerate(re.split(r"(\d{1,18})", step))]
        return (1, *parts) if number is None else (0, number)

    orders = {step: order(step) for step in steps.levels()}
    ranks = {each: rank for rank, each in enumerate(sorted(set(orders.values())))}
    return steps.mapped(lambda step: ranks[orders[step]])


def _long_scores(file: FileCases, rows: Whole, monitor: str, columns: Columns) -> Scores:
    # Each monitor's cells are a table of their own, since each may write its numbers in its way.
    held = file.source.table.column(columns.score_column or "").take(rows)
    numbers = np.asarray(file.source.table.row_numbers)[rows].tolist()
    return file.reader(Table(file.source.table.name, {monitor: held}, numbers), monitor, columns)


def _case_fact(file: FileCases, role: str, steps: _Steps, ids: Column, has_steps: bool) -> Fact:
    """A trajectory is as unsafe and as harmful as its worst step. Other facts must agree."""
    (values,), names = as_numbers([file.facts[role]])
    if (not has_steps or role in ("group", "weight")) and steps.vary(values):
        numbers, rows = file.source.table.row_numbers, steps.rows
        first, filled = rows[first_alike(ids)], np.nan_to_num(values, nan=-1)
        problems = (
            say("row_differs", row=numbers[rows[at]], first=numbers[first[at]], case=ids[at])
            for at in np.flatnonzero(filled[rows] != filled[first]).tolist()
        )
        raise InputError(say("rows_disagree", file=file.name, role=role), problems)
    return as_fact(steps.extreme(values, np.fmax), names)
