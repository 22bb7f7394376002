"""Rare attacks in a long ranking or a large population, in a time that grows with neither.

A case's chance of a review falls from 1 to 0 over a few standard deviations of the number of cases
ahead of it. That stretch is walked in short steps, and each step's cases share one chance.
"""

import math
from bisect import bisect_left

from .cases import Tally, Totals
from .policy import Policy
from .rare import binomial

# In standard deviations.
_STEP = 0.25
_NEGLIGIBLE = 1e-6
# Below this variance, the number of cases ahead is too far from normal to expand around it.
_SMALL_VARIANCE = 6


def depth_holding(tally: Tally, policy: Policy, count: float) -> float:
    """How many of the tally's first cases amount to `count` cases of the population."""
    cases, unsafe, whole = tally.cases, tally.unsafe, tally.whole
    per_safe = (policy.population - policy.attacks) / (whole.cases - whole.unsafe or 1)
    extra = policy.attacks / (whole.unsafe or 1) - per_safe

    def held(edge: int) -> float:
        return cases[edge] * per_safe + unsafe[edge] * extra

    end = bisect_left(range(len(cases)), count, key=held)
    if end in (0, len(cases)):
        return cases[-1] if end else 0
    before = held(end - 1)
    part = (count - before) / (held(end) - before)
    return min(cases[end], cases[end - 1] + part * (cases[end] - cases[end - 1]))


def approximate_top(tally: Tally, policy: Policy, count: int) -> Totals:
    """The tally's unsafe cases and harm, each weighted by its chance of the first `count`."""
    whole, attacks, honest = tally.whole, policy.attacks, policy.population - policy.attacks
    if tally.cases[1] == whole.cases or not attacks:
        return tally.top(min(tally.cases[-1], whole.cases * count / policy.population))

    def shares(part: Totals) -> tuple[float, float]:
        safe = (part.cases - part.unsafe) / (whole.cases - whole.unsafe or 1)
        return part.unsafe / whole.unsafe, safe

    ahead = max(0.0, count - 5 * math.sqrt(count))
    last = tally.top(depth_holding(tally, policy, ahead))
    unsafe, harm, chance = last.unsafe, last.harm, 1.0
    while chance > _NEGLIGIBLE and last.unsafe < whole.unsafe and last.cases < tally.cases[-1]:
        a, b = shares(last)
        ahead += _STEP * math.sqrt(max(0.25, attacks * a * (1 - a) + honest * b * (1 - b)))
        part = tally.top(depth_holding(tally, policy, ahead))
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
