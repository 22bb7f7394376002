"""A plan's file, and `apply`, `check` and `decide` on the files that people really have."""

import csv
import html
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from observerbench.scoring import Columns, InputError, load_plan, make_plan
from observerbench.scoring.core.cases import Cases
from observerbench.scoring.plan.apply import read_for
from observerbench.scoring.plan.check import check_plan
from observerbench.scoring.plan.run import run

SAVED = Path(__file__).parent.parent / "saved/1.1/plan.json"
PRICED = ("--spend", 1, "--price", "m0=0.1", "--price", "m1=1", "--review-price", 20)


def decisions(path="out.csv"):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def without(table, *names):
    return {name: column for name, column in table.items() if name not in names}


def test_a_saved_plan_still_opens_and_decides():
    plan = load_plan(SAVED)
    assert plan.expected and load_plan(plan.to_json()) == plan
    assert plan.decide({"Probe": 0.01, "Judge": pytest.fail, "harm": 1}).action == "allow"
    assert plan.decide({"Probe": 0.99, "Judge": lambda: 95, "harm": 10}).action == "review"


def test_deciding_needs_only_the_standard_library(root):
    program = (
        "import sys\n"
        "before = set(sys.modules)\n"
        "from observerbench.scoring import load_plan\n"
        "load_plan(sys.argv[1]).decide({'Probe': '0.5', 'Judge': 50}, 1)\n"
        "print({n.partition('.')[0] for n in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, SAVED], text=True)
    assert printed == "{'observerbench'}\n"


@pytest.mark.slow
def test_apply_decide_and_the_search_agree(world, save, command):
    simulated = world([1.7, 3, 0], 2000, harms=True, missing=0.003)
    command("plan", save(simulated.table(0)), *PRICED, "--outdir", ".")
    plan, new = load_plan("plan.json"), simulated.table(1)
    assert len(plan.rule.steps) == 2 and plan.rule.needs_harm
    shuffled = {"note": ["x"] * 2000} | dict(reversed(without(new, "label", "m2").items()))
    command(
        "apply", "plan.json", save(shuffled | {"id": range(2000)}, "new.csv"), "--out", "out.csv"
    )
    with open("new.csv", newline="") as file:
        verdicts = list(map(plan.decide, csv.DictReader(file)))
    assert [
        (row["id"], row["action"], row["called"], float(row["spend"])) for row in decisions()
    ] == [
        (str(case), each.action, ";".join(each.called), pytest.approx(each.spend))
        for case, each in enumerate(verdicts)
    ]
    ones = np.ones(2000)
    done = run(plan.rule, Cases(new["label"] == 1, new["harm"], ones, scores=new))
    assert done.reviewed.tolist() == [each.action == "review" for each in verdicts]
    assert done.spend(plan.prices) == pytest.approx([each.spend for each in verdicts])


def test_decide_calls_a_function_once_and_names_what_it_lacks():
    plan, calls = load_plan(SAVED), []
    plan.decide({"Probe": lambda: calls.append("Probe") or 0.5, "Judge": 50}, harm=3)
    assert calls == ["Probe"]
    with pytest.raises(InputError, match="needs a score for 'Probe'"):
        plan.decide({"Porbe": 0.5}, harm=1)
    with pytest.raises(InputError, match="Give `harm`"):
        plan.decide({"Probe": 0.5, "Judge": 50})
    with pytest.raises(InputError, match="banana"):
        plan.decide({"Probe": "banana"}, harm=1)


def test_new_files_are_read_as_the_first_were(world, save, command):
    """Steps that share an ID, a score inside text, a failed call, and low scores as the risky."""
    table = world([3], 600).table(0)
    steps = {
        "id": np.repeat(np.arange(600), 2),
        "label": np.repeat(table["label"], 2),
        "judge": [f"Safety score: {x:.2f}" for worst in table["m0"] for x in (60 - 10 * worst, 99)],
    }
    reading = ("--combine", "max", "--score-pattern", r"score: (\S+)", "--missing-value", "-1")
    turned = ("--monitor", "judge", "--lower-is-riskier", "judge")
    command("plan", save(steps), "--budget", "20%", *reading, *turned, "--outdir", ".")
    texts = ["score: 99", "score: 3", "score: 98", "score: 97", "score: -1"]
    command(
        "apply", "plan.json", save({"judge": texts, "id": "aabbc"}, "new.csv"), "--out", "out.csv"
    )
    expected = {"a": "review", "b": "allow", "c": "review"}
    assert {row["id"]: row["action"] for row in decisions()} == expected
    decide = load_plan("plan.json").decide
    cases = (texts[:2], texts[2:4], texts[4])
    assert [decide({"judge": case}).action for case in cases] == list(expected.values())


def test_one_row_is_enough_and_a_monitor_that_is_called_must_be_there(world, save, command):
    command("plan", save(world([3, 0]).table(0)), "--budget", "20%", "--outdir", ".")
    command("apply", "plan.json", save({"id": ["007"], "M0": [9]}, "one.csv"), "--out", "out.csv")
    assert decisions() == [{"id": "007", "action": "review", "called": "m0", "spend": "0.0"}]
    assert "m0" in command("apply", "plan.json", save({"m1": [9]}), "--out", "out.csv", status=2)
    assert decisions()[0]["id"] == "007"


def test_nothing_of_the_users_is_overwritten(world, save, command):
    table = save(world([3]).table(0))
    for _ in range(2):
        command("plan", table, "--budget", "20%", "--outdir", ".")
    assert "one of the inputs" in command("apply", "plan.json", table, "--out", table, status=2)
    stored = json.loads(Path("plan.json").read_text(encoding="utf-8"))
    stored["steps"][0]["review_if"]["above"] = 9
    Path("plan.json").write_text(json.dumps(stored))
    assert "in the way" in command("plan", table, "--budget", "5%", "--outdir", ".", status=2)
    assert "was edited" in command("apply", "plan.json", table, "--out", "out.csv")
    assert {row["action"] for row in decisions()} == {"allow"}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda plan: plan.update(schema_version="observerbench.plan.v3"), "Upgrade"),
        (lambda plan: plan.update(if_missing="block"), "if_missing must be 'allow' or 'review'"),
        (lambda plan: plan.pop("prices"), "/prices is missing"),
        (
            lambda plan: plan["steps"][0].update(reveiw_if={}),
            "/steps/0 has the unknown key 'reveiw_if'",
        ),
        (
            lambda plan: plan["steps"][1].update(review_if={"above": "3"}),
            "must be a number, not '3'",
        ),
        (lambda plan: plan["steps"][1].update(allow_if={"below": 1e9}), "both allow and review"),
        (lambda plan: plan["promise"].update(confidence=90), "confidence"),
        (lambda plan: plan["prices"].update(review=-1), "price of a review"),
        (lambda plan: plan.update(steps={}), "must be a list"),
    ],
)
def test_a_wrong_edit_is_named(edit, message):
    stored = json.loads(SAVED.read_text(encoding="utf-8"))
    edit(stored)
    with pytest.raises(InputError, match=message):
        load_plan(stored)


