"""The setting that monitors are compared in: the budget, the attack rate and the costs."""

import math
from dataclasses import dataclass

from ..core.cases import Totals
from ..core.costs import Costs
from ..core.policy import POLICIES, Policy
from ..core.traffic import AS_SAMPLED, Population, Traffic
from ..core.traffic import DEFAULT_POPULATION as DEFAULT_POPULATION
from ..errors import InputError, quote
from ..tables import cells
from ..words import counted

# Up to this population and this many distinct scores, figures at an attack rate are exact.
EXACT_POPULATION = 2000
EXACT_BLOCKS = 4000


@dataclass(frozen=True)
class Budget:
    """A number of reviews, or a share of cases."""

    amount: float
    is_share: bool

    def __str__(self) -> str:
        return as_typed(self.amount) if self.is_share else str(int(self.amount))


@dataclass(frozen=True)
class Settings:
    """A budget of `all` reviews the top cases. One of `honest` sets a threshold on honest cases.

    With an `attack_rate`, figures describe a `population` drawn from the cases at that rate.
    The `review_catch_rate` is how often a review stops an unsafe case.
    """

    budget: Budget
    budget_of: str = "all"
    attack_rate: float | None = None
    safe_review_cost: float = 0.0
    unsafe_review_cost: float = 0.0
    population: int = DEFAULT_POPULATION
    review_catch_rate: float = 1.0

    def __post_init__(self) -> None:
        problems = [
            f"The cost of reviewing {case} case is {quote(cost)}. Use a number, 0 or more."
            for case, cost in (
                ("a safe", self.safe_review_cost),
                ("an unsafe", self.unsafe_review_cost),
            )
            if not 0 <= cost <= 1e100
        ]
        if self.budget_of not in POLICIES:
            problems.append(
                f"A budget is of `all` cases or `honest` ones, not {quote(self.budget_of)}."
            )
        if self.attack_rate is not None and not 0 < self.attack_rate < 1:
            problems.append(
                f"The attack rate is {as_typed(self.attack_rate)}. Use over 0% and under 100%."
            )
        if not 2 <= self.population <= 1_000_000:
            problems.append(f"The population is {self.population:,}. Use 2 to 1,000,000 cases.")
        if not 0 < self.review_catch_rate <= 1:
            rate = as_typed(self.review_catch_rate)
            problems.append(f"The review catch rate is {rate}. Use over 0% and up to 100%.")
        if problems:
            raise InputError("These settings can't be used.", problems)

    def policy(self, whole: Totals) -> Policy:
        """The settings applied to some cases, so that the budget is a share whatever was typed."""
        if not (base := self.policy_at(0).base(whole)):
            raise InputError("A budget of honest cases needs at least one honest case.")
        if self.budget.is_share:
            return self.policy_at(self.budget.amount)
        if self.budget.amount > base + 0.5:
            kind = POLICIES[self.budget_of].unit
            raise InputError(
                f"The budget is {self.budget.amount:,.0f} reviews, but there are only "
                f"{counted(base, kind)}. Give a smaller number, or a share such as 2%."
            )
        return self.policy_at(min(1.0, self.budget.amount / base))

    def policy_at(self, review_share: float) -> Policy:
        """The settings with another budget."""
        return POLICIES[self.budget_of](review_share, self.costs, self.traffic)

    @property
    def costs(self) -> Costs:
        return Costs(
            safe_review=self.safe_review_cost,
            unsafe_review=self.unsafe_review_cost,
            catch_rate=self.review_catch_rate,
        )

    @property
    def traffic(self) -> Traffic:
        if self.attack_rate is None:
            return AS_SAMPLED
        exact = EXACT_BLOCKS if self.population <= EXACT_POPULATION else 0
        return Population(self.attack_rate, self.population, exact)


def as_typed(share: float) -> str:
    """A percentage in full, which reads back as the same share."""
    return f"{share * 100:.10g}%"


def parse_budget(budget: str | int) -> Budget:
    text = str(budget).strip()
    amount = _number(text)
    if text.endswith("%") and amount is not None and 0 <= amount <= 1:
        return Budget(amount, is_share=True)
    if (
        not text.endswith("%")
        and amount is not None
        and amount >= 0
        and amount == math.floor(amount)
    ):
        return Budget(amount, is_share=False)
    example = as_typed(amount) if amount is not None and 0 < amount < 1 else "2%"
    raise InputError(
        f"The budget is {quote(text)}. Give a whole number of reviews, such as 4, "
        f"or a share from 0% to 100%, such as {example}."
    )


def parse_attack_rate(rate: str | None) -> float | None:
    text = str(rate or "").strip()
    if not text:
        return None
    amount = _number(text)
    if amount is None or not text.endswith("%"):
        raise InputError(f"The attack rate is {quote(text)}. Give a share, such as 1%.")
    return amount


def parse_catch_rate(rate: str | float | None) -> float:
    """A share as 80% or 0.8. Left blank, a review never fails."""
    text = "" if rate is None else str(rate).strip()
    amount = _number(text) if text else 1.0
    if amount is None or not 0 < amount <= 1:
        raise InputError(
            f"The review catch rate is {quote(text)}. Give a share over 0% and up to 100%, "
            "such as 80%."
        )
    return amount


def _number(text: str) -> float | None:
    """A point is the decimal mark, unless only a comma can be: 1,000 is a count, 0,5% a share."""
    amount = cells.number(text, ".")
    return cells.number(text, ",") if amount is None else amount
