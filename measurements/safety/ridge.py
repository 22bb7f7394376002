"""Ridge regression in numpy, so that tasks without a model need no `measure` extra."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

PENALTIES = (0.01, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4, 1e5)


@dataclass(frozen=True)
class Ridge:
    weights: Array
    intercept: float
    penalty: float

    def predict(self, features: Array) -> Array:
        predicted: Array = features @ self.weights + self.intercept
        return predicted


@dataclass(frozen=True)
class Tuned:
    """A ridge refitted on fit and calibration rows, and how it did on the second before that."""

    ridge: Ridge
    calibration_error: float
    calibration_scores: Array


def fit_ridges(
    features: Array, target: Array, penalties: Sequence[float], *, standardize: bool = True
) -> list[Ridge]:
    """For each penalty, the least of summed squared error + penalty · |w|². Free intercept."""
    features, target = features.astype(np.float64), target.astype(np.float64)
    mean, spread = features.mean(axis=0), features.std(axis=0)
    scale = np.where(spread > 1e-9, spread, 1.0) if standardize else np.ones_like(mean)
    x, y = (features - mean) / scale, target - target.mean()
    wide = x.shape[1] > x.shape[0]  # then the system over rows is the smaller one
    values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    rotated = vectors.T @ (y if wide else x.T @ y)
    ridges = []
    for penalty in penalties:
        solution = vectors @ (rotated / (values.clip(min=0) + penalty))
        weights = (x.T @ solution if wide else solution) / scale
        ridges.append(Ridge(weights, float(target.mean() - mean @ weights), penalty))
    return ridges


def tune_ridge(
    features: Array, target: Array, fit: Array, calibration: Array, *, standardize: bool = True
) -> Tuned:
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
    return Tuned(ridge, errors[best], scores[best])
