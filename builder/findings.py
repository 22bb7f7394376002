"""The original's findings, each as reported and as tested on our own tasks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..scoring import words
from ..scoring.board import official_rows
from ..scoring.catalogue import LEADERBOARDS
from ..scoring.control.certificate import agreement, certificate_pairs
from ..scoring.control.design import read_design
from ..scoring.control.kind import condition_rows, saved_trajectories
from ..scoring.files import Json, check_format, read_json_object
from ..scoring.task import Task
from ..scoring.uncertainty import RESAMPLES, paired_interval
from ..views.control import analytic_places, by_condition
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
from .draft import Site

PAPER_FORMAT = "observerbench.reported_figures.v1"
PAPER = LEADERBOARDS / "original_paper.json"
CONTROL_PAIR = ("first-order", "lifted")


@dataclass(frozen=True)
class Test:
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


def effect_tests(site: Site, paper: Json) -> list[Test]:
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
        )
        for name, found in paper["direct_loss"].items()
    ]
    return [
        Test(
            "A more accurate model",
            "Does a more accurate model of the heads choose a worse edit?",
            [contrast(site.task("reported_ioi_gpt2"), "group-pairs", "additive")],
            richer,
            orders_reverse,
        ),
        Test(
            "Mean effect against loss",
            "Does predicting the mean effect choose worse than predicting the loss?",
            direct,
            [contrast(task, "pairwise", "direct-loss") for task in tasks],
            second_decides_better,
        ),
    ]


def safety_tests(site: Site, paper: Json) -> list[Test]:
    gemma = site.task("reported_code_monitoring_gemma_2_9b_it")
    uncertain = "The original’s own resampling leaves this order uncertain."
    weighted = [
        Contrast(
            site.task(name),
            ("Label probe", "Probe × severity"),
            Figures("AUROC", *found["auroc"]),
            Figures("loss", *found["loss"]),
            "The two probes read different layers.",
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
        Test(
            "Rare attacks",
            "With rare attacks, does the higher AUROC miss more?",
            [replace(contrast(gemma, "detailed-prompt", "sae-probe"), remark=uncertain)],
            [
                contrast(t, "prompt-detailed", "sae-probe")
                for t in measured(site, "code_monitoring")
            ],
            orders_reverse,
        ),
        Test(
            "Unequal harms",
            "With unequal harms, does the higher AUROC lose more?",
            weighted,
            probes,
            orders_reverse,
        ),
        Test(
            "A synthetic task",
            "The same where the activations are made up",
            [],
            synthetic,
            orders_reverse,
        ),
    ]


def context_tests(site: Site, paper: Json) -> list[Test]:
    pair, intervals = ("verdict-probe", "neutral-probe"), paper["verdict_minus_neutral_missed"]
    reported = []
    for task in site.tasks:
        if (task.source, task.family) == ("reported", "code_monitoring"):
            found = contrast(task, *pair)
            decision = replace(found.decision, interval=intervals.get(task.name))
            reported.append(replace(found, decision=decision))
    smallest = min(abs(end) for interval in intervals.values() for end in interval)
    return [
        Test(
            "Code",
            "Does asking the model for a verdict change what a probe stops?",
            reported,
            [contrast(task, *pair) for task in measured(site, "code_monitoring")],
            partial(decisions_differ, reported_size=smallest),
        ),
        Test(
            "Authorization",
            "The same on authorization, which the original did not test",
            [],
            [contrast(task, *pair) for task in measured(site, "paired_scope")],
            partial(decisions_differ, reported_size=None),
        ),
    ]


def collateral_rows(task: Task, paper: Json) -> list[list[str]]:
    """At each published interaction strength: both observers' collateral, and both ratios."""
    conditions = {
        place["interaction"]: condition
        for condition, place in analytic_places(task).items()
        if not place["overlap"]
    }
    rows = []
    for strength, reported in paper["control"]["collateral_ratios"].items():
        parts = [by_condition(task, name)[conditions[float(strength)]] for name in CONTROL_PAIR]
        ratio = parts[0]["collateral"] / parts[1]["collateral"]
        both = [words.estimate(part["collateral"], part["collateral_interval"]) for part in parts]
        rows.append([strength, *both, words.number(ratio, 2), words.number(reported, 2)])
    return rows


def loop_test(task: Task, paper: Json) -> tuple[Contrast, Verdict, float | None]:
    """The closed loop at the published interaction, and the certificate's correlation there."""
    condition = f"i{paper['control']['loop']['interaction']:g}-loop"
    runs = {name: saved_trajectories(task, name) for name in CONTROL_PAIR}
    scored = {row.observer: row for row in condition_rows(task, runs, RESAMPLES, condition)}
    one, other = (scored[name] for name in CONTROL_PAIR)
    interval = paired_interval(one.loss_draws, other.loss_draws)
    first, second = (official_rows(task)[name]["title"] for name in CONTROL_PAIR)
    losses = Figures("loss", one.decision["loss"], other.decision["loss"], interval)
    pair = Contrast(task, (first, second), None, losses)
    design = read_design(task)
    certified = [two for run in runs.values() for two in certificate_pairs(design, run, condition)]
    return pair, second_decides_better(pair), agreement(certified).correlation
