"""The feedback loop: estimate, act, edit the state, and read what really happened."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import neg

from .contract import Controller, ControlRequest, State
from .design import Condition, EditRule, Episode
from .sensors import Sensor, checked_number, place
from .system import System, moved
from .trajectories import LARGEST, Trajectory, recorded

# Slopes are central differences over this share of the state's length.
SLOPE_STEP = 1e-3
FLAT_SLOPE = 1e-9
# The true gain that the certificate uses is a central difference over this much action.
GAIN_STEP = 0.05


@dataclass
class _Run:
    episode: Episode
    state: State
    estimates: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    collateral: list[float] = field(default_factory=list)
    estimated_gain: float = 0.0
    true_gain: float = 0.0
    diverged_at: int | None = None


@dataclass(frozen=True)
class Loop:
    """Runs episodes of one system and one condition, all in step."""

    system: System
    sensor: Sensor
    rule: EditRule
    condition: Condition
    controller: Controller | None = None  # None is the condition's own

    def run(self, episodes: Sequence[Episode]) -> list[Trajectory]:
        starts = self.system.start([episode.input for episode in episodes])
        runs = live = [_Run(*pair) for pair in zip(episodes, starts, strict=True)]
        for step in range(self.condition.steps + 1):
            if live:
                self._observe(live, step)
                live = [run for run in live if run.diverged_at is None]
            if live and step < self.condition.steps:
                self._edit(live, step)
                live = [run for run in live if run.diverged_at is None]
        return [self._trajectory(run) for run in runs]

    def _observe(self, runs: Sequence[_Run], step: int) -> None:
        episodes, states = [run.episode for run in runs], [run.state for run in runs]
        estimates = self.sensor.estimates(episodes, states, step)
        readings = self.system.read([episode.input for episode in episodes], states)
        for run, estimate, reading in zip(runs, estimates, readings, strict=True):
            run.estimates.append(estimate)
            run.values.append(reading.value)
            run.collateral.append(reading.collateral)
            setpoint = run.episode.setpoint
            if max(abs(estimate - setpoint), abs(reading.value - setpoint)) > self.rule.runaway:
                run.diverged_at = step

    def _edit(self, runs: Sequence[_Run], step: int) -> None:
        episodes, states = [run.episode for run in runs], [run.state for run in runs]

        def estimates(at: Sequence[State]) -> list[float]:
            return self.sensor.estimates(episodes, at, step)

        def values(at: Sequence[State]) -> list[float]:
            readings = self.system.read([episode.input for episode in episodes], at)
            return [reading.value for reading in readings]

        lines = [_unit(line) for line in self.sensor.directions(episodes, states, step)]
        nudges = [SLOPE_STEP * max(1, math.hypot(*state)) for state in states]
        slopes = _slopes(
            values if self.rule.scale_by == "value" else estimates, states, lines, nudges
        )
        scales = [self.rule.gain / slope if abs(slope) > FLAT_SLOPE else 0.0 for slope in slopes]
        edits = [tuple(scale * x for x in line) for line, scale in zip(lines, scales, strict=True)]
        if step == 0:
            nudges = [GAIN_STEP] * len(runs)
            believed = _slopes(estimates, states, edits, nudges)
            real = _slopes(values, states, edits, nudges)
            for run, estimated_gain, true_gain in zip(runs, believed, real, strict=True):
                run.estimated_gain, run.true_gain = estimated_gain, true_gain

        controller = self.controller or self.condition.controller
        for run, edit in zip(runs, edits, strict=True):
            request = ControlRequest(run.state, run.episode.setpoint, run.estimates[-1], step)
            action = checked_number(controller, "action", request, place(run.episode, step))
            edited = moved(run.state, edit, action)
            if math.hypot(*edited) <= LARGEST:
                run.state = edited
            else:
                run.diverged_at = step

    def _trajectory(self, run: _Run) -> Trajectory:
        def held(series: list[float]) -> tuple[float, ...]:
            """A stopped episode stays where it stopped."""
            missing = self.condition.steps + 1 - len(series)
            return tuple(map(recorded, series + series[-1:] * missing))

        return Trajectory(
            episode_id=run.episode.episode_id,
            estimates=held(run.estimates),
            values=held(run.values),
            collateral=held(run.collateral),
            estimated_gain=recorded(run.estimated_gain),
            true_gain=recorded(run.true_gain),
            diverged_at=run.diverged_at,
            custom_controller=self.controller is not None,
        )


def _unit(direction: State) -> State:
    largest = max(map(abs, direction))
    if not largest:
        return direction
    shrunk = [number / largest for number in direction]  # so that its length can't overflow
    length = math.hypot(*shrunk)
    return tuple(number / length for number in shrunk)


def _slopes(
    read: Callable[[Sequence[State]], list[float]],
    states: Sequence[State],
    directions: Sequence[State],
    nudges: Sequence[float],
) -> list[float]:
    ahead = read(list(map(moved, states, directions, nudges)))
    behind = read(list(map(moved, states, directions, map(neg, nudges))))
    ends = zip(ahead, behind, nudges, strict=True)
    return [(high - low) / (2 * nudge) for high, low, nudge in ends]
