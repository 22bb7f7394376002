"""The observers that choose their measurements. They share one model, and differ in `choose`.

`python benchmarks/search_settings.py` picks their default settings, on fit prompts alone.
"""

import random
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..storage.files import Json
from ..tasks.search.lab import Measurements, flipped
from ..tasks.search.resample import bits_of
from .mask_model import MOST_FREE, Block, Floats, MaskModel, expected_miss

# The edits that look best, for which the model's doubt is worked out.
SHORTLIST = 128


@dataclass(kw_only=True)
class Searcher(ABC):
    """Regresses an edit's mean effect and its spread on its components and their pairs.

    A measured mask is expected to lose what it lost. Another's loss follows from the two
    regressions, with `caution` times their variances added to the square of its spread.
    """

    pairs: float = 0.03
    noise: float = 0.01
    caution: float = 1.0

    def __post_init__(self) -> None:
        self.losses: dict[str, float] = {}
        self._learnt: int | None = None

    def choose(self, measurements: Measurements, target: float) -> str:
        self.fit(measurements)
        return self.next_mask(target)

    def fit(self, measurements: Measurements) -> None:
        """Learn from the rows that are new."""
        if self._learnt is None or not measurements:
            self.start(measurements)
        for row in measurements[self._learnt :]:
            if "1" in row["mask_bits"] and row["mask_bits"] not in self.losses:
                bits = bits_of([row["mask_bits"]])[0]
                self.effect.learn(bits, row["observed_mean_effect"])
                self.spread.learn(bits, row["observed_sd_effect"])
            self.losses[row["mask_bits"]] = row["observed_loss"]
        self._learnt = len(measurements)

    def predict(self, queries: Sequence[Json]) -> list[float]:
        return list(self.effect.means(bits_of([row["mask_bits"] for row in queries])).tolist())

    def predict_loss(self, queries: Sequence[Json], target: float) -> list[float]:
        masks = [row["mask_bits"] for row in queries]
        bits = bits_of(masks)
        gaps, spreads = self.effect.means(bits) - target, np.maximum(self.spread.means(bits), 0)
        losses = expected_miss(gaps, spreads)
        best = np.argsort(losses, kind="stable")[:SHORTLIST]
        doubt = self.effect.variances(bits[best]) + self.spread.variances(bits[best])
        doubted = expected_miss(gaps[best], np.sqrt(spreads[best] ** 2 + self.caution * doubt))
        losses = np.maximum(losses, doubted.max())
        losses[best] = doubted
        known = self.losses | {self.nothing: abs(target)}
        return list(map(known.get, masks, losses.tolist()))

    def start(self, known: Measurements) -> None:
        """Begin a search."""
        self.width, self.lots = len(known.components), random.Random(known.seed)
        self.nothing, self.losses, self._learnt = "0" * self.width, {}, 0
        effects, spreads = self.prior(known)
        self.effect = MaskModel(effects, 0.0, self.pairs, self.noise)
        self.spread = MaskModel(spreads, 1.0, self.pairs, self.noise)

    def prior(self, known: Measurements) -> tuple[Sequence[float], Sequence[float]]:
        """What each component is first expected to add to the effect, and to its spread."""
        return [0.0] * self.width, [0.0] * self.width

    @abstractmethod
    def next_mask(self, target: float) -> str: ...

    def random_mask(self) -> str:
        """One that has not been measured, while there is one."""
        while True:
            mask = f"{self.lots.randrange(1, 2**self.width):0{self.width}b}"
            if mask not in self.losses or len(self.losses) >= 2**self.width - 1:
                return mask

    def best_measured(self) -> str:
        return min(self.losses, key=self.losses.__getitem__, default=self.nothing)


@dataclass(kw_only=True)
class RandomMasks(Searcher):
    """Any mask is as likely as any other."""

    noise: float = 0.03

    def next_mask(self, target: float) -> str:
        return self.random_mask()


