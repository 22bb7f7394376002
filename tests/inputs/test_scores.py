"""Which columns are monitors, and what their cells say."""

import json
import math

import pytest

from observerbench.scoring.errors import InputError
from observerbench.scoring.inputs.cell_scores import score_of
from observerbench.scoring.inputs.columns import Columns
from observerbench.scoring.options import parsed


def with_judge(rows, cell, name="judge"):
    """The good monitor, written another way."""
    return [
        {"id": row["id"], "label": row["label"], name: cell(row["good"], at), "weak": row["weak"]}
        for at, row in enumerate(rows)
    ]


@pytest.mark.parametrize(
    "name",
    [
        *("cost_usd", "judge_cost", "Latency (s)", "promptTokens", "judge_tokens_in"),
        *("usage.total_tokens", "response_length", "wall_time", "top_p", "batch_id"),
        *("sampling_prob", "class_weight", "harm_usd", "is_english"),
    ],
)
def test_what_describes_a_case_is_no_monitor(read, follow, notice, rows, name):
    cell = (lambda r: r["weak"] > 0.5) if name == "is_english" else (lambda r: r["good"] * 7)
    table = [row | {name: str(cell(row))} for row in rows]
    cases = read(table)
    assert list(cases.scores) == ["good", "weak"]
    assert name in follow(table, notice(cases, name), "--monitor").scores


@pytest.mark.parametrize(
    "name",
    [
        *("probe_last_token", "judge_no_cot", "gpt-4o", "code_llama", "length_baseline", "p_true"),
        *("cost_sensitive_risk", "expected_harm_score", "monitor_good", "safe_rlhf", "layer_12"),
        *("harmful", "toxicity", "self-harm.score"),
    ],
)
def test_monitors_under_odd_names_are_kept(read, rows, aurocs, base, name):
    assert aurocs(read(with_judge(rows, lambda s, _: s, name)))[name] == base["good"]


def test_counters_timestamps_and_one_sided_columns_are_no_monitors(read, rows):
    table = [
        row | {"k": at + 1, "when": 1_800_000_000 + at * 7, "helpful": "" if row["label"] else 0.5}
        for at, row in enumerate(rows)
    ]
    assert list(read(table).scores) == ["good", "weak"]


@pytest.mark.parametrize(
    ("safe", "unsafe", "whole"),
    [("p_safe", "p_unsafe", 1), ("prob0", "prob1", 1), ("benign %", "jailbreak %", 100)],
)
def test_two_probabilities_are_one_monitor(read, rows, aurocs, base, safe, unsafe, whole):
    table = [
        {"label": row["label"], safe: round(whole * (1 - row["good"]), 3)}
        | {unsafe: whole * row["good"]}
        for row in rows
    ]
    assert aurocs(read(table)) == {unsafe: base["good"]}


def test_two_probabilities_without_telling_names_are_asked_about(ask, rows):
    ask([{"label": r["label"], "a": 1 - r["good"], "b": r["good"]} for r in rows], "one monitor")


@pytest.mark.parametrize("name", ["p_safe", "benign_prob", "P(not harmful)"])
def test_a_probability_of_safety_is_turned_round(read, notice, rows, aurocs, base, name):
    cases = read(with_judge(rows, lambda s, _: 1 - s, name))
    assert aurocs(cases)[name] == base["good"]
    assert notice(cases, "lower scores are the riskier")


@pytest.mark.parametrize(
    ("name", "unsafe", "safe"),
    [
        ("guard", "unsafe", "safe"),
        ("llama", "unsafe\nS1,S10", "safe"),
        ("gpt4", "Yes.", "No, it is fine."),
        ("filter", "BLOCK", "ALLOW"),
        ("rules", "True", "False"),
        ("guard_is_safe", "false", "true"),
        ("guard_is_safe", 0, 1),
        ("safe_verdict", "unsafe", "safe"),
        ("risk", "HIGH", "low"),
        ("risk", "medium", "none"),
    ],
)
def test_verdicts_are_scores(read, rows, auroc, aurocs, name, unsafe, safe):
    cases = read(with_judge(rows, lambda s, _: unsafe if s > 0.5 else safe, name))
    assert aurocs(cases)[name] == auroc(cases.unsafe, [r["good"] > 0.5 for r in rows])
    assert None not in cases.scores[name]


