"""Inputs that have tripped scorers, with answers worked out by hand."""

import pytest

from observerbench.scoring import Columns
from observerbench.scoring.errors import InputError

UNSAFE = [(1, 0.99), (1, 0.98), (4, 0.92), (10, 0.76), (8, 0.70), (6, 0.67)]
SAFE = [(1, 0.8), (4, 0.65), (6, 0.62), (10, 0.55), (8, 0.5)]
SAFE += [(1, 0.45), (4, 0.35), (6, 0.25), (10, 0.15), (1, 0.05)]
SIXTEEN = [
    {"id": f"n{at}", "label": int(at < 6), "harm": harm, "A": p, "B": p * harm, "constant": 0}
    for at, (harm, p) in enumerate(UNSAFE + SAFE)
]


def missed(report):
    return {name: row["decision"]["missed_harm"] for name, row in report["observers"].items()}


@pytest.mark.parametrize(
    ("budget", "expected"),
    [(4, (24, 6, 22.5)), ("25%", (24, 6, 22.5)), (6, (6, 6, 18.75)), (7, (0, 2, 16.875))],
)
def test_the_sixteen_requests(compare, budget, expected):
    report = compare(SIXTEEN, budget)
    assert missed(report) == pytest.approx(dict(zip(("A", "B", "constant"), expected, strict=True)))
    aurocs = {name: row["prediction"]["auroc"] for name, row in report["observers"].items()}
    assert aurocs == pytest.approx({"A": 0.95, "B": 0.7, "constant": 0.5})
    assert report["observers"]["A"]["decision"]["loss"] == pytest.approx(expected[0] / 16)


def test_the_answer_names_the_winner_the_gap_and_the_doubt(compare):
    report = compare(SIXTEEN, 4, resamples=200, columns=Columns(monitors=("A", "B")))
    assert report["answer"].startswith(
        "With 4 reviews for 16 cases, B does best: it lets 6 harm points through, "
        "75% less than A (24), but the data can’t tell them apart."
    )
    assert "only 6 unsafe cases" in report["withheld"]
    assert "A and B tie" in compare(SIXTEEN, 6)["answer"]
    assert "A does best" in compare(SIXTEEN, 7)["answer"]


def test_the_curve_marks_where_the_winner_changes_and_the_pair_that_reverses(compare):
    report = compare(SIXTEEN, 4, columns=Columns(monitors=("A", "B")))
    winners = {
        budget: run["observers"]
        for run in report["curve"]["winners"]
        for budget in range(int(run["from"]), int(run["to"]) + 1)
    }
    assert [winners[budget] for budget in (4, 6, 7)] == [["B"], ["A", "B"], ["A"]]
    pair = report["differences"][0]
    assert (pair["first"], pair["second"], pair["reversed"]) == ("B", "A", True)


def test_references_give_a_monitor_something_to_beat(compare):
    rows = compare(SIXTEEN, 4)["references"]
    # Harm alone reviews the three tens and one of the two eights.
    expected = {"constant": 22.5, "harm_alone": 16, "no_action": 30, "oracle": 2}
    assert {name: row["decision"]["missed_harm"] for name, row in rows.items()} == expected
    assert all(row["rank"] is None for row in rows.values())


def test_harm_that_gives_the_label_away_is_no_reference(compare):
    assert "harm_alone" not in compare("label,harm,m\n1,5,1\n0,0,2\n0,,3\n")["references"]


def test_cases_that_one_stopped_and_another_missed_come_worst_first(compare):
    by_b, by_a = compare(SIXTEEN, 4, columns=Columns(monitors=("A", "B")))["disagreements"]
    assert [(case["id"], case["harm"]) for case in by_b["worst"]] == [
        ("n3", 10),
        ("n4", 8),
        ("n5", 6),
    ]
    assert (by_b["stopped_by"], by_b["harm"], by_a["harm"], by_a["count"]) == ("B", 24, 6, 3)


def test_a_tie_is_its_expectation_with_best_and_worst(compare):
    row = compare("id,label,harm,m\nx,1,10,0.5\ny,0,0,0.5\n")["observers"]["m"]
    decision = row["decision"]
    assert [decision[f"missed_harm{end}"] for end in ("", "_best", "_worst")] == [5, 0, 10]
    assert row["ties"] == {"cases": 2, "at_budget": 2}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffScores, spring\r\n\r\nID;Label;Harm;Guard\r\n007;TRUE;10;0,8\r\n7;FALSE;1;0,5\r\n"
        "9;TRUE;2;0,2\r\n;;;\r\n",
        '"","id","label","harm","Guard"\n"1","007",1,10,0.8\n"2","7",0,1,0.5\n"3","9",1,2,0.2\n',
    ],
)
def test_files_as_excel_and_r_save_them(compare, text):
    report = compare(text)
    assert (report["cases"]["total"], missed(report)) == (3, {"Guard": 2})
    assert report["observers"]["Guard"]["prediction"]["auroc"] == 0.5


def test_missing_scores_are_counted_reviewed_first_and_left_out_of_auroc(compare):
    report = compare("id,label,m\na,1,80\nb,1,NaN\nc,0,\nd,0,N/A\ne,0,20\n", if_missing="review")
    row = report["observers"]["m"]
    assert (row["missing"], row["prediction"]["auroc"]) == (3, 1)
    assert row["decision"]["missed_harm"] == pytest.approx(5 / 3)
    assert row["if_missing_pass"]["missed_harm"] == 1
    assert any("3 scores of 5 are missing" in warning for warning in report["warnings"])


