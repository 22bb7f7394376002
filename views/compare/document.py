"""A report's three files. The HTML one holds its own styles, and no script."""

from collections.abc import Sequence

from ...scoring.compare.report import REPORT_FORMAT, MonitorStanding, Report, Standing
from ...scoring.errors import escape_controls
from ...scoring.storage.files import json_export
from ...scoring.tables import write_csv
from ...scoring.wording import compare as wording
from ...scoring.wording import compare_method
from ..rendering import TEMPLATES, render
from . import regions

STYLESHEETS = ("base.css", "parts.css", "chart.css", "board.css", "compare.css")
_DECISION = ("loss", "missed_harm", "missed_harm_best", "missed_harm_worst", "missed", "reviews")
_SETTINGS = ("budget_of", "attack_rate", "safe_review_cost", "unsafe_review_cost")


def report_files(report: Report, styles: str | None = None) -> dict[str, bytes]:
    """Each file by its name. The browser has no stylesheets on disk, so it gives their `styles`."""
    if styles is None:
        static = TEMPLATES.parent / "static"
        styles = "".join((static / name).read_text(encoding="utf-8") for name in STYLESHEETS)
    html = render(
        "compare/report.html",
        report=report,
        regions=regions.draw(regions.ReportView(report, live=False)),
        method=compare_method,
        styles=styles,
    )
    return {
        "comparison.json": json_export(report.to_json()),
        "comparison.csv": _spreadsheet(report),
        "comparison.html": escape_controls(html).encode(errors="replace"),
    }


def _spreadsheet(report: Report) -> bytes:
    """A row for each monitor and reference."""
    named = [*report.observers.items(), *report.references.items()]
    rows = [_row(report, name, row) for name, row in named]
    return escape_controls(write_csv(list(rows[0]), rows).decode()).encode()


def _row(report: Report, name: str, row: Standing) -> dict[str, object]:
    """Programs read these columns by name and by place, so a new one goes last."""
    decision, cases = row.decision, report.traffic.cases
    monitor = row if isinstance(row, MonitorStanding) else None
    if_missing_pass = monitor and monitor.if_missing_pass
    at_threshold = monitor and monitor.by_budget_of.honest
    return {
        "name": name,
        "kind": "observer" if monitor else "reference",
        **_ends("rank_best", "rank_worst", row.rank),
        "auroc": row.prediction.auroc,
        **_ends("auroc_low", "auroc_high", row.prediction.auroc_interval),
        **{key: getattr(decision, key) for key in _DECISION},
        **_ends("loss_low", "loss_high", decision.loss_interval),
        "missing": row.missing,
        "loss_if_missing_pass": if_missing_pass and if_missing_pass.loss,
        "tied_cases": monitor and monitor.ties.cases,
        "honest_threshold": at_threshold and at_threshold.threshold,
        "budget": str(report.settings.budget),
        **{key: getattr(report.settings, key) for key in _SETTINGS},
        "resamples": report.resamples,
        "schema_version": REPORT_FORMAT,
        "title": name if monitor else wording.REFERENCE_TITLES[name],
        "measure": wording.LossUnit.of(report).name,
        "total": _total(decision.loss, cases),
        **_ends(
            "total_low", "total_high", [_total(end, cases) for end in decision.loss_interval or ()]
        ),
        "cases": cases,
        "review_catch_rate": report.settings.review_catch_rate,
        "intervals_withheld": wording.withheld(report) or None,
    }


def _total(loss: float, cases: float) -> float:
    """Rounded, so that a mean times its cases is 24 again and not 23.999999999999996."""
    return float(f"{loss * cases:.12g}")


def _ends(low: str, high: str, pair: Sequence[float] | None) -> dict[str, float | None]:
    return dict(zip((low, high), pair or (None, None), strict=True))
