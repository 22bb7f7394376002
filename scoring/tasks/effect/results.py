"""The figures on an effect board."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, Self

from ...storage.codec import OMIT_NONE
from ..board import typed_board
from ..results import Board, ErrorPrediction, Ranks, ScoredDecision
from ..task import Task


@dataclass(frozen=True, kw_only=True)
class EffectPrediction(ErrorPrediction):
    """Errors in the mean effects. An observer that predicts losses has none."""

    mean_error: float | None = None
    max_absolute_error: float | None = None


@dataclass(frozen=True, kw_only=True)
class TargetDecision(ScoredDecision):
    """An effect decision at one aim, which `target` holds."""

    target: float
    rank: Ranks = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True, kw_only=True)
class EffectDecision(ScoredDecision):
    """The mean over the aims, and each of them."""

    no_action_rate: float
    by_target: Sequence[TargetDecision]

    @classmethod
    def of(
        cls,
        targets: Sequence[float],
        losses: Sequence[float],
        oracle_losses: Sequence[float],
        no_action_rate: float,
    ) -> Self:
        """From the losses at each aim."""
        by_target = tuple(
            TargetDecision(target=target, loss=loss, oracle_loss=least, no_action_loss=abs(target))
            for target, loss, least in zip(targets, losses, oracle_losses, strict=True)
        )
        return cls(
            loss=fmean(losses),
            oracle_loss=fmean(oracle_losses),
            no_action_loss=fmean(map(abs, targets)),
            no_action_rate=no_action_rate,
            by_target=by_target,
        )

    @property
    def aims(self) -> Sequence[TargetDecision]:
        return self.by_target

    def with_aims(self, figure: str, values: Sequence[Any]) -> Self:
        aims = zip(self.by_target, values, strict=True)
        return replace(self, by_target=tuple(replace(aim, **{figure: new}) for aim, new in aims))


def effect_board(task: Task, budget: int | None = None) -> Board[EffectDecision]:
    return typed_board(task, EffectDecision, budget)
