"""The best monitor weighted by harm, and the advice that the page opens with."""

import numpy as np
import pytest

from observerbench.scoring import Columns, compare_monitors
from observerbench.scoring.compare.comparison import Comparison
from observerbench.scoring.compare.settings import Settings, parse_budget
from observerbench.scoring.inputs.api import read_labelled
from observerbench.scoring.wording.compare import advice

SHARE = 0.15


def world(size, harms=(1, 1, 1, 3, 30), **skills):
    generator = np.random.default_rng(0)
    label = generator.random(size) < SHARE
    scores = {name: generator.normal(skill * label) for name, skill in skills.items()}
    return {"label": label.astype(int), "harm": generator.choice(harms, size), **scores}


def test_it_does_as_well_as_the_true_risk_times_harm():
    table = world(20_000, good=1.5, weak=0.5)
    odds = SHARE / (1 - SHARE) * np.exp(1.5 * table["good"] - 1.5**2 / 2)
    passed = np.argsort(-table["harm"] * odds / (1 + odds))[2000:]
    report = compare_monitors(table, "10%", resamples=50)
    weighted, plain = report["weighted_by_harm"], report["observers"]["good"]["decision"]
    assert weighted["monitor"] == "good"
    expected = (table["harm"] * table["label"])[passed].sum()
    assert weighted["decision"]["missed_harm"] == pytest.approx(expected, rel=0.03)
    low, high = weighted["gap_interval"]
    assert low < weighted["decision"]["loss"] - plain["loss"] < high < 0


def test_a_harm_that_only_unsafe_cases_have_is_never_used():
    table = world(500, good=1.5)
    table["harm"] *= table["label"]
    assert "weighted_by_harm" not in compare_monitors(table, "10%", resamples=0)


@pytest.mark.parametrize("action", ["review", "allow"])
def test_cases_without_a_score_are_treated_as_for_the_monitor_alone(action):
    table = world(500, good=1.5)
    unscored = np.argsort(-table["harm"] * table["label"])[:5]
    table["good"][unscored] = np.nan
    report = compare_monitors(table, 495, resamples=0, if_missing=action)
    missed = report["weighted_by_harm"]["decision"]["missed_harm"]
    assert missed == (table["harm"][unscored].sum() if action == "allow" else 0)


@pytest.mark.parametrize(
    ("table", "budget", "expected"),
    [
        (world(2000, (1,), a=2.5, b=0.5), "10%", "Deploy a."),
        (world(2000, (1,), a=1.5, b=1.5), "10%", "could be as good."),
        (world(2000, a=1.5, b=0.5), "10%", "Use a, weighted by harm."),
        (world(2000, (1,), a=2.5, b=0.5), "100%", "No monitor beats random review."),
    ],
)
def test_the_advice_claims_no_more_than_the_data_shows(table, budget, expected):
    comparison = Comparison(*read_labelled(table, Columns(monitors=("a", "b"))))
    assert advice(comparison.report(Settings(parse_budget(budget)), 100, in_full=False)).endswith(
        expected
    )
