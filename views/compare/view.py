"""A report, with what every part of its display shares."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...scoring import words
from ...scoring.compare.report import Report
from ...scoring.compare.results import REFERENCE_TITLES, Difference
from ...scoring.uncertainty import Interval
from ..colours import palette
from ..figures import Figure

_LABEL_LETTERS = 16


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


def short_labels(names: Sequence[str]) -> dict[str, str]:
    """Names to fit a chart. A long one keeps the words that the fewest other names have."""
    parts = {name: re.findall(r"[\W_]*[^\W_]+(?:\.\d[^\W_]*)*", name) for name in names}
    uses = Counter(part for own in parts.values() for part in set(own))
    labels = {}
    for name, own in parts.items():
        labels[name] = name
        if len(name) > _LABEL_LETTERS and own:
            rarest = min(range(len(own)), key=lambda at: uses[own[at]])
            rest = re.sub(r"^[\W_]+", "…" if rarest else "", "".join(own[rarest:]))
            whole_words = re.sub(r"[\W_]+[^\W_]*$", "", rest[: _LABEL_LETTERS + 1])
            cut = whole_words[:_LABEL_LETTERS] or rest[:_LABEL_LETTERS]
            labels[name] = rest if len(rest) <= _LABEL_LETTERS else cut + "…"
    taken = Counter(labels.values())
    return {name: label if taken[label] == 1 else name for name, label in labels.items()}
