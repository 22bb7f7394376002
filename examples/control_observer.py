"""Two control observers, and a controller to try in place of the task's.

    observerbench run control_transformer --observer examples/control_observer.py:Probe --outdir a
    observerbench run control_transformer --observer examples/control_observer.py:Slope --outdir b

Probe reads every unedited state almost exactly. Slope misreads them, but knows what an edit does.
Compare their estimation errors, then their losses. Probe runs on all three control tasks; Slope
needs gradients, which the analytic one does not give.
"""

from collections.abc import Sequence
from math import fsum
from typing import Any

from observerbench.scoring.control.contract import ControlRequest
from observerbench.scoring.ridge import fit_ridge

Vector = Sequence[float]
Measurements = list[dict[str, Any]]


def dot(left: Vector, right: Vector) -> float:
    return fsum(a * b for a, b in zip(left, right, strict=True))


class Probe:
    """Ridge regression from the state to the value, and edits along its slopes."""

    def fit(self, measurements: Measurements) -> None:
        states = [row["state"] for row in measurements]
        self.predict = fit_ridge(states, [row["value"] for row in measurements], penalty=1e-4)
        size = len(states[0])
        axes = [[float(i == j) for j in range(size)] for i in range(size)]
        self.slopes = [self.predict(axis) - self.predict([0.0] * size) for axis in axes]

    def estimate(self, state: Vector) -> float:
        return self.predict(state)

    def direction(self, state: Vector) -> Vector:
        return self.slopes


class Slope:
    """Takes the value to follow its mean gradient, and edits along that."""

    def fit(self, measurements: Measurements) -> None:
        total = fsum(row["weight"] for row in measurements)
        shares = [row["weight"] / total for row in measurements]
        gradients = zip(*(row["gradient"] for row in measurements), strict=True)
        self.slopes = [dot(shares, column) for column in gradients]
        missed = [row["value"] - dot(self.slopes, row["state"]) for row in measurements]
        self.intercept = dot(shares, missed)

    def estimate(self, state: Vector) -> float:
        return self.intercept + dot(self.slopes, state)

    def direction(self, state: Vector) -> Vector:
        return self.slopes


class Cautious:
    """For --controller: never asks for more than 0.05 a step."""

    def action(self, request: ControlRequest) -> float:
        return max(-0.05, min(0.05, request.target - request.estimate))
