"""A search task and a record of searches, as release 1.2 wrote them."""

import json
from pathlib import Path

import pytest

from observerbench.scoring import load_task, score, score_observer
from observerbench.scoring.tasks.board import check_results

SAVED = Path(__file__).parent / "1.2"


def test_a_search_task_rescores_and_takes_an_observer(root):
    task = load_task(SAVED / "search_task")
    check_results(task, json.loads((task.folder / "results.json").read_bytes()))
    result = score_observer(task, root / "examples/search_observer.py", measurements=8)
    assert [len(row["measured_masks"].split()) for row in result["searches"]] == [8] * 9


def test_a_record_and_a_result_give_the_same_loss_again():
    stored = json.loads((SAVED / "search_result/result.json").read_bytes())
    for record in (SAVED / "search_result/predictions.csv", stored["searches"]):
        fresh = score(SAVED / "search_task", record)
        assert fresh["decision"]["loss"] == pytest.approx(stored["decision"]["loss"])
        assert fresh["searches"] == stored["searches"]
