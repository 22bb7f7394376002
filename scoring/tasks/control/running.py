"""Running an observer through a task's episodes, one system at a time."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from ...errors import InputError
from ...storage.files import Json
from ..observer import listing_keys
from ..task import Task, once_per_task
from .contract import Controller, ControlObserver
from .design import MEASUREMENTS, SYSTEMS, ControlDesign, Episode
from .loop import Loop
from .sensors import ObserverSensor, Sensor, call
from .system import AnalyticSystem, System
from .trajectories import Trajectory
from .transformer import TransformerSystem, read_weights

Systems = Callable[[str], System]  # by system_id
VECTORS = ("state", "gradient")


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
