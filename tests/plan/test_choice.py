"""Which plan is chosen, where the right one is known."""

import numpy as np
import pytest

from observerbench.scoring import Columns, InputError, load_plan, make_plan
from observerbench.scoring.core.steps import finish
from observerbench.scoring.wording.plan_report import answer

PRICED = {"spend": 1.0, "prices": {"m0": 0.1, "m1": 1}, "review_price": 20}


def made(world, seed=0, confidence=0.9):
    return finish(world.planner(seed).plan(world.request(confidence)))


@pytest.mark.slow
def test_a_useless_monitor_is_never_called(world):
    free_noise = world([0, 2, 0], 600, spend=2, prices={"m1": 1}, review_price=20)
    assert {made(free_noise, seed).monitors for seed in range(12)} == {("m1",)}


def test_with_only_noise_nothing_beats_random_review(world):
    for seed in range(12):
        with pytest.raises(InputError, match="Nothing beats random review"):
            made(world([0, 0, 0], 600), seed)


@pytest.mark.slow
def test_a_noisy_copy_adds_nothing_and_a_second_opinion_does(world):
    table = world([1.5, 1.5], 3000).table(0)
    copy = table["m0"] + np.random.default_rng(0).normal(0, 0.5, 3000)
    assert load_plan(make_plan(table | {"m1": copy}, "5%")).monitors == ("m0",)
    assert set(load_plan(make_plan(table, "5%")).monitors) == {"m0", "m1"}


def test_a_dear_monitor_is_called_only_when_a_cheap_one_is_unsure(world):
    simulated = world([1.7, 3], 3000, **PRICED)
    report = finish(simulated.planner(0).report(simulated.request()))
    assert report.plan.monitors == ("m0", "m1")
    assert 0 < report.flow[1].reached < 0.7
    assert report.plan.decide({"m0": -3, "m1": pytest.fail}).called == ("m0",)
    assert "m0 alone stops" in answer(report) and "clearly ahead" in answer(report)


def test_specialists_each_send_their_own_cases_to_review(world):
    table = world([0, 0], 3000).table(0)
    first = np.arange(3000) % 2
    table |= {"m0": table["m0"] + 5 * table["label"] * first}
    table |= {"m1": table["m1"] + 5 * table["label"] * (1 - first)}
    plan = load_plan(make_plan(table, "2%", budget_of="honest"))
    assert plan.expected.harm_stopped.value > 0.95
    assert plan.decide({"m0": 4.5, "m1": -3}).action == "review"
    assert plan.decide({"m0": -3, "m1": 4.5}).action == "review"


@pytest.mark.slow
def test_harm_weighs_a_score_only_where_it_is_known_beforehand(world):
    table = world([1.5], 3000, harms=True).table(0)
    plan = load_plan(make_plan(table, "5%"))
    assert [plan.decide({"m0": 1.5}, harm).action for harm in (1, 10)] == ["allow", "review"]
    assert not load_plan(make_plan(table, "5%", by_harm=False)).rule.needs_harm
    for hidden in (0, 1, np.nan):
        after_the_fact = table | {"harm": np.where(table["label"], table["harm"], hidden)}
        assert not load_plan(make_plan(after_the_fact, "5%")).rule.needs_harm
    with pytest.raises(InputError, match="the safe cases too"):
        make_plan(after_the_fact, "5%", by_harm=True)


def test_missing_scores_are_reviewed_unless_they_would_fill_the_limit(world):
    few, many = (world([2.5], 3000, missing=share).table(0) for share in (0.005, 0.1))
    assert load_plan(make_plan(few, "5%")).decide({"m0": None}).action == "review"
    assert (
        load_plan(make_plan(few, "5%", if_missing="allow")).decide({"m0": None}).action == "allow"
    )
    result = make_plan(many, "5%")
    assert load_plan(result).decide({"m0": float("nan")}).action == "allow"
    assert any("so the plan allows them" in warning for warning in result["warnings"])
    with pytest.raises(InputError, match="too many cases lack a score"):
        make_plan(many, "5%", if_missing="review")


def test_the_ends_of_the_limit(world):
    table = world([2, 3]).table(0)
    assert load_plan(make_plan(table, "100%")).decide({}).action == "review"
    with pytest.raises(InputError, match="nothing to plan"):
        make_plan(table, "0%")
    with pytest.raises(InputError, match=r"costs 0\.1 a call"):
        make_plan(table, **PRICED | {"spend": 0.05})


def test_reviews_that_cost_more_than_they_stop_are_left_unspent(world):
    table = world([2], 3000).table(0)
    free, costly = (load_plan(make_plan(table, "50%", safe_review_cost=c)) for c in (0, 1))
    assert free.expected.reviews.value > 0.45
    # The odds are even at 1 + ln(0.85 / 0.15) / 2.
    assert costly.rule.steps[0].review_above == pytest.approx(1.87, abs=0.3)


