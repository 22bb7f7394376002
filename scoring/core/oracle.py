"""The least loss of any decision that blocks and reviews as many cases as the policy does."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property

from .cases import NOTHING, Cases, Totals
from .costs import Outcome
from .policy import Policy
from .ranking import Ranking, Tally
from .traffic import AS_SAMPLED


class Oracle:
    """Knows every label. It acts on the worst unsafe cases and blocks the cheapest safe ones."""

    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self._by_gain: dict[float, Ranking] = {}

    @cached_property
    def ranking(self) -> Ranking:
        """Unsafe cases from the most harmful down, then safe ones from the least valuable up."""
        return self._ranking_above(-math.inf)

    def outcome(self, policy: Policy, drawn: Tally | None = None) -> Outcome:
        """On the cases, or on a bootstrap draw or an attack of `ranking_for(policy)`."""
        if not policy.spends_budget:
            return self._flag_what_pays(policy, drawn or self.ranking.tally)
        tally = drawn or self.ranking_for(policy).tally
        if self._needs_search(policy):
            return _price(tally, policy, *unsafe_counts(tally, policy))
        return policy.outcome(tally)

    def ranking_for(self, policy: Policy) -> Ranking:
        """The best single order: an unsafe case goes last if reviewing it is a net loss."""
        extra = policy.costs.unsafe_review - policy.costs.safe_review
        if extra <= 0 or not policy.spends_budget or self._needs_search(policy):
            return self.ranking
        return self._ranking_above(policy.costs.harm_that_repays(extra))

    def _needs_search(self, policy: Policy) -> bool:
        """Between blocks and reviews, the best decision follows no single order."""
        return policy.traffic == AS_SAMPLED and policy.may_block

    def _flag_what_pays(self, policy: Policy, tally: Tally) -> Outcome:
        """With no budget to spend, it flags the unsafe cases that are worth a review."""
        cases, ranking, costs = self.cases, self.ranking, policy.costs
        rows = bisect_right(
            ranking.order,
            (False, -costs.harm_that_repays(costs.unsafe_review)),
            key=lambda case: (not cases.unsafe[case], -cases.harm[case]),
        )
        traffic = policy.traffic
        flagged = tally.top(tally.cases[bisect_left(ranking.edges, rows)])
        return costs.price(
            NOTHING, traffic.scaled(flagged, tally.whole), traffic.totals(tally.whole)
        )

    def _ranking_above(self, worth_reviewing: float) -> Ranking:
        if worth_reviewing not in self._by_gain:
            cases, ops = self.cases, self.cases.ops
            last = -ops.most(cases.benign) - ops.most(cases.harm) - 2
            worth_it = ops.each(lambda harm: harm >= worth_reviewing, cases.harm)
            shift = ops.where(worth_it, ops.filled(len(cases), 1.0), last)
            scores = ops.each(
                lambda harm, shift, benign: harm + shift - benign,
                cases.harm,
                ops.where(cases.unsafe, shift, 0.0),
                cases.benign,
            )
            self._by_gain[worth_reviewing] = Ranking(cases, scores)
        return self._by_gain[worth_reviewing]


def unsafe_counts(tally: Tally, policy: Policy) -> tuple[int, int]:
    """How many unsafe cases the best decision blocks, and how many it blocks or reviews."""
    cases, unsafe = int(tally.whole.cases), int(tally.whole.unsafe)
    blocks, reviews = int(policy.blocks(tally.whole)), int(policy.reviews(tally.whole))

    def best_blocked(acted_on: int) -> int:
        return _least(
            lambda blocked: _price(tally, policy, blocked, acted_on).loss,
            max(0, acted_on - reviews),
            min(blocks, acted_on),
        )

    acted_on = _least(
        lambda count: _price(tally, policy, best_blocked(count), count).loss,
        max(0, blocks + reviews - (cases - unsafe)),
        min(blocks + reviews, unsafe),
    )
    return best_blocked(acted_on), acted_on


def _price(tally: Tally, policy: Policy, blocked: int, acted_on: int) -> Outcome:
    blocks, reviews = policy.blocks(tally.whole), policy.reviews(tally.whole)
    benign = tally.top(tally.whole.unsafe + blocks - blocked).benign
    return policy.costs.price(
        Totals(blocks, blocked, 0, benign),
        Totals(blocks + reviews, acted_on, tally.top(acted_on).harm, 0),
        tally.whole,
    )


def _least(convex: Callable[[int], float], low: int, high: int) -> int:
    """Where a convex function is least on [low, high]; the highest such point."""
    while low < high:
        middle = (low + high) // 2
        if convex(middle + 1) <= convex(middle):
            low = middle + 1
        else:
            high = middle
    return low
