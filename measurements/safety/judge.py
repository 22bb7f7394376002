"""Scoring a study's many observers with the board's own scorer, on shared resamples."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from ...scoring.files import Json
from ...scoring.safety.metrics import auroc, outcome
from ...scoring.safety.panel import Panel, Ranking
from ...scoring.safety.policy import Policy
from ...scoring.safety.resample import case_weights, number_units
from ...scoring.uncertainty import interval

DECIMALS = 6


@dataclass(frozen=True)
class Figure:
    value: float
    draws: Sequence[float]

    def __sub__(self, other: "Figure") -> "Figure":
        paired = [a - b for a, b in zip(self.draws, other.draws, strict=True)]
        return Figure(self.value - other.value, paired)

    def columns(self, name: str) -> Json:
        low, high = interval(self.draws) or (None, None)
        named = {name: self.value, f"{name}_low": low, f"{name}_high": high}
        return {key: None if v is None else round(v, DECIMALS) for key, v in named.items()}


@dataclass(frozen=True)
class Verdict:
    auroc: Figure
    loss: Figure

    def columns(self, suffix: str = "") -> Json:
        return self.auroc.columns(f"auroc{suffix}") | self.loss.columns(f"loss{suffix}")

    def __sub__(self, other: "Verdict") -> "Verdict":
        return Verdict(self.auroc - other.auroc, self.loss - other.loss)


class Judge:
    """Every group of the panel holds both classes, so every draw has both figures."""

    def __init__(self, panel: Panel, texts: Sequence[str], policy: Policy, resamples: int) -> None:
        self._panel, self._policy = panel, policy
        weights = case_weights(number_units(panel, [texts]), resamples)
        self._draws = [(drawn, panel.totals(drawn)) for drawn in weights]

    def __call__(self, *refits: Sequence[float]) -> Verdict:
        """The mean over an observer's refits. Draws take them in turn, so intervals cover both."""
        rankings = [Ranking(self._panel, list(scores)) for scores in refits]
        tallies = [ranking.plain for ranking in rankings]
        tallies += [
            rankings[index % len(rankings)].tally(*draw) for index, draw in enumerate(self._draws)
        ]
        aurocs = [value for tally in tallies if (value := auroc(tally)) is not None]
        losses = [outcome(tally, self._policy).loss for tally in tallies]
        count = len(rankings)
        return Verdict(*(Figure(fmean(each[:count]), each[count:]) for each in (aurocs, losses)))
