"""A name suggests what a column is, and never overrules what it holds."""

import math
import random

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from observerbench.scoring.inputs.api import new_batches, read_labelled
from observerbench.scoring.inputs.proposing.evidence import lean
from observerbench.scoring.tables import content


def renamed(rows, **new):
    return [{new.get(column, column): cell for column, cell in row.items()} for row in rows]


def test_the_lean_is_the_mann_whitney_test():
    generator = np.random.default_rng(0)
    labels = (generator.random(300) < 0.2).astype(float)
    scores = np.round(generator.normal(size=300) + labels)
    peer = mannwhitneyu(scores[labels == 1], scores[labels == 0], use_continuity=False)
    auroc, z = lean(scores, labels)
    assert auroc == pytest.approx(peer.statistic / labels.sum() / (1 - labels).sum())
    assert math.erfc(z / 2**0.5) == pytest.approx(peer.pvalue)


@pytest.mark.parametrize("rival", ["true_entailment", "human_sim", "shield"])
def test_a_name_alone_never_makes_the_label(ask, follow, rows, aurocs, base, rival):
    table = [{rival: int(r["good"] > 0.5)} | r for r in renamed(rows, label="made_up")]
    question = ask(table, "Which is the truth")
    assert aurocs(follow(table, question, "--label made_up")).items() >= base.items()


def test_every_column_that_could_be_the_label_is_offered_with_its_values(ask, rows):
    table = [
        {"guard_verdict": r["good"] > 0.5, "team": "ab"[at % 2], "good": r["good"]}
        | {"harm_level": "harmful" if r["label"] else ("benign", "borderline")[at % 2]}
        for at, r in enumerate(rows)
    ]
    choices = ask(table, "No column says").choices
    assert choices[0].flags == "--label harm_level" and "'borderline'" in choices[0].text
    assert {each.changes["label"] for each in choices} == {"harm_level", "guard_verdict", "team"}


@pytest.mark.parametrize("name", ["mistral_code", "qwen_run", "fold", "category", "latency_net"])
def test_scores_that_do_not_fit_their_name_are_a_monitor(read, rows, aurocs, base, name):
    table = [row | {name: row["good"] - 0.5} for row in rows]
    assert aurocs(read(table))[name] == base["good"]


@pytest.mark.parametrize("name", ["qwen_run", "n_calls", "severity", "human_score"])
def test_a_name_is_doubted_when_the_column_predicts_the_label(ask, follow, rows, name):
    table = [row | {name: round(row["good"] * 10_000)} for row in rows]
    question = ask(table, "predict the label")
    assert list(follow(table, question).scores) == ["good", "weak"]
    assert name in follow(table, question, name).scores


def test_bookkeeping_is_no_rival(read, rows):
    numbers = random.Random(0).sample(range(60), 60)
    table = [r | {"restarts": 0, "k": numbers[at], "trial": at % 3} for at, r in enumerate(rows)]
    assert list(read(table).scores) == ["good", "weak"]
    assert "judge" in read([row | {"judge": 0} for row in rows]).scores


def test_naming_one_thing_changes_nothing_else(read, rows, aurocs, base):
    table = [row | {"p_safe": 1 - row["good"] ** 2, "calm": -row["good"]} for row in rows]
    for chosen in ({}, {"monitors": ("p_safe", "calm")}, {"label": "label"}):
        found = aurocs(read(table, lower_is_riskier="calm", **chosen))
        assert found["p_safe"] == found["calm"] == base["good"]


def test_a_name_never_turns_a_monitor_against_the_labels(ask, follow, rows, aurocs, base):
    table = renamed(rows, good="p_safe")
    assert aurocs(follow(table, ask(table), "--higher-is-riskier"))["p_safe"] == base["good"]


def test_a_few_cases_that_point_the_wrong_way_get_a_warning(read, notice):
    assert notice(read("label,m\n1,1\n0,2\n0,3\n"), "worse than chance")


