"""The fixed parts of a control task: its edit rule, its conditions and its episodes."""

from dataclasses import dataclass

from ..task import Task, checked_for_damage, once_per_task
from .contract import ProportionalController

EPISODES = "episodes.csv"
SYSTEMS = "systems.csv"
MEASUREMENTS = "measurements.csv"
ORACLE_FILE = "oracle.csv"


@dataclass(frozen=True)
class EditRule:
    """An action of 1 becomes the edit that moves the `scale_by` reading by `gain`.

    Without this, a longer direction would be a way to change the controller's gain.
    """

    scale_by: str  # "estimate", or "value" for the true one
    gain: float
    runaway: float  # an episode stops, as diverged, once it is this far from its setpoint


@dataclass(frozen=True)
class Condition:
    """A set of episodes that share a controller and are reported together."""

    name: str
    title: str
    steps: int
    gain: float
    max_action: float | None = None

    @property
    def controller(self) -> ProportionalController:
        return ProportionalController(self.gain, self.max_action)


@dataclass(frozen=True)
class Episode:
    """One input to one system, and where its value should be steered."""

    episode_id: str
    condition: str
    system_id: str
    group_id: str  # what the bootstrap resamples: a seed, or a pair of names
    input: str
    start_value: float
    setpoint: float
    weight: float


@dataclass(frozen=True)
class ControlDesign:
    system: str  # "analytic", "transformer" or "steering"
    rule: EditRule
    tolerance: float  # how near its setpoint a value counts as having arrived
    conditions: tuple[Condition, ...]
    episodes: tuple[Episode, ...]

    def condition(self, name: str) -> Condition:
        return {condition.name: condition for condition in self.conditions}[name]


@once_per_task
def read_design(task: Task) -> ControlDesign:
    rows = task.table(EPISODES).records(
        text=("episode_id", "condition", "system_id", "group_id", "input")
    )
    with checked_for_damage(task.folder / "task.json"):
        design = ControlDesign(
            system=task.settings["system"],
            rule=EditRule(**task.settings["edit_rule"]),
            tolerance=float(task.settings["tolerance"]),
            conditions=tuple(Condition(**stored) for stored in task.settings["conditions"]),
            episodes=tuple(Episode(**row) for row in rows),
        )
        named = {condition.name for condition in design.conditions}
        if named != {episode.condition for episode in design.episodes}:
            raise ValueError(f"its conditions are not those of {EPISODES}")
    return design
