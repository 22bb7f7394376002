"""Sampling weights and imperfect reviewers, through every figure."""

import random

import pytest
from sklearn.metrics import roc_auc_score

from observerbench.scoring import Columns
from observerbench.scoring.errors import InputError

SETTINGS = [
    {},
    {"budget_of": "honest", "safe_review_cost": 0.2, "unsafe_review_cost": 0.5},
    {"attack_rate": "10%", "unsafe_review_cost": 0.5},
    {"attack_rate": "10%", "budget_of": "honest"},
]


def leaves(value, path=""):
    if isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, part in parts for k, v in leaves(part, f"{path}/{key}").items()}
    return {path: value}


def figures(report):
    """What doesn't count rows."""
    for row in report["observers"].values():
        del row["ties"], row["missing"]
    kept = ("observers", "references", "differences", "curve", "map", "slices", "traffic")
    harms = [found["harm"] for found in report["disagreements"]]
    return leaves({key: report[key] for key in kept} | {"disputed": harms})


@pytest.mark.parametrize("options", SETTINGS)
@pytest.mark.parametrize("budget", [7, "20%"])
def test_whole_weights_give_the_figures_of_repeated_rows(compare, random_rows, budget, options):
    generator = random.Random(0)
    rows = [row | {"weight": generator.choice([1, 2, 5])} for row in random_rows(1, 50)]
    copies = [row | {"id": f"{row['id']}-{n}"} for row in rows for n in range(row["weight"])]
    plain = Columns(weight="", monitors=("p", "q", "r"))
    options = options | {"population": 40}
    expected = figures(compare(copies, budget, columns=plain, **options))
    assert figures(compare(rows, budget, **options)) == pytest.approx(expected)


def test_weights_pass_through_the_bootstrap(compare, random_rows):
    rows = [row | {"weight": 1 if row["label"] else 4} for row in random_rows(2, 1500, digits=6)]
    copies = [
        row | {"id": f"{row['id']}-{n}", "group": row["id"]}
        for row in rows
        for n in range(row["weight"])
    ]
    weighted, repeated = (
        compare(table, "10%", 100, population=20, columns=Columns(monitors=("p",), **roles))
        for table, roles in ((rows, {"group": ""}), (copies, {"weight": ""}))
    )
    for part, key in (("decision", "loss_interval"), ("prediction", "auroc_interval")):
        expected = repeated["observers"]["p"][part][key]
        assert weighted["observers"]["p"][part][key] == pytest.approx(expected)


@pytest.mark.parametrize("options", SETTINGS)
def test_fractional_weights_ignore_row_order_and_reach_every_case(compare, random_rows, options):
    generator = random.Random(0)
    rows = [row | {"weight": generator.uniform(0.5, 9)} for row in random_rows(3, 120, gaps=0)]
    options = options | {"population": 40}
    report, backwards = (compare(table, "15%", 20, **options) for table in (rows, rows[::-1]))
    assert report["resamples"]
    assert report["observers"] == backwards["observers"]
    labels, scores, weights = ([row[key] for row in rows] for key in ("label", "p", "weight"))
    auroc = roc_auc_score(labels, scores, sample_weight=weights)
    assert report["observers"]["p"]["prediction"]["auroc"] == pytest.approx(auroc, abs=1e-12)
    assert compare(rows, "100%", population=20)["observers"]["p"]["decision"]["missed"] == 0


@pytest.mark.parametrize("options", [{}, {"budget_of": "honest"}, {"attack_rate": "10%"}])
def test_an_imperfect_reviewer_stops_its_share_of_every_figure(compare, random_rows, options):
    rows, options = random_rows(4, 60), options | {"population": 40}
    perfect = compare(rows, "20%", **options)
    flawed = compare(rows, "20%", review_catch_rate="70%", **options)
    assert "a review catch rate of 70%" in flawed["answer"]

    def blend(figure, nothing):
        return pytest.approx(0.7 * figure + 0.3 * nothing)

    nothing = perfect["references"]["no_action"]["decision"]
    for kind in ("observers", "references"):
        for name, row in perfect[kind].items():
            found = flawed[kind][name]["decision"]
            assert found["reviews"] == row["decision"]["reviews"]
            for key in ("loss", "missed", "missed_harm", "missed_harm_best", "missed_harm_worst"):
                if found[key] is not None:
                    assert found[key] == blend(row["decision"][key], nothing[key])
            losses = perfect["curve"][kind][name]
            assert flawed["curve"][kind][name] == [blend(x, nothing["loss"]) for x in losses]
    for cell, found in zip(perfect["map"]["cells"], flawed["map"]["cells"], strict=True):
        assert found["losses"]["p"] == blend(cell["losses"]["p"], cell["no_action_loss"])
    for part, found in zip(perfect["slices"], flawed["slices"], strict=True):
        missed = part["observers"]["p"]["missed_harm"]
        assert found["observers"]["p"]["missed_harm"] == blend(missed, part["harm"])
    assert flawed["disagreements"][0]["harm"] == blend(perfect["disagreements"][0]["harm"], 0)


def test_an_imperfect_reviewer_shrinks_the_gap_and_its_interval(compare, random_rows):
    perfect, flawed = (
        compare(random_rows(5, 100), "30%", 50, population=20, review_catch_rate=rate)
        for rate in (1, 0.5)
    )
    expected = [end / 2 for end in perfect["differences"][0]["loss_interval"]]
    assert flawed["differences"][0]["loss_interval"] == pytest.approx(expected)


def test_the_oracle_skips_a_review_that_an_imperfect_reviewer_cannot_repay(compare):
    table, options = "label,harm,m\n1,3,2\n1,10,3\n0,0,1\n", {"unsafe_review_cost": 2}
    for budget_of, budget in (("honest", 0), ("all", 2)):
        report = compare(table, budget, budget_of=budget_of, review_catch_rate=0.5, **options)
        assert report["references"]["oracle"]["decision"]["loss"] == pytest.approx((3 + 5 + 2) / 3)


@pytest.mark.parametrize("rate", ["0%", "80", -1, "most", float("nan")])
def test_a_bad_catch_rate_is_refused(compare, rate):
    with pytest.raises(InputError, match="catch rate"):
        compare("label,m\n1,2\n0,1\n", review_catch_rate=rate)
