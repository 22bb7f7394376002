"""A comparison's report in one setting: its numbers and notices, and its JSON."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ..core.missing import ALLOW, REVIEW
from ..core.policy import Policy
from ..core.uncertainty import Interval
from ..inputs.questions import Doubt
from ..inputs.reading import Reading
from ..notices import Notice
from ..storage import codec
from ..storage.codec import NOT_STORED, OMIT_NONE, stored_as
from ..storage.files import Json
from ..wording import compare as wording
from ..wording import compare_method
from .settings import Settings

REPORT_FORMAT = "observerbench.comparison.v1"


def same(first: float, second: float) -> bool:
    """Whether two losses differ only by rounding."""
    return math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-15)


def leaders(losses: Mapping[str, float]) -> list[str]:
    """The names with the least loss."""
    least = min(losses.values())
    return sorted(name for name, loss in losses.items() if same(loss, least))


@dataclass(frozen=True)
class CaseCounts:
    """Rows of the table, whatever their weights."""

    total: int
    unsafe: int
    honest: int
    groups: int | None


@dataclass(frozen=True)
class TrafficCounts:
    """What the figures describe: the cases, times their weights, or a population."""

    cases: float
    unsafe: float


@dataclass(frozen=True)
class Auroc:
    """`reason` says why AUROC is undefined, or why it alone has no interval."""

    auroc: float | None
    auroc_interval: Interval | None = None
    reason: Notice | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True)
class Spending:
    """What a budget's reviews lead to. `loss` is a mean over cases, and the rest are totals."""

    loss: float
    missed_harm: float
    missed: float
    reviews: float
    safe_reviews: float


@dataclass(frozen=True)
class AtBudget(Spending):
    """With the missed harm in the best and the worst order of a tie at the budget's edge."""

    missed_harm_best: float | None
    missed_harm_worst: float | None
    loss_interval: Interval | None = None


@dataclass(frozen=True)
class AtThreshold(Spending):
    """The threshold is a score as the file has it. None: no scored case, or each, is reviewed."""

    honest_reviews: float
    threshold: float | None


@dataclass(frozen=True)
class BothMeanings:
    """The same budget as a share of all cases, and of honest ones where there are any."""

    all: Spending
    honest: AtThreshold | None


@dataclass(frozen=True)
class Ties:
    """How many rows share their score with another, and how many tie at the budget's edge."""

    cases: int
    at_budget: int


@dataclass(frozen=True)
class Standing:
    """A reference's figures, or a monitor's. Only monitors have a rank, as [best, worst]."""

    prediction: Auroc
    decision: AtBudget
    missing: int
    rank: list[int] | None


@dataclass(frozen=True)
class MonitorStanding(Standing):
    """`if_missing` is what its cases without a score got. The next two give both results."""

    ties: Ties
    if_missing: str | None
    if_missing_pass: Spending | None
    if_missing_reviewed: Spending | None
    by_budget_of: BothMeanings


@dataclass(frozen=True)
class WeightedStanding(Standing):
    """A monitor weighted by harm. `gap_interval` is of its loss minus the leader's."""

    monitor: str
    gap_interval: Interval | None = None


@dataclass(frozen=True)
class MonitorPair:
    """The first's figures minus the second's. `reversed`: the better AUROC has the worse loss.

    `sure` is the verdict on the loss. It allows for the number of pairs, so it is stricter than
    the interval. Without it, `more_cases` estimates how many more labelled cases would settle it.
    """

    first: str
    second: str
    second_is_reference: bool
    loss: float
    auroc: float | None
    reversed: bool
    loss_interval: Interval | None = None
    auroc_interval: Interval | None = None
    sure: bool = False
    more_cases: int | None = None


@dataclass(frozen=True)
class Lead:
    """The monitors with the least loss from one budget to another."""

    start: str = field(metadata=stored_as("from"))
    end: str = field(metadata=stored_as("to"))
    observers: list[str]


@dataclass(frozen=True)
class LossCurve:
    """Each row's loss at each budget."""

    budgets: list[str]
    shares: list[float]
    observers: Mapping[str, list[float]]
    references: Mapping[str, list[float]]
    winners: Sequence[Lead]

    def sole_leads(self) -> list[Lead]:
        """Stretches that one monitor wins. Ties within a stretch don't break it."""
        leads: list[Lead] = []
        for lead in self.winners:
            if leads and leads[-1].observers == lead.observers:
                leads[-1] = replace(leads[-1], end=lead.end)
            elif len(lead.observers) == 1:
                leads.append(lead)
        return leads


@dataclass(frozen=True)
class MapCell:
    attack_rate: float
    budget: float
    winners: list[str]
    losses: Mapping[str, float]
    no_action_loss: float


@dataclass(frozen=True)
class WinnerMap:
    attack_rates: list[float]
    budgets: list[float]
    population: int
    cells: Sequence[MapCell]

    def outright_wins(self) -> Counter[str]:
        return Counter(cell.winners[0] for cell in self.cells if len(cell.winners) == 1)


@dataclass(frozen=True)
class AgainstAttacker:
    """At each number of tries: the loss, and the share of attacks that is caught."""

    loss: list[float]
    caught: list[float]


@dataclass(frozen=True)
class TriesCurve:
    tries: list[int]
    observers: Mapping[str, AgainstAttacker]

    @property
    def leaders(self) -> list[list[str]]:
        """At each number of tries, from the best down, those within 1% of the least loss."""
        found = []
        for at in range(len(self.tries)):
            losses = sorted((row.loss[at], name) for name, row in self.observers.items())
            found.append([name for loss, name in losses if loss <= 1.01 * losses[0][0]])
        return found