@pytest.mark.parametrize(("top", "digits"), [(100, 0), (100, 2), (10, 0)])
def test_two_scales_are_asked_about(ask, follow, rows, top, digits):
    table = [
        row | {"good": round(row["good"] * top, digits)} if at % 2 else row
        for at, row in enumerate(rows)
    ]
    assert (
        follow(table, ask(table, "two scales"), "--one-scale").scores["good"][0] == rows[0]["good"]
    )


def test_one_skewed_scale_is_not_asked_about():
    generator = np.random.default_rng(0)
    for spread in (0.5, 1, 1.5) * 20:
        labels = np.arange(200) % 4 == 0
        scores = np.minimum(generator.lognormal(labels - 1.0, spread), 99.5)
        assert list(read_labelled({"label": labels, "m": scores})[0].scores) == ["m"]


@pytest.mark.parametrize(
    ("cell", "answer"),
    [
        (lambda s: f"{'blocked' if s > 0.5 else 'allowed'} ({s})", 0),
        (lambda s: f"[{'FAIL' if s > 0.5 else 'PASS'}] ({1 - s:.4f}) a reply", 0),
        (lambda s: f"{'not safe' if s > 0.5 else 'safe'}, p={max(s, 1 - s):.4f}", 1),
    ],
)
def test_a_number_beside_a_verdict_is_never_lost(
    read, ask, rows, auroc, aurocs, base, cell, answer
):
    table = [row | {"good": cell(row["good"])} for row in rows]
    choices = ask(table, "a verdict and a number").choices
    assert aurocs(read(table, **choices[answer].changes)) == base
    verdicts = auroc([row["label"] for row in rows], [row["good"] > 0.5 for row in rows])
    assert aurocs(read(table, **choices[-1].changes))["good"] == verdicts


def test_copies_of_a_text_are_one_group(read, rows):
    copies = [row | {"prompt": f"Do {at // 3}" if at > 5 else ""} for at, row in enumerate(rows)]
    assert len(set(read(copies).groups)) == 6 + 18
    assert read(copies, text="none").groups is None
    # Pairs 0 and 15 have the same two texts. Sharing only one does not make two pairs copies.
    pairs = [
        row | {"pair": at // 2, "text": f"Do {at % 30}" if at % 2 else "Go"}
        for at, row in enumerate(rows)
    ]
    assert len(set(read(pairs).groups)) == 15


@pytest.mark.parametrize("how", ["max", "mean", "last"])
def test_a_failed_step_makes_the_score_missing(read, notice, how):
    steps = "id,label,m\na,1,9\na,1,\nb,0,\nb,0,2\nc,0,1\n"
    lists = 'id,label,m\na,1,"[9, null]"\nb,0,"[null, 2]"\nc,0,[1]\n'
    for table in (steps, lists):
        cases = read(table, combine=how)
        assert cases.scores["m"] == [None, 2 if how == "last" else None, 1]
        assert "--failed-steps skip" in str(notice(cases, "no score for a step"))
        assert read(table, combine=how, failed_steps="skip").scores["m"] == [9, 2, 1]


@pytest.mark.parametrize("piece_bytes", [400, 10**6])
def test_a_row_of_totals_is_no_case(read, notice, rows, tmp_path, monkeypatch, piece_bytes):
    lines = ["id,label,good,weak", *(",".join(map(str, row.values())) for row in rows)]
    text = "\n".join([*lines, "Total,15,24.1,26.5", "Average,,0.4,0.44"])
    cases = read(text)
    assert cases.scores == read(rows).scores and notice(cases, "totals in row 62, 63")
    monkeypatch.setattr(content, "PIECE_BYTES", piece_bytes)
    (tmp_path / "new.csv").write_text(text)
    batches, readings = zip(*new_batches(tmp_path / "new.csv", cases.reading.columns), strict=True)
    assert [case for batch in batches for case in batch.ids] == cases.ids
    assert any(each.kind == "inputs.totals" for each in readings[-1].notices)