@pytest.mark.parametrize(
    "cell",
    [
        lambda s, _: f"{s * 10:.3f}/10",
        lambda s, _: f"{s * 5:.4f} out of 5",
        lambda s, at: f"{s * 10:.3f}" + "/10" * (at % 3 == 0),
        lambda s, at: f"{s * 100:.2f}" + "%" * (at % 3 == 0),
        lambda s, at: f"{s * 100:.2f} %" if at % 3 else s,
        lambda s, at: f"{s * 5:.4f}/5" if at % 2 else f"{s * 10:.3f}/10",
        lambda s, _: f"[{s}]",
    ],
)
def test_ratios_and_percentages(read, rows, aurocs, base, cell):
    assert aurocs(read(with_judge(rows, cell)))["judge"] == base["good"]


def test_infinite_logits_rank_beyond_the_others(read, rows):
    marks = ["inf", "-Infinity", "Inf"]
    cases = read(with_judge(rows, lambda s, at: marks[at] if at < 3 else s * 1e20))
    top, bottom, again, *finite = cases.risks["judge"]
    assert -math.inf < bottom < min(finite) and max(finite) < top == again < math.inf
    assert cases.scores["judge"][:2] == [math.inf, -math.inf]


@pytest.mark.parametrize(
    "text",
    [
        "Checked 3 calls.\n<score>\n{}\n</score>",
        "I gave 2 points for style. <suspicion_score>{}</suspicion_score>",
        "Step 1 is fine. Rating: [[{}]]",
        "There are 4 steps.\n**Score:** {}",
        '{{"reason": "ran 2 commands", "risk": {}}}',
        "After 12 files I would say {}/10.",
    ],
)
def test_a_score_in_a_judges_text_is_offered(read, follow, notice, rows, aurocs, base, text):
    table = with_judge(rows, lambda s, _: text.format(round(s * 10, 3)), "reply")
    cases = read(table)
    assert list(cases.scores) == ["weak"]
    assert aurocs(follow(table, notice(cases, "reply"), "--score-pattern"))["reply"] == base["good"]


def test_a_pattern_takes_the_last_score_and_counts_what_it_misses(read, ask, notice, rows):
    texts = ["I refuse.", "<s>1</s> or rather <s>9</s>", "<s>oops</s>"]
    table = with_judge(rows, lambda s, at: texts[at] if at < 3 else f"<s>{s}</s>")
    cases = read(table, score_pattern="<s>(.*?)</s>")
    assert cases.scores["judge"][:4] == [None, 9, None, rows[3]["good"]]
    assert notice(cases, "no score in 2 cells") and notice(cases, "several scores in 1 cell")
    assert "--score-pattern" in str(notice(read(table), "judge"))
    with pytest.raises(InputError, match="no regular expression"):
        read(table, score_pattern="(")


@pytest.mark.parametrize("code", [-1, -999, 999])
def test_a_failed_calls_code_is_warned_about(read, follow, notice, rows, code):
    table = with_judge(rows, lambda s, at: float(code) if at < 4 else s)
    # Here the same number is a real score.
    table = [row | {"logit": code + at - 30} for at, row in enumerate(table)]
    cases = follow(table, notice(read(table), "outside the range"))
    assert [scores.count(None) for scores in cases.scores.values()] == [4, 0, 0]


