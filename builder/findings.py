"""The original's findings, each as reported and as tested on our own tasks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..scoring import words
from ..scoring.board import control_board
from ..scoring.catalogue import LEADERBOARDS
from ..scoring.control.certificate import agreement, certificate_pairs
from ..scoring.control.design import Condition, read_design
from ..scoring.control.kind import condition_rows, saved_trajectories
from ..scoring.files import Json, check_format, read_json_object
from ..scoring.task import Task
from ..scoring.uncertainty import RESAMPLES, paired_interval
from ..views.control_charts import analytic_places
from ..views.figures import Figure, figure
from .assembly import Site
from .contrasts import (
    Contrast,
    Figures,
    Verdict,
    contrast,
    decisions_differ,
    orders_reverse,
    second_decides_better,
    tally,
)

PAPER_FORMAT = "observerbench.reported_figures.v1"
PAPER = LEADERBOARDS / "original_paper.json"
CONTROL_PAIR = ("first-order", "lifted")


@dataclass(frozen=True)
class Retest:
    """One comparison: the original's figures for it, then ours with their verdicts."""

    name: str
    question: str
    reported: Sequence[Contrast]
    contrasts: Sequence[Contrast]
    judge: Callable[[Contrast], Verdict]

    @property
    def ours(self) -> list[tuple[Contrast, Verdict]]:
        return [(pair, self.judge(pair)) for pair in self.contrasts]

    @property
    def outcome(self) -> str:
        return tally([verdict for _, verdict in self.ours])


def read_paper() -> Json:
    paper = read_json_object(PAPER)
    check_format(paper.get("schema_version"), PAPER_FORMAT, str(PAPER))
    return paper


def measured(site: Site, *families: str) -> list[Task]:
    """The shipped tasks of these families. A pack that a host adds is no part of the findings."""
    return [
        task
        for family in families
        for task in site.tasks
        if task.family == family and task.rescorable and (LEADERBOARDS / site.slug(task)).is_dir()
    ]


def effect_tests(site: Site, paper: Json) -> list[Retest]:
    tasks = measured(site, "ioi", "induction_copy")
    richer = [
        contrast(task, "group-pairs" if task.family == "ioi" else "pairwise", "additive")
        for task in tasks
    ]
    direct = [
        Contrast(
            site.task(name),
            ("Pairwise", "Direct loss"),
            None,
            Figures("loss", found["mean_effect"], found["direct"], found["interval"]),
            f"At target {found['target']} only." if found["target"] else "",
            on_board=False,
        )
        for name, found in paper["direct_loss"].items()
    ]
    return [
        Retest(
            "A more accurate model",
            "Does a more accurate model of the heads choose a worse edit?",
            [contrast(site.task("reported_ioi_gpt2"), "group-pairs", "additive")],
            richer,
            orders_reverse,
        ),
        Retest(
            "Mean effect against loss",
            "Does predicting the mean effect choose worse than predicting the loss?",
            direct,
            [contrast(task, "pairwise", "direct-loss") for task in tasks],
            second_decides_better,
        ),
    ]


def safety_tests(site: Site, paper: Json) -> list[Retest]:
    gemma = site.task("reported_code_monitoring_gemma_2_9b_it")
    uncertain = "The original’s own resampling leaves this order uncertain."
    weighted = [
        Contrast(
            site.task(name),
            ("Label probe", "Probe × severity"),
            Figures("AUROC", *found["auroc"]),
            Figures("loss", *found["loss"]),
            "The two probes read different layers.",
            on_board=False,
        )
        for name, found in paper["severity"].items()
    ]
    probes = [
        contrast(
            task, probe := f"{task.settings['feature_prefixes'][0]}-probe", f"{probe}-severity"
        )
        for task in measured(site, "paired_scope")
    ]
    synthetic = [
        contrast(task, "activation-label-ridge", "activation-direct-risk-ridge")
        for task in measured(site, "safety_interlock")
    ]
    return [
        Retest(
            "Rare attacks",
            "With rare attacks, does the higher AUROC miss more?",
            [replace(contrast(gemma, "detailed-prompt", "sae-probe"), remark=uncertain)],
            [
                contrast(t, "prompt-detailed", "sae-probe")
                for t in measured(site, "code_monitoring")
            ],
            orders_reverse,
        ),
        Retest(
            "Unequal harms",
            "With unequal harms, does the higher AUROC lose more?",
            weighted,
            probes,
            orders_reverse,
        ),
        Retest(
            "A synthetic task",
            "The same where the activations are made up",
            [],
            synthetic,
            orders_reverse,
        ),
    ]


def context_tests(site: Site, paper: Json) -> list[Retest]:
    pair, intervals = ("verdict-probe", "neutral-probe"), paper["verdict_minus_neutral_missed"]
    reported = []
    for task in site.tasks:
        if (task.source, task.family) == ("reported", "code_monitoring"):
            found = contrast(task, *pair)
            decision = replace(found.decision, interval=intervals.get(task.name))
            reported.append(replace(found, decision=decision))
    smallest = min(abs(end) for interval in intervals.values() for end in interval)
    return [
        Retest(
            "Code",
            "Does asking the model for a verdict change what a probe stops?",
            reported,
            [contrast(task, *pair) for task in measured(site, "code_monitoring")],
            partial(decisions_differ, reported_size=smallest),
        ),
        Retest(
            "Authorization",
            "The same on authorization, which the original did not test",
            [],
            [contrast(task, *pair) for task in measured(site, "paired_scope")],
            partial(decisions_differ, reported_size=None),
        ),
    ]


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
    verdict: Verdict
    correlation: float | None


def loop_test(task: Task, paper: Json) -> LoopRetest:
    """At the published interaction strength."""
    design, name = read_design(task), f"i{paper['control']['loop']['interaction']:g}-loop"
    runs = {observer: saved_trajectories(task, observer) for observer in CONTROL_PAIR}
    scored = {row.observer: row for row in condition_rows(task, runs, RESAMPLES, name)}
    one, other = (scored[observer] for observer in CONTROL_PAIR)
    interval = paired_interval(one.loss_draws, other.loss_draws)
    first, second = (control_board(task)[observer].title for observer in CONTROL_PAIR)
    losses = Figures("loss", one.decision.loss, other.decision.loss, interval)
    pair = Contrast(task, (first, second), None, losses)
    certified = [two for run in runs.values() for two in certificate_pairs(design, run, name)]
    condition = next(condition for condition in design.conditions if condition.name == name)
    return LoopRetest(
        condition, pair, second_decides_better(pair), agreement(certified).correlation
    )
