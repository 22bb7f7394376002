"""What a budget reviews, in either of its meanings, on the cases or on a population."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property

from ..errors import InputError
from ..safety.metrics import Outcome, price
from ..safety.panel import Tally, Totals
from ..safety.policy import Policy, count_of
from ..safety.rare import population_top, population_totals
from .settings import Settings

NOTHING = Totals(0, 0, 0, 0)


@dataclass(frozen=True)
class Rule:
    """Settings applied to one set of cases, so that the budget is a share whatever was typed."""

    settings: Settings
    whole: Totals

    @property
    def by_threshold(self) -> bool:
        return self.settings.budget_of == "honest"

    @cached_property
    def traffic(self) -> Totals:
        """What the figures describe: the cases themselves, or the population."""
        return self.traffic_of(self.whole)

    @property
    def base(self) -> int:
        """How many cases the budget is a share of."""
        return round(self.traffic.benign if self.by_threshold else self.traffic.cases)

    @cached_property
    def policy(self) -> Policy:
        budget = self.settings.budget
        if not self.base:
            raise InputError("A budget of honest cases needs at least one honest case.")
        if not budget.is_share and budget.amount > self.base:
            kind = "honest cases" if self.by_threshold else "cases"
            raise InputError(
                f"The budget is {budget.amount:,.0f} reviews, but there are only {self.base:,} "
                f"{kind}. Give a smaller number, or a share such as 2%."
            )
        return self.settings.policy(budget.amount if budget.is_share else budget.amount / self.base)

    @property
    def allowed(self) -> int:
        return count_of(self.policy.review_share, self.base)

    def traffic_of(self, whole: Totals) -> Totals:
        rare = self.settings.attack_rate is not None
        return population_totals(whole, self.settings.policy()) if rare else whole

    def reviewed(self, tally: Tally, missing: int = 0) -> Totals:
        """What the reviews hold. `missing` says whether the first block has no scores."""
        if self.by_threshold:
            return self.in_traffic(tally.top(self.cut(tally, missing)), tally.whole)
        if self.settings.attack_rate is None:
            return tally.top(self.cut(tally))
        return population_top(tally, self.policy, self.allowed)

    def outcome(self, reviewed: Totals, whole: Totals) -> Outcome:
        return price(NOTHING, reviewed, self.traffic_of(whole), self.policy)

    def cut(self, tally: Tally, missing: int = 0) -> int:
        """How many of the tally's own cases are reviewed.

        In a population that varies from draw to draw, so this is where the budget ends on average.
        """
        share = self.policy.review_share
        if not self.by_threshold:
            if self.settings.attack_rate is None:
                return count_of(share, int(tally.whole.cases))
            return self.depth_holding(tally, self.allowed)
        allowed = count_of(share, round(tally.whole.benign))
        block = self.threshold_block(tally)
        if missing and block == 0:
            # The unscored alone would overspend, so a random part of them is reviewed.
            return math.floor(tally.cases[1] * allowed / tally.benign[1])
        return tally.cases[block]

    def threshold_block(self, tally: Tally) -> int:
        """The first tied block that stays unreviewed: its score is the threshold."""
        allowed = count_of(self.policy.review_share, round(tally.whole.benign))
        return bisect_right(tally.benign, allowed) - 1

    def in_traffic(self, part: Totals, whole: Totals) -> Totals:
        """What the same share of each class amounts to in the traffic."""
        if self.settings.attack_rate is None:
            return part
        traffic = self.traffic_of(whole)
        # A class that the cases lack is absent from the traffic too.
        unsafe = traffic.unsafe / (whole.unsafe or 1)
        safe = (traffic.cases - traffic.unsafe) / (whole.cases - whole.unsafe or 1)
        cases = part.unsafe * unsafe + (part.cases - part.unsafe) * safe
        return Totals(cases, part.unsafe * unsafe, part.harm * unsafe, part.benign * safe)

    def depth_holding(self, tally: Tally, count: float) -> int:
        """The fewest of the tally's first cases that amount to `count` cases of the traffic."""
        return bisect_left(
            range(tally.cases[-1]),
            count - 1e-9,
            key=lambda depth: self.in_traffic(tally.top(depth), tally.whole).cases,
        )
