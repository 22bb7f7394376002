"""A shorter tally that a population of limited size can hardly tell from the full one.

Where a budget ends in a population varies from draw to draw, so the order of cases matters only
on that scale. Neighbours much closer than that are merged, and the exact calculation then runs
on hundreds of blocks instead of hundreds of thousands.
"""

import math
from bisect import bisect_left
from itertools import pairwise

from ..safety.panel import Tally
from ..safety.policy import Policy


def thinned(tally: Tally, policy: Policy, width: float) -> Tally:
    """Merge stretches of `width` standard deviations, with their unsafe cases in the middle."""
    whole = tally.whole
    per_unsafe = policy.attacks / policy.population / whole.unsafe
    per_safe = (1 - policy.attacks / policy.population) / (whole.cases - whole.unsafe)

    def angle(edge: int) -> float:
        # On this scale a binomial share has the same spread everywhere.
        unsafe = tally.unsafe[edge]
        share = unsafe * per_unsafe + (tally.cases[edge] - unsafe) * per_safe
        return math.asin(math.sqrt(min(1.0, share)))

    step = width / (2 * math.sqrt(policy.population))
    every = range(len(tally.cases))
    edges = [0]
    while edges[-1] < every[-1]:
        beyond = bisect_left(every, angle(edges[-1]) + step, lo=edges[-1], key=angle)
        edges.append(max(edges[-1] + 1, beyond - 1))
    rows: list[tuple[int, int, float, float]] = [(0, 0, 0.0, 0.0)]
    for start, end in pairwise(edges):
        cases, unsafe, harm, benign = rows[-1]
        last = (tally.cases[end], tally.unsafe[end], tally.harm[end], tally.benign[end])
        added = last[1] - unsafe
        safe = last[0] - cases - added
        if end > start + 1 and added and safe:
            # Alternating how an odd number is halved keeps the rounding from adding up.
            ahead = (safe + len(rows) % 2) // 2
            benign += (last[3] - benign) * ahead / safe
            if ahead:
                rows.append((cases + ahead, unsafe, harm, benign))
            if ahead < safe:
                rows.append((cases + ahead + added, last[1], last[2], benign))
        rows.append(last)
    return Tally(*zip(*rows, strict=True), whole)  # type: ignore[arg-type, call-arg]
