"""One episode of a control task: picking it, running a visitor's observer on it, and drawing it."""

from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import urlencode

from ..scoring import words
from ..scoring.board import rows_at, task_results
from ..scoring.control.certificate import certified_error
from ..scoring.control.contract import ControlObserver
from ..scoring.control.design import Episode, read_design
from ..scoring.control.kind import as_observer, saved_trajectories
from ..scoring.control.metrics import episode_figures
from ..scoring.control.running import shipped_systems, steer
from ..scoring.control.trajectories import Trajectory
from ..scoring.errors import InputError
from ..scoring.kinds import NO_ACTION, ORACLE
from ..scoring.observer import blamed_on, load_observer
from ..scoring.task import Task, once_per_task
from .chart import Chart, Series, figure
from .controls import Control, State
from .html import Html, Regions, join, stats
from .scales import Axis

YOURS = "(yours)"
TRUE_COLOUR, ESTIMATE_COLOUR = 5, 0
FILE = "observer.py"
OPENING = {"analytic": "first-order", "transformer": "lifted", "steering": "ridge-probe"}

# The observer that the visitor last ran, so that the pickers can show it in other episodes.
_latest: dict[str, ControlObserver] = {}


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
    design, rows = read_design(task), rows_at(task_results(task), None)
    titles = {row["observer"]: row["title"] for row in rows if row["observer"] != NO_ACTION}
    entries = [row for row in rows if not row["reference"]]
    opening = next(
        (row for row in entries if row["observer"] == OPENING[design.system]), entries[0]
    )
    # Without an interaction, the analytic task's observers are all alike.
    condition = design.conditions[0].name
    if design.system == "analytic":
        condition = max(opening["decision"]["by_condition"], key=lambda p: p["mae"])["condition"]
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
        Control("observer", "Observer", titles, opening["observer"]),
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


def prepare(task: Task, state: State) -> None:
    """Read what the picked episode needs, ahead of the first run."""
    episode = picked(task, state)
    shipped_systems(task)(episode.system_id).start([episode.input])
    saved_trajectories(task, ORACLE)


def run(task: Task, source: str, state: State) -> Regions:
    """Load the visitor's code, and draw it in the picked episode."""
    with blamed_on(FILE):
        observer = as_observer(load_observer(source, FILE))
    episode = picked(task, state)
    regions = _regions(task, episode, _steered(task, observer, episode))
    _latest[task.id] = observer
    return regions


def draw(task: Task, state: State) -> Regions:
    episode = picked(task, state)
    if state.get("observer") != YOURS:
        saved = saved_trajectories(task, pickers(task)[0].value(state))
        return _regions(task, episode, saved[episode.episode_id])
    if task.id not in _latest:
        raise InputError("Your observer was stopped. Press Run to load it again.")
    return _regions(task, episode, _steered(task, _latest[task.id], episode))


def episode_chart(task: Task, episode: Episode, trajectory: Trajectory, about: str = "") -> Html:
    steps = range(len(trajectory.values))
    oracle = saved_trajectories(task, ORACLE)[episode.episode_id]
    series = [
        Series("Setpoint", steps, [episode.setpoint] * len(steps)),
        Series("Oracle", steps, oracle.values),
        Series("Estimate", steps, trajectory.estimates, ESTIMATE_COLOUR),
        Series("True value", steps, trajectory.values, TRUE_COLOUR, "dots"),
    ]
    axes = Axis("Step", ticks=steps[:: 1 + len(steps) // 7]), Axis(task.settings["value"])
    note = f"{about}{episode.input} · {episode.group_id}"
    return figure(Chart(_outcome(task, episode, trajectory), *axes, series, note=note))


def _steered(task: Task, observer: ControlObserver, episode: Episode) -> Trajectory:
    runs = steer(read_design(task), shipped_systems(task), observer, episodes=[episode])
    return runs[episode.episode_id]


def _regions(task: Task, episode: Episode, trajectory: Trajectory) -> Regions:
    design = read_design(task)
    figures = episode_figures(episode, trajectory, design.tolerance)
    certified = certified_error(episode, trajectory, design.condition(episode.condition))
    below = stats(
        ("First estimate off by", words.number(figures["mae"]), "before any edit"),
        (
            "Ends off by",
            words.number(figures["final_error"]),
            f"the certificate says {words.number(abs(certified))}",
        ),
        (task.settings["collateral"], words.number(figures["collateral"]), "collateral"),
    )
    return {"episode": join(episode_chart(task, episode, trajectory), below)}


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
        return f"The true value arrives, {real} from the setpoint; the observer believes {believed}"
    return f"The true value ends {real} from the setpoint; the observer believes {believed}"


def _numbered(name: str, label: str, titles: Sequence[str]) -> Control:
    return Control(name, label, {str(at): title for at, title in enumerate(titles, 1)}, "1")
