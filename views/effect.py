"""An effect board at each target and measurement budget, and an entry's choices."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

from ..scoring import words
from ..scoring.board import rows_at, task_results
from ..scoring.effect.data import effect_targets, load_edits
from ..scoring.effect.decide import Choice, EffectPredictions, choice_loss, choose
from ..scoring.entries import entry_predictions, load_entries
from ..scoring.files import Json
from ..scoring.kinds import NO_ACTION, ORACLE
from ..scoring.task import Task, once_per_task
from .chart import Chart, Series, figure
from .colours import task_palette
from .controls import Control, State
from .html import Html, figure_cell, join, notice, table, tag
from .scales import Axis
from .standings import BoardView, Column, entries_in, prediction_key

ALL_TARGETS = "all"
CHOICES_SHOWN = 10


@once_per_task
def _predictions(task: Task) -> dict[int, dict[str, EffectPredictions]]:
    return {budget: entry_predictions(task, budget) for budget in task.measurement_budgets}


def budget_control(task: Task) -> Control:
    options = {str(budget): str(budget) for budget in task.measurement_budgets}
    return Control("measurements", "Measurements to fit on", options, str(task.budget(None)))


def controls(task: Task) -> list[Control]:
    targets = {f"{target:.4g}": words.short(target) for target in effect_targets(task)}
    options = {ALL_TARGETS: "All (official)", **targets}
    return [budget_control(task), Control("target", "Target effect", options, ALL_TARGETS)]


def board(task: Task, state: State, shown: Sequence[str]) -> BoardView:
    budget = int(state["measurements"])
    target = list(controls(task)[1].options).index(state["target"]) - 1
    by_budget = {
        size: [_at_target(row, target) for row in rows_at(task_results(task), size)]
        for size in task.measurement_budgets
    }
    rows = by_budget[budget]
    entries = [row for row in entries_in(rows) if row["observer"] in shown]
    predictors = [row for row in entries if prediction_key(row) is not None]
    predictors.sort(key=lambda row: row["prediction"]["mae"])
    charts = []
    if predictors:
        worst_and_best = (*predictors[1:][-1:], predictors[0])
        charts.append(_scatters(task)(budget, *(row["observer"] for row in worst_and_best)))
    if len(by_budget) > 1 and predictors:
        charts += [_learning_curve(task, by_budget, shown, *of) for of in _CURVES]
    return BoardView(rows, [Column("Regret", "regret", 3)], _setting(task, budget, target), charts)


def entry(task: Task, name: str) -> Html:
    budgets = [size for size in task.measurement_budgets if size in load_entries(task)[name].files]
    rows = {
        size: next(row for row in rows_at(task_results(task), size) if row["observer"] == name)
        for size in budgets
    }
    targets = effect_targets(task)
    slices = [
        [
            size,
            figure_cell(row["prediction"]["mae"], row["prediction"]["mae_interval"], 3),
            *(figure_cell(p["loss"], p["loss_interval"], 2) for p in row["decision"]["by_target"]),
        ]
        for size, row in rows.items()
    ]
    columns = ["Measurements", "MAE", *(f"Loss at target {words.short(t)}" for t in targets)]
    largest = budgets[-1]
    return join(
        tag("h2", "By measurement budget and target"),
        table("Results by measurement budget and target", columns, slices),
        prediction_key(rows[largest]) is not None and _scatter(task, largest, name),
        tag("h2", "Worst choices"),
        tag(
            "p",
            f"With {largest} measurements, the pools where it lost most to the oracle.",
            class_="small",
        ),
        _worst_choices(task, _predictions(task)[largest][name]),
    )


def _at_target(row: Json, target: int) -> Json:
    if target < 0:
        return row
    part = row["decision"]["by_target"][target]
    return {**row, "decision": part, "rank": part.get("rank"), "minus": {}}


def _setting(task: Task, budget: int, target: int) -> Html:
    edits = load_edits(task)
    aims = [words.short(value) for value in edits.targets]
    aim = aims[target] if target >= 0 else f"{words.listed(aims)} in turn"
    floor = task.notes.get("noise_floor", {}).get("mae")
    return notice(
        f"Each observer sees {budget} measurements and predicts {len(edits.ids)} edits. In each of "
        f"{len(edits.pools)} pools the rule picks one, aiming for an effect of {aim}.",
        floor is not None
        and f" Noise floor: measuring those same edits on the fit prompts "
        f"has an MAE of {words.number(floor)}.",
    )


@once_per_task
def _scatters(task: Task) -> Callable[..., Html]:
    """Kept, since a scatter is slow to draw and the same for every target."""
    return cache(partial(_scatter, task))


def _scatter(task: Task, budget: int, *names: str) -> Html:
    """Predicted against measured. The last observer is drawn on top, and heads the title."""
    by_name = {row["observer"]: row for row in rows_at(task_results(task), budget)}
    rows = [by_name[name] for name in names]
    measured, colours = load_edits(task).effects, task_palette(task)
    ends = [min(measured), max(measured)]
    series = [
        Series(
            row["title"],
            measured,
            _predictions(task)[budget][row["observer"]].effects or (),
            colours[row["observer"]],
            "points",
        )
        for row in rows
    ]
    errors = [words.number(row["prediction"]["mae"], 2) for row in rows]
    title = f"{rows[-1]['title']} is off by {errors[-1]} on average"
    if len(rows) > 1:
        title += f"; {rows[0]['title']}, the least accurate, by {errors[0]}"
    series.append(Series("Exact", ends, ends))
    axes = Axis("Measured effect"), Axis("Predicted effect")
    return figure(Chart(title, *axes, series, note="One dot an edit."))


_CURVES = (("prediction", "mae", "Prediction error (MAE)"), ("decision", "loss", "Loss"))


def _learning_curve(
    task: Task,
    by_budget: Mapping[int, Sequence[Json]],
    shown: Sequence[str],
    part: str,
    key: str,
    label: str,
) -> Html:
    budgets, colours = list(by_budget), task_palette(task)
    named = [{row["observer"]: row for row in rows} for rows in by_budget.values()]
    titles = {name: row["title"] for rows in named for name, row in rows.items()}
    series = [
        Series(
            titles[name],
            budgets,
            [rows[name][part][key] if name in rows else None for rows in named],
            colours.get(name),
            "dots" if name in colours else "dashed",
        )
        for name in (*shown, ORACLE, NO_ACTION)
    ]
    series = [line for line in series if line.points()]
    points = [point for line in series if line.colour is not None for point in line.points()]
    first, last = (
        words.number(min((y for x, y in points if x == budget), default=None), 2)
        for budget in (budgets[0], budgets[-1])
    )
    title = (
        f"From {budgets[0]} to {budgets[-1]} measurements, the least "
        f"{'error' if key == 'mae' else 'loss'} goes from {first} to {last}"
    )
    return figure(Chart(title, Axis("Measurements", log=True, ticks=budgets), Axis(label), series))


def _worst_choices(task: Task, predicted: EffectPredictions) -> Html:
    edits, heads = load_edits(task), task.settings["heads"]

    def named(choice: Choice) -> str:
        masks = (edits.masks[edit] for edit in choice)
        sets = (
            " ".join(h for h, bit in zip(heads, mask, strict=False) if bit == "1") for mask in masks
        )
        return " or ".join(sets) or "Nothing"

    def mean(values: Sequence[float] | None, choice: Choice) -> str:
        total = math.fsum(values[edit] for edit in choice) if values else None
        return words.number(total and total / len(choice), 2)

    chosen, best = choose(edits, predicted.misses), choose(edits, edits.losses)
    cases = [
        (choice_loss(edits, target, own), choice_loss(edits, target, ideal), target, own)
        for target in range(len(edits.targets))
        for own, ideal in zip(chosen[target], best[target], strict=True)
    ]
    rows = [
        [
            named(own),
            words.short(edits.targets[target]),
            mean(predicted.effects, own),
            mean(edits.effects, own),
            words.number(loss, 2),
            words.number(least, 2),
        ]
        for loss, least, target, own in sorted(cases, key=lambda case: case[1] - case[0])
    ]
    columns = ("Heads switched off", "Target", "Predicted", "Measured", "Loss", "Oracle’s loss")
    return table("Worst choices", columns, rows[:CHOICES_SHOWN])
