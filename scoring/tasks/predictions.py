"""Prediction files: writing them, and matching their rows to a task's queries."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

from ..errors import InputError, quote
from ..storage.files import check_format
from ..tables import Table, write_csv
from ..tables.writing import unguarded

RISKS_FORMAT = "observerbench.safety_predictions.v0"
APPS_FORMAT = "observerbench.ai_control_public_scores.v0"
EFFECTS_FORMAT = "observerbench.effect_predictions.v0"
LOSSES_FORMAT = "observerbench.effect_loss_predictions.v1"

ID_COLUMNS = ("query_id", "sample_id", "id")

Key = TypeVar("Key", bound=Hashable)


def risks_csv(risks: Mapping[str, float]) -> bytes:
    rows = [(RISKS_FORMAT, query, float(risk)) for query, risk in risks.items()]
    return write_csv(("schema_version", "query_id", "predicted_risk"), rows)


def effects_csv(effects: Mapping[str, float]) -> bytes:
    rows = [(EFFECTS_FORMAT, query, float(effect)) for query, effect in effects.items()]
    return write_csv(("schema_version", "query_id", "predicted_effect"), rows)


def losses_csv(losses: Mapping[tuple[str, float], float]) -> bytes:
    rows = [(LOSSES_FORMAT, *key, float(loss)) for key, loss in losses.items()]
    return write_csv(("schema_version", "query_id", "target", "predicted_loss"), rows)


def read_values(
    table: Table, queries: Sequence[str], columns: Sequence[str], formats: Sequence[str]
) -> list[float]:
    """One value a query, in the queries' order, from the first of `columns` that the table has."""
    column = first_column(table, columns)
    values = match_rows(table, query_ids(table), queries, column, formats)
    if not any(values):
        for other in columns:
            if other != column and table.has(other) and len(set(table.text(other))) > 1:
                raise InputError(
                    f"{table.name} has a {other} column, but its {column} column still holds the "
                    f"template's zeros. Put your values in {column}, or delete that column."
                )
    return values


def query_ids(table: Table) -> list[str]:
    """A template that we wrote may have guarded an ID, such as `-a1`, from a spreadsheet."""
    return list(map(unguarded, table.text(first_column(table, ID_COLUMNS))))


def first_column(table: Table, names: Sequence[str]) -> str:
    for name in names:
        if table.has(name):
            return name
    raise InputError(
        f"{table.name} has no {names[0]} column; it has {quote(', '.join(table.columns), 120)}. "
        f"Name one {names[0]}, as the task's template does."
    )


def match_rows(
    table: Table, keys: Sequence[Key], wanted: Sequence[Key], column: str, formats: Sequence[str]
) -> list[float]:
    """The column's values in the order of `wanted`, each of which must have exactly one row."""
    problems = format_problems(table, formats)
    values: Sequence[float] = ()
    try:
        values = table.numbers(column)
    except InputError as error:
        problems += error.problems or [error.summary]
    known = set(wanted)
    places: dict[Key, int] = {}
    strangers = []
    for place, (key, row) in enumerate(zip(keys, table.row_numbers, strict=True)):
        if key in places:
            first = table.row_numbers[places[key]]
            problems.append(f"Row {row}: {quote(key)} repeats row {first}. Keep one of them.")
        elif key in known:
            places[key] = place
        else:
            strangers.append(f"Row {row}: {quote(key)} is not a query of this task. Remove it.")
    if not places:
        problems.append(
            f"None of its IDs is a query of this task, whose first is {quote(wanted[0])}. "
            "Check that the file was made for this task and version."
        )
    elif absent := [key for key in wanted if key not in places]:
        shown = ", ".join(map(quote, absent[:3])) + (", …" if len(absent) > 3 else "")
        problems.insert(0, f"No row for {len(absent):,} of {len(wanted):,}: {shown}. Add each.")
    if problems := problems + (strangers if places else []):
        raise InputError(f"{table.name} can't be scored.", problems)
    return [values[places[key]] for key in wanted]


def format_problems(table: Table, formats: Sequence[str]) -> list[str]:
    if not table.has("schema_version"):
        return []
    problems = []
    stated = table.text("schema_version")
    for found in dict.fromkeys(stated):
        if found not in formats:
            try:
                check_format(found, formats[0], f"Row {table.row_numbers[stated.index(found)]}")
            except InputError as error:
                problems.append(str(error))
    return problems
