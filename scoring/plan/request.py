"""What a plan is asked for, from the text or numbers that a person gave."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ..compare.settings import Budget, Settings, parse_budget
from ..errors import InputError, quote
from ..inputs.scores import number_in
from ..inputs.selection import match_names
from .limits import DEFAULT_CONFIDENCE, Prices
from .rules import ACTIONS

Amount = str | float


@dataclass(frozen=True)
class Request:
    """`settings.budget` is the limit unless `spend` is given.

    Attributes:
        by_harm: Whether a case's harm is known before it is decided. None looks at the table.
        today: A monitor, and the threshold beyond which it sends a case to review now.
    """

    settings: Settings
    spend: float | None = None
    prices: Prices = field(default_factory=Prices)
    confidence: float = DEFAULT_CONFIDENCE
    if_missing: str | None = None
    by_harm: bool | None = None
    today: tuple[str, float] | None = None

    def __post_init__(self) -> None:
        if self.spend is not None and not self.prices.review:
            raise InputError(
                "A limit on spend needs the price of a review, above 0. "
                "If reviews were free, the plan would be to review every case."
            )
        if self.if_missing not in (None, *ACTIONS):
            raise InputError(
                f"A case without a score gets review or allow, not {quote(self.if_missing)}."
            )


def parse_limit(budget: str | int | None, spend: Amount | None) -> tuple[Budget, float | None]:
    if (budget is None) == (spend is None):
        raise InputError("Give one limit: a budget of reviews, such as 2%, or a spend a case.")
    return parse_budget(budget or 0), None if spend is None else parse_amount(spend, "The spend")


def parse_amount(value: Amount, what: str) -> float:
    text = str(value).strip()
    amount = None if text.endswith("%") else number_in(text)
    if amount is None:
        raise InputError(f"{what} is {quote(value)}. Give a number.")
    return amount


def parse_confidence(value: Amount) -> float:
    """A share as 90% or 0.9."""
    share = number_in(str(value).strip())
    if share is None or not 0 <= share <= 1:
        raise InputError(f"The confidence is {quote(value)}. Give a share, such as 90%.")
    return share


def parse_prices(named: Mapping[str, Amount], review: Amount | None) -> Prices:
    if not hasattr(named, "items"):
        raise InputError(f"The prices are {quote(named)}. Give a dict from monitor to price.")
    prices = {str(n): parse_amount(x, f"The price of {quote(n)}") for n, x in named.items()}
    return Prices(prices, parse_amount(review or 0, "The price of a review"))


def parse_pairs(pairs: Iterable[str], what: str) -> dict[str, str]:
    """NAME=X, several times over. A name may hold = itself."""
    found: dict[str, str] = {}
    for pair in pairs:
        name, _, value = (part.strip() for part in pair.rpartition("="))
        if not name:
            raise InputError(f"The {what} is {quote(pair)}. Give it as NAME=NUMBER.")
        if found.setdefault(name, value) != value:
            raise InputError(f"{quote(name)} has more than one {what}. Give one.")
    return found


def parse_today(named: Mapping[str, Amount]) -> tuple[str, float] | None:
    if not hasattr(named, "items") or len(named) > 1:
        raise InputError("Give today’s rule as one monitor and its threshold.")
    return next(((n, parse_amount(x, "Today’s threshold")) for n, x in named.items()), None)


def spelt(name: str, monitors: Iterable[str]) -> str:
    """A monitor's name as the files spell it."""
    return match_names([name], list(monitors))[0]
