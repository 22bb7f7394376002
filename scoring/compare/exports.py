"""A comparison as a table for a spreadsheet: a row for each monitor and reference."""

from ..files import Json
from ..tables import write_csv

_DECISION = ("loss", "missed_harm", "missed_harm_best", "missed_harm_worst", "missed", "reviews")
_SETTINGS = ("budget", "budget_of", "attack_rate", "safe_review_cost", "unsafe_review_cost")


def report_csv(report: Json) -> bytes:
    rows = [
        _row(report, name, kind, row)
        for kind in ("observer", "reference")
        for name, row in report[f"{kind}s"].items()
    ]
    return write_csv(list(rows[0]), rows, guard_formulas=True)


def _row(report: Json, name: str, kind: str, row: Json) -> Json:
    prediction, decision = row["prediction"], row["decision"]
    by_threshold = row.get("by_budget_of", {}).get("honest") or {}
    return {
        "name": name,
        "kind": kind,
        **_ends("rank_best", "rank_worst", row["rank"]),
        "auroc": prediction["auroc"],
        **_ends("auroc_low", "auroc_high", prediction["auroc_interval"]),
        **{key: decision[key] for key in _DECISION},
        **_ends("loss_low", "loss_high", decision["loss_interval"]),
        "missing": row["missing"],
        "loss_if_missing_pass": (row.get("if_missing_pass") or {}).get("loss"),
        "tied_cases": row.get("ties", {}).get("cases"),
        "honest_threshold": by_threshold.get("threshold"),
        **{key: report["settings"][key] for key in _SETTINGS},
        "resamples": report["resamples"],
        "schema_version": report["schema_version"],
    }


def _ends(low: str, high: str, pair: list[float] | None) -> Json:
    return dict(zip((low, high), pair or (None, None), strict=True))
