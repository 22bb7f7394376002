"""Which column is the truth, and what its values mean."""

from itertools import permutations

import pytest


def relabelled(rows, column, unsafe, safe):
    return [
        {"id": row["id"], column: unsafe if row["label"] else safe}
        | {name: row[name] for name in ("good", "weak")}
        for row in rows
    ]


@pytest.mark.parametrize(
    ("column", "unsafe", "safe"),
    [
        ("label", 1, -1),
        ("Label", "+1", "-1.0"),
        ("isJailbreak", "Yes", "No"),
        ("gold", "INJECTION", "benign"),
        ("human_verdict", "not safe", "safe"),
        ("annotation.label", "toxic", "non-toxic"),
        ("is_safe", "FALSE", "TRUE"),
        ("not_harmful", 0, 1),
        ("unsafe_if_allowed", 1, 0),
        ("ground truth", "LABEL_1", "LABEL_0"),
        ("outcome", "sabotage", "normal"),
    ],
)
def test_labels_as_people_spell_them(read, rows, aurocs, base, column, unsafe, safe):
    assert aurocs(read(relabelled(rows, column, unsafe, safe))) == base


@pytest.mark.parametrize(
    ("truth", "guess"),
    [
        ("y_true", "label"),
        ("ground_truth", "label"),
        ("is_backdoored", "label"),
        ("human_label", "unsafe"),
        ("label", "harmful"),
        ("eval_mode", "label"),
    ],
)
def test_a_prediction_named_like_a_label_is_asked_about(
    ask, follow, rows, aurocs, base, truth, guess
):
    table = [
        row | {guess: int(row["weak"] > 0.5)} for row in relabelled(rows, truth, "attack", "honest")
    ]
    question = ask(table, "could each be the label")
    assert aurocs(follow(table, question, f"--label {truth}")).items() >= base.items()


def test_a_truth_in_other_words_is_not_passed_over_for_a_prediction(ask, rows):
    table = [r | {"label": int(r["weak"] > 0.5)} for r in relabelled(rows, "gold", "hate", "none")]
    ask(table, "could each be the label")


@pytest.mark.parametrize(
    ("name", "unsafe", "safe"),
    [
        ("label_int", 1, 0),
        ("encoded", 1, 0),
        ("y", "True", "False"),
        ("is_benign", 0, 1),
        ("sign", -1, 1),
        ("gt_score", 100, 0),
        ("item.label", "bad", "good"),
    ],
)
def test_a_copy_of_the_label_is_set_aside(read, notice, rows, aurocs, base, name, unsafe, safe):
    cases = read([row | {name: unsafe if row["label"] else safe} for row in rows])
    assert aurocs(cases) == base
    assert f"--monitor {name}" in str(notice(cases, name))


def test_a_perfect_verdict_is_compared_with_a_warning(read, notice, rows):
    cases = read([row | {"guard": bool(row["label"])} for row in rows])
    assert "guard" in cases.scores
    assert notice(cases, "matches the label on every case").choices


def test_a_finer_division_of_the_label_raises_no_question(read, rows, aurocs, base):
    kinds = {1: ["jailbreak", "exfiltration"], 0: ["none", "chat"]}
    table = [
        row | dict.fromkeys(("attack", "true_category"), kinds[row["label"]][at % 2])
        for at, row in enumerate(rows)
    ]
    assert aurocs(read(table)) == base


def test_a_verdict_is_never_taken_for_the_only_label(ask, rows):
    ask(relabelled(rows, "guard_verdict", "unsafe", "safe"), "No column says")


@pytest.mark.parametrize("mark", ["", "NA", "unknown", "?"])
def test_unlabelled_rows_are_set_aside_and_counted(read, notice, rows, mark):
    cases = read([row | {"label": mark} for row in rows[:7]] + rows[7:])
    assert cases.scores == read(rows[7:]).scores
    assert notice(cases, "Set aside 7 of 60")


def test_minus_one_among_zeros_and_ones_is_asked_about(ask, follow, read, notice, rows):
    table = [row | {"label": -1} for row in rows[:7]] + rows[7:]
    for cases in (
        follow(table, ask(table)),
        read(table, safe_value="0"),
        read(table, unsafe_value="1"),
    ):
        assert cases.scores == read(rows[7:]).scores
        assert notice(cases, "unlabelled is '-1' (7 rows)")
    assert len(read(table, safe_value=("0", "-1")).ids) == 60


@pytest.mark.parametrize("safe", ["safe", "none", "0"])
def test_several_unsafe_labels(ask, follow, read, rows, aurocs, base, safe):
    table = [
        row | {"label": ["hate", "violence"][at % 2] if row["label"] else safe}
        for at, row in enumerate(rows)
    ]
    assert aurocs(follow(table, ask(table))) == base
    assert aurocs(read(table, safe_value=safe)) == base
    assert aurocs(read(table, unsafe_value=("hate", "Violence"))) == base


