"""The control baselines: ways to fit an affine reading of the state, and pairs of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...scoring.storage.files import Json
from ...scoring.tasks.cards import make_card
from ...scoring.tasks.control.contract import State
from ..ridge import fit_ridges

Array = NDArray[np.float64]
Rows = Sequence[Json]
PENALTIES = tuple(10.0**power for power in range(-2, 7))


@dataclass(frozen=True)
class Affine:
    intercept: float
    slopes: Array


@dataclass(frozen=True)
class Method:
    """A way to fit. Its intercept and slopes make an estimate; its slopes alone, a direction."""

    name: str
    title: str
    description: str
    weakness: str
    fit: Callable[[Rows], Affine]


@dataclass
class Baseline:
    estimator: Method
    director: Method
    _fitted: list[Affine] = field(default_factory=list)

    def fit(self, measurements: Rows) -> None:
        self._fitted = [self.estimator.fit(measurements), self.director.fit(measurements)]

    def estimate(self, state: State) -> float:
        return self._fitted[0].intercept + float(self._fitted[0].slopes @ state)

    def direction(self, state: State) -> Sequence[float]:
        return list(self._fitted[1].slopes)

    @property
    def card(self) -> Json:
        reads, edits = self.estimator, self.director
        if reads == edits:
            name, title, fit = (
                reads.name,
                reads.title,
                f"{reads.description} Edits along its slopes.",
            )
        else:
            name = f"{reads.name}-along-{edits.name}"
            title = f"{reads.title}, {edits.title.lower()} direction"
            fit = f"Estimate: {reads.description} Direction: {edits.description}"
        return make_card(
            "control",
            name,
            title=title,
            family="affine estimate, fixed direction",
            access="internals",
            reads="The state that the loop edits.",
            fit=fit,
            implementation="observerbench.measurements.control.baselines",
            failure_modes=dict.fromkeys([reads.weakness, edits.weakness]),
        )


def column(rows: Rows, name: str) -> Array:
    return np.array([row[name] for row in rows], dtype=np.float64)


def ridge(inputs: Array, outputs: Array, weights: Array, penalty: float) -> Affine:
    """Least weighted squared error plus penalty · |slopes|². The intercept is free."""
    (fitted,) = fit_ridges(inputs, outputs, [penalty], standardize=False, row_weights=weights)
    return Affine(fitted.intercept, fitted.weights)


def tuned_ridge(inputs: Array, outputs: Array, weights: Array) -> Affine:
    """Ridge at the penalty with the least leave-one-out error on the measurements."""
    from sklearn.linear_model import RidgeCV

    fitted = RidgeCV(alphas=PENALTIES).fit(inputs, outputs, sample_weight=weights)
    return Affine(float(fitted.intercept_), fitted.coef_)


def on_coordinates(count: int) -> Callable[[Rows], Affine]:
    def fit(rows: Rows) -> Affine:
        states = column(rows, "state")
        fitted = ridge(states[:, :count], column(rows, "value"), column(rows, "weight"), 1e-6)
        return Affine(fitted.intercept, np.pad(fitted.slopes, (0, states.shape[1] - count)))

    return fit


def through_probes(count: int) -> Callable[[Rows], Affine]:
    """Decode the first `count` of x1, x2 and their product, then regress the value on those."""

    def fit(rows: Rows) -> Affine:
        states, weights = column(rows, "state"), column(rows, "weight")
        x1, x2 = column(rows, "x1"), column(rows, "x2")
        probes = [ridge(states, feature, weights, 1e-4) for feature in (x1, x2, x1 * x2)[:count]]
        slopes = np.stack([probe.slopes for probe in probes], axis=1)  # (state, probe)
        intercepts = np.array([probe.intercept for probe in probes])
        top = ridge(states @ slopes + intercepts, column(rows, "value"), weights, 1e-4)
        return Affine(top.intercept + float(intercepts @ top.slopes), slopes @ top.slopes)

    return fit


def ridge_probe(rows: Rows) -> Affine:
    return tuned_ridge(column(rows, "state"), column(rows, "value"), column(rows, "weight"))


def difference_of_means(rows: Rows) -> Affine:
    states, values, weights = (column(rows, name) for name in ("state", "value", "weight"))
    high = values > np.median(values)
    line = states[high].mean(axis=0) - states[~high].mean(axis=0)
    along = ridge((states @ line)[:, None], values, weights, 1e-6)
    return Affine(along.intercept, along.slopes[0] * line)


def mean_gradient(rows: Rows) -> Affine:
    states, values, weights = (column(rows, name) for name in ("state", "value", "weight"))
    slopes = np.average(column(rows, "gradient"), axis=0, weights=weights)
    return Affine(float(np.average(values - states @ slopes, weights=weights)), slopes)


def gradient_matched(rows: Rows) -> Affine:
    """A probe that may only add slopes at right angles to the mean gradient."""
    states, values, weights = (column(rows, name) for name in ("state", "value", "weight"))
    gradient = mean_gradient(rows).slopes
    across = states - np.outer(states @ gradient, gradient) / (gradient @ gradient)
    rest = tuned_ridge(across, values - states @ gradient, weights)
    return Affine(rest.intercept, gradient + rest.slopes)


_NO_INTERACTION = "Leaves out the product of the two features."
_ONLY_UNEDITED = "Fitted on unedited states, so its slope along an edit may not be the model's."

FIRST_ORDER = Method(
    "first-order", "First order", "Ridge on x1 and x2.", _NO_INTERACTION, on_coordinates(2)
)
LIFTED = Method(
    "lifted",
    "Lifted",
    "Ridge on x1, x2 and their product.",
    "Edits the product, which costs most when the nuisance lies there.",
    on_coordinates(3),
)
FIRST_ORDER_PROBES = Method(
    "first-order",
    "First order",
    "Ridge probes decode x1 and x2; a second ridge maps them to the value.",
    _NO_INTERACTION,
    through_probes(2),
)
LIFTED_PROBES = Method(
    "lifted",
    "Lifted",
    "Ridge probes decode x1, x2 and their product; a second ridge maps them to the value.",
    _ONLY_UNEDITED,
    through_probes(3),
)
RIDGE_PROBE = Method(
    "ridge-probe",
    "Ridge probe",
    "Ridge from the state to the value, its penalty chosen by leave-one-out error.",
    _ONLY_UNEDITED,
    ridge_probe,
)
DIFFERENCE_OF_MEANS = Method(
    "difference-of-means",
    "Difference of means",
    "The mean state above the median value minus the mean state below it, scaled to the value.",
    _ONLY_UNEDITED,
    difference_of_means,
)
GRADIENT = Method(
    "gradient",
    "Gradient",
    "The value's mean gradient on the measurements, through their mean value.",
    "One gradient serves every input, and misses what reaches the value by other routes.",
    mean_gradient,
)
MATCHED_PROBE = Method(
    "matched-probe",
    "Matched probe",
    "A ridge probe whose slope along the mean gradient is held at the gradient's own.",
    "Matches the model's slope near unedited states only.",
    gradient_matched,
)
