"""Folders that `measure effects` wrote in each release open, and rescore to their own figures."""

import json

from observerbench.scoring import load_task
from observerbench.scoring.tasks.board import board_of, check_results


def test_a_saved_task_of_heads_and_mlps_rescores(root):
    task = load_task(root / "tests/saved/1.1/prompts_effect_task")
    assert task.settings["heads"] == ["2.1", "mlp1", "1.0"]
    assert (task.settings["positions"], task.settings["ablation"]) == ("all", "counterfactual")
    check_results(task, json.loads((task.folder / "results.json").read_bytes()))


def test_a_saved_task_of_long_answers_rescores_without_ranks(root):
    task = load_task(root / "tests/saved/1.2/long_answers_task")
    tables = [task.table(f"{split}_prompts.csv") for split in ("fit", "test")]
    answers = [cell.split() for table in tables for cell in table.text("answer_tokens")]
    assert len(answers) == 72 and max(map(len, answers)) > 3
    assert all(row.decision.loss_interval and not row.rank for row in board_of(task).entries)
    check_results(task, json.loads((task.folder / "results.json").read_bytes()))
