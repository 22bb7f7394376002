"""An effect board at each aim and measurement budget."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..scoring import words
from ..scoring.tasks.effect.data import effect_targets, load_edits
from ..scoring.tasks.effect.decide import EffectPredictions
from ..scoring.tasks.effect.results import EffectDecision, effect_board
from ..scoring.tasks.entries import entry_predictions
from ..scoring.tasks.results import Row
from ..scoring.tasks.task import Task, once_per_task
from .chart import Chart, Series
from .colours import task_palette
from .pickers import Control, State
from .rendering import macros
from .scales import Axis
from .standings import (
    LOSS,
    PREDICTION,
    BoardRow,
    BoardView,
    FigureColumn,
    by_prediction,
    observer_line,
)

ALL_TARGETS = "all"
LINES_SHOWN = 5
REGRET = FigureColumn("Regret", lambda row: (row.decision.regret, None), 3)


@once_per_task
def saved_predictions(task: Task) -> dict[int, dict[str, EffectPredictions]]:
    return {budget: entry_predictions(task, budget) for budget in task.measurement_budgets}


def budget_control(task: Task) -> Control:
    options = {str(budget): str(budget) for budget in task.measurement_budgets}
    return Control("measurements", "Measurements to fit on", options, str(task.budget(None)))


def controls(task: Task) -> list[Control]:
    targets = {f"{target:.4g}": words.short(target) for target in effect_targets(task)}
    options = {ALL_TARGETS: "All (official)", **targets}
    return [budget_control(task), Control("target", "Effect to aim at", options, ALL_TARGETS)]


def rows_by_budget(task: Task, state: State, shown: Sequence[str]) -> dict[int, list[BoardRow]]:
    """The shown entries and the references, at the state's aim."""
    target = list(controls(task)[1].options).index(state["target"]) - 1
    return {
        size: [
            _at_target(row, target)
            for row in effect_board(task, size).rows
            if row.reference or row.observer in shown
        ]
        for size in task.measurement_budgets
    }


def aims_of(task: Task, state: State) -> list[str]:
    aims = controls(task)[1].options
    return list(aims.values())[1:] if state["target"] == ALL_TARGETS else [aims[state["target"]]]


def board(task: Task, state: State, shown: Sequence[str]) -> BoardView:
    budget, by_budget = int(state["measurements"]), rows_by_budget(task, state, shown)
    predictors, charts = by_prediction(by_budget[budget]), []
    if predictors:
        charts.append(scatter(task, budget, [*predictors[1:][-1:], predictors[0]]))
    if len(by_budget) > 1 and predictors:
        charts.append(
            learning_curve(task, by_budget, PREDICTION, "error", "Prediction error (MAE)")
        )
        charts.append(learning_curve(task, by_budget, LOSS, "loss", "Loss"))
    noise_floor = task.notes.get("noise_floor", {}).get("mae")
    setting = macros("settings.html").effect(
        budget, load_edits(task), aims_of(task, state), noise_floor
    )
    return BoardView(by_budget[budget], [REGRET], setting, charts)


def scatter(task: Task, budget: int, rows: Sequence[BoardRow]) -> Chart:
    """Predicted against measured. The last observer is drawn on top, and heads the title."""
    measured, colours = load_edits(task).effects, task_palette(task)
    predicted, ends = saved_predictions(task)[budget], [min(measured), max(measured)]
    series = [
        observer_line(row, measured, predicted[row.observer].effects or (), colours, "points")
        for row in rows
    ]
    errors = [words.short(row.prediction.value) for row in rows]
    title = f"“{rows[-1].title}” is off by {errors[-1]} on average"
    if len(rows) > 1:
        title += f". The least accurate, “{rows[0].title}”, is off by {errors[0]}"
    axes = Axis("Measured effect"), Axis("Predicted effect")
    return Chart(title, *axes, [*series, Series("Exact", ends, ends)], note="Each dot is an edit.")


def _at_target(row: Row[EffectDecision], target: int) -> BoardRow:
    if target < 0:
        return row
    part: Any = row.decision.by_target[target]
    return replace(row, decision=part, rank=part.rank, minus={})


def learning_curve(
    task: Task,
    by_budget: Mapping[int, Sequence[BoardRow]],
    column: FigureColumn,
    noun: str,
    label: str,
) -> Chart:
    budgets, colours = list(by_budget), task_palette(task)
    rows = {row.observer: row for listed in by_budget.values() for row in listed}
    values = [{row.observer: column.read(row)[0] for row in rows} for rows in by_budget.values()]
    lines = [
        observer_line(row, budgets, [found.get(name) for found in values], colours, "dots")
        for name, row in rows.items()
    ]
    references = [line for line in lines if line.points() and line.colour is None]
    entries = [line for line in lines if line.points() and line.colour is not None]
    least = [
        min((y for line in entries for x, y in line.points() if x == size), default=None)
        for size in budgets
    ]
    # Whoever leads at some budget first, then the best at the largest.
    entries.sort(
        key=lambda line: (
            all(y is None or y != best for y, best in zip(line.y, least, strict=True)),
            line.points()[-1][1],
        )
    )
    first, last = words.short(least[0]), words.short(least[-1])
    change = f"stays at {first}" if first == last else f"goes from {first} to {last}"
    title = f"As measurements grow from {budgets[0]} to {budgets[-1]}, the lowest {noun} {change}"
    note = ""
    if len(entries) > LINES_SHOWN:
        note = f"The chart has the best {LINES_SHOWN} of {len(entries)} observers."
    axes = Axis("Measurements", log=True, ticks=budgets), Axis(label)
    return Chart(title, *axes, entries[:LINES_SHOWN] + references, note=note)
