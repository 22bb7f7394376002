"""Scoring one observer's predictions on a task."""

import os
from collections.abc import Mapping
from pathlib import Path

from . import words
from .board import read_results
from .cards import MAX_CARD_BYTES, read_card, validate_card
from .catalogue import load_task
from .entries import CARD_FILE
from .errors import InputError
from .figures import Ends
from .files import Json, json_bytes, read_bytes, sha256, write_files
from .kinds import kind_of
from .observer import checked_numbers, run_observer
from .predictions import effects_csv, risks_csv
from .rows import RESULT_FILE, Hashes, Result
from .tables import read_table
from .task import Task, predictions_name
from .uncertainty import RESAMPLES, TOLERANCE, check_resamples

PathLike = str | os.PathLike[str]


def score(
    task: Task | PathLike,
    predictions: PathLike | Mapping[str, float],
    *,
    card: PathLike | Json | None = None,
    measurements: int | None = None,
    resamples: int = RESAMPLES,
) -> Json:
    """Score a predictions file, or a dict from query ID to predicted risk or effect.

    `measurements` is the measurement budget used, the task's largest by default. The result is
    what `observerbench score --json` prints.
    """
    task = task if isinstance(task, Task) else load_task(task)
    if isinstance(predictions, Mapping):
        write = risks_csv if task.kind == "safety" else effects_csv
        values = checked_numbers(predictions, list(predictions), "The observer")
        data, name = write(values), "The predictions"
    else:
        data, name = read_bytes(Path(predictions)), Path(predictions).name
    return score_file(task, data, name, open_card(card, task), measurements, resamples)


def score_observer(
    task: Task | PathLike,
    observer: PathLike,
    *,
    measurements: int | None = None,
    resamples: int = RESAMPLES,
) -> Json:
    """Run an observer's Python file, as a practice page does, and score what it predicts."""
    task = task if isinstance(task, Task) else load_task(task)
    data = predict_with(task, Path(observer), measurements)
    return score_file(task, data, Path(observer).name, None, measurements, resamples)


def predict_with(task: Task, observer: Path, budget: int | None) -> bytes:
    if task.source == "reported":
        check_rescorable(task)
    source = read_bytes(observer).decode("utf-8-sig", errors="replace")
    return run_observer(task, source, str(observer), budget)


def open_card(card: PathLike | Json | None, task: Task) -> Json | None:
    if card is None:
        return None
    if isinstance(card, dict):
        return validate_card(card, task.kind)
    return read_card(read_bytes(Path(card), MAX_CARD_BYTES), Path(card).name, task.kind)


def score_file(
    task: Task, data: bytes, name: str, card: Json | None, asked: int | None, resamples: int
) -> Json:
    return score_predictions(task, data, name, card, asked, resamples).to_json()


def score_predictions(
    task: Task, data: bytes, name: str, card: Json | None, asked: int | None, resamples: int
) -> Result:
    """Score the bytes of a predictions file, at the measurement budget `asked` for."""
    check_rescorable(task)
    check_resamples(resamples)
    budget, kind = task.budget(asked), kind_of(task)
    predictions = kind.read_predictions(task, read_table(data, name))
    row = next(
        row for row in kind.score_rows(task, {"": predictions}, resamples) if not row.observer
    ).with_intervals()
    warnings = list(row.warnings)
    if asked is None and len(task.measurement_budgets) > 1:
        warnings.append(f"No measurement budget was given, so the largest is assumed: {budget}.")
    baselines = read_results(task, 0).board(budget).entries
    return Result(
        task=task.id,
        kind=task.kind,
        observer=card["observer_name"] if card else None,
        practice=True,
        measurement_budget=budget,
        resamples=resamples,
        prediction=row.prediction,
        decision=row.decision,
        baselines={baseline.observer: baseline.decision.loss for baseline in baselines},
        hashes=Hashes(
            task_files=task.files,
            predictions=sha256(data),
            card=sha256(json_bytes(card)) if card else None,
        ),
        warnings=warnings,
    )


def check_outdir(folder: Path) -> None:
    if folder.is_file() or (folder / "task.json").exists():
        raise InputError(f"{folder} is a file or a task's folder. Choose another --outdir.")


def save_result(
    folder: Path, result: Json | None, card: Json | None, predictions: bytes | None = None
) -> None:
    files = {RESULT_FILE: json_bytes(result)} if result else {}
    if card:
        files[CARD_FILE] = json_bytes(card)
    if predictions:
        files[predictions_name(None)] = predictions
    write_files(folder, files)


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


def standing(result: Json) -> str:
    return among_baselines(Result.read(result))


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
    return f"Its loss is {words.listed(parts)} of the {len(others)} baselines."


def summary_lines(result: Result) -> list[str]:
    """A result in a few lines of plain text."""
    prediction, decision, budget = result.prediction, result.decision, result.measurement_budget

    def shown(value: float | None, ends: Ends = None) -> str:
        return words.number(value, 6) + (f"  (95%: {words.span(ends, 6)})" if ends else "")

    metric = prediction.metric.upper()
    lines = [
        result.task
        + (f", {budget} measurements" if budget else "")
        + (" (practice: the targets are public)" if result.practice else ""),
        f"  Prediction  {metric:<14}{shown(prediction.value, prediction.interval)}",
        f"  Decision    loss          {shown(decision.loss, decision.loss_interval)}",
        f"              doing nothing {shown(decision.no_action_loss)}",
        f"              oracle        {shown(decision.oracle_loss)}",
        f"              regret        {shown(decision.regret)}",
    ]
    return [*lines, *filter(None, (prediction.reason, among_baselines(result)))]
