"""Scoring against sealed targets. What comes back describes the whole panel, never a case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.uncertainty import RESAMPLES
from ...errors import InputError
from ...storage.codec import disagreements
from ...storage.files import Json, sha256
from ..result import result_of, score_with_references
from ..rows import Result, ScoredRow
from ..sealed_board import draws_file, reference_rows, sealed_results, without_families
from ..task import Task
from .claims import access_problems
from .commitment import open_targets

DRAW_DECIMALS = 6


@dataclass(frozen=True)
class SealedScore:
    """A result, and the content of its draws.json."""

    result: Result
    draws: bytes


def score_sealed(
    task: Task, data: bytes, name: str, card: Json | None, targets: Path, resamples: int = RESAMPLES
) -> SealedScore:
    """Score the predictions file `data` against the private `targets`."""
    task.verify()
    opened = open_targets(task, targets)
    if card and (problems := access_problems(card, task)):
        raise InputError("The card's access is not allowed on this task.", problems)
    row, *references = map(aggregated, score_with_references(opened, data, name, resamples))
    if "commitment" not in task.settings:
        return sealed_score(task, row, data, card, resamples)
    if resamples == RESAMPLES:
        _check_pairing(task, references)
    baselines = {
        entry.observer: entry.decision.loss
        for entry in sealed_results(task).boards[0].entries
        if entry.observer in task.notes.get("baselines", ())
    }
    scored = sealed_score(task, row, data, card, resamples)
    return replace(scored, result=replace(scored.result, baselines=baselines))


def aggregated(row: ScoredRow) -> ScoredRow:
    """The row as a sealed board keeps it."""

    def rounded(draws: Sequence[float]) -> list[float]:
        return [round(draw, DRAW_DECIMALS) for draw in draws]

    return replace(
        row,
        decision=without_families(row.decision),
        loss_draws=rounded(row.loss_draws),
        prediction_draws=[draw and round(draw, DRAW_DECIMALS) for draw in row.prediction_draws],
        target_draws=list(map(rounded, row.target_draws)),
    )


def sealed_score(
    task: Task, row: ScoredRow, data: bytes, card: Json | None, resamples: int
) -> SealedScore:
    result, draws = result_of(task, row, data, card, resamples), draws_file(row)
    hashes, commitment = (
        replace(result.hashes, draws=sha256(draws)),
        task.settings.get("commitment"),
    )
    return SealedScore(
        replace(result, commitment=commitment, nulls=("commitment",), hashes=hashes), draws
    )


def _check_pairing(task: Task, references: Sequence[ScoredRow]) -> None:
    """The references must come out, draw for draw, as they did when the board was sealed."""
    fresh = {row.observer: list(row.loss_draws) for row in references}
    stored = {name: list(row.loss_draws) for name, row in reference_rows(task).items()}
    # A draw that lies at the edge of a rounding may differ in its last decimal.
    if any(disagreements(stored, fresh, 1e-4, absolute=2 * 10**-DRAW_DECIMALS)):
        raise InputError(
            f"This release resamples {task.id} differently from the one that sealed it, so a new "
            "row could not be ranked with the others. Use that release, or seal a new version."
        )
