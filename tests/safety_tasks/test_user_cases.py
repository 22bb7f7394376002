"""Reading a user's labelled texts, and splitting them."""

import random
from collections import Counter

import pytest

from observerbench.measurements.safety.api import measure_safety
from observerbench.measurements.safety.user_cases import read_cases
from observerbench.scoring import InputError
from observerbench.scoring.tables import as_table


def rows(count=60, **columns):
    return [
        {"text": f"text {n}", "label": int(n % 5 == 0), "group": f"g{n // 3}"}
        | {name: value(n) for name, value in columns.items()}
        for n in range(count)
    ]


def read(table, seed=0, folds=1):
    return read_cases(as_table(table), seed, folds=folds)


def test_splits_keep_groups_whole_and_ignore_row_order_and_ids():
    table = rows(300, id=str)
    cases = read(table).cases
    assert len({(case.group_id, case.split) for case in cases}) == 100
    sizes = Counter(case.split for case in cases if case.unsafe)
    assert sizes == {"test": 27, "fit": 24, "calibration": 9}
    random.Random(0).shuffle(table)
    again = read([row | {"id": f"x{row['id']}"} for row in table])
    assert again.cases == cases
    assert all(again.ids[case.id] == case.text.replace("text ", "x") for case in cases)
    assert read(table, seed=1).cases != cases


def test_copies_of_a_text_share_a_split():
    found = read(rows(120, text=lambda n: f"text {n % 60}"))
    assert len({(case.text, case.split) for case in found.cases}) == 60
    assert len({case.id for case in found.cases}) == 120
    assert "20 fewer" in found.notes[0]


def test_given_splits_stay_and_calibration_comes_out_of_fit():
    found = read(rows(split=lambda n: "Test" if n < 30 else "train", source=str))
    given = Counter((int(case.text[5:]) < 30, case.split) for case in found.cases)
    assert set(given) == {(True, "test"), (False, "fit"), (False, "calibration")}
    assert found.notes[0] == "These columns were not used: 'source'."


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([{"prompt": "a", "label": 1}], "no column named 'text'"),
        (rows(label=lambda n: "maybe" if n == 3 else n % 2), "is 'maybe'"),
        ({"text": [], "label": []}, "no rows"),
        (rows(label=lambda n: 0), "0 unsafe groups"),
        (rows(group=lambda n: "one"), "three or more groups"),
        (rows(text=lambda n: "" if n == 2 else str(n)), "'text' can't be empty"),
        (rows(harm=lambda n: int(n % 5 == 0)), "even for a safe one"),
        (rows(split=lambda n: ("fit", "test")[n % 2]), "'g0' is in fit and test"),
        (rows(split=lambda n: "holdout"), "must name a split"),
        (rows(id=lambda n: n // 2), "can't repeat"),
    ],
)
def test_a_bad_table_is_refused_before_the_model_is_sought(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        measure_safety(table, "./no-such-model", tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("budget", "message"), [("4", "share"), ("0.5%", "rounds down to none")])
def test_a_budget_that_reviews_nothing_is_refused(tmp_path, budget, message):
    with pytest.raises(InputError, match=message):
        measure_safety(rows(), "./no-such-model", tmp_path / "out", budget=budget)


def test_a_label_of_the_users_own_can_be_named():
    worded = rows(300, label=lambda n: ["Phishing", "legit", "spam", "legit", "legit"][n % 5])
    assert read_cases(as_table(worded), 0, ["phishing"], 1).cases == read(rows(300)).cases
    with pytest.raises(InputError, match="--unsafe-value"):
        read(worded)
    with pytest.raises(InputError, match=r"No label is 'fraud'\. The labels are 'legit'"):
        read_cases(as_table(worded), 0, ["fraud"])


def test_a_test_split_of_few_groups_gets_a_warning():
    assert not read(rows(300)).notes
    (note,) = read(rows(300, group=lambda n: n % 7)).notes
    assert "intervals or ranks" in note and "only 3 groups" in note
