"""The promise and the figures, against exact answers and against simulated truth."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from observerbench.scoring import InputError, load_plan, make_plan
from observerbench.scoring.core.cases import Cases
from observerbench.scoring.core.steps import finish
from observerbench.scoring.plan.estimates import beta_cdf, beta_quantile, mean_of
from observerbench.scoring.plan.promise import Promise
from observerbench.scoring.plan.rule import Limit, Prices, Rule, Score, Step, Term


@pytest.mark.parametrize(("a", "b"), [(1, 114), (0.4, 7.5), (12, 559), (2000, 98_000), (30, 2)])
def test_the_beta_distribution_is_scipys(a, b):
    for chance in (0.001, 0.1, 0.5, 0.9, 0.999):
        point = stats.beta.ppf(chance, a, b)
        assert beta_cdf(point, a, b) == pytest.approx(chance, abs=1e-8)
        assert beta_quantile(chance, a, b) == pytest.approx(point, abs=1e-8)


@pytest.mark.parametrize("flagged", [0, 1, 7, 199, 200])
def test_a_share_has_clopper_and_pearsons_interval(flagged):
    ones, flags = np.ones(200), np.arange(200) < flagged
    cases = Cases(flags, ones, ones, np.arange(200))
    exact = stats.binomtest(flagged, 200).proportion_ci()
    assert mean_of(flags * 1.0, ones, cases, (0, 1), 0.025).interval == pytest.approx(
        exact, abs=1e-7
    )


@pytest.mark.parametrize("step", [0, 0.25])
@pytest.mark.parametrize(
    ("cases", "budget", "confidence", "of"),
    [
        (240, 2, 0.9, "honest"),
        (1000, 5, 0.5, "honest"),
        (3000, 1, 0.99, "honest"),
        (900, 10, 0.9, "all"),
    ],
)
def test_one_monitors_threshold_is_the_exact_binomial_one(
    world, cases, budget, confidence, of, step
):
    simulated = world([2.5], cases, step=step, budget=f"{budget}%", of=of)
    table = simulated.table(1)
    scores = np.sort(table["m0"][(table["label"] == 0) | (of == "all")])[::-1]
    chances = stats.binom.cdf(np.arange(len(scores)), len(scores), budget / 100)
    most_above = np.flatnonzero(chances <= 1 - confidence).max()
    plan = finish(simulated.planner(1).plan(simulated.request(confidence)))
    assert plan.rule.steps[0].review_above == scores[most_above]


def test_behind_a_gate_the_promise_can_cover_all_who_pass():
    """Three of 400 pass, and reviewing them all is well within a limit of 5%."""
    scores, ones = {"a": np.arange(400.0), "b": np.arange(400.0)}, np.ones(400)
    cases = Cases(ones == 0, ones, ones, np.arange(400), weights=ones, scores=scores)
    rule = Rule((Step(Score((Term("a"),)), allow_below=396.5), Step(Score((Term("b"),)))))
    ladder = Promise(rule, cases, Prices(review=1))
    assert stats.binom.cdf(3, 400, 0.05) < 0.1
    assert ladder.threshold(ladder.lowest_place(Limit("reviews", 0.05))) < 397


def test_a_spend_on_one_monitor_is_the_same_promise_as_a_share(world):
    table = world([2]).table(0)
    by_share = make_plan(table, "3%", budget_of="honest")
    by_spend = make_plan(table, spend=1.6, prices={"m0": 1}, review_price=20, budget_of="honest")
    assert by_spend["plan"]["steps"] == by_share["plan"]["steps"]


def test_copies_in_a_group_count_as_one_case(world):
    table = world([2], 400).table(0) | {"group": np.arange(400)}
    copied = {name: np.repeat(column, 4) for name, column in table.items()}
    once, four_times = (make_plan(each, "5%", budget_of="honest") for each in (table, copied))
    assert four_times["plan"]["steps"] == once["plan"]["steps"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["Ties, and groups of 10", "Spend, a cheap and a dear monitor", "Spend, two equal monitors"],
)
def test_the_promise_holds_as_often_as_it_says_and_harm_is_unbiased(simulation, name):
    world, runs, kept, errors = simulation.WORLDS[name], 60, {0.5: 0, 0.9: 0}, []
    for seed in range(runs):
        planner = world.planner(seed)
        for confidence in kept:
            plan = finish(planner.plan(world.request(confidence)))
            stopped, takes = world.truth(plan)
            kept[confidence] += takes <= plan.limit.amount
        errors.append(plan.expected.harm_stopped.value - stopped)
    for confidence, count in kept.items():
        assert stats.binom.cdf(count, runs, confidence) > 0.01
    assert kept[0.5] < 0.8 * runs, "50% should aim at the limit"
    assert abs(np.mean(errors)) < 3 * stats.sem(errors)


@pytest.mark.slow
def test_the_load_is_honest_where_the_same_cases_choose_and_promise(world):
    """Folds differ on whether the weak monitor is worth a call, which must not move the spend."""
    prices = {"m0": 1, "m1": 1}
    simulated, covered = world([2, 1.2], 800, prices=prices, review_price=5), []
    for seed in range(40):
        report = finish(simulated.planner(seed).report(simulated.request()))
        expected, reviews = report.plan.expected, simulated.truth(report.plan)[1]
        calls = len(report.plan.monitors)
        assert sum(step.reviewed for step in report.flow) == pytest.approx(expected.reviews.value)
        if len(report.flow) == 1:
            assert expected.spend.value == pytest.approx(calls + 5 * expected.reviews.value)
        covered.append(expected.reviews.interval[0] <= reviews <= expected.reviews.interval[1])
    assert stats.binom.cdf(sum(covered), len(covered), 0.95) > 0.01


def test_too_few_cases_are_told_how_many_would_do():
    def table(honest):
        return {"label": [0] * honest + [1] * 30, "m": [*range(honest), *range(500, 530)]}

    # 0.98 ** 114 is the first power under 0.1.
    with pytest.raises(InputError, match="at least 114 honest cases, and there are 113"):
        make_plan(table(113), "2%", budget_of="honest")
    assert (
        load_plan(make_plan(table(114), "2%", budget_of="honest")).rule.steps[0].review_above == 113
    )


@pytest.mark.parametrize(
    ("monitors", "extra", "needed"),
    [(2, None, 114), (3, None, 152), (2, "group", 152), (2, "weight", 152)],
)
def test_cases_are_set_aside_only_where_the_choice_could_flatter_them(
    world, monitors, extra, needed
):
    """114 honest cases promise 2%, and a quarter of 152 may go to choosing."""
    table = world([3] * monitors, 200, unsafe=0.5).table(0)
    rows = np.arange(200)
    # Unsafe cases in pairs, and weights that barely differ, leave the bound itself as it was.
    groups = np.where(table["label"], -1 - rows // 2, rows)
    extras = {"group": groups, "weight": 1 + rows / 1e6}
    with pytest.raises(InputError, match="That takes at least") as refusal:
        make_plan(table | ({extra: extras[extra]} if extra else {}), "2%", budget_of="honest")
    assert int(str(refusal.value).split("at least ")[1].split()[0]) == pytest.approx(needed, abs=2)


def test_the_limit_that_a_refusal_offers_can_be_promised(world):
    table = world([3, 2.5], 120, unsafe=0.3).table(0)
    with pytest.raises(InputError, match="They can promise") as refusal:
        make_plan(table, "1%", budget_of="honest")
    offered = str(refusal.value).split("They can promise ")[1].split()[0]
    assert load_plan(make_plan(table, offered, budget_of="honest")).monitors


def test_a_few_groups_make_no_promise(world):
    with pytest.raises(InputError, match="only 5 groups"):
        make_plan(world([2], group_size=200).table(0), "5%")


def test_an_attack_rate_and_weights_set_the_traffic_that_the_limit_is_on(world):
    simulated = world([2.5], 6000, unsafe=0.3, budget="3%", of="all", attack_rate=0.01)
    plan = finish(simulated.planner(0).plan(simulated.request(0.5)))
    assert simulated.truth(plan)[1] == pytest.approx(0.03, abs=0.005)
    table = simulated.table(0)
    unsafe = table["label"].sum()
    weights = np.where(table["label"], 1, 99 * unsafe / (6000 - unsafe))
    weighted = make_plan(table | {"weight": weights}, "3%", confidence="50%")
    assert load_plan(weighted).rule == plan.rule


def test_the_catch_rate_scales_the_harm_stopped(world):
    simulated = world([2])
    planner, request = simulated.planner(0), simulated.request()
    fallible = replace(request, settings=replace(request.settings, review_catch_rate=0.8))
    full, part = (finish(planner.plan(each)).expected for each in (request, fallible))
    assert part.harm_stopped.value == pytest.approx(0.8 * full.harm_stopped.value)
    assert part.reviews == full.reviews


@pytest.mark.slow
def test_on_published_scores_a_plan_beats_the_best_single_monitor(root, reference, monkeypatch):
    monkeypatch.syspath_prepend(root / "benchmarks")
    published = runpy.run_path(str(root / "benchmarks/plan_promise.py"))["published"]
    found = published(reference / "combining_monitors/scores.csv", 400, spends=[1])
    # The best single monitor catches 0.62, with no promise.
    assert found[0.5, 1][0] >= 0.70
    assert found[0.9, 1][0] >= 0.62
    assert found[0.9, 1][1] <= 1
