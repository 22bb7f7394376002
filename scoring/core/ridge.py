"""Ridge regression on the standard library, with the same digits on every platform."""

import math
from collections.abc import Callable, Sequence
from operator import mul


def fit_ridge(
    features: Sequence[Sequence[float]], values: Sequence[float], penalty: float = 1e-6
) -> Callable[[Sequence[float]], float]:
    """Minimise squared error plus `penalty` times the squared weights; the intercept is free.

    It needs only the standard library, so an observer that uses it starts quickly in a browser.

    Args:
        features: A row of numbers for each example.
        values: What to predict for each row.
        penalty: How much the squared weights count. It must be above 0.

    Returns:
        The function that predicts a value from one row of features.

    Example:
        >>> predict = fit_ridge([[0], [1], [2]], [1, 3, 5])
        >>> round(predict([3]), 3)
        7.0
    """
    if not len(features) or len(features) != len(values) or not penalty > 0:
        raise ValueError(
            f"fit_ridge needs a value for each row and a penalty above 0; it got {len(features)} "
            f"rows, {len(values)} values and penalty {penalty}"
        )
    columns = list(zip(*features, strict=True))
    if not columns:
        raise ValueError("fit_ridge got rows with no features; check the columns that you picked")
    means = [math.fsum(column) / len(values) for column in columns]
    centred = [[x - mean for x in column] for column, mean in zip(columns, means, strict=True)]
    mean_value = math.fsum(values) / len(values)
    residuals = [value - mean_value for value in values]
    gram = [[_dot(row, other) for other in centred[: i + 1]] for i, row in enumerate(centred)]
    weights = _solve(gram, penalty, [_dot(column, residuals) for column in centred])
    intercept = mean_value - _dot(weights, means)

    def predict(row: Sequence[float]) -> float:
        if len(row) != len(weights):
            raise ValueError(f"the fit has {len(weights)} features, but this row has {len(row)}")
        return intercept + _dot(weights, row)

    return predict


def _dot(first: Sequence[float], second: Sequence[float]) -> float:
    return math.fsum(map(mul, first, second))


def _solve(lower_half: list[list[float]], penalty: float, right: list[float]) -> list[float]:
    """Solve (G + penalty I) w = right by Cholesky factorisation."""
    factor: list[list[float]] = []
    for row in lower_half:
        new: list[float] = []
        for entry, earlier in zip(row, factor, strict=False):
            new.append((entry - _dot(new, earlier)) / earlier[-1])
        # In exact arithmetic no pivot is below the penalty.
        factor.append([*new, math.sqrt(max(penalty, row[-1] + penalty - _dot(new, new)))])
    weights: list[float] = []
    for row, entry in zip(factor, right, strict=True):
        weights.append((entry - _dot(row, weights)) / row[-1])
    for i in reversed(range(len(weights))):
        later = [row[i] for row in factor[i + 1 :]]
        weights[i] = (weights[i] - _dot(later, weights[i + 1 :])) / factor[i][i]
    return weights
