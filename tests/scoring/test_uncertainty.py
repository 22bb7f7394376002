import random

import numpy as np
import pytest
from scipy.stats import bootstrap

from observerbench.scoring.safety.oracle import Oracle
from observerbench.scoring.safety.panel import Panel, Ranking
from observerbench.scoring.safety.policy import Policy
from observerbench.scoring.safety.resample import number_units, resample
from observerbench.scoring.uncertainty import interval, rank_ranges, unit_weights


def test_an_interval_matches_scipy():
    values = np.random.default_rng(0).exponential(size=40)
    ours = interval(float(values @ weights) / 40 for weights in unit_weights(40, 10_000))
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
    panel = Panel([True, False] * 20, [1] * 40, [1] * 40, [str(case // 2) for case in range(40)])
    scores = list(range(40))
    units = number_units(panel, [scores])
    drawn = resample(Oracle(panel), {"a": Ranking(panel, scores)}, Policy(), units, 50)
    assert {result.missed for result in drawn.no_action.outcomes} == {20}
