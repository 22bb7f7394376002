"""The dumbest ways to choose an edit. A method that does not beat them has shown nothing."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from statistics import fmean
from typing import NamedTuple

from ..storage.files import Json
from ..tasks.effect.data import mean_miss
from .baselines import DirectLoss

# The size of the pools in which rules are tried on the calibration masks.
TRIAL_POOL = 8
# From an eighth to eight. Those nearest 1 come first, and so win ties.
GAINS = tuple(2 ** (step / 4) for step in sorted(range(-12, 13), key=abs))


class Measured(NamedTuple):
    """A calibration mask's mean effect, and its loss at one target."""

    effect: float
    loss: float


Known = Mapping[int, Measured]  # by mask, as a number with a bit for each component
LossRule = Callable[[Known, int, float], float]  # the loss expected of a mask at a target


def fewest(known: Known, mask: int, target: float) -> float:
    """Expect no loss of any edit, so that the smallest is taken."""
    return 0.0


def proportional(known: Known, mask: int, target: float) -> float:
    """Every component has the same effect."""
    each = sum(seen.effect for seen in known.values()) / max(1, sum(map(int.bit_count, known)))
    return abs(each * mask.bit_count() - target)


def same_size(known: Known, mask: int, target: float) -> float:
    """The mean loss of the known masks that are nearest in size."""
    return _nearest_loss(known, lambda other: abs(other.bit_count() - mask.bit_count()))


def nearest(known: Known, mask: int, target: float) -> float:
    """The mean loss of the known masks that differ in the fewest components."""
    return _nearest_loss(known, lambda other: (other ^ mask).bit_count())


def strongest_switch(known: Known, mask: int, target: float) -> float:
    """The mean loss of the known masks that agree on the component with the largest effect."""
    singles = [other for other in known if other.bit_count() == 1]
    strongest = max(singles, key=lambda single: abs(known[single].effect), default=0)
    return _nearest_loss(known, lambda other: (other ^ mask) & strongest)


def sum_of_singles(known: Known, mask: int, target: float) -> float:
    """The components' single effects add up."""
    return abs(math.fsum(_singles(known, mask)) - target)


def largest_single(known: Known, mask: int, target: float) -> float:
    """Only the component with the largest single effect counts."""
    return abs(max(_singles(known, mask), key=abs, default=0.0) - target)


RULES: Mapping[str, LossRule] = {
    rule.__name__.replace("_", " "): rule
    for rule in (
        sum_of_singles,
        largest_single,
        proportional,
        same_size,
        nearest,
        strongest_switch,
        fewest,
    )
}


class SimpleRule:
    """Whichever of `RULES` chooses best among the calibration masks, each left out in turn."""

    def __init__(self, targets: Sequence[float]) -> None:
        self.targets = targets

    def fit(self, measurements: Sequence[Json]) -> None:
        self._measurements = measurements
        known = {target: _known(measurements, target) for target in self.targets}
        self.trial_losses = {
            name: fmean(
                _trial_loss(_left_out(rule, seen, target), seen, target)
                for target, seen in known.items()
            )
            for name, rule in RULES.items()
        }
        self.chosen = min(RULES, key=lambda name: round(self.trial_losses[name], 9))

    def predict_loss(self, queries: Sequence[Json], target: float) -> list[float]:
        known, rule = _known(self._measurements, target), RULES[self.chosen]
        return [round(rule(known, int(row["mask_bits"], 2), target), 9) for row in queries]


class RescaledSum:
    """Adds up a weight for each component, times the gain that chooses best among the calibration
    masks. Least squares would fit the gain to the largest edits, which the rule seldom takes."""

    def __init__(self, weights: Sequence[float], targets: Sequence[float]) -> None:
        self.weights, self.targets = weights, targets

    def fit(self, measurements: Sequence[Json]) -> None:
        sums = {int(row["mask_bits"], 2): self._sum(row) for row in measurements}
        known = {target: _known(measurements, target) for target in self.targets}

        def loss(gain: float, target: float) -> float:
            misses = {mask: abs(gain * total - target) for mask, total in sums.items()}
            return _trial_loss(misses, known[target], target)

        self.gain = min(GAINS, key=lambda gain: round(fmean(loss(gain, t) for t in known), 9))

    def predict(self, queries: Sequence[Json]) -> list[float]:
        return [round(self.gain * self._sum(row), 9) for row in queries]

    def _sum(self, row: Json) -> float:
        return math.fsum(compress(self.weights, map(int, row["mask_bits"])))


def two_sizes(measurements: Sequence[Json]) -> list[float]:
    """Each component's single effect, rounded to the two values that fit them all best."""
    effects = {row["mask_bits"]: row["observed_mean_effect"] for row in measurements}
    count = len(measurements[0]["mask_bits"])
    singles = [effects.get(f"{1 << bit:0{count}b}", 0.0) for bit in reversed(range(count))]

    def split_at(cut: float) -> list[float]:
        return [fmean(x for x in singles if (x < cut) == (one < cut)) for one in singles]

    return min(map(split_at, singles), key=lambda sizes: math.dist(sizes, singles))


class OneEdit:
    """Ignores the aim: in each pool it takes the one action with the least loss over all aims."""

    def __init__(self, targets: Sequence[float]) -> None:
        self.targets, self._direct = targets, DirectLoss()

    def fit(self, measurements: Sequence[Json]) -> None:
        self._direct.fit(measurements)

    def predict_loss(self, queries: Sequence[Json], target: float) -> list[float]:
        by_aim = [self._direct.predict_loss(queries, aim) for aim in self.targets]
        # Scaled as doing nothing is, so that it too is taken at every aim or at none.
        share = abs(target) / (math.fsum(map(abs, self.targets)) or 1.0)
        return [round(share * math.fsum(losses), 9) for losses in zip(*by_aim, strict=True)]


def _known(measurements: Sequence[Json], target: float) -> Known:
    return {
        int(row["mask_bits"], 2): Measured(
            row["observed_mean_effect"], mean_miss(row["prompt_effects"], target)
        )
        for row in measurements
    }


def _left_out(rule: LossRule, known: Known, target: float) -> dict[int, float]:
    """The loss that the rule expects of each mask, from the others."""
    return {
        mask: rule({other: known[other] for other in known if other != mask}, mask, target)
        for mask in known
        if mask.bit_count() > 1
    }


def _trial_loss(expected: Mapping[int, float], known: Known, target: float) -> float:
    """The mean loss over every pool that the masks of two or more components can form."""
    larger = [mask for mask in known if mask.bit_count() > 1]
    ranked = sorted(larger, key=lambda mask: (expected[mask], mask.bit_count(), mask))
    size = max(1, min(TRIAL_POOL, len(ranked) // 2))
    # A mask is taken from the pools in which all the others rank after it.
    return math.fsum(
        math.comb(len(ranked) - place, size - 1)
        / math.comb(len(ranked), size)
        * (known[mask].loss if expected[mask] < abs(target) else abs(target))
        for place, mask in enumerate(ranked, 1)
    )


def _singles(known: Known, mask: int) -> list[float]:
    return [seen.effect for other, seen in known.items() if other.bit_count() == 1 and other & mask]


def _nearest_loss(known: Known, distance: Callable[[int], int]) -> float:
    least = min(map(distance, known))
    return fmean(seen.loss for other, seen in known.items() if distance(other) == least)
