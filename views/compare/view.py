"""A report, with what every part of its display shares."""

from dataclasses import dataclass
from functools import cached_property

from ...scoring import words
from ...scoring.compare.report import Report
from ...scoring.compare.results import REFERENCE_TITLES, Difference
from ...scoring.core.uncertainty import Interval
from ..colours import palette
from ..figures import Figure
from ..line_labels import short_labels


@dataclass(frozen=True)
class ReportView:
    """A `live` view is on the site, where buttons work. A saved report has no scripts."""

    report: Report
    live: bool = True

    @cached_property
    def colours(self) -> dict[str, int]:
        return palette(self.report.reading.columns.monitors or ())

    @cached_property
    def labels(self) -> dict[str, str]:
        return short_labels(list(self.colours))

    def loss(self, loss: float, interval: Interval | None) -> Figure:
        measure = self.report.measure
        return Figure(measure.total(loss), measure.span(interval or ()))

    def auroc(self, auroc: float | None, interval: Interval | None) -> Figure:
        return Figure(words.number(auroc), words.span(interval))

    def rival(self, pair: Difference) -> str:
        return REFERENCE_TITLES[pair.second] if pair.second_is_reference else pair.second
