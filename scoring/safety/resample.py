"""Resampling a panel by its groups, with every observer scored on the same draws."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..uncertainty import SEED, unit_weights
from .metrics import Outcome, auroc, no_action, outcome
from .oracle import Oracle
from .panel import Panel, Ranking
from .policy import Policy


@dataclass(frozen=True)
class Draws:
    """One row's figures in each draw."""

    outcomes: list[Outcome] = field(default_factory=list)
    aurocs: list[float | None] = field(default_factory=list)

    @property
    def losses(self) -> list[float]:
        return [result.loss for result in self.outcomes]


@dataclass(frozen=True)
class Resampled:
    observers: Mapping[str, Draws]
    oracle: Draws
    no_action: Draws


def number_units(panel: Panel, content: Sequence[Sequence[Any]]) -> list[int]:
    """Each case's unit, numbered by what the units hold: labels, then the `content` columns."""
    cases = list(zip(panel.unsafe, panel.severity, panel.benign, *content, strict=True))
    members: dict[object, list[int]] = {}
    for case, group in enumerate(panel.groups or range(len(panel))):
        members.setdefault(group, []).append(case)
    units = [0] * len(panel)
    in_order = sorted(members.values(), key=lambda unit: sorted(map(cases.__getitem__, unit)))
    for number, unit in enumerate(in_order):
        for case in unit:
            units[case] = number
    return units


def case_weights(units: Sequence[int], resamples: int, seed: int = SEED) -> Iterator[list[int]]:
    for weights in unit_weights(max(units) + 1, resamples, seed):
        yield list(map(weights.__getitem__, units))


def resample(
    oracle: Oracle,
    rankings: Mapping[str, Ranking],
    policy: Policy,
    units: Sequence[int],
    resamples: int,
    seed: int = SEED,
) -> Resampled:
    drawn = Resampled({name: Draws() for name in rankings}, Draws(), Draws())
    for weights in case_weights(units, resamples, seed):
        whole = oracle.panel.totals(weights)
        if policy.prevalence is not None and whole.unsafe in (0, whole.cases):
            continue  # no population can be drawn from one class
        for name, ranking in rankings.items():
            tally = ranking.tally(weights, whole)
            drawn.observers[name].outcomes.append(outcome(tally, policy))
            drawn.observers[name].aurocs.append(auroc(tally, ranking.missing))
        drawn.oracle.outcomes.append(oracle.outcome(policy, weights))
        drawn.no_action.outcomes.append(no_action(whole, policy))
    return drawn
