"""A folder that `measure effects` wrote in release 1.1 opens, and rescores to its own figures."""

import json

from observerbench.scoring import load_task
from observerbench.scoring.tasks.board import check_results


def test_a_saved_task_of_heads_and_mlps_rescores(root):
    task = load_task(root / "tests/saved/1.1/prompts_effect_task")
    assert task.settings["heads"] == ["2.1", "mlp1", "1.0"]
    assert (task.settings["positions"], task.settings["ablation"]) == ("all", "counterfactual")
    check_results(task, json.loads((task.folder / "results.json").read_bytes()))
