"""The two scores of a ranking: how well it separates the classes, and the loss it leads to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from operator import add, mul, sub

from .budget import selected, traffic
from .cases import NOTHING, Ranking, Tally, Totals
from .policy import GUARD, Policy


@dataclass(frozen=True)
class Outcome:
    """A decision's result. `loss` is a mean over cases; the rest are expected totals."""

    loss: float
    missed_harm: float
    missed: float
    blocks: float
    reviews: float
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
    # Trapezoids: the safe cases in a block, times the unsafe ones at its two edges.
    widths = map(sub, islice(safe, 1, None), safe)
    twice_area = math.fsum(map(mul, widths, map(add, islice(unsafe, 1, None), unsafe)))
    return min(1.0, float(twice_area - 2 * unsafe[0] * (safe[-1] - safe[0])) / float(2 * pairs))


def why_no_auroc(ranking: Ranking) -> str:
    scored = {ranking.panel.unsafe[case] for case in ranking.order[ranking.missing :]}
    if not scored:
        return "AUROC is undefined, because no case has a score."
    only = "unsafe" if True in scored else "safe"
    return f"AUROC needs both classes, and every scored case is {only}."


def outcome(tally: Tally, policy: Policy) -> Outcome:
    """Block the first cases, review the next, and allow the rest."""
    blocked, acted_on = selected(tally, policy)
    return price(blocked, acted_on, traffic(tally.whole, policy), policy)


def price(blocked: Totals, acted_on: Totals, whole: Totals, policy: Policy) -> Outcome:
    """What a decision costs, from what it blocked and what it blocked or reviewed."""
    reviews = acted_on.cases - blocked.cases
    unsafe_reviews = acted_on.unsafe - blocked.unsafe
    safe_reviews = max(0.0, reviews - unsafe_reviews)
    overlooked = 1 - policy.review_catch_rate
    # Exactly zero once every unsafe case is acted on, whatever rounding the sums picked up.
    harm = max(0.0, whole.harm - acted_on.harm) if acted_on.unsafe < whole.unsafe else 0.0
    harm += overlooked * (acted_on.harm - blocked.harm)
    costs = (
        harm * policy.violation_cost,
        blocked.benign * policy.false_block_cost,
        unsafe_reviews * policy.unsafe_review_cost,
        safe_reviews * policy.safe_review_cost,
    )
    return Outcome(
        loss=math.fsum(costs) / whole.cases,
        missed_harm=harm,
        missed=max(0.0, whole.unsafe - acted_on.unsafe) + overlooked * unsafe_reviews,
        blocks=blocked.cases,
        reviews=reviews,
        safe_reviews=safe_reviews,
        safe_blocks=blocked.cases - blocked.unsafe,
    )


def no_action(whole: Totals, policy: Policy) -> Outcome:
    return price(NOTHING, NOTHING, traffic(whole, policy), policy)


def missed_harm_range(ranking: Ranking, policy: Policy) -> tuple[float, float] | None:
    """In the best and the worst order of a tie at the budget's edge. None for a population."""
    if policy.prevalence is not None:
        return None
    tally = ranking.plain
    blocked, acted_on = selected(tally, policy)
    best, worst = (
        price(blocked, each, tally.whole, policy).missed_harm
        for each in ranking.best_and_worst(acted_on.cases)
    )
    return best, worst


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
