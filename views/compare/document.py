"""The report's three files. The HTML one holds its own styles, and no script."""

from collections.abc import Sequence

from ...scoring.compare import summaries
from ...scoring.compare.exports import report_csv
from ...scoring.compare.wording import amount
from ...scoring.files import Json, json_bytes
from ..html import Html, facts, tag
from .layout import evidence
from .results import answer
from .view import View

STYLESHEETS = ("base.css", "parts.css", "chart.css", "board.css", "compare.css")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def report_files(report: Json, sources: Sequence[str], styles: str) -> dict[str, bytes]:
    return {
        "comparison.json": json_bytes(report),
        "comparison.csv": report_csv(report),
        "comparison.html": _document(report, sources, styles).encode(errors="replace"),
    }


def _document(report: Json, sources: Sequence[str], styles: str) -> str:
    view, settings = View(report, live=False), report["settings"]
    costs = (amount(settings[f"{kind}_review_cost"]) for kind in ("safe", "unsafe"))
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", "Monitor comparison · ObserverBench"),
        tag("link", rel="icon", href="data:,"),
        tag("style", Html(styles)),
    )
    main = tag(
        "main",
        tag("p", "ObserverBench report", class_="eyebrow"),
        tag("h1", "Which monitor should you deploy?"),
        answer(view),
        evidence(view),
        tag("h2", "What was compared?"),
        facts(
            [
                ("Files", ", ".join(sources)),
                ("Cases", summaries.how_it_was_read(report)),
                ("Budget", settings["convention"]),
                ("Cost of a review", "{} for a safe case, {} for an unsafe one.".format(*costs)),
                ("Assumptions", "The labels are right, and a review stops every unsafe case."),
            ]
        ),
        class_="comparison report",
    )
    return "<!doctype html>\n" + tag("html", head, tag("body", main), lang="en")
