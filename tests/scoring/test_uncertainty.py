import random

import numpy as np
import pytest
from scipy.stats import bootstrap, norm

from observerbench.scoring.core.cases import Cases
from observerbench.scoring.core.oracle import Oracle
from observerbench.scoring.core.policy import TopShare
from observerbench.scoring.core.resample import Bootstrap
from observerbench.scoring.core.steps import finish
from observerbench.scoring.core.uncertainty import draw_counts, interval, more_cases, rank_ranges


def test_an_interval_matches_scipy():
    values = np.random.default_rng(0).exponential(size=40)
    ours = interval(np.vstack(list(draw_counts(40, 10_000))) @ values / 40)
    theirs = bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    assert ours == pytest.approx(list(theirs), rel=0.02)


def test_rank_ranges_count_only_sure_differences():
    noise = [random.Random(seed).random() for seed in range(400)]
    losses = {
        "best": [draw - 2 for draw in noise],
        "one": noise,
        "other": noise[::-1],
        # Its own interval overlaps the others', but it is worse than `one` in every draw.
        "shadow": [draw + 0.01 for draw in noise],
    }
    assert rank_ranges(losses) == {"best": [1, 1], "one": [2, 3], "other": [2, 4], "shadow": [3, 4]}
    assert rank_ranges({"a": [], "b": []}) == {"a": None, "b": None}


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
