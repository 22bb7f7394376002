"""Scoring one observer's predictions on a task."""

from dataclasses import replace
from numbers import Integral

from ..core.uncertainty import check_resamples
from ..errors import InputError, quote
from ..notices import notice
from ..storage.files import Json, json_bytes, sha256
from ..tables import Table, read_own_table, read_table
from .board import baselines_of
from .kinds import kind_of
from .results import Hashes, Result, ScoredRow
from .task import Task


def score_predictions(
    task: Task,
    data: bytes,
    name: str,
    card: Json | None,
    asked: int | None,
    resamples: int,
    *,
    own: bool = False,
) -> Result:
    """Score a predictions file at the budget `asked` for. `own` says that we wrote the file."""
    check_rescorable(task)
    budget, searches = task.budget(asked), None
    table = (read_own_table if own else read_table)(data, name)
    if recorded := kind_of(task).recorded:
        used, searches = recorded(task, table)
        asked = budget = _budget_that_holds(task, used, asked, name)
    row = score_with_references(task, table, resamples)[0]
    warnings = list(row.warnings)
    if asked is None and len(task.measurement_budgets) > 1:
        warnings.append(notice("tasks.largest_budget_assumed", budget=budget))
    return replace(
        result_of(task, row, data, card, resamples),
        measurement_budget=budget,
        baselines={entry.observer: entry.decision.loss for entry in baselines_of(task, budget)},
        warnings=warnings,
        searches=searches,
    )


def _budget_that_holds(task: Task, used: int, asked: int | None, name: str) -> int:
    """A search's record shows its budget, and no smaller one can be claimed for it."""
    least = min(size for size in (0, *task.measurement_budgets) if size >= used)
    if asked is not None and asked < least:
        raise InputError(
            f"{name} records a search of {used} measurements, so it can't be scored at {asked}. "
            f"Give {least}, or leave the budget out."
        )
    return least if asked is None else asked


def score_with_references(task: Task, table: Table, resamples: int) -> list[ScoredRow]:
    """The file's row, then the references'."""
    if isinstance(resamples, bool) or not isinstance(resamples, Integral):
        raise InputError(f"Resamples is {quote(resamples)}; use a whole number.")
    check_resamples(resamples)
    kind = kind_of(task)
    row, *references = kind.score_rows(task, {"": kind.read_predictions(task, table)}, resamples)
    return [replace(row, warnings=[*table.notices, *row.warnings]), *references]


def result_of(task: Task, row: ScoredRow, data: bytes, card: Json | None, resamples: int) -> Result:
    """A row as a result, not yet placed among any baselines."""
    row = row.with_intervals()
    return Result(
        task=task.id,
        kind=task.kind,
        observer=card["observer_name"] if card else None,
        practice=task.targets == "public",
        measurement_budget=task.budget(None),
        resamples=int(resamples),
        prediction=row.prediction,
        decision=row.decision,
        baselines={},
        hashes=Hashes(
            task_files=task.files,
            predictions=sha256(data),
            card=sha256(json_bytes(card)) if card else None,
        ),
        warnings=row.warnings,
    )


def check_rescorable(task: Task) -> None:
    if task.source == "reported":
        raise InputError(
            f"{task.name} holds reported figures only, so nothing can be scored on it."
        )
    if task.targets == "sealed":
        raise InputError(
            f"The targets of {task.name} are sealed. Their keeper scores with --targets; "
            "anyone can check a file with `observerbench preflight`."
        )
