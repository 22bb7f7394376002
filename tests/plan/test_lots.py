"""Lots: a share of a tie is reviewed, and a share of what a gate allows goes on."""

import hashlib

import numpy as np
import pytest

from observerbench.scoring import InputError, load_plan
from observerbench.scoring.core.cases import Cases
from observerbench.scoring.plan.run import run

STORED = {
    "schema_version": "observerbench.plan.v2",
    "steps": [
        {"monitor": "cheap", "allow_if": {"below": 2.5}, "go_on_by_lot": 0.25},
        {
            "monitor": "safety",
            "review_if": {"below": 0.5},
            "review_by_lot": {"below": 1.5, "share": 0.4},
        },
    ],
    "otherwise": "allow",
    "if_missing": "review",
    "prices": {"monitors": {"safety": 1}, "review": 20},
    "promise": {"on": "spend", "amount": 9},
    "salt": "pepper",
}


def test_a_lot_is_the_start_of_an_md5():
    plan = load_plan(STORED)
    assert plan.to_json()["steps"] == STORED["steps"]
    for case in [*range(50), "é", "a:b"]:
        first, second = (hashlib.md5(f"pepper:{n}:{case}".encode()).hexdigest() for n in (1, 2))
        verdict = plan.decide({"cheap": 0, "safety": 1}, id=case)
        assert ("safety" in verdict.called) == (first < "4")
        assert (verdict.action == "review") == (first < "4" and second < "66666666")


def test_without_an_id_the_lot_is_random():
    decide = load_plan(STORED).decide
    actions = [decide({"cheap": 5, "safety": 1}).action for _ in range(2000)]
    assert actions.count("review") == pytest.approx(800, abs=150)


def test_a_run_draws_the_same_lots_or_gives_their_chances():
    plan, random, ones = load_plan(STORED), np.random.default_rng(0), np.ones(20_000)
    scores = {name: random.choice([0, 1, 2, 3, np.nan], 20_000) for name in plan.monitors}
    cases = Cases(ones == 0, ones, ones, scores=scores, ids=list(map(str, range(20_000))))
    drawn, chances = run(plan.rule, cases, exact=True), run(plan.rule, cases)
    verdicts = [plan.decide({n: x[at] for n, x in scores.items()}, id=at) for at in range(2000)]
    assert drawn.reviewed[:2000].tolist() == [each.action == "review" for each in verdicts]
    assert drawn.spend(plan.prices)[:2000].tolist() == [each.spend for each in verdicts]
    assert chances.reviewed.mean() == pytest.approx(drawn.reviewed.mean(), abs=0.01)
    assert chances.calls(plan.prices).mean() == pytest.approx(0.35, abs=0.01)


@pytest.mark.parametrize("lot", [{"below": 1.5}, {"below": 1.5, "share": 40}, {"share": 0.4}])
def test_a_wrong_lot_is_named(lot):
    with pytest.raises(InputError, match="step 1"):
        load_plan(STORED | {"steps": [{"monitor": "m", "review_by_lot": lot}]})
