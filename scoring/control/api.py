"""Scoring a control observer that is a Python object."""

from ..catalogue import load_task
from ..errors import InputError
from ..files import Json
from ..result import PathLike, score_file
from ..task import Task
from ..uncertainty import RESAMPLES
from .contract import Controller, ControlObserver
from .design import read_design
from .running import shipped_systems, steer
from .trajectories import trajectories_csv


def score_control(
    task: Task | PathLike,
    observer: ControlObserver,
    *,
    controller: Controller | None = None,
    resamples: int = RESAMPLES,
) -> Json:
    """Run the observer in the task's loop, and return what `observerbench score --json` prints.

    A `controller` takes the place of the task's, and marks the result as not comparable.
    """
    task = task if isinstance(task, Task) else load_task(task)
    if task.kind != "control":
        raise InputError(f"{task.name} is not a control task: its kind is {task.kind}.")
    trajectories = steer(read_design(task), shipped_systems(task), observer, controller)
    return score_file(task, trajectories_csv(trajectories), "The run", None, None, resamples)
