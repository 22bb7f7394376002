"""The Compare page's settings, as its address and its controls hold them."""

from dataclasses import dataclass

from ...scoring import words
from ...scoring.compare.report import Report
from ...scoring.compare.settings import (
    DEFAULT_POPULATION,
    Settings,
    parse_attack_rate,
    parse_budget,
    parse_catch_rate,
)
from ...scoring.compare.sweeps import curve_budgets
from ...scoring.errors import InputError, quote
from ..controls import Control, State
from .summaries import budget_name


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


@dataclass(frozen=True)
class Slider:
    """The budget's slider: its stops, the nearest to the budget, and what that budget allows."""

    stops: list[str]
    at: int
    label: str
    spoken: str


def budget_slider(report: Report) -> Slider:
    budgets = curve_budgets(report.budget_base)
    typed = report.budget_share if budgets[0].is_share else report.budget_count
    at = min(range(len(budgets)), key=lambda stop: abs(budgets[stop].amount - typed))
    kind = "honest case" if report.settings.budget_of == "honest" else "case"
    label = f"{words.amount(report.budget_count)} of {words.counted(report.budget_base, kind)}"
    spoken = f"{budget_name(str(report.settings.budget))}: {label}"
    return Slider(list(map(str, budgets)), at, label, spoken)
