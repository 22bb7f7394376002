"""The effect observers that know more than a mask's bits: its heads' groups, or their gradients."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations, pairwise
from operator import mul

from ..storage.files import Json
from . import baselines
from .baselines import Ridge

# An IOI head's label starts with its group, as in P:9.9.
HEAD_GROUPS = {"P": "name movers", "B": "backup name movers", "E": "negative name movers"}
# Where each bin of "how many of the group are off" begins.
COUNT_BINS = {"P": (1, 2, 3), "B": (1, 2, 4, 6), "E": (1, 2)}
COARSE_BINS = {"P": (1, 2), "B": (1, 4), "E": (1, 2)}
HEAD_LABEL = re.compile(r"(\w:)?\d+\.\d+")


def group_of(label: str) -> str:
    return label.rpartition(":")[0]


def name_of(label: str) -> str:
    return label.rpartition(":")[2]


def component_word(labels: Sequence[str]) -> str:
    """What a task with these components calls one of them."""
    return "head" if all(map(HEAD_LABEL.fullmatch, labels)) else "component"


def count(heads: Sequence[str], bits: Sequence[int]) -> list[int]:
    """The bits, and how many heads of each group are off."""
    return [*bits, *(flag for group in _binned(heads, bits, COUNT_BINS) for flag in group)]


def group_pairs(heads: Sequence[str], bits: Sequence[int]) -> list[int]:
    """The count basis, and products of coarser counts for each two groups."""
    pairs = combinations(_binned(heads, bits, COARSE_BINS), 2)
    return count(heads, bits) + [a * b for first, second in pairs for a in first for b in second]


class Attribution:
    """Adds up the heads' first-order effects. Calibrated, it scales the sum by one fitted gain."""

    def __init__(self, attributions: Sequence[float], *, calibrated: bool) -> None:
        self.attributions, self.calibrated = attributions, calibrated
        self.gain = 1.0

    def fit(self, measurements: Sequence[Json]) -> None:
        raw = self._sums(measurements)
        if self.calibrated and (size := math.fsum(map(mul, raw, raw))):
            effects = [row["observed_mean_effect"] for row in measurements]
            self.gain = math.fsum(map(mul, raw, effects)) / size

    def predict(self, queries: Sequence[Json]) -> list[float]:
        return [self.gain * value for value in self._sums(queries)]

    def _sums(self, rows: Sequence[Json]) -> list[float]:
        masks = (map(int, row["mask_bits"]) for row in rows)
        return [math.fsum(map(mul, bits, self.attributions)) for bits in masks]


def mean_effect_observers(
    heads: Sequence[str], attributions: Sequence[float]
) -> dict[str, Ridge | Attribution]:
    """A measured board's observers of the mean effect, unfitted, by entry name."""
    observers: dict[str, Ridge | Attribution] = {"additive": Ridge(baselines.additive)}
    if all(group_of(label) in HEAD_GROUPS for label in heads):
        observers["count"] = Ridge(partial(count, heads))
        observers["group-pairs"] = Ridge(partial(group_pairs, heads))
    observers["pairwise"] = Ridge(baselines.pairwise)
    observers["attribution-raw"] = Attribution(attributions, calibrated=False)
    observers["attribution-calibrated"] = Attribution(attributions, calibrated=True)
    return observers


def _binned(
    heads: Sequence[str], bits: Sequence[int], bins: Mapping[str, Sequence[int]]
) -> list[list[int]]:
    off = [group_of(label) for label, bit in zip(heads, bits, strict=True) if bit]
    return [
        [int(low <= off.count(group) < high) for low, high in pairwise([*starts, math.inf])]
        for group, starts in bins.items()
    ]
