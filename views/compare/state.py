"""The Compare page's settings, as its address and its controls hold them."""

from dataclasses import dataclass

from ...scoring.compare.comparison import Comparison
from ...scoring.compare.report import Report
from ...scoring.compare.settings import Settings
from ...scoring.compare.sweeps import curve_budgets
from ...scoring.core.attacker import ANYWHERE, GROUP, most_tries
from ...scoring.errors import InputError
from ...scoring.options import given_on_page, options_of, page_defaults, parsed
from ...scoring.wording.compare_method import budget_allows
from ...scoring.wording.compare_pictures import budget_name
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


def settings_for(comparison: Comparison, state: State) -> tuple[Settings, list[str]]:
    """The settings that these cases can support, and why any differs from the visitor's.

    The page keeps the visitor's own, since the next file may bring what they need.
    """
    asked, changes, reasons = settings_from(state), {}, []
    if asked.attack_rate is not None and not comparison.both_classes:
        changes["rate"] = ""
        reasons.append("The attack rate will apply once there are both honest and unsafe cases.")
    if asked.budget_of == "honest" and not comparison.cases.whole.benign:
        changes["of"] = "all"
        reasons.append("The threshold will apply once there are honest cases.")
    cases = comparison.cases
    if asked.attacker_sees not in (None, *cases.scores):
        changes["sees"] = ""
        reasons.append(f"The attacker will consult {asked.attacker_sees} once it is a monitor.")
    if asked.attacker_picks == GROUP and cases.groups is None:
        changes["picks"] = ANYWHERE
        reasons.append("The attacker will pick within groups once the cases have groups.")
    if asked.attacker_tries > (most := max(1, most_tries(cases))):
        changes["tries"] = str(most)
        reasons.append("The attacker has more tries than there are attacks, so it tries them all.")
    settings = settings_from({**state, **changes})
    if not settings.budget.is_share and settings.budget.amount > _base(comparison, settings):
        settings = settings_from({**state, **changes, "budget": "100%"})
        reasons.append("The budget is more than there are cases, so all of them are reviewed.")
    return settings, reasons


def usual_budget(comparison: Comparison, state: State) -> str:
    """In a small table the usual share is no review at all, so a quarter of the cases is taken."""
    try:
        settings, _ = settings_for(comparison, {**state, "budget": DEFAULTS["budget"]})
    except InputError:
        return DEFAULTS["budget"]
    base = _base(comparison, settings)
    return DEFAULTS["budget"] if settings.budget.amount * base >= 1 else str(max(1, int(base) // 4))


def _base(comparison: Comparison, settings: Settings) -> float:
    return settings.policy_at(0).base(comparison.cases.whole)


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
