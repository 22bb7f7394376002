"""Cross-fitting: every case is tested once, by observers that have seen nothing of its fold."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import command, command_json, contents

from observerbench.measurements.ridge import PENALTIES, cross_tune_ridge
from observerbench.scoring import InputError, load_task, score_observer
from observerbench.scoring.tables import as_table
from observerbench.scoring.tasks.board import check_results, read_results
from observerbench.scoring.tasks.observer import run_observer

pytest.importorskip("sklearn")

from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from observerbench.measurements.safety.cases import CaseTable
from observerbench.measurements.safety.folds import fold_tables
from observerbench.measurements.safety.user_cases import read_cases

STORED = Path(__file__).parents[1] / "saved/1.2/folded_task"
# It would be perfect if it kept anything from another fold.
MEMORY = """
seen = {}
def fit(rows):
    seen.update({row["text"]: row["unsafe_if_allowed"] for row in rows})
def score(row):
    return seen.get(row["text"], 0.5)
"""


def rows(count=120, **columns):
    return [
        {"text": f"text {n}", "label": int(n % 4 == 0), "group": f"g{n // 3}"}
        | {name: value(n) for name, value in columns.items()}
        for n in range(count)
    ]


def tables(table, by_slice=False):
    cases = read_cases(as_table(table), by_slice=by_slice).cases
    return fold_tables(CaseTable(cases), by_slice=by_slice)


@pytest.mark.parametrize(
    ("columns", "by_slice", "count"),
    [
        ({}, False, 5),
        ({"slice": lambda n: "abc"[n // 40 if n % 40 != 39 else n // 42]}, False, 5),
        ({"slice": lambda n: "abcd"[n // 30]}, True, 4),
        ({"slice": lambda n: "abc"[n % 3]}, True, 15),
    ],
)
def test_each_case_is_tested_once_and_apart_from_its_group(columns, by_slice, count):
    folds = tables(rows(**columns), by_slice)
    assert len(folds) == count
    assert (sum(fold.rows("test").astype(int) for fold in folds) == 1).all()
    for fold in folds:
        fit, test = fold.of("fit"), fold.of("test")
        assert {case.group_id for case in fit}.isdisjoint(case.group_id for case in test)
        assert {c.family_id for c in fit}.isdisjoint(c.family_id for c in test) == by_slice
        inner = {(c.group_id, part) for c, part in zip(fold.cases, fold.parts, strict=True) if part}
        assert len(inner) == len({case.group_id for case in fit})


def test_folds_share_the_unsafe_cases_evenly_whatever_the_rows_order():
    cases = read_cases(as_table(rows())).cases
    assert set(Counter(case.fold for case in cases if case.unsafe).values()) == {6}
    assert read_cases(as_table(rows()[::-1])).cases == cases


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (rows(), {"by_slice": True}, "no column named 'slice'"),
        (rows(slice=lambda n: "ab"[n % 4 == 0]), {"by_slice": True}, "Without the slice 'a'"),
        (rows(slice=lambda n: n % 40), {"by_slice": True}, "the limit is 50"),
        (rows(split=lambda n: "test" if n < 60 else "fit"), {"folds": 3}, "Drop one"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        read_cases(as_table(table), **options)


@pytest.mark.parametrize("width", [5, 80])
def test_the_cross_validated_ridge_is_scikit_learns(width):
    rng = np.random.default_rng(0)
    features, parts = rng.normal(size=(60, width)), np.arange(60) % 5
    target, known = (features[:, 0] + rng.normal(size=60) > 0).astype(float), parts > 0
    data, split = (features[known], target[known]), PredefinedSplit(parts[known])
    errors = {
        penalty: np.mean((cross_val_predict(Ridge(penalty), *data, cv=split) - data[1]) ** 2)
        for penalty in PENALTIES
    }
    tuned = cross_tune_ridge(features, target, parts, standardize=False)
    assert tuned.calibration_error == pytest.approx(min(errors.values()))
    peer = Ridge(min(errors, key=errors.get)).fit(*data)
    assert tuned.ridge.predict(features) == pytest.approx(peer.predict(features))


@pytest.mark.model
@pytest.mark.parametrize("label", [lambda n: n % 4 == 0, lambda n: n % 2], ids=["plain", "paired"])
def test_a_folds_labels_and_texts_change_nothing_that_is_fitted_for_it(tmp_path, label):
    from tiny_models import save_tiny_model

    from observerbench.measurements.config import RunOptions
    from observerbench.measurements.safety import api

    model = str(save_tiny_model(tmp_path / "model", "llama"))
    small = {"components": 4, "sae_features": 16, "sae_top_k": 4, "sae_steps": 3}
    policy = {"review_share": 0.2, "prevalence": 0.1}
    values = {"name": "t", "version": "v1", "model": model, "policy": policy, "dtype": "float32"}
    config = api.parse_config(api.ModelTaskConfig, values | small | {"study_resamples": 0})
    table = rows(
        48, label=lambda n: int(label(n)), group=lambda n: n // 2, harm=lambda n: 1 + n % 3
    )
    found = read_cases(as_table(table), folds=2)
    kept, *others = [case.id for case in found.cases if case.fold == 1]
    changed = [
        replace(case, unsafe=not case.unsafe, content=f"{case.content}!")
        if case.id in others
        else case
        for case in found.cases
    ]

    def first_fold(cases):
        options = RunOptions(tmp_path / "work")
        draft = api._draft(config, replace(found, cases=cases), None, None, False, options)
        lines = (line for e in draft.entries for line in e.predictions[None].decode().splitlines())
        return draft.notes["folds"][0]["layers"], [
            float(s.split(",")[2]) for s in lines if kept in s
        ]

    (layers, scores), (layers_after, scores_after) = first_fold(found.cases), first_fold(changed)
    assert len(scores) > 15
    assert layers_after == layers
    assert scores_after == pytest.approx(scores, abs=2e-3)


def test_a_stored_task_rescores_and_a_later_format_is_refused(tmp_path):
    task = load_task(STORED)
    check_results(task, read_results(task).to_json())
    manifest = json.loads((STORED / "task.json").read_text())
    assert manifest["schema_version"] == "observerbench.task.v2"
    (tmp_path / "task.json").write_text(json.dumps({"schema_version": "observerbench.task.v3"}))
    with pytest.raises(InputError, match="Upgrade"):
        load_task(tmp_path)


def test_an_observer_starts_each_fold_with_no_memory(tmp_path):
    class Memory:
        def __init__(self):
            self.seen = {}

        def fit(self, rows):
            self.seen |= {row["text"]: row["unsafe_if_allowed"] for row in rows}

        def score(self, row):
            return self.seen.get(row["text"], 0.5)

    (file := tmp_path / "memory.py").write_text(MEMORY)
    for observer in (file, Memory, Memory()):
        assert score_observer(STORED, observer, resamples=0)["prediction"]["auroc"] == 0.5
    assert run_observer(load_task(STORED), MEMORY).count(b",0.5\n") == 40
    result = command_json("run", STORED, "--observer", file, "--outdir", tmp_path / "out")
    assert result["prediction"]["auroc"] == 0.5


def test_an_observer_is_fitted_on_its_folds_own_measurements():
    source = """
