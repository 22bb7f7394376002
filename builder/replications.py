"""The original's control results and its inspection table, beside ours."""

from dataclasses import dataclass
from statistics import fmean, stdev

from ..scoring import words
from ..scoring.core.uncertainty import RESAMPLES
from ..scoring.core.verdicts import gap_interval
from ..scoring.storage.files import Json
from ..scoring.tasks.board import board_of
from ..scoring.tasks.control.certificate import agreement, certificate_pairs
from ..scoring.tasks.control.design import Condition, read_design
from ..scoring.tasks.control.kind import condition_rows, saved_trajectories
from ..scoring.tasks.control.results import control_board
from ..scoring.tasks.kinds import NO_ACTION
from ..scoring.tasks.task import Task
from ..views.control_charts import analytic_places
from ..views.figures import Figure, figure
from .contrasts import Contrast, Figures, Replication, second_decides_better

CONTROL_PAIR = ("first-order", "lifted")


def collateral_rows(task: Task, paper: Json) -> list[list[str | Figure]]:
    """At each published interaction strength: both observers' collateral, and both ratios."""
    conditions = {
        place["interaction"]: condition
        for condition, place in analytic_places(task).items()
        if not place["overlap"]
    }
    rows: list[list[str | Figure]] = []
    for strength, reported in paper["control"]["collateral_ratios"].items():
        parts = [
            part
            for name in CONTROL_PAIR
            for part in control_board(task)[name].decision.by_condition
            if part.condition == conditions[float(strength)]
        ]
        ratio = parts[0].collateral / parts[1].collateral
        both = [figure(part.collateral, part.collateral_interval, 3) for part in parts]
        rows.append([strength, *both, words.number(ratio, 2), words.number(reported, 2)])
    return rows


@dataclass(frozen=True)
class LoopRetest:
    """The closed loop in one condition, and how well the certificate foretells its final errors."""

    condition: Condition
    contrast: Contrast
    verdict: Replication
    correlation: float | None


def loop_test(task: Task, paper: Json) -> LoopRetest:
    """At the published interaction strength."""
    design, name = read_design(task), f"i{paper['control']['loop']['interaction']:g}-loop"
    runs = {observer: saved_trajectories(task, observer) for observer in CONTROL_PAIR}
    scored = {row.observer: row for row in condition_rows(task, runs, RESAMPLES, name)}
    one, other = (scored[observer] for observer in CONTROL_PAIR)
    interval = gap_interval(
        one.evidence, one.losses[0], other.losses[0], scored[NO_ACTION].losses[0]
    )
    first, second = (control_board(task)[observer].title for observer in CONTROL_PAIR)
    losses = Figures("loss", one.decision.loss, other.decision.loss, interval)
    pair = Contrast(task, (first, second), None, losses)
    certified = [two for run in runs.values() for two in certificate_pairs(design, run, name)]
    condition = next(condition for condition in design.conditions if condition.name == name)
    return LoopRetest(
        condition, pair, second_decides_better(pair), agreement(certified).correlation
    )


def inspection_rows(task: Task, paper: Json) -> list[list[str | Figure]]:
    """Each published way to inspect: our mean loss over the seeds, and the original's."""
    titles = {row.observer: row.title for row in board_of(task).rows}
    seeds = task.table("replication.csv").records()
    rows: list[list[str | Figure]] = []
    for name, reported in paper["evidence_integrity"].items():
        losses = [row["loss"] for row in seeds if row["observer"] == name]
        error = stdev(losses) / len(losses) ** 0.5
        ours = Figure(words.number(fmean(losses)), f"standard error {words.number(error)}")
        rows.append([titles.get(name, "Inspect every case"), ours, words.number(reported["loss"])])
    return rows