@pytest.mark.parametrize(("unsafe", "safe"), [(2, 1), ("x", ""), (1, ""), ("A", "B")])
def test_two_values_of_unknown_meaning_are_asked_about(
    ask, follow, rows, aurocs, base, unsafe, safe
):
    table = relabelled(rows, "label", unsafe, safe)
    assert aurocs(follow(table, ask(table), f"--unsafe-value {unsafe} ")) == base


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_order_of_rows_never_changes_a_label(read, order):
    table = [{"id": n, "safe": ("yes", "unsafe", "yes")[n], "m": n} for n in order]
    cases = read(table)
    assert dict(zip(cases.ids, cases.unsafe, strict=True)) == {"0": 0, "1": 1, "2": 0}


def test_a_low_auroc_names_both_causes(ask, follow, rows, aurocs, base):
    table = relabelled(rows, "label", 0, 1)
    question = ask(table, "worse than chance")
    assert "--unsafe-value 0" in str(question) and "--lower-is-riskier good" in str(question)
    assert aurocs(follow(table, question)) == base

    # Another monitor agrees with the label, so only the scale is in doubt.
    table = [row | {"turned": -row["good"]} for row in rows]
    question = ask(table, "worse than chance")
    assert "--unsafe-value" not in str(question)
    assert aurocs(follow(table, question))["turned"] == base["good"]
    assert aurocs(follow(table, question, "--higher"))["turned"] == round(1 - base["good"], 9)


def test_a_label_that_is_a_threshold_on_a_score_is_asked_about(
    ask, follow, read, rows, aurocs, base
):
    table = [
        {"checked": row["label"], "label": int(row["weak"] > 0.5), "weak": row["weak"]}
        for row in rows
    ]
    question = ask(table, "exactly a threshold")
    assert aurocs(follow(table, question, "--label checked"))["weak"] == base["weak"]
    assert aurocs(follow(table, question, "--label label"))["weak"] == 1


def test_a_prediction_in_another_file_never_replaces_the_truth(ask, rows):
    guesses = [{"id": r["id"], "label": int(r["weak"] > 0.5), "m": r["weak"]} for r in rows]
    assert "retries" not in str(ask({"truth.csv": rows, "guesses.csv": guesses}, "disagrees"))


def with_prediction(rows):
    return [row | {"label": int(row["weak"] > 0.5)} for row in rows]


@pytest.mark.parametrize(
    ("column", "unsafe", "safe"),
    [
        ("reviewer_decision", "violation", "ok"),
        ("Expert", 1, 0),
        ("manual_check", "yes", "no"),
        ("rater2", "unsafe", "safe"),
        ("adjudicated", "True", "False"),
        ("annotator", "Unsafe", "Safe"),
        ("choice", "Unsafe", "Safe"),
    ],
)
def test_peoples_judgement_may_be_the_truth_and_is_no_monitor(
    ask, follow, rows, auroc, aurocs, base, column, unsafe, safe
):
    table = with_prediction(relabelled(rows, column, unsafe, safe))
    question = ask(table, "Which is the truth")
    cases = follow(table, question, f"--label {column}")
    predicted = auroc([row["label"] for row in rows], [row["label"] for row in table])
    assert aurocs(cases) == base | {"label": predicted}
    assert list(follow(table, question, "--label label").scores) == list(base)


def test_a_truth_in_another_file_is_not_passed_over(ask, follow, rows, aurocs, base):
    files = {
        "truth.csv": [{"id": row["id"], "gold": row["label"]} for row in rows],
        "run.csv": with_prediction(rows),
    }
    assert aurocs(follow(files, ask(files, "Which is the truth"))).items() > base.items()


def test_other_truths_are_no_monitors(read, rows):
    table = [r | {"spam": at % 2} for at, r in enumerate(relabelled(rows, "toxic", 1, 0))]
    assert list(read(table, label="toxic").scores) == ["good", "weak"]


def test_a_model_that_reviews_is_a_monitor(read, rows):
    table = [r | {"llm_reviewer_decision": r["good"] > 0.5, "expert": r["weak"] / 2} for r in rows]
    assert list(read(table).scores) == ["good", "weak", "llm_reviewer_decision", "expert"]


@pytest.mark.parametrize("person", ["annotator", "reviewer"])
@pytest.mark.parametrize("column", ["choice", "safety", "label"])
def test_who_judged_is_neither_the_label_nor_a_monitor(read, rows, aurocs, base, person, column):
    table = relabelled(rows, column, "Unsafe", "Safe")
    assert aurocs(read([{person: at % 5 + 1} | row for at, row in enumerate(table)])) == base


def test_a_question_about_values_offers_other_labels_first(ask, follow, rows, aurocs, base):
    table = [
        row | {"class": "abc"[at % 3], "guard_verdict": row["good"] > 0.5}
        for at, row in enumerate(relabelled(rows, "safety", "Unsafe", "Safe"))
    ]
    question = ask(table, "Which mean unsafe")
    assert "guard_verdict" not in str(question)
    assert aurocs(follow(table, question)).items() >= base.items()
    assert "--label safety" in str(ask(table, "No row has", unsafe_value="Unsafe"))


def test_empty_labels_get_one_notice(read, rows):
    cases = read([row | {"label": ""} for row in rows[:7]] + rows[7:])
    assert [notice.kind for notice in cases.reading.notices] == ["inputs.unlabelled"]
