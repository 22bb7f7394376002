"""The stability certificate: where a loop will end, worked out before it runs."""

import math
import statistics
from collections.abc import Iterable

from .design import Condition, ControlDesign, Episode
from .results import Agreement
from .trajectories import Trajectories, Trajectory

Pair = tuple[float, float]  # the certified final error, and the real one


def certified_error(episode: Episode, run: Trajectory, condition: Condition) -> float:
    """Setpoint minus true value after the last step, were estimate and value both affine.

    Each step leaves the share p = 1 − gain · estimated_gain of the reported error, so the actions
    add up to gain · reported · (1 + p + p² + …), and each unit of action moves the true value by
    true_gain. It is exact for an affine system whose actions are not clipped.
    """
    pole = 1 - condition.gain * run.estimated_gain
    reported = episode.setpoint - run.estimates[0]
    acted = condition.gain * reported * math.fsum(pole**step for step in range(condition.steps))
    return episode.setpoint - run.values[0] - run.true_gain * acted


def certificate_pairs(
    design: ControlDesign, trajectories: Trajectories, condition: str
) -> list[Pair]:
    """Episodes that diverged, or had another controller, are left out: theirs is another loop."""
    return [
        (
            certified_error(episode, run, design.condition(condition)),
            episode.setpoint - run.values[-1],
        )
        for episode in design.episodes
        if episode.condition == condition
        and (run := trajectories[episode.episode_id]).diverged_at is None
        and not run.custom_controller
    ]


def agreement(pairs: Iterable[Pair]) -> Agreement:
    listed = sorted(pairs)
    if not listed:
        return Agreement(episodes=0, mae=None, correlation=None)
    certified, real = zip(*listed, strict=True)
    mae = statistics.fmean(abs(first - second) for first, second in listed)
    varies = len(set(certified)) > 1 and len(set(real)) > 1
    correlation = statistics.correlation(certified, real) if varies else None
    return Agreement(episodes=len(listed), mae=mae, correlation=correlation)