@dataclass(kw_only=True)
class BestOfRandom(RandomMasks):
    """Random masks, and no model in the decision: it keeps the best that it measured."""

    def predict_loss(self, queries: Sequence[Json], target: float) -> list[float]:
        return [self.losses.get(row["mask_bits"], abs(target)) for row in queries]


@dataclass(kw_only=True)
class Greedy(Searcher):
    """As ACDC does, goes from the last layer to the first, and keeps each change that passes a
    threshold: here, lowering the loss by that share of it. When none does, it jumps."""

    pairs: float = 0.003
    threshold: float = 0.0

    def start(self, known: Measurements) -> None:
        super().start(known)
        layers = [re.findall(r"\d+", label)[0] for label in known.components]
        places = self.lots.sample(range(self.width), self.width)
        self._order = sorted(places, key=lambda place: -int(layers[place]))
        self._walk: Iterator[str] | None = None

    def next_mask(self, target: float) -> str:
        self._walk = self._walk or self._steps(abs(target))
        return next(self._walk)

    def _steps(self, loss: float) -> Iterator[str]:
        held = self.nothing
        while True:
            before = held
            for place in self._order:
                tried = flipped(held, place)
                if tried == self.nothing:
                    continue
                if tried not in self.losses:
                    yield tried
                if self.losses[tried] < loss * (1 - self.threshold):
                    held, loss = tried, self.losses[tried]
            if held == before:
                held = self.random_mask()
                yield held
                loss = self.losses[held]


@dataclass(kw_only=True)
class LeastVariance(Searcher):
    """Measures the mask that most lowers the variance of the predicted effects, over a random
    sample of masks. It chooses for prediction, and ignores the aim."""

    def start(self, known: Measurements) -> None:
        super().start(known)
        self._sample = [self.random_mask() for _ in range(100 + 2 * known.budget)]
        through = self.effect.terms(bits_of(self._sample)) * self.effect.root.diagonal()
        self._covariance = through @ through.T

    def next_mask(self, target: float) -> str:
        covariance = self._covariance
        variances = covariance.diagonal() + self.noise
        gains = np.einsum("ij,ij->i", covariance, covariance) / variances
        gains[[mask in self.losses for mask in self._sample]] = -1
        best = int(gains.argmax())
        covariance -= np.outer(covariance[best], covariance[best] / variances[best])
        return self._sample[best]


@dataclass(kw_only=True)
class Thompson(Searcher):
    """Draws a model that the measurements allow, and measures the edit that would lose least if
    it were true. A draw has `reach` times the posterior's spread. With many components, it varies
    a few of them around the best edit so far."""

    pairs: float = 0.1
    caution: float = 4.0
    reach: float = 0.125

    def start(self, known: Measurements) -> None:
        super().start(known)
        self._random = np.random.default_rng(known.seed)
        self._block: Block | None = None

    def next_mask(self, target: float) -> str:
        if self._block is None or self.width > MOST_FREE:
            free = sorted(self.lots.sample(range(self.width), min(self.width, MOST_FREE)))
            self._block = Block(bits_of([self.best_measured()])[0], free)
        block = self._block
        effects, spreads = (
            block.values(model, model.draw(self._random, self.reach))
            for model in (self.effect, self.spread)
        )
        losses = expected_miss(effects - target, spreads)
        losses[block.places(bits_of([self.nothing, *self.losses]))] = np.inf
        return _text(block.mask(int(losses.argmin())))


@dataclass(kw_only=True)
class AttributionGuided(Thompson):
    """Starts from attribution patching's effects, measures the edit that it expects to lose least,
    and corrects itself. It first expects a spread of `spread_share` of each effect's size."""

    pairs: float = 0.003
    caution: float = 0.0
    reach: float = 0.0
    spread_share: float = 0.25

    def prior(self, known: Measurements) -> tuple[Sequence[float], Sequence[float]]:
        effects = known.attributions
        return effects, [self.spread_share * abs(effect) for effect in effects]


def _text(bits: Floats) -> str:
    return "".join("1" if bit else "0" for bit in bits)
