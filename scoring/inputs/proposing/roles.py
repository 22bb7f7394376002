"""Which column has which role: the user's choices, completed by the rules, and checked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...tables import Table
from ..columns import MAX_MONITORS, ROLES, Columns
from ..counting import count, pair_counts
from ..names import TRAJECTORY_NAMES, by_name, kind_of, names_an_id, plain_name
from ..questions import COMBINE_CHOICES, Choice, Doubt, choice, doubt, question
from ..sources import Source
from .candidates import candidates_in, has_lists, holds_names
from .evidence import Seen
from .monitors import columns_behind, unopposed
from .rules import roles_by_rule

_GATHERINGS = (*TRAJECTORY_NAMES, "conversation", "conversation_id", "session_id", "run", "run_id")


def all_columns(tables: Sequence[Table]) -> list[str]:
    spelt = {column.casefold(): column for table in tables for column in table.columns}
    return list(spelt.values() if len(tables) > 1 else tables[0].columns)


def propose_roles(sources: Sequence[Source], chosen: Columns) -> Columns:
    """Every role as a column's name, spelt as in the files, or as "" for none."""
    tables = [source.table for source in sources]
    given = {role: getattr(chosen, role) for role in ROLES}
    roles: dict[str, Any] = {r: _spelling(tables, n) for r, n in given.items() if n is not None}
    taken = {*roles.values(), *columns_behind(chosen.monitors or ())}
    free = [column for column in all_columns(tables) if column not in taken]
    roles |= roles_by_rule(tables, free, replace(chosen, **roles)).roles
    # A lone `turn_id` that never repeats names a case.
    lone = chosen.id is None and not roles["id"] and names_an_id(roles["step"])
    if lone and not chosen.step and not any(_repeats(table, roles["step"]) for table in tables):
        roles["id"], roles["step"] = roles["step"], ""
    roles["monitor_column"], roles["score_column"] = _long_columns(sources, roles, chosen)
    columns = replace(chosen, **roles)
    if chosen.combine and chosen.id is None and (whole := _trajectory_column(sources, columns)):
        group = "" if chosen.group == whole else chosen.group
        return propose_roles(sources, replace(chosen, id=whole, group=group))
    return columns


def own_id(table: Table, columns: Columns) -> str:
    """Files that are joined may name their IDs differently."""
    if not columns.id or table.has(columns.id):
        return columns.id or ""
    return likely_id([column for column in table.columns if column not in columns.roles.values()])


def likely_id(columns: Sequence[str]) -> str:
    return next(iter([*by_name(columns, "id"), *filter(names_an_id, columns)]), "")


def check_roles(sources: Sequence[Source], chosen: Columns, columns: Columns) -> Iterator[Doubt]:
    """Raise a Question where a guess could as well be another, and yield the lesser doubts."""
    for source in sources:
        _check_twins(source.table, chosen, columns)
        if not columns.monitor_column and chosen.monitor_column is None:
            yield from _check_not_pooled(source, columns)
    if bool(columns.monitor_column) != bool(columns.score_column):
        absent = "score_column" if columns.monitor_column else "monitor_column"
        raise question("half_a_long_table", options=[absent])
    open_to_doubt = chosen.step is None and chosen.id != "" and not chosen.combine
    if open_to_doubt and (found := _trajectory_column(sources, columns, one_label=True)):
        if columns.step:
            apart = choice("rows_are_cases", {"step": ""})
            raise question("maybe_steps", (*COMBINE_CHOICES, apart), column=found)
        yield doubt("steps_as_cases", COMBINE_CHOICES, column=found)
    if chosen.weight is None and columns.weight:
        choices = [choice("unweighted", {"weight": ""})]
        if not columns.harm:
            choices.append(choice("is_the_harm", {"weight": "", "harm": columns.weight}))
        yield doubt("guessed_weight", choices, column=columns.weight)


def repeat_choices(table: Table, columns: Columns, long: bool) -> list[Choice]:
    """What rows that share an ID may be."""
    if long:
        return list(COMBINE_CHOICES)
    id_column = own_id(table, columns)
    ids = table.column(id_column).stripped()
    taken = {column for role, column in columns.roles.items() if role != "slice"}
    choices = [
        choice("names_monitors", {"monitor_column": column}, column=column)
        for column in table.columns
        if column not in taken
        and holds_names(Seen(column, [table], columns))
        and count(table.column(column)) <= MAX_MONITORS
        and count(ids, table.column(column)) == len(ids)
    ]
    if table.has(columns.step) or plain_name(id_column) in TRAJECTORY_NAMES:
        return [*choices, *COMBINE_CHOICES]
    # With an honest and an attack run of each problem, every combined case would be unsafe.
    labels = table.column(columns.label or "") if table.has(columns.label) else ids
    if count(ids, labels) < len(ids):
        choices += COMBINE_CHOICES
    return [*choices, choice("rows_are_grouped", {"id": "", "group": id_column})]


