"""A control board in each condition."""

from collections.abc import Sequence

from ..scoring import words
from ..scoring.tasks.board import rank_rows, results_of
from ..scoring.tasks.control.design import Condition, read_design
from ..scoring.tasks.control.kind import condition_rows, saved_trajectories
from ..scoring.tasks.control.metrics import episode_figures
from ..scoring.tasks.control.results import control_board
from ..scoring.tasks.entries import load_entries
from ..scoring.tasks.task import Task
from .chart import Chart
from .control_charts import approach_chart, certificate_chart, collateral_chart
from .control_episode import episode_chart
from .pickers import Control, State
from .rendering import macros
from .standings import BoardRow, BoardView, FigureColumn, by_loss

ALL_CONDITIONS = "all"


def controls(task: Task) -> list[Control]:
    titles = {condition.name: condition.title for condition in read_design(task).conditions}
    options = {ALL_CONDITIONS: "All (official)", **titles}
    return [Control("condition", "Condition", options, ALL_CONDITIONS)] if len(titles) > 1 else []


def board(task: Task, state: State, shown: Sequence[str]) -> BoardView:
    design, picked = read_design(task), state.get("condition", ALL_CONDITIONS)
    rows: Sequence[BoardRow] = control_board(task).rows
    condition = design.conditions[0]
    if picked != ALL_CONDITIONS:
        cards = {name: entry.card for name, entry in load_entries(task).items()}
        runs = {name: saved_trajectories(task, name) for name in cards}
        scored = condition_rows(task, runs, results_of(task).resamples, picked)
        rows, condition = rank_rows(scored, cards), design.condition(picked)
    if design.system == "analytic":
        charts = [collateral_chart(task, shown, along) for along in ("overlap", "interaction")]
    else:
        charts = [
            approach_chart(task, condition, shown),
            certificate_chart(task, condition, shown),
        ]
    charts.append(_typical_episode(task, condition, [r for r in rows if r.observer in shown]))
    columns = [
        FigureColumn("Ends off by", lambda row: (row.decision.final_error, None), 2),
        FigureColumn("Believes", lambda row: (row.decision.reported_final_error, None), 2),
        FigureColumn(
            task.settings["collateral"],
            lambda row: (row.decision.collateral, row.decision.collateral_interval),
            3,
        ),
    ]
    episodes = [one for one in design.episodes if picked in (ALL_CONDITIONS, one.condition)]
    groups = words.counted(len({one.group_id for one in episodes}), task.settings["group"])
    setting = macros("settings.html").control(len(episodes), groups, task.settings["collateral"])
    return BoardView(rows, columns, setting, charts)


def _typical_episode(task: Task, condition: Condition, rows: Sequence[BoardRow]) -> Chart:
    """The episode of median loss, for the observer with the median loss."""
    design, entries = read_design(task), by_loss(rows)
    middle = entries[(len(entries) - 1) // 2]
    runs = saved_trajectories(task, middle.observer)
    episodes = sorted(
        (one for one in design.episodes if one.condition == condition.name),
        key=lambda one: episode_figures(one, runs[one.episode_id], design.tolerance)["loss"],
    )
    episode = episodes[len(episodes) // 2]
    about = f"This is a typical episode of “{middle.title}”. "
    return episode_chart(task, episode, runs[episode.episode_id], about)
