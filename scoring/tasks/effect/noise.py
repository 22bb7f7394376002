"""Whether a board has enough prompts to rank its observers.

Observers are fitted on some prompts and scored on others. The board's intervals hold each fit
fixed, so they can't see how far chance alone has set those two samples apart.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

from ..results import Board
from ..task import Task
from .data import CALIBRATION_PROMPTS


@dataclass(frozen=True)
class TooNoisy:
    """The noise floor, which is larger than the gap between the best baseline and a typical one."""

    noise: float
    gap: float
    prompts: int  # fit and test together
    needed: int | None  # for the noise's variance to be half the gap's square; None with no gap


def too_noisy(task: Task, board: Board[Any]) -> TooNoisy | None:
    """Judged on the baselines of the largest budget's board, so that no new entry changes it."""
    if CALIBRATION_PROMPTS not in task.files:
        return None
    baselines, counts = task.provenance.get("baselines", ()), task.notes.get("prompts", {})
    errors = [row.prediction.value for row in board.rows if row.observer in baselines]
    known = [error for error in errors if error is not None]
    noise = task.notes.get("noise_floor", {}).get("mae", 0)
    if len(known) < 2 or not counts or noise <= (gap := median(known) - min(known)):
        return None
    prompts = counts["fit"] + counts["test"]
    if not round(gap, 9):
        return TooNoisy(noise, gap, prompts, None)
    needed = math.ceil(2 * prompts * (noise / gap) ** 2)
    return TooNoisy(noise, gap, prompts, round(needed, 2 - len(str(needed))))


def without_unfounded_ranks(task: Task, boards: Sequence[Board[Any]]) -> Sequence[Board[Any]]:
    if not too_noisy(task, max(boards, key=lambda board: board.measurement_budget or 0)):
        return boards

    def unranked(row: Any) -> Any:
        aims = [None] * len(row.decision.by_target)
        return replace(row, rank=None, decision=row.decision.with_aims("rank", aims))

    return [replace(board, rows=list(map(unranked, board.rows))) for board in boards]
