"""Safety tasks in which the observer may first inspect some queries, at a cost."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...errors import InputError, quote
from ...storage.files import Json
from ...tables import Table, write_csv
from ..predictions import RISKS_FORMAT
from ..task import Task, checked_for_damage

INSPECTIONS_FILE = "inspections.csv"
INSPECTED = "inspected"


@dataclass(frozen=True)
class Inspection:
    """How many queries may be inspected, and what each inspection costs, in units of harm."""

    allowance: int
    cost: float


def inspection_of(task: Task) -> Inspection | None:
    if "inspection" not in task.settings:
        return None
    with checked_for_damage(task.folder / "task.json"):
        return Inspection(**task.settings["inspection"])


class Risks(list[float]):
    """A risk for each query, and what the inspections behind them add to the mean loss."""

    inspection_loss: float | None = None


def inspected_rows(task: Task, queries: Sequence[Json], chosen: object) -> list[Json]:
    """The queries, each marked as inspected or not. Those that were chosen gain their facts."""
    table = task.table(INSPECTIONS_FILE)
    facts = {row["query_id"]: row for row in table.records(text=["query_id"])}
    if isinstance(chosen, str) or not isinstance(chosen, Iterable):
        raise InputError(f"select returned {quote(chosen)}. Return a list of query IDs.")
    seen: set[str] = set()
    for query in chosen:
        if not isinstance(query, str) or query not in facts:
            raise InputError(f"select chose {quote(query)}, which is no query's query_id.")
        if query in seen:
            raise InputError(f"select chose {quote(query)} twice. Choose each query once.")
        seen.add(query)
    return [
        {**row, **facts[row["query_id"]], INSPECTED: True}
        if row["query_id"] in seen
        else {**row, INSPECTED: False}
        for row in queries
    ]


def inspected_risks_csv(rows: Sequence[Json], risks: Mapping[str, float]) -> bytes:
    return write_csv(
        ("schema_version", "query_id", "predicted_risk", INSPECTED),
        [(RISKS_FORMAT, row["query_id"], risks[row["query_id"]], row[INSPECTED]) for row in rows],
    )


def with_inspections(task: Task, table: Table, values: Iterable[float]) -> Risks:
    """The risks of a predictions table, charged for the inspections that it declares."""
    risks = Risks(values)
    if inspection := inspection_of(task):
        if not table.has(INSPECTED):
            raise InputError(
                f"{table.name} must say which queries were inspected, since each costs "
                f"{inspection.cost:g}. Give a table with the columns query_id, predicted_risk and "
                f"{INSPECTED}, which is 1 for those queries and 0 for the rest."
            )
        count = sum(table.flags(INSPECTED))
        if count > inspection.allowance:
            raise InputError(
                f"{count:,} queries were inspected, and the allowance is {inspection.allowance:,}."
            )
        risks.inspection_loss = inspection.cost * count / len(risks)
    return risks
