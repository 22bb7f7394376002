"""A control board in each condition, and an entry's conditions and worst episodes."""

import math
from collections.abc import Callable, Mapping, Sequence

from ..scoring import words
from ..scoring.board import board_rows, official_rows, rows_at, task_results
from ..scoring.control.certificate import agreement, certificate_pairs
from ..scoring.control.design import SYSTEMS, Condition, read_design
from ..scoring.control.kind import condition_rows, saved_trajectories
from ..scoring.control.metrics import episode_figures
from ..scoring.control.system import dot
from ..scoring.control.trajectories import Trajectory
from ..scoring.entries import load_entries
from ..scoring.files import Json
from ..scoring.kinds import NO_ACTION, ORACLE
from ..scoring.task import Task
from .chart import Chart, Series, figure
from .colours import task_palette
from .control_episode import episode_chart, episode_link
from .controls import Control, State
from .html import Html, figure_cell, join, notice, table, tag
from .scales import Axis
from .standings import BoardView, Column, entries_in

ALL_CONDITIONS = "all"
EPISODES_SHOWN = 8


def controls(task: Task) -> list[Control]:
    titles = {condition.name: condition.title for condition in read_design(task).conditions}
    options = {ALL_CONDITIONS: "All (official)", **titles}
    return [Control("condition", "Condition", options, ALL_CONDITIONS)] if len(titles) > 1 else []


def board(task: Task, state: State, shown: Sequence[str]) -> BoardView:
    design, picked = read_design(task), state.get("condition", ALL_CONDITIONS)
    if picked == ALL_CONDITIONS:
        rows, drawn = rows_at(task_results(task), None), design.conditions[0]
    else:
        cards = {name: entry.card for name, entry in load_entries(task).items()}
        runs = {name: saved_trajectories(task, name) for name in cards}
        scored = condition_rows(task, runs, task_results(task)["resamples"], picked)
        rows, drawn = board_rows(scored, cards), design.condition(picked)
    if design.system == "analytic":
        charts = [collateral_chart(task, shown, along) for along in ("overlap", "interaction")]
    else:
        charts = [approach_chart(task, drawn, shown), certificate_chart(task, drawn, shown)]
    charts.append(_typical_episode(task, picked, rows))
    columns = [
        Column("Ends off by", "final_error", 2),
        Column("Believes", "reported_final_error", 2),
        Column(task.settings["collateral"], "collateral", 3),
    ]
    return BoardView(rows, columns, _setting(task, picked), charts)


def entry(task: Task, name: str) -> Html:
    design, runs = read_design(task), saved_trajectories(task, name)
    slices = [
        [
            design.condition(condition).title,
            words.number(part["mae"]),
            figure_cell(part["loss"], part["loss_interval"], 3),
            figure_cell(part["collateral"], part["collateral_interval"], 3),
            words.percent(part["false_success_share"], 0),
            words.percent(part["diverged_share"], 0),
        ]
        for condition, part in by_condition(task, name).items()
    ]
    found = {
        episode: episode_figures(episode, runs[episode.episode_id], design.tolerance)
        for episode in design.episodes
    }
    worst = sorted(found, key=lambda episode: -found[episode]["loss"])[:EPISODES_SHOWN]
    viewer = f"../../../../practice/{task.name}/"
    cases = [
        [
            tag("a", episode.input, href=viewer + episode_link(task, episode, name)),
            f"{design.condition(episode.condition).title}; {episode.group_id}",
            words.number(episode.setpoint, 2),
            words.number(runs[episode.episode_id].estimates[-1], 2),
            words.number(runs[episode.episode_id].values[-1], 2),
            words.number(found[episode]["loss"], 2),
        ]
        for episode in worst
    ]
    headings = [
        "Condition",
        "MAE",
        "Loss",
        task.settings["collateral"],
        "False success",
        "Diverged",
    ]
    return join(
        tag("h2", "By condition"),
        table("Results by condition", headings, slices),
        tag(
            "p",
            f"A false success is an episode whose estimate ends within {design.tolerance:g} of the "
            "setpoint while the true value does not.",
            class_="small",
        ),
        tag("h2", "Worst episodes"),
        episode_chart(task, worst[0], runs[worst[0].episode_id]),
        table(
            "Worst episodes",
            ["Input", "Where", "Setpoint", "Last estimate", "Last true value", "Loss"],
            cases,
            numeric_from=2,
        ),
    )


def by_condition(task: Task, name: str) -> dict[str, Json]:
    return {
        part["condition"]: part for part in official_rows(task)[name]["decision"]["by_condition"]
    }


