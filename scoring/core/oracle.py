"""The least loss of any decision that blocks and reviews as many cases as the policy does."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property

from .budget import in_traffic, traffic
from .cases import NOTHING, Cases, Ranking, Tally, Totals
from .metrics import Outcome, outcome, price
from .policy import Policy


class Oracle:
    """Knows every label. It acts on the worst unsafe cases and blocks the cheapest safe ones."""

    def __init__(self, panel: Cases) -> None:
        self.panel = panel
        self._by_gain: dict[float, Ranking] = {}

    @cached_property
    def ranking(self) -> Ranking:
        """Unsafe cases from the most harmful down, then safe ones from the least valuable up."""
        return self._ranking_above(-math.inf)

    def outcome(self, policy: Policy, drawn: Tally | None = None) -> Outcome:
        """On the panel, or on a bootstrap draw of `ranking_for(policy)`."""
        if policy.by_threshold:
            return self._flag_what_pays(policy)
        tally = drawn or self.ranking_for(policy).plain
        if _needs_search(policy):
            return self._price(tally, policy, *self.unsafe_counts(tally, policy))
        return outcome(tally, policy)

    def ranking_for(self, policy: Policy) -> Ranking:
        """The best single order: an unsafe case goes last if reviewing it is a net loss."""
        extra = policy.unsafe_review_cost - policy.safe_review_cost
        if extra <= 0 or _needs_search(policy):
            return self.ranking
        return self._ranking_above(_harm_that_repays(extra, policy))

    def unsafe_counts(self, tally: Tally, policy: Policy) -> tuple[int, int]:
        """How many unsafe cases the best decision blocks, and how many it blocks or reviews."""
        cases, unsafe = int(tally.whole.cases), int(tally.whole.unsafe)
        blocks, reviews = policy.counts(cases)

        def best_blocked(acted_on: int) -> int:
            return _least(
                lambda blocked: self._price(tally, policy, blocked, acted_on).loss,
                max(0, acted_on - reviews),
                min(blocks, acted_on),
            )

        acted_on = _least(
            lambda count: self._price(tally, policy, best_blocked(count), count).loss,
            max(0, blocks + reviews - (cases - unsafe)),
            min(blocks + reviews, unsafe),
        )
        return best_blocked(acted_on), acted_on

    def _price(self, tally: Tally, policy: Policy, blocked: int, acted_on: int) -> Outcome:
        blocks, reviews = policy.counts(int(tally.whole.cases))
        benign = tally.top(tally.whole.unsafe + blocks - blocked).benign
        return price(
            Totals(blocks, blocked, 0, benign),
            Totals(blocks + reviews, acted_on, tally.top(acted_on).harm, 0),
            tally.whole,
            policy,
        )

    def _flag_what_pays(self, policy: Policy) -> Outcome:
        """A threshold need not spend its budget: it flags the unsafe cases worth a review."""
        panel, ranking = self.panel, self.ranking
        least = _harm_that_repays(policy.unsafe_review_cost, policy)
        rows = bisect_right(
            ranking.order,
            (False, -least),
            key=lambda case: (not panel.unsafe[case], -panel.harm[case]),
        )
        tally = ranking.plain
        flagged = tally.top(tally.cases[bisect_left(ranking.edges, rows)])
        whole = traffic(tally.whole, policy)
        return price(NOTHING, in_traffic(flagged, tally.whole, policy), whole, policy)

    def _ranking_above(self, worth_reviewing: float) -> Ranking:
        if worth_reviewing not in self._by_gain:
            panel = self.panel
            last = -max(panel.benign) - max(panel.harm) - 2
            scores = [
                -benign if not unsafe else harm + (1 if harm >= worth_reviewing else last)
                for unsafe, harm, benign in zip(panel.unsafe, panel.harm, panel.benign, strict=True)
            ]
            self._by_gain[worth_reviewing] = Ranking(panel, scores)
        return self._by_gain[worth_reviewing]


def _needs_search(policy: Policy) -> bool:
    """Between blocks and reviews, the best decision follows no single order."""
    return policy.block_share > 0 and policy.prevalence is None


def _harm_that_repays(cost: float, policy: Policy) -> float:
    saved = policy.violation_cost * policy.review_catch_rate
    return cost / saved if saved else math.inf


def _least(convex: Callable[[int], float], low: int, high: int) -> int:
    """Where a convex function is least on [low, high]; the highest such point."""
    while low < high:
        middle = (low + high) // 2
        if convex(middle + 1) <= convex(middle):
            low = middle + 1
        else:
            high = middle
    return low
