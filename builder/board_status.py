"""Whether a board is worth beating: how its methods fare against its cheap tricks."""

from dataclasses import dataclass
from enum import IntEnum

from ..scoring import words
from ..scoring.core.uncertainty import sign
from ..scoring.storage.files import Json
from ..scoring.tasks.board import board_of
from ..scoring.tasks.cards import access_level
from ..scoring.tasks.entries import load_entries
from ..scoring.tasks.results import DecisionFigures, Row
from ..scoring.tasks.task import Task, once_per_task
from ..views.caveats import loss_difference
from ..views.standings import loss_of


class Status(IntEnum):
    """In the catalogue's order."""

    SOUND = 0
    CLOSE = 1
    CONFOUNDED = 2


@dataclass(frozen=True)
class TrickTest:
    """A board's best cheap trick, and the method that makes the best case against it."""

    status: Status
    trick: Row[DecisionFigures]
    method: Row[DecisionFigures]

    @property
    def sentence(self) -> str:
        digits = 3 if loss_of(self.method) >= 0.02 else 4
        trick, method = (
            f"“{row.title}” (loss {words.number(row.decision.loss, digits)})"
            for row in (self.trick, self.method)
        )
        return {
            Status.SOUND: f"{method} clearly beats the best cheap trick, {trick}.",
            Status.CLOSE: f"No method clearly beats the best cheap trick, {trick}. "
            f"The best method is {method}.",
            Status.CONFOUNDED: f"A cheap trick, {trick}, leads even the best method, {method}. "
            "An observer that does well here may have found the same shortcut.",
        }[self.status]


def is_trick(card: Json) -> bool:
    """A rule of thumb, or an observer that reads only the case and runs no language model."""
    modelless = access_level(card) == "inputs" and card.get("additional_forward_passes") == 0
    return modelless or card.get("observer_family") == "rule"


@once_per_task
def trick_test(task: Task) -> TrickTest | None:
    """None unless the board has intervals, and both tricks and methods to compare."""
    if not task.rescorable:
        return None
    board, entries = board_of(task), load_entries(task)
    tricks = [row for row in board.entries if is_trick(entries[row.observer].card)]
    methods = [row for row in board.entries if not is_trick(entries[row.observer].card)]
    if not tricks or not methods or loss_difference(methods[0], tricks[0]) is None:
        return None
    trick, best = tricks[0], methods[0]
    if winners := [row for row in methods if _beats(row, trick)]:
        return TrickTest(Status.SOUND, trick, winners[0])
    # A trick that leads only by luck, where nothing works, is no shortcut.
    works = "constant" in board and _beats(trick, board["constant"])
    leads = loss_of(trick) <= loss_of(best)
    return TrickTest(Status.CONFOUNDED if leads and works else Status.CLOSE, trick, best)


def is_confounded(task: Task) -> bool:
    found = trick_test(task)
    return found is not None and found.status is Status.CONFOUNDED


def _beats(row: Row[DecisionFigures], other: Row[DecisionFigures]) -> bool:
    return sign(loss_difference(row, other)) < 0