def approach_chart(task: Task, condition: Condition, shown: Sequence[str]) -> Html:
    """The mean true distance from the setpoint at each step, beside what observers report."""
    episodes = [one for one in read_design(task).episodes if one.condition == condition.name]
    weights = [episode.weight for episode in episodes]
    steps = range(condition.steps + 1)

    def distances(name: str, series: Callable[[Trajectory], Sequence[float]]) -> list[float]:
        runs = saved_trajectories(task, name)
        paths = [
            [abs(value - episode.setpoint) for value in series(runs[episode.episode_id])]
            for episode in episodes
        ]
        return [dot(weights, step) / math.fsum(weights) for step in zip(*paths, strict=True)]

    rows, colours = official_rows(task), task_palette(task)
    true = {name: distances(name, lambda run: run.values) for name in (*shown, ORACLE, NO_ACTION)}
    believed = max(distances(name, lambda run: run.estimates)[-1] for name in shown)
    ends = sorted(true[name][-1] for name in shown)
    top = min(max(map(max, true.values())), 2 * true[NO_ACTION][0])
    title = (
        f"Every observer believes it ends within {words.number(believed, 3)} of the setpoint; "
        f"the true distances run from {words.number(ends[0], 2)} to {words.number(ends[-1], 2)}"
    )
    series = [Series(rows[name]["title"], steps, true[name], colours.get(name)) for name in true]
    cut = " Lines that leave the chart are in its table." * (ends[-1] > top)
    y = Axis("True distance from the setpoint", 0, 1.05 * top)
    note = f"{condition.title}; means over {len(episodes)} episodes.{cut}"
    return figure(
        Chart(title, Axis("Step", ticks=steps[:: 1 + len(steps) // 7]), y, series, (), note)
    )


def certificate_chart(task: Task, condition: Condition, shown: Sequence[str]) -> Html:
    design, rows, colours = read_design(task), official_rows(task), task_palette(task)
    pairs = {
        name: certificate_pairs(design, saved_trajectories(task, name), condition.name)
        for name in shown
    }
    every = [pair for listed in pairs.values() for pair in listed]
    fit = agreement(every)
    if fit.correlation is None:
        return Html()
    stride = 1 + len(every) // 200 * 2  # odd, so that it doesn't keep to one setpoint
    series = [
        Series(
            rows[name]["title"],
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
        "The certificate, known before the first edit, correlates "
        f"{words.number(fit.correlation, 2)} with the real final error"
    )
    apart = [r for listed in pairs.values() if (r := agreement(listed).correlation) is not None]
    note = (
        f"{condition.title}; {fit.episodes:,} runs"
        + f", one in {stride} drawn" * (stride > 1)
        + ". On the dashed line the two agree."
    )
    if len(apart) > 1:
        note += f" Observer by observer it is {words.span([min(apart), max(apart)], 2)}."
    series.append(Series("Exact", ends, ends, labelled=False))
    return figure(Chart(title, Axis("Certified error"), Axis("Real final error"), series, (), note))


def collateral_chart(task: Task, shown: Sequence[str], along: str) -> Html:
    """The analytic task's collateral as `along`, overlap or interaction, varies alone."""
    places = analytic_places(task)
    fixed = "interaction" if along == "overlap" else "overlap"
    lines: dict[float, dict[float, str]] = {}
    for condition, place in places.items():
        lines.setdefault(place[fixed], {})[place[along]] = condition
    held, line = max(lines.items(), key=lambda item: len(item[1]))
    across, rows, colours = sorted(line), official_rows(task), task_palette(task)
    moved = {
        name: [by_condition(task, name)[line[x]]["collateral"] for x in across] for name in shown
    }
    if len(across) < 2:
        return Html()

    def spread(at: int) -> str:
        values = [series[at] for series in moved.values()]
        return f"{words.number(min(values), 2)} to {words.number(max(values), 2)}"

    least = [min(shown, key=lambda name: round(moved[name][at], 2)) for at in (0, -1)]
    if along == "overlap" and least[0] != least[1]:
        title = "Which observer disturbs least depends on where the nuisance lies"
    else:
        title = (
            f"Collateral runs from {spread(0)} at {along} {across[0]:g}, "
            f"and from {spread(-1)} at {across[-1]:g}"
        )
    series = [Series(rows[n]["title"], across, moved[n], colours[n], "dots") for n in shown]
    axes = Axis(along.capitalize()), Axis(task.settings["collateral"], 0)
    return figure(Chart(title, *axes, series, note=f"At {fixed} {held:g}."))


def _typical_episode(task: Task, picked: str, rows: Sequence[Json]) -> Html:
    """The episode of median loss, for the observer with the median loss."""
    design, entries = read_design(task), entries_in(rows)
    middle = entries[(len(entries) - 1) // 2]
    runs = saved_trajectories(task, middle["observer"])
    condition = design.conditions[0].name if picked == ALL_CONDITIONS else picked
    episodes = sorted(
        (one for one in design.episodes if one.condition == condition),
        key=lambda one: episode_figures(one, runs[one.episode_id], design.tolerance)["loss"],
    )
    episode = episodes[len(episodes) // 2]
    about = f"{middle['title']}, in its episode of median loss. "
    return episode_chart(task, episode, runs[episode.episode_id], about)


def analytic_places(task: Task) -> Mapping[str, Json]:
    systems = {row["system_id"]: row for row in task.table(SYSTEMS).records()}
    return {one.condition: systems[one.system_id] for one in read_design(task).episodes}


def _setting(task: Task, picked: str) -> Html:
    episodes = [
        one for one in read_design(task).episodes if picked in (ALL_CONDITIONS, one.condition)
    ]
    groups = words.counted(len({one.group_id for one in episodes}), task.settings["group"])
    return notice(
        f"{len(episodes):,} episodes over {groups}. Prediction is the estimate’s error before any "
        "edit. Loss is the squared true distance from the setpoint once the editing starts. “Ends "
        "off by” is the last true distance, and “believes” is what the observer takes it to be."
    )
