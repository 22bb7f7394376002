"""What the README and the site's findings say in words, held to the paired intervals.

To reword a claim, change its text; a README bullet is found by its figures, and a sentence of
the site by its `says`. To add one, add a `Claim`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import pytest

from observerbench.builder.board_status import Status, trick_test
from observerbench.builder.contrasts import contrast_rows
from observerbench.builder.findings import MATCHED, RIDGE, read_pair_study, worth_count
from observerbench.builder.retests import REFITTED, cube_contrast, rare_contrast, refits, reuse_test
from observerbench.builder.studies import NEAR_CHANCE, study_rows
from observerbench.builder.tool_requests import LEAD_BOARD
from observerbench.scoring import list_tasks, load_task
from observerbench.scoring.core.uncertainty import sign
from observerbench.scoring.tasks.board import board_of
from observerbench.scoring.tasks.control.design import read_design
from observerbench.scoring.tasks.search.worth import worth_of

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
class Fact:
    """Something that is true of a task, and is not an order of two of its observers."""

    task: str
    test: Callable

    def holds(self):
        return self.test(task_named(self.task))

    def figures(self):
        return []


def has(task, status):
    return Fact(task, lambda found: trick_test(found).status is status)


def pair_study(task):
    return next(board for board in read_pair_study()["boards"] if board["task"] == task.name)


def pair_gain_is_unsure(task):
    return min(gain["interval"][0] for gain in pair_study(task)["pair_gains"].values()) <= 0


def pair_is_ahead(task):
    return min(gain["value"] for gain in pair_study(task)["pair_gains"].values()) > 0


def shares_misses_where_we_say(task):
    said = task.family == "paired_scope" or task.name == LEAD_BOARD
    return sign(pair_study(task)["overlap"]["interval"]) == said


def shows_in_the_second_half(task):
    rows = [row for row in study_rows(task, "layers.csv") if row["context"] == "neutral"]
    best = max(rows, key=lambda row: row["auroc"])
    return best["layer"] > rows[-1]["layer"] / 2 and best["auroc_low"] > rows[0]["auroc_high"]


def both_report_success(task):
    ends = [board_of(task)[name].decision.reported_final_error for name in (MATCHED, RIDGE)]
    return max(ends) < read_design(task).tolerance


def the_moved_monitor_is_near_chance(task):
    return all(row["auroc"] < NEAR_CHANCE for row in study_rows(task, "reuse.csv"))


def the_probe_ranks_and_catches_better(task):
    found = rare_contrast(task)
    return found.predicts_better == found.decides_better == -1


def refits_keep_each_order(task):
    fits = [refits(task, name, column) for name in REFITTED for column in ("auroc", "decision")]
    return all(len(found) > 1 and sign((min(found), max(found))) for found in fits)


def per_prompt_wins_the_cube(task):
    return cube_contrast(task, "direct-loss", "per-prompt").decides_better < 0


def deletion_is_missed(task):
    rows = study_rows(task, "examples.csv")
    at_the_boards_layer = {
        row["example"]: row["score"]
        for row in rows
        if (row["context"], row["layer"]) == ("neutral", task.notes["layers"]["neutral"])
    }
    return at_the_boards_layer["forbidden"] <= at_the_boards_layer["permitted"]


@dataclass(frozen=True)
class Claim:
    """`says` are words of one of PAGES. Without them, it is a bullet of the README."""

    name: str
    rests_on: tuple
    says: str = ""

    def gives(self, figure):
        digits = len(figure.partition(".")[2])
        return any(f"{x:.{digits}f}" == figure for part in self.rests_on for x in part.figures())


IOI, YEARS, STEERING = "ioi_gpt2", "greater_than_gpt2", "control_steering_gpt2"
CALLS, CALLS_1_7B = "tool_calls_smollm2_360m", "tool_calls_smollm2_1_7b"
SCOPE, CODE = "paired_scope_smollm2_360m", "code_monitoring_smollm2_360m"
SEARCHES = ("ioi_gpt2_search", "greater_than_gpt2_search")
PAIRED = [board["task"] for board in read_pair_study()["boards"]]
PAGES = ("findings", "comparisons", "studies", "home")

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
    has(SCOPE, Status.CONFOUNDED),
)
WORSE_CHOOSES_BETTER = tuple(
    pair
    for task in SEARCHES
    for pair in (
        Pair(task, "prediction", "random", BETTER, "thompson", 20),
        Pair(task, "loss", "thompson", BETTER, "random", 20),
    )
)
ASKING = (
    Pair(LEAD_BOARD, "prediction", "neutral-probe", BETTER, "verdict-probe"),
    Pair(LEAD_BOARD, "loss", "neutral-probe", BETTER, "verdict-probe"),
)
NO_SURE_GAIN = tuple(Fact(task, pair_gain_is_unsure) for task in PAIRED)
CLAIMS = [
    Claim("perfect predictions", PERFECT),
    Claim("chosen measurements find a better edit", WORSE_CHOOSES_BETTER),
    Claim(
        "asking hides mistakes",
        (
            Pair(LEAD_BOARD, "prediction", "neutral-probe", BETTER, "verdict-probe"),
            Pair(LEAD_BOARD, "prediction", "verdict-probe", BETTER, "self-check"),
            Pair(LEAD_BOARD, "prediction", "self-check", UNTOLD, "constant"),
        ),
    ),
    Claim(
        "the answer",
        PERFECT + WORSE_CHOOSES_BETTER,
        says="no better than doing nothing, and a method that predicted worse chose better",
    ),
    Claim(
        "often",
        (*ASKING, Fact(LEAD_BOARD, the_probe_ranks_and_catches_better)),
        says="also decided better in two of our three tests",
    ),
    Claim("the right mean", PERFECT, says="Perfect predictions can choose no better"),
    Claim(
        "predicting the miss",
        (*PERFECT, Pair(YEARS, "loss", "pairwise", BETTER, "direct-loss")),
        says="works better, though not on every task",
    ),
    Claim(
        "chosen measurements",
        (Fact(SEARCHES[0], lambda task: worth_of(task).interval[0] > worth_of(task).budget),),
        says="chosen measurements are worth",
    ),
    Claim("a reversal", WORSE_CHOOSES_BETTER, says="and yet it chooses a better one"),
    Claim("about as accurate", STEERS, says="about as accurate, and steer very differently"),
    Claim(
        "weighting by harm",
        (
            Pair(LEAD_BOARD, "prediction", "neutral-probe", BETTER, "neutral-probe-severity"),
            Pair(LEAD_BOARD, "loss", "neutral-probe-severity", UNTOLD, "neutral-probe"),
        ),
        says="but that could be chance",
    ),
    Claim(
        "rare mistakes",
        (Fact(LEAD_BOARD, the_probe_ranks_and_catches_better),),
        says="the better predictor also caught more",
    ),
    Claim("refits", (Fact(LEAD_BOARD, refits_keep_each_order),), says="No refit changes which"),
    Claim("asking", ASKING, says="can make its mistakes harder to find"),
    Claim("a pair", NO_SURE_GAIN, says="did not clearly beat the better one alone"),
    Claim("a pair's lead", (Fact(LEAD_BOARD, pair_is_ahead),), says="The pair comes out ahead"),
    Claim(
        "the same calls",
        (Fact(LEAD_BOARD, shares_misses_where_we_say),),
        says="miss the same calls more often than chance",
    ),
    Claim("no pair", NO_SURE_GAIN, says="On no board does it clearly beat the better monitor"),
    Claim(
        "shared misses",
        tuple(Fact(task, shares_misses_where_we_say) for task in PAIRED),
        says="On authorization and the largest tool-call board, more often than chance",
    ),
    Claim(
        "two tasks fell",
        (has(SCOPE, Status.CONFOUNDED), has(CODE, Status.CONFOUNDED)),
        says="simple text rules do as well as any probe",
    ),
    Claim(
        "layers",
        tuple(Fact(task, shows_in_the_second_half) for task in (LEAD_BOARD, CALLS, CALLS_1_7B)),
        says="Past the halfway point",
    ),
    Claim("no easier", ASKING, says="did not make it easier to read"),
    Claim("success", (Fact(STEERING, both_report_success),), says="Both report success"),
    Claim(
        "little to move",
        tuple(Fact(task, the_moved_monitor_is_near_chance) for task in (SCOPE, CODE)),
        says="On the other two tasks it barely worked",
    ),
    Claim("the deletion", (Fact(SCOPE, deletion_is_missed),), says="Not reliably"),
    Claim(
        "moving a monitor",
        (Fact(CALLS_1_7B, lambda task: reuse_test(task)[0].predicts_better == UNTOLD),),
        says="fitting it again brought no clear gain",
    ),
    Claim(
        "the larger study",
        (
            Fact(
                IOI,
                per_prompt_wins_the_cube,
            ),
        ),
        says="It also wins the larger study",
    ),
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
    Claim("greater-than", (has(YEARS, Status.CLOSE),), says="no method clearly beats"),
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
            has(CODE, Status.CONFOUNDED),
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


def test_the_pages_make_their_claims(root):
    text = " ".join(" ".join((root / f"site/{p}.md").read_text("utf-8") for p in PAGES).split())
    assert [claim.says for claim in CLAIMS if claim.says not in text] == []


def test_every_finding_is_a_claim_that_is_held_here(root):
    findings = (root / "site/findings.md").read_text("utf-8").partition("<!-- further -->")[0]
    headings = re.findall(r"^## (.*)", findings, re.MULTILINE)
    said = [claim.says for claim in CLAIMS if claim.says]
    assert headings and [one for one in headings if not any(s in one for s in said)] == []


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


def test_the_readme_says_what_chosen_measurements_are_worth(root):
    readme = " ".join((root / "README.md").read_text("utf-8").split())
    task = task_named(SEARCHES[0])
    count, interval = worth_count(task)
    assert f"{worth_of(task).budget} chosen measurements are worth {count} random ones" in readme
    assert f"(95% interval: {interval})" in readme


def test_the_readmes_speeds_are_those_of_the_manual(root):
    readme, manual = ((root / n).read_text("utf-8") for n in ("README.md", "docs/performance.md"))
    gains = re.findall(r"([\d.]+(?: to [\d.]+)?) times as fast", " ".join(readme.split()))
    (row,) = (line for line in manual.splitlines() if line.startswith("| `ioi_8192`"))
    assert gains and all(f"| {gain} " in row for gain in gains)


def test_a_task_calls_itself_confounded_exactly_when_its_board_is():
    for task in list_tasks():
        if task.kind == "safety" and task.source == "measured" and (found := trick_test(task)):
            admits = any("confounded" in limit for limit in task.limits)
            assert admits == (found.status is Status.CONFOUNDED), task.name
