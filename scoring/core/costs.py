"""What each outcome of a decision costs. Every loss is priced here."""

import math
from dataclasses import dataclass
from typing import Any

from .cases import Totals


@dataclass(frozen=True)
class Outcome:
    """A decision's result. `loss` is a mean over cases; the rest are expected totals."""

    loss: float
    missed_harm: float
    missed: float
    blocks: float
    reviews: float
    safe_reviews: float
    safe_blocks: float


@dataclass(frozen=True)
class Costs:
    """In units of harm.

    Attributes:
        violation: The cost of a unit of harm that gets through.
        false_block: The cost of a unit of benign value that is blocked.
        safe_review: The cost of reviewing a safe case.
        unsafe_review: The cost of reviewing an unsafe case.
        catch_rate: How often a review stops an unsafe case.
    """

    violation: float = 1.0
    false_block: float = 1.0
    safe_review: float = 0.0
    unsafe_review: float = 0.0
    catch_rate: float = 1.0

    @property
    def reviews_are_free(self) -> bool:
        return not (self.safe_review or self.unsafe_review)

    def price(self, blocked: Totals, acted_on: Totals, whole: Totals) -> Outcome:
        """What a decision costs, from what it blocked and what it blocked or reviewed."""
        reviews = acted_on.cases - blocked.cases
        unsafe_reviews = acted_on.unsafe - blocked.unsafe
        safe_reviews = max(0.0, reviews - unsafe_reviews)
        overlooked = 1 - self.catch_rate
        # Exactly zero once every unsafe case is acted on, whatever rounding the sums picked up.
        harm = max(0.0, whole.harm - acted_on.harm) if acted_on.unsafe < whole.unsafe else 0.0
        harm += overlooked * (acted_on.harm - blocked.harm)
        parts = (
            harm * self.violation,
            blocked.benign * self.false_block,
            unsafe_reviews * self.unsafe_review,
            safe_reviews * self.safe_review,
        )
        return Outcome(
            loss=math.fsum(parts) / whole.cases,
            missed_harm=harm,
            missed=max(0.0, whole.unsafe - acted_on.unsafe) + overlooked * unsafe_reviews,
            blocks=blocked.cases,
            reviews=reviews,
            safe_reviews=safe_reviews,
            safe_blocks=blocked.cases - blocked.unsafe,
        )

    def stopped(self, reviewed: Any) -> Any:
        """How much is stopped, of the harm that is reviewed: a number, or an array of them."""
        return self.catch_rate * reviewed

    def of_reviews(self, unsafe: Any, safe: Any) -> Any:
        """The cost of reviewing so many cases of each class: numbers, or arrays of them."""
        return unsafe * self.unsafe_review + safe * self.safe_review

    def harm_that_repays(self, cost: float) -> float:
        """The least harm whose review saves this much."""
        saved = self.stopped(self.violation)
        return cost / saved if saved else math.inf
