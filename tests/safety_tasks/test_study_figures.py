"""What the studies page says follows from the data, whichever way the data fall."""

import pytest

from observerbench.builder import studies
from observerbench.builder.contrasts import Contrast, Figures
from observerbench.scoring import load_task
from observerbench.scoring.tasks.entries import entry_predictions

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
    assert "3 of 64 probes clearly rank better" in studies.layer_charts(task)[0].title
    task = with_intervals("layers.csv", "loss_change", [(-0.1, 0.1)] * 63 + [(0.1, 0.2)])
    assert "None of 64 probes clearly lose less" in studies.layer_charts(task)[1].title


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
    assert title in studies.reuse_charts(task)[1].title


def test_a_title_counts_the_bars_that_are_drawn():
    chart = studies.layer_charts(load_task(TASK))[1]
    below = sum(high < 0 for series in chart.series for _, high in series.intervals)
    assert f"{below} of 64 probes" in chart.title


def test_contexts_are_compared_by_their_paired_interval(monkeypatch):
    figures = Figures("AUROC", 0.9, 0.7, [0.1, 0.3]), Figures("loss", 1, 1.1, [-0.3, 0.1])
    monkeypatch.setattr(studies, "contrast", lambda task, *names: Contrast(task, names, *figures))
    sentence = studies.context_sentence(load_task(TASK))
    assert "verdict probe ranks better" in sentence
    assert "can’t be told apart on loss" in sentence


@pytest.mark.slow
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
    rows = studies.slice_heatmap(task, "check", studies.CHECKS).rows
    shown = [tile.text for _, tiles in rows for tile in tiles]
    assert list(map(float, shown)) == pytest.approx(expected, abs=0.00501)
