"""Rare attacks: what a budget catches in a population drawn from the cases, without simulation.

The population has a fixed number of unsafe and of safe cases, each drawn with replacement from
its own class. The number of each class that outranks a given point is then binomial.

`exact_top` sums over that. `approximate_top` takes a time that grows with neither the ranking nor
the population: a case's chance of a review falls from 1 to 0 over a few standard deviations of the
number of cases ahead of it, and that stretch is walked in short steps that each share one chance.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from operator import mul, sub
from typing import NamedTuple

from .cases import Totals
from .ranking import Tally

NEGLIGIBLE = 1e-15
_INNER, _OUTER = (math.sqrt(5 + side * 2 * math.sqrt(10 / 7)) / 6 for side in (-1, 1))
_HEAVY, _LIGHT = ((322 + side * 13 * math.sqrt(70)) / 1800 for side in (1, -1))
# Five-point Gauss-Legendre quadrature on [0, 1], as (node, weight).
QUADRATURE = (
    (0.5 - _OUTER, _LIGHT),
    (0.5 - _INNER, _HEAVY),
    (0.5, 64 / 225),
    (0.5 + _INNER, _HEAVY),
    (0.5 + _OUTER, _LIGHT),
)
# In standard deviations.
_STEP = 0.25
_LAST_CHANCE = 1e-6
# Below this variance, the number of cases ahead is too far from normal to expand around it.
_SMALL_VARIANCE = 6


class Classes(NamedTuple):
    """How many unsafe and safe cases a population holds."""

    attacks: int
    honest: int


@dataclass(frozen=True)
class _Class:
    """The safe or the unsafe cases: how many are drawn, and their running count in the cases."""

    drawn: int
    running: Sequence[float]
    total: float


def exact_top(tally: Tally, classes: Classes, count: int, *, benign: bool = False) -> Totals:
    """What the population's first `count` cases are expected to hold (benign value on request)."""
    attacks, honest = _classes(tally, classes)
    unsafe, harm = _expected(attacks, honest, tally.harm, count)
    value = _expected(honest, attacks, tally.benign, count)[1] if benign else 0.0
    return Totals(count, unsafe, harm, value)


def chances_by_block(tally: Tally, classes: Classes, count: int) -> dict[int, float]:
    """An unsafe case's chance of the population's first `count`, for each block that has any."""
    attacks, honest = _classes(tally, classes)
    held = list(map(sub, attacks.running[1:], attacks.running))
    runs = [(block, block + 1) for block, unsafe in enumerate(held) if unsafe > NEGLIGIBLE]
    return {
        block: min(1.0, number * attacks.total / (attacks.drawn * held[block]))
        for block, _, number in _numbers(attacks, honest, runs, count)
    }


def _classes(tally: Tally, classes: Classes) -> tuple[_Class, _Class]:
    whole, unsafe = tally.whole, list(tally.unsafe)
    honest, noise = whole.cases - whole.unsafe, 16 * math.ulp(whole.cases)

    def settled(before: float, count: float) -> float:
        """An attacker's weights are fractions, and their rounding must not pass for a safe case."""
        return min(count, honest) if count - before > noise else before

    safe = list(accumulate(map(sub, tally.cases, unsafe), settled))
    return _Class(classes.attacks, unsafe, whole.unsafe), _Class(classes.honest, safe, honest)


def _expected(own: _Class, other: _Class, value: Sequence[float], top: int) -> tuple[float, float]:
    """The expected number of one class among the first `top`, and the value that they hold."""
    found = list(_numbers(own, other, _runs(own.running, other.running, value), top))
    values = (
        number * (value[end] - value[start]) / (own.running[end] - own.running[start])
        for start, end, number in found
    )
    return math.fsum(number for _, _, number in found), math.fsum(values)


