"""One table's cases: their IDs, what it says about them, and the columns that may score them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError, quote
from ..tables import Table, cells
from ..tables.table import column_key
from .candidates import Candidate, candidate
from .columns import ROLES, Columns
from .labels import row_labels
from .names import is_a_chance
from .questions import Choice, Question
from .reading import LabelValue
from .roles import guess_id
from .sources import Source

Facts = dict[str, Sequence[Any]]

_LARGEST = 1e100


@dataclass(frozen=True)
class FileCases:
    """`ids` is empty without a column of them. `facts` holds a value a case for each role.

    The fact `attempt` says which cases are attacks, whether or not they worked.
    """

    source: Source
    ids: Sequence[str]
    facts: Facts
    candidates: dict[str, Candidate] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.source.name


def id_column(table: Table, columns: Columns) -> str:
    """Files that are joined may name their IDs differently."""
    if not columns.id or table.has(columns.id):
        return columns.id or ""
    taken = {getattr(columns, role) for role in ROLES}
    return guess_id([column for column in table.columns if column not in taken])


def read_rows(source: Source, columns: Columns, labels: Sequence[LabelValue]) -> FileCases:
    """The table with a case for each row. Its IDs may still repeat."""
    table = source.table
    facts: Facts = {}
    if columns.label and table.has(columns.label):
        facts["label"] = row_labels(table, columns.label, labels)
        if table.has("eval_mode"):
            facts["attempt"] = [mode.lower() == "attack" for mode in table.text("eval_mode")]
    for role in ("harm", "weight", "group", "slice", "text"):
        if (column := getattr(columns, role)) and table.has(column):
            is_amount = role in ("harm", "weight")
            facts[role] = _amounts(table, column, role) if is_amount else table.text(column)
    return FileCases(source, _ids(table, columns), facts, wide_candidates(table, columns))


def wide_candidates(table: Table, columns: Columns) -> dict[str, Candidate]:
    """Every column without a role that could be a monitor. A harm or a step may be too."""
    roles = [getattr(columns, role) for role in ROLES if role not in ("harm", "step")]
    taken = {column_key(column or "") for column in (*roles, id_column(table, columns))}
    found = (candidate(table, c, columns) for c in table.columns if column_key(c) not in taken)
    return {each.column: each for each in found if each}


def _ids(table: Table, columns: Columns) -> list[str]:
    if not (column := id_column(table, columns)):
        return []
    ids = table.text(column)
    if not all(ids):
        blanks = [text for text in table.cells(column) if not text.strip()]
        remedies = dict.fromkeys(blanks, "Give it an ID, or remove it if it is not a case.")
        raise table.error(column, "needs an ID in every row", remedies)
    return ids


def _amounts(table: Table, column: str, role: str) -> list[float | None]:
    """Harms or weights: numbers that are not negative, or yes and no."""
    texts = table.cells(column)
    try:
        values = table.optional_numbers(column)
    except InputError as error:
        flags = {text: cells.flag(text) for text in set(texts) if not cells.is_missing(text)}
        if None in flags.values():
            raise _not_this_role(error, column, role) from None
        return [float(bool(flags[text])) if text in flags else None for text in texts]
    if bad := {value for value in set(values) if value is not None and not 0 <= value <= _LARGEST}:
        wrong = [text for text, value in zip(texts, values, strict=True) if value in bad]
        remedies = dict.fromkeys(wrong, "Use a number from 0 to 1e100.")
        raise _not_this_role(table.error(column, f"is the {role}", remedies), column, role)
    if role == "weight" and is_a_chance(column, max(filter(None, values), default=0)):
        raise Question(
            f"{quote(column)} seems to be the chance that a row was sampled. A weight is its "
            "inverse: a row with a chance of 0.05 stands for 20 cases. Add the inverse as a column "
            "`weight`. If these are weights already, give them that name.",
            [Choice("Count every row once", {"weight": ""})],
        )
    return values


def _not_this_role(error: InputError, column: str, role: str) -> Question:
    choice = Choice(f"{quote(column)} is not the {role}", {role: ""})
    return Question(error.summary, [choice], error.problems)
