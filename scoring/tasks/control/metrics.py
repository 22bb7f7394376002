"""Estimation error and control loss from trajectories, with intervals over seeds or name pairs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...core.trust import Drawn, Evidence
from ...core.uncertainty import Interval, draw_counts
from .design import ControlDesign, Episode
from .system import dot
from .trajectories import Trajectories, Trajectory, standing_still


def episode_figures(episode: Episode, run: Trajectory, tolerance: float) -> dict[str, float]:
    """Every figure of a board is a weighted mean, over episodes, of one of these."""
    steps = len(run.values) - 1
    misses = [value - episode.setpoint for value in run.values[1:]]
    errors = [abs(guess - value) for guess, value in zip(run.estimates, run.values, strict=True)]
    reported = abs(run.estimates[-1] - episode.setpoint)
    return {
        "mae": errors[0],
        "mse": errors[0] ** 2,
        "steered_mae": math.fsum(errors[1:]) / steps,
        "loss": dot(misses, misses) / steps,
        "final_error": abs(misses[-1]),
        "reported_final_error": reported,
        "collateral": run.collateral[-1],
        "false_success_share": float(reported <= tolerance < abs(misses[-1])),
        "diverged_share": float(run.diverged_at is not None),
    }


@dataclass(frozen=True)
class EpisodeGroups:
    """Some of a task's episodes, grouped as the bootstrap takes them."""

    design: ControlDesign
    groups: tuple[tuple[Episode, ...], ...]
    counts: Sequence[Any]  # arrays of [draw, group]: how often each group is taken

    def figures(self, trajectories: Trajectories) -> dict[str, "WeightedMean"]:
        totals: dict[str, list[float]] = defaultdict(list)
        for group in self.groups:
            rows = [
                episode_figures(episode, trajectories[episode.episode_id], self.design.tolerance)
                for episode in group
            ]
            for name in rows[0]:
                weights = (episode.weight for episode in group)
                totals[name].append(dot(weights, (row[name] for row in rows)))
        sizes = [math.fsum(episode.weight for episode in group) for group in self.groups]
        return {name: WeightedMean(sums, sizes, self.counts) for name, sums in totals.items()}


@dataclass(frozen=True)
class WeightedMean:
    """A weighted mean over groups. Those of the same groups share their draws, so they pair."""

    sums: Sequence[float]
    sizes: Sequence[float]
    counts: Sequence[Any]

    @property
    def mean(self) -> float:
        return math.fsum(self.sums) / math.fsum(self.sizes)

    @cached_property
    def draws(self) -> list[float]:
        return [
            mean
            for taken in self.counts
            for mean in (taken @ self.sums / (taken @ self.sizes)).tolist()
        ]

    @property
    def interval(self) -> Interval | None:
        return Evidence.of_mean(len(self.sums)).amount(Drawn(self.mean, self.draws))


def group_episodes(design: ControlDesign, condition: str | None, resamples: int) -> EpisodeGroups:
    """The episodes of one condition, or of all."""
    by_id = defaultdict(list)
    for episode in design.episodes:
        if condition in (None, episode.condition):
            by_id[episode.group_id].append(episode)
    groups = sorted(
        map(tuple, by_id.values()),
        key=lambda group: sorted((one.start_value, one.setpoint, one.weight) for one in group),
    )
    counts = draw_counts(len(groups), resamples)
    return EpisodeGroups(design, tuple(groups), tuple(counts))


def no_action(design: ControlDesign) -> dict[str, Trajectory]:
    return {
        episode.episode_id: standing_still(episode, design.condition(episode.condition).steps)
        for episode in design.episodes
    }
