"""A study's figures and their intervals, on the same draws as the task's board."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

from ...scoring.core.cases import Cases
from ...scoring.core.ranking import Ranking
from ...scoring.core.resample import Bootstrap
from ...scoring.core.steps import finish
from ...scoring.core.trust import Drawn, Evidence
from ...scoring.core.uncertainty import Interval
from ...scoring.core.verdicts import gap_interval
from ...scoring.storage.files import Json
from ...scoring.tables import Table
from ...scoring.tasks.safety.settings import PolicySettings

DECIMALS = 6

Key = TypeVar("Key")


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval | None

    def columns(self, name: str, scale: float = 1) -> Json:
        low, high = self.interval or (None, None)
        named = {name: self.value, f"{name}_low": low, f"{name}_high": high}
        return {key: v if v is None else round(v * scale, DECIMALS) for key, v in named.items()}


@dataclass(frozen=True)
class Resampled(Estimate):
    """An estimate that another can be taken from. Only a loss has something `at_stake`."""

    drawn: Drawn
    evidence: Evidence
    at_stake: Drawn | None = None

    def __sub__(self, other: "Resampled") -> Estimate:
        if other is self:
            return Estimate(0.0, self.interval and [0.0, 0.0])
        interval = gap_interval(self.evidence, self.drawn, other.drawn, self.at_stake)
        return Estimate(self.value - other.value, interval)


@dataclass(frozen=True)
class Scores:
    auroc: Estimate
    loss: Estimate

    def columns(self, suffix: str = "") -> Json:
        return self.auroc.columns(f"auroc{suffix}") | self.loss.columns(f"loss{suffix}")


@dataclass(frozen=True)
class Performance(Scores):
    auroc: Resampled
    loss: Resampled

    def __sub__(self, other: "Performance") -> Scores:
        return Scores(self.auroc - other.auroc, self.loss - other.loss)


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
        drawn = finish(bootstrap.draw(rankings, policy, self.resamples))
        evidence = Evidence.of(self.panel).under(policy, self.panel)
        nothing = policy.no_action(self.panel.whole).loss
        at_stake = Drawn(nothing, drawn.no_action.losses)

        found = {}
        for key, refits in fits.items():
            names = [repr((key, index)) for index in range(len(refits))]
            auroc = fmean(rankings[name].auroc or 0.0 for name in names)
            loss = fmean(policy.outcome(rankings[name].tally).loss for name in names)
            aurocs = _in_turn(auroc, [drawn.observers[name].aurocs for name in names])
            losses = _in_turn(loss, [drawn.observers[name].losses for name in names])
            own = evidence.for_row(aurocs.draws)
            found[key] = Performance(
                Resampled(auroc, own.auroc(aurocs), aurocs, evidence),
                Resampled(loss, own.loss(losses, nothing), losses, evidence, at_stake),
            )
        return found


def _in_turn(value: float, refits: Sequence[Sequence[float | None]]) -> Drawn:
    return Drawn(value, [each[at % len(each)] for at, each in enumerate(zip(*refits, strict=True))])
