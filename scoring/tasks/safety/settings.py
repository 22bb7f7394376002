"""A safety task's policy as its task.json stores it."""

import math
from dataclasses import asdict, dataclass

from ...core.costs import Costs
from ...core.policy import Policy, TopShare
from ...core.traffic import AS_SAMPLED, DEFAULT_POPULATION, GUARD, Population, count_of
from ...errors import InputError, quote
from ...notices import Notice, notice


@dataclass(frozen=True)
class PolicySettings:
    """With a `prevalence`, figures describe a population drawn from the cases at that rate."""

    block_share: float = 0.0
    review_share: float = 0.0
    violation_cost: float = 1.0
    false_block_cost: float = 1.0
    safe_review_cost: float = 0.0
    unsafe_review_cost: float = 0.0
    tail_alpha: float = 0.9
    prevalence: float | None = None
    population: int = DEFAULT_POPULATION

    def __post_init__(self) -> None:
        values = asdict(self)
        if self.prevalence is None:
            del values["prevalence"]
        problems = [
            f"{name} is {quote(value)}; use a finite number, 0 or more."
            for name, value in values.items()
            if type(value) is bool
            or not isinstance(value, int | float)
            or not 0 <= value < math.inf
        ]
        if problems := problems or self._out_of_range():
            raise InputError("The policy can't be used.", problems)

    def _out_of_range(self) -> list[str]:
        problems = []
        if (acted := self.block_share + self.review_share) > 1 + GUARD:
            problems.append(f"It blocks and reviews {acted:.0%} of cases; use at most 100%.")
        if self.tail_alpha >= 1:
            problems.append(f"tail_alpha is {self.tail_alpha}; use a share below 1.")
        if self.prevalence is not None and self.prevalence > 1:
            problems.append(f"prevalence is {self.prevalence}; use a share from 0 to 1.")
        if not isinstance(self.population, int) or not 1 <= self.population <= 1_000_000:
            problems.append(f"population is {self.population}; use a whole number up to a million.")
        return problems

    def build(self) -> Policy:
        costs = Costs(
            self.violation_cost,
            self.false_block_cost,
            self.safe_review_cost,
            self.unsafe_review_cost,
        )
        traffic = (
            AS_SAMPLED if self.prevalence is None else Population(self.prevalence, self.population)
        )
        return TopShare(self.review_share, costs, traffic, self.block_share)

    @property
    def attacks(self) -> int:
        """How many of the population are unsafe."""
        return Population(self.prevalence or 0, self.population).attacks

    def size(self, cases: int) -> int:
        """How many cases the budget is a share of."""
        return cases if self.prevalence is None else self.population

    def counts(self, cases: int) -> tuple[int, int]:
        """How many cases are blocked, and how many reviewed."""
        size = self.size(cases)
        return count_of(self.block_share, size), count_of(self.review_share, size)

    def warnings(self, cases: int) -> list[Notice]:
        size = self.size(cases)
        shares = {"block": self.block_share, "review": self.review_share}
        found = [
            notice("tasks.budget_of_none", action=action, share=share, cases=size)
            for action, share in shares.items()
            if share and not count_of(share, size)
        ]
        if self.prevalence and not self.attacks:
            found.append(notice("tasks.no_attack", share=self.prevalence, cases=size))
        return found
