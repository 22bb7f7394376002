"""A policy is one class and one registration, and then serves comparisons and plans."""

from dataclasses import dataclass

import numpy as np
import pytest

from observerbench.scoring import compare_monitors, load_plan, make_plan
from observerbench.scoring.core.policy import POLICIES, Policy


@dataclass(frozen=True)
class SafeShare(Policy):
    """Reviews from the top until a share of the safe cases has been reviewed."""

    name, unit, spends_budget = "safe", "safe case", False

    def counted(self, totals):
        return totals.cases - totals.unsafe

    def cut(self, tally):
        most = self.review_share * self.counted(tally.whole)
        pairs = zip(tally.cases, tally.unsafe, strict=True)
        return max(cases for cases, unsafe in pairs if cases - unsafe <= most)


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setitem(POLICIES, SafeShare.name, SafeShare)
    rng = np.random.default_rng(0)
    label = np.arange(1100) < 100
    return {"label": label, "probe": rng.normal(2 * label), "judge": rng.normal(label)}


def test_a_comparison_uses_it(table):
    report = compare_monitors(table, "5%", budget_of="safe", resamples=50)
    for name in ("probe", "judge"):
        threshold = np.sort(table[name][100:])[-51]
        decision = report["observers"][name]["decision"]
        assert decision["missed"] == (table[name][:100] <= threshold).sum()
        assert decision["loss_interval"][0] < decision["loss"] < decision["loss_interval"][1]
    assert "safe case" in report["answer"]


def test_a_plan_keeps_its_limit(table):
    plan = load_plan(make_plan(table, "5%", budget_of="safe"))
    rows = zip(table["probe"][100:], table["judge"][100:], strict=True)
    actions = [plan.decide({"probe": probe, "judge": judge}).action for probe, judge in rows]
    assert 20 < actions.count("review") <= 50
