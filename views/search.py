"""A search board, whose main picture is loss against the measurements used."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from ..scoring import words
from ..scoring.tasks.entries import load_entries
from ..scoring.tasks.kinds import ORACLE
from ..scoring.tasks.search.data import cube_on_fit
from ..scoring.tasks.search.record import Search
from ..scoring.tasks.search.worth import RANDOM
from ..scoring.tasks.task import Task
from . import effect
from .chart import Chart, Marker, Series
from .colours import task_palette
from .pickers import State
from .rendering import macros
from .scales import Axis
from .standings import PREDICTION, BoardRow, BoardView, by_loss, by_prediction, observer_line

# Families of baselines that only the table shows: their losses would squeeze the rest together.
NOT_DRAWN = ("ridge", "rule")

controls = effect.controls


def board(task: Task, state: State, shown: Sequence[str]) -> BoardView:
    budget, by_budget = int(state["measurements"]), effect.rows_by_budget(task, state, shown)
    setting = macros("settings.html").search(
        budget,
        2 ** len(task.settings["heads"]),
        effect.aims_of(task, state),
        task.settings["searches_per_target"],
        _loss_chart(task, by_budget, budget),
    )
    charts = []
    if by_prediction(by_budget[budget]):
        label = "Prediction error (MAE)"
        charts.append(effect.learning_curve(task, by_budget, PREDICTION, "error", label))
    return BoardView(by_budget[budget], [effect.REGRET], setting, charts)


def _loss_chart(
    task: Task, by_budget: Mapping[int, Sequence[BoardRow]], current: int
) -> Chart | None:
    budgets, colours = list(by_budget), task_palette(task)
    found = [{row.observer: row for row in rows} for rows in by_budget.values()]
    if not (leaders := by_loss(found[0].values())):
        return None
    entries = load_entries(task).items()
    left_out = {name for name, one in entries if one.card.get("observer_family") in NOT_DRAWN}
    drawn = {
        name: row
        for rows in found
        for name, row in rows.items()
        if name == ORACLE or not (row.reference or name in left_out)
    }
    lines = [
        observer_line(
            row,
            budgets,
            [at[name].decision.loss if name in at else None for at in found],
            colours,
            "dots",
        )
        for name, row in drawn.items()
    ]
    best = leaders[0]
    title = f"With {budgets[0]} measurements, “{best.title}” loses least: {_loss(best)}"
    if RANDOM in found[-1] and best.observer != RANDOM:
        title += f". Measuring {budgets[-1]} edits at random loses {_loss(found[-1][RANDOM])}"
    axes = Axis("Measurements used", log=True, ticks=budgets), Axis("Loss on the test prompts")
    note = "Lower is better. The table below has every observer, with its interval."
    return Chart(title, *axes, lines, [Marker(current, current=True)], note)


def _loss(row: BoardRow) -> str:
    return words.number(row.decision.loss, 2)


def steps_chart(task: Task, name: str, search: Search) -> Chart | None:
    """What each measurement of one search showed."""
    cube, colour = cube_on_fit(task), task_palette(task)[name]
    losses = [cube.losses[search.target][mask] for mask in search.measured]
    if not losses:
        return None
    steps, least = range(1, len(losses) + 1), cube.losses[search.target][cube.best(search.target)]
    best_so_far = list(accumulate(losses, min))
    series = [
        Series("Each mask", steps, losses, colour, "points", labelled=False),
        Series("Best so far", steps, best_so_far, colour),
        Series("Best of all masks", steps, [least] * len(losses), mode="dotted"),
    ]
    title = (
        f"In its first search, which aims at {words.short(search.target)}, measurement "
        f"{losses.index(min(losses)) + 1} of {len(losses)} is the best"
    )
    axes = Axis("Measurement"), Axis("Loss on the fit prompts", log=True)
    return Chart(title, *axes, series, note="Each dot is a measurement.")
