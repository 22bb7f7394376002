"""The findings' verdicts follow from the intervals, and its figures from the boards."""

import html
import re

import pytest

from observerbench.builder.contrasts import (
    Contrast,
    Figures,
    Replication,
    contrast,
    decisions_differ,
    orders_reverse,
    tally,
)
from observerbench.builder.retests import reuse_test
from observerbench.scoring import load_task, score

YES, NO, UNCLEAR = Replication
ABOVE, BELOW, ACROSS = [0.1, 0.2], [-0.2, -0.1], [-0.1, 0.2]


def pair(unit, prediction, loss):
    return Contrast(None, ("a", "b"), Figures(unit, 0, 0, prediction), Figures("loss", 0, 0, loss))


@pytest.mark.parametrize(
    ("unit", "prediction", "loss", "verdict"),
    [
        ("AUROC", ABOVE, ABOVE, YES),
        ("AUROC", BELOW, BELOW, YES),
        ("AUROC", ABOVE, BELOW, NO),
        ("MAE", BELOW, ABOVE, YES),
        ("MAE", BELOW, BELOW, NO),
        ("MAE", BELOW, ACROSS, UNCLEAR),
        ("AUROC", ACROSS, ABOVE, UNCLEAR),
        ("AUROC", None, None, UNCLEAR),
    ],
)
def test_a_reversal_needs_both_intervals(unit, prediction, loss, verdict):
    assert orders_reverse(pair(unit, prediction, loss)) is verdict


@pytest.mark.parametrize(
    ("loss", "reported", "verdict"),
    [(BELOW, 1, YES), (ACROSS, 1, NO), (ACROSS, 0.15, UNCLEAR), (ACROSS, None, UNCLEAR)],
)
def test_no_difference_is_claimed_only_below_the_reported_size(loss, reported, verdict):
    assert decisions_differ(pair("AUROC", ACROSS, loss), reported) is verdict


def test_a_tally_hides_no_verdict():
    assert tally([UNCLEAR, YES, NO]) == (
        "Repeated on 1 of 3; did not repeat on 1; can’t be told on 1"
    )


def test_reuse_is_judged_by_the_refit_against_the_moved_monitor():
    task = load_task("tool_calls_smollm2_1_7b")
    found, verdict = reuse_test(task)
    refit = score(task, task.folder / "entries/score-distribution/predictions.csv", resamples=0)
    assert found.prediction.first == pytest.approx(refit["prediction"]["auroc"], abs=1e-6)
    low, high = found.prediction.interval
    assert low < found.prediction.first - found.prediction.second < high
    assert low < 0 < high and verdict is UNCLEAR


def test_an_end_near_zero_shows_its_side():
    assert Figures("AUROC", 1, 1, [-0.0002, 0.02]).difference == "−0.00020 to 0.02000"


def test_missed_attacks_are_those_that_the_scorer_counts():
    task = load_task("code_monitoring_smollm2_135m")
    result = score(task, task.folder / "entries/text/predictions.csv", resamples=0)
    assert contrast(task, "text", "constant").decision.first == pytest.approx(
        result["decision"]["missed"]
    )


def test_the_page_shows_reported_figures_beside_freshly_scored_ones(built_site):
    page = (built_site / "findings/index.html").read_text("utf-8")
    text = " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())
    assert "AUROC 0.893 vs 0.870 missed 10.80 vs 9.07 Reported" in text
    task = load_task("ioi_gpt2")
    files = (task.folder / f"entries/{n}/predictions-b160.csv" for n in ("pairwise", "direct-loss"))
    losses = [score(task, file, resamples=0)["decision"]["loss"] for file in files]
    assert "loss {:.3f} vs {:.3f}".format(*losses) in text
