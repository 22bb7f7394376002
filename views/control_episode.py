"""One episode of a control task: picking it, running a visitor's observer on it, and drawing it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from urllib.parse import urlencode

from ..scoring import words
from ..scoring.tasks.control.certificate import certified_error
from ..scoring.tasks.control.contract import ControlObserver
from ..scoring.tasks.control.design import Episode, read_design
from ..scoring.tasks.control.kind import as_observer, saved_trajectories
from ..scoring.tasks.control.metrics import episode_figures
from ..scoring.tasks.control.results import control_board
from ..scoring.tasks.control.running import shipped_systems, steer
from ..scoring.tasks.control.trajectories import Trajectory
from ..scoring.tasks.kinds import NO_ACTION, ORACLE
from ..scoring.tasks.observer import blamed_on, load_observer
from ..scoring.tasks.task import Task, once_per_task
from .chart import Chart, Series
from .control_charts import step_axis
from .pickers import Control, State
from .rendering import Regions, render_regions
from .scales import Axis
from .standings import YOURS

TRUE_COLOUR, ESTIMATE_COLOUR = 5, 0
FILE = "observer.py"
OPENING = {"analytic": "first-order", "transformer": "lifted", "steering": "ridge-probe"}


@once_per_task
def _grid(task: Task) -> dict[str, dict[str, list[list[Episode]]]]:
    """Episodes by condition, then group, then input, then setpoint."""
    named: dict[tuple[str, str], dict[str, list[Episode]]] = defaultdict(lambda: defaultdict(list))
    for episode in read_design(task).episodes:
        named[episode.condition, episode.group_id][episode.input].append(episode)
    grid: dict[str, dict[str, list[list[Episode]]]] = defaultdict(dict)
    for (condition, group), by_input in named.items():
        grid[condition][group] = list(by_input.values())
    return grid


@once_per_task
def pickers(task: Task) -> list[Control]:
    """The first is the observer. They open on the baseline nearest to the editor's example."""
    design, board = read_design(task), control_board(task)
    titles = {row.observer: row.title for row in board.rows if row.observer != NO_ACTION}
    nearest = OPENING[design.system]
    opening = board[nearest] if nearest in board else board.entries[0]
    # Without an interaction, the analytic task's observers are all alike.
    condition = design.conditions[0].name
    if design.system == "analytic":
        condition = max(opening.decision.by_condition, key=lambda part: part.mae or 0).condition
    groups = _grid(task)[condition]
    inputs = next(iter(groups.values()))
    shared = all(other[0][0].input == inputs[0][0].input for other in groups.values())
    input_names = [
        one[0].input if shared else f"Prompt {number}" for number, one in enumerate(inputs, 1)
    ]
    offsets = [
        f"Start {one.setpoint - one.start_value:+.2f}".replace("-", "−") for one in inputs[0]
    ]
    return [
        Control("observer", "Observer", titles, opening.observer),
        Control("condition", "Condition", {c.name: c.title for c in design.conditions}, condition),
        _numbered("group", task.settings["group"].capitalize(), list(groups)),
        _numbered("input", "Input", input_names),
        _numbered("setpoint", "Setpoint", offsets),
    ]


def picked(task: Task, state: State) -> Episode:
    _, condition, group, given, setpoint = (control.value(state) for control in pickers(task))
    groups = list(_grid(task)[condition].values())
    inputs = groups[int(group) - 1]
    return inputs[(int(given) - 1) % len(inputs)][int(setpoint) - 1]


def episode_link(task: Task, episode: Episode, observer: str) -> str:
    """The query that opens this episode on the task's practice page."""
    groups = _grid(task)[episode.condition]
    inputs = groups[episode.group_id]
    same_input = next(listed for listed in inputs if episode in listed)
    places = (
        list(groups).index(episode.group_id),
        inputs.index(same_input),
        same_input.index(episode),
    )
    values = (observer, episode.condition, *(place + 1 for place in places))
    return "?" + urlencode({c.name: value for c, value in zip(pickers(task), values, strict=True)})


def worst_episodes(
    task: Task, runs: Mapping[str, Trajectory], count: int
) -> list[tuple[Episode, float]]:
    """Each with its loss, from the largest down."""
    design = read_design(task)
    losses = [
        (episode, episode_figures(episode, runs[episode.episode_id], design.tolerance)["loss"])
        for episode in design.episodes
    ]
    return sorted(losses, key=lambda pair: -pair[1])[:count]


def prepare(task: Task, state: State) -> None:
    """Read what the picked episode needs, ahead of the first run."""
    episode = picked(task, state)
    shipped_systems(task)(episode.system_id).start([episode.input])
    saved_trajectories(task, ORACLE)


def draw(task: Task, state: State, source: str | None = None, run: int = 0) -> Regions:
    """The picked episode. `source` is the code that the visitor last ran; `run` counts runs."""
    design, episode = read_design(task), picked(task, state)
    if state.get("observer") != YOURS:
        runs = saved_trajectories(task, pickers(task)[0].value(state))
    elif source is None:
        return render_regions("regions/episode.html", chart=None)
    else:
        runs = steer(design, shipped_systems(task), _observer(source, run), episodes=[episode])
    trajectory = runs[episode.episode_id]
    return render_regions(
        "regions/episode.html",
        task=task,
        chart=episode_chart(task, episode, trajectory),
        figures=episode_figures(episode, trajectory, design.tolerance),
        certified=certified_error(episode, trajectory, design.condition(episode.condition)),
    )


def episode_chart(task: Task, episode: Episode, trajectory: Trajectory, about: str = "") -> Chart:
    steps = range(len(trajectory.values))
    oracle = saved_trajectories(task, ORACLE)[episode.episode_id]
    series = [
        Series("Setpoint", steps, [episode.setpoint] * len(steps)),
        Series("Oracle", steps, oracle.values, mode="dotted"),
        Series("Estimate", steps, trajectory.estimates, ESTIMATE_COLOUR),
        Series("True value", steps, trajectory.values, TRUE_COLOUR, "dots"),
    ]
    axes = step_axis(steps), Axis(task.settings["value"])
    note = f"{about}The input is “{episode.input}” ({episode.group_id})."
    return Chart(_outcome(task, episode, trajectory), *axes, series, note=note)


@lru_cache(maxsize=1)
def _observer(source: str, run: int) -> ControlObserver:
    """Loaded afresh for each run, and kept while the pickers move."""
    with blamed_on(FILE):
        return as_observer(load_observer(source, FILE))


def _outcome(task: Task, episode: Episode, trajectory: Trajectory) -> str:
    if trajectory.diverged_at is not None:
        return f"The loop diverged, and was stopped at step {trajectory.diverged_at}"
    tolerance = read_design(task).tolerance
    figures = episode_figures(episode, trajectory, tolerance)
    real, believed = (
        words.number(figures[key], 2) for key in ("final_error", "reported_final_error")
    )
    if figures["false_success_share"]:
        return f"The observer reports success, but the true value ends {real} from the setpoint"
    if figures["final_error"] <= tolerance:
        return (
            f"It arrives, within {real} of the setpoint. The observer believes it is {believed} off"
        )
    return f"It stops {real} from the setpoint. The observer believes it is {believed} off"


def _numbered(name: str, label: str, titles: Sequence[str]) -> Control:
    return Control(name, label, {str(at): title for at, title in enumerate(titles, 1)}, "1")
