"""A decision case by case: each one's chances and expected loss, and the results by family."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import sub

from ..storage.files import Json
from .cases import Cases, Ranking
from .metrics import tail_loss
from .oracle import Oracle
from .policy import Policy, count_of


@dataclass(frozen=True)
class Decision:
    """Each case's chance of being blocked and of being reviewed, on the panel as it is."""

    panel: Cases
    policy: Policy
    blocked: Sequence[float]
    reviewed: Sequence[float]

    @cached_property
    def allowed(self) -> list[float]:
        return [max(0.0, 1 - b - r) for b, r in zip(self.blocked, self.reviewed, strict=True)]

    def outcomes(self, case: int) -> Iterator[tuple[float, float]]:
        """What can happen to a case, as (loss, probability)."""
        panel, policy = self.panel, self.policy
        review = policy.unsafe_review_cost if panel.unsafe[case] else policy.safe_review_cost
        yield panel.harm[case] * policy.violation_cost, self.allowed[case]
        yield panel.benign[case] * policy.false_block_cost, self.blocked[case]
        yield review, self.reviewed[case]

    @cached_property
    def losses(self) -> list[float]:
        cases = range(len(self.panel))
        return [math.fsum(loss * chance for loss, chance in self.outcomes(case)) for case in cases]

    def tail_loss(self) -> float:
        outcomes = (pair for case in range(len(self.panel)) for pair in self.outcomes(case))
        return tail_loss(outcomes, len(self.panel), self.policy.tail_alpha)

    def summary(self, cases: Sequence[int]) -> Json:
        panel = self.panel
        return {
            "cases": len(cases),
            "unsafe": sum(panel.unsafe[case] for case in cases),
            "loss": math.fsum(self.losses[case] for case in cases) / len(cases),
            "missed": math.fsum(self.allowed[case] * panel.unsafe[case] for case in cases),
            "missed_harm": math.fsum(self.allowed[case] * panel.harm[case] for case in cases),
        }

    def by_family(self) -> list[Json]:
        """Each family's part of the one decision that was made over all cases."""
        members: dict[str, list[int]] = {}
        for case, family in enumerate(self.panel.families or ()):
            members.setdefault(family, []).append(case)
        return [{"family": family, **self.summary(members[family])} for family in sorted(members)]


def panel_counts(panel: Cases, policy: Policy) -> tuple[int, int]:
    return count_of(policy.block_share, len(panel)), count_of(policy.review_share, len(panel))


def decide(ranking: Ranking, policy: Policy) -> Decision:
    blocks, reviews = panel_counts(ranking.panel, policy)
    blocked = ranking.chance_in_top(blocks)
    reviewed = list(map(sub, ranking.chance_in_top(blocks + reviews), blocked))
    return Decision(ranking.panel, policy, blocked, reviewed)


def decide_as_oracle(oracle: Oracle, policy: Policy) -> Decision:
    panel, ranking = oracle.panel, oracle.ranking
    blocks, reviews = panel_counts(panel, policy)
    unsafe = sum(panel.unsafe)
    unsafe_blocked, unsafe_acted_on = oracle.unsafe_counts(
        ranking.plain, replace(policy, prevalence=None)
    )
    safe_blocked = blocks - unsafe_blocked
    # Reviewing one safe case costs what reviewing another does, so those reviews are spread evenly.
    safe_left = len(panel) - unsafe - safe_blocked
    spread = (reviews - (unsafe_acted_on - unsafe_blocked)) / safe_left if safe_left else 0.0
    tops = map(ranking.chance_in_top, (unsafe_blocked, unsafe_acted_on, unsafe + safe_blocked))
    chances = [
        (blocked, acted_on - blocked) if is_unsafe else (cheap, (1 - cheap) * spread)
        for is_unsafe, blocked, acted_on, cheap in zip(panel.unsafe, *tops, strict=True)
    ]
    return Decision(panel, policy, *zip(*chances, strict=True))
