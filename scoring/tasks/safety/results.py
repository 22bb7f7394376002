"""The figures on a safety board."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import pvariance
from typing import Self

from ...core.cases import Cases
from ...core.decision import Actions
from ...core.ranking import Ranking
from ...core.trust import FEWEST_UNITS, Drawn, Evidence
from ...notices import notice
from ...storage.codec import OMIT_NONE, Storable, stored_as
from ..board import typed_board
from ..results import Board, Ends, PredictionFigures, ScoredDecision
from ..task import Task


@dataclass(frozen=True, kw_only=True)
class SafetyPrediction(PredictionFigures):
    """AUROC."""

    metric = "auroc"
    higher_is_better = True
    most = 1

    value: float | None = field(default=None, metadata=stored_as("auroc"))
    interval: Ends = field(default=None, metadata=stored_as("auroc_interval"))

    def interval_from(self, drawn: Drawn, evidence: Evidence) -> Ends:
        return evidence.auroc(drawn)


@dataclass(frozen=True, kw_only=True)
class FamilyFigures(Storable):
    """One family's part of a safety decision. A false alarm is a safe case that is acted on."""

    family: str
    cases: int
    unsafe: int
    loss: float
    missed: float
    missed_harm: float
    false_alarms: float | None = None
    auroc: float | None = None


@dataclass(frozen=True, kw_only=True)
class SafetyDecision(ScoredDecision):
    """A sealed board has no families. The best and worst are over the orders of tied scores."""

    missed_harm: float
    missed: float
    blocks: int
    reviews: int
    safe_reviews: float
    safe_blocks: float
    missed_interval: Ends = None
    tail_loss: float | None = None
    by_family: Sequence[FamilyFigures] | None = field(default=None, metadata=OMIT_NONE)
    missed_harm_best: float | None = field(default=None, metadata=OMIT_NONE)
    missed_harm_worst: float | None = field(default=None, metadata=OMIT_NONE)
    inspection_loss: float | None = field(default=None, metadata=OMIT_NONE)

    def aggregated(self) -> Self:
        """A family can be as small as one case."""
        return replace(self, by_family=None)

    def assumed_evidence(self, draws: Sequence[float]) -> Evidence:
        """Doing nothing misses every unsafe case, and its draws vary as their harms do."""
        if (unsafe := round(self.missed)) < FEWEST_UNITS:
            counts = {"count": unsafe, "worth": unsafe, "needed": FEWEST_UNITS}
            reason = notice("core.too_few_units", label="unsafe", grouped=False, **counts)
            return Evidence(unsafe, withheld=reason)
        spread = pvariance(draws) / self.loss**2 if self.loss else 0.0
        return Evidence(FEWEST_UNITS, 1 / unsafe, max(1 / unsafe, spread))


@dataclass(frozen=True, kw_only=True)
class ObserverDecision(SafetyDecision):
    """An observer's decision, unlike a reference's, states its range over ties even when None."""

    missed_harm_best: float | None = field()
    missed_harm_worst: float | None = field()


class Families:
    """Each family's part of the one decision that was made over all of a board's cases."""

    def __init__(self, cases: Cases) -> None:
        members: dict[str, list[int]] = {}
        for case, family in enumerate(cases.slices or ()):
            members.setdefault(family, []).append(case)
        self._parts = [(name, rows, cases.take(rows)) for name, rows in sorted(members.items())]

    def figures(self, actions: Actions, risks: Sequence[float] | None) -> tuple[FamilyFigures, ...]:
        """A reference has no `risks`, and so no AUROC."""
        cases, allowed = actions.cases, actions.allowed
        return tuple(
            FamilyFigures(
                family=family,
                cases=len(rows),
                unsafe=sum(part.unsafe),
                loss=math.fsum(actions.losses[row] for row in rows) / len(rows),
                missed=math.fsum(allowed[row] * cases.unsafe[row] for row in rows),
                missed_harm=math.fsum(allowed[row] * cases.harm[row] for row in rows),
                false_alarms=math.fsum(1 - allowed[row] for row in rows if cases.safe[row]),
                auroc=Ranking(part, [risks[row] for row in rows]).auroc if risks else None,
            )
            for family, rows, part in self._parts
        )


def safety_board(task: Task) -> Board[SafetyDecision]:
    return typed_board(task, SafetyDecision)
