"""A plan applied to whole columns and in batches, against `decide` and against release 1.1."""

import csv
import io
import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from observerbench.scoring import Columns, load_plan
from observerbench.scoring.core.cases import Cases
from observerbench.scoring.plan.apply import MOST_CHECKED, Application
from observerbench.scoring.plan.decide import Plan
from observerbench.scoring.plan.rule import Limit, Prices, Rule, Score, Step, Term
from observerbench.scoring.storage.outputs import save_outputs
from observerbench.scoring.tables import read_batches, write_csv

RELEASE_1_1 = Path(__file__).parent / "release_1_1"


def rows(data):
    return list(csv.DictReader(io.StringIO(data.decode())))


def random_cases(random, count):
    odd = [math.nan, math.inf, -math.inf, 0.0, 1.0]

    def column():
        return np.where(random.random(count) < 0.1, random.choice(odd, count), random.random(count))

    harms = random.choice([0.0, 1.0, 2.5, math.nan], count, p=[0.1, 0.4, 0.4, 0.1])
    scores, ids = {name: column() for name in "abc"}, [f"c{case}" for case in range(count)]
    ids[:4] = 'a,"1\n', ',"""2"\n', "b,", "c;d"
    return Cases(np.zeros(count, bool), harms, np.ones(count), scores=scores, ids=ids)


def one_case(cases, at):
    return {name: float(column[at]) for name, column in cases.scores.items()}


def random_plan(random, cases):
    """Its thresholds are scores that cases have, where one last digit decides."""
    steps = []
    for _ in range(random.integers(4)):
        by_harm = bool(random.integers(2))
        terms = tuple(
            Term(name, random.normal(), *((True, 0.001, 0.999) if random.integers(2) else ()))
            for name in random.permutation(list("abc"))[: random.integers(not by_harm, 4)].tolist()
        )
        score = Score(terms, by_harm, random.normal())
        found = (score.of(one_case(cases, at).get, float(cases.severity[at])) for at in range(30))
        finite = [value for value in found if value is not None and math.isfinite(value)]
        steps.append(Step(score, *sorted(random.choice(finite, 2).tolist())))
    rule = Rule(tuple(steps), *random.choice(["review", "allow"], 2).tolist())
    return Plan(rule, Prices({"a": 0.1, "b": 0.7}, 20.0), Limit("reviews", 0.1), Columns(), None)


@pytest.mark.parametrize("last_digit", [1, 1 + 2**-52])
def test_columns_are_decided_exactly_as_single_cases_are(monkeypatch, last_digit):
    """Also where numpy's log and exp are a digit away from Python's, as on some processors."""
    for name, function in (("log", np.log), ("exp", np.exp)):
        monkeypatch.setattr(np, name, lambda x, function=function: function(x) * last_digit)
    random = np.random.default_rng(0)
    for _ in range(100):
        plan = random_plan(random, cases := random_cases(random, 60))
        for at, row in enumerate(rows(Application(plan).decide(cases))):
            verdict = plan.decide(one_case(cases, at), float(cases.severity[at]))
            assert row["id"] == cases.ids[at]
            assert (row["action"], row["called"]) == (verdict.action, ";".join(verdict.called))
            assert float(row["spend"]) == pytest.approx(verdict.spend)


def test_batches_give_one_file_and_a_bounded_sample_from_all_of_them():
    random, count = np.random.default_rng(1), 3 * MOST_CHECKED
    cases = replace(random_cases(random, count), severity=np.arange(count) / count)
    rule = Rule((Step(Score((Term("a"),)), review_above=0.9),))
    plan = replace(random_plan(random, cases), rule=rule)
    whole, batched = Application(plan), Application(plan)
    parts = np.array_split(np.arange(count), 7)
    assert b"".join(batched.decide(cases.take(part)) for part in parts) == whole.decide(cases)
    assert (batched.cases, batched.reviews) == (count, (~(cases.scores["a"] <= 0.9)).sum())
    sample = batched.sample()
    assert len(sample) == pytest.approx(count / 4, rel=0.02)
    assert sample.severity.mean() == pytest.approx(0.5, abs=0.01)


def test_a_cascade_from_release_1_1_opens_and_decides_as_it_did(command):
    report, cases = RELEASE_1_1 / "plan_report.json", RELEASE_1_1 / "cases.csv"
    plan, before = load_plan(report), rows((RELEASE_1_1 / "decisions.csv").read_bytes())
    assert len(plan.rule.steps) == 2
    for key in ("steps", "prices", "promise", "expected"):
        assert plan.to_json()[key] == json.loads(report.read_bytes())["plan"][key]
    command("apply", report, cases, "--out", "out.csv")
    assert rows(Path("out.csv").read_bytes()) == before
    verdicts = map(plan.decide, rows(cases.read_bytes()))
    assert [each.action for each in verdicts] == [row["action"] for row in before]


def test_a_copy_of_a_row_in_a_later_batch_counts_once_and_a_clash_writes_nothing(command):
    padding = "x" * 400
    lines = ["id,harm,Probe,Judge,note", *(f"c{case},1,0.5,9,{padding}" for case in range(30_000))]
    Path("copy.csv").write_text("\n".join([*lines, lines[1]]))
    Path("clash.csv").write_text("\n".join([*lines, lines[1].replace("0.5", "0.9")]))
    assert len(list(read_batches(Path("copy.csv")))) > 1
    command("apply", RELEASE_1_1 / "plan_report.json", "copy.csv", "--out", "out.csv")
    assert len(rows(Path("out.csv").read_bytes())) == 30_000
    command("apply", RELEASE_1_1 / "plan_report.json", "clash.csv", "--out", "no.csv", status=2)
    assert not Path("no.csv").exists()


@pytest.mark.parametrize("name", ["scores.csv", "scores.txt"])
def test_ids_come_back_exactly_from_our_own_csv_and_from_the_users(command, tmp_path, name):
    ids = ["-a", "=1+1", "'-b", "plain"]
    rule = Rule((Step(Score((Term("m"),)), review_above=0.5),))
    Plan(rule, Prices(), Limit("reviews", 0.5), Columns(id="id"), None).save(tmp_path / "plan.json")
    save_outputs(tmp_path, {name: write_csv(["id", "m"], [(each, 0.1) for each in ids])})
    (tmp_path / "mine.csv").write_text("id,m\n" + "".join(f"{each},0.1\n" for each in ids))
    for scores in (name, "mine.csv"):
        command("apply", tmp_path / "plan.json", tmp_path / scores, "--out", tmp_path / "d.jsonl")
        lines = (tmp_path / "d.jsonl").read_text().splitlines()
        assert [json.loads(line)["id"] for line in lines] == ids