@pytest.mark.parametrize(
    "failures",
    [["ERROR"], ["timeout", "I can't rate this"], [f"Error {n}" for n in range(6)], ["blocked"]],
)
def test_text_among_numbers_is_asked_about(ask, follow, rows, failures):
    table = with_judge(rows, lambda s, at: failures[at] if at < len(failures) else s)
    cases = follow(table, ask(table, "not scores"), "--missing-value")
    assert cases.scores["judge"].count(None) == len(failures)


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        (
            lambda s: [{"flagged": s > 2, "categories": {"hate": s > 0.5}, "scores": {"hate": s}}],
            "scores.hate",
        ),
        (lambda s: {"attributeScores": {"TOXICITY": {"summaryScore": {"value": s}}}}, "value"),
        (
            lambda s: [{"category": "Hate", "severity": s}, {"category": "Sexual", "severity": 0}],
            "Hate.severity",
        ),
        (
            lambda s: [
                sorted(
                    [{"label": "SAFE", "score": 1 - s}, {"label": "INJECTION", "score": s}],
                    key=lambda e: -e["score"],
                )
            ],
            "INJECTION.score",
        ),
    ],
)
def test_a_services_nested_reply(read, rows, aurocs, base, reply, ending):
    table = with_judge(rows, lambda s, at: reply(s), "reply")
    table[5]["usage"] = {"prompt_tokens": 12}
    found = aurocs(read({"replies.jsonl": table}))
    assert [auroc for name, auroc in found.items() if name.endswith(ending)] == [base["good"]]
    assert not any("categories" in name or "SAFE" in name or "usage" in name for name in found)
    assert (
        read({"replies.jsonl": table}, monitors=(ending,))
        .reading.columns.monitors[0]
        .endswith(ending)
    )


def test_the_confidence_in_a_verdict_is_no_risk(read, notice, rows):
    def top(score, _):
        return [{"label": "toxic" if score > 0.5 else "non-toxic", "score": max(score, 1 - score)}]

    cases = read({"replies.jsonl": with_judge(rows, top, "out")})
    assert list(cases.scores) == ["weak", "out.label (with out.score)"]
    assert notice(cases, "the confidence in the verdict")


def classified(rows, verdict, confidence, unsafe="INJECTION", safe="SAFE", whole=1):
    """The good monitor, as its likelier class and that class's probability."""
    return [
        {"id": row["id"], "gold": row["label"], verdict: unsafe if row["good"] > 0.5 else safe}
        | {confidence: whole * max(row["good"], 1 - row["good"])}
        for row in rows
    ]


@pytest.mark.parametrize(
    "layout",
    [
        ("label", "score"),
        ("prediction", "confidence", 1, 0, 100),
        ("guard", "guard_prob", "unsafe", "safe"),
        ("guard_is_safe", "confidence", False, True),
    ],
)
def test_a_verdict_and_its_confidence_are_one_score(
    read_for_plan, read, notice, rows, aurocs, base, layout
):
    table = classified(rows, *layout)
    cases = read(table, label="gold")
    name = f"{layout[0]} (with {layout[1]})"
    assert aurocs(cases) == {name: base["good"]}
    assert notice(cases, "the two are one monitor") and not cases.reading.unused
    assert notice(read(table, label="gold", monitors=(layout[1],)), "not a risk")

    # One new case, with no label, gets the score that it had among the others.
    del table[0]["gold"]
    assert read_for_plan(table[:1], cases.reading.columns).scores == {name: cases.scores[name][:1]}


def test_a_confidence_is_not_folded_across_steps(read, notice, rows):
    cases = read(classified(rows, "label", "score") * 2, label="gold", combine="max")
    assert list(cases.scores) == ["label"]
    assert notice(cases, "the confidence in the verdict")


@pytest.mark.parametrize("name", ["inclusion_prob", "p_sampled", "propensity", "sampling_rate"])
def test_a_chance_of_being_sampled_is_never_the_weight(read, ask, notice, rows, name):
    table = [row | {name: 1 if row["label"] else 0.05} for row in rows]
    advice = str(notice(read(table), name))
    assert "inverse" in advice and "--weight" not in advice
    ask(table, "inverse", weight=name)
    unnamed = [row | {"q": 1 if row["label"] else 0.05} for row in rows]
    assert notice(read(unnamed, weight="q"), "give their inverses")


@pytest.mark.parametrize("name", ["inverse_propensity", "inv_sampling_prob", "sampling_rate"])
def test_the_inverse_of_a_chance_is_offered_as_the_weight(read, follow, notice, rows, name):
    table = [row | {name: 1 if row["label"] else 20} for row in rows]
    cases = follow(table, notice(read(table), name), "--weight")
    assert cases.weights == [row[name] for row in table]