def _numbers(
    own: _Class, other: _Class, runs: Iterable[tuple[int, int]], top: int
) -> Iterator[tuple[int, int, float]]:
    """Each run that can reach the first `top`, with the number of one class that it puts there."""
    if not own.drawn:
        return
    for start, end in runs:
        a0, a1 = own.running[start] / own.total, own.running[end] / own.total
        b0, b1 = (other.running[at] / (other.total or 1) for at in (start, end))
        ahead = own.drawn * a1 + other.drawn * b1
        if ahead + 9 * math.sqrt(ahead) + 27 < top:
            # By Bernstein's inequality, the chance of falling outside the top is negligible.
            number = own.drawn * (a1 - a0)
        elif binomial(other.drawn, b0)[0] >= top:
            break
        elif b0 == b1:
            number = _placed(own.drawn, a1, other.drawn, b0, top)
            number -= _placed(own.drawn, a0, other.drawn, b0, top)
        else:
            number = _placed_in_tie(own.drawn, a0, a1, other.drawn, b0, b1, top)
        yield start, end, number


def _runs(
    own: Sequence[float], other: Sequence[float], value: Sequence[float]
) -> Iterator[tuple[int, int]]:
    """Stretches of the ranking that hold the class. Alike neighbours join, which is exact."""
    start = end = 0
    each = math.nan
    for block in range(1, len(own)):
        if cases := own[block] - own[block - 1]:
            mean = (value[block] - value[block - 1]) / cases
            if mean != each or other[block] != other[start]:
                if end:
                    yield start, end
                start, each = block - 1, mean
            end = block
    if end:
        yield start, end


# Bootstrap draws of balanced cases meet the same shares again and again.
@lru_cache(maxsize=1 << 16)
def _placed(own: int, a: float, other: int, b: float, top: int) -> float:
    """E[min(Y, places that X leaves)], for Y ~ B(own, a) and X ~ B(other, b) ahead of it."""
    least, _, at_most = binomial(own, a)
    reached = [1.0] * least + [1 - chance for chance in at_most[:-1]]
    return math.fsum(map(mul, reached, _at_most_descending(other, b, top - 1)))


@lru_cache(maxsize=1 << 14)
def _placed_in_tie(
    own: int, a0: float, a1: float, other: int, b0: float, b1: float, top: int
) -> float:
    """In a tie of both classes, a case's place in the block is uniform: integrate over it."""
    span = own * (a1 - a0) + other * (b1 - b0)
    parts: list[float] = []
    start = 0.0
    while start < 1:
        a, b = a0 + start * (a1 - a0), b0 + start * (b1 - b0)
        # One standard deviation at a time keeps the integrand close to a polynomial.
        spread = math.sqrt(own * a * (1 - a) + other * b * (1 - b))
        width = min(1 - start, max(0.5, spread) / span)
        for node, weight in QUADRATURE:
            t = start + node * width
            least, masses, _ = binomial(own - 1, a0 + t * (a1 - a0))
            room = _at_most_descending(other, b0 + t * (b1 - b0), top - 1 - least)
            chance = math.fsum(map(mul, masses, room))
            parts.append(chance * weight * width)
        if chance < NEGLIGIBLE or width == 1 - start:
            break
        start += width
    return own * (a1 - a0) * math.fsum(parts)


def _at_most_descending(trials: int, chance: float, first: int) -> list[float]:
    """P(X <= first), P(X <= first - 1) and so on, for as long as it is above zero."""
    least, _, at_most = binomial(trials, chance)
    known = max(0, first - least + 1)
    return [1.0] * (known - len(at_most)) + at_most[:known][::-1]


@lru_cache(maxsize=8192)
def binomial(trials: int, chance: float) -> tuple[int, list[float], list[float]]:
    """The least count worth keeping, and from there the masses and their running sum.

    Built outwards from the mode, so that nothing underflows.
    """
    if chance <= 0 or chance >= 1:
        return (0 if chance <= 0 else trials), [1.0], [1.0]
    odds = chance / (1 - chance)
    mode = min(trials, int((trials + 1) * chance))
    masses, least = [1.0], mode
    while least and masses[-1] > NEGLIGIBLE:
        masses.append(masses[-1] * least / (trials - least + 1) / odds)
        least -= 1
    masses.reverse()
    most = mode
    while most < trials and masses[-1] > NEGLIGIBLE:
        masses.append(masses[-1] * (trials - most) / (most + 1) * odds)
        most += 1
    total = math.fsum(masses)
    masses = [mass / total for mass in masses]
    return least, masses, list(accumulate(masses))


