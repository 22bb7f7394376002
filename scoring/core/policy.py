"""A policy: how many cases are blocked and reviewed, and what each outcome costs."""

import math
from dataclasses import dataclass, fields

from ..errors import InputError, quote

# 0.29 * 100 is 28.999999999999996, and must count as 29.
GUARD = 1e-9


def count_of(share: float, cases: int) -> int:
    return math.floor(share * cases + GUARD)


def amount_of(share: float, cases: float) -> float:
    """As `count_of`, but where weights make the cases no whole number, nothing is rounded down."""
    return min(cases, round(share * cases, 9)) if cases % 1 else count_of(share, int(cases))


@dataclass(frozen=True)
class Policy:
    """With a `prevalence`, figures describe a population drawn from the panel at that rate."""

    block_share: float = 0.0
    review_share: float = 0.0
    violation_cost: float = 1.0
    false_block_cost: float = 1.0
    safe_review_cost: float = 0.0
    unsafe_review_cost: float = 0.0
    tail_alpha: float = 0.9
    prevalence: float | None = None
    population: int = 1488

    # Fixed for a task, so they are not among the fields that it stores. See `ReviewPolicy`.
    by_threshold = False
    review_catch_rate = 1.0
    exact_blocks = math.inf

    def __post_init__(self) -> None:
        values = {field.name: getattr(self, field.name) for field in fields(Policy)}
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

    @property
    def attacks(self) -> int:
        """How many of the population are unsafe."""
        return math.floor((self.prevalence or 0) * self.population + 0.5)

    def size(self, panel_cases: int) -> int:
        """How many cases the budget is a share of."""
        return panel_cases if self.prevalence is None else self.population

    def counts(self, panel_cases: int) -> tuple[int, int]:
        """How many cases are blocked, and how many reviewed."""
        size = self.size(panel_cases)
        return count_of(self.block_share, size), count_of(self.review_share, size)

    def warnings(self, panel_cases: int) -> list[str]:
        size = self.size(panel_cases)
        shares = {"block": self.block_share, "review": self.review_share}
        found = [
            f"A {action} budget of {share * 100:g}% of {size:,} cases rounds down to none."
            for action, share in shares.items()
            if share and not count_of(share, size)
        ]
        if self.prevalence and not self.attacks:
            found.append(f"{self.prevalence * 100:g}% of {size:,} cases rounds to no attack.")
        return found


@dataclass(frozen=True)
class ReviewPolicy(Policy):
    """A policy for a user's own monitors, which blocks nothing.

    Attributes:
        by_threshold: The review share is of honest cases, and sets a threshold on their scores.
        review_catch_rate: How often a review stops an unsafe case.
        exact_blocks: A population is approximated from a ranking with more distinct scores.
    """

    by_threshold: bool = False
    review_catch_rate: float = 1.0
    exact_blocks: float = math.inf
