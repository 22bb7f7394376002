"""A sealed board, ranked from stored aggregates. It holds no predictions and is never rescored.

All of a task's rows are resampled under one secret seed. Each keeps its loss and its prediction
score in every draw, so that any two can be paired later, without the targets.
"""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from ..core.uncertainty import RESAMPLES
from ..errors import InputError, quote
from ..storage.codec import disagreements
from ..storage.files import Json, check_format, json_bytes, parse_json_object, read_bytes, sha256
from .cards import MAX_CARD_BYTES, read_card
from .entries import CARD_FILE, load_entries
from .figures import SafetyDecision, SafetyPrediction, ScoredDecision, figure_types
from .kinds import NO_ACTION, ORACLE
from .ranking import rank_rows
from .rows import (
    DRAWS_FILE,
    RESULT_FILE,
    RESULT_FORMAT,
    Board,
    Result,
    ScoredRow,
    TaskResults,
    read_figures,
)
from .task import Task, damaged, once_per_task

DRAWS_FORMAT = "observerbench.sealed_draws.v1"
REFERENCES_FORMAT = "observerbench.sealed_references.v1"
REFERENCES_FILE = "references.json"
MAX_STORED_BYTES = 1_000_000
RESULT_KEYS = {part.name for part in fields(Result)} - {"nulls"}


def sealed_results(task: Task) -> TaskResults:
    """The board, laid out as any results.json is."""
    rows = []
    if "commitment" in task.settings:
        task.verify()
        cards = {name: entry.card for name, entry in load_entries(task).items()}
        entries = [read_entry(task, task.folder / "entries" / name)[1] for name in cards]
        rows = rank_rows([*entries, *reference_rows(task).values()], cards)
    shown = Counter(row.title for row in rows)
    rows = [
        row
        if row.reference or shown[row.title] == 1
        else replace(row, title=f"{row.title} ({row.observer})")
        for row in rows
    ]
    return TaskResults(
        task=task.id,
        kind=task.kind,
        resamples=RESAMPLES,
        commitment=task.settings.get("commitment"),
        nulls=("commitment",),
        files=task.files,
        boards=[Board(measurement_budget=task.budget(None), rows=rows)],
    )


def draws_file(row: ScoredRow) -> bytes:
    draws: Json = {"loss": row.loss_draws, row.prediction.metric: row.prediction_draws}
    if row.target_draws:
        draws["by_target"] = row.target_draws
    return _one_line({"schema_version": DRAWS_FORMAT, **draws})


def references_file(rows: Sequence[ScoredRow]) -> bytes:
    return _one_line({"schema_version": REFERENCES_FORMAT, "rows": [row.to_json() for row in rows]})


@once_per_task
def reference_rows(task: Task) -> dict[str, ScoredRow]:
    path = task.folder / REFERENCES_FILE
    stored = parse_json_object(task.read(REFERENCES_FILE), str(path))
    check_format(stored.get("schema_version"), REFERENCES_FORMAT, str(path))
    try:
        types = figure_types(task.kind)
        rows = [ScoredRow.from_json(row, **read_figures(row, types)) for row in stored["rows"]]
        return {row.observer: row for row in rows}
    except (KeyError, TypeError) as error:
        raise damaged(path, error) from None


def read_result(folder: Path) -> Json:
    path = folder / RESULT_FILE
    result = parse_json_object(read_bytes(path, MAX_STORED_BYTES), str(path))
    check_format(result.get("schema_version"), RESULT_FORMAT, str(path))
    if result.get("practice") is not False or not result.get("commitment"):
        raise InputError(
            f"{path} was not scored against committed targets, so it can't enter a board. "
            "Practice scores never do."
        )
    return result


