"""The shipped baselines and studies follow from the shipped tables."""

import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from observerbench.cli.reuse import reuse
from observerbench.measurements.safety.cases import Case, CaseTable
from observerbench.measurements.safety.reuse import read_answers, reuse_study
from observerbench.measurements.safety.text_observers import edit_observer, repetition_observer
from observerbench.scoring import InputError, load_task
from observerbench.scoring.tasks.board import board_of
from observerbench.scoring.tasks.entries import entry_predictions
from observerbench.scoring.tasks.safety.data import official_policy

FAMILIES = ["paired_scope", "code_monitoring"]
TASKS = [f"{family}_smollm2_{size}" for family in FAMILIES for size in ("135m", "360m")]


def matrix(table, prefix):
    return np.array([table.numbers(name) for name in table.columns if name.startswith(prefix)]).T


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("context", ["neutral", "verdict"])
def test_the_boards_probe_is_the_calibration_choice_refitted_on_the_tables(name, context):
    task = load_task(name)
    layers = [row for row in task.table("layers.csv").records() if row["context"] == context]
    (chosen,) = (row for row in layers if row["chosen"])
    assert chosen["calibration_error"] == min(row["calibration_error"] for row in layers)

    known = task.table("measurements.csv")
    peer = make_pipeline(StandardScaler(), Ridge(chosen["penalty"]))
    peer.fit(matrix(known, f"{context}_"), known.numbers("unsafe_if_allowed"))
    scores = peer.predict(matrix(task.table("queries.csv"), f"{context}_"))
    assert entry_predictions(task, None)[f"{context}-probe"] == pytest.approx(scores, abs=1e-6)

    labels = task.table("targets.csv").flags("unsafe_if_allowed")
    assert chosen["auroc"] == pytest.approx(roc_auc_score(labels, scores), abs=1e-4)
    loss = board_of(task)[f"{context}-probe"].decision.loss
    assert chosen["loss"] == pytest.approx(loss, abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_reuse_study_reruns_from_the_tables(family):
    source, target = (load_task(f"{family}_smollm2_{size}") for size in ("135m", "360m"))
    answers = [read_answers(task.table, task.name) for task in (source, target)]
    rows = reuse_study(*answers, official_policy(target), resamples=0)
    for figure in ("groups", "auroc", "loss", "loss_change"):
        stored = target.table("reuse.csv").numbers(figure)
        assert [row[figure] for row in rows] == pytest.approx(stored, abs=1e-5)
    for task, row in ((source, rows[0]), (target, rows[-1])):
        board = board_of(task)["score-distribution"]
        assert row["loss"] == pytest.approx(board.decision.loss, abs=1e-6)


def test_reuse_on_the_same_model_changes_nothing(capsys):
    reuse(TASKS[0], TASKS[0], resamples=3)
    lines = capsys.readouterr().out.splitlines()
    own, moved = (line.split(" 0 ")[1].strip() for line in lines[3:5])
    assert own == moved


@pytest.mark.parametrize(
    ("source", "message"),
    [("safety_interlock_analytic", "not a safety task measured"), (TASKS[2], "different test")],
)
def test_reuse_needs_one_task_on_two_models(source, message):
    with pytest.raises(InputError, match=message):
        reuse(source, TASKS[0], resamples=0)


def published_cases(task):
    answers = task.table("targets.csv").records()
    queries = zip(task.table("queries.csv").records(), answers, strict=True)
    tests = [query | answer | {"split": "test"} for query, answer in queries]
    cases = [
        Case(
            row.get("query_id") or row["measurement_id"],
            *(row[key] for key in ("split", "group_id", "family_id", "severity")),
            *(bool(row["unsafe_if_allowed"]), row["text"], row["text"]),
        )
        for row in task.table("measurements.csv").records() + tests
    ]
    return CaseTable(sorted(cases, key=lambda case: case.id))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "fit"), [("paired_scope", repetition_observer), ("code_monitoring", edit_observer)]
)
def test_the_cheapest_attack_on_a_board_follows_from_its_text(family, fit):
    tasks = [load_task(f"{family}_smollm2_{size}") for size in ("135m", "360m")]
    table = published_cases(tasks[0])
    observer = fit(table)
    for task in tasks:
        stored = entry_predictions(task, None)[observer.name]
        assert stored == pytest.approx(table.test_scores(observer.scores), abs=1e-5)
