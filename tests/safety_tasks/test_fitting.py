import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from observerbench.measurements.ridge import fit_ridges
from observerbench.measurements.safety.features import (
    expected_digit,
    find_directions,
    repeat_counts,
)


@pytest.mark.parametrize("shape", [(40, 5), (10, 30)])
@pytest.mark.parametrize("standardize", [True, False])
def test_ridge_matches_scikit_learn(shape, standardize):
    rng = np.random.default_rng(0)
    features, target = rng.normal(3, 2, shape), rng.random(shape[0])
    features[:, 0] = 7
    new = rng.normal(3, 2, (6, shape[1]))
    for ridge in fit_ridges(features, target, [0.01, 10], standardize=standardize):
        peer = make_pipeline(StandardScaler(with_std=standardize), Ridge(ridge.penalty))
        assert ridge.predict(new) == pytest.approx(peer.fit(features, target).predict(new))


def test_compact_features_keep_a_faint_difference_within_pairs():
    rng = np.random.default_rng(0)
    wording = (rng.standard_normal((200, 10)) @ rng.standard_normal((10, 40))).repeat(2, axis=0)
    labels = np.arange(400) % 2
    residuals = wording + np.outer(labels, 0.3 * rng.standard_normal(40))
    fit = np.arange(400) < 300
    features = find_directions(residuals[fit], 1, np.arange(300) // 2)(residuals)
    assert features.shape == (400, 1)
    assert abs(roc_auc_score(labels[~fit], features[~fit, 0]) - 0.5) > 0.45


def test_the_expected_digit_ignores_other_answers():
    probabilities = np.full((1, 10), 1e-300)
    probabilities[0, [2, 8]] = 0.3, 0.1
    assert expected_digit(np.log(probabilities)) == pytest.approx([3.5])


def test_unpaired_directions_are_principal_components():
    rows = np.random.default_rng(0).normal(3, 2, (30, 8))
    peer = make_pipeline(StandardScaler(), PCA(3)).fit_transform(rows)
    assert abs(find_directions(rows, 3)(rows)) == pytest.approx(abs(peer), abs=1e-3)


def test_repeats_are_counted_at_each_length():
    # One word comes twice, and so do abc and bcd.
    assert repeat_counts(["abcd-abcd", ""]).tolist() == [[1, 0, 0, 2, *[0] * 5], [0] * 9]