def read_entry(task: Task, folder: Path) -> tuple[Json, ScoredRow]:
    """A scored entry's card and row, checked against the task and against one another."""
    result = read_result(folder)
    try:
        _refuse(folder, _mismatches(task, result))
        path = folder / CARD_FILE
        card = read_card(read_bytes(path, MAX_CARD_BYTES), str(path), task.kind)
        data = read_bytes(folder / DRAWS_FILE, MAX_STORED_BYTES)
        files = {"card": (CARD_FILE, json_bytes(card)), "draws": (DRAWS_FILE, data)}
        changed = [
            f"{name} is not the one that was scored."
            for key, (name, content) in files.items()
            if sha256(content) != result["hashes"][key]
        ]
        _refuse(folder, changed)
        row = _row(folder.name, task, result, parse_json_object(data, DRAWS_FILE))
        _refuse(folder, _contradictions(task, result, row))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise damaged(folder / RESULT_FILE, error) from None
    return card, row


def _mismatches(task: Task, result: Json) -> list[str]:
    # The result is published, so it may carry nothing but what scoring put in it.
    problems = [
        f"{quote(key)} is not part of a result." for key in result if key not in RESULT_KEYS
    ]
    if (result["task"], result["kind"]) != (task.id, task.kind):
        problems.append(f"It was scored on {quote(result['task'])}, not on {task.id}.")
    elif result["commitment"] != task.settings.get("commitment"):
        problems.append(f"It was scored against other targets than {task.id} committed to.")
    elif result["hashes"]["task_files"] != task.files:
        problems.append(f"It was scored on other files than {task.id} now has.")
    if result["resamples"] != RESAMPLES:
        problems.append(f"Its draws can't be paired. Score it again with --resamples {RESAMPLES}.")
    if result["hashes"]["card"] is None:
        problems.append("It has no ObserverCard. Score it again with --card.")
    return problems


def _row(name: str, task: Task, result: Json, draws: Json) -> ScoredRow:
    check_format(draws.get("schema_version"), DRAWS_FORMAT, DRAWS_FILE)
    stated, oracle = Result.read(result), reference_rows(task)[ORACLE]
    row = ScoredRow(
        observer=name,
        prediction=replace(stated.prediction, reason=None),
        decision=without_families(stated.decision),
        loss_draws=draws["loss"],
        prediction_draws=draws[stated.prediction.metric],
        target_draws=draws.get("by_target", ()),
    )
    if not _all_finite([row.prediction.to_json(), row.decision.to_json(), row.prediction_draws]):
        raise ValueError("a figure in it, or in its draws, is not a finite number")
    series = zip(
        [row.loss_draws, *row.target_draws], [oracle.loss_draws, *oracle.target_draws], strict=True
    )
    if any(len(own) != len(other) or not all(map(math.isfinite, own)) for own, other in series):
        raise ValueError("its draws are not as many finite numbers as the board's")
    return row


def without_families(decision: ScoredDecision) -> ScoredDecision:
    """A family can be as small as one case, so a sealed board has none."""
    return replace(decision, by_family=None) if isinstance(decision, SafetyDecision) else decision


def _all_finite(value: object) -> bool:
    """None passes: it stands for a figure that is undefined."""
    if isinstance(value, dict | list):
        return all(map(_all_finite, value.values() if isinstance(value, dict) else value))
    return value is None or (isinstance(value, int | float) and math.isfinite(value))


def _contradictions(task: Task, result: Json, row: ScoredRow) -> list[str]:
    """What can be checked without the targets. It catches slips and edits, not a forger."""
    best, nothing = (reference_rows(task)[name].decision.loss for name in (ORACLE, NO_ACTION))
    loss, row = row.decision.loss, row.with_intervals()
    decision = replace(row.decision, oracle_loss=best, no_action_loss=nothing)
    expected = {"prediction": row.prediction.to_json(), "decision": decision.to_json()}
    stated = {part: result[part] for part in expected}
    problems = list(disagreements(stated, expected, 1e-9))
    if loss < best - 1e-9:
        problems.append(f"Its loss of {loss} is below the oracle's, which is the least possible.")
    if isinstance(row.prediction, SafetyPrediction) and not 0 <= (row.prediction.value or 0) <= 1:
        problems.append(f"Its AUROC of {row.prediction.value} is not between 0 and 1.")
    return problems


def _refuse(folder: Path, problems: list[str]) -> None:
    if problems:
        raise InputError(f"{folder / RESULT_FILE} can't be on this board.", problems)


def _one_line(value: Json) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode() + b"\n"
