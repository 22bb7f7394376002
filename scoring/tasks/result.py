"""Scoring one observer's predictions on a task."""

from dataclasses import replace
from numbers import Integral

from .. import words
from ..core.uncertainty import TOLERANCE, check_resamples
from ..errors import InputError, quote
from ..storage.files import Json, json_bytes, sha256
from ..tables import read_own_table, read_table
from .board import baselines_of
from .figures import Ends
from .kinds import kind_of
from .rows import Hashes, Result, ScoredRow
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
    budget = task.budget(asked)
    row = score_with_references(task, data, name, resamples, own=own)[0]
    warnings = list(row.warnings)
    if asked is None and len(task.measurement_budgets) > 1:
        warnings.append(f"No measurement budget was given, so the largest is assumed: {budget}.")
    result = result_of(task, row, data, card, resamples)
    return replace(
        result,
        measurement_budget=budget,
        baselines={entry.observer: entry.decision.loss for entry in baselines_of(task, budget)},
        warnings=warnings,
    )


def score_with_references(
    task: Task, data: bytes, name: str, resamples: int, *, own: bool = False
) -> list[ScoredRow]:
    """The file's row, then the references'."""
    if isinstance(resamples, bool) or not isinstance(resamples, Integral):
        raise InputError(f"Resamples is {quote(resamples)}; use a whole number.")
    check_resamples(resamples)
    kind, table = kind_of(task), (read_own_table if own else read_table)(data, name)
    row, *references = kind.score_rows(task, {"": kind.read_predictions(task, table)}, resamples)
    return [replace(row, warnings=[*table.notes, *row.warnings]), *references]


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


def among_baselines(result: Result) -> str:
    """Where a result's loss falls among the baselines', as a sentence."""
    loss = result.decision.loss
    others = [other for other in result.baselines.values() if other is not None]
    if not others:
        return ""
    better = sum(other < loss - TOLERANCE for other in others)
    worse = sum(other > loss + TOLERANCE for other in others)
    counts = (
        ("lower than", worse),
        ("equal to", len(others) - better - worse),
        ("higher than", better),
    )
    parts = [f"{relation} {count}" for relation, count in counts if count]
    fewest = " with the fewest measurements" * (
        result.measurement_budget == 0 and result.kind == "effect"
    )
    return f"Its loss is {words.listed(parts)} of the {len(others)} baselines{fewest}."


def summary_lines(result: Result) -> list[str]:
    """A result in a few lines of plain text."""
    prediction, decision, budget = result.prediction, result.decision, result.measurement_budget

    def shown(value: float | None, ends: Ends = None) -> str:
        return words.number(value, 6) + (f"  (95%: {words.span(ends, 6)})" if ends else "")

    metric = prediction.metric.upper()
    lines = [
        result.task
        + ("" if budget is None else f", {budget or 'no'} measurements")
        + (" (practice: the targets are public)" if result.practice else ""),
        f"  Prediction  {metric:<14}{shown(prediction.value, prediction.interval)}",
        f"  Decision    loss          {shown(decision.loss, decision.loss_interval)}",
        f"              doing nothing {shown(decision.no_action_loss)}",
        f"              oracle        {shown(decision.oracle_loss)}",
        f"              regret        {shown(decision.regret)}",
    ]
    return [*lines, *filter(None, (prediction.reason, among_baselines(result)))]
