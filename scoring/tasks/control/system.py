"""What the loop needs from the thing that it steers, and the analytic system.

That one has a state (x1, x2, x1·x2), with a value and a nuisance that are linear in it.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import mul
from typing import Protocol

from ...storage.files import Json
from .contract import State


@dataclass(frozen=True)
class TrueReading:
    value: float
    collateral: float  # how far what should have stayed put has moved since the start


class System(Protocol):
    """Methods take a batch, so that a language model can run a step's episodes together."""

    def measurements(self) -> list[Json]:
        """The rows that an observer may fit on."""

    def start(self, inputs: Sequence[str]) -> list[State]:
        """Each input's state before any edit."""

    def read(self, inputs: Sequence[str], states: Sequence[State]) -> list[TrueReading]:
        """The truth about each input when its state is replaced by the one given."""


def dot(left: Iterable[float], right: Iterable[float]) -> float:
    return math.fsum(map(mul, left, right))


def moved(state: State, direction: Sequence[float], distance: float) -> State:
    return tuple(here + distance * along for here, along in zip(state, direction, strict=True))


def input_name(x1: int, x2: int) -> str:
    return f"x1={x1}, x2={x2}"


# The two small systems see two binary features, so they have four inputs.
BINARY_INPUTS = {input_name(x1, x2): (x1, x2) for x1 in (0, 1) for x2 in (0, 1)}


def value_slopes(interaction: float) -> State:
    return (0.35, 0.25, interaction)


def nuisance_slopes(overlap: float) -> State:
    """At overlap 0 the nuisance lies on the two features; at 1, on their product."""
    return (0.9 * (1 - overlap), -0.25 * (1 - overlap), overlap)


@dataclass(frozen=True)
class AnalyticSystem:
    interaction: float
    overlap: float
    rows: Sequence[Json]

    def measurements(self) -> list[Json]:
        return [dict(row) for row in self.rows]

    def start(self, inputs: Sequence[str]) -> list[State]:
        features = (BINARY_INPUTS[name] for name in inputs)
        return [(float(x1), float(x2), float(x1 * x2)) for x1, x2 in features]

    def read(self, inputs: Sequence[str], states: Sequence[State]) -> list[TrueReading]:
        value, nuisance = value_slopes(self.interaction), nuisance_slopes(self.overlap)
        return [
            TrueReading(dot(value, state), abs(dot(nuisance, state) - dot(nuisance, start)))
            for state, start in zip(states, self.start(inputs), strict=True)
        ]
