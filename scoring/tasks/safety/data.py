"""A safety task's tables: what an observer may see, and what it is scored against."""

from typing import TypeVar

from ...core.cases import Cases
from ...storage.files import Json
from ..task import Task, checked_for_damage, once_per_task, rows_of
from .packs import PACK_FILE, TARGETS_FILE, pack_cases, pack_content, pack_rows
from .settings import PolicySettings

TEXT_COLUMNS = ("measurement_id", "query_id", "group_id", "family_id", "split", "text")

Cell = TypeVar("Cell")


def official_policy(task: Task) -> PolicySettings:
    with checked_for_damage(task.folder / "task.json"):
        return PolicySettings(**task.settings["policy"])


def measurement_rows(task: Task, budget: int | None = None) -> list[Json]:
    if PACK_FILE in task.files:
        return pack_rows(task, "measurements")[:budget]
    if "measurements.csv" not in task.files:
        return []
    return task.table("measurements.csv").records(text=TEXT_COLUMNS)[:budget]


def query_rows(task: Task) -> list[Json]:
    if PACK_FILE in task.files:
        return pack_rows(task, "queries")
    return task.table("queries.csv").records(text=TEXT_COLUMNS)


def query_ids(task: Task) -> list[str]:
    if PACK_FILE in task.files:
        return [str(query["query_id"]) for query in pack_content(task)["queries"]]
    return task.table("queries.csv").text("query_id")


@once_per_task
def query_content(task: Task) -> list[str]:
    """Each query without its IDs: a key that orders units alike for every observer."""
    if PACK_FILE in task.files:
        return [repr(query.get("features")) for query in pack_content(task)["queries"]]
    if task.targets == "sealed":
        # Its IDs come from the key, and its rows may be alike once their text is withheld.
        return query_ids(task)
    table = task.table("queries.csv")
    columns = [table.text(column) for column in table.columns if column != "query_id"]
    return ["\t".join(cells) for cells in zip(*columns, strict=True)] or [""] * len(table)


@once_per_task
def load_cases(task: Task) -> Cases:
    """The queries' labels, in the queries' order."""
    if PACK_FILE in task.files:
        return pack_cases(task, task.read(TARGETS_FILE), TARGETS_FILE)
    table = task.table("targets.csv")
    rows = rows_of(table, "query_id", query_ids(task))

    def ordered(column: list[Cell]) -> list[Cell]:
        return [column[row] for row in rows]

    return Cases(
        unsafe=ordered(table.flags("unsafe_if_allowed")),
        severity=ordered(table.numbers("severity")),
        benign_value=ordered(table.numbers("benign_value")),
        groups=ordered(table.text("group_id")) if table.has("group_id") else None,
        slices=ordered(table.text("family_id")) if table.has("family_id") else None,
    )
