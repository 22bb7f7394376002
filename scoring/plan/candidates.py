"""The shapes that a plan may take, and the thresholds that are tried in them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .limits import Prices
from .promise import round_between
from .risk import RiskModels
from .rules import Score, Term
from .sample import Floats, Sample, score_values

# Shares of the traffic above each threshold that is tried: in a cascade's first step, and its last.
GATES = np.array([0.05, 0.1, 0.2, 0.4, 0.7, 1.2, 2, 3, 5, 8, 12, 17, 25, 35, 50, 70]) / 100
THRESHOLDS = np.geomspace(1e-4, 1, 128)
_MOST_PAIRED = 6
# The log-likelihood that a monitor must add to another, and to a sum of two or more.
_ADDS_TO_ONE, _ADDS_TO_MORE = 3.0, 4.0


@dataclass(frozen=True)
class Shape:
    """A last score, after a first one if this is a cascade."""

    last: Score
    first: Score | None = None

    @property
    def monitors(self) -> tuple[str, ...]:
        terms = (*(self.first.terms if self.first else ()), *self.last.terms)
        return tuple(dict.fromkeys(term.monitor for term in terms))


def shapes(
    models: RiskModels, signs: Mapping[str, float], prices: Prices, unsafe_share: float | None
) -> Iterator[Shape]:
    """Each monitor alone, sums and cascades. With `unsafe_share`, each weighted by harm too."""

    def scores(*monitors: str) -> list[Score | None]:
        alone = Score((Term(monitors[0], signs[monitors[0]]),))
        plain = alone if len(monitors) == 1 else models.summed(monitors)
        return [plain, models.times_harm(monitors, unsafe_share) if unsafe_share else None]

    def adds(monitors: Sequence[str], without: Sequence[str]) -> float:
        return models.likelihood(monitors) - models.likelihood(without)

    by_strength = sorted(signs, key=lambda name: (-round(models.likelihood([name]), 6), name))
    for name in by_strength:
        yield from map(Shape, filter(None, scores(name)))
    for cheap, dear in combinations(_worth_pairing(by_strength, prices), 2):
        if not adds([cheap, dear], [cheap]) > _ADDS_TO_ONE:
            continue
        sums = scores(cheap, dear)
        for first, alone, summed in zip(scores(cheap), scores(dear), sums, strict=True):
            yield from (Shape(last, first) for last in (alone, summed) if first and last)
        if adds([cheap, dear], [dear]) > _ADDS_TO_ONE:
            yield from map(Shape, filter(None, sums))
    chosen, others = by_strength[:1], by_strength[1:]
    while others:
        best = max(others, key=lambda name: round(adds([*chosen, name], chosen), 6))
        if not adds([*chosen, best], chosen) > _ADDS_TO_MORE:
            return
        chosen.append(best)
        others.remove(best)
        yield from map(Shape, filter(None, scores(*chosen)))


def _worth_pairing(by_strength: Sequence[str], prices: Prices) -> list[str]:
    """The strongest, and those that are cheaper than every stronger one; cheapest first."""
    price = [prices.of([name]) for name in by_strength]
    bargains = [n for at, n in enumerate(by_strength) if price[at] < min(price[:at], default=0)]
    kept = list(dict.fromkeys([*by_strength[:2], *bargains[::-1][:3], *by_strength]))
    paired = [name for name in by_strength if name in kept[:_MOST_PAIRED]]
    return sorted(paired, key=lambda name: prices.of([name]))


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