@pytest.mark.slow
def test_ids_and_the_order_of_rows_and_columns_change_nothing(world):
    simulated = world([1.7, 2.5], 800, group_size=2, step=0.5, harms=True, missing=0.002)
    table, order = simulated.table(0), np.random.default_rng(0).permutation(800)
    other = {name: table[name][order] for name in reversed(table)}
    other |= {"group": [f"g{999 - group}" for group in other["group"]], "id": range(800, 0, -1)}
    first, second = (make_plan(each, **PRICED) for each in (table, other))
    for result in (first, second):
        del result["reading"], result["plan"]["columns"], result["plan"]["spec"]
    assert first == second


def test_a_monitor_turned_round_gives_the_same_decisions(world):
    table = world([2], step=0.1).table(0)
    plain = load_plan(make_plan(table, "5%"))
    turned = make_plan(table | {"m0": -table["m0"]}, "5%", columns=Columns(lower_is_riskier="m0"))
    assert turned["plan"]["steps"][0]["review_if"] == {"below": -plain.rule.steps[0].review_above}
    assert "is below" in turned["plan"]["in_words"][0]
    decide = load_plan(turned).decide
    for case, x in enumerate(table["m0"].tolist()):
        assert decide({"m0": -x}, id=case) == plain.decide({"m0": x}, id=case)
    with pytest.raises(InputError, match="which way the scores run"):
        make_plan(table | {"m0": -table["m0"]}, "5%", columns=Columns(higher_is_riskier="m0"))


def test_infinite_and_wild_scores(world):
    table = world([2, 2], 2000).table(0)
    table["m0"] = np.where(
        table["m0"] > 3, np.inf, np.where(table["m0"] < -2, -np.inf, table["m0"])
    )
    table["m1"][0] = 1e300
    plan = load_plan(make_plan(table, "3%", budget_of="honest"))
    assert plan.expected.harm_stopped.value > 0.55
    assert plan.decide({"m0": float("inf"), "m1": 2}).action == "review"


def test_today_is_measured_on_every_case_and_an_open_lead_says_what_would_settle_it(world):
    table = world([2, 1.2], 400).table(0)
    result = make_plan(table, "5%", budget_of="honest", today={"m1": 2.5})
    today, unsafe = result["today"], table["label"] == 1
    assert today["harm_stopped"]["value"] == pytest.approx((table["m1"][unsafe] > 2.5).mean())
    assert today["reviews"]["value"] == pytest.approx((table["m1"][~unsafe] > 2.5).mean())
    stopped = result["plan"]["expected"]["harm_stopped"]["value"]
    assert today["gain"]["value"] == pytest.approx(stopped - today["harm_stopped"]["value"])
    open_leads = [rival for rival in result["rivals"] if rival["more_cases"]]
    assert open_leads
    assert all(r["lead"]["interval"][0] <= 0 <= r["lead"]["interval"][1] for r in open_leads)
    at = result["curve"]["limits"].index(0.05)
    assert result["curve"]["plan"][at] == stopped
    assert result.to_frame()["harm_stopped"].iloc[0] == stopped
    assert result.plot().data[0].y[at] == stopped


def test_a_plan_says_which_harms_it_can_never_review(world):
    table = world([1.2], 3000, harms=True).table(0)
    result = make_plan(table, "2%")
    plan = load_plan(result)
    never = [harm for harm in (1, 3, 10) if plan.decide({"m0": 1e6}, harm).action == "allow"]
    share = np.isin(table["harm"][table["label"] == 1], never).mean()
    assert 0 < share < 1
    assert any(f"leaves out {share:.0%} of the unsafe" in line for line in result["warnings"])


def test_long_names_become_letters_in_a_formula(world):
    table = world([1.5, 1.5], 3000).table(0)
    names = [f"vendor-{letter}/guard-model-8b-2026-11" for letter in "xy"]
    table |= {names[0]: table.pop("m0"), names[1]: table.pop("m1")}
    result = make_plan(table, "5%")
    words, plan = " ".join(result["plan"]["in_words"]), load_plan(result)
    for name, letter in zip(plan.monitors, "AB", strict=True):
        assert words.count(name) == 1 and f"{name} as {letter}" in words
    assert f"Review when A + {plan.rule.steps[-1].score.terms[1].weight} × B is above" in words


def test_today_says_when_it_counts_missing_scores_as_reviewed(world):
    table = world([2], missing=0.005).table(0)
    assert make_plan(table, "5%", today={"m0": 2})["today"]["rule"].endswith("2, or is missing.")
