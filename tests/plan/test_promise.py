"""The promise and the figures, against exact answers and against simulated truth."""

import runpy
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from mapie.risk_control.methods import compute_hoeffding_bentkus_p_value
from scipy import stats

from observerbench.scoring import InputError, load_plan, make_plan
from observerbench.scoring.core.cases import Cases
from observerbench.scoring.core.steps import finish
from observerbench.scoring.plan.bound import Betting, Binomial, most_flagged
from observerbench.scoring.plan.estimates import beta_cdf, beta_quantile, mean_of
from observerbench.scoring.plan.ladder import Ladder, loads_of
from observerbench.scoring.plan.rule import Prices, Rule, Score, Step
from observerbench.scoring.plan.run import run


def traffic(count, **columns):
    return Cases(np.zeros(count, bool), np.ones(count), np.ones(count), **columns)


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


@pytest.mark.parametrize(
    ("cases", "budget", "confidence", "of"),
    [(240, 2, 0.9, "honest"), (3000, 1, 0.99, "honest"), (900, 10, 0.9, "all")],
)
def test_one_monitors_threshold_is_the_exact_binomial_one(world, cases, budget, confidence, of):
    simulated = world([2.5], cases, budget=f"{budget}%", of=of)
    table = simulated.table(1)
    scores = np.sort(table["m0"][(table["label"] == 0) | (of == "all")])[::-1]
    chances = stats.binom.cdf(np.arange(len(scores)), len(scores), budget / 100)
    most_above = np.flatnonzero(chances <= 1 - confidence).max()
    threshold = finish(simulated.planner(1).plan(simulated.request(confidence))).rule.steps[0]
    assert scores[most_above] < threshold.review_above < scores[most_above - 1]


def mapie_allows(cases, limit, doubt, binary):
    """The most cases that may be flagged, by MAPIE's p-values."""
    # A hair under each count, since MAPIE rounds the count up.
    shares = np.maximum(np.arange(cases) - 1e-6, 0) / cases
    found = compute_hoeffding_bentkus_p_value(shares, cases, limit, binary=binary)
    return int((found.ravel() <= doubt).sum()) - 1


@pytest.mark.parametrize("cases", [113, 114, 500, 3000])
@pytest.mark.parametrize(("limit", "doubt"), [(0.02, 0.1), (0.1, 0.01)])
def test_the_binomial_test_is_mapies(cases, limit, doubt):
    assert most_flagged(cases, limit, doubt) == mapie_allows(cases, limit, doubt, binary=True)


def test_betting_lies_between_mapies_bound_and_the_limit_where_groups_vary_little():
    groups = np.arange(5000) // 10
    cases = traffic(5000, groups=groups, scores={"m": np.random.default_rng(0).random(5000)})
    ladder = Ladder(Rule((Step(Score.alone("m")),)), cases, Prices(review=1))
    share = Betting(cases, 0.1).most(ladder, 0.05) / 5000
    assert mapie_allows(500, 0.05, 0.1, binary=False) / 500 < share < 0.05


@pytest.mark.parametrize("sizes", [[2] * 10, [1] * 7 + [2, 3, 4], [1] * 9 + [3]])
def test_betting_passes_a_load_at_the_limit_no_more_often_than_it_says(sizes):
    """Every outcome of ten groups, each reviewed whole or not at all, with unequal chances."""
    sizes, random, most = np.array(sizes), np.random.default_rng(0), 0
    bound = Betting(traffic(sizes.sum(), groups=np.repeat(np.arange(10), sizes)), 0.2)
    outcomes = np.array(list(product((0.0, 1.0), repeat=10)))
    passes = np.array([bound.holds(np.repeat(each, sizes), 0.4) for each in outcomes])
    for chances in [np.ones(10), sizes**2.0, *random.random((50, 10))]:
        chances = chances * 0.4 / np.average(chances, weights=sizes)
        if chances.max() <= 1:
            most = max(most, np.where(outcomes, chances, 1 - chances).prod(axis=1) @ passes)
    assert 0 < most <= 0.2


def test_the_binomial_test_is_exact_with_ties_and_the_price_of_calls():
    """Scores of 0 to 4, equally likely, behind a gate that passes on two cases in five."""
    rule = Rule((Step(Score.alone("a"), allow_below=2.5), Step(Score.alone("b"))))
    prices, random, over = Prices({"b": 1}, 9), np.random.default_rng(0), []
    pairs = np.array(list(product(range(5), repeat=2)), float)
    everything = traffic(25, scores=dict(zip("ab", pairs.T, strict=True)))
    for seed in range(600):
        cases = everything.take(random.integers(25, size=300))
        ladder = Ladder(rule, cases, prices)
        made = ladder.finished(Binomial(cases, 0.1, 1000 * seed).most(ladder, 0.15))[0]
        over.append(loads_of(run(made, everything), prices).mean() > 0.15)
    exact = stats.binom.cdf(most_flagged(300, 0.15, 0.1), 300, 0.15)
    assert np.mean(over) == pytest.approx(exact, abs=0.035)


