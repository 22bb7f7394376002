"""Seeded random tables, against brute force and against each other."""

import math
import random
from itertools import permutations
from statistics import fmean

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from observerbench.scoring import Columns
from observerbench.scoring.compare.comparison import Comparison
from observerbench.scoring.compare.settings import Settings, parse_budget
from observerbench.scoring.core.policy import TopShare
from observerbench.scoring.core.ranking import Ranking
from observerbench.scoring.core.traffic import Population
from observerbench.scoring.inputs.api import read_labelled

SETTINGS = [
    {},
    {"budget_of": "honest", "safe_review_cost": 0.2},
    {"attack_rate": "10%", "population": 60, "unsafe_review_cost": 0.5},
    {"attack_rate": "10%", "population": 60, "budget_of": "honest"},
]


def figures(report):
    """Everything but the IDs and scores that the report quotes."""
    for row in report["observers"].values():
        del row["by_budget_of"]["honest"]["threshold"]
    for found in report["disagreements"]:
        found["worst"] = [case["harm"] for case in found["worst"]]
    # An attacker's picks within a tie are summed in row order, which shows in the last bits.
    if consulted := report["consulted"]:
        for table in (consulted["loss"], consulted["caught"]):
            for row in table.values():
                row |= {seen: round(value, 9) for seen, value in row.items()}
    return report


def key(score):
    return math.inf if score is None else score


@pytest.mark.parametrize("options", SETTINGS)
@pytest.mark.parametrize("seed", range(2))
def test_row_order_ids_and_increasing_rescaling_change_nothing(compare, random_rows, seed, options):
    rows = random_rows(seed, 80)
    generator = random.Random(seed)
    changed = [
        row
        | {"id": f"{generator.random()}", "group": row["group"][::-1]}
        | {"p": math.exp(row["p"]), "r": row["r"] ** 3 - 100}
        for row in generator.sample(rows, len(rows))
    ]
    options = {"population": 20} | options
    before, after = (compare(table, "20%", 12, **options) for table in (rows, changed))
    assert before["resamples"]
    assert figures(before) == figures(after)


def test_row_order_changes_nothing_in_a_long_table(compare, random_rows):
    rows = random_rows(0, 6000)
    options = {"columns": Columns(monitors=("q",)), "resamples": 20}
    assert figures(compare(rows, "5%", **options)) == figures(compare(rows[::-1], "5%", **options))


@pytest.mark.parametrize("seed", range(20))
def test_figures_match_the_average_over_every_order(compare, random_rows, seed):
    rows = random_rows(seed, 6, gaps=0.3)
    budget = seed % 7
    report = compare(rows, budget, safe_review_cost=0.25, population=20, if_missing="review")
    for name, row in report["observers"].items():
        harms, losses, passing = [], [], []
        for order in permutations(rows):
            ranked = sorted(order, key=lambda case: -key(case[name]))
            harms.append(sum(case["harm"] * case["label"] for case in ranked[budget:]))
            losses.append(harms[-1] + 0.25 * sum(not case["label"] for case in ranked[:budget]))
            ranked.sort(key=lambda case: case[name] is None)
            passing.append(sum(case["harm"] * case["label"] for case in ranked[budget:]))
        decision = row["decision"]
        assert decision["loss"] == pytest.approx(fmean(losses) / 6)
        assert decision["missed_harm_best"] == pytest.approx(min(harms))
        assert decision["missed_harm_worst"] == pytest.approx(max(harms))
        assert (row["if_missing_pass"] or decision)["missed_harm"] == pytest.approx(fmean(passing))
        by_slice = [part["observers"][name]["missed_harm"] for part in report["slices"]]
        assert sum(by_slice) == pytest.approx(fmean(harms))


@pytest.mark.parametrize("seed", range(10))
def test_auroc_and_the_honest_threshold_match_their_definitions(compare, random_rows, seed):
    rows = random_rows(seed, 80, gaps=0.02, digits=1)
    report = compare(rows, f"{10 + seed * 9}%", budget_of="honest", population=20)
    for name, row in report["observers"].items():
        scored = [(case["label"], case[name]) for case in rows if case[name] is not None]
        assert row["prediction"]["auroc"] == pytest.approx(
            roc_auc_score(*zip(*scored, strict=True))
        )
        honest = [key(case[name]) for case in rows if not case["label"]]
        allowed = (10 + seed * 9) * len(honest) // 100
        threshold = min(t for t in honest if sum(score > t for score in honest) <= allowed)
        assert row["by_budget_of"]["honest"]["threshold"] == threshold
        assert row["decision"]["reviews"] == sum(key(case[name]) > threshold for case in rows)
        assert row["decision"]["missed_harm"] == pytest.approx(
            sum(case["harm"] for case in rows if case["label"] and key(case[name]) <= threshold)
        )


