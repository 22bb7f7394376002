"""A board in any setting, and the check that its figures follow from its files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from typing import Protocol, cast

from markupsafe import Markup

from ..scoring.storage.files import parse_json_object
from ..scoring.tasks.board import check_results, results_of
from ..scoring.tasks.kinds import kind_of
from ..scoring.tasks.task import Task
from .chart import Chart
from .colours import task_palette
from .pickers import Control, State
from .rendering import Regions, macros, render_regions
from .standings import ACCESS_LABELS, BoardRow, BoardView, board_tables, by_loss
from .verdict import orders_chart, verdict

EVERY_LEVEL = "all"


class KindViews(Protocol):
    """The functions of `views/<kind>.py`."""

    def controls(self, task: Task) -> Sequence[Control]:
        """The board's settings. Their defaults are the official setting."""

    def board(self, task: Task, state: State, shown: Sequence[str]) -> BoardView:
        """Every control has a valid value in `state`. Charts draw the `shown` entries."""


def views_of(task: Task) -> KindViews:
    return cast(
        KindViews, import_module(".search" if task.searches else f".{task.kind}", __package__)
    )


def controls(task: Task) -> list[Control]:
    found = list(views_of(task).controls(task)) if task.rescorable else []
    present = {row.access for row in _all_rows(task)}
    levels = {level: label for level, label in ACCESS_LABELS.items() if level in present}
    if len(levels) > 1:
        found.append(Control("access", "Access", {EVERY_LEVEL: "All", **levels}, EVERY_LEVEL))
    return found


def view_of(task: Task, state: State) -> BoardView:
    state = {control.name: control.value(state) for control in controls(task)}
    access = state.get("access", EVERY_LEVEL)
    kept = [row for row in by_loss(_all_rows(task)) if access in (EVERY_LEVEL, row.access)]
    shown = list(dict.fromkeys(row.observer for row in kept))
    view = (
        views_of(task).board(task, state, shown) if task.rescorable else BoardView(_all_rows(task))
    )
    return replace(view, rows=[row for row in view.rows if row.reference or row.observer in shown])


def render(task: Task, state: State) -> Regions:
    view, colours = view_of(task, state), task_palette(task)
    return render_regions(
        "regions/board.html",
        setting_line=view.setting,
        line_charts=[_drawn(chart) for chart in view.charts if chart],
        verdict=verdict(view.rows),
        among=_filter_label(task, state),
        opens=task.rescorable,
        tables=board_tables(view, colours, "entries/") if view.rows else None,
        orders=orders_chart(view.rows, colours),
    )


def rescore(task: Task, published: bytes) -> Regions:
    """Score every entry again, intervals included, and compare with the published results."""
    stored = parse_json_object(published, "results.json")
    check_results(task, stored)
    return render_regions(
        "regions/rescored.html",
        files=len(stored["files"]),
        entries=len({row.observer for row in by_loss(_all_rows(task))}),
        tolerance=kind_of(task).tolerance,
    )


def _filter_label(task: Task, state: State) -> str:
    levels = [control.value(state) for control in controls(task) if control.name == "access"]
    return ACCESS_LABELS.get(levels[0], "") if levels else ""


@lru_cache(maxsize=32)
def _drawn(chart: Chart) -> Markup:
    """Most settings leave some of a board's charts as they were, and a scatter is slow to draw."""
    return Markup(macros("charts.html").line_chart(chart))


def _all_rows(task: Task) -> list[BoardRow]:
    return [row for board in results_of(task).boards for row in board.rows]
