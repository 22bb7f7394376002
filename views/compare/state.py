"""The Compare page's settings, as its address and its controls hold them."""

from dataclasses import dataclass

from ...scoring.compare.report import Report
from ...scoring.compare.settings import Settings
from ...scoring.compare.sweeps import curve_budgets
from ...scoring.options import given_on_page, options_of, page_defaults, parsed
from ...scoring.wording.compare import budget_allows, budget_name
from ..pickers import Control, State

DEFAULTS = page_defaults(Settings) | {"budget": "2%"}
# An option with stops gets a slider, and any other with a label gets a box for a number.
_LABELLED = [one for one in options_of(Settings).values() if one.label]
SLIDERS = [
    Control(one.key, one.label, one.stops, DEFAULTS[one.key], slider=True)
    for one in _LABELLED
    if one.stops
]
BOXES = [one for one in _LABELLED if not one.stops]


def settings_from(state: State) -> Settings:
    return parsed(Settings, given_on_page(Settings, state))


@dataclass(frozen=True)
class BudgetSlider:
    """Its stops, the nearest to the budget, and what that budget allows."""

    stops: list[str]
    at: int
    label: str
    spoken: str


def budget_slider(report: Report) -> BudgetSlider:
    budgets = curve_budgets(report.budget_base)
    typed = report.budget_share if budgets[0].is_share else report.budget_count
    at = min(range(len(budgets)), key=lambda stop: abs(budgets[stop].amount - typed))
    label = budget_allows(report)
    spoken = f"{budget_name(str(report.settings.budget))}: {label}"
    return BudgetSlider(list(map(str, budgets)), at, label, spoken)
