"""A comparison's report in one setting, and its JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..inputs import Notice, Reading
from ..storage.files import Json
from ..words import amount
from .results import (
    CaseCounts,
    Curve,
    Difference,
    Disagreement,
    MonitorStanding,
    SliceResult,
    Standing,
    Traffic,
    WinnerMap,
)
from .settings import Settings

REPORT_FORMAT = "observerbench.comparison.v1"


@dataclass(frozen=True)
class Measure:
    """Loss is a mean over cases. People read it as a total, under the plainest name that fits."""

    name: str
    cases: float

    def total(self, loss: float) -> str:
        return amount(loss * self.cases)

    def span(self, losses: Sequence[float]) -> str:
        return " to ".join(map(self.total, losses))


@dataclass(frozen=True, kw_only=True)
class Report:
    """Its slow parts, from `resamples` on, are empty until a `Comparison` adds them.

    Attributes:
        answer: The conclusion, in sentences.
        budget_share: The budget as a share of `budget_base` cases, which makes `budget_count`.
        convention: What the budget means, in a sentence.
        observers: The monitors, from the least loss to the most.
        differences: The first is the leader's with the runner-up, or else with random review.
        no_map: Why these cases can have no map of winners.
        withheld: Why there are no intervals or ranks, and what would be enough for them.
        widened: Whether the cases are so few that intervals are wider than the bootstrap's.
    """

    answer: str = ""
    settings: Settings
    budget_share: float
    budget_count: float
    budget_base: float
    convention: str
    cases: CaseCounts
    traffic: Traffic
    reading: Reading
    observers: Mapping[str, MonitorStanding]
    references: Mapping[str, Standing]
    differences: Sequence[Difference]
    warnings: Sequence[Notice]
    no_map: str | None
    resamples: int = 0
    withheld: str | None = None
    widened: bool = False
    curve: Curve | None = None
    map: WinnerMap | None = None
    disagreements: Sequence[Disagreement] | None = None
    slices: Sequence[SliceResult] | None = None

    @property
    def measure(self) -> Measure:
        if self.settings.safe_review_cost or self.settings.unsafe_review_cost:
            return Measure("total cost", self.traffic.cases)
        name = "missed harm" if self.reading.columns.harm else "missed cases"
        return Measure(name, self.traffic.cases)

    def to_json(self) -> Json:
        """What `compare --json` prints."""
        budget = {
            "budget": str(self.settings.budget),
            "budget_share": self.budget_share,
            "budget_count": self.budget_count,
            "convention": self.convention,
        }
        return {
            "schema_version": REPORT_FORMAT,
            "answer": self.answer,
            "settings": asdict(self.settings) | budget,
            "cases": _json(self.cases),
            "traffic": _json(self.traffic),
            "columns": self.reading.columns_json(),
            "reading": self.reading.to_json(),
            "observers": {name: _json(row) for name, row in self.observers.items()},
            "references": {name: _json(row) for name, row in self.references.items()},
            "differences": _json(self.differences),
            "resamples": self.resamples,
            "withheld": self.withheld,
            "widened": self.widened,
            "curve": _json(self.curve),
            "map": _json(self.map),
            "disagreements": _json(self.disagreements),
            "slices": _json(self.slices),
            "warnings": [*map(str, self.warnings), *filter(None, [self.withheld])],
        }


def _json(part: Any) -> Any:
    if isinstance(part, Sequence):
        return list(map(_json, part))
    return part and asdict(part, dict_factory=_fields_json)


def _fields_json(fields: list[tuple[str, Any]]) -> Json:
    renamed = {"start": "from", "end": "to"}
    return {renamed.get(key, key): value for key, value in fields if value or key != "reason"}
