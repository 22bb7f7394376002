"""The gap between two figures, whether the data can tell them apart, and rank ranges.

A gap in loss is judged as a share of what is at stake in each draw, because totals swing with the
heavy groups that a draw happens to hold. Verdicts hold for all pairs at once, by the stepdown on
the largest studentised gap that Mogstad, Romano, Shaikh and Wilhelm (2023) use for ranks.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from .trust import NORMAL_95, Drawn, Evidence, studentised
from .uncertainty import TOLERANCE, Interval

# Up to this many cases, the percentiles of a gap are too coarse to go by.
_FEW_CASES = 5


@dataclass(frozen=True)
class Gap:
    """One figure minus another, on the same draws.

    Attributes:
        interval: Its own 95% interval, in the figures' unit.
        share: The gap as a share of what is at stake.
        error: That share's standard error, on the side that faces zero.
        deviations: An array of its draws, centred and scaled to a standard deviation of 1.
    """

    interval: Interval
    share: float
    error: float
    deviations: Any

    def exceeds(self, errors: float) -> bool:
        return abs(self.share) > errors * self.error + TOLERANCE


def gap(
    evidence: Evidence, first: Drawn, second: Drawn, at_stake: Drawn | None = None
) -> Gap | None:
    """`at_stake` is the loss of doing nothing. Without it, these are two prediction scores."""
    size = min(len(first.draws), len(second.draws))
    if evidence.withheld or first.value is None or second.value is None or not size:
        return None
    import numpy as np

    stake, stakes, step = 1.0, np.ones(size), evidence.case_step / 2
    if at_stake and at_stake.value:
        stake, stakes, step = at_stake.value, np.array(at_stake.draws[:size]), evidence.case_step
    gaps = np.array(first.draws[:size], float) - np.array(second.draws[:size], float)
    if not (usable := ~np.isnan(gaps) & (stakes > 0)).any():
        return None
    share, shares = (first.value - second.value) / stake, gaps[usable] / stakes[usable]
    # Each side has its own error, from its percentile: Hesterberg's expanded percentile interval.
    low, high = np.quantile(shares, (0.025, 0.975)).tolist()
    below, above = (max(reach / NORMAL_95, step) for reach in (share - low, high - share))
    inward, outward = (below, above) if share >= 0 else (above, below)
    if at_stake:
        # A few cases, all one way, are no verdict. McNemar's test gives them this much error.
        inward = max(inward, math.sqrt(step * (min(abs(share), _FEW_CASES * step) + step)))
    quantile = studentised(NORMAL_95, evidence.units)
    doubt = studentised(NORMAL_95, evidence.harm_units) * float(stakes.std()) / stake
    near, far = _times_stake(abs(share), quantile * inward, quantile * outward, doubt)
    interval = [near * stake, far * stake] if share >= 0 else [-far * stake, -near * stake]
    if evidence.case_step and not at_stake:
        interval = [max(-1.0, interval[0]), min(1.0, interval[1])]  # of two AUROCs
    return Gap(interval, share, inward, (shares - shares.mean()) / max(shares.std(), TOLERANCE))


def gap_interval(
    evidence: Evidence, first: Drawn, second: Drawn, at_stake: Drawn | None = None
) -> Interval | None:
    found = gap(evidence, first, second, at_stake)
    return found.interval if found else None


def _times_stake(share: float, inward: float, outward: float, doubt: float) -> tuple[float, float]:
    """The ends of a share's product with a stake of 1, whose logarithm is known to within `doubt`.

    The two margins are squared and added (MOVER), and the stake's can't change the share's sign.
    """
    near = share - inward
    if near > 0:
        near = share * math.exp(-math.hypot(math.log(share / near), doubt))
    return near, share + math.hypot(outward, share * math.expm1(doubt))


def errors_needed(evidence: Evidence, gaps: Sequence[Gap]) -> float:
    """How many standard errors a gap must exceed, for the verdicts on all these to hold at once."""
    import numpy as np

    if len(gaps) < 2:
        return studentised(NORMAL_95, evidence.units)
    # Chance can exaggerate each gap or hide it. One that is settled no longer counts as the first.
    along = np.array([each.deviations * math.copysign(1, each.share) for each in gaps])
    hidden, still_open = (-along).max(axis=0), np.ones(len(gaps), dtype=bool)
    while True:
        largest = np.maximum(hidden, along[still_open].max(axis=0, initial=0))
        needed = studentised(max(NORMAL_95, float(np.quantile(largest, 0.95))), evidence.units)
        left = np.array([not each.exceeds(needed) for each in gaps])
        if left.sum() >= still_open.sum():
            return needed
        still_open = left


def rank_ranges(
    evidence: Evidence, losses: Mapping[str, Drawn], at_stake: Drawn
) -> Mapping[str, list[int] | None]:
    """Each row's rank range. They all hold at once."""
    if evidence.withheld or not all(loss.draws for loss in losses.values()):
        return dict.fromkeys(losses)
    gaps = {
        (first, second): found
        for first, second in combinations(losses, 2)
        if (found := gap(evidence, losses[first], losses[second], at_stake))
    }
    needed = errors_needed(evidence, list(gaps.values()))
    sure = [pair if it.share < 0 else pair[::-1] for pair, it in gaps.items() if it.exceeds(needed)]
    return ranks_from(list(losses), sure)


def ranks_from(names: Sequence[str], sure: Iterable[tuple[str, str]]) -> dict[str, list[int]]:
    """From 1 plus the rivals that are surely better, to all rows minus those surely worse.

    `sure` holds each pair that the data can order, the better first.
    """
    ranks = {name: [1, len(names)] for name in names}
    for better, worse in sure:
        ranks[worse][0] += 1
        ranks[better][1] -= 1
    return ranks
