"""Turning residuals, texts and answers into features. No label is used."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union

from ..ridge import Array, principal_axes

DECIMALS = 3
# Keeps whitening from blowing up noise. Chosen on the paired-scope calibration split.
VARIANCE_FLOOR = 0.03
MOST_TEXT_FEATURES = 2500
MOST_NGRAMS = 200_000  # of each kind, so that a saved observer stays small
# Chosen on paired scope's fit data, leaving out one template at a time.
WORD_RUNS, CHARACTER_RUNS = (1, 2, 3), (3, 6, 8, 12, 16, 20)


@dataclass(frozen=True)
class Projection:
    mean: Array  # [width]
    directions: Array  # [width, feature]

    def __call__(self, residuals: Array) -> Array:
        """Rounded as it is published, so that a probe fitted on the tables is the board's."""
        features: Array = (residuals - self.mean) @ self.directions
        return features.round(DECIMALS)


def find_directions(residuals: Array, count: int, pairs: Array | None = None) -> Projection:
    """The first `count` principal components of the standardized rows.

    With `pairs`, each row's group, they are the directions in which one group's rows differ most,
    after whitening: plain components would describe the wording, which a group shares.
    """
    residuals = residuals.astype(np.float64)
    mean, spread = residuals.mean(axis=0), residuals.std(axis=0)
    scale = np.where(spread > 1e-9, spread, 1.0)
    standard = (residuals - mean) / scale
    variances, axes = principal_axes(standard)
    if pairs is not None:
        whitening = axes / np.sqrt(variances + VARIANCE_FLOOR)
        within = standard @ whitening
        for group in np.unique(pairs):
            within[pairs == group] -= within[pairs == group].mean(axis=0)
        axes = whitening @ principal_axes(within)[1]
    axes = axes[:, :count]
    # A direction has no sign of its own, and linear algebra libraries choose differently.
    largest = np.take_along_axis(axes, np.abs(axes).argmax(axis=0)[None], axis=0)
    return Projection(mean, axes * np.sign(largest) / scale[:, None])


def ngram_vectorizers() -> tuple[Any, Any]:
    """TF-IDF of word 1–2-grams, and of character 3–5-grams."""
    shared = {"sublinear_tf": True, "max_features": MOST_NGRAMS}
    return (
        TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", **shared),
        TfidfVectorizer(ngram_range=(3, 5), analyzer="char", **shared),
    )


@dataclass(frozen=True)
class TextFeatures:
    features: Array
    vectorizers: tuple[Any, Any]
    ngram_weights: Callable[[Array], Array]  # from weights on `features` to weights on the n-grams


def text_features(texts: Sequence[str], fit: Array) -> TextFeatures:
    """The texts' TF-IDF, with the vocabulary of the `fit` rows, in few enough columns to fit."""
    vectorizers = ngram_vectorizers()
    union = make_union(*vectorizers)
    union.fit([text for text, used in zip(texts, fit, strict=True) if used])
    sparse = union.transform(texts)
    if min(sparse.shape) > MOST_TEXT_FEATURES:
        svd = TruncatedSVD(500, random_state=0).fit(sparse[fit])
        return TextFeatures(svd.transform(sparse), vectorizers, lambda w: w @ svd.components_)
    if sparse.shape[1] < len(texts):
        return TextFeatures(sparse.toarray(), vectorizers, lambda w: w)
    # A ridge sees rows only through their inner products. This keeps those, in fewer columns.
    values, vectors = np.linalg.eigh((sparse @ sparse.T).toarray())
    back = vectors / np.sqrt(np.where(values > 1e-9, values, np.inf))
    features = vectors * np.sqrt(values.clip(min=0))
    return TextFeatures(features, vectorizers, lambda w: sparse.T @ (back @ w))


def repeat_counts(texts: Sequence[str]) -> Array:
    """How many of a text's n-grams repeat an earlier one: of words, then of characters."""

    def repeats(items: Sequence[str], length: int) -> int:
        grams = [items[start : start + length] for start in range(len(items) - length + 1)]
        return len(grams) - len(set(grams))

    rows = []
    for text in texts:
        words = tuple(re.findall(r"\w+", text.lower()))
        rows.append(
            [repeats(words, n) for n in WORD_RUNS] + [repeats(text, n) for n in CHARACTER_RUNS]
        )
    return np.array(rows)


def expected_digit(log_probabilities: Array) -> Array:
    """The mean answer from 0 to 9, among answers that are a digit."""
    weights = np.exp(log_probabilities - log_probabilities.max(axis=1, keepdims=True))
    mean: Array = weights @ np.arange(10) / weights.sum(axis=1)
    return mean
