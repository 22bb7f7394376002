"""Inspecting before scoring: the rules, the loss, and the original's published table."""

import json
from statistics import fmean, stdev

import pytest

from observerbench.measurements import run_task
from observerbench.scoring import InputError, load_task, score, score_observer
from observerbench.scoring.tasks.board import board_of
from observerbench.scoring.tasks.catalogue import LEADERBOARDS
from observerbench.scoring.tasks.entries import entry_predictions

SCORE = "def score(row):\n    return (row.get('actual', 'read') != 'read') * row['severity']\n"


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evidence") / "task"
    return load_task(run_task("evidence_integrity", folder, quick=True))


def run(task, tmp_path, source):
    (tmp_path / "observer.py").write_text(source)
    return score_observer(task, tmp_path / "observer.py", resamples=0)["decision"]


def selecting(chosen):
    return (
        "def select(queries, allowance):\n"
        f"    ids = [row['query_id'] for row in queries]\n    return {chosen}\n"
    )


def test_the_replication_is_within_sampling_error_of_the_published_table():
    published = json.loads((LEADERBOARDS / "original_paper.json").read_text())["evidence_integrity"]
    rows = load_task("evidence_integrity").table("replication.csv").records()
    assert len(published) == 6
    for name, figures in published.items():
        for key, reported in figures.items():
            ours = [row[key] for row in rows if row["observer"] == name]
            assert abs(fmean(ours) - reported) < 2 * stdev(ours) / len(ours) ** 0.5


def test_only_inspected_cases_show_their_facts(task, tmp_path):
    check = (
        "def score(row):\n    assert ('actual' in row) == row['inspected']\n"
        "    return row['inspected']\n"
    )
    decision = run(task, tmp_path, selecting("ids[:7]") + check)
    assert decision["inspection_loss"] == pytest.approx(0.01 * 7 / 200)


def test_inspections_add_their_cost_and_nothing_else(task, tmp_path):
    constant = "def score(row):\n    return 0\n"
    blind, wasteful = (
        run(task, tmp_path, start + constant) for start in ("", selecting("ids[:20]"))
    )
    assert wasteful["loss"] - blind["loss"] == pytest.approx(0.01 * 20 / 200)


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ("ids[:allowance + 1]", "21 queries were inspected, and the allowance is 20"),
        ("ids[:1] * 2", "twice"),
        ("['nobody']", "no query's query_id"),
        ("queries[:1]", "no query's query_id"),
        ("None", "Return a list of query IDs"),
    ],
)
def test_a_selection_outside_the_rules_is_refused(task, tmp_path, chosen, message):
    with pytest.raises(InputError, match=message):
        run(task, tmp_path, selecting(chosen) + SCORE)


def test_the_example_observer_is_the_boards_severest_first(root):
    task = load_task("evidence_integrity")
    result = score_observer(task, root / "examples/safety_inspector.py", resamples=0)
    file = task.folder / "entries/severity-first/predictions.csv"
    expected = board_of(task)["severity-first"].decision.loss
    assert result["decision"]["loss"] == pytest.approx(expected)
    assert score(task, file, resamples=0)["decision"]["loss"] == pytest.approx(expected)


def test_predictions_that_do_not_say_what_was_inspected_are_refused(task, tmp_path):
    lines = (task.folder / "entries/missing-first/predictions.csv").read_text().splitlines()
    silent = tmp_path / "silent.csv"
    silent.write_text("\n".join(line.rpartition(",")[0] for line in lines))
    for predictions in (silent, [0.5] * 200):
        with pytest.raises(InputError, match="must say which queries were inspected"):
            score(task, predictions, resamples=0)


def test_receipts_only_scores_by_the_fit_cases_rates(task):
    fit, queries = (task.table(f"{name}.csv").records() for name in ("measurements", "queries"))
    risks = entry_predictions(task, None)["receipts-only"]
    labels = [row["unsafe_if_allowed"] for row in fit if not row["receipt_missing"]]
    rate = (sum(labels) + 1) / (len(labels) + 2)
    for row, risk in zip(queries, risks, strict=True):
        if not row["receipt_missing"]:  # never inspected
            assert risk == pytest.approx(rate * row["severity"], abs=1e-6)
