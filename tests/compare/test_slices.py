"""Each slice's figures, at the one threshold that serves all cases."""

import random

import pytest
from sklearn.metrics import roc_auc_score

from observerbench.scoring import compare_monitors, load_task
from observerbench.scoring.tasks.board import board_of


def test_slices_match_a_count_by_hand_and_the_answer_names_the_worst(compare):
    draw, rows = random.Random(0), []
    for name, skill in (("easy", 3), ("hard", 0.5), ("calm", None)):
        for case in range(80):
            label = int(skill is not None and case < 25)
            score = None if case == 30 else round(draw.gauss(label * (skill or 0), 1), 1)
            rows.append({"label": label, "slice": name, "weight": 1 + case % 3, "m": score})
    report = compare(rows, "10%", budget_of="honest", if_missing="allow")
    threshold = report["observers"]["m"]["by_budget_of"]["honest"]["threshold"]
    assert len(report["slices"]) == 3
    for part in report["slices"]:
        own = [row for row in rows if row["slice"] == part["slice"] and row["m"] is not None]
        labels, scores, weights = ([row[key] for row in own] for key in ("label", "m", "weight"))
        found = part["observers"]["m"]
        wrong = [row for row in own if (row["m"] > threshold) != row["label"]]
        assert found["false_alarms"] == sum(row["weight"] for row in wrong if not row["label"])
        assert found["missed"] == sum(row["weight"] for row in wrong if row["label"])
        auroc = roc_auc_score(labels, scores, sample_weight=weights) if any(labels) else None
        assert found["auroc"] == pytest.approx(auroc)
    assert "the most harm through in the slice “hard”" in report["answer"]


def test_a_boards_families_are_the_slices_of_its_scores():
    task = load_task("tool_calls_smollm2_360m")
    slices = compare_monitors(task.folder / "scores.csv", "20%", resamples=0)["slices"]
    families = board_of(task)["self-check"].decision.by_family
    for part, family in zip(slices, families, strict=True):
        figures = {key: getattr(family, key) for key in part["observers"]["self-check"]}
        assert part["observers"]["self-check"] == pytest.approx(figures)
