import random

import numpy as np
import pytest
from scipy.stats import gamma, norm, t, ttest_rel

from observerbench.scoring.core.cases import Cases
from observerbench.scoring.core.oracle import Oracle
from observerbench.scoring.core.policy import TopShare
from observerbench.scoring.core.resample import Bootstrap
from observerbench.scoring.core.steps import finish
from observerbench.scoring.core.trust import Drawn, Evidence, studentised
from observerbench.scoring.core.uncertainty import draw_counts, more_cases
from observerbench.scoring.core.verdicts import errors_needed, gap, rank_ranges


def mean_of(values, resamples=10_000):
    counts = np.vstack(list(draw_counts(len(values), resamples)))
    return Drawn(np.mean(values), (counts @ values / len(values)).tolist())


@pytest.mark.parametrize("units", [8, 12, 100, 10_000])
@pytest.mark.parametrize("tail", [0.025, 0.001])
def test_the_quantile_is_students(units, tail):
    exact = t.isf(tail, units - 1) * (units / (units - 1)) ** 0.5
    assert studentised(norm.isf(tail), units) == pytest.approx(exact, rel=0.01)


def test_an_upper_end_is_the_gamma_bound_of_fay_and_feuer():
    total, error, step = 30, 9, 4
    draws = Drawn(total, [total - error, total + error])
    mean, variance = total + step, error**2 + step**2
    exact = gamma.ppf(0.975, mean**2 / variance, scale=variance / mean)
    assert Evidence(10**6).amount(draws, step)[1] == pytest.approx(exact, rel=0.002)


def test_a_gap_of_means_matches_the_paired_t_interval():
    first, second = np.random.default_rng(0).normal(5, size=(2, 12))
    ours = gap(Evidence.of_mean(12), mean_of(first), mean_of(second)).interval
    assert ours == pytest.approx(list(ttest_rel(first, second).confidence_interval()), abs=0.06)


def test_independent_gaps_need_the_quantile_of_sidak_until_some_are_settled():
    evidence, noise = Evidence(10**6), np.random.default_rng(0).normal(size=(10, 20_000))
    zero = Drawn(0, [0] * 20_000)
    gaps = [gap(evidence, Drawn(0, draws), zero) for draws in noise]
    assert errors_needed(evidence, gaps) == pytest.approx(norm.ppf(0.975**0.1), abs=0.03)
    # Nine are settled, which leaves 11 of the 20 directions open.
    gaps[1:] = [gap(evidence, Drawn(9, 9 + draws), zero) for draws in noise[1:]]
    assert errors_needed(evidence, gaps) == pytest.approx(norm.ppf(0.95 ** (1 / 11)), abs=0.03)


def test_a_gap_that_is_a_steady_share_of_a_swinging_stake_is_sure():
    stakes = np.random.default_rng(0).lognormal(0, 0.6, 1000)
    found = gap(Evidence(20), Drawn(0.9, 0.9 * stakes), Drawn(0.2, 0.2 * stakes), Drawn(1, stakes))
    assert found.exceeds(100)
    assert 0 < found.interval[0] < 0.3 < 2 < found.interval[1]


def test_rank_ranges_count_only_sure_differences():
    noise = np.random.default_rng(0).normal(5, 0.3, 400)
    losses = {
        "best": Drawn(3, list(noise - 2)),
        "one": Drawn(5, list(noise)),
        "other": Drawn(5, list(noise[::-1])),
        # Its own interval overlaps the others', but it is worse than `one` in every draw.
        "shadow": Drawn(5.01, list(noise + 0.01)),
    }
    ranks = rank_ranges(Evidence(50), losses, Drawn(9, [9] * 400))
    assert ranks == {"best": [1, 1], "one": [2, 3], "other": [2, 4], "shadow": [3, 4]}
    assert set(rank_ranges(Evidence.of_mean(2), losses, Drawn(9, [9] * 400)).values()) == {None}
    assert rank_ranges(Evidence(50), {"a": Drawn(1, [])}, Drawn(9, [])) == {"a": None}


def test_groups_are_drawn_whole():
    panel = Cases([True, False] * 20, [1] * 40, [1] * 40, [str(case // 2) for case in range(40)])
    drawn = finish(Bootstrap(panel, []).draw({}, TopShare(), 50, Oracle(panel)))
    assert {result.missed for result in drawn.no_action.outcomes} == {20}


@pytest.mark.parametrize("seed", [0, 1, 2**255 + 19], ids=["0", "1", "sealed"])
def test_the_draws_are_those_that_stored_boards_were_made_with(seed):
    generator = random.Random(seed)
    expected = [np.bincount(generator.choices(range(37), k=37), minlength=37) for _ in range(25)]
    assert (np.vstack(list(draw_counts(37, 25, seed, batch=7))) == expected).all()


def test_the_estimate_of_more_cases_gives_four_fifths_power():
    # A mean of 0.1 in 100 cases whose standard deviation is 1.
    cases = 100 + more_cases(100, -0.1, [-0.296, 0.096])
    assert norm.sf(1.96 - 0.1 * cases**0.5) == pytest.approx(0.8, abs=0.01)
    assert more_cases(100, 0, [-1, 1]) is None
