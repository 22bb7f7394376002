"""What scoring gives and stores: the two scores, a board's rows, and one observer's result.

Each kind of task extends `PredictionFigures` and `ScoredDecision` with figures of its own.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

from ..core.trust import FEWEST_UNITS, Drawn, Evidence
from ..core.uncertainty import TOLERANCE
from ..notices import Notice, notice
from ..storage.codec import OMIT_NONE, Storable, from_json, stored_as
from ..storage.files import Json
from .kinds import kind_named

RESULT_FORMAT = "observerbench.result.v1"
# The first had percentile intervals and pairwise ranks.
RESULTS_FORMATS = ("observerbench.results.v1", "observerbench.results.v2")
RESULTS_FORMAT = RESULTS_FORMATS[-1]
RESULT_FILE = "result.json"
RESULTS_FILE = "results.json"
DRAWS_FILE = "draws.json"

# Two ends: of a 95% interval, or of a range of ranks. None without resampling.
Ends = Sequence[float] | None
Ranks = Sequence[int] | None

Stored = TypeVar("Stored")

# For draws whose units nobody counted: as few as a board of cases may have.
UNCOUNTED = Evidence(FEWEST_UNITS)


@dataclass(frozen=True, kw_only=True)
class PredictionFigures(Storable):
    """`value` is the kind's headline `metric`. None where it is undefined, for some `reason`."""

    metric: ClassVar[str]
    higher_is_better: ClassVar[bool]
    most: ClassVar[float] = math.inf

    value: float | None = None
    interval: Ends = None
    reason: Notice | None = field(default=None, metadata=OMIT_NONE)

    def interval_from(self, drawn: Drawn, evidence: Evidence) -> Ends:
        return evidence.amount(drawn)


@dataclass(frozen=True, kw_only=True)
class ErrorPrediction(PredictionFigures):
    """The mean absolute error, and the root mean square error."""

    metric = "mae"
    higher_is_better = False

    value: float | None = field(default=None, metadata=stored_as("mae"))
    interval: Ends = field(default=None, metadata=stored_as("mae_interval"))
    rmse: float | None = None


@dataclass(frozen=True, kw_only=True)
class DecisionFigures(Storable):
    """A loss beside the oracle's and that of doing nothing. Only a reported one can lack them."""

    loss: float | None
    loss_interval: Ends = None
    oracle_loss: float | None
    no_action_loss: float | None
    regret: float | None


@dataclass(frozen=True, kw_only=True)
class ScoredDecision(DecisionFigures):
    """A decision that was scored here."""

    loss: float
    oracle_loss: float
    no_action_loss: float
    regret: float = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "regret", self.loss - self.oracle_loss)

    def aggregated(self) -> Self:
        """Without any figure that could give a case away, as a sealed board keeps it."""
        return self

    def assumed_evidence(self, draws: Sequence[float]) -> Evidence:
        """For a sealed board that stored no counts, from this decision to do nothing."""
        return UNCOUNTED

    @property
    def aims(self) -> Sequence["ScoredDecision"]:
        return ()

    def with_aims(self, figure: str, values: Sequence[Any]) -> Self:
        """With a figure set at each aim, in a kind that has several."""
        return self


@dataclass(frozen=True, kw_only=True)
class ReportedTarget(DecisionFigures):
    """A reported effect decision at one aim."""

    target: float


@dataclass(frozen=True, kw_only=True)
class ReportedDecision(DecisionFigures):
    """What the original published, which differs from one board to the next."""

    by_target: Sequence[ReportedTarget] | None = field(default=None, metadata=OMIT_NONE)
    missed: float | None = field(default=None, metadata=OMIT_NONE)
    missed_range: Ends = field(default=None, metadata=OMIT_NONE)
    missed_on_panel: Mapping[str, float] | None = field(default=None, metadata=OMIT_NONE)
    tail_loss: float | None = field(default=None, metadata=OMIT_NONE)
    missed_harm_share: float | None = field(default=None, metadata=OMIT_NONE)
    benign_value_kept: float | None = field(default=None, metadata=OMIT_NONE)
    worst_family_loss: float | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True, kw_only=True)
class ReportedRange(ReportedDecision):
    """One that states a range of misses, even when the original gave none."""

    missed_range: Ends = field()


Decided = TypeVar("Decided", bound=DecisionFigures, covariant=True)


@dataclass(frozen=True, kw_only=True)
class ScoredRow(Storable):
    """An observer's figures, or a reference's, and their bootstrap draws.

    Rows that are scored together share their draws, so a board can pair them.
    """

    observer: str
    prediction: PredictionFigures
    decision: ScoredDecision
    loss_draws: Sequence[float] = ()
    prediction_draws: Sequence[float | None] = ()
    # One series for each of an effect decision's aims.
    target_draws: Sequence[Sequence[float]] = ()
    evidence: Evidence = UNCOUNTED
    warnings: Sequence[Notice] = ()

    @property
    def losses(self) -> list[Drawn]:
        """Overall, and then at each aim."""
        decisions = self.decision, *self.decision.aims
        series = zip(decisions, (self.loss_draws, *self.target_draws), strict=True)
        return [Drawn(decision.loss, draws) for decision, draws in series]

    @property
    def predictions(self) -> Drawn:
        return Drawn(self.prediction.value, self.prediction_draws)

    def with_intervals(self) -> Self:
        """The row with the intervals that its draws give, or with the reason why they give none."""
        evidence, warnings = self.evidence.for_row(self.prediction_draws), self.warnings
        if evidence.withheld and self.loss_draws:
            warnings = [*warnings, evidence.withheld]
        overall, *aims = (evidence.loss(loss, self.decision.no_action_loss) for loss in self.losses)
        decision = replace(self.decision, loss_interval=overall).with_aims("loss_interval", aims)
        interval = self.prediction.interval_from(self.predictions, evidence)
        prediction = replace(self.prediction, interval=interval)
        return replace(self, prediction=prediction, decision=decision, warnings=warnings)


