"""A report's three files. The HTML one holds its own styles, and no script."""

from ...scoring.compare.report import Report
from ...scoring.errors import escape_controls
from ...scoring.storage.files import json_export
from ..rendering import TEMPLATES, render
from . import regions, summaries
from .spreadsheet import report_csv
from .view import ReportView

STYLESHEETS = ("base.css", "parts.css", "chart.css", "board.css", "compare.css")


def report_files(report: Report, styles: str | None = None) -> dict[str, bytes]:
    """Each file by its name. The browser has no stylesheets on disk, so it gives their `styles`."""
    if styles is None:
        static = TEMPLATES.parent / "static"
        styles = "".join((static / name).read_text(encoding="utf-8") for name in STYLESHEETS)
    html = render(
        "compare/report.html",
        report=report,
        regions=regions.draw(ReportView(report, live=False)),
        cases=summaries.cases_in_words(report),
        styles=styles,
    )
    return {
        "comparison.json": json_export(report.to_json()),
        "comparison.csv": report_csv(report),
        "comparison.html": escape_controls(html).encode(errors="replace"),
    }
