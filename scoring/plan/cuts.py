"""Thresholds of a score, placed by the share of the traffic above them."""

import math
from dataclasses import dataclass

import numpy as np

from .promise import round_between
from .rules import Score
from .sample import Floats, Sample, score_values


@dataclass(frozen=True)
class Cuts:
    """Thresholds of a score, from the highest down, and how many of them each case is not above.

    A case without a score is in a bin of its own, after the others.
    """

    values: Floats
    bins: np.ndarray
    highest: float


def cut(score: Score, sample: Sample, traffic: Floats, shares: Floats, *, gate: bool) -> Cuts:
    """Thresholds with at most these rising shares of the traffic above them."""
    values = score_values(score, sample)
    missing = np.isnan(values)
    distinct, tie = np.unique(-values[~missing], return_inverse=True)
    above = np.cumsum(np.bincount(tie, traffic[~missing]))
    places = np.minimum(np.searchsorted(above, shares * (1 + 1e-9)), len(distinct) - 1)
    cuts = -distinct[places]
    if gate:
        # Between two scores, so that it doesn't matter which side includes the gate.
        higher = np.where(places > 0, -distinct[places - 1], math.inf)
        cuts = np.array(list(map(_between, cuts.tolist(), higher.tolist())))
    bins = np.searchsorted(-cuts, -values, side="right")
    return Cuts(cuts, np.where(missing, len(cuts) + 1, bins), float(-distinct[0]))


def _between(low: float, high: float) -> float:
    if high == math.inf:
        return math.inf if low == math.inf else low + abs(low) + 1 if low > -math.inf else 0.0
    low = max(low, high - abs(high) - 1)
    return round_between(low + (high - low) / 4, high - (high - low) / 4)
