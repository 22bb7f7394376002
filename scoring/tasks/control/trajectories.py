"""A control entry's predictions: for each episode, what was estimated and what was true."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...errors import InputError, quote
from ...storage.files import check_format
from ...tables import Table, write_csv
from .design import ControlDesign, Episode

TRAJECTORIES_FORMAT = "observerbench.control_trajectories.v1"
SERIES = ("estimate", "value", "collateral")
DECIMALS = 4
LARGEST = 1e6


@dataclass(frozen=True)
class Trajectory:
    """Each series starts before the first edit, so it is one longer than the episode's steps."""

    episode_id: str
    estimates: tuple[float, ...]
    values: tuple[float, ...]
    collateral: tuple[float, ...]
    estimated_gain: float  # how far an action of 1 moves the estimate, at the start
    true_gain: float  # and the true value
    diverged_at: int | None = None
    custom_controller: bool = False


Trajectories = Mapping[str, Trajectory]


def recorded(number: float) -> float:
    """A number as it is stored, so that a live run and its saved file score the same."""
    return round(max(-LARGEST, min(LARGEST, number)), DECIMALS) + 0.0


def standing_still(episode: Episode, steps: int) -> Trajectory:
    values = (episode.start_value,) * (steps + 1)
    return Trajectory(episode.episode_id, values, values, (0.0,) * (steps + 1), 0.0, 0.0)


def trajectories_csv(trajectories: Trajectories) -> bytes:
    longest = max(len(trajectory.values) for trajectory in trajectories.values())
    columns = ["schema_version", "episode_id", "custom_controller", "diverged_at"]
    columns += ["estimated_gain", "true_gain"]
    columns += [f"{series}_{step:02d}" for series in SERIES for step in range(longest)]
    rows = []
    for run in trajectories.values():
        row: list[object] = [TRAJECTORIES_FORMAT, run.episode_id, int(run.custom_controller)]
        row += ["" if run.diverged_at is None else run.diverged_at]
        row += [run.estimated_gain, run.true_gain]
        for series in (run.estimates, run.values, run.collateral):
            row += [*series, *[""] * (longest - len(series))]
        rows.append(row)
    return write_csv(columns, rows)


def read_trajectories(table: Table, design: ControlDesign) -> dict[str, Trajectory]:
    """Read a trajectory for each of the task's episodes, or list what is wrong."""
    table.require("schema_version")
    for found in set(table.text("schema_version")):
        check_format(found, TRAJECTORIES_FORMAT, table.name)
    steps = {condition.name: condition.steps for condition in design.conditions}
    names = [[f"{name}_{step:02d}" for step in range(max(steps.values()) + 1)] for name in SERIES]
    table.require("episode_id", "custom_controller", "diverged_at", "estimated_gain", "true_gain")
    table.require(*(name for series in names for name in series))

    ids = table.text("episode_id")
    episodes = {episode.episode_id: episode for episode in design.episodes}
    problems = _coverage_problems(ids, table.row_numbers, episodes)
    grids = [list(zip(*map(table.optional_numbers, series), strict=True)) for series in names]
    custom, stopped = table.flags("custom_controller"), table.optional_numbers("diverged_at")
    gains = list(zip(table.numbers("estimated_gain"), table.numbers("true_gain"), strict=True))
    trajectories = {}
    for index, (episode_id, row) in enumerate(zip(ids, table.row_numbers, strict=True)):
        if episode_id not in episodes:
            continue
        episode = episodes[episode_id]
        length = steps[episode.condition] + 1
        estimates, values, collateral = (
            tuple(recorded(number) for number in grid[index][:length] if number is not None)
            for grid in grids
        )
        if {len(estimates), len(values), len(collateral)} != {length}:
            problems.append(f"Row {row} has empty cells. Fill steps 0 to {length - 1}.")
        elif abs(values[0] - episode.start_value) > design.tolerance:
            problems.append(
                f"Row {row} starts at {values[0]}, but its episode starts at "
                f"{episode.start_value}. Run the observer on this version of the task."
            )
        stop = stopped[index]
        trajectories[episode_id] = Trajectory(
            episode_id,
            estimates,
            values,
            collateral,
            recorded(gains[index][0]),
            recorded(gains[index][1]),
            None if stop is None else int(stop),
            custom[index],
        )
    if problems:
        raise InputError(f"{table.name} can't be scored.", problems)
    return trajectories


def _coverage_problems(
    ids: Sequence[str], rows: Sequence[int], episodes: Mapping[str, Episode]
) -> list[str]:
    counts = Counter(ids)
    problems = []
    for episode_id, row in zip(ids, rows, strict=True):
        if episode_id not in episodes:
            problems.append(f"Row {row}: the task has no episode {quote(episode_id)}. Remove it.")
        elif counts[episode_id] > 1:
            problems.append(f"Row {row}: {quote(episode_id)} appears more than once. Keep one.")
    return problems + [
        f"Episode {quote(episode_id)} is missing. Add it."
        for episode_id in episodes
        if episode_id not in counts
    ]
