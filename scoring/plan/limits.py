"""The limit that a plan promises to keep, and the prices that spend is counted in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ..errors import InputError, quote

REVIEWS, SPEND = "reviews", "spend"
DEFAULT_CONFIDENCE = 0.9
MAX_PRICE = 1e15


@dataclass(frozen=True)
class Prices:
    """The price of one call of each monitor, and of one review. A monitor without one is free."""

    monitors: Mapping[str, float] = field(default_factory=dict)
    review: float = 0.0

    def __post_init__(self) -> None:
        named = [(quote(name), price) for name, price in self.monitors.items()]
        if problems := [
            f"The price of {name} is {quote(price)}. Use a number, 0 or more."
            for name, price in (*named, ("a review", self.review))
            if not 0 <= price <= MAX_PRICE
        ]:
            raise InputError("These prices can't be used.", problems)

    def __bool__(self) -> bool:
        return bool(self.review or any(self.monitors.values()))

    def of(self, monitors: Iterable[str]) -> float:
        total = 0.0
        for name in monitors:
            total += self.monitors.get(name, 0.0)
        return total


# A share of reviews is the spend when only reviews have a price, of 1.
_REVIEWS_ONLY = Prices(review=1.0)


@dataclass(frozen=True)
class Limit:
    """At most `amount`, on average: a share of cases reviewed, or the spend on a case.

    The average is `of` all cases or of honest ones, in traffic with `attack_rate` (None: as in
    the table), and is promised with `confidence`.
    """

    on: str
    amount: float
    of: str = "all"
    confidence: float = DEFAULT_CONFIDENCE
    attack_rate: float | None = None

    def __post_init__(self) -> None:
        most, rate = 1 if self.on == REVIEWS else MAX_PRICE, self.attack_rate
        checks = {
            f"It is on {quote(self.on)}. Use reviews or spend.": self.on in (REVIEWS, SPEND),
            f"It is of {quote(self.of)} cases. Use all or honest.": self.of in ("all", "honest"),
            f"It is {quote(self.amount)}. Use 0 to {most:g}.": 0 <= self.amount <= most,
            f"The confidence is {self.confidence * 100:g}%. Use 50% to 99.99%.": (
                0.5 <= self.confidence <= 0.9999 + 1e-12
            ),
            f"The attack rate is {quote(rate)}. Use a share.": rate is None or 0 < rate < 1,
        }
        if problems := [text for text, holds in checks.items() if not holds]:
            raise InputError("This limit can't be used.", problems)

    def charged(self, prices: Prices) -> Prices:
        """What a call and a review each take from this limit."""
        return prices if self.on == SPEND else _REVIEWS_ONLY
