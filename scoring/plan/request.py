"""What a plan is asked for: its options, for the command line, Python and the page."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..compare.settings import Budget, Settings, parse_amount, parse_budget, parse_share
from ..core.attacker import Attacker
from ..core.policy import Policy
from ..errors import InputError, quote
from ..options import option, options_from
from .rule import Prices

Amount = str | float


def _parse_prices(given: object) -> dict[str, float]:
    named = _by_monitor(given, "price").items()
    return {name: parse_amount(f"The price of {quote(name)}")(x) for name, x in named}


def _parse_today(given: object) -> tuple[str, float] | None:
    named = _by_monitor(given, "threshold").items()
    if len(named) > 1:
        raise InputError("Give today’s rule as one monitor and its threshold.")
    return next(((name, parse_amount("Today’s threshold")(x)) for name, x in named), None)


def _by_monitor(given: object, what: str) -> dict[str, Amount]:
    """From a dict, or from NAME=X once or several times over. A name may hold = itself."""
    if hasattr(given, "items"):
        return {str(name): value for name, value in given.items()}
    found: dict[str, Amount] = {}
    for pair in given if isinstance(given, list | tuple) else [given]:
        name, _, value = (part.strip() for part in str(pair).rpartition("="))
        if not name:
            raise InputError(
                f"The {what} is {quote(pair)}. Give it as NAME=NUMBER, or in Python as a dict."
            )
        if found.setdefault(name, value) != value:
            raise InputError(f"{quote(name)} has more than one {what}. Give one.")
    return found


@dataclass(frozen=True)
class PlanRequest:
    """The limit is the `budget` or the `spend`."""

    budget: Budget | None = option(
        None,
        "The limit on reviews, as a share (2%) or a count.",
        parse=parse_budget,
        accepts=str | int | None,
        metavar="B",
        key="plan_budget",
    )
    spend: float | None = option(
        None,
        "Or the limit on the mean price of a case, for calls and reviews together.",
        parse=parse_amount("The spend"),
        metavar="X",
        key="plan_spend",
    )
    prices: Mapping[str, float] | None = option(
        None,
        "The price of one call of a monitor. A monitor without one is free.",
        parse=_parse_prices,
        flag="--price",
        metavar="NAME=X",
        repeat=True,
    )
    review_price: float | None = option(
        None,
        "The price of one review. A limit on spend needs it.",
        parse=parse_amount("The price of a review"),
        metavar="X",
        key="plan_review_price",
    )
    confidence: float = option(
        "90%",
        "How sure it must be that new traffic stays within the limit. 50% aims at the limit, "
        "and promises nothing.",
        parse=parse_share("The confidence"),
        accepts=Amount,
        metavar="SHARE",
        key="plan_confidence",
    )
    by_harm: bool | None = option(
        None,
        "Whether a case's harm is known before it is decided. By default it is if safe cases "
        "have harms of their own.",
        key="plan_by_harm",
    )
    today: tuple[str, float] | None = option(
        None,
        "The monitor in use now and its threshold, to see what the plan would gain.",
        parse=_parse_today,
        accepts=Mapping[str, float] | None,
        metavar="NAME=X",
    )
    settings: Settings = options_from(Settings)

    def __post_init__(self) -> None:
        if (self.budget is None) == (self.spend is None):
            raise InputError("Give one limit: a budget of reviews, such as 2%, or a spend a case.")
        if not self.price_list.review and self.spend is not None:
            raise InputError(
                "A limit on spend needs the price of a review, above 0. "
                "If reviews were free, the plan would be to review every case."
            )

    @property
    def price_list(self) -> Prices:
        return Prices(self.prices or {}, self.review_price or 0.0)

    @property
    def policy(self) -> Policy:
        return self.settings.policy_at(0)


@dataclass(frozen=True)
class SearchSetup:
    """What a search is told, besides the cases and the limit.

    Attributes:
        signs: For each monitor, 1, or -1 if its lower scores are riskier.
        harm_is_known: Whether a case's harm is known before it is decided.
        if_missing: What a case without a score gets, if the user has said.
        review_share: What a monitor that the attacker consults would review alone. With one try
            it is 0, so that one search serves every limit.
    """

    signs: Mapping[str, float]
    prices: Prices
    policy: Policy
    harm_is_known: bool
    if_missing: str | None
    makes_promise: bool
    attacker: Attacker
    review_share: float


def spelt(name: str, monitors: Iterable[str]) -> str:
    """A monitor's name as the files spell it."""
    from ..inputs.proposing.monitors import match_names

    return match_names([name], list(monitors))[0]
