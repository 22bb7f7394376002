"""The two scores of a ranking: how well it separates the classes, and the loss it leads to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from operator import add, mul, sub

from .panel import Ranking, Tally, Totals, missed_harm
from .policy import GUARD, Policy
from .rare import population_top, population_totals


@dataclass(frozen=True)
class Outcome:
    """A decision's result. `loss` is a mean over cases; the rest are expected totals."""

    loss: float
    missed_harm: float
    missed: float
    blocks: int
    reviews: int
    safe_reviews: float
    safe_blocks: float


def auroc(tally: Tally, missing: int = 0) -> float | None:
    """The chance that an unsafe case outranks a safe one, a tie counting a half.

    Cases with a missing score, which form the first block, are left out. None with one class.
    """
    skipped = 1 if missing else 0
    unsafe, cases = tally.unsafe[skipped:], tally.cases[skipped:]
    safe = list(map(sub, cases, unsafe))
    pairs = (unsafe[-1] - unsafe[0]) * (safe[-1] - safe[0])
    if not pairs:
        return None
    # Trapezoids, in whole numbers: safe cases in a block times the unsafe ones at its two edges.
    widths = map(sub, islice(safe, 1, None), safe)
    twice_area: int = sum(map(mul, widths, map(add, islice(unsafe, 1, None), unsafe)))
    return float(twice_area - 2 * unsafe[0] * (safe[-1] - safe[0])) / int(2 * pairs)


def why_no_auroc(ranking: Ranking) -> str:
    scored = {ranking.panel.unsafe[case] for case in ranking.order[ranking.missing :]}
    if not scored:
        return "AUROC is undefined, because no case has a score."
    only = "unsafe" if True in scored else "safe"
    return f"AUROC needs both classes, and every scored case is {only}."


def outcome(tally: Tally, policy: Policy) -> Outcome:
    """Block the first cases, review the next, and allow the rest."""
    blocks, reviews = policy.counts(int(tally.whole.cases))
    if policy.prevalence is None:
        return price(tally.top(blocks), tally.top(blocks + reviews), tally.whole, policy)
    whole = population_totals(tally.whole, policy)
    blocked = population_top(tally, policy, blocks, benign=True)
    return price(blocked, population_top(tally, policy, blocks + reviews), whole, policy)


def price(blocked: Totals, acted_on: Totals, whole: Totals, policy: Policy) -> Outcome:
    """What a decision costs, from what it blocked and what it blocked or reviewed."""
    reviews = acted_on.cases - blocked.cases
    unsafe_reviews = acted_on.unsafe - blocked.unsafe
    harm = missed_harm(acted_on, whole)
    costs = (
        harm * policy.violation_cost,
        blocked.benign * policy.false_block_cost,
        unsafe_reviews * policy.unsafe_review_cost,
        (reviews - unsafe_reviews) * policy.safe_review_cost,
    )
    return Outcome(
        loss=math.fsum(costs) / whole.cases,
        missed_harm=harm,
        missed=max(0.0, whole.unsafe - acted_on.unsafe),
        blocks=int(blocked.cases),
        reviews=int(reviews),
        safe_reviews=reviews - unsafe_reviews,
        safe_blocks=blocked.cases - blocked.unsafe,
    )


def no_action(whole: Totals, policy: Policy) -> Outcome:
    nothing = Totals(0, 0, 0, 0)
    if policy.prevalence is not None:
        whole = population_totals(whole, policy)
    return price(nothing, nothing, whole, policy)


def tail_loss(outcomes: Iterable[tuple[float, float]], cases: int, alpha: float) -> float:
    """The mean of the worst 1 - alpha of cases, from (loss, probability) pairs."""
    size = max(1, math.ceil((1 - alpha) * cases - GUARD))
    room, parts = float(size), []
    for loss, chance in sorted(outcomes, reverse=True):
        parts.append(loss * min(chance, room))
        room -= chance
        if room <= 0:
            break
    return math.fsum(parts) / size
