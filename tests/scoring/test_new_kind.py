"""A fourth kind of task is one module, which is this one, and one line in `KINDS`.

The kind is stock-keeping: predict each day's demand, order that much, and pay for the gap.
"""

import json
import shutil
from dataclasses import dataclass
from statistics import fmean

import pytest
from command_line import command, command_json

from observerbench.scoring import load_task, score, score_observer
from observerbench.scoring.storage.files import json_bytes, sha256
from observerbench.scoring.tasks.board import board_of
from observerbench.scoring.tasks.cards import COMMON_KEYS, CardFormat
from observerbench.scoring.tasks.catalogue import LEADERBOARDS
from observerbench.scoring.tasks.kinds import KINDS, NO_ACTION, ORACLE, Kind
from observerbench.scoring.tasks.predictions import read_values
from observerbench.scoring.tasks.results import ErrorPrediction, ScoredDecision, ScoredRow

SHORTAGE_COST = 3


@dataclass(frozen=True, kw_only=True)
class StockDecision(ScoredDecision):
    days_short: int


def query_ids(task):
    return task.table("queries.csv").text("query_id")


def values_csv(demands):
    lines = ["query_id,demand", *(f"{day},{demand}" for day, demand in demands.items())]
    return "\n".join(lines).encode()


def predict(task, new_observer, budget):
    rows = task.table("queries.csv").records()
    return values_csv({row["query_id"]: new_observer()["demand"](row) for row in rows})


def read_predictions(task, table):
    return read_values(table, query_ids(task), ["demand"], [])


def score_rows(task, predictions, resamples):
    truth = read_predictions(task, task.table("targets.csv"))
    rows = []
    for name, orders in {**predictions, ORACLE: truth, NO_ACTION: [0] * len(truth)}.items():
        gaps = [order - demand for order, demand in zip(orders, truth, strict=True)]
        decision = StockDecision(
            loss=fmean(max(gap, -SHORTAGE_COST * gap) for gap in gaps),
            oracle_loss=0,
            no_action_loss=SHORTAGE_COST * fmean(truth),
            days_short=sum(gap < 0 for gap in gaps),
        )
        prediction = ErrorPrediction(value=fmean(map(abs, gaps)))
        rows.append(ScoredRow(observer=name, prediction=prediction, decision=decision))
    return rows


KIND = Kind(
    card=CardFormat("observerbench.stock_observer_card.v1", (*COMMON_KEYS, "observer_input")),
    functions=("demand",),
    prediction=ErrorPrediction,
    decision=StockDecision,
    predict=predict,
    read_predictions=read_predictions,
    score_rows=score_rows,
    query_ids=query_ids,
    values_csv=values_csv,
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "stock", __name__)
    tables = {
        "queries.csv": b"query_id,yesterday\nmon,4\ntue,2\n",
        "targets.csv": values_csv({"mon": 2, "tue": 6}),
    }
    manifest = json.loads((LEADERBOARDS / "backup_deletion/task.json").read_bytes()) | {
        "id": "bakery@1",
        "kind": "stock",
        "settings": {},
        "files": {name: sha256(data) for name, data in tables.items()},
    }
    folder = tmp_path / "bakery"
    folder.mkdir()
    for name, data in {**tables, "task.json": json_bytes(manifest)}.items():
        (folder / name).write_bytes(data)
    command("rescore", folder, "--write")
    return folder


def test_a_new_kind_is_scored_from_python(folder):
    result = score_observer(folder, lambda row: row["yesterday"])
    assert result["prediction"]["mae"] == 3
    assert (result["decision"]["loss"], result["decision"]["days_short"]) == (7, 1)
    assert score(folder, [4, 2])["decision"] == result["decision"]


def test_a_new_kind_gets_a_board_that_is_stored_and_rescored(folder, tmp_path):
    (observer := tmp_path / "generous.py").write_text("def demand(row):\n    return 6")
    command("run", folder, "--observer", observer, "--add", "generous")
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert command_json("rescore", copy)["kind"] == "stock"
    expected = StockDecision(loss=2, oracle_loss=0, no_action_loss=12, days_short=0)
    assert board_of(load_task(copy))["generous"].decision == expected
    command("make-card", "--results", copy, "--outdir", tmp_path / "cards")
    assert "| bakery@1 | all | 2" in (tmp_path / "cards/generous.md").read_text()
