"""The effect observers that need no model: ridge fits on a basis of the mask's bits."""

from collections.abc import Callable, Sequence
from itertools import combinations

from ..core.ridge import fit_ridge
from ..storage.files import Json
from ..tasks.effect.data import mean_miss

Basis = Callable[[Sequence[int]], Sequence[float]]


def additive(bits: Sequence[int]) -> Sequence[float]:
    return bits


def pairwise(bits: Sequence[int]) -> Sequence[float]:
    return [*bits, *(first * second for first, second in combinations(bits, 2))]


def _features(basis: Basis, rows: Sequence[Json]) -> list[Sequence[float]]:
    return [basis([int(bit) for bit in row["mask_bits"]]) for row in rows]


class Ridge:
    """Predicts each mask's mean effect."""

    def __init__(self, basis: Basis, penalty: float = 1e-6) -> None:
        self.basis, self.penalty = basis, penalty

    def fit(self, measurements: Sequence[Json]) -> None:
        effects = [row["observed_mean_effect"] for row in measurements]
        self._model = fit_ridge(_features(self.basis, measurements), effects, self.penalty)

    def predict(self, queries: Sequence[Json]) -> list[float]:
        return list(map(self._model, _features(self.basis, queries)))


class DirectLoss:
    """Predicts each mask's loss at a target, from the per-prompt calibration effects."""

    def __init__(self, basis: Basis = pairwise, penalty: float = 1e-6) -> None:
        self.basis, self.penalty = basis, penalty

    def fit(self, measurements: Sequence[Json]) -> None:
        self._measurements = measurements

    def predict_loss(self, queries: Sequence[Json], target: float) -> list[float]:
        losses = [mean_miss(row["prompt_effects"], target) for row in self._measurements]
        model = fit_ridge(_features(self.basis, self._measurements), losses, self.penalty)
        return list(map(model, _features(self.basis, queries)))


class PerPrompt:
    """Predicts each mask's effect on each fit prompt, and so its loss at any target."""

    def __init__(self, basis: Basis = additive, penalty: float = 1e-6) -> None:
        self.basis, self.penalty = basis, penalty

    def fit(self, measurements: Sequence[Json]) -> None:
        features = _features(self.basis, measurements)
        by_prompt = zip(*(row["prompt_effects"] for row in measurements), strict=True)
        self._models = [fit_ridge(features, effects, self.penalty) for effects in by_prompt]

    def predict_loss(self, queries: Sequence[Json], target: float) -> list[float]:
        return [
            mean_miss([model(features) for model in self._models], target)
            for features in _features(self.basis, queries)
        ]