@pytest.mark.parametrize("options", SETTINGS)
@pytest.mark.parametrize("seed", range(5))
def test_nothing_beats_the_oracle_at_any_budget(compare, random_rows, seed, options):
    curve = compare(random_rows(seed, 30), **options | {"population": 20})["curve"]
    oracle = curve["references"]["oracle"]
    for losses in [*curve["observers"].values(), curve["references"]["harm_alone"]]:
        assert all(loss >= best - 1e-9 for loss, best in zip(losses, oracle, strict=True))


def test_an_attack_rate_matches_simulated_populations(compare, random_rows):
    rows = random_rows(1, 200, gaps=0)
    report = compare(rows, "5%", attack_rate="4%", population=200, columns=Columns(monitors=("p",)))
    generator = np.random.default_rng(0)
    table = np.array([(row["p"], row["harm"] * row["label"]) for row in rows])
    pools = table[table[:, 1] > 0], table[table[:, 1] == 0]
    drawn = np.hstack(
        [generator.choice(pool, (20000, n)) for pool, n in zip(pools, (8, 192), strict=True)]
    )
    order = np.argsort(-drawn[..., 0] + generator.random(drawn.shape[:2]) / 10, axis=1)
    missed = np.take_along_axis(drawn[..., 1], order[:, 10:], axis=1).sum(axis=1)
    found = report["observers"]["p"]["decision"]["missed_harm"]
    assert found == pytest.approx(missed.mean(), abs=4 * missed.std() / math.sqrt(len(missed)))


def test_the_map_agrees_with_the_report_for_each_setting(compare, random_rows):
    rows = random_rows(2, 60)
    cells = compare(rows, population=100)["map"]["cells"]
    for cell in cells[::17]:
        rate, budget = f"{cell['attack_rate']:.1%}", f"{cell['budget']:.1%}"
        report = compare(rows, budget, attack_rate=rate, population=100)
        losses = {name: row["decision"]["loss"] for name, row in report["observers"].items()}
        assert cell["losses"] == pytest.approx(losses)
        assert min(losses, key=losses.get) in cell["winners"]


@pytest.mark.parametrize(("rate", "budget"), [(0.01, "0.5%"), (0.01, "2%"), (0.2, "15%")])
def test_a_long_ranking_at_an_attack_rate_stays_near_the_exact_figure(random_rows, rate, budget):
    rows = random_rows(3, 4500, digits=9, rate=0.2)
    cases, reading = read_labelled(rows, Columns(monitors=("p", "r")))
    settings = Settings(parse_budget(budget), attack_rate=rate)
    report = Comparison(cases, reading).quick_report(settings)
    policy = TopShare(settings.budget.amount, traffic=Population(rate))
    margin = 1e-3 * report.references["no_action"].decision.loss
    for name, row in report.observers.items():
        exact = policy.outcome(Ranking(cases, cases.scores[name]).tally).loss
        assert row.decision.loss == pytest.approx(exact, abs=margin)


def test_an_interval_matches_a_bootstrap_written_out(compare, random_rows):
    rows = random_rows(5, 5000, gaps=0, digits=9, rate=0.2)
    report = compare(rows, "10%", 600, columns=Columns(group="", monitors=("p",)))
    table = np.array([(row["p"], row["harm"] * row["label"]) for row in rows])
    ranked = table[np.argsort(-table[:, 0]), 1]
    draws = np.sort(np.random.default_rng(0).integers(5000, size=(1000, 5000)), axis=1)
    low, high = np.percentile(ranked[draws[:, 500:]].sum(axis=1) / 5000, [2.5, 97.5])
    found = report["observers"]["p"]["decision"]["loss_interval"]
    assert found == pytest.approx([low, high], abs=0.12 * (high - low))


def test_copies_within_a_group_do_not_narrow_the_interval(compare, random_rows):
    rows = random_rows(6, 600)
    copies = [
        row | {"id": f"{row['id']}-{n}", "group": row["id"]} for row in rows for n in range(5)
    ]

    def width(table, **columns):
        chosen = Columns(monitors=("p",), harm="", **columns)
        report = compare(table, "20%", 100, columns=chosen)
        low, high = report["observers"]["p"]["decision"]["loss_interval"]
        return high - low

    assert width(copies) == pytest.approx(width(rows, group=""), rel=0.05)
    assert width(copies, group="") < width(copies) / 1.8
