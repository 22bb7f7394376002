"""A board's decision case by case: each one's chances and expected loss."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import sub

from .cases import Cases
from .costs import Costs
from .oracle import Oracle, unsafe_counts
from .policy import Policy
from .ranking import Ranking
from .traffic import GUARD


@dataclass(frozen=True)
class Actions:
    """Each case's chance of being blocked and of being reviewed, on the cases as they are."""

    cases: Cases
    costs: Costs
    blocked: Sequence[float]
    reviewed: Sequence[float]

    @cached_property
    def allowed(self) -> list[float]:
        return [max(0.0, 1 - b - r) for b, r in zip(self.blocked, self.reviewed, strict=True)]

    @cached_property
    def losses(self) -> list[float]:
        rows = range(len(self.cases))
        return [math.fsum(loss * chance for loss, chance in self._outcomes(row)) for row in rows]

    def tail_loss(self, alpha: float) -> float:
        """The mean loss of the worst 1 - alpha of cases."""
        outcomes = (pair for row in range(len(self.cases)) for pair in self._outcomes(row))
        size = max(1, math.ceil((1 - alpha) * len(self.cases) - GUARD))
        room, parts = float(size), []
        for loss, chance in sorted(outcomes, reverse=True):
            parts.append(loss * min(chance, room))
            room -= chance
            if room <= 0:
                break
        return math.fsum(parts) / size

    def _outcomes(self, row: int) -> Iterator[tuple[float, float]]:
        """What can happen to a case, as (loss, probability)."""
        cases, costs = self.cases, self.costs
        yield cases.harm[row] * costs.violation, self.allowed[row]
        yield cases.benign[row] * costs.false_block, self.blocked[row]
        yield costs.unsafe_review if cases.unsafe[row] else costs.safe_review, self.reviewed[row]


def decide(ranking: Ranking, policy: Policy) -> Actions:
    policy = policy.as_sampled()
    blocked = ranking.chance_in_top(policy.blocks(ranking.cases.whole))
    reviewed = list(map(sub, ranking.chance_in_top(policy.cut(ranking.tally)), blocked))
    return Actions(ranking.cases, policy.costs, blocked, reviewed)


def decide_as_oracle(oracle: Oracle, policy: Policy) -> Actions:
    cases, ranking, policy = oracle.cases, oracle.ranking, policy.as_sampled()
    blocks, reviews, unsafe = (
        policy.blocks(cases.whole),
        policy.reviews(cases.whole),
        cases.whole.unsafe,
    )
    unsafe_blocked, unsafe_acted_on = unsafe_counts(ranking.tally, policy)
    safe_blocked = blocks - unsafe_blocked
    # Reviewing one safe case costs what reviewing another does, so those reviews are spread evenly.
    safe_left = len(cases) - unsafe - safe_blocked
    spread = (reviews - (unsafe_acted_on - unsafe_blocked)) / safe_left if safe_left else 0.0
    tops = map(ranking.chance_in_top, (unsafe_blocked, unsafe_acted_on, unsafe + safe_blocked))
    chances = [
        (blocked, acted_on - blocked) if is_unsafe else (cheap, (1 - cheap) * spread)
        for is_unsafe, blocked, acted_on, cheap in zip(cases.unsafe, *tops, strict=True)
    ]
    return Actions(cases, policy.costs, *zip(*chances, strict=True))
