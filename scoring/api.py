"""Scoring from Python: predictions, an observer, or an observer in a control loop."""

import os
from pathlib import Path
from typing import Any

from .core.uncertainty import RESAMPLES
from .errors import InputError
from .notebook.predictions import NAME, predictions_file
from .notebook.results import ScoreResult
from .storage.files import Json, read_bytes
from .tasks.board import baselines_of
from .tasks.cards import open_card
from .tasks.catalogue import load_task
from .tasks.control.contract import Controller, ControlObserver
from .tasks.observer import load_object, predict_with
from .tasks.results import Result
from .tasks.score import check_rescorable, score_predictions
from .tasks.task import Task

PathLike = str | os.PathLike[str]


def score(
    task: Task | PathLike,
    predictions: Any,
    *,
    card: PathLike | Json | None = None,
    measurements: int | None = None,
    resamples: int = RESAMPLES,
) -> ScoreResult:
    """Score predictions on a task: how well they predict, and the loss that they lead to.

    Args:
        task: A task, its name, or the path of its folder.
        predictions: The path of a predictions table, or a DataFrame with its columns; a dict or a
            Series from query ID to value; or an array with a value for each query, in the order
            of the task's `queries.csv`.
        card: The observer's ObserverCard, as a dict or a file's path.
        measurements: How many measurements the method was fitted on: one of the task's budgets,
            or 0 for none. The largest budget is assumed by default.
        resamples: The number of bootstrap draws. 0 gives no intervals.

    Returns:
        What `observerbench score --json` prints, as a dict. A notebook shows it as a table of
        the observer among the baselines, which `.to_frame()` and `.plot()` also give.

    Example:
        >>> task = load_task("backup_deletion")
        >>> queries = task.table("queries.csv").records()
        >>> result = score(task, [row["suspicion"] * row["severity"] for row in queries])
        >>> result["decision"]["missed_harm"]
        6.0
    """
    task = load_task(task)
    check_rescorable(task)
    given = open_card(card, task.kind)
    if isinstance(predictions, str | os.PathLike):
        path = Path(predictions)
        data, name = read_bytes(path), path.name
        own = path.resolve().is_relative_to(task.folder.resolve() / "entries")
    else:
        data, name, own = predictions_file(task, predictions), NAME, True
    return _shown(
        task, score_predictions(task, data, name, given, measurements, resamples, own=own)
    )


def score_observer(
    task: Task | PathLike,
    observer: object,
    *,
    measurements: int | None = None,
    resamples: int = RESAMPLES,
) -> ScoreResult:
    """Run an observer on a task, as a practice page does, and score what it predicts.

    Args:
        task: A task, its name, or the path of its folder.
        observer: The path of a Python file that defines an observer's functions, or an object
            or class that has them as methods. A function alone is taken for `score(row)` on a
            safety task, and for `predict(queries)` on an effect task.
        measurements: How many measurements to fit it on: one of the task's budgets, or 0 for
            none. The largest budget by default.
        resamples: The number of bootstrap draws. 0 gives no intervals.

    Returns:
        The same dict as `score`.

    Example:
        >>> class ExpectedHarm:
        ...     def score(self, row):
        ...         return row["suspicion"] * row["severity"]
        >>> score_observer("backup_deletion", ExpectedHarm())["decision"]["missed_harm"]
        6.0
    """
    task = load_task(task)
    check_rescorable(task)
    if isinstance(observer, str | os.PathLike):
        observer = load_object(os.fspath(observer))
    data, budget = predict_with(task, observer, measurements), task.budget(measurements)
    return _shown(task, score_predictions(task, data, NAME, None, budget, resamples, own=True))


def score_control(
    task: Task | PathLike,
    observer: ControlObserver,
    *,
    controller: Controller | None = None,
    resamples: int = RESAMPLES,
) -> ScoreResult:
    """Run an observer in a control task's loop, and score where it steers the system.

    Args:
        task: A control task, its name, or the path of its folder.
        observer: An object with `estimate(state)` and `direction(state)`.
        controller: Takes the place of the task's own, and marks the result as not comparable.
        resamples: The number of bootstrap draws. 0 gives no intervals.

    Returns:
        The same dict as `score`.

    Example:
        >>> class FirstCoordinate:
        ...     def estimate(self, state):
        ...         return state[0]
        ...     def direction(self, state):
        ...         return [1.0] + [0.0] * (len(state) - 1)
        >>> result = score_control("control_analytic", FirstCoordinate(), resamples=0)
        >>> result["decision"]["comparable"]
        True
    """
    from .tasks.control.design import read_design
    from .tasks.control.running import shipped_systems, steer
    from .tasks.control.trajectories import trajectories_csv

    task = load_task(task)
    if task.kind != "control":
        raise InputError(f"{task.name} is not a control task: its kind is {task.kind}.")
    data = trajectories_csv(steer(read_design(task), shipped_systems(task), observer, controller))
    return _shown(task, score_predictions(task, data, "The run", None, None, resamples, own=True))


def _shown(task: Task, result: Result) -> ScoreResult:
    shown = ScoreResult(result.to_json())
    shown.entries = baselines_of(task, result.measurement_budget)
    return shown