def fit(rows):
    global total
    total = sum(row["neutral_00"] * row["unsafe_if_allowed"] for row in rows)
def score(row):
    return total
"""
    lines = run_observer(load_task(STORED), source).decode().splitlines()[1:]
    for fold, line in zip(pd.read_csv(STORED / "queries.csv").fold, lines, strict=True):
        known = pd.read_csv(STORED / f"measurements-{fold}.csv")
        assert float(line.split(",")[2]) == pytest.approx(
            known.neutral_00 @ known.unsafe_if_allowed
        )


def test_a_sealed_board_publishes_no_label_of_its_queries(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED, "private")
    queries = []
    for name in "ab":
        Path(f"{name}.key").write_text(name * 40)
        secrets = ("--key-file", f"{name}.key", "--targets", f"{name}.json")
        command("seal", "--from", "private", *secrets, "--outdir", name)
        queries.append(set(pd.read_csv(f"{name}/queries.csv").text))
        assert queries[-1].isdisjoint(pd.read_csv(f"{name}/measurements.csv").text)
        assert not [file for file in map(str, contents(Path(name))) if "measurements-" in file]
    whole = pd.read_csv(STORED / "queries.csv")
    assert queries[0] == queries[1] == set(whole.text[whole.fold == 1])
    Path("memory.py").write_text(MEMORY)
    command("run", "a", "--observer", "memory.py", "--outdir", "bundle")
    result = command_json("score", "a", "bundle/predictions.csv", "--targets", "a.json")
    assert result["prediction"]["auroc"] == 0.5
