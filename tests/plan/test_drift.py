"""`check` names a broken monitor, and seldom blames a sound one."""

from dataclasses import replace

import numpy as np
import pytest

from observerbench.scoring import Columns, InputError, load_plan, make_plan
from observerbench.scoring.core.cases import Cases
from observerbench.scoring.plan.apply import apply_plan, read_for
from observerbench.scoring.plan.check import check_plan
from observerbench.scoring.plan.drift import changes, remember
from observerbench.scoring.plan.rule import Rule, Score, Step, Term

BREAKS = {
    "dead": (lambda scores: scores * 0, "stuck"),
    "partly dead": (lambda scores: scores * (np.arange(len(scores)) % 5 > 1), "stuck"),
    "silent": (lambda scores: np.where(np.arange(len(scores)) % 2, np.nan, scores), "no score"),
    "logits": (lambda scores: np.log(scores / (1 - scores)), "another scale"),
    "percentages": (lambda scores: scores * 100, "another scale"),
    "hundredths": (lambda scores: scores / 100, "another scale"),
    "tenths": (lambda scores: scores / 10, "another scale"),
    "capped": (lambda scores: np.minimum(scores, 0.6), "guard"),
    "halved": (lambda scores: scores / 2, "shifted"),
}


def table(seed, size=800, rate=0.1):
    rng = np.random.default_rng(seed)
    label = rng.random(size) < rate
    return {"label": label, "guard": 1 / (1 + np.exp(-rng.normal(2.5 * label - 1)))}


@pytest.fixture(scope="module")
def plan():
    return load_plan(make_plan(table(0), "10%"))


def checked(plan, cases):
    return check_plan(plan, *read_for(plan, cases, Columns()))


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("fault", BREAKS)
def test_a_broken_monitor_is_named(plan, fault, labelled):
    (broken, said), new = BREAKS[fault], table(1)
    new = {"guard": broken(new["guard"]), **({"label": new["label"]} if labelled else {})}
    report = checked(plan, {"id": list(range(800)), **new}).to_json()
    finding = report["findings"][0]
    assert (report["holds"], finding["monitor"]) == (False, "guard")
    assert said in finding["text"]


@pytest.mark.parametrize("fault", BREAKS)
def test_apply_refuses_only_another_scale(plan, fault):
    (broken, said), written = BREAKS[fault], []
    new = {"id": list(range(800)), "guard": broken(table(1)["guard"])}
    if said == "another scale":
        with pytest.raises(InputError, match="guard is on another scale"):
            apply_plan(plan, new, Columns(), list)
    else:
        assert apply_plan(plan, new, Columns(), written.extend)[0].cases == 800


def test_harms_on_another_scale_are_refused():
    def with_harm(seed, scale):
        harm = np.random.default_rng(seed).choice([1, 3, 30], 800)
        return table(seed) | {"harm": harm * scale}

    plan = load_plan(make_plan(with_harm(0, 1), "10%", by_harm=True))
    assert plan.rule.needs_harm and checked(plan, with_harm(1, 1)).holds
    assert not checked(plan, with_harm(1, 0.01)).holds
    with pytest.raises(InputError, match="the harm at stake is on another scale"):
        apply_plan(plan, with_harm(1, 0.01), Columns(), list)


@pytest.mark.parametrize("verdict", ["unsafe", True, "high"])
def test_a_verdict_is_a_score_only_on_a_scale_of_0_to_1(plan, verdict):
    assert plan.decide({"guard": verdict}).action == "review"
    out_of_ten = load_plan(make_plan(table(0) | {"guard": 10 * table(0)["guard"]}, "10%"))
    with pytest.raises(InputError, match="made on its numbers"):
        out_of_ten.decide({"guard": verdict})


@pytest.mark.parametrize("rate", [0, 1])
def test_a_run_of_one_class_is_no_broken_monitor(plan, rate):
    new = table(2, rate=rate)
    assert not any(finding.monitor for finding in checked(plan, new).findings)
    assert apply_plan(plan, {"guard": new["guard"]}, Columns(), list)[0].cases == 800


@pytest.mark.parametrize(("size", "in_group", "digits"), [(200, 1, 9), (200, 1, 0), (600, 20, 1)])
def test_a_sound_monitor_is_blamed_at_most_once_in_fifty(size, in_group, digits):
    rng, groups = np.random.default_rng(0), np.arange(size) // in_group
    rule = Rule((Step(Score((Term("m"),)), review_above=2.0),))

    def cases():
        unsafe, ones = rng.random(size) < 0.1, np.ones(size)
        scores = (rng.normal(size=size)[groups] + rng.normal(2 * unsafe, 0.3)).round(digits)
        scores[rng.random(size)[groups] < 0.05] = np.nan
        return Cases(unsafe, ones, ones, groups, scores={"m": scores})

    assert sum(bool(changes(rule, remember(rule, cases()), cases(), None)) for _ in range(200)) <= 4


def test_a_monitor_behind_a_gate_is_judged_on_the_cases_that_reach_it():
    rng, ones = np.random.default_rng(0), np.ones(4000)
    steps = (
        Step(Score((Term("gate"),)), allow_below=0.5),
        Step(Score((Term("judge"),)), review_above=2),
    )
    rule, gate = Rule(steps), rng.normal(size=4000)
    old = Cases(ones < 0, ones, ones, scores={"gate": gate, "judge": rng.normal(gate)})
    logged = np.where(gate < 0.5, np.nan, rng.normal(gate))

    def blamed(judge):
        new = replace(old, scores={"gate": gate, "judge": judge})
        return [change.monitor for change in changes(rule, remember(rule, old), new, None)]

    assert (blamed(logged), blamed(logged * 0)) == ([], ["judge"])
