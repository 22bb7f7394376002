"""Which cases a budget reaches, in either of its meanings, on a panel or in a population."""

import math
from bisect import bisect_right

from .cases import NOTHING, Tally, Totals
from .policy import GUARD, Policy, amount_of, count_of
from .rare import population_top, population_totals
from .rare_large import approximate_top, depth_holding


def traffic(whole: Totals, policy: Policy) -> Totals:
    """What the figures describe: the cases themselves, or a population drawn from them."""
    return whole if policy.prevalence is None else population_totals(whole, policy)


def budget_base(whole: Totals, policy: Policy) -> float:
    """How many cases of the traffic the budget is a share of."""
    cases = traffic(whole, policy)
    base = cases.benign if policy.by_threshold else cases.cases
    return base if base % 1 and policy.prevalence is None else round(base)


def review_count(whole: Totals, policy: Policy) -> float:
    """How many reviews the budget allows: of any cases, or with a threshold, of honest ones."""
    return amount_of(policy.review_share, budget_base(whole, policy))


def selected(tally: Tally, policy: Policy) -> tuple[Totals, Totals]:
    """What the policy blocks in the traffic, and what it blocks or reviews."""
    if policy.by_threshold:
        return NOTHING, in_traffic(tally.top(cut(tally, policy)), tally.whole, policy)
    if policy.prevalence is None:
        blocks = policy.block_share and amount_of(policy.block_share, tally.whole.cases)
        return tally.top(blocks) if blocks else NOTHING, tally.top(cut(tally, policy))
    blocks = count_of(policy.block_share, policy.population)
    reviews = count_of(policy.review_share, policy.population)
    blocked = _population_top(tally, policy, blocks, benign=True)
    return blocked, _population_top(tally, policy, blocks + reviews, benign=False)


def cut(tally: Tally, policy: Policy) -> float:
    """How many of the tally's own cases are acted on.

    In a population that varies from draw to draw, so this is where the budget ends on average.
    """
    whole = tally.whole
    if policy.by_threshold:
        block = threshold_block(tally, policy)
        if block == 0 and tally.reviewed_at_random:
            # A random part of it spends the budget: of unscored cases, a whole number.
            part = tally.cases[1] * amount_of(policy.review_share, whole.benign) / tally.benign[1]
            return part if tally.cases[1] == whole.cases else math.floor(part)
        return tally.cases[block]
    if policy.prevalence is None:
        return _acted_on(whole.cases, policy)
    depth = depth_holding(tally, policy, _acted_on(policy.population, policy))
    return min(whole.cases, math.ceil(depth - GUARD))


def threshold_block(tally: Tally, policy: Policy) -> int:
    """The first tied block that stays unreviewed: its score is the threshold."""
    allowed = amount_of(policy.review_share, tally.whole.benign)
    return bisect_right(tally.benign, allowed + GUARD) - 1


def reach(whole: Totals, policy: Policy) -> float:
    """A number of cases past which no ranking's order can change what the policy selects."""
    if policy.by_threshold:
        return whole.cases - whole.benign * (1 - policy.review_share) + 1
    if policy.prevalence is None:
        return _acted_on(whole.cases, policy)
    # Behind this many honest cases on average, a case's chance of a review is negligible.
    honest = (5 + math.sqrt(25 + _acted_on(policy.population, policy))) ** 2
    share = honest / max(1, policy.population - policy.attacks)
    return whole.unsafe + share * (whole.cases - whole.unsafe)


def in_traffic(part: Totals, whole: Totals, policy: Policy) -> Totals:
    """What the same share of each class amounts to in the traffic."""
    if policy.prevalence is None:
        return part
    # A class that the cases lack is absent from the traffic too.
    unsafe = policy.attacks / (whole.unsafe or 1)
    safe = (policy.population - policy.attacks) / (whole.cases - whole.unsafe or 1)
    attacks = policy.attacks * (part.unsafe / (whole.unsafe or 1))
    cases = attacks + (part.cases - part.unsafe) * safe
    return Totals(cases, attacks, part.harm * unsafe, part.benign * safe)


def _acted_on(cases: float, policy: Policy) -> float:
    blocks = amount_of(policy.block_share, cases) if policy.block_share else 0
    return blocks + amount_of(policy.review_share, cases)


def _population_top(tally: Tally, policy: Policy, count: int, *, benign: bool) -> Totals:
    if count in (0, policy.population):
        return population_totals(tally.whole, policy) if count else NOTHING
    if len(tally.cases) <= policy.exact_blocks:
        return population_top(tally, policy, count, benign=benign)
    part = approximate_top(tally, policy, count)
    return in_traffic(part, tally.whole, policy)._replace(cases=count)