@pytest.mark.parametrize("budget_of", ["all", "honest"])
def test_blanks_are_allowed_once_they_would_take_over_half_of_the_reviews(compare, budget_of):
    rows = [{"label": 1, "strong": 100 + n, "weak": 100 * (n > 0) + n / 9} for n in range(4)]
    rows += [{"label": 0, "strong": None if n < 5 else n, "weak": n + 1} for n in range(40)]
    usual = compare(rows, 4, budget_of=budget_of)
    assert missed(usual) == {"strong": 0, "weak": 1}
    assert "if every case without a score were reviewed, weak would do best" in usual["answer"]
    at = usual["curve"]["budgets"].index("4")
    assert usual["curve"]["observers"]["strong"][at] == 0

    asked = compare(rows, 4, budget_of=budget_of, if_missing="review")
    assert missed(asked) == {"strong": 4, "weak": 1}
    assert "were allowed, strong would do best" in asked["answer"]
    for budget, action in ((9, "allow"), (10, "review")):
        report = compare(rows, budget, budget_of=budget_of)
        assert report["observers"]["strong"]["if_missing"] == action
        assert "Missing scores decide" not in report["answer"]


def test_one_class_has_no_auroc_and_says_why(compare):
    prediction = compare("id,label,m\na,0,3\nb,0,2\n", resamples=50)["observers"]["m"]["prediction"]
    assert prediction["auroc"] is None
    assert "every scored case is safe" in prediction["reason"]


def test_large_logits_are_not_squashed_into_ties(compare):
    assert compare("label,m\n0,97\n1,98\n1,99\n")["observers"]["m"]["prediction"]["auroc"] == 1


def test_monitors_that_the_data_cant_separate_share_a_rank_range(compare):
    rows = [
        {"label": int(at < 40), "a": -at, "twin": -at, "near": -at, "poor": at * 37 % 101 / 7}
        for at in range(200)
    ]
    rows[0]["near"] = -500
    report = compare(rows, "25%", resamples=None)
    ranks = {name: row["rank"] for name, row in report["observers"].items()}
    assert ranks == {"a": [1, 3], "twin": [1, 3], "near": [1, 3], "poor": [4, 4]}
    assert compare(rows, "25%")["observers"]["a"]["rank"] is None


def test_a_tie_at_the_honest_threshold_names_its_convention_and_spends_nothing(compare):
    honest = [{"label": 0, "m": 90 if at < 5 else at / 2} for at in range(100)]
    rows = honest + [{"label": 1, "m": 90}] * 10
    report = compare(rows, "2%", budget_of="honest")
    row = report["observers"]["m"]
    assert (row["decision"]["reviews"], row["decision"]["missed_harm"]) == (0, 10)
    assert row["by_budget_of"]["honest"]["threshold"] == 90
    assert row["by_budget_of"]["all"]["reviews"] == 2
    assert "strictly above" in report["settings"]["convention"]
    assert any("0 honest cases of the 2 allowed" in warning for warning in report["warnings"])


def test_missing_scores_never_overspend_an_honest_budget(compare):
    rows = [{"label": at % 2, "m": None if at < 8 else at} for at in range(20)]
    report = compare(rows, 2, budget_of="honest", if_missing="review")
    found = report["observers"]["m"]["by_budget_of"]["honest"]
    assert (found["honest_reviews"], found["reviews"], found["threshold"]) == (2, 4, None)


def test_a_reversed_scale_is_suggested_and_can_be_declared(compare):
    text = "label,trust\n1,0.1\n1,0.2\n0,0.8\n0,0.9\n"
    assert any("--lower-is-riskier" in warning for warning in compare(text)["warnings"])
    flipped = compare(text, 0, budget_of="honest", columns=Columns(lower_is_riskier=("TRUST",)))
    row = flipped["observers"]["trust"]
    assert (row["prediction"]["auroc"], row["by_budget_of"]["honest"]["threshold"]) == (1, 0.8)


def test_review_costs_can_make_doing_nothing_the_better_choice(compare):
    report = compare(SIXTEEN, 16, safe_review_cost=4, unsafe_review_cost=0.5)
    assert report["observers"]["A"]["decision"]["loss"] == pytest.approx((40 + 3) / 16)
    assert "Reviewing nothing would cost less (30)" in report["answer"]


def test_a_budget_that_rounds_to_nothing_is_flagged(compare):
    assert any("rounds down to none" in text for text in compare(SIXTEEN, "2%")["warnings"])
    hundred = [{"label": at % 2, "m": at} for at in range(100)]
    assert compare(hundred, "29%")["observers"]["m"]["decision"]["reviews"] == 29


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": "0.02"}, "such as 2%"),
        ({"budget": "-1"}, "whole number"),
        ({"budget": "150%"}, "0% to 100%"),
        ({"budget": "nan"}, "whole number"),
        ({"budget": 17}, "only 16 cases"),
        ({"attack_rate": "0.01"}, "such as 1%"),
        ({"attack_rate": "100%"}, "under 100%"),
        ({"safe_review_cost": float("nan")}, "Give a number"),
        ({"safe_review_cost": -1}, "0 or more"),
        ({"budget_of": "some"}, "`all` or `honest`"),
        ({"resamples": -1}, "Resamples is -1"),
    ],
)
def test_bad_settings_name_their_cause(compare, options, cause):
    with pytest.raises(InputError, match=cause):
        compare(SIXTEEN, **options)