@dataclass(frozen=True, kw_only=True)
class PairedDifference(Storable):
    """The paired intervals of one row minus another."""

    loss: Ends
    prediction: Ends


@dataclass(frozen=True, kw_only=True)
class Row(Storable, Generic[Decided]):
    """A row of a board. A reference has no access level and no rank."""

    observer: str
    title: str
    reference: bool = False
    access: str | None = None
    rank: Ranks = None
    about: str | None = field(default=None, metadata=OMIT_NONE)
    reported_as: str | None = field(default=None, metadata=OMIT_NONE)
    prediction: PredictionFigures
    decision: Decided
    minus: Mapping[str, PairedDifference] = field(default_factory=dict)
    warnings: Sequence[Notice] = ()


@dataclass(frozen=True, kw_only=True)
class Board(Storable, Generic[Decided]):
    """The rows at one measurement budget. `board[name]` is an observer's or a reference's."""

    measurement_budget: int | None = None
    rows: Sequence[Row[Decided]]

    @property
    def entries(self) -> list[Row[Decided]]:
        return [row for row in self.rows if not row.reference]

    def __getitem__(self, observer: str) -> Row[Decided]:
        return {row.observer: row for row in self.rows}[observer]

    def __contains__(self, observer: str) -> bool:
        return any(row.observer == observer for row in self.rows)


@dataclass(frozen=True, kw_only=True)
class TaskResults(Storable):
    """A task's results.json. `files` holds the SHA-256 of each file that it came from."""

    schema_version: str = RESULTS_FORMAT
    task: str
    kind: str
    resamples: int
    commitment: str | None = field(default=None, metadata=OMIT_NONE)
    files: Mapping[str, str]
    boards: Sequence[Board[DecisionFigures]]

    def board(self, budget: int | None) -> Board[DecisionFigures]:
        """The board at a budget. A method that used 0 measurements meets the smallest."""
        boards = {board.measurement_budget: board for board in self.boards}
        return boards[min(boards, key=lambda size: size or 0) if budget == 0 else budget]


@dataclass(frozen=True, kw_only=True)
class Hashes(Storable):
    """The SHA-256 of what a result came from. Only a sealed one has `draws`."""

    task_files: Mapping[str, str]
    predictions: str
    card: str | None
    draws: str | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True, kw_only=True)
class Result(Storable):
    """One observer's result.json. `baselines` holds the loss of each of the board's entries."""

    schema_version: str = RESULT_FORMAT
    task: str
    kind: str
    observer: str | None
    practice: bool
    commitment: str | None = field(default=None, metadata=OMIT_NONE)
    measurement_budget: int | None
    resamples: int
    prediction: PredictionFigures
    decision: ScoredDecision
    baselines: Mapping[str, float | None]
    hashes: Hashes
    warnings: Sequence[Notice]
    # On a search task: the rows of its predictions file, with the masks that were measured.
    searches: Sequence[Json] | None = field(default=None, metadata=OMIT_NONE)

    def place(self) -> Notice | None:
        """Where its loss falls among the baselines'."""
        loss = self.decision.loss
        others = [other for other in self.baselines.values() if other is not None]
        if not others:
            return None
        return notice(
            "tasks.place",
            better=sum(other < loss - TOLERANCE for other in others),
            worse=sum(other > loss + TOLERANCE for other in others),
            baselines=len(others),
            at_fewest=self.measurement_budget == 0 and kind_named(self.kind).has_budgets,
        )


@dataclass(frozen=True, kw_only=True)
class SealedResults(TaskResults):
    """A sealed board states its commitment, even when it has none."""

    commitment: str | None = None


@dataclass(frozen=True, kw_only=True)
class SealedResult(Result):
    """A sealed result states its commitment, even when it has none."""

    commitment: str | None = None


def read_scored(cls: type[Stored], stored: object, kind: str, *, reported: bool = False) -> Stored:
    """Read anything above, with the figures that its kind of task has."""
    found = kind_named(kind)
    prediction, decision = found.prediction, found.decision
    if reported:
        # Of a prediction's errors, the original published only those that every kind has.
        prediction = ErrorPrediction if issubclass(prediction, ErrorPrediction) else prediction
        decision = ReportedRange | ReportedDecision
    using = {PredictionFigures: prediction, DecisionFigures: decision, ScoredDecision: decision}
    return from_json(cls, stored, using=using)


def read_result(stored: Json) -> Result:
    return read_scored(Result, stored, stored["kind"])


def point_figures(stored: Any, like: Any) -> Any:
    """What stored JSON holds under the keys of an earlier one, apart from what draws gave."""
    if isinstance(stored, dict) and isinstance(like, dict):
        return {
            key: point_figures(stored.get(key), part)
            for key, part in like.items()
            if not key.endswith("_interval")
            and key not in ("rank", "minus", "warnings", "schema_version")
        }
    if isinstance(stored, list) and isinstance(like, list) and len(stored) == len(like):
        return list(map(point_figures, stored, like))
    return stored


def values_of(figures: DecisionFigures) -> dict[str, Any]:
    """What it was made from, so that a subclass can be made with more."""
    return {part.name: getattr(figures, part.name) for part in fields(figures) if part.init}
