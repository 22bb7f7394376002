"""The stored aggregates that a sealed board is ranked from. It holds no predictions.

All of a task's rows are resampled under one secret seed. Each keeps its loss and its prediction
score in every draw, so that any two can be paired later, without the targets.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from ..core.uncertainty import RESAMPLES
from ..errors import InputError, quote
from ..storage.codec import disagreements
from ..storage.files import Json, check_format, json_bytes, parse_json_object, read_bytes, sha256
from .cards import read_card_file
from .entries import CARD_FILE
from .kinds import NO_ACTION, ORACLE
from .results import (
    DRAWS_FILE,
    RESULT_FILE,
    RESULT_FORMAT,
    Result,
    ScoredRow,
    point_figures,
    read_scored,
)
from .task import Task, checked_for_damage, damaged, once_per_task

# Beside the first draws lies a result with percentile intervals. The first references lack counts.
DRAWS_FORMATS = ("observerbench.sealed_draws.v1", "observerbench.sealed_draws.v2")
REFERENCES_FORMATS = ("observerbench.sealed_references.v1", "observerbench.sealed_references.v2")
REFERENCES_FILE = "references.json"
MAX_STORED_BYTES = 1_000_000
RESULT_KEYS = {part.name for part in fields(Result)}


def draws_file(row: ScoredRow) -> bytes:
    draws: Json = {"loss": row.loss_draws, row.prediction.metric: row.prediction_draws}
    if row.target_draws:
        draws["by_target"] = row.target_draws
    return _one_line({"schema_version": DRAWS_FORMATS[-1], **draws})


def references_file(rows: Sequence[ScoredRow]) -> bytes:
    return _one_line(
        {"schema_version": REFERENCES_FORMATS[-1], "rows": [row.to_json() for row in rows]}
    )


@once_per_task
def reference_rows(task: Task) -> dict[str, ScoredRow]:
    path = task.folder / REFERENCES_FILE
    stored = parse_json_object(task.read(REFERENCES_FILE), str(path))
    check_format(stored.get("schema_version"), REFERENCES_FORMATS, str(path))
    with checked_for_damage(path):
        rows = [read_scored(ScoredRow, row, task.kind) for row in stored["rows"]]
        named = {row.observer: row for row in rows}
        if stored["schema_version"] == REFERENCES_FORMATS[0]:
            evidence = named[NO_ACTION].decision.assumed_evidence(named[NO_ACTION].loss_draws)
            return {name: replace(row, evidence=evidence) for name, row in named.items()}
        return named


def read_sealed_result(folder: Path) -> Json:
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
    result = read_sealed_result(folder)
    try:
        _refuse(folder, _mismatches(task, result))
        card = read_card_file(folder / CARD_FILE, task.kind)
        data = read_bytes(folder / DRAWS_FILE, MAX_STORED_BYTES)
        files = {"card": (CARD_FILE, json_bytes(card)), "draws": (DRAWS_FILE, data)}
        changed = [
            f"{name} is not the one that was scored."
            for key, (name, content) in files.items()
            if sha256(content) != result["hashes"][key]
        ]
        _refuse(folder, changed)
        draws = parse_json_object(data, DRAWS_FILE)
        row = _row(folder.name, task, result, draws)
        _refuse(folder, _contradictions(task, result, row, draws["schema_version"]))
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
    check_format(draws.get("schema_version"), DRAWS_FORMATS, DRAWS_FILE)
    stated, oracle = read_scored(Result, result, task.kind), reference_rows(task)[ORACLE]
    row = ScoredRow(
        observer=name,
        prediction=replace(stated.prediction, reason=None),
        decision=stated.decision.aggregated(),
        loss_draws=draws["loss"],
        prediction_draws=draws[stated.prediction.metric],
        target_draws=draws.get("by_target", ()),
        evidence=oracle.evidence,
    )
    if not all(draw is None or math.isfinite(draw) for draw in row.prediction_draws):
        raise ValueError("one of its draws is not a finite number")
    series = zip(
        [row.loss_draws, *row.target_draws], [oracle.loss_draws, *oracle.target_draws], strict=True
    )
    if any(len(own) != len(other) or not all(map(math.isfinite, own)) for own, other in series):
        raise ValueError("its draws are not as many finite numbers as the board's")
    return row


def _contradictions(task: Task, result: Json, row: ScoredRow, version: str) -> list[str]:
    """What can be checked without the targets. It catches slips and edits, not a forger."""
    best, nothing = (reference_rows(task)[name].decision.loss for name in (ORACLE, NO_ACTION))
    loss, row = row.decision.loss, row.with_intervals()
    decision = replace(row.decision, oracle_loss=best, no_action_loss=nothing)
    expected = {"prediction": row.prediction.to_json(), "decision": decision.to_json()}
    stated = {part: result[part] for part in expected}
    if version == DRAWS_FORMATS[0]:
        stated, expected = point_figures(stated, stated), point_figures(expected, stated)
    problems = list(disagreements(stated, expected, 1e-9))
    if loss < best - 1e-9:
        problems.append(f"Its loss of {loss} is below the oracle's, which is the least possible.")
    metric, value, most = row.prediction.metric.upper(), row.prediction.value, row.prediction.most
    if not 0 <= (value or 0) <= most:
        problems.append(f"Its {metric} of {value} is not between 0 and {most}.")
    return problems


def _refuse(folder: Path, problems: list[str]) -> None:
    if problems:
        raise InputError(f"{folder / RESULT_FILE} can't be on this board.", problems)


def _one_line(value: Json) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode() + b"\n"
