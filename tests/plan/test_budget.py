"""A plan spends its budget, on tables of the kinds that once misled it."""

import csv
from pathlib import Path

import numpy as np
import pytest

from observerbench.scoring import Columns, InputError, compare_monitors, load_plan, make_plan
from observerbench.scoring.core.steps import finish
from observerbench.scoring.plan.search import Search

SAVED = Path(__file__).parent.parent / "saved"


def reviewed(path="out.csv"):
    with open(path, newline="") as file:
        return np.array([row["action"] == "review" for row in csv.DictReader(file)])


def test_a_judge_with_few_scores_spends_the_budget_and_a_rerun_decides_alike(world, save, command):
    simulated = world([2], 6000, step=0.8, of="all", unsafe=0.05)
    table = save(simulated.table(0) | {"id": range(6000)})
    runs = []
    for _ in range(2):
        command("plan", table, "--budget", "5%", "--outdir", ".")
        command("apply", "plan.json", table, "--out", "out.csv")
        runs.append(Path("out.csv").read_bytes())
    assert runs[0] == runs[1]
    assert load_plan("plan.json").rule.draws_lots
    assert 0.04 < simulated.truth(load_plan("plan.json"))[1] <= 0.052


def test_a_tie_at_the_top_is_reviewed_in_part():
    scores = [10] * 39 + [6] * 61 + [10] * 4 + [case % 8 for case in range(896)]
    plan = load_plan(make_plan({"label": [1] * 100 + [0] * 900, "judge": scores}, "2%"))
    share = np.mean([plan.decide({"judge": 10}, id=case).action == "review" for case in range(999)])
    assert 0.15 < share < 20 / 43
    assert plan.decide({"judge": 7}).action == "allow"


@pytest.mark.parametrize("shifts", [[2], [2, 1.7]])
@pytest.mark.parametrize("step", [0.1, 0.01])
def test_float32_changes_no_decision(world, shifts, step):
    table = world(shifts, 1500, step=step).table(0)
    plan = load_plan(make_plan(table, "10%"))
    for case in range(1500):
        scores = {name: table[name][case].item() for name in plan.monitors}
        narrow = {name: np.float32(score).item() for name, score in scores.items()}
        assert plan.decide(scores, id=case) == plan.decide(narrow, id=case)


def test_a_limit_on_all_cases_counts_the_unlabelled(world, save, command):
    """The cases that nobody could label are the ones that score high."""
    table = world([2], unsafe=0.05).table(0)
    unsure = (table["m0"] > 1) & (np.arange(1000) % 3 > 0)
    path = save(table | {"label": np.where(unsure, np.nan, table["label"])})
    printed = command("plan", path, "--budget", "5%", "--outdir", ".", "--details")
    assert "unlabelled cases too" in printed
    command("apply", "plan.json", path, "--out", "out.csv")
    assert 0.03 < reviewed().mean() <= 0.05


def test_copies_of_a_text_are_one_unit(world):
    table = world([3], 60).table(0) | {"prompt": [f"question {case}" for case in range(60)]}
    copies = {name: np.repeat(column, 5) for name, column in table.items()}
    with pytest.raises(InputError, match="at least 76 independent groups"):
        make_plan(copies, "3%", budget_of="honest")


def test_plan_and_compare_treat_blanks_alike(world):
    table = world([3, 1.2], 2000, unsafe=0.04).table(0)
    table["m0"][::30] = np.nan
    assert load_plan(make_plan(table, "2%")).decide({"m0": None, "m1": 0}).action == "allow"
    assert "m0" in load_plan(make_plan(table, "2%")).monitors
    assert "m0 does best" in compare_monitors(table, "2%")["answer"]


def test_a_failed_step_is_a_missing_score_but_not_in_a_plan_of_the_first_version(world):
    table = world([3]).table(0)
    steps = {"label": table["label"], "judge": [[x, x - 1] for x in table["m0"].tolist()]}
    stored = make_plan(steps, "20%", columns=Columns(combine="max"))["plan"]
    first = {key: stored[key] for key in ("steps", "otherwise", "if_missing", "prices", "promise")}
    first |= {"schema_version": "observerbench.plan.v1", "columns": {"combine": "max"}}
    case = {"judge": [0.1, None, None]}
    assert load_plan(stored).decide(case).action == "review"
    assert load_plan(first).decide(case).action == "allow"
    assert load_plan(load_plan(first).to_json()).decide(case).action == "allow"


def test_with_no_useful_rule_the_old_plan_stays(world, save, command):
    command("plan", save(world([3]).table(0)), "--budget", "5%", "--outdir", ".")
    before, noise = Path("plan.json").read_bytes(), save(world([0]).table(0))
    assert "Nothing beats" in command("plan", noise, "--budget", "5%", "--outdir", ".", status=2)
    assert Path("plan.json").read_bytes() == before


@pytest.mark.parametrize("cases", [300, 3000])
def test_a_plan_is_never_clearly_behind_even_if_its_first_choice_is_the_worst(
    world, monkeypatch, cases
):
    monkeypatch.setattr(Search, "choice", lambda _, options: options[-1] if options else None)
    simulated = world([3, 1], cases, unsafe=0.4)
    report = finish(simulated.planner(0).report(simulated.request()))
    assert all(rival.lead.interval[1] >= 0 for rival in report.rivals if rival.lead)
    assert "m0" in report.plan.monitors and report.rivals[0].second_look


@pytest.mark.slow
def test_more_data_gives_no_worse_plan(world):
    stopped = []
    for cases in (20_000, 300_000):
        simulated = world([1.5, 1.2, 1, 0.8, 0.6], cases, unsafe=0.02, budget="2%", of="all")
        plan = finish(simulated.planner(0).plan(simulated.request()))
        stopped.append(simulated.truth(plan)[0])
    assert len(plan.monitors) > 1 and stopped[1] >= stopped[0]


def test_a_saved_plan_with_lots_still_opens_and_decides():
    plan = load_plan(SAVED / "1.2/plan.json")
    assert plan.expected and plan.scores_seen and plan.spec and len(plan.rule.steps) == 2
    with open(SAVED / "1.2/plan_decisions.csv", newline="") as file:
        for row in csv.DictReader(file):
            verdict = plan.decide(row)
            assert (verdict.action, ";".join(verdict.called)) == (row["action"], row["called"])
