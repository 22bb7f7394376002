"""What the studies page says follows from the data, whichever way the data fall."""

import re
from dataclasses import replace

import pytest

from observerbench.builder import safety_studies as studies
from observerbench.scoring import load_task
from observerbench.scoring.entries import entry_predictions

TASK = "paired_scope_smollm2_360m"


@pytest.fixture
def with_intervals(monkeypatch):
    """The task, with one column's intervals replaced in a study's table."""

    def change(table, column, intervals):
        task = load_task(TASK)
        rows = studies.study_rows(task, table)
        for row, (low, high) in zip(rows[::-1], intervals[::-1], strict=False):
            row |= {f"{column}_low": low, f"{column}_high": high}
        monkeypatch.setattr(studies, "study_rows", lambda *_: rows)
        return task

    return change


def test_only_intervals_that_clear_chance_are_counted(with_intervals):
    task = with_intervals(
        "layers.csv", "auroc", [(0.49, 0.9)] * 60 + [(0.1, 0.4), *[(0.51, 0.6)] * 3]
    )
    assert "3 of 64 probes clearly rank better" in studies.layer_figure(task, "auroc")
    task = with_intervals("layers.csv", "loss_change", [(-0.1, 0.1)] * 63 + [(0.1, 0.2)])
    assert "none of 64 probes clearly lose less" in studies.layer_figure(task, "loss")


@pytest.mark.parametrize(
    ("last", "title"),
    [
        ([], "No refit clearly loses less"),
        ([(-2, -1), (-2, -1)], "From 512 labelled pairs, a refit clearly loses less"),
        ([(-2, -1), (1, 2)], "A refit clearly loses less at 1 of 9 sample sizes"),
    ],
)
def test_the_reuse_title_follows_the_paired_intervals(with_intervals, last, title):
    task = with_intervals("reuse.csv", "loss_change", [(-1, 1)] * 12 + last)
    assert title in studies.reuse_figure(task, "loss")


def test_contexts_are_compared_by_their_paired_interval():
    task = load_task(TASK)
    change = {"auroc": 0.2, "auroc_low": 0.1, "auroc_high": 0.3}
    change |= {"loss": -0.1, "loss_low": -0.3, "loss_high": 0.1}
    notes = task.notes | {"verdict_minus_neutral": change}
    sentence = studies.context_sentence(replace(task, notes=notes))
    assert "verdict probe ranks better" in sentence
    assert "can’t be told apart on loss" in sentence


def test_slices_match_scikit_learn():
    metrics = pytest.importorskip("sklearn.metrics")
    task = load_task(TASK)
    labels = task.table("targets.csv").flags("unsafe_if_allowed")
    checks, scores = task.table("queries.csv").text("check"), entry_predictions(task, None)
    expected = []
    for check in studies.CHECKS:
        cases = [case for case, value in enumerate(checks) if value == check]
        for name in studies.SLICED:
            within = [labels[case] for case in cases], [scores[name][case] for case in cases]
            expected.append(metrics.roc_auc_score(*within))
    shown = re.findall(r">([\d.]+)</span>", studies.slice_figure(task, "check", studies.CHECKS))
    assert list(map(float, shown)) == pytest.approx(expected, abs=0.00501)
