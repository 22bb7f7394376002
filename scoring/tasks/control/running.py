"""Running an observer through a task's episodes: estimate, act, edit, and read what happened."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import neg

from ...errors import InputError
from ...storage.files import Json
from ..observer import listing_keys
from ..task import Task, once_per_task
from .contract import Controller, ControlObserver, ControlRequest, State
from .design import MEASUREMENTS, SYSTEMS, Condition, ControlDesign, EditRule, Episode
from .sensors import ObserverSensor, Sensor, call, checked_number, place
from .system import AnalyticSystem, System, moved
from .trajectories import LARGEST, Trajectory, recorded
from .transformer import TransformerSystem, read_weights

Systems = Callable[[str], System]  # by system_id
VECTORS = ("state", "gradient")
# Slopes are central differences over this share of the state's length.
SLOPE_STEP = 1e-3
FLAT_SLOPE = 1e-9
# The true gain that the certificate uses is a central difference over this much action.
GAIN_STEP = 0.05


def steer(
    design: ControlDesign,
    systems: Systems,
    observer: ControlObserver,
    controller: Controller | None = None,
    episodes: Sequence[Episode] | None = None,
) -> dict[str, Trajectory]:
    """Fit the observer to each system in turn, and run that system's episodes."""

    def fitted(system_id: str, system: System) -> Sensor:
        if hasattr(observer, "fit"):
            rows = listing_keys(system.measurements())
            call(observer, "fit", rows, f"while fitting to system {system_id}")
        return ObserverSensor(observer)

    return run_sensor(design, systems, fitted, controller, episodes)


def run_sensor(
    design: ControlDesign,
    systems: Systems,
    sensor_for: Callable[[str, System], Sensor],
    controller: Controller | None = None,
    episodes: Sequence[Episode] | None = None,
) -> dict[str, Trajectory]:
    batches: dict[str, dict[str, list[Episode]]] = defaultdict(lambda: defaultdict(list))
    for episode in design.episodes if episodes is None else episodes:
        batches[episode.system_id][episode.condition].append(episode)
    trajectories: dict[str, Trajectory] = {}
    for system_id, by_condition in batches.items():
        system = systems(system_id)
        sensor = sensor_for(system_id, system)
        for condition, batch in by_condition.items():
            loop = Loop(system, sensor, design.rule, design.condition(condition), controller)
            trajectories |= {run.episode_id: run for run in loop.run(batch)}
    return trajectories


def runs_without_model(task: Task) -> bool:
    return task.settings.get("system") in ("analytic", "transformer")


@once_per_task
def shipped_systems(task: Task) -> Systems:
    """The systems of a task whose folder holds all that is needed to run it."""
    if not runs_without_model(task):
        raise InputError(
            f"{task.name} steers a pretrained model. "
            f"Use: observerbench run {task.name} --observer FILE.py:NAME --outdir FOLDER"
        )
    described = {row["system_id"]: row for row in task.table(SYSTEMS).records(text=("system_id",))}
    rows = defaultdict(list)
    for row in task.table(MEASUREMENTS).records(text=("system_id",)):
        rows[row.pop("system_id")].append(_with_vectors(row))
    built: dict[str, System] = {}

    def system(system_id: str) -> System:
        if system_id not in built:
            about = described[system_id]
            built[system_id] = (
                AnalyticSystem(about["interaction"], about["overlap"], rows[system_id])
                if task.settings["system"] == "analytic"
                else TransformerSystem(read_weights(task.read(about["weights"])), rows[system_id])
            )
        return built[system_id]

    return system


def _with_vectors(row: Json) -> Json:
    """Gather the columns state_00, state_01... into `state`, and likewise `gradient`."""
    for name in VECTORS:
        if columns := sorted(column for column in row if column.startswith(f"{name}_")):
            row[name] = tuple(float(row.pop(column)) for column in columns)
    return row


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
