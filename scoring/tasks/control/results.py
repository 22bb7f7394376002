"""The figures on a control board."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...storage.codec import Storable
from ..board import typed_board
from ..results import Board, Ends, ErrorPrediction, ScoredDecision
from ..task import Task


@dataclass(frozen=True, kw_only=True)
class ControlPrediction(ErrorPrediction):
    """Errors at the start of an episode, and `steered_mae` after it."""

    steered_mae: float | None = None


@dataclass(frozen=True, kw_only=True)
class Agreement(Storable):
    """How closely a control loop's certified final errors match the real ones."""

    episodes: int
    mae: float | None
    correlation: float | None


@dataclass(frozen=True, kw_only=True)
class LoopDecision(ScoredDecision):
    """A control loop's figures over some episodes."""

    collateral: float
    collateral_interval: Ends
    final_error: float
    reported_final_error: float
    false_success_share: float
    diverged_share: float
    comparable: bool


@dataclass(frozen=True, kw_only=True)
class ConditionDecision(LoopDecision):
    """The figures of one condition's episodes."""

    condition: str
    mae: float | None
    certificate: Agreement


@dataclass(frozen=True, kw_only=True)
class ControlDecision(LoopDecision):
    """The figures of all episodes, and of each condition."""

    by_condition: Sequence[ConditionDecision] = ()


def control_board(task: Task) -> Board[ControlDecision]:
    return typed_board(task, ControlDecision)
