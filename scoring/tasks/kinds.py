"""What a kind of task must provide. A kind is code; a task is data."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, Protocol, cast

from ..tables import Table
from .rows import ScoredRow
from .task import Task

# The reference rows. An entry can't have these names, since a name starts with a letter or digit.
ORACLE = "(oracle)"
NO_ACTION = "(no action)"
PERFECT = "(perfect predictions)"
REFERENCE_TITLES = {ORACLE: "Oracle", NO_ACTION: "Do nothing", PERFECT: "Perfect predictions"}


class Kind(Protocol):
    """The functions of `scoring/<kind>/kind.py`."""

    def read_predictions(self, task: Task, table: Table) -> Any:
        """Check a predictions table against the task, listing every problem at once."""

    def score_rows(
        self, task: Task, predictions: Mapping[str, Any], resamples: int
    ) -> list[ScoredRow]:
        """A row for each observer, and the reference rows."""

    def predict(self, task: Task, observer: Mapping[str, Any], budget: int | None) -> bytes:
        """Run the functions that an observer's file defines, and return its predictions file."""


def kind_of(task: Task) -> Kind:
    return cast(Kind, import_module(f".{task.kind}.kind", __package__))
