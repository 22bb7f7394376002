"""Seeded bootstrap draws, the intervals made from them, and pairwise rank ranges."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from operator import sub

from .errors import InputError

RESAMPLES = 1000
MAX_RESAMPLES = 100_000
SEED = 0
# Differences this small are rounding, not evidence.
TOLERANCE = 1e-12

Interval = list[float]


def check_resamples(resamples: int) -> None:
    if not 0 <= resamples <= MAX_RESAMPLES:
        raise InputError(f"Resamples is {resamples}; use 0 (no intervals) to {MAX_RESAMPLES:,}.")


def unit_weights(units: int, resamples: int, seed: int = SEED) -> Iterator[list[int]]:
    """For each draw, how often each unit is taken when `units` are drawn with replacement.

    Callers number their units in order of content, so that IDs and row order don't matter.
    """
    check_resamples(resamples)
    generator = random.Random(seed)
    for _ in range(resamples):
        weights = [0] * units
        for unit in generator.choices(range(units), k=units):
            weights[unit] += 1
        yield weights


def interval(draws: Iterable[float | None]) -> Interval | None:
    """The 95% percentile interval of the draws in which the figure is defined."""
    ordered = sorted(draw for draw in draws if draw is not None)
    return [_quantile(ordered, 0.025), _quantile(ordered, 0.975)] if ordered else None


def paired_interval(first: Sequence[float], second: Sequence[float]) -> Interval | None:
    """The interval of first minus second, each difference taken within one draw."""
    return interval(map(sub, first, second))


def sign(difference: Sequence[float] | None) -> int:
    """-1 or 1 when the whole interval is below or above zero; 0 when the data can't tell."""
    if difference is None:
        return 0
    return (difference[0] > TOLERANCE) - (difference[1] < -TOLERANCE)


def rank_ranges(losses: Mapping[str, Sequence[float]]) -> dict[str, list[int] | None]:
    """From 1 plus the rivals that are surely better, to all rows minus those surely worse."""
    if not all(losses.values()):
        return dict.fromkeys(losses)
    ranks = {name: [1, len(losses)] for name in losses}
    for first, second in combinations(losses, 2):
        if direction := sign(paired_interval(losses[first], losses[second])):
            better, worse = (first, second) if direction < 0 else (second, first)
            ranks[worse][0] += 1
            ranks[better][1] -= 1
    return dict(ranks)


def _quantile(ordered: Sequence[float], share: float) -> float:
    position = share * (len(ordered) - 1)
    below = int(position)
    above = min(below + 1, len(ordered) - 1)
    return ordered[below] + (position - below) * (ordered[above] - ordered[below])
