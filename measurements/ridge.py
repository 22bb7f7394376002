"""Ridge regression in numpy, so that tasks without a model need no `measure` extra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

PENALTIES = (0.01, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4, 1e5)


@dataclass(frozen=True)
class RidgeFit:
    weights: Array
    intercept: float
    penalty: float

    def predict(self, features: Array) -> Array:
        predicted: Array = features @ self.weights + self.intercept
        return predicted


@dataclass(frozen=True)
class TunedRidge:
    """A ridge refitted on all the known rows, and its error on those held out before that."""

    ridge: RidgeFit
    calibration_error: float
    cross_validated: bool = False


def fit_ridges(
    features: Array,
    target: Array,
    penalties: Sequence[float],
    *,
    standardize: bool = True,
    row_weights: Array | None = None,
) -> list[RidgeFit]:
    """For each penalty, the least of summed squared error + penalty · |w|². Free intercept."""
    features, target = features.astype(np.float64), target.astype(np.float64)
    counts = np.ones(len(target)) if row_weights is None else row_weights
    mean, level = np.average(features, axis=0, weights=counts), np.average(target, weights=counts)
    spread = features.std(axis=0)
    scale = np.where(spread > 1e-9, spread, 1.0) if standardize else np.ones_like(mean)
    root = np.sqrt(counts)
    left, singular, right = np.linalg.svd((features - mean) / scale * root[:, None], False)
    rotated = left.T @ ((target - level) * root)
    ridges = []
    for penalty in penalties:
        weights = right.T @ (singular / (singular**2 + penalty) * rotated) / scale
        ridges.append(RidgeFit(weights, float(level - mean @ weights), penalty))
    return ridges


def tune_ridge(
    features: Array, target: Array, fit: Array, calibration: Array, *, standardize: bool = True
) -> TunedRidge:
    """Choose the penalty by squared error on the calibration rows. Both arguments are row masks.

    Squared error uses every row, where a loss at a small budget would rest on a handful.
    """
    candidates = fit_ridges(features[fit], target[fit], PENALTIES, standardize=standardize)
    scores = [ridge.predict(features[calibration]) for ridge in candidates]
    errors = [float(np.mean((found - target[calibration]) ** 2)) for found in scores]
    best = int(np.argmin(errors))
    known = fit | calibration
    (ridge,) = fit_ridges(
        features[known], target[known], [PENALTIES[best]], standardize=standardize
    )
    return TunedRidge(ridge, errors[best])


def cross_tune_ridge(
    features: Array,
    target: Array,
    parts: Array,
    *,
    standardize: bool = True,
    refit: Callable[[Array], Array] | None = None,
) -> TunedRidge:
    """Choose the penalty by cross-validation. `parts` numbers the known rows' parts from 1, and is
    0 for the other rows. `refit` makes the features anew from the rows of a mask."""
    known, errors = parts > 0, np.zeros(len(PENALTIES))
    for part in np.unique(parts[known]):
        held, fit = parts == part, known & (parts != part)
        own = refit(fit) if refit else features
        ridges = _quick_ridges(own[fit], target[fit], standardize)
        errors += [np.sum((ridge.predict(own[held]) - target[held]) ** 2) for ridge in ridges]
    best = int(np.argmin(errors))
    ridge = _quick_ridges(features[known], target[known], standardize)[best]
    return TunedRidge(ridge, float(errors[best] / known.sum()), cross_validated=True)


def _quick_ridges(features: Array, target: Array, standardize: bool) -> list[RidgeFit]:
    """What `fit_ridges` gives for PENALTIES, from the smaller of the two Gram matrices."""
    features = features.astype(np.float64)
    mean, level, spread = features.mean(axis=0), target.mean(), features.std(axis=0)
    scale = np.where(spread > 1e-9, spread, 1.0) if standardize else 1.0
    rows = (features - mean) / scale
    variances, axes = principal_axes(rows)
    rotated = (target - level) @ rows @ axes
    ridges = []
    for penalty in PENALTIES:
        weights = axes @ (rotated / (len(rows) * variances + penalty)) / scale
        ridges.append(RidgeFit(weights, float(level - mean @ weights), penalty))
    return ridges


def principal_axes(rows: Array) -> tuple[Array, Array]:
    """The variances of centred rows from the largest down, and their axes as columns."""
    wide = rows.shape[1] > rows.shape[0]
    values, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = np.flatnonzero(values > 1e-9 * values[-1])[::-1]
    axes = rows.T @ vectors[:, kept] / np.sqrt(values[kept]) if wide else vectors[:, kept]
    return values[kept] / len(rows), axes
