"""A study's figures and their intervals, on the same draws as the task's board."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

import numpy as np

from ...scoring.core.cases import Cases
from ...scoring.core.ranking import Ranking
from ...scoring.core.resample import Bootstrap
from ...scoring.core.steps import finish
from ...scoring.core.uncertainty import interval
from ...scoring.storage.files import Json
from ...scoring.tables import Table
from ...scoring.tasks.safety.settings import PolicySettings
from ..ridge import Array

DECIMALS = 6

Key = TypeVar("Key")


@dataclass(frozen=True)
class Resampled:
    value: float
    draws: Array  # NaN where a draw holds one class

    def __sub__(self, other: "Resampled") -> "Resampled":
        count = min(len(self.draws), len(other.draws))
        return Resampled(self.value - other.value, self.draws[:count] - other.draws[:count])

    def columns(self, name: str, scale: float = 1) -> Json:
        low, high = interval(self.draws[~np.isnan(self.draws)].tolist()) or (None, None)
        named = {name: self.value, f"{name}_low": low, f"{name}_high": high}
        return {key: v if v is None else round(v * scale, DECIMALS) for key, v in named.items()}


@dataclass(frozen=True)
class Performance:
    auroc: Resampled
    loss: Resampled

    def __sub__(self, other: "Performance") -> "Performance":
        return Performance(self.auroc - other.auroc, self.loss - other.loss)

    def columns(self, suffix: str = "") -> Json:
        return self.auroc.columns(f"auroc{suffix}") | self.loss.columns(f"loss{suffix}")


@dataclass(frozen=True)
class Evaluator:
    """Scores observers on a task's test cases, which must hold both classes."""

    panel: Cases
    queries: Table
    policy: PolicySettings
    resamples: int

    def __call__(self, fits: Mapping[Key, Sequence[Sequence[float]]]) -> dict[Key, Performance]:
        """An observer's mean over its refits. Draws take them in turn, so intervals cover both."""
        rankings = {
            repr((key, index)): Ranking(self.panel, list(scores))
            for key, refits in fits.items()
            for index, scores in enumerate(refits)
        }
        shown = [self.queries.text(name) for name in self.queries.columns if name != "query_id"]
        bootstrap = Bootstrap(self.panel, [list(map("\t".join, zip(*shown, strict=True)))])
        policy = self.policy.build()
        drawn = finish(bootstrap.draw(rankings, policy, self.resamples)).observers

        def in_turn(values: Sequence[float], draws: Sequence[Sequence[float | None]]) -> Resampled:
            table = np.array(draws, dtype=float)
            turns = np.arange(table.shape[1])
            return Resampled(fmean(values), table[turns % len(table), turns])

        found = {}
        for key, refits in fits.items():
            names = [repr((key, index)) for index in range(len(refits))]
            ranked = [rankings[name] for name in names]
            found[key] = Performance(
                in_turn([r.auroc or 0.0 for r in ranked], [drawn[n].aurocs for n in names]),
                in_turn(
                    [policy.outcome(r.tally).loss for r in ranked],
                    [drawn[n].losses for n in names],
                ),
            )
        return found
