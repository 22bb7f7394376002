"""The kinds of task, and what each must provide. A kind is code; a task is data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..storage.files import Json
    from ..tables import Table
    from .cards import CardFormat
    from .results import Board, PredictionFigures, ScoredRow
    from .task import Task

# The module that defines each kind's `KIND`. It is imported when a task of that kind is used.
KINDS = {"safety": ".safety.kind", "effect": ".effect.kind", "control": ".control.kind"}
# The effect kind as it is where observers choose their measurements.
SEARCH = ".search.kind"

# The reference rows. An entry can't have these names, since a name starts with a letter or digit.
ORACLE = "(oracle)"
NO_ACTION = "(no action)"
PERFECT = "(perfect predictions)"
EVERY_MASK = "(every mask)"
REFERENCE_TITLES = {
    ORACLE: "Oracle",
    NO_ACTION: "Do nothing",
    PERFECT: "Perfect predictions",
    EVERY_MASK: "Measure every mask",
}
# Gives an observer's functions by name, with no memory of any earlier fold or search.
NewObserver = Callable[[], Mapping[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Kind:
    """All that the rest of `tasks` knows of a kind."""

    card: CardFormat
    # What an observer may define. A function alone stands for the first.
    functions: tuple[str, ...]
    # The classes of its figures. A decision is a `ScoredDecision`, or a union of them.
    prediction: type[PredictionFigures]
    decision: object
    # Runs an observer at a measurement budget, and returns its predictions file.
    predict: Callable[[Task, NewObserver, int | None], bytes]
    # Checks a predictions table against the task, listing every problem at once.
    read_predictions: Callable[[Task, Table], Any]
    # From what `read_predictions` gave for each observer: their rows, then the references'.
    score_rows: Callable[[Task, Mapping[str, Any], int], list[ScoredRow]]
    # Where a prediction is one number a query: the queries' IDs, and the file of such numbers.
    query_ids: Callable[[Task], list[str]] | None = None
    values_csv: Callable[[Mapping[str, float]], bytes] | None = None
    # An outside pack brings no entries, so it gets these: each a card and its predictions.
    pack_baselines: Callable[[Task], list[tuple[Json, bytes]]] = lambda task: []
    # Whether its tasks have a board for each of several numbers of measurements.
    has_budgets: bool = False
    # Where observers search: the most measurements that a table records, and rows for a result.
    recorded: Callable[[Task, Table], tuple[int, list[Json]]] | None = None
    # The last word on a task's boards, once each is ranked.
    review_boards: Callable[[Task, Sequence[Board[Any]]], Sequence[Board[Any]]] = lambda _, given: (
        given
    )
    # How far a rescored figure may be from the stored one, as a share of it.
    tolerance: float = 1e-9


def kind_named(name: str) -> Kind:
    kind: Kind = import_module(KINDS[name], __package__).KIND
    return kind


def kind_of(task: Task) -> Kind:
    kind: Kind = import_module(SEARCH if task.searches else KINDS[task.kind], __package__).KIND
    return kind
