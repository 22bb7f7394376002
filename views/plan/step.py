"""The last step of the Compare page: a plan for the cases on show."""

from dataclasses import replace
from typing import TYPE_CHECKING

from markupsafe import Markup

from ...scoring.compare.settings import Settings
from ...scoring.core.cases import Cases
from ...scoring.core.steps import Steps
from ...scoring.errors import InputError
from ...scoring.inputs.reading import Reading
from ...scoring.options import given_on_page, page_defaults, parsed
from ...scoring.plan.report import PlanReport
from ...scoring.plan.request import PlanRequest
from ..pickers import State
from ..rendering import Regions, macros
from .document import FILES, draw, plan_files
from .summaries import python_lines

if TYPE_CHECKING:
    from ...scoring.plan.make import Planner

DEFAULTS = {
    **{key: value for key, value in page_defaults(PlanRequest).items() if key.startswith("plan_")},
    "plan_limit": "reviews",
    "plan_today_monitor": "",
    "plan_today_threshold": "",
}
PRICE = "price:"
REGIONS = (
    "plan-answer",
    "plan-flow",
    "plan-promise",
    "plan-tries",
    "plan-today",
    "plan-rivals",
    "plan-leave",
)
CURVE = "plan-curve"
DOWNLOADS = (*FILES, "run_plan.py", "decisions.csv")


class PlanStep:
    """`defaults` suit these cases, such as the example's prices and a `prices_note`.

    `every_case` is what `apply` would decide, where some cases can't be judged.
    """

    def __init__(
        self,
        cases: Cases,
        reading: Reading,
        defaults: State | None = None,
        every_case: Cases | None = None,
    ) -> None:
        self._cases, self._reading, self._every_case = cases, reading, every_case or cases
        if every_case:
            from ...scoring.inputs.loading.cases import judged

            # A limit on all cases counts those without a label too.
            self._cases = judged(every_case, reading, keep_unlabelled=True)[0]
        self._defaults = {**DEFAULTS, **(defaults or {})}
        self._planner: Planner | None = None
        self._report: PlanReport | None = None

    def controls(self) -> Regions:
        """They depend only on the cases. The page's state fills them in."""
        monitors, has_harm = list(self._cases.scores), bool(self._reading.columns.harm)
        form = macros("plan/controls.html")
        return {
            "plan-controls": form.settings(monitors, self._defaults, has_harm),
            "plan-today-controls": form.today(monitors, self._defaults),
        }

    def results(self, settings: Settings, state: State) -> Steps[Regions]:
        """Every region but the curve, or the reason that there is no plan."""
        from ...scoring.plan.make import Planner

        self._report = None
        self._planner = self._planner or Planner(self._cases, self._reading)
        try:
            request = self._request(settings, {**self._defaults, **state})
            self._report = yield from self._planner.report(request)
        except InputError as error:
            refusal = macros("plan/regions.html").refusal(str(error))
            return dict.fromkeys((*REGIONS, CURVE), Markup()) | {"plan-answer": refusal}
        drawn = draw(self._report, live=True)
        if state.get("plan_today_threshold", "").strip() and not request.today:
            drawn["plan-today"] = macros("plan/regions.html").today("Choose your monitor too.")
        return drawn

    def curve(self) -> Steps[Regions]:
        """For the results that were drawn last."""
        if not (self._planner and self._report):
            return {CURVE: Markup()}
        self._report = yield from self._planner.with_curve(self._report)
        return {CURVE: draw(self._report, live=True)[CURVE]}

    def file(self, name: str, styles: str | None = None) -> bytes:
        """One of DOWNLOADS, for the results that were drawn last."""
        report = self._report
        if report is None:
            raise InputError("Nothing was saved: there is no plan for these settings yet.")
        if name == "run_plan.py":
            return python_lines(report).encode()
        if name == "decisions.csv":
            from ...scoring.plan.apply import Application

            return Application(report.plan).decide(self._every_case)
        return plan_files(report, styles)[name]

    def _request(self, settings: Settings, state: State) -> PlanRequest:
        monitors = self._cases.scores
        own = {key: state[key] for key in DEFAULTS}
        given = given_on_page(PlanRequest, own)
        prices = {name: state.get(PRICE + name, "").strip() for name in monitors}
        given["prices"] = {name: price for name, price in prices.items() if price}
        if state["plan_limit"] == "spend":
            if "review_price" in given and "spend" not in given:
                raise InputError("Type the most that a case may cost on average, or drag it.")
            given |= {"budget": None, "spend": given.get("spend", 0)}
        else:
            given |= {"budget": given.get("budget", str(settings.budget)), "spend": None}
        monitor, threshold = state["plan_today_monitor"], state["plan_today_threshold"].strip()
        if threshold and monitor in monitors:
            given["today"] = {monitor: threshold}
        by_harm = {"yes": True, "no": False}.get(state["plan_by_harm"])
        given["by_harm"] = by_harm if self._reading.columns.harm else None
        return replace(parsed(PlanRequest, given), settings=settings)