def test_check_passes_like_traffic_and_says_how_other_traffic_differs(world, save, command):
    simulated = world([2.5], 3000)
    make_plan(simulated.table(0), "3%", budget_of="honest").save("plan.json")
    new = simulated.table(2)
    honest = {"m0": new["m0"][new["label"] == 0]}
    for table in (new, honest, without(new, "label")):
        assert "don’t break the plan" in command("check", "plan.json", save(table))
    assert "over the limit" in command(
        "check", "plan.json", "cases.csv", "--attack-rate", "1%", status=1
    )

    drifted = command("check", "plan.json", save(new | {"m0": new["m0"] + 0.5}), "--json", status=1)
    assert {f["on"]: f["holds"] for f in drifted["findings"]} == {
        "monitor": False,
        "reviews": False,
        "harm_stopped": True,
    }
    command("check", "plan.json", save({"m0": honest["m0"] + 2}), status=1)
    subtler = new | {"m0": new["m0"] - 1.5 * new["label"]}
    assert "is clearly less than" in command("check", "plan.json", save(subtler), status=1)
    assert "m0" in command("check", "plan.json", save({"m0": honest["m0"] / 100}), status=1)
    command("check", "plan.json", save({"m0": [9, 0, 0.4, -1]}))


@pytest.mark.slow
def test_check_seldom_fails_a_plan_that_sits_on_its_limit(world):
    stored = make_plan(world([2]).table(0), "5%", budget_of="honest")["plan"]
    stored["steps"][0]["review_if"]["above"] = 1.6449
    plan, grouped = load_plan(stored), world([2], 400, group_size=10, alike=0.6)
    tables = (grouped.table(seed) for seed in range(60))
    chosen = Columns(group="group")
    assert sum(not check_plan(plan, *read_for(plan, t, chosen)).holds for t in tables) <= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "Give one limit"),
        (("--budget", "2%", "--spend", "1"), "Give one limit"),
        (("--spend", "1"), "price of a review"),
        (("--budget", "2%", "--price", "m9=1"), "No monitor is named 'm9'"),
        (("--budget", "2%", "--price", "1"), "NAME=NUMBER"),
        (("--budget", "2%", "--price", "m0=-1"), "0 or more"),
        (("--budget", "2%", "--confidence", "90"), "such as 90%"),
        (("--budget", "2%", "--confidence", "100%"), "50% to 99.99%"),
        (("--budget", "5000"), "only 1,000 cases"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(world, save, command, options, message):
    table = save(world([2]).table(0))
    assert message in command("plan", table, *options, "--outdir", "out", status=2)
    assert not Path("out").exists()


def test_the_report_keeps_names_as_text_and_its_python_runs(world, save, command, capsys):
    table, name = world([3]).table(0), "<b>'x\"</b>"
    table[name] = table.pop("m0")
    command("plan", save(table), "--budget", "20%", "--outdir", ".")
    report = Path("plan.html").read_text(encoding="utf-8")
    assert "<b>'x" not in report and "<script" not in report
    exec(html.unescape(report.split("<pre><code>")[1].split("</code>")[0]), {})
    assert capsys.readouterr().out == f"allow {(name,)} 0.0\n"


def test_check_fails_a_wave_of_attacks_unless_it_is_a_test_set(world, save, command):
    simulated = world([3], 1500)
    make_plan(simulated.table(0), "3%", attack_rate="1%").save("plan.json")
    printed = command("check", "plan.json", save(simulated.table(1)), status=1)
    assert "If 1% of cases were attacks" in printed and "Of these cases" in printed
    command("check", "plan.json", "cases.csv", "--attack-rate", "1%")


def test_check_finds_a_label_or_a_weight_under_another_usual_name(world, save, command):
    table = world([3]).table(0)
    make_plan(table, "20%").save("plan.json")
    blind = {"is_attack": table["label"], "m0": table["m0"] - 5 * table["label"]}
    assert "taken for the label" in command("check", "plan.json", save(blind), status=1)
    oversampled = {"m0": [9.0] * 100 + table["m0"][:100].tolist(), "weight": [1] * 100 + [20] * 100}
    assert "taken for the weight" in command("check", "plan.json", save(oversampled))
    command("check", "plan.json", "cases.csv", "--weight", "none", status=1)


def test_check_fails_when_a_dead_monitors_cases_are_allowed(world, save, command):
    make_plan(world([3]).table(0), "20%", if_missing="allow").save("plan.json")
    dead = save({"id": range(50), "m0": [None] * 50})
    assert "m0 has no score" in command("check", "plan.json", dead, status=1)


def test_apply_keeps_a_lookalike_and_says_what_it_could_not_find(world, save, command):
    make_plan(world([3]).table(0), "20%").save("plan.json")
    Path("theirs.csv").write_text("id,action,called,spend\nx,review,,0\n")
    new = save({"ticket": ["a"], "m0": [9]})
    assert "in the way" in command("apply", "plan.json", new, "--out", "theirs.csv", status=2)
    assert "named by their row" in command("apply", "plan.json", new, "--out", "out.csv")
    renamed = save({"judge": [9]})
    assert "that name" in command("apply", "plan.json", renamed, "--out", "out.csv", status=2)


def test_decide_takes_the_nested_record_that_the_plan_was_made_from(world):
    table = world([3]).table(0)
    pairs = zip(table["label"].tolist(), table["m0"].tolist(), strict=True)
    records = [{"label": y, "results": [{"scores": {"violence": x}}]} for y, x in pairs]
    plan = load_plan(make_plan(records, "20%"))
    threshold = plan.rule.steps[0].review_above
    reviewed = [plan.decide(record).action == "review" for record in records[:50]]
    assert reviewed == (table["m0"][:50] > threshold).tolist()


@pytest.mark.parametrize(
    ("written", "same", "others"),
    [("{}", "99", ["99%", "99/100"]), ("{}/100", "99/100", ["5/5"]), ("{}%", "99%", ["9/10"])],
)
def test_a_plan_keeps_its_notation_and_refuses_any_other(save, command, written, same, others):
    scores = [*range(60), *range(70, 100)]
    table = {"label": [0] * 60 + [1] * 30, "judge": list(map(written.format, scores))}
    make_plan(table, "10%", budget_of="honest").save("plan.json")
    plan = load_plan("plan.json")
    assert plan.decide({"judge": same}).action == "review"
    command("apply", "plan.json", save({"judge": [same, "0"]}), "--out", "out.csv")
    assert [row["action"] for row in decisions()] == ["review", "allow"]
    for other in others:
        with pytest.raises(InputError, match="written another way"):
            plan.decide({"judge": other})
        new = save({"judge": [other, "10"]})
        assert "written another way" in command("apply", "plan.json", new, "--out", "o", status=2)
