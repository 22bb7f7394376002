"""A ridge fit on a basis of the mask's bits: the baseline that any effect task can have."""

from collections.abc import Callable, Sequence
from itertools import combinations

from ...core.ridge import fit_ridge
from ...storage.files import Json

Basis = Callable[[Sequence[int]], Sequence[float]]


def additive(bits: Sequence[int]) -> Sequence[float]:
    return bits


def pairwise(bits: Sequence[int]) -> Sequence[float]:
    return [*bits, *(first * second for first, second in combinations(bits, 2))]


def mask_features(basis: Basis, rows: Sequence[Json]) -> list[Sequence[float]]:
    return [basis([int(bit) for bit in row["mask_bits"]]) for row in rows]


class Ridge:
    """Predicts each mask's mean effect."""

    def __init__(self, basis: Basis, penalty: float = 1e-6) -> None:
        self.basis, self.penalty = basis, penalty

    def fit(self, measurements: Sequence[Json]) -> None:
        effects = [row["observed_mean_effect"] for row in measurements]
        self._model = fit_ridge(mask_features(self.basis, measurements), effects, self.penalty)

    def predict(self, queries: Sequence[Json]) -> list[float]:
        return list(map(self._model, mask_features(self.basis, queries)))