@dataclass(frozen=True)
class Consulted:
    """Figures by the monitor in use, and then by the one that the attacker consults."""

    tries: int
    loss: Mapping[str, Mapping[str, float]]
    caught: Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class DisputedCase:
    id: str
    harm: float
    slice: str | None
    text: str | None
    scores: Mapping[str, float | None]
    chance_stopped: Mapping[str, float]


@dataclass(frozen=True)
class Disagreement:
    """The unsafe cases that one monitor is likelier to stop than another, worst first."""

    stopped_by: str
    missed_by: str
    count: int
    tied: int
    harm: float
    worst: Sequence[DisputedCase]


@dataclass(frozen=True)
class SliceFigures:
    """A false alarm is a safe case that is reviewed. AUROC needs both classes in the slice."""

    missed: float
    missed_harm: float
    false_alarms: float
    auroc: float | None


@dataclass(frozen=True)
class SliceResult:
    """A slice's part of the one decision that is made over all cases."""

    slice: str
    cases: float
    unsafe: float
    harm: float
    observers: Mapping[str, SliceFigures]

    @property
    def missed_harms(self) -> dict[str, float]:
        return {name: missed.missed_harm for name, missed in self.observers.items()}

    @property
    def winner(self) -> str | None:
        """The one of several monitors that misses the least harm, unless they tie."""
        first, *tied = leaders(self.missed_harms)
        return first if len(self.observers) > 1 and not tied else None


@dataclass(frozen=True, kw_only=True)
class Report:
    """Its slow parts, from `resamples` to `audit_safety`, are empty until a `Comparison` adds them.

    Attributes:
        budget_count: How many of `budget_base` cases the policy may review.
        doubts: About how the files were read, each with the choices that would settle it.
        cautions: What else a reader should know before trusting the figures.
        observers: The monitors, from the least loss to the most.
        differences: The first is the leader's with the runner-up, or else with random review.
        weighted_by_harm: The best monitor so weighted, if each case's harm is known beforehand.
        withheld: Why there are no intervals or ranks, and what would be enough for them.
    """

    settings: Settings = field(metadata=NOT_STORED)
    policy: Policy = field(metadata=NOT_STORED)
    budget_count: float = field(metadata=NOT_STORED)
    budget_base: float = field(metadata=NOT_STORED)
    doubts: Sequence[Doubt] = field(metadata=NOT_STORED)
    cautions: Sequence[Notice] = field(metadata=NOT_STORED)
    cases: CaseCounts
    traffic: TrafficCounts
    reading: Reading
    observers: Mapping[str, MonitorStanding]
    references: Mapping[str, Standing]
    differences: Sequence[MonitorPair]
    resamples: int = 0
    withheld: Notice | None = None
    curve: LossCurve | None = None
    map: WinnerMap | None = None
    disagreements: Sequence[Disagreement] | None = None
    slices: Sequence[SliceResult] | None = None
    tries_curve: TriesCurve | None = None
    consulted: Consulted | None = None
    audit_safety: Mapping[str, float] | None = None
    weighted_by_harm: WeightedStanding | None = field(default=None, metadata=OMIT_NONE)

    @property
    def budget_share(self) -> float:
        return self.policy.review_share

    @property
    def leader(self) -> str:
        return next(iter(self.observers))

    @property
    def worst_slices(self) -> list[SliceResult]:
        """From the slice in which the leader lets the most harm through."""
        return sorted(self.slices or (), key=lambda part: -part.observers[self.leader].missed_harm)

    @property
    def joint_leaders(self) -> list[str]:
        return leaders({name: row.decision.loss for name, row in self.observers.items()})

    @property
    def leaders_by_missing(self) -> dict[str, list[str]]:
        """Who would lead if every case without a score were reviewed, and if each were allowed."""
        rows = self.observers.items()
        return {
            REVIEW: leaders({n: (row.if_missing_reviewed or row.decision).loss for n, row in rows}),
            ALLOW: leaders({n: (row.if_missing_pass or row.decision).loss for n, row in rows}),
        }

    @property
    def loss_counts(self) -> Literal["cost", "harm", "cases"]:
        """What the loss adds up: missed harm and reviews, missed harm alone, or missed cases."""
        if not self.policy.costs.reviews_are_free:
            return "cost"
        return "harm" if self.reading.columns.harm else "cases"

    @property
    def reversals(self) -> list[MonitorPair]:
        """The pairs of monitors in which the better ranker makes the worse decision."""
        return [pair for pair in self.differences if pair.reversed and not pair.second_is_reference]

    @property
    def can_be_mapped(self) -> bool:
        return len(self.observers) > 1 and 0 < self.cases.unsafe < self.cases.total

    def to_json(self) -> Json:
        """What `compare --json` prints: the facts, and the main sentences made from them."""
        facts = codec.to_json(self)
        budget = {
            "budget": str(self.settings.budget),
            "budget_share": self.budget_share,
            "budget_count": self.budget_count,
            "convention": compare_method.convention(self),
        }
        warnings = wording.warnings(self)
        if self.withheld:
            warnings.append(wording.withheld(self))
        return {
            "schema_version": REPORT_FORMAT,
            "answer": wording.answer(self),
            "settings": codec.to_json(self.settings) | budget,
            "cases": facts.pop("cases"),
            "traffic": facts.pop("traffic"),
            "columns": self.reading.columns_json(),
            **facts,
            "warnings": warnings,
        }
