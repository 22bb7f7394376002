"""Reading, running and scoring observers on a control task."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from types import SimpleNamespace
from typing import Any, cast

from ..entries import load_entries
from ..files import Json
from ..kinds import NO_ACTION, ORACLE, Row, against_references
from ..tables import Table, read_table
from ..task import Task, once_per_task
from .certificate import agreement, certificate_pairs
from .contract import ControlObserver
from .design import ORACLE_FILE, Design, read_design
from .metrics import Figure, no_action, sample
from .running import shipped_systems, steer
from .trajectories import Trajectories, read_trajectories, trajectories_csv

Figures = Mapping[str, Figure]
BESIDE_LOSS = ("final_error", "reported_final_error", "false_success_share", "diverged_share")


def read_predictions(task: Task, table: Table) -> Trajectories:
    return read_trajectories(table, read_design(task))


def predict(task: Task, observer: Mapping[str, Any], budget: int | None) -> bytes:
    return trajectories_csv(steer(read_design(task), shipped_systems(task), as_observer(observer)))


def as_observer(names: Mapping[str, Any]) -> ControlObserver:
    """The observer made of the functions that a file defines."""
    return cast(ControlObserver, SimpleNamespace(**names))


def saved_trajectories(task: Task, name: str) -> Trajectories:
    """An entry's or a reference's trajectories, read when first asked for."""
    saved = _saved(task)
    if name not in saved:
        table = (
            task.table(ORACLE_FILE)
            if name == ORACLE
            else read_table(load_entries(task)[name].files[None], f"The entry {name}")
        )
        saved[name] = read_predictions(task, table)
    return saved[name]


@once_per_task
def _saved(task: Task) -> dict[str, Trajectories]:
    return {NO_ACTION: no_action(read_design(task))}


def references(task: Task) -> dict[str, Trajectories]:
    return {name: saved_trajectories(task, name) for name in (ORACLE, NO_ACTION)}


def score_rows(task: Task, predictions: Mapping[str, Trajectories], resamples: int) -> list[Row]:
    """Rows over all episodes, each with its figures condition by condition."""
    design = read_design(task)
    rows = condition_rows(task, predictions, resamples, None)
    runs = {**predictions, **references(task)}
    for row in rows:
        row.decision["by_condition"] = []
    for condition in design.conditions:
        parts = condition_rows(task, predictions, resamples, condition.name)
        for row, part in zip(rows, parts, strict=True):
            pairs = certificate_pairs(design, runs[row.observer], condition.name)
            row.decision["by_condition"].append(
                {
                    "condition": condition.name,
                    "mae": part.prediction["mae"],
                    **part.decision,
                    "certificate": asdict(agreement(pairs)),
                }
            )
    return rows


def condition_rows(
    task: Task, predictions: Mapping[str, Trajectories], resamples: int, condition: str | None
) -> list[Row]:
    """A row for each observer and reference, over one condition's episodes or all of them."""
    design = read_design(task)
    runs = {**predictions, **references(task)}
    episodes = sample(design, condition, resamples)
    figures = {name: episodes.figures(trajectories) for name, trajectories in runs.items()}
    oracle, still = figures[ORACLE]["loss"].mean, figures[NO_ACTION]["loss"].mean
    return [
        Row(
            name,
            _prediction(None if name == NO_ACTION else found),
            _decision(found, oracle, still, runs[name]),
            loss_draws=found["loss"].draws,
            prediction_draws=() if name == NO_ACTION else found["mae"].draws,
            warnings=warnings(design, runs[name]) if name in predictions else (),
        )
        for name, found in figures.items()
    ]


def _prediction(figures: Figures | None) -> Json:
    if figures is None:
        return dict.fromkeys(("mae", "rmse", "steered_mae"))
    return {
        "mae": figures["mae"].mean,
        "rmse": math.sqrt(figures["mse"].mean),
        "steered_mae": figures["steered_mae"].mean,
    }


def _decision(figures: Figures, oracle: float, still: float, runs: Trajectories) -> Json:
    return {
        **against_references(figures["loss"].mean, oracle, still),
        "loss_interval": figures["loss"].interval,
        "collateral": figures["collateral"].mean,
        "collateral_interval": figures["collateral"].interval,
        **{name: figures[name].mean for name in BESIDE_LOSS},
        "comparable": not any(run.custom_controller for run in runs.values()),
    }


def warnings(design: Design, trajectories: Trajectories) -> list[str]:
    runs = [trajectories[name] for name in sorted(trajectories)]
    found = []
    if any(run.custom_controller for run in runs):
        found.append("The controller was replaced, so this result is not comparable with others.")
    if diverged := [run for run in runs if run.diverged_at is not None]:
        first = min(diverged, key=lambda run: run.diverged_at or 0)
        found.append(
            f"The loop diverged in {len(diverged):,} of {len(runs):,} episodes, first at step "
            f"{first.diverged_at} of episode {first.episode_id}. Each was stopped there, and is "
            "scored as staying where it stopped."
        )
    scaled_by = "estimate" if design.rule.scale_by == "estimate" else "true value"
    gains = [
        run.estimated_gain if scaled_by == "estimate" else run.true_gain
        for run in runs
        if run.diverged_at is None
    ]
    if flat := gains.count(0):
        found.append(
            f"In {flat:,} of {len(runs):,} episodes the direction does not move the {scaled_by} "
            "at the start, so no edit could be scaled and none was made."
        )
    return found
