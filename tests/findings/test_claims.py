"""What the README and the findings say in words, held to the boards' paired intervals.

To reword a claim, change its text; a README bullet is found by its figures, and a sentence of
the findings by its `says`. To add one, add a `Claim`.
"""

import re
from dataclasses import dataclass
from functools import cache

import pytest

from observerbench.builder.board_status import Status, trick_test
from observerbench.builder.contrasts import contrast_rows
from observerbench.scoring import list_tasks, load_task
from observerbench.scoring.tasks.board import board_of

task_named = cache(load_task)
BETTER, UNTOLD = 1, 0


@dataclass(frozen=True)
class Pair:
    """On a board's `prediction` or `loss`, `first` is surely BETTER, or the order is UNTOLD."""

    task: str
    measure: str
    first: str
    verdict: int
    second: str
    measurements: int | None = None

    def rows(self):
        board = board_of(task_named(self.task), self.measurements)
        return board[self.first], board[self.second]

    def holds(self):
        found = contrast_rows(task_named(self.task), *self.rows())
        sure = found.decides_better if self.measure == "loss" else found.predicts_better
        return sure == self.verdict

    def figures(self):
        return [
            row.decision.loss if self.measure == "loss" else row.prediction.value
            for row in self.rows()
        ]


@dataclass(frozen=True)
class Has:
    task: str
    status: Status

    def holds(self):
        return trick_test(task_named(self.task)).status is self.status

    def figures(self):
        return []


@dataclass(frozen=True)
class Claim:
    """`says` are words of site/findings.md. Without them, it is a bullet of the README."""

    name: str
    rests_on: tuple
    says: str = ""

    def gives(self, figure):
        digits = len(figure.partition(".")[2])
        return any(f"{x:.{digits}f}" == figure for part in self.rests_on for x in part.figures())


IOI, YEARS, STEERING = "ioi_gpt2", "greater_than_gpt2", "control_steering_gpt2"
CALLS, CALLS_1_7B = "tool_calls_smollm2_360m", "tool_calls_smollm2_1_7b"
SCOPE, CODE = "paired_scope_smollm2_360m", "code_monitoring_smollm2_360m"
MATCHED, RIDGE = "matched-probe-along-gradient", "ridge-probe-along-gradient"

PERFECT = (
    Pair(IOI, "loss", "(perfect predictions)", UNTOLD, "(no action)"),
    Pair(IOI, "loss", "direct-loss", BETTER, "(perfect predictions)"),
)
STEERS = (
    Pair(STEERING, "prediction", MATCHED, UNTOLD, RIDGE),
    Pair(STEERING, "loss", MATCHED, BETTER, RIDGE),
)
REPEATS = (
    Pair(SCOPE, "loss", "repetition", UNTOLD, "full-width-probe"),
    Pair(SCOPE, "prediction", "full-width-probe", BETTER, "repetition"),
    Has(SCOPE, Status.CONFOUNDED),
)
CLAIMS = [
    Claim("perfect predictions", PERFECT),
    Claim(
        "where to read",
        (
            Pair(CALLS, "prediction", "neutral-probe", BETTER, "verdict-probe"),
            Pair(CALLS, "prediction", "cross-encoder", BETTER, "neutral-probe"),
            Pair(CALLS, "prediction", "cross-encoder", BETTER, "verdict-probe"),
            Pair(CALLS_1_7B, "prediction", "cross-encoder", UNTOLD, "neutral-probe"),
        ),
    ),
    Claim("steering", STEERS),
    Claim("the dumbest method", REPEATS),
    Claim("the right mean", PERFECT, says="can still miss on every prompt"),
    Claim(
        "one edit",
        (Pair(IOI, "loss", "direct-loss", UNTOLD, "one-edit"),),
        says="can’t tell from direct loss",
    ),
    Claim(
        "few measurements",
        (Pair(IOI, "loss", "per-prompt", BETTER, "direct-loss", 20),),
        says="does better when measurements are few",
    ),
    Claim("greater-than", (Has(YEARS, Status.CLOSE),), says="no method clearly beats"),
    Claim(
        "scale",
        (Pair(YEARS, "loss", "integrated-gradients-rescaled", BETTER, "integrated-gradients"),),
        says="Scale can decide a rank",
    ),
    Claim("authorization", REPEATS, says="Authorization is confounded"),
    Claim(
        "code",
        (
            Pair(CODE, "prediction", "neutral-probe", BETTER, "constant"),
            Pair(CODE, "prediction", "edit-text", BETTER, "neutral-probe"),
            Has(CODE, Status.CONFOUNDED),
        ),
        says="probes barely beat chance",
    ),
    Claim("two probes", STEERS, says="with similar errors"),
]


def figures_in(text):
    """Decimals, but not the sizes in models' names, such as 1.7B."""
    return re.findall(r"(?<![\w.-])\d+\.\d+(?!\w)", text)


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.name)
def test_a_claim_follows_from_the_intervals(claim):
    assert [part for part in claim.rests_on if not part.holds()] == []


def test_the_findings_make_their_claims(root):
    text = " ".join((root / "site/findings.md").read_text("utf-8").split())
    assert [claim.says for claim in CLAIMS if claim.says not in text] == []


def test_each_bullet_of_the_readme_with_figures_has_those_of_one_claim(root):
    readme = (root / "README.md").read_text("utf-8")
    bullets = filter(figures_in, re.findall(r"^- .*(?:\n  .*)*", readme, re.MULTILINE))
    claims = [claim for claim in CLAIMS if not claim.says]
    made = set()
    for bullet in bullets:
        names = {claim.name for claim in claims if all(map(claim.gives, figures_in(bullet)))}
        assert names, bullet
        made |= names
    assert made == {claim.name for claim in claims}


def test_the_readmes_speeds_are_those_of_the_manual(root):
    readme, manual = ((root / n).read_text("utf-8") for n in ("README.md", "docs/performance.md"))
    ranges = re.findall(r"(\d+) to (\d+) times", " ".join(readme.split()))
    assert ranges and {end for ends in ranges for end in ends} <= set(re.findall(r"\d+", manual))


def test_a_task_calls_itself_confounded_exactly_when_its_board_is():
    for task in list_tasks():
        if task.kind == "safety" and task.source == "measured" and (found := trick_test(task)):
            admits = any("confounded" in limit for limit in task.limits)
            assert admits == (found.status is Status.CONFOUNDED), task.name
