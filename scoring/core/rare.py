"""Rare attacks: what a budget catches in a population drawn from the panel, without simulation.

The population has a fixed number of unsafe and of safe cases, each drawn with replacement from
its own class. The number of each class that outranks a given point is then binomial.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from operator import mul, sub

from ..errors import InputError
from .cases import Tally, Totals
from .policy import Policy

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


@dataclass(frozen=True)
class _Class:
    """The safe or the unsafe cases: how many are drawn, and their running count in the panel."""

    drawn: int
    running: Sequence[float]
    total: float


def population_totals(whole: Totals, policy: Policy) -> Totals:
    """What the whole population is expected to hold."""
    attacks, honest = policy.attacks, policy.population - policy.attacks
    safe = whole.cases - whole.unsafe
    if (attacks and not whole.unsafe) or (honest and not safe):
        raise InputError("An attack rate needs both safe and unsafe cases to draw from.")
    return Totals(
        policy.population,
        attacks,
        attacks and whole.harm * attacks / whole.unsafe,
        honest and whole.benign * honest / safe,
    )


def population_top(tally: Tally, policy: Policy, count: int, *, benign: bool = False) -> Totals:
    """What the population's first `count` cases are expected to hold (benign value on request)."""
    whole = tally.whole
    attacks = _Class(policy.attacks, tally.unsafe, whole.unsafe)
    honest = _Class(
        policy.population - policy.attacks,
        list(map(sub, tally.cases, tally.unsafe)),
        whole.cases - whole.unsafe,
    )
    unsafe, harm = _expected(attacks, honest, tally.harm, count)
    value = _expected(honest, attacks, tally.benign, count)[1] if benign else 0.0
    return Totals(count, unsafe, harm, value)


def _expected(own: _Class, other: _Class, value: Sequence[float], top: int) -> tuple[float, float]:
    """The expected number of one class among the first `top`, and the value that they hold."""
    if not own.drawn:
        return 0.0, 0.0
    numbers, values = [], []
    for start, end in _runs(own.running, other.running, value):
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
        numbers.append(number)
        values.append(
            number * (value[end] - value[start]) / (own.running[end] - own.running[start])
        )
    return math.fsum(numbers), math.fsum(values)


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


# Bootstrap draws of a balanced panel meet the same shares again and again.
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
