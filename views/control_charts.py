"""The charts of a control board: the approach to the setpoint, the certificate, and collateral."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from ..scoring import words
from ..scoring.storage.files import Json
from ..scoring.tasks.control.certificate import agreement, certificate_pairs
from ..scoring.tasks.control.design import SYSTEMS, Condition, read_design
from ..scoring.tasks.control.kind import saved_trajectories
from ..scoring.tasks.control.results import ConditionDecision, control_board
from ..scoring.tasks.control.system import dot
from ..scoring.tasks.kinds import NO_ACTION, ORACLE
from ..scoring.tasks.task import Task, once_per_task
from .chart import Chart, Series
from .colours import task_palette
from .scales import Axis
from .standings import observer_line


def by_condition(task: Task, name: str) -> dict[str, ConditionDecision]:
    return {part.condition: part for part in control_board(task)[name].decision.by_condition}


def step_axis(steps: range) -> Axis:
    return Axis("Step", ticks=steps[:: 1 + len(steps) // 7])


def approach_chart(task: Task, condition: Condition, shown: Sequence[str]) -> Chart:
    """The mean true distance from the setpoint at each step."""
    episodes = sum(one.condition == condition.name for one in read_design(task).episodes)
    steps, distances = range(condition.steps + 1), _distances_of(task)
    rows, colours = control_board(task), task_palette(task)
    true = {name: distances(condition.name, name) for name in (*shown, ORACLE, NO_ACTION)}
    ends = sorted(true[name][-1] for name in shown)
    top = min(max(map(max, true.values())), 2 * true[NO_ACTION][0])
    title = f"The best observer stops {words.number(ends[0], 2)} from the setpoint"
    if len(ends) > 1:
        title += f", and the worst stops {words.number(ends[-1], 2)} from it"
    series = [observer_line(rows[name], steps, true[name], colours) for name in true]
    y = Axis("True distance from the setpoint", 0, 1.05 * top)
    note = f"{condition.title}. Each line is the mean of {episodes} episodes."
    if ends[-1] > top:
        note += " Lines that leave the chart are in its table."
    return Chart(title, step_axis(steps), y, series, (), note)


@once_per_task
def _distances_of(task: Task) -> Callable[[str, str], list[float]]:
    @cache
    def distances(condition: str, name: str) -> list[float]:
        episodes = [one for one in read_design(task).episodes if one.condition == condition]
        weights, runs = [one.weight for one in episodes], saved_trajectories(task, name)
        paths = [[abs(v - one.setpoint) for v in runs[one.episode_id].values] for one in episodes]
        return [dot(weights, step) / math.fsum(weights) for step in zip(*paths, strict=True)]

    return distances


def certificate_chart(task: Task, condition: Condition, shown: Sequence[str]) -> Chart | None:
    design, rows, colours = read_design(task), control_board(task), task_palette(task)
    pairs = {
        name: certificate_pairs(design, saved_trajectories(task, name), condition.name)
        for name in shown
    }
    every = [pair for listed in pairs.values() for pair in listed]
    fit = agreement(every)
    if fit.correlation is None:
        return None
    stride = 1 + len(every) // 200 * 2  # odd, so that it doesn't keep to one setpoint
    series = [
        Series(
            rows[name].title,
            [certified for certified, _ in listed[::stride]],
            [real for _, real in listed[::stride]],
            colours[name],
            "points",
            labelled=False,
        )
        for name, listed in pairs.items()
    ]
    ends = [min(real for _, real in every), max(real for _, real in every)]
    title = (
        "A formula predicts the final error before any edit, with a correlation of "
        f"{words.number(fit.correlation, 2)}"
    )
    apart = [r for listed in pairs.values() if (r := agreement(listed).correlation) is not None]
    drawn = f", and one in {stride} is drawn" if stride > 1 else ""
    note = f"{condition.title}. There are {fit.episodes:,} runs{drawn}."
    note += " On the dashed line, the formula (called the certificate) is exactly right."
    if len(apart) > 1:
        span = words.span([min(apart), max(apart)], 2)
        note += f" For single observers, the correlation runs from {span}."
    series.append(Series("Exact", ends, ends, labelled=False))
    return Chart(title, Axis("Predicted final error"), Axis("Real final error"), series, (), note)


def collateral_chart(task: Task, shown: Sequence[str], along: str) -> Chart | None:
    """The analytic task's collateral as `along`, overlap or interaction, varies alone."""
    places = analytic_places(task)
    fixed = "interaction" if along == "overlap" else "overlap"
    lines: dict[float, dict[float, str]] = {}
    for condition, place in places.items():
        lines.setdefault(place[fixed], {})[place[along]] = condition
    held, line = max(lines.items(), key=lambda item: len(item[1]))
    across, rows, colours = sorted(line), control_board(task), task_palette(task)
    moved = {name: [by_condition(task, name)[line[x]].collateral for x in across] for name in shown}
    if len(across) < 2:
        return None

    def spread(at: int) -> str:
        values = [series[at] for series in moved.values()]
        return " to ".join(dict.fromkeys(words.number(end(values), 2) for end in (min, max)))

    least = [min(shown, key=lambda name: round(moved[name][at], 2)) for at in (0, -1)]
    if along == "overlap" and least[0] != least[1]:
        title = "Which observer has the least side effect depends on the overlap"
    else:
        title = (
            f"The side effect is {spread(0)} when the {along} is {across[0]:g}, "
            f"and {spread(-1)} when it is {across[-1]:g}"
        )
    series = [Series(rows[n].title, across, moved[n], colours[n], "dots") for n in shown]
    axes = Axis(along.capitalize()), Axis(task.settings["collateral"], 0)
    return Chart(title, *axes, series, note=f"The {fixed} is held at {held:g}.")


def analytic_places(task: Task) -> Mapping[str, Json]:
    systems = {row["system_id"]: row for row in task.table(SYSTEMS).records()}
    return {one.condition: systems[one.system_id] for one in read_design(task).episodes}
