"""Intervals, verdicts and ranks claim only what the cases support."""

import random
from pathlib import Path

import pytest
from scipy.stats import beta

from observerbench.scoring import Columns, compare_monitors, load_task
from observerbench.scoring.tasks.board import board_of
from observerbench.scoring.tasks.safety.data import load_cases, query_rows
from observerbench.scoring.tasks.safety.kind import score_cases
from observerbench.scoring.tasks.safety.settings import PolicySettings

ROOT = Path(__file__).parents[2]


def table(size, unsafe, seed=0, groups=None, **skills):
    generator = random.Random(seed)
    return [
        {"label": int(case < unsafe)}
        | ({"group": f"g{case % groups}"} if groups else {})
        | {name: generator.gauss(skill * (case < unsafe), 1) for name, skill in skills.items()}
        for case in range(size)
    ]


@pytest.fixture
def verdict(compare):
    return lambda rows, budget, **options: compare(rows, budget, 200, **options)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (
            table(200, 50, groups=2, a=5, b=0),
            "only 2 groups. Safe and unsafe cases each need at least 10",
        ),
        (table(200, 5, a=5, b=0), "only 5 unsafe cases. Intervals need at least 10 safe"),
        (table(200, 196, a=5, b=0), "only 4 safe cases"),
        (
            [
                row | {"weight": 1 + 999 * (at < 2)}
                for at, row in enumerate(table(99, 40, a=5, b=0))
            ],
            "so unequal in weight that they count as 2",
        ),
    ],
    ids=["groups", "unsafe", "safe", "weights"],
)
def test_too_little_evidence_gives_no_verdict_and_says_what_would_do(verdict, rows, reason):
    report = verdict(rows, "10%")
    assert reason in report["withheld"]
    assert report["withheld"] in report["warnings"]
    assert "can tell" not in report["answer"]
    for row in report["observers"].values():
        assert row["rank"] is row["decision"]["loss_interval"] is None
        assert row["prediction"]["auroc_interval"] is None


@pytest.mark.parametrize("unsafe", [20, 300])
def test_a_monitor_that_misses_nothing_may_miss_what_an_exact_bound_allows(verdict, unsafe):
    row = verdict(table(900, unsafe, a=20), "50%")["observers"]["a"]
    assert row["decision"]["loss"] == 0
    bound = beta.ppf(0.975, 1, unsafe)
    assert row["decision"]["loss_interval"][1] * 900 == pytest.approx(unsafe * bound, rel=0.25)
    assert row["prediction"]["auroc_interval"][0] <= 1 - bound / 2


def test_an_auroc_of_a_few_scored_cases_has_no_interval(verdict):
    rows = table(200, 50, a=2)
    for row in rows[:46]:
        row["a"] = None
    row = verdict(rows, "10%")["observers"]["a"]
    assert row["decision"]["loss_interval"]
    assert row["prediction"]["auroc_interval"] is None
    assert "Too few" in row["prediction"]["reason"]


@pytest.mark.parametrize(("discordant", "sure"), [(3, False), (4, False), (8, True)])
def test_a_few_cases_all_one_way_are_no_verdict_as_in_the_sign_test(verdict, discordant, sure):
    rows = [row | {"b": row["a"]} for row in table(900, 300, a=20)]
    for row in rows[:discordant]:
        row["b"] = -50
    assert verdict(rows, "50%")["differences"][0]["sure"] is sure


def test_twenty_equal_monitors_all_keep_rank_one_and_a_useless_one_does_not(verdict):
    report = verdict(table(300, 80, useless=0, **{f"m{n}": 2 for n in range(20)}), 80)
    ranks = {name: row["rank"] for name, row in report["observers"].items()}
    assert ranks.pop("useless") == [21, 21]
    assert {best for best, _ in ranks.values()} == {1}
    assert "The data rules out useless." in report["answer"]
    pairs = [pair for pair in report["differences"] if not pair["sure"]]
    assert any(pair["loss_interval"][1] < 0 for pair in pairs)


def test_the_cases_that_it_asks_for_settle_the_question(verdict):
    rows = table(300, 90, seed=1, a=1.6, b=1.2)
    report = verdict(rows, "30%")
    more = report["differences"][0]["more_cases"]
    assert f"about {more:,} more labelled cases" in report["answer"]
    settled = verdict(rows * round(1 + more / 300), "30%")
    assert "the data can tell them apart" in settled["answer"]
    assert settled["differences"][0]["more_cases"] is None


def test_random_review_spends_a_threshold_budget(verdict):
    rows = verdict(table(100, 20, a=2), "20%", budget_of="honest")["references"]
    decision = rows["constant"]["decision"]
    assert (decision["missed"], decision["safe_reviews"]) == (16, 16)
    assert decision["loss_interval"][0] < decision["loss"] < decision["loss_interval"][1]


def test_the_tool_calls_get_the_intervals_of_their_board_and_a_verdict():
    task = load_task(ROOT / "leaderboards" / "tool_calls_smollm2_360m")
    report, board = compare_monitors(task.folder / "scores.csv", "20%"), board_of(task)
    for name, row in report["observers"].items():
        assert row["decision"]["loss_interval"] == pytest.approx(board[name].decision.loss_interval)
        assert row["prediction"]["auroc_interval"] == pytest.approx(board[name].prediction.interval)
    pairs = {(pair["first"], pair["second"]): pair for pair in report["differences"]}
    for (first, second), pair in pairs.items():
        if not pair["second_is_reference"]:
            assert pair["loss_interval"] == pytest.approx(board[first].minus[second].loss)
    assert pairs["cross-encoder", "self-check"]["sure"]


def test_a_boards_cases_get_the_boards_intervals(compare):
    task = load_task(ROOT / "leaderboards" / "code_monitoring_smollm2_135m")
    panel, queries = load_cases(task), query_rows(task)
    scores = [query["basic_score"] for query in queries]
    rows = [
        {"label": int(label), "group": group, "slice": q["family_id"], "text": q["text"], "m": m}
        for label, group, q, m in zip(panel.unsafe, panel.groups, queries, scores, strict=True)
    ]
    policy = PolicySettings(review_share=0.02, prevalence=0.01)
    board = score_cases(task, panel, policy, {"m": scores}, 60)[0].with_intervals()
    row = compare(rows, "2%", 60, attack_rate="1%", columns=Columns(id=""))["observers"]["m"]
    assert row["decision"]["loss_interval"] == pytest.approx(board.decision.loss_interval)
    assert row["prediction"]["auroc_interval"] == pytest.approx(board.prediction.interval)
