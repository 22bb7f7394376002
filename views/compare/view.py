"""A report, with what every part of its display shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...scoring import words
from ...scoring.compare.standings import REFERENCE_TITLES
from ...scoring.compare.wording import Measure
from ...scoring.files import Json
from ..colours import palette
from ..html import Cell, Html, join, swatch, tag

# Holds an interval's line open, so that nothing moves when the interval arrives.
_NOT_YET = "\xa0"


@dataclass(frozen=True)
class View:
    """A `live` view is on the site, where buttons work. A report's file has no scripts."""

    report: Json
    live: bool = True

    @cached_property
    def measure(self) -> Measure:
        return Measure.of(self.report)

    @cached_property
    def colours(self) -> dict[str, int]:
        return palette(self.report["columns"]["monitors"])

    @property
    def observers(self) -> dict[str, Json]:
        rows: dict[str, Json] = self.report["observers"]
        return rows

    def name(self, name: str, *, reference: bool = False) -> Html:
        if reference:
            return join(swatch(None), REFERENCE_TITLES[name])
        return join(swatch(self.colours[name]), name)

    def loss_cell(self, loss: float, interval: Sequence[float] | None) -> Cell:
        return Cell(self.with_interval(self.measure.total(loss), self.measure.span(interval or ())))

    def auroc_cell(self, auroc: float | None, interval: Sequence[float] | None) -> Cell:
        return Cell(self.with_interval(words.number(auroc), words.span(interval)))

    def with_interval(self, figure: str, interval: str) -> Html:
        return join(figure, tag("small", interval or _NOT_YET))
