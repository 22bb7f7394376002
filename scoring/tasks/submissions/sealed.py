"""Scoring against sealed targets, which a public commitment binds their keeper to.

What comes back describes all the cases together, never one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.uncertainty import RESAMPLES
from ...errors import InputError
from ...storage.codec import disagreements
from ...storage.files import Json, check_format, json_bytes, parse_json_object, read_bytes, sha256
from ...tables import read_table
from ..board import sealed_results
from ..kinds import NO_ACTION
from ..results import Result, ScoredRow, SealedResult
from ..safety.packs import PACK_FILE, TARGETS_FILE, pack_cases, public_hash
from ..score import result_of, score_with_references
from ..sealed_board import draws_file, reference_rows
from ..task import Task
from .preflight import access_problems

# The private tables of a task folder. A pack's targets are in the original's format.
PRIVATE_FORMAT = "observerbench.sealed_targets.v1"
DRAW_DECIMALS = 6


def commitment_to(targets: Json) -> str:
    """The targets hold a 256-bit salt, so a guess at them can't be tested against this hash."""
    return public_hash(targets)


def open_targets(task: Task, path: Path) -> Task:
    """The task with its targets, checked against its commitment. No message quotes them."""
    committed = task.settings.get("commitment")
    if committed is None and PACK_FILE not in task.files:
        raise InputError(f"{task.name} has no sealed targets. Score it without --targets.")
    data = read_bytes(path)
    try:
        stored = parse_json_object(data, path.name)
    except InputError:
        raise InputError(f"{path.name} is not a targets file: it holds no JSON object.") from None
    if committed is None:
        pack_cases(task, data, path.name)
        return replace(task, private={TARGETS_FILE: data})
    if commitment_to(stored) != committed:
        raise InputError(
            f"{path.name} is not what {task.id} committed to, so nothing was scored. "
            "Use the file that `observerbench seal` wrote with this pack, or its key."
        )
    return with_targets(task, stored)


def with_targets(task: Task, stored: Json) -> Task:
    """The task as its keeper sees it, from the targets that `seal` made."""
    if PACK_FILE in task.files:
        private = {TARGETS_FILE: json_bytes(stored)}
    else:
        check_format(stored["schema_version"], PRIVATE_FORMAT, "The targets file")
        private = {name: text.encode() for name, text in stored["files"].items()}
    # Secret, because draws under a known seed would be so many equations in the labels.
    seed = int(sha256(f"draws:{stored['metadata']['salt']}".encode()), 16)
    return replace(task, private=private, seed=seed)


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
    scored_rows = score_with_references(opened, read_table(data, name), resamples)
    row, *references = map(aggregated, scored_rows)
    if "commitment" not in task.settings:
        return sealed_score(task, row, data, card, resamples)
    if resamples == RESAMPLES:
        _check_pairing(task, references)
    # An older board assumes its counts, and all of its rows must rest on the same ones.
    row = replace(row, evidence=reference_rows(task)[NO_ACTION].evidence)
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
        decision=row.decision.aggregated(),
        loss_draws=rounded(row.loss_draws),
        prediction_draws=[draw and round(draw, DRAW_DECIMALS) for draw in row.prediction_draws],
        target_draws=list(map(rounded, row.target_draws)),
    )


def sealed_score(
    task: Task, row: ScoredRow, data: bytes, card: Json | None, resamples: int
) -> SealedScore:
    result, draws = result_of(task, row, data, card, resamples), draws_file(row)
    sealed: Json = {
        "commitment": task.settings.get("commitment"),
        "hashes": replace(result.hashes, draws=sha256(draws)),
    }
    return SealedScore(SealedResult(**vars(result) | sealed), draws)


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
