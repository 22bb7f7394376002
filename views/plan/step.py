"""The last step of the Compare page: a plan for the cases on show."""

from dataclasses import replace
from typing import TYPE_CHECKING

from markupsafe import Markup

from ...scoring.compare.settings import Settings, parse_budget
from ...scoring.core.steps import Steps
from ...scoring.errors import InputError
from ...scoring.inputs import LoadedCases
from ...scoring.plan import request as parsing
from ...scoring.plan.applying import apply_plan, decisions_csv
from ...scoring.plan.report import PlanReport
from ..controls import State
from ..rendering import Regions, macros
from .document import FILES, draw, plan_files
from .summaries import python_lines

if TYPE_CHECKING:
    from ...scoring.plan.planning import Planning

DEFAULTS = {
    "plan_limit": "reviews",
    "plan_budget": "",
    "plan_spend": "",
    "plan_review_price": "",
    "plan_confidence": "90%",
    "plan_if_missing": "",
    "plan_by_harm": "",
    "plan_today_monitor": "",
    "plan_today_threshold": "",
}
PRICE = "price:"
REGIONS = ("plan-answer", "plan-flow", "plan-promise", "plan-today", "plan-rivals", "plan-leave")
CURVE = "plan-curve"
DOWNLOADS = (*FILES, "run_plan.py", "decisions.csv")


class PlanStep:
    """`defaults` suit these cases, such as the example's prices and a `prices_note`."""

    def __init__(self, cases: LoadedCases, defaults: State | None = None) -> None:
        self._cases = cases
        self._defaults = {**DEFAULTS, **(defaults or {})}
        self._planning: Planning | None = None
        self._report: PlanReport | None = None

    def controls(self) -> Regions:
        """They depend only on the cases. The page's state fills them in."""
        monitors, has_harm = list(self._cases.scores), bool(self._cases.columns.harm)
        form = macros("plan/controls.html")
        return {
            "plan-controls": form.settings(monitors, self._defaults, has_harm),
            "plan-today-controls": form.today(monitors, self._defaults),
        }

    def results(self, settings: Settings, state: State) -> Steps[Regions]:
        """Every region but the curve, or the reason that there is no plan."""
        from ...scoring.plan.planning import Planning

        self._report = None
        self._planning = self._planning or Planning(self._cases)
        try:
            request = self._request(settings, {**self._defaults, **state})
            self._report = yield from self._planning.report(request)
        except InputError as error:
            refusal = macros("plan/regions.html").refusal(str(error))
            return dict.fromkeys((*REGIONS, CURVE), Markup()) | {"plan-answer": refusal}
        drawn = draw(self._report, live=True)
        if state.get("plan_today_threshold", "").strip() and not request.today:
            drawn["plan-today"] = macros("plan/regions.html").today("Choose your monitor too.")
        return drawn

    def curve(self) -> Steps[Regions]:
        """For the results that were drawn last."""
        if not (self._planning and self._report):
            return {CURVE: Markup()}
        self._report = yield from self._planning.with_curve(self._report)
        return {CURVE: draw(self._report, live=True)[CURVE]}

    def file(self, name: str, styles: str | None = None) -> bytes:
        """One of DOWNLOADS, for the results that were drawn last."""
        report, cases = self._report, self._cases
        if report is None:
            raise InputError("Nothing was saved: there is no plan for these settings yet.")
        if name == "run_plan.py":
            return python_lines(report).encode()
        if name == "decisions.csv":
            harms = cases.harms or [None] * len(cases.ids)
            return decisions_csv(cases.ids, apply_plan(report.plan, cases.given, harms))
        return plan_files(report, styles)[name]

    def _request(self, settings: Settings, state: State) -> parsing.Request:
        monitors, spend = list(self._cases.scores), None
        named = {name: state.get(PRICE + name, "").strip() for name in monitors}
        prices = parsing.parse_prices(
            {name: price for name, price in named.items() if price},
            state["plan_review_price"].strip(),
        )
        if state["plan_limit"] == "spend":
            if prices.review and not state["plan_spend"].strip():
                raise InputError("Type the most that a case may cost on average, or drag it.")
            spend = parsing.parse_amount(state["plan_spend"].strip() or 0, "The spend")
        elif state["plan_budget"].strip():
            settings = replace(settings, budget=parse_budget(state["plan_budget"]))
        monitor, threshold = state["plan_today_monitor"], state["plan_today_threshold"].strip()
        today = {monitor: threshold} if threshold and monitor in monitors else {}
        by_harm = {"yes": True, "no": False}.get(state["plan_by_harm"])
        return parsing.Request(
            settings,
            spend,
            prices,
            parsing.parse_confidence(state["plan_confidence"]),
            state["plan_if_missing"] or None,
            by_harm if self._cases.columns.harm else None,
            parsing.parse_today(today),
        )
