"""`observerbench run TASK --observer FILE.py:NAME`, for control tasks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..scoring.cards import make_card
from ..scoring.control.design import read_design
from ..scoring.control.kind import as_observer
from ..scoring.control.running import Systems, runs_without_model, shipped_systems, steer
from ..scoring.control.trajectories import trajectories_csv
from ..scoring.errors import InputError, quote
from ..scoring.files import Json, read_bytes, sha256
from ..scoring.observer import blamed_on, load_observer
from ..scoring.result import open_card, save_result, score_file
from ..scoring.task import Task
from ..scoring.uncertainty import RESAMPLES, check_resamples


@dataclass(frozen=True)
class Loaded:
    """An object from a researcher's file."""

    value: Any
    name: str
    origin: str


def run_observer(
    task: Task,
    observer: str,
    outdir: Path | None,
    *,
    controller: str | None = None,
    card: Path | None = None,
    model: str | None = None,
    device: str = "auto",
    dtype: str | None = None,
    resamples: int = RESAMPLES,
) -> Json:
    """Run the observer in the task's loop, write its trajectories, result and card, and return
    the result. `model` is a folder that holds the task's pretrained model.
    """
    check_resamples(resamples)
    given = open_card(card, task)
    loaded = load_object(observer)
    replacement = load_object(controller).value if controller else None
    systems = _systems(task, model, device, dtype)
    data = trajectories_csv(steer(read_design(task), systems, loaded.value, replacement))
    described = given or _plain_card(loaded)
    result = score_file(task, data, "The run", described, None, resamples)
    if outdir:
        save_result(outdir, result, described, data)
    return result


def load_object(reference: str) -> Loaded:
    """FILE.py:NAME is a class, which is called, or an object. FILE.py alone is its functions."""
    file, colon, name = reference.rpartition(":")
    if not colon or not name.isidentifier():  # the colon may be a drive letter's
        file, name = reference, ""
    path = Path(file)
    data = read_bytes(path)
    with blamed_on(file):
        names = load_observer(data.decode("utf-8-sig", errors="replace"), file)
        if name and name not in names:
            own = [key for key, value in names.items() if _is_candidate(value, names["__name__"])]
            raise InputError(
                f"{file} defines no {quote(name)}."
                + (
                    f" It has: {', '.join(own)}."
                    if own
                    else " Give the file alone, or a name in it."
                )
            )
        value = names[name] if name else as_observer(names)
        value = value() if isinstance(value, type) else value
    origin = f"{path.name}{':' * bool(name)}{name}, SHA-256 {sha256(data)}"
    return Loaded(value, name or path.stem, origin)


def _is_candidate(value: object, module: str) -> bool:
    acts = hasattr(value, "estimate") or hasattr(value, "action")
    return acts and getattr(value, "__module__", None) == module


def _systems(task: Task, model: str | None, device: str, dtype: str | None) -> Systems:
    if runs_without_model(task):
        return shipped_systems(task)
    try:
        from ..measurements.control.steering import task_systems
    except ModuleNotFoundError as error:
        raise InputError(
            f"{task.name} reruns a pretrained model, which needs {error.name}. "
            'In a clone of the project, run: pip install ".[measure]"'
        ) from None
    return task_systems(task, model, device, dtype)


def _plain_card(loaded: Loaded) -> Json:
    """What can be said without asking. --card replaces it."""
    fits = hasattr(loaded.value, "fit")
    return make_card(
        "control",
        loaded.name,
        title=loaded.name,
        family="not stated",
        access="internals",
        reads="The state that the loop edits.",
        fit="Its own fit(), on each system's measurements." if fits else "It has no fit().",
        implementation=loaded.origin,
    )
