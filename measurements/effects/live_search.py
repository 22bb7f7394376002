"""An observer's search against a live model, where there are too many masks for a cube."""

import os
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...scoring.errors import InputError, quote
from ...scoring.storage.files import Json
from ...scoring.tasks.observer import blamed_on, file_of, functions_of, load_object
from ...scoring.tasks.search import lab
from ...scoring.tasks.search.kind import KIND
from ..ablation import Ablation, Engine, Prompt
from ..ablation.edits import Floats, from_bits
from .user_task import MOST_COMPONENTS

# The rule picks among all masks if there are no more than this, and otherwise among this many.
MOST_CANDIDATES = 8192


@dataclass(frozen=True)
class SearchResult:
    """`measurements` are the rows that the observer got. The rest is of the edit that the rule
    then picked: its mask, the components that it switches off, and its figures on test prompts."""

    measurements: Sequence[Json]
    mask_bits: str
    switched_off: Sequence[str]
    mean_effect: float
    loss: float


class LiveLab(lab.Lab):
    """Runs the model for each measurement."""

    def __init__(self, engine: Engine, ablation: Ablation, prompts: Sequence[Prompt]) -> None:
        if not 2 <= len(ablation.components) <= MOST_COMPONENTS:
            count = len(ablation.components)
            raise InputError(f"A search takes 2 to {MOST_COMPONENTS} components, not {count}.")
        engine.check(prompts, ablation)
        self._engine, self._ablation, self._prompts = engine, ablation, prompts
        self.components = tuple(map(str, ablation.components))
        self.rows: list[Json] = []

    @cached_property
    def attributions(self) -> Sequence[float]:
        return tuple(self._engine.attributions(self._prompts, self._ablation).mean(0).tolist())

    def _effects(self, masks: Sequence[str]) -> Floats:
        """As [mask, prompt]."""
        return self._engine.effects(self._prompts, self._ablation, from_bits(masks)).T

    def measure(self, mask: str, target: float) -> Json:
        return self._measured([mask], target)[0]

    def hand_out(self, count: int, target: float, lots: random.Random) -> list[Json]:
        first = lab.first_masks(len(self.components))
        masks = list(dict.fromkeys([*first, *self._drawn(count, lots)]))[:count]
        return self._measured(masks, target) if masks else []

    def candidates(self, measured: Sequence[str], lots: random.Random) -> Sequence[Json]:
        """Doing nothing, the measured masks, those one switch from them, then random ones."""
        known = ["0" * len(self.components), *measured]
        near = [lab.flipped(mask, place) for mask in known for place in range(len(mask))]
        masks = dict.fromkeys([*known, *near, *self._drawn(MOST_CANDIDATES, lots)])
        return [lab.query_row(mask) for mask in list(masks)[: max(MOST_CANDIDATES, len(known))]]

    def _drawn(self, count: int, lots: random.Random) -> list[str]:
        width = len(self.components)
        numbers = lots.sample(range(2**width), min(count, 2**width))
        return [f"{number:0{width}b}" for number in numbers]

    def _measured(self, masks: Sequence[str], target: float) -> list[Json]:
        rows = []
        for mask, effects in zip(masks, self._effects(masks).astype(np.float64), strict=True):
            figures = effects.mean(), effects.std(), abs(effects - target).mean()
            row = lab.measurement_row(mask, *map(float, figures))
            rows.append(row | {"prompt_effects": effects.tolist()})
        self.rows += rows
        return rows


def live_search(
    observer: object, target: float, budget: int, seed: int, on_fit: LiveLab, on_test: LiveLab
) -> SearchResult:
    for name, value in (("measurements", budget), ("seed", seed)):
        if type(value) is not int or not 0 <= value < 2**32:
            raise InputError(f"{name} is {quote(value)}. Use a whole number, 0 or more.")
    if not isinstance(target, int | float | np.number) or not np.isfinite(target):
        raise InputError(f"target is {quote(target)}. Give the effect to aim at, as a number.")
    if isinstance(observer, str | os.PathLike):
        observer = load_object(os.fspath(observer))
    fresh = partial(functions_of, observer, KIND.functions, afresh=True)
    with blamed_on(file_of(observer)):
        chosen = lab.search(on_fit, fresh, float(target), budget, seed).chosen
    tested = on_test.measure(chosen, target)
    off = [label for label, bit in zip(on_fit.components, chosen, strict=True) if bit == "1"]
    effect, loss = tested["observed_mean_effect"], tested["observed_loss"]
    return SearchResult(on_fit.rows, chosen, off, effect, loss)
