"""The analytic system: a state (x1, x2, x1·x2), with a value and a nuisance linear in it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...storage.files import Json
from .contract import State
from .system import BINARY_INPUTS, TrueReading, dot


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