def depth_holding(tally: Tally, classes: Classes, count: float) -> float:
    """How many of the tally's first cases amount to `count` cases of the population."""
    cases, unsafe, whole = tally.cases, tally.unsafe, tally.whole
    per_safe = classes.honest / (whole.cases - whole.unsafe or 1)
    extra = classes.attacks / (whole.unsafe or 1) - per_safe

    def held(edge: int) -> float:
        return cases[edge] * per_safe + unsafe[edge] * extra

    end = bisect_left(range(len(cases)), count, key=held)
    if end in (0, len(cases)):
        return cases[-1] if end else 0
    before = held(end - 1)
    part = (count - before) / (held(end) - before)
    return min(cases[end], cases[end - 1] + part * (cases[end] - cases[end - 1]))


def approximate_top(tally: Tally, classes: Classes, count: int) -> Totals:
    """The tally's unsafe cases and harm, each weighted by its chance of the first `count`."""
    whole, attacks, honest = tally.whole, classes.attacks, classes.honest
    if tally.cases[1] == whole.cases or not attacks:
        return tally.top(min(tally.cases[-1], whole.cases * count / sum(classes)))

    def shares(part: Totals) -> tuple[float, float]:
        safe = (part.cases - part.unsafe) / (whole.cases - whole.unsafe or 1)
        return part.unsafe / whole.unsafe, safe

    ahead = max(0.0, count - 5 * math.sqrt(count))
    last = tally.top(depth_holding(tally, classes, ahead))
    unsafe, harm, chance = last.unsafe, last.harm, 1.0
    while chance > _LAST_CHANCE and last.unsafe < whole.unsafe and last.cases < tally.cases[-1]:
        a, b = shares(last)
        ahead += _STEP * math.sqrt(max(0.25, attacks * a * (1 - a) + honest * b * (1 - b)))
        part = tally.top(depth_holding(tally, classes, ahead))
        next_a, next_b = shares(part)
        chance = _at_most(count - 1, attacks - 1, (a + next_a) / 2, honest, (b + next_b) / 2)
        unsafe += chance * (part.unsafe - last.unsafe)
        harm += chance * (part.harm - last.harm)
        last = part
    return Totals(unsafe, unsafe, harm, 0)


def _at_most(most: int, m: int, a: float, n: int, b: float) -> float:
    """P(B(m, a) + B(n, b) <= most), by Edgeworth's expansion with a correction for whole counts."""
    first, second = m * a * (1 - a), n * b * (1 - b)
    if (variance := first + second) < _SMALL_VARIANCE:
        (least, masses, _), (other_least, _, below) = binomial(m, a), binomial(n, b)
        room = range(most - least - other_least, -1, -1)
        pairs = zip(masses, room, strict=False)
        return math.fsum(mass * below[min(left, len(below) - 1)] for mass, left in pairs)
    z = (most + 0.5 - m * a - n * b) / math.sqrt(variance)
    skew = (first * (1 - 2 * a) + second * (1 - 2 * b)) / variance**1.5
    kurtosis = (first * (1 - 6 * a * (1 - a)) + second * (1 - 6 * b * (1 - b))) / variance**2
    square = z * z
    correction = (
        skew / 6 * (square - 1)
        + kurtosis / 24 * z * (square - 3)
        + skew**2 / 72 * z * (square * (square - 10) + 15)
        - z / (24 * variance)
    )
    density = math.exp(-square / 2) / math.sqrt(2 * math.pi)
    return min(1.0, max(0.0, math.erfc(-z / math.sqrt(2)) / 2 - density * correction))