def test_a_spend_on_one_monitor_is_the_same_promise_as_a_share(world):
    table = world([2]).table(0)
    by_share = make_plan(table, "3%", budget_of="honest")
    by_spend = make_plan(table, spend=1.6, prices={"m0": 1}, review_price=20, budget_of="honest")
    assert by_spend["plan"]["steps"] == by_share["plan"]["steps"]


@pytest.mark.parametrize(
    "name",
    [
        "20 groups of 50, correlation 0.8",
        "30 groups of 30, 4% of them high",
        "30 groups of 30, 3% of them blank",
    ],
)
def test_too_few_groups_get_no_promise_however_their_scores_look(simulation, name):
    world = simulation.WORLDS[name]
    for seed in range(5):
        with pytest.raises(InputError, match=r"at least \d+ independent groups.*--confidence 50%"):
            finish(world.planner(seed).plan(world.request()))
    aimed = finish(world.planner(0).plan(world.request(0.5)))
    assert "promises nothing" in aimed.to_json()["in_words"][-1]


@pytest.mark.parametrize("high", [0, 0.05])
def test_114_groups_promise_2_percent_however_high_some_of_them_score(world, high):
    honest = world([0], 1140, unsafe=0, group_size=10, high_groups=high).table(0)
    attacks = {"label": np.ones(30, int), "group": np.arange(30) + 200, "m0": np.arange(30) + 9.0}
    table = {name: np.concatenate((honest[name], attacks[name])) for name in honest}
    assert load_plan(make_plan(table, "2%", budget_of="honest")).monitors
    with pytest.raises(InputError, match="at least 114 independent groups"):
        make_plan({name: column[10:] for name, column in table.items()}, "2%", budget_of="honest")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["200 groups of 10, 4% of them high", "Spend, a cheap and a dear monitor"]
)
def test_the_promise_holds_as_often_as_it_says_and_harm_is_unbiased(simulation, name):
    world, runs, kept, errors = simulation.WORLDS[name], 40, 0, []
    for seed in range(runs):
        plan = finish(world.planner(seed).plan(world.request()))
        stopped, takes = world.truth(plan)
        kept += takes <= plan.limit.amount
        errors.append(plan.expected.harm_stopped.value - stopped)
    assert stats.binom.cdf(kept, runs, 0.9) > 0.01
    assert abs(np.mean(errors)) < 3 * stats.sem(errors)


def test_the_cases_that_vouch_for_a_rule_have_no_say_in_its_shape(world):
    simulated = world([2, 1.5, 1], 900, of="all")
    planner = simulated.planner(0)
    plan = finish(planner.plan(simulated.request()))
    split = planner._folds.split
    assert plan.monitors and not (split.promises & (split.chooses > 0)).any()
    assert split.promises.sum() == 600


def test_too_few_cases_are_told_how_many_would_do():
    def table(honest):
        return {"label": [0] * honest + [1] * 30, "m": [*range(honest), *range(500, 530)]}

    # 0.98 ** 114 is the first power under 0.1.
    with pytest.raises(InputError, match="at least 114 honest cases, and there are 113"):
        make_plan(table(113), "2%", budget_of="honest")
    plan = load_plan(make_plan(table(114), "2%", budget_of="honest"))
    assert plan.rule.steps[0].review_above == 113.5


def test_a_choice_of_monitors_takes_more_cases_and_the_number_given_is_enough(world):
    table = world([3, 3], 400, unsafe=0.3).table(0)
    order = np.argsort(-table["label"], kind="stable")

    def plan_on(honest):
        rows = order[: table["label"].sum() + honest]
        return make_plan({name: x[rows] for name, x in table.items()}, "2%", budget_of="honest")

    # 120 cases promise 2% at 91%, and a quarter of 160 choose.
    with pytest.raises(InputError, match="at least 160 honest cases"):
        plan_on(150)
    assert load_plan(plan_on(160)).monitors


def test_the_limit_that_a_refusal_offers_can_be_promised(world):
    table = world([3, 2.5], 120, unsafe=0.3).table(0)
    with pytest.raises(InputError, match="They can promise") as refusal:
        make_plan(table, "1%", budget_of="honest")
    offered = str(refusal.value).split("They can promise ")[1].split()[0]
    assert load_plan(make_plan(table, offered, budget_of="honest")).monitors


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
    found = published(reference / "combining_monitors/scores.csv", 100, spends=[1.5])
    # The best single monitor catches 0.68, with no promise.
    assert found[0.5, 1.5][0] >= 0.78
    assert found[0.9, 1.5][0] >= 0.68
    assert found[0.9, 1.5][1] <= 1.5
