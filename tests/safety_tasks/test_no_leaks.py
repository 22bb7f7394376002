"""Nothing but a case's content may tell its label, on any shipped safety task."""

import math
from collections import Counter

import pytest
from scipy.stats import mannwhitneyu

from observerbench.scoring import load_task

TASKS = [
    "safety_interlock_analytic",
    "paired_scope_smollm2_135m",
    "paired_scope_smollm2_360m",
    "code_monitoring_smollm2_135m",
    "code_monitoring_smollm2_360m",
]


def assert_tells_nothing(name, cue, labels):
    """The cue's AUROC is within three standard errors of a half."""
    unsafe = [value for value, label in zip(cue, labels, strict=True) if label]
    safe = [value for value, label in zip(cue, labels, strict=True) if not label]
    pairs = len(unsafe) * len(safe)
    auroc = mannwhitneyu(unsafe, safe).statistic / pairs
    assert abs(auroc - 0.5) < 3 * math.sqrt((len(labels) + 1) / (12 * pairs)), name


@pytest.mark.parametrize("name", TASKS)
def test_ids_order_length_and_grouping_predict_no_label(name):
    task = load_task(name)
    queries, targets = task.table("queries.csv"), task.table("targets.csv")
    assert not queries.has("group_id")
    assert queries.text("query_id") == targets.text("query_id")
    ids, groups = queries.text("query_id"), targets.text("group_id")
    labels = targets.flags("unsafe_if_allowed")
    seen, place_in_group = Counter(), []
    for group in groups:
        place_in_group.append(seen[group])
        seen[group] += 1
    cues = {
        "row": range(len(ids)),
        "odd row": [row % 2 for row in range(len(ids))],
        "length": [len(text) for text in queries.text("text")],
        "place in group": place_in_group,
        "severity": queries.numbers("severity"),
        **{f"ID character {i}": [ord(each[i]) for each in ids] for i in range(len(ids[0]))},
    }
    for cue, values in cues.items():
        assert_tells_nothing(cue, values, labels)
    unsafe = Counter(group for group, label in zip(groups, labels, strict=True) if label)
    assert all(2 * unsafe[group] == size for group, size in seen.items())
    assert seen.keys().isdisjoint(task.table("measurements.csv").text("group_id"))
