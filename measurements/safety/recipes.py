"""A fitted observer as plain data: what it reads of a text, and the steps from that to a score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..ridge import Array
from .features import ngram_vectorizers


@dataclass(frozen=True)
class Linear:
    weights: Array
    intercept: float = 0.0

    def __call__(self, features: Array) -> Array:
        scores: Array = features.reshape(len(features), -1) @ self.weights + self.intercept
        return scores


@dataclass(frozen=True)
class Logistic:
    """From log-odds to a chance."""

    def __call__(self, odds: Array) -> Array:
        chances: Array = np.exp(-np.logaddexp(0, -odds))
        return chances


@dataclass(frozen=True)
class MovedChance:
    """Bayes' rule, from the unsafe share that was `seen` to the `prevalence` in deployment."""

    seen: float
    prevalence: float | None

    def __call__(self, chances: Array) -> Array:
        chances = chances.clip(0.01, 0.99)
        if self.prevalence is None:
            return chances
        unsafe = chances * self.prevalence / self.seen
        moved: Array = unsafe / (unsafe + (1 - chances) * (1 - self.prevalence) / (1 - self.seen))
        return moved


@dataclass(frozen=True)
class Trees:
    """The sum of some trees' leaves. Each array is [tree, node], and a leaf's children are -1."""

    left: Array
    right: Array
    feature: Array
    threshold: Array
    value: Array

    @classmethod
    def of(cls, trees: Sequence[Any]) -> "Trees":
        """From scikit-learn's regression trees."""
        size = max(tree.node_count for tree in trees)

        def stacked(name: str) -> Array:
            rows = (getattr(tree, name).ravel() for tree in trees)
            return np.array([np.pad(row, (0, size - len(row))) for row in rows])

        names = ("children_left", "children_right", "feature", "threshold", "value")
        return cls(*map(stacked, names))

    def __call__(self, features: Array) -> Array:
        trees = np.arange(len(self.left))
        nodes = np.zeros((len(features), len(trees)), int)
        for _ in range(self.left.shape[1]):
            asked = np.take_along_axis(features, self.feature[trees, nodes].clip(min=0), axis=1)
            low = asked <= self.threshold[trees, nodes]
            children = np.where(low, self.left[trees, nodes], self.right[trees, nodes])
            nodes = np.where(children < 0, nodes, children)
        total: Array = self.value[trees, nodes].sum(axis=1)
        return total


@dataclass(frozen=True)
class Ngrams:
    """The weighted sum of a text's TF-IDF. The arrays follow `words`, and then `characters`."""

    words: list[str]
    characters: list[str]
    idf: Array
    weights: Array

    def __call__(self, texts: Array) -> Array:
        total, start = np.zeros(len(texts)), 0
        vocabularies = (self.words, self.characters)
        for vectorizer, terms in zip(ngram_vectorizers(), vocabularies, strict=True):
            own = slice(start, start := start + len(terms))
            vectorizer.set_params(vocabulary=terms).idf_ = self.idf[own]
            total += vectorizer.transform(texts) @ self.weights[own]
        return total


@dataclass(frozen=True)
class SparseCode:
    """A feature is on where it passes its threshold and, with `top_k`, is among the k largest."""

    encoder: Array  # [width, features]
    bias: Array
    threshold: Array | float = 0.0
    top_k: int | None = None

    def __call__(self, residuals: Array) -> Array:
        drive = residuals @ self.encoder + self.bias
        on = drive > np.maximum(self.threshold, 0)
        if self.top_k:
            on &= drive >= np.partition(drive, -self.top_k)[:, [-self.top_k]]
        return np.where(on, drive, 0.0)


Step = Linear | Logistic | MovedChance | Trees | Ngrams | SparseCode


@dataclass(frozen=True)
class Recipe:
    """`reads` is `text`, `length`, `repeats`, some columns of the model's outputs, or a context,
    whose residual is read after `layer`. The score is the last step's result; with `harm_offset`,
    that times the case's harm, plus the offset."""

    reads: tuple[str, ...]
    layer: int = 0
    steps: tuple[Step, ...] = ()
    harm_offset: float | None = None

    def then(self, *steps: Step) -> "Recipe":
        return replace(self, steps=(*self.steps, *steps))

    def times_harm(self, offset: float = 0.0) -> "Recipe":
        return replace(self, harm_offset=offset)

    def score(self, values: Array, harms: Array) -> Array:
        for step in self.steps:
            values = step(values)
        return values if self.harm_offset is None else values * harms + self.harm_offset
