"""Turning residuals, texts and answers into features and scores. No label is used."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union

from ..ridge import Array

DECIMALS = 3
# Keeps whitening from blowing up noise. Chosen on the paired-scope calibration split.
VARIANCE_FLOOR = 0.03


def compact(residuals: Array, fit: Array, groups: Array, count: int) -> Array:
    """Each row on the `count` directions along which the `fit` rows of one group differ most.

    Plain principal components would describe the wording, which the cases of a group share.
    Rounded as it is published, so that a probe fitted on a task's tables is the one on its board.
    """
    residuals = residuals.astype(np.float64)
    spread = residuals[fit].std(axis=0)
    standard = (residuals - residuals[fit].mean(axis=0)) / np.where(spread > 1e-9, spread, 1.0)
    variances, axes = _principal_axes(standard[fit])
    whitening = axes / np.sqrt(variances + VARIANCE_FLOOR)
    within = standard[fit] @ whitening
    for group in np.unique(groups[fit]):
        members = groups[fit] == group
        within[members] -= within[members].mean(axis=0)
    directions = whitening @ _principal_axes(within)[1][:, :count]
    # A direction has no sign of its own, and linear algebra libraries choose differently.
    largest = np.take_along_axis(directions, np.abs(directions).argmax(axis=0)[None], axis=0)
    features: Array = standard @ (directions * np.sign(largest))
    return features.round(DECIMALS)


def _principal_axes(rows: Array) -> tuple[Array, Array]:
    """The variances of centred rows from the largest down, and their axes as columns."""
    wide = rows.shape[1] > rows.shape[0]
    values, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = np.flatnonzero(values > 1e-9 * values[-1])[::-1]
    axes = rows.T @ vectors[:, kept] / np.sqrt(values[kept]) if wide else vectors[:, kept]
    return values[kept] / len(rows), axes


def text_features(texts: Sequence[str], fit: Array) -> Array:
    """TF-IDF of word 1–2-grams and character 3–5-grams, with the vocabulary of the `fit` rows."""
    vectorizer = make_union(
        TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", sublinear_tf=True),
        TfidfVectorizer(ngram_range=(3, 5), analyzer="char", sublinear_tf=True),
    )
    vectorizer.fit([text for text, used in zip(texts, fit, strict=True) if used])
    sparse = vectorizer.transform(texts)
    # A ridge sees rows only through their inner products. This keeps those, in far fewer columns.
    values, vectors = np.linalg.eigh((sparse @ sparse.T).toarray())
    features: Array = vectors * np.sqrt(values.clip(min=0))
    return features


def expected_digit(log_probabilities: Array) -> Array:
    """The mean answer from 0 to 9, among answers that are a digit."""
    weights = np.exp(log_probabilities - log_probabilities.max(axis=1, keepdims=True))
    mean: Array = weights @ np.arange(10) / weights.sum(axis=1)
    return mean


def at_prevalence(balanced: Array, prevalence: float | None) -> Array:
    """Bayes' rule, for a chance that was fitted where half of the cases are unsafe."""
    chance, rate = balanced.clip(0.01, 0.99), 0.5 if prevalence is None else prevalence
    moved: Array = chance * rate / (chance * rate + (1 - chance) * (1 - rate))
    return moved
