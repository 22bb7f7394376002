"""The effect observers that need no model: ridge fits on a basis of the mask's bits."""

from collections.abc import Sequence

from ..core.ridge import fit_ridge
from ..storage.files import Json
from ..tasks.effect.data import mean_miss
from ..tasks.effect.mask_ridge import Basis, Ridge, additive, mask_features, pairwise

__all__ = ["DirectLoss", "PerPrompt", "Ridge", "additive", "pairwise"]


class DirectLoss:
    """Predicts each mask's loss at a target, from the per-prompt calibration effects."""

    def __init__(self, basis: Basis = pairwise, penalty: float = 1e-6) -> None:
        self.basis, self.penalty = basis, penalty

    def fit(self, measurements: Sequence[Json]) -> None:
        self._measurements = measurements

    def predict_loss(self, queries: Sequence[Json], target: float) -> list[float]:
        losses = [mean_miss(row["prompt_effects"], target) for row in self._measurements]
        model = fit_ridge(mask_features(self.basis, self._measurements), losses, self.penalty)
        return list(map(model, mask_features(self.basis, queries)))


class PerPrompt:
    """Predicts each mask's effect on each fit prompt, and so its loss at any target."""

    def __init__(self, basis: Basis = additive, penalty: float = 1e-6) -> None:
        self.basis, self.penalty = basis, penalty

    def fit(self, measurements: Sequence[Json]) -> None:
        features = mask_features(self.basis, measurements)
        by_prompt = zip(*(row["prompt_effects"] for row in measurements), strict=True)
        self._models = [fit_ridge(features, effects, self.penalty) for effects in by_prompt]

    def predict_loss(self, queries: Sequence[Json], target: float) -> list[float]:
        return [
            mean_miss([model(features) for model in self._models], target)
            for features in mask_features(self.basis, queries)
        ]
