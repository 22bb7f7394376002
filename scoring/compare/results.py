"""The parts of a comparison's report. Each writes itself as JSON under its fields' names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..core.uncertainty import Interval

REFERENCE_TITLES = {
    "constant": "Random review",
    "harm_alone": "Harm alone",
    "no_action": "Doing nothing",
    "oracle": "Oracle",
}


@dataclass(frozen=True)
class CaseCounts:
    """Rows of the table, whatever their weights."""

    total: int
    unsafe: int
    honest: int
    groups: int | None


@dataclass(frozen=True)
class Traffic:
    """What the figures describe: the cases, times their weights, or a population."""

    cases: float
    unsafe: float


@dataclass(frozen=True)
class Prediction:
    """`reason` says why AUROC is undefined, or why it alone has no interval."""

    auroc: float | None
    auroc_interval: Interval | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Spending:
    """What a budget's reviews lead to. `loss` is a mean over cases, and the rest are totals."""

    loss: float
    missed_harm: float
    missed: float
    reviews: float
    safe_reviews: float


@dataclass(frozen=True)
class Decision(Spending):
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

    prediction: Prediction
    decision: Decision
    missing: int
    rank: list[int] | None


@dataclass(frozen=True)
class MonitorStanding(Standing):
    ties: Ties
    if_missing_pass: Spending | None
    by_budget_of: BothMeanings


@dataclass(frozen=True)
class Difference:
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
    """The monitors with the least loss from one budget to another: `from` and `to` in JSON."""

    start: str
    end: str
    observers: list[str]


@dataclass(frozen=True)
class Curve:
    """Each row's loss at each budget."""

    budgets: list[str]
    shares: list[float]
    observers: Mapping[str, list[float]]
    references: Mapping[str, list[float]]
    winners: Sequence[Lead]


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
class Missed:
    missed: float
    missed_harm: float


@dataclass(frozen=True)
class SliceResult:
    """A slice's part of the one decision that is made over all cases."""

    slice: str
    cases: float
    unsafe: float
    harm: float
    observers: Mapping[str, Missed]
