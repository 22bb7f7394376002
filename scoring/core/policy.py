"""Policies turn a ranking into actions. A new one is a subclass, and a line in `POLICIES`."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from typing import ClassVar

from .cases import NOTHING, Totals
from .costs import Costs, Outcome
from .ranking import Ranking, Tally
from .traffic import AS_SAMPLED, GUARD, Traffic, amount_of


@dataclass(frozen=True)
class Policy(ABC):
    """Reviews a share of some of the traffic, from the top of a ranking."""

    # What the budget is a share of, as `--budget-of` names it, and one such case.
    name: ClassVar[str]
    unit: ClassVar[str]
    # Whether it acts on a set number of cases, however few are worth it.
    spends_budget: ClassVar[bool]

    review_share: float = 0.0
    costs: Costs = field(default_factory=Costs)
    traffic: Traffic = AS_SAMPLED

    @abstractmethod
    def counted(self, totals: Totals) -> float:
        """How many of these cases the budget counts. Given columns, it answers for each case."""

    @abstractmethod
    def cut(self, tally: Tally) -> float:
        """How many of the tally's own cases are acted on. In a population, that is an average."""

    def selected(self, tally: Tally) -> tuple[Totals, Totals]:
        """What is blocked in the traffic, and what is blocked or reviewed."""
        return NOTHING, self.traffic.scaled(tally.top(self.cut(tally)), tally.whole)

    def reach(self, whole: Totals) -> float:
        """A number of cases past which no ranking's order can change what is selected."""
        return whole.cases

    def tie_at_budget(self, ranking: Ranking) -> tuple[int, int]:
        """Where the tie that the budget ends in starts and ends in the ranking's order."""
        return ranking.block_at(self.cut(ranking.tally))[:2]

    @property
    def may_block(self) -> bool:
        return False

    def blocks(self, whole: Totals) -> float:
        return 0

    def base(self, whole: Totals) -> float:
        """How many cases of the traffic the budget is a share of."""
        return self.traffic.counted(self.counted(self.traffic.totals(whole)))

    def reviews(self, whole: Totals) -> float:
        """How many of those may be reviewed."""
        return amount_of(self.review_share, self.base(whole))

    def applies_to(self, whole: Totals) -> bool:
        return self.traffic.can_come_from(whole) and self.counted(whole) > 0

    def outcome(self, tally: Tally) -> Outcome:
        return self.costs.price(*self.selected(tally), self.traffic.totals(tally.whole))

    def no_action(self, whole: Totals) -> Outcome:
        return self.costs.price(NOTHING, NOTHING, self.traffic.totals(whole))

    def missed_harm_range(self, ranking: Ranking) -> tuple[float, float] | None:
        """In the best and the worst order of a tie at the budget's edge. None if not known."""
        tally = ranking.tally
        if self.traffic != AS_SAMPLED:
            start, end, _ = ranking.block_at(self.cut(tally))
            if self.spends_budget or start != end:
                return None
            harm = self.outcome(tally).missed_harm
            return harm, harm
        blocked, acted_on = self.selected(tally)
        best, worst = ranking.best_and_worst(acted_on.cases)
        return (
            self.costs.price(blocked, best, tally.whole).missed_harm,
            self.costs.price(blocked, worst, tally.whole).missed_harm,
        )

    def as_sampled(self) -> "Policy":
        """The same policy on the cases as they are."""
        return replace(self, traffic=AS_SAMPLED)


@dataclass(frozen=True)
class TopShare(Policy):
    """Blocks the highest scores and reviews the next, each up to a share of all cases."""

    name, unit, spends_budget = "all", "case", True

    block_share: float = 0.0

    def counted(self, totals: Totals) -> float:
        return totals.cases

    @property
    def may_block(self) -> bool:
        return self.block_share > 0

    def blocks(self, whole: Totals) -> float:
        return amount_of(self.block_share, self.traffic.size(whole)) if self.block_share else 0

    def cut(self, tally: Tally) -> float:
        return self.traffic.depth(tally, self._acted_on(tally.whole))

    def selected(self, tally: Tally) -> tuple[Totals, Totals]:
        blocks = self.blocks(tally.whole)
        blocked = self.traffic.top(tally, blocks, benign=True) if blocks else NOTHING
        return blocked, self.traffic.top(tally, self._acted_on(tally.whole))

    def reach(self, whole: Totals) -> float:
        return self.traffic.reach(whole, self._acted_on(whole))

    def _acted_on(self, whole: Totals) -> float:
        return self.blocks(whole) + amount_of(self.review_share, self.traffic.size(whole))


@dataclass(frozen=True)
class HonestThreshold(Policy):
    """Reviews what scores above a threshold that at most a share of honest cases exceed."""

    name, unit, spends_budget = "honest", "honest case", False

    def counted(self, totals: Totals) -> float:
        return totals.benign

    def first_passed(self, tally: Tally) -> int:
        """The first tied block that stays unreviewed: its score is the threshold."""
        return bisect_right(tally.benign, self._allowed(tally) + GUARD) - 1

    def cut(self, tally: Tally) -> float:
        block = self.first_passed(tally)
        if block == 0 and tally.reviewed_at_random:
            # A random part of it spends the budget: of unscored cases, a whole number.
            part = tally.cases[1] * self._allowed(tally) / tally.benign[1]
            return part if tally.cases[1] == tally.whole.cases else math.floor(part)
        return tally.cases[block]

    def reach(self, whole: Totals) -> float:
        return whole.cases - whole.benign * (1 - self.review_share) + 1

    def tie_at_budget(self, ranking: Ranking) -> tuple[int, int]:
        if self.cut(ranking.tally) >= ranking.tally.whole.cases:
            return super().tie_at_budget(ranking)
        block = self.first_passed(ranking.tally)
        return ranking.edges[block], ranking.edges[block + 1]

    def _allowed(self, tally: Tally) -> float:
        return amount_of(self.review_share, tally.whole.benign)


POLICIES: dict[str, type[Policy]] = {policy.name: policy for policy in (TopShare, HonestThreshold)}
