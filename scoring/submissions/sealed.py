"""Scoring against sealed targets. What comes back describes the whole panel, never a case."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

from ..entries import CARD_FILE
from ..errors import InputError
from ..figures import SafetyDecision
from ..files import Json, json_bytes, sha256, write_files
from ..records import disagreements
from ..rows import RESULT_FILE, RESULT_FORMAT, ScoredRow
from ..safety.data import official_policy
from ..safety.kind import read_predictions, score_panel
from ..tables import read_table
from ..task import Task
from ..uncertainty import RESAMPLES, check_resamples
from .board import DRAWS_FILE, draws_file, reference_rows, sealed_results
from .claims import access_problems
from .commitment import OpenedTargets, read_targets

DRAW_DECIMALS = 6


def score_sealed(
    task: Task,
    data: bytes,
    name: str,
    card: Json | None,
    targets: Path,
    resamples: int = RESAMPLES,
    outdir: Path | None = None,
) -> Json:
    """Score the predictions file `data`. With `outdir`, also write what `add-entry` takes."""
    check_resamples(resamples)
    task.verify()
    opened = read_targets(task, targets)
    if card and (problems := access_problems(card, task)):
        raise InputError("The card's access is not allowed on this task.", problems)
    if outdir is not None and outdir.resolve().is_relative_to(task.folder.resolve()):
        raise InputError(f"{outdir} is inside the board. Score elsewhere, then use add-entry.")
    risks = read_predictions(task, read_table(data, name))
    row, *references = aggregate_rows(task, opened, {"": risks}, resamples)
    if "commitment" in task.settings and resamples == RESAMPLES:
        _check_pairing(task, references)
    result = sealed_result(task, row, data, card, resamples)
    if outdir is not None:
        write_files(outdir, entry_files(result, row, card))
    return result


def aggregate_rows(
    task: Task, opened: OpenedTargets, predictions: Mapping[str, list[float]], resamples: int
) -> list[ScoredRow]:
    """The observers' rows, then the references'."""
    policy = official_policy(task)
    return [
        replace(
            row,
            # A family can be as small as one case.
            decision=replace(cast(SafetyDecision, row.decision), by_family=None),
            loss_draws=[round(draw, DRAW_DECIMALS) for draw in row.loss_draws],
            prediction_draws=[draw and round(draw, DRAW_DECIMALS) for draw in row.prediction_draws],
        )
        for row in score_panel(task, opened.panel, policy, predictions, resamples, opened.seed)
    ]


def sealed_result(
    task: Task, row: ScoredRow, data: bytes, card: Json | None, resamples: int
) -> Json:
    board = sealed_results(task).board(None).rows
    row = row.with_intervals()
    return {
        "schema_version": RESULT_FORMAT,
        "task": task.id,
        "kind": task.kind,
        "observer": card["observer_name"] if card else None,
        "practice": task.targets == "public",
        "commitment": task.settings.get("commitment"),
        "measurement_budget": None,
        "resamples": resamples,
        "prediction": row.prediction.to_json(),
        "decision": row.decision.to_json(),
        "baselines": {
            other.observer: other.decision.loss
            for other in board
            if other.observer in task.notes.get("baselines", ())
        },
        "hashes": {
            "task_files": dict(task.files),
            "predictions": sha256(data),
            "card": sha256(json_bytes(card)) if card else None,
            "draws": sha256(draws_file(row)),
        },
        "warnings": list(row.warnings),
    }


def entry_files(result: Json, row: ScoredRow, card: Json | None) -> dict[str, bytes]:
    files = {RESULT_FILE: json_bytes(result)}
    if card and result["commitment"]:
        files[DRAWS_FILE] = draws_file(row)
    return files | ({CARD_FILE: json_bytes(card)} if card else {})


def _check_pairing(task: Task, references: list[ScoredRow]) -> None:
    """The references must come out, draw for draw, as they did when the board was sealed."""
    fresh = {row.observer: row.loss_draws for row in references}
    stored = {name: row.loss_draws for name, row in reference_rows(task).items()}
    if any(disagreements(stored, fresh, 1e-4)):
        raise InputError(
            f"This release resamples {task.id} differently from the one that sealed it, so a new "
            "row could not be ranked with the others. Use that release, or seal a new version."
        )
