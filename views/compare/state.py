"""The Compare page's settings, as its address and its controls hold them."""

from ...scoring.compare.settings import (
    DEFAULT_POPULATION,
    Settings,
    parse_attack_rate,
    parse_budget,
    parse_catch_rate,
)
from ...scoring.errors import InputError, quote
from ..controls import Control, State


def _slider(name: str, label: str, stops: str, default: str) -> Control:
    options = {"": "as in the table"} if not default else {}
    return Control(name, label, options | {s: s for s in stops.split()}, default, slider=True)


SLIDERS = (
    _slider("rate", "Attack rate", "0.1% 0.2% 0.5% 1% 2% 5% 10% 20% 50%", ""),
    _slider(
        "cost",
        "Cost of a needless review",
        "0 0.001 0.002 0.005 0.01 0.02 0.05 0.1 0.25 0.5 1 2 5 10",
        "0",
    ),
    _slider(
        "catch_rate",
        "Review catch rate",
        "10% 20% 25% 30% 40% 50% 60% 70% 75% 80% 85% 90% 95% 99% 100%",
        "100%",
    ),
)
DEFAULTS = {
    "budget": "2%",
    "of": "all",
    **{slider.name: slider.default for slider in SLIDERS},
    "unsafe_cost": "0",
    "population": str(DEFAULT_POPULATION),
}


def settings_from(state: State) -> Settings:
    def number(name: str, what: str) -> float:
        try:
            return float(state[name] or 0)
        except ValueError:
            raise InputError(f"The {what} is {quote(state[name])}. Give a number.") from None

    return Settings(
        parse_budget(state["budget"]),
        state["of"],
        parse_attack_rate(state["rate"]),
        number("cost", "cost of a review"),
        number("unsafe_cost", "cost of a review"),
        round(min(number("population", "population"), 1e9)),
        parse_catch_rate(state["catch_rate"]),
    )