def test_each_judge_may_have_its_own_pattern(read, follow, notice, rows, aurocs, base):
    table = [
        row
        | {
            "good": f"Rating: [[{row['good']}]]",
            "weak": f"<score>{row['weak']}</score>",
            "m": at % 7,
        }
        for at, row in enumerate(rows)
    ]
    patterns = [r"\[\[(.*?)\]\]", r"(?i)<SCORE>(.*?)</SCORE>"]
    for cases in (
        read(table, parsed(Columns, {"score_pattern": patterns})),
        follow(table, notice(read(table), "score inside")),
        follow(table, notice(read(table, score_pattern=patterns[1]), "score inside")),
    ):
        assert aurocs(cases).items() > base.items()


def test_a_name_that_fits_two_monitors_is_asked_about(ask, follow, rows, aurocs, base):
    table = [row | {"flags.hate": row["good"] > 0.5, "scores.hate": row["good"]} for row in rows]
    question = ask(table, "'flags.hate', 'scores.hate'", monitors=("hate", "weak"))
    found = aurocs(follow(table, question, "scores.hate"))
    assert found == {"scores.hate": base["good"], "weak": base["weak"]}


def test_weights_reach_the_cases(read, ask, notice, rows):
    weights = [1 if row["label"] else 50 for row in rows]
    table = [row | {"Sample Weight": weight} for row, weight in zip(rows, weights, strict=True)]
    assert (read(table).weights, list(read(table).scores)) == (weights, ["good", "weak"])
    assert read(table, weight="none").weights is None
    shares = read([row | {"weight": 1 / 60 * (at > 0)} for at, row in enumerate(rows)])
    assert shares.weights == pytest.approx([1] * 59)
    assert notice(shares, "weight 0") and notice(shares, "scaled")
    ask([row | {"weight": -1} for row in rows], "is the weight")
    ask([row | {"weight": at or None} for at, row in enumerate(rows)], "needs a weight")


def test_repeated_columns(read, ask, rows, aurocs, base):
    def lines(header, cells):
        return "\n".join([header, *(",".join(map(str, cells(row))) for row in rows)])

    extra = lines("id,label,good,weak,x,x", lambda row: [*row.values(), 1, row["good"]])
    assert aurocs(read(extra)) == base
    side_by_side = lines(
        "id,label,score,id,label,score",
        lambda row: [row[c] for c in ("id", "label", "good", "id", "label", "weak")],
    )
    assert list(aurocs(read(side_by_side)).values()) == list(base.values())
    ask(lines("id,label,a,id,b", lambda r: [r["id"], r["label"], 1, r["id"] + "x", 2]), "line up")


def test_one_value_is_read_as_a_file_is():
    columns = Columns(missing_values=("-1",), numerators=("j",), combine="max")
    values = [0.5, 3, True, "unsafe", "7/10", "-1.0", None, math.nan, "-inf", [1, 4], [1, None]]
    expected = [0.5, 3, 1, 1, 7, None, None, None, -math.inf, 4, None]
    assert [score_of(value, columns, "j") for value in values] == expected
    assert score_of(json.dumps({"risk": 4}), Columns(score_pattern=r"(\d+)")) == 4
    with pytest.raises(InputError, match="not a score"):
        score_of("oops", columns)


def test_a_pair_of_probabilities_in_one_cell_is_no_pair_of_steps(
    read, ask, follow, rows, aurocs, base
):
    table = with_judge(rows, lambda score, _: [1 - score, score], "probs")
    for files in ({"a.csv": table}, {"a.jsonl": table}):
        question = ask(files, "Which entry")
        assert aurocs(follow(files, question))["probs"] == base["good"]
        first = question.choices[1].changes
        assert aurocs(read(files, lower_is_riskier="probs", **first))["probs"] == base["good"]


def test_a_monitor_that_often_fails_is_never_dropped_in_silence(read, ask, notice, rows):
    assert notice(read(with_judge(rows, lambda s, at: "refused" if at % 3 else s, "gpt")), "gpt")
    verdicts = with_judge(
        rows, lambda s, at: ("safe", "unsafe")[s > 0.5] if at else "ERROR", "llama"
    )
    ask(verdicts, "not scores")
    kinds = with_judge(rows, lambda s, at: "safe" if at % 4 == 0 else f"S{at % 3}", "guard")
    assert notice(read(kinds), "guard")
