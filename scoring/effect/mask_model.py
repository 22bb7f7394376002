"""A Bayesian regression on a mask's components and their pairs, updated a measurement at a time."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

Floats = np.ndarray

# The most components whose every setting a `Block` holds.
MOST_FREE = 13


class MaskModel:
    """Its weights are an intercept, then the upper triangle of a matrix W; a mask's bits x have
    the value intercept + x W x. A diagonal entry is a component's own weight.

    The prior's variances are 1 for a component and `pairs` for a pair, times a scale that is
    estimated from the errors so far. `noise` is the variance of what pairs can't express.
    """

    def __init__(self, singles: Sequence[float], intercept: float, pairs: float, noise: float):
        self.width, self.noise = len(singles), noise
        self._first, self._second = np.triu_indices(self.width)
        own = np.append(False, self._first == self._second)
        self.weights = np.zeros(len(own))
        self.weights[own] = singles
        # The weights' covariance is root @ root.T, so that a draw needs no factorisation.
        self.root = np.diag(np.sqrt(np.append(intercept, np.where(own, 1.0, pairs)[1:])))
        self._seen, self._surprise = 0, 0.0

    @property
    def scale(self) -> float:
        return math.sqrt(self._surprise / self._seen) if self._seen else 1.0

    def learn(self, bits: Floats, value: float) -> None:
        """Potter's update of the square root."""
        terms = self.terms(bits)
        through = terms @ self.root
        variance = through @ through + self.noise
        error, gain = value - terms @ self.weights, self.root @ through / variance
        self.weights += gain * error
        self.root -= gain[:, None] * (through / (1 + math.sqrt(self.noise / variance)))
        self._seen += 1
        self._surprise += error * error / variance

    def terms(self, bits: Floats) -> Floats:
        """What each weight multiplies, for one mask or for rows of them."""
        terms = np.ones((*bits.shape[:-1], len(self.weights)))
        terms[..., 1:] = bits[..., self._first] * bits[..., self._second]
        return terms

    def matrix(self, weights: Floats) -> Floats:
        square = np.zeros((self.width, self.width))
        square[self._first, self._second] = weights[1:]
        return square

    def means(self, bits: Floats) -> Floats:
        return np.asarray(self.weights[0] + _quadratic(bits, self.matrix(self.weights)))

    def variances(self, bits: Floats) -> Floats:
        through = self.terms(bits) @ self.root
        return np.asarray(self.scale**2 * ((through * through).sum(axis=1) + self.noise))

    def draw(self, random: np.random.Generator, reach: float) -> Floats:
        """Weights that the measurements allow. `reach` 1 is the posterior, and 0 its mean."""
        steps = self.root @ random.standard_normal(len(self.weights))
        return np.asarray(self.weights + reach * self.scale * steps)


class Block:
    """Every setting of the `free` components, with the others as `around` has them.

    Each is a row of `left` plus a row of `right`, so a model's values take one small product.
    """

    def __init__(self, around: Floats, free: Sequence[int]) -> None:
        self._free, halves = list(free), np.array_split(np.array(free), 2)
        self._held = around.copy()
        self._held[self._free] = 0
        self._left, self._right = (
            _settings(len(half)) @ np.eye(len(around))[half] for half in halves
        )
        self._left += self._held
        self._values = np.zeros(len(around))
        self._values[self._free] = 2.0 ** np.arange(len(free))[::-1]

    def values(self, model: MaskModel, weights: Floats) -> Floats:
        square, left, right = model.matrix(weights), self._left, self._right
        values = left @ (square + square.T) @ right.T
        values += (weights[0] + _quadratic(left, square))[:, None]
        values += _quadratic(right, square)
        return np.asarray(values.ravel())

    def mask(self, place: int) -> Floats:
        left, right = divmod(place, len(self._right))
        return np.asarray(self._left[left] + self._right[right])

    def places(self, bits: Floats) -> Floats:
        """Where these masks stand among the values, for those that are in the block."""
        inside = (bits * (self._values == 0) == self._held).all(axis=1)
        return np.asarray((bits[inside] @ self._values).astype(np.intp))


def expected_miss(gap: Floats, spread: Floats) -> Floats:
    """The mean size of a normal variable with mean `gap`, to within 0.2% of its `spread`."""
    gap, spread = np.abs(gap), np.maximum(spread, 1e-9)
    steps = np.minimum(gap / spread, 6)
    return np.asarray(gap + 0.7979 * spread * np.exp(steps * (-1.247 - 0.317 * steps)))


def _quadratic(bits: Floats, square: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", bits @ square, bits))


@cache
def _settings(count: int) -> Floats:
    """Every row of this many bits, counting up."""
    return (np.arange(2**count)[:, None] >> np.arange(count)[::-1] & 1).astype(float)
