"""The comparison with its report as a dict, for callers that have yet to take `Report`."""

from types import SimpleNamespace
from typing import Any

from ..safety.budget import budget_base, review_count
from . import comparison
from .bridge import as_dict


class Comparison:
    def __init__(self, cases: Any) -> None:
        self._typed = comparison.Comparison(cases)
        self.cases, self.whole = cases, self._typed.whole
        self.both_classes = self._typed.both_classes

    @property
    def field(self) -> Any:
        return self

    def rule(self, settings: Any) -> Any:
        whole = self._typed.whole
        policy = settings.policy(whole)
        return SimpleNamespace(
            policy=policy,
            base=budget_base(whole, policy),
            allowed=review_count(whole, policy),
            by_threshold=policy.by_threshold,
        )

    def report(self, settings: Any, resamples: Any, *, with_map: bool = True) -> Any:
        return as_dict(self._typed.report(settings, resamples, with_map=with_map))

    def quick_report(self, settings: Any) -> Any:
        return as_dict(self._typed.quick_report(settings))

    def _add(self, report: Any, settings: Any, part: str, keys: str, *more: Any) -> Any:
        made = yield from getattr(self._typed, part)(self._typed.quick_report(settings), *more)
        report.update({key: value for key, value in as_dict(made).items() if key in keys.split()})

    def add_curve(self, report: Any, settings: Any) -> Any:
        return self._add(report, settings, "with_curve", "curve")

    def add_map(self, report: Any, settings: Any) -> Any:
        return self._add(report, settings, "with_map", "map")

    def add_cases(self, report: Any, settings: Any, pair: Any = None) -> Any:
        return self._add(report, settings, "with_cases", "slices disagreements", pair)

    def add_intervals(self, report: Any, settings: Any, resamples: Any) -> Any:
        keys = "answer observers references differences resamples warnings withheld widened"
        return self._add(report, settings, "with_intervals", keys, resamples)
