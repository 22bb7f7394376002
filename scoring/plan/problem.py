"""What a search for a plan is told, besides the cases and the limit."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .limits import Prices


@dataclass(frozen=True)
class Problem:
    """The monitors, their prices, and what a review is worth.

    Attributes:
        signs: For each monitor, 1, or -1 if its lower scores are riskier.
        prices: Of calls and of reviews.
        harm_is_known: Whether a case's harm is known before it is decided.
        if_missing: What a case without a score gets. None reviews such cases unless they would
            take more than half of the reviews.
        catch_rate: How often a review stops an unsafe case.
        safe_review_cost: The cost of reviewing a safe case, in units of harm.
        unsafe_review_cost: The same for an unsafe case.
    """

    signs: Mapping[str, float]
    prices: Prices = field(default_factory=Prices)
    harm_is_known: bool = False
    if_missing: str | None = None
    catch_rate: float = 1.0
    safe_review_cost: float = 0.0
    unsafe_review_cost: float = 0.0
