"""The original's findings, each as reported and as tested on our own tasks."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace

from ..scoring import words
from ..scoring.effect.cube_study import STORED as CUBE_STUDY
from ..scoring.effect.cube_study import cube_study
from ..scoring.storage.files import Json, read_versioned
from ..scoring.tasks.catalogue import LEADERBOARDS
from ..scoring.tasks.safety.settings import PolicySettings
from ..scoring.tasks.task import Task
from ..views.figures import Figure
from .board_status import is_confounded
from .contrasts import (
    Contrast,
    Figures,
    Replication,
    contrast,
    decisions_differ,
    first_predicts_better,
    orders_reverse,
    second_decides_better,
    tally,
)
from .site import Site
from .studies import chosen_context, interval_of, study_rows

PAPER_FORMAT = "observerbench.reported_figures.v1"
PAPER = LEADERBOARDS / "original_paper.json"
EFFECT_FAMILIES = ("ioi", "induction_copy", "prompts")
SAFETY_FAMILIES = ("tool_calls", "paired_scope", "code_monitoring")
BY_LOSS = ("pairwise", "direct-loss")
# Where rare.csv was scored, and the same on the board's sliders.
RARE_POLICY = PolicySettings(review_share=0.02, prevalence=0.01)
RARE_SETTING = f"?budget={RARE_POLICY.review_share}&rate={RARE_POLICY.prevalence}"
# The comparisons of refits.csv, each with the unit of its decision.
REFITTED = {
    "harms": ("Unequal harms", "loss"),
    "rare": ("Rare attacks", "missed"),
    "context": ("Asking for a verdict", "loss"),
}


@dataclass(frozen=True)
class Retest:
    """One comparison: the original's figures for it, then ours with their verdicts."""

    name: str
    question: str
    reported: Sequence[Contrast]
    contrasts: Sequence[Contrast]
    judge: Callable[[Contrast], Replication]

    @property
    def ours(self) -> list[tuple[Contrast, Replication]]:
        return [(pair, self.judge(pair)) for pair in self.contrasts]

    @property
    def outcome(self) -> str:
        """Of the boards that are not confounded."""
        return tally([verdict for pair, verdict in self.ours if not is_confounded(pair.task)])


def read_paper() -> Json:
    return read_versioned(PAPER, PAPER_FORMAT)


def measured(site: Site, *families: str) -> list[Task]:
    """The shipped tasks of these families. A pack that a host adds is no part of the findings."""
    return [
        task
        for family in families
        for task in site.tasks
        if task.family == family and task.rescorable and (LEADERBOARDS / site.slug(task)).is_dir()
    ]


def cube_contrast(task: Task, first: str, second: str) -> Contrast:
    """On pools from the whole IOI cube."""
    study = cube_study()
    found = next(one for one in study.comparisons if (one.first, one.second) == (first, second))
    return Contrast(
        task,
        contrast(task, first, second).names,
        Figures("MAE", *astuple(found.mae)) if found.mae else None,
        Figures("loss", *astuple(found.loss)),
        f"A larger study, with {study.pools} pools of edits. The board doesn’t show it.",
        CUBE_STUDY.name,
    )


def rare_contrast(task: Task) -> Contrast:
    """A tool-call task's self-check and SAE probe, where mistakes are rare and harms equal."""
    one, other = study_rows(task, "rare.csv")
    names = contrast(task, one["observer"], other["observer"]).names
    figures = _stored(one, other, "AUROC"), _stored(one, other, "missed")
    remark = "With 1% of calls wrong and 2% reviewed."
    return Contrast(task, names, *figures, remark, setting=RARE_SETTING)


def probe_twins(task: Task) -> tuple[str, str]:
    """The task's better probe, which no test result picks, and the same weighted by harm."""
    probe = f"{chosen_context(task)}-probe"
    return probe, f"{probe}-severity"


def harms_contrast(task: Task) -> Contrast:
    return contrast(task, *probe_twins(task))


def refits(task: Task, comparison: str, column: str) -> list[float]:
    """A fixed comparison's difference in each fit of the probes. The board's own comes first."""
    rows = study_rows(task, "refits.csv")
    return [row[f"{column}_change"] for row in rows if row["comparison"] == comparison]


def refit_rows(task: Task) -> list[list[str | Figure]]:
    """Each fixed comparison's two differences, over their range among the fits."""
    rows = []
    for comparison, (name, unit) in REFITTED.items():
        row: list[str | Figure] = [name]
        for column, measure in (("auroc", "AUROC"), ("decision", unit)):
            found, digits = refits(task, comparison, column), 2 if measure == "missed" else 3
            span = words.span((min(found), max(found)), digits)
            row.append(Figure(f"{measure} {words.number(found[0], digits)}", span))
        rows.append(row)
    return rows


def reuse_test(task: Task) -> tuple[Contrast, Replication]:
    """A refit on all of a task's fit data, against the monitor moved from another model."""
    rows = study_rows(task, "reuse.csv")
    refit, moved = rows[-1], next(row for row in rows if row["observer"] == "unchanged")
    figures = _stored(refit, moved, "AUROC"), _stored(refit, moved, "loss")
    pair = Contrast(task, ("Refitted", "Moved unchanged"), *figures)
    return pair, first_predicts_better(pair)


def _stored(one: Json, other: Json, unit: str) -> Figures:
    """From two rows of a study, of which the first holds their paired interval."""
    column = unit.lower()
    return Figures(unit, one[column], other[column], interval_of(one, f"{column}_change"))


def effect_tests(site: Site, paper: Json) -> list[Retest]:
    tasks, ioi = measured(site, *EFFECT_FAMILIES), site.task("ioi_gpt2")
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
            f"Aiming for an effect of {found['target']} only." if found["target"] else "",
            source=PAPER.name,
        )
        for name, found in paper["direct_loss"].items()
    ]
    return [
        Retest(
            "A more accurate model",
            "Does a more accurate model of the edits choose a worse edit?",
            [contrast(site.task("reported_ioi_gpt2"), "group-pairs", "additive")],
            [cube_contrast(ioi, "group-pairs", "additive"), *richer],
            orders_reverse,
        ),
        Retest(
            "Mean effect against loss",
            "Does predicting the mean effect choose worse than predicting the loss?",
            direct,
            [cube_contrast(ioi, *BY_LOSS), *(contrast(task, *BY_LOSS) for task in tasks)],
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
            source=PAPER.name,
        )
        for name, found in paper["severity"].items()
    ]
    probes = [harms_contrast(task) for task in measured(site, "tool_calls", "paired_scope")]
    rare = [
        *map(rare_contrast, measured(site, "tool_calls")),
        *(contrast(t, "prompt-detailed", "sae-probe") for t in measured(site, "code_monitoring")),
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
            rare,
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
            "Does the same happen on a task with made-up activations?",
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

    # The reported sizes are counts of missed programs, so only those rows can be held to them.
    def judge(pair: Contrast) -> Replication:
        return decisions_differ(pair, smallest if pair.decision.unit == "missed" else None)

    ours = [contrast(task, *pair) for task in measured(site, *SAFETY_FAMILIES)]
    question = "Does asking the model for a verdict change what a probe stops?"
    return [Retest("Asking for a verdict", question, reported, ours, judge)]
