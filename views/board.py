"""A board in any setting, and the check that its figures follow from its files."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Protocol, cast

from ..scoring import words
from ..scoring.board import check_results, task_results, tolerance_of
from ..scoring.files import Json, parse_json_object
from ..scoring.task import Task
from .colours import task_palette
from .controls import Control, State
from .html import Html, Regions, join, tag
from .standings import (
    ACCESS_LABELS,
    BoardView,
    entries_in,
    orders_chart,
    standings_table,
    verdict,
)

EVERY_LEVEL = "all"


class KindViews(Protocol):
    """The functions of `views/<kind>.py`."""

    def controls(self, task: Task) -> Sequence[Control]:
        """The board's settings. Their defaults are the official setting."""

    def board(self, task: Task, state: State, shown: Sequence[str]) -> BoardView:
        """Every control has a valid value in `state`. Charts draw the `shown` entries."""

    def entry(self, task: Task, name: str) -> Html:
        """An entry's slices and worst cases."""


def views_of(task: Task) -> KindViews:
    return cast(KindViews, import_module(f".{task.kind}", __package__))


def controls(task: Task) -> list[Control]:
    found = list(views_of(task).controls(task)) if task.rescorable else []
    present = {row["access"] for row in _all_rows(task)}
    levels = {level: label for level, label in ACCESS_LABELS.items() if level in present}
    if len(levels) > 1:
        found.append(Control("access", "Access", {EVERY_LEVEL: "All", **levels}, EVERY_LEVEL))
    return found


def view_of(task: Task, state: State) -> BoardView:
    state = {control.name: control.value(state) for control in controls(task)}
    access = state.get("access", EVERY_LEVEL)
    kept = [row for row in entries_in(_all_rows(task)) if access in (EVERY_LEVEL, row["access"])]
    shown = list(dict.fromkeys(row["observer"] for row in kept))
    view = (
        views_of(task).board(task, state, shown) if task.rescorable else BoardView(_all_rows(task))
    )
    return replace(view, rows=[r for r in view.rows if r["reference"] or r["observer"] in shown])


def render(task: Task, state: State) -> Regions:
    view, colours = view_of(task, state), task_palette(task)
    charts = filter(None, (*view.charts[:1], orders_chart(view.rows, colours), *view.charts[1:]))
    return {
        "setting": view.setting,
        "answer": verdict(view.rows),
        "standings": standings_table(view, colours, "entries/") if view.rows else Html(),
        "charts": join(charts),
        **view.more,
    }


def rescore(task: Task, published: bytes) -> Html:
    """Score every entry again, intervals included, and compare with the published results."""
    stored = parse_json_object(published, "results.json")
    check_results(task, stored)
    entries = len({row["observer"] for row in entries_in(_all_rows(task))})
    return join(
        tag("strong", "Confirmed."),
        f" {words.counted(len(stored['files']), 'file')} match their SHA-256 hashes, and every "
        f"figure, interval and rank of {words.counted(entries, 'entry', 'entries')} came out "
        f"again, to a relative {tolerance_of(task):g}.",
    )


def _all_rows(task: Task) -> list[Json]:
    return [row for board in task_results(task)["boards"] for row in board["rows"]]
