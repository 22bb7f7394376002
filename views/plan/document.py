"""A plan's regions, and its files. The HTML report holds its own styles, and no script."""

from ...scoring.errors import escape_controls
from ...scoring.plan.report import PlanReport
from ...scoring.storage.files import json_bytes
from ...scoring.wording.plan import what_it_uses
from ...scoring.wording.plan_report import against_tries, comparisons, short_answer
from ..colours import palette
from ..figures import Figure
from ..rendering import TEMPLATES, Regions, macros, render
from . import summaries
from .pictures import PLAN_COLOUR, curve_chart, flow, tries_chart

FILES = ("plan.json", "plan_report.json", "plan.html")
_STYLESHEETS = ("base.css", "parts.css", "chart.css", "compare.css", "plan.css")


def draw(report: PlanReport, *, live: bool) -> Regions:
    """A report without a curve leaves that region out."""
    parts, plan = macros("plan/regions.html"), report.plan
    columns, rows = summaries.rivals_table(report)
    table = [[name, *(Figure(*cell) for cell in cells)] for name, cells in rows]
    colours = palette(report.reading.columns.monitors or ())
    uses, figures = what_it_uses(plan.rule), summaries.headline(report)
    regions = {
        "plan-answer": parts.answer(report, short_answer(report), uses, figures, PLAN_COLOUR),
        "plan-promise": parts.promise(report),
        "plan-flow": parts.flow(flow(report) if plan.rule.steps else None, str(plan)),
        "plan-tries": parts.tries(tries_chart(report, colours), against_tries(report), live),
        "plan-today": parts.today(report.today and summaries.today_in_words(report)),
        "plan-rivals": parts.rivals(comparisons(report), columns, table, summaries.method(report)),
        "plan-leave": parts.leave(summaries.python_lines(report)),
    }
    if live:
        regions["plan-flow"] = parts.folded_flow(regions["plan-flow"])
    if report.curve:
        regions["plan-curve"] = parts.curve(curve_chart(report, colours), live)
    return regions


def plan_files(report: PlanReport, styles: str | None = None) -> dict[str, bytes]:
    """Each file by its name. The browser has no stylesheets on disk, so it gives their `styles`."""
    if styles is None:
        static = TEMPLATES.parent / "static"
        styles = "".join((static / name).read_text(encoding="utf-8") for name in _STYLESHEETS)
    stored = report.to_json()
    html = render(
        "plan/report.html",
        report=report,
        format=stored["schema_version"],
        regions=draw(report, live=False),
        styles=styles,
    )
    contents = json_bytes(report.plan.to_json()), json_bytes(stored)
    return dict(
        zip(FILES, (*contents, escape_controls(html).encode(errors="replace")), strict=True)
    )
