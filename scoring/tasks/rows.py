"""What scoring gives and stores: rows, boards, a task's results.json and one observer's result."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

from ..core.uncertainty import interval
from ..storage.codec import Record, record
from ..storage.files import Json
from .figures import (
    Decision,
    EffectDecision,
    Ends,
    FigureTypes,
    Prediction,
    Ranks,
    ScoredDecision,
    figure_types,
)

RESULT_FORMAT = "observerbench.result.v1"
RESULTS_FORMAT = "observerbench.results.v1"
RESULT_FILE = "result.json"
RESULTS_FILE = "results.json"
DRAWS_FILE = "draws.json"

Decided = TypeVar("Decided", bound=Decision, covariant=True)


def read_figures(stored: Json, types: FigureTypes) -> dict[str, Any]:
    """The `prediction` and `decision` of a stored row or result."""
    return {
        "prediction": types[0].from_json(stored["prediction"]),
        "decision": types[1].from_json(stored["decision"]),
    }


@record
class ScoredRow(Record):
    """An observer's figures, or a reference's, and their bootstrap draws.

    Rows that are scored together share their draws, so a board can pair them.
    """

    observer: str
    prediction: Prediction
    decision: ScoredDecision
    loss_draws: Sequence[float] = ()
    prediction_draws: Sequence[float | None] = ()
    # One series for each of an effect decision's aims.
    target_draws: Sequence[Sequence[float]] = ()
    warnings: Sequence[str] = ()

    def with_intervals(self) -> Self:
        """The row with the intervals that its draws give."""
        decision = replace(self.decision, loss_interval=interval(self.loss_draws))
        if isinstance(decision, EffectDecision):
            parts = zip(decision.by_target, self.target_draws, strict=True)
            by_target = [replace(part, loss_interval=interval(draws)) for part, draws in parts]
            decision = replace(decision, by_target=tuple(by_target))
        prediction = replace(self.prediction, interval=interval(self.prediction_draws))
        return replace(self, prediction=prediction, decision=decision)


@record
class Difference(Record):
    """The paired intervals of one row minus another."""

    loss: Ends
    prediction: Ends


@record
class Row(Record, Generic[Decided]):
    """A row of a board. A reference has no access level and no rank."""

    OPTIONAL = ("about", "reported_as")

    observer: str
    title: str
    reference: bool = False
    access: str | None = None
    rank: Ranks = None
    about: str | None = None
    reported_as: str | None = None
    prediction: Prediction
    decision: Decided
    minus: Mapping[str, Difference] = field(default_factory=dict)
    warnings: Sequence[str] = ()


@record
class Board(Record, Generic[Decided]):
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


@record
class TaskResults(Record):
    """A task's results.json. `files` holds the SHA-256 of each file that it came from."""

    OPTIONAL = ("commitment",)

    schema_version: str = RESULTS_FORMAT
    task: str
    kind: str
    resamples: int
    commitment: str | None = None
    files: Mapping[str, str]
    boards: Sequence[Board[Decision]]

    @classmethod
    def read(cls, stored: Json, types: FigureTypes) -> Self:
        def row(found: Json) -> Row[Decision]:
            minus = {name: Difference.from_json(pair) for name, pair in found["minus"].items()}
            return Row.from_json(found, minus=minus, **read_figures(found, types))

        boards: list[Board[Decision]] = [
            Board.from_json(board, rows=tuple(map(row, board["rows"])))
            for board in stored["boards"]
        ]
        return cls.from_json(stored, boards=tuple(boards))

    def board(self, budget: int | None) -> Board[Decision]:
        """The board at a budget. A method that used 0 measurements meets the smallest."""
        boards = {board.measurement_budget: board for board in self.boards}
        return boards[min(boards, key=lambda size: size or 0) if budget == 0 else budget]


@record
class Hashes(Record):
    """The SHA-256 of what a result came from. Only a sealed one has `draws`."""

    OPTIONAL = ("draws",)

    task_files: Mapping[str, str]
    predictions: str
    card: str | None
    draws: str | None = None


@record
class Result(Record):
    """One observer's result.json. `baselines` holds the loss of each of the board's entries."""

    NESTED: ClassVar[Mapping[str, type[Record]]] = {"hashes": Hashes}
    OPTIONAL = ("commitment",)

    schema_version: str = RESULT_FORMAT
    task: str
    kind: str
    observer: str | None
    practice: bool
    commitment: str | None = None
    measurement_budget: int | None
    resamples: int
    prediction: Prediction
    decision: ScoredDecision
    baselines: Mapping[str, float | None]
    hashes: Hashes
    warnings: Sequence[str]

    @classmethod
    def read(cls, stored: Json) -> Self:
        return cls.from_json(stored, **read_figures(stored, figure_types(stored["kind"])))
