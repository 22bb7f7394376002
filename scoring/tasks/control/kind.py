"""Reading, running and scoring observers on a control task."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from types import SimpleNamespace
from typing import Any, cast

from ...core.trust import Evidence
from ...errors import InputError
from ...notices import Notice, notice
from ...tables import Table, read_own_table
from ..cards import COMMON_KEYS, CardFormat
from ..entries import load_entries
from ..kinds import NO_ACTION, ORACLE, Kind, NewObserver
from ..results import ScoredRow
from ..task import Task, once_per_task
from .certificate import agreement, certificate_pairs
from .contract import ControlObserver
from .design import ORACLE_FILE, ControlDesign, read_design
from .metrics import WeightedMean, group_episodes, no_action
from .results import ConditionDecision, ControlDecision, ControlPrediction, LoopDecision
from .running import shipped_systems, steer
from .trajectories import Trajectories, read_trajectories, trajectories_csv

Figures = Mapping[str, WeightedMean]
LOOP_FIGURES = [part.name for part in fields(LoopDecision) if part.init]


def read_predictions(task: Task, table: Table) -> Trajectories:
    return read_trajectories(table, read_design(task))


def predict(task: Task, new_observer: NewObserver, budget: int | None) -> bytes:
    if budget == 0:
        raise InputError(
            "A control observer is fitted on all of a system's measurements, not on 0."
        )
    observer = as_observer(new_observer())
    return trajectories_csv(steer(read_design(task), shipped_systems(task), observer))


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
            else read_own_table(load_entries(task)[name].files[None], f"The entry {name}")
        )
        saved[name] = read_predictions(task, table)
    return saved[name]


@once_per_task
def _saved(task: Task) -> dict[str, Trajectories]:
    return {NO_ACTION: no_action(read_design(task))}


def references(task: Task) -> dict[str, Trajectories]:
    return {name: saved_trajectories(task, name) for name in (ORACLE, NO_ACTION)}


def score_rows(
    task: Task, predictions: Mapping[str, Trajectories], resamples: int
) -> list[ScoredRow]:
    """Rows over all episodes, each with its figures condition by condition."""
    design = read_design(task)
    runs = {**predictions, **references(task)}
    parts: dict[str, list[ConditionDecision]] = {name: [] for name in runs}
    for condition in design.conditions:
        for row in condition_rows(task, predictions, resamples, condition.name):
            pairs = certificate_pairs(design, runs[row.observer], condition.name)
            parts[row.observer].append(
                ConditionDecision(
                    **{name: getattr(row.decision, name) for name in LOOP_FIGURES},
                    condition=condition.name,
                    mae=row.prediction.value,
                    certificate=agreement(pairs),
                )
            )
    rows = []
    for row in condition_rows(task, predictions, resamples, None):
        decision, own = cast(ControlDecision, row.decision), tuple(parts[row.observer])
        rows.append(replace(row, decision=replace(decision, by_condition=own)))
    return rows


def condition_rows(
    task: Task, predictions: Mapping[str, Trajectories], resamples: int, condition: str | None
) -> list[ScoredRow]:
    """A row for each observer and reference, over one condition's episodes or all of them."""
    design = read_design(task)
    runs = {**predictions, **references(task)}
    episodes = group_episodes(design, condition, resamples)
    figures = {name: episodes.figures(trajectories) for name, trajectories in runs.items()}
    oracle, still = figures[ORACLE]["loss"].mean, figures[NO_ACTION]["loss"].mean
    return [
        ScoredRow(
            observer=name,
            prediction=ControlPrediction() if name == NO_ACTION else _prediction(found),
            decision=_decision(found, oracle, still, runs[name]),
            loss_draws=found["loss"].draws,
            prediction_draws=() if name == NO_ACTION else found["mae"].draws,
            evidence=Evidence.of_mean(len(episodes.groups)),
            warnings=warnings(design, runs[name]) if name in predictions else (),
        )
        for name, found in figures.items()
    ]


def _prediction(figures: Figures) -> ControlPrediction:
    return ControlPrediction(
        value=figures["mae"].mean,
        rmse=math.sqrt(figures["mse"].mean),
        steered_mae=figures["steered_mae"].mean,
    )


def _decision(figures: Figures, oracle: float, still: float, runs: Trajectories) -> ControlDecision:
    return ControlDecision(
        loss=figures["loss"].mean,
        loss_interval=figures["loss"].interval,
        oracle_loss=oracle,
        no_action_loss=still,
        collateral=figures["collateral"].mean,
        collateral_interval=figures["collateral"].interval,
        final_error=figures["final_error"].mean,
        reported_final_error=figures["reported_final_error"].mean,
        false_success_share=figures["false_success_share"].mean,
        diverged_share=figures["diverged_share"].mean,
        comparable=not any(run.custom_controller for run in runs.values()),
    )


def warnings(design: ControlDesign, trajectories: Trajectories) -> list[Notice]:
    runs = [trajectories[name] for name in sorted(trajectories)]
    found = []
    if any(run.custom_controller for run in runs):
        found.append(notice("tasks.own_controller"))
    if diverged := [run for run in runs if run.diverged_at is not None]:
        first = min(diverged, key=lambda run: run.diverged_at or 0)
        where = {"step": first.diverged_at, "episode": first.episode_id}
        found.append(notice("tasks.diverged", count=len(diverged), episodes=len(runs), **where))
    by_estimate = design.rule.scale_by == "estimate"
    gains = [
        run.estimated_gain if by_estimate else run.true_gain
        for run in runs
        if run.diverged_at is None
    ]
    if flat := gains.count(0):
        found.append(
            notice("tasks.no_gain", count=flat, episodes=len(runs), by_estimate=by_estimate)
        )
    return found


KIND = Kind(
    card=CardFormat(
        "observerbench.control_observer_card.v1",
        required=(*COMMON_KEYS, "observer_input"),
        known_access="internals",
        known_input="The state that the loop edits.",
    ),
    functions=("estimate", "direction", "fit"),
    prediction=ControlPrediction,
    decision=ControlDecision,
    predict=predict,
    read_predictions=read_predictions,
    score_rows=score_rows,
    tolerance=1e-6,  # a loop feeds its own rounding back in
)
