"""Logistic regression, which turns scores into the chance that a case is unsafe."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
_RIDGE = 0.25


@dataclass(frozen=True)
class Logistic:
    """Log-odds of `intercept + features @ slopes`, and the log-likelihood that they reach."""

    intercept: float
    slopes: Floats
    likelihood: float


def fit_logistic(features: Floats, unsafe: np.ndarray, weight: Floats) -> Logistic:
    """Newton's method, with a light ridge on standardised features. Rows with NaN are left out."""
    complete = ~np.isnan(features).any(axis=1)
    features, labels, weight = features[complete], unsafe[complete], weight[complete]
    if labels.all() or not labels.any():
        return Logistic(0.0, np.zeros(features.shape[1]), -math.inf)
    centre, scale = features.mean(axis=0), features.std(axis=0)
    scale[scale == 0] = 1
    design = np.column_stack((np.ones(len(labels)), (features - centre) / scale))
    ridge = np.diag([1e-6] + [_RIDGE] * len(scale))
    beta = np.zeros(design.shape[1])
    for _ in range(30):
        risk = sigmoid(design @ beta)
        curvature = (design.T * (weight * risk * (1 - risk))) @ design + ridge
        step = np.linalg.solve(curvature, design.T @ (weight * (labels - risk)) - ridge @ beta)
        beta += step / max(1.0, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-3:
            break
    odds = design @ beta
    mean = -(weight @ np.logaddexp(0, np.where(labels, -odds, odds))) / weight.sum()
    slopes = beta[1:] / scale
    return Logistic(float(beta[0] - slopes @ centre), slopes, float(mean * complete.size))


def sigmoid(odds: Floats) -> Floats:
    return np.asarray((1 + np.tanh(odds / 2)) / 2)
