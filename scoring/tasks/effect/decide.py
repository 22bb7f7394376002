"""The fixed rule: in each pool, take the edit expected to miss the aim least, or do nothing.

An aim is the effect that an edit should have. Stored files, and so this package, call it `target`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.uncertainty import TOLERANCE
from .data import Edits

# The edits that tie for a pool, averaged over. Empty means doing nothing.
Choice = tuple[int, ...]
Choices = Sequence[Sequence[Choice]]  # [target][pool]


@dataclass(frozen=True)
class EffectPredictions:
    """The miss expected of each edit. `effects` is None when losses were predicted directly."""

    misses: Sequence[Sequence[float]]  # [target][edit]
    effects: Sequence[float] | None = None

    @classmethod
    def from_effects(
        cls, effects: Sequence[float], targets: Sequence[float]
    ) -> "EffectPredictions":
        return cls([[abs(effect - target) for effect in effects] for target in targets], effects)


def choose(edits: Edits, misses: Sequence[Sequence[float]]) -> Choices:
    return [
        [_choose_in(edits, pool, expected, target) for pool in edits.pools]
        for target, expected in zip(edits.targets, misses, strict=True)
    ]


def choice_loss(edits: Edits, target: int, choice: Choice) -> float:
    if not choice:
        return abs(edits.targets[target])
    return math.fsum(edits.losses[target][edit] for edit in choice) / len(choice)


def _choose_in(edits: Edits, pool: Sequence[int], misses: Sequence[float], target: float) -> Choice:
    # The original's packs compare exactly, and settle what is left by ID.
    limit = min(misses[edit] for edit in pool) + (0 if edits.ties_by_id else TOLERANCE)
    if abs(target) <= limit:
        return ()
    heads = {edit: edits.masks[edit].count("1") for edit in pool if misses[edit] <= limit}
    fewest = min(heads.values())
    tied = tuple(edit for edit in heads if heads[edit] == fewest)
    return (min(tied, key=edits.ids.__getitem__),) if edits.ties_by_id else tied