def _spelling(tables: Sequence[Table], column: str) -> str:
    for table in tables:
        if table.has(column):
            return table.find(column)
    if column.lower() not in ("", "none"):
        tables[0].require(column)
    return ""


def _repeats(table: Table, column: str | None) -> bool:
    return bool(column and table.has(column) and not table.column(column).is_unique())


def _check_twins(table: Table, chosen: Columns, columns: Columns) -> None:
    for role in ("id", "harm", "weight"):
        name = table.repeated.get(getattr(columns, role))
        twins = [column for column, title in table.repeated.items() if title == name]
        if twins[1:] and not getattr(chosen, role):
            choices = (choice("use", {role: twin}, column=twin) for twin in twins)
            raise question("twin_columns", choices, file=table.name, column=name)


def _trajectory_column(sources: Sequence[Source], columns: Columns, one_label: bool = False) -> str:
    """Where no ID repeats, the column that gathers rows into trajectories, if there is one."""
    marker = columns.step or columns.group or columns.label
    source = next((each for each in sources if each.table.has(marker)), None)
    if source is None or (one_label and not source.table.has(columns.label)):
        return ""
    table, names = source.table, []
    if columns.step:
        others = [c for c in table.columns if c not in (columns.label, columns.step, columns.slice)]
        names = [c for c in others if c == columns.group or kind_of(c) in ("", "amount", "detail")]
    elif not source.hints.whole_runs:
        names = [c for c in table.columns if plain_name(c) in _GATHERINGS]
        # Once the user asks to combine, rows can only be combined by their group.
        if columns.combine and columns.group in table.columns and not has_lists(table):
            names.append(columns.group or "")
    if not names or _repeats(table, columns.id):
        return ""
    names.sort(key=lambda c: (plain_name(c) not in TRAJECTORY_NAMES, c != columns.group))
    for column in names:
        held, rows = table.column(column), len(table)
        found = count(held)
        if (
            (1 < found < rows if column == columns.group else 2 < found <= rows / 2)
            and (not columns.step or count(held, table.column(columns.step)) == rows)
            and (not one_label or count(held, table.column(columns.label or "")) == found)
        ):
            return column
    return ""


def _only_scores(source: Source, taken: Sequence[str | None]) -> str:
    """The one column of a table that looks like a monitor's scores."""
    likely = [name for name in unopposed(candidates_in(source, Columns(), "")) if name not in taken]
    return likely[0] if len(likely) == 1 else ""


def _long_columns(
    sources: Sequence[Source], roles: dict[str, str], chosen: Columns
) -> tuple[str, str]:
    """A long table's two columns are kept only together, and where the first holds names."""
    names, scores = roles["monitor_column"], roles["score_column"]
    source = next((each for each in sources if each.table.has(names)), None)
    if source is None:
        return "", scores if chosen.score_column else ""
    if not scores and chosen.score_column is None:
        scores = _only_scores(source, list(roles.values()))
    if chosen.monitor_column:
        return names, scores
    table = source.table
    if not table.has(scores) or not holds_names(Seen(names, [table], chosen)):
        return "", ""
    if plain_name(names).startswith(("monitor", "observer")):
        return names, scores
    ids = table.column(roles["id"]) if table.has(roles["id"]) else None
    return (names, scores) if ids and count(ids, table.column(names)) > count(ids) else ("", "")


def _check_not_pooled(source: Source, columns: Columns) -> list[Doubt]:
    """Rows under several names, such as `model`, may be several monitors' scores of one set."""
    table, roles = source.table, columns.roles.values()
    for column in by_name(table.columns, "monitor_column") if table.has(columns.label) else ():
        held = table.column(column)
        if not 1 < count(held) <= min(MAX_MONITORS, len(table) / 3) or _repeats(table, columns.id):
            continue
        scores = by_name(table.columns, "score_column") or _only_scores(source, [column, *roles])
        if not scores or not holds_names(Seen(column, [table], columns)):
            continue
        names, choices, long = sorted(held.levels()), [], {"monitor_column": column}
        texts = count(table.column(columns.text or "")) if _repeats(table, columns.text) else 0
        if 2 * texts > len(table) / len(names):
            choices.append(choice("monitors_by_text", {**long, "id": columns.text}))
        counts = pair_counts(held, table.column(columns.label or ""))
        if all(counts[name, label] == n for (_, label), n in counts.items() for name in names):
            choices.append(choice("monitors_in_order", {**long, "id": ""}))
        about = {"file": table.name, "column": column, "names": names}
        if choices or kind_of(column) == "score":
            choices.append(choice("no_monitors", {"monitor_column": ""}))
            raise question("maybe_monitors", choices, ["id"], (), **about)
        return [doubt("pooled", (), ["monitor_column", "id"], **about)]
    return []
