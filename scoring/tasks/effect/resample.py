"""An effect task's bootstrap: pools crossed with prompt clusters; fits and choices are fixed."""

from collections.abc import Sequence

import numpy as np

from ...core.uncertainty import draw_counts
from .data import Edits
from .decide import Choice, Choices, choice_loss


class EffectBootstrap:
    """The draws that all of a board's rows share."""

    def __init__(self, edits: Edits, resamples: int, seed: int) -> None:
        self.edits = edits
        self.pools = np.vstack([*draw_counts(len(edits.pools), resamples, seed)])  # [draw, pool]
        self.prompts: np.ndarray | None = None  # [draw, prompt], each row adding up to 1
        if edits.clusters:
            clusters = np.vstack([*draw_counts(len(edits.clusters), resamples, seed + 1)])
            self.prompts = np.zeros((resamples, len(edits.prompt_effects[0])))
            for cluster, taken in zip(edits.clusters, clusters.T, strict=True):
                self.prompts[:, cluster] = taken[:, None]
            self.prompts /= self.prompts.sum(axis=1, keepdims=True)

    def losses(self, choices: Choices) -> list[list[float]]:
        """A row's loss in each draw, as [target][draw]."""
        return [
            (self.pools * self._by_pool(target, chosen)).mean(axis=1).tolist()
            for target, chosen in enumerate(choices)
        ]

    def maes(self, errors: Sequence[float]) -> list[float]:
        """Pools alone are resampled: the test prompts' mean is the thing predicted."""
        totals = [sum(sorted(abs(errors[edit]) for edit in pool)) for pool in self.edits.pools]
        sizes = [len(pool) for pool in self.edits.pools]
        draws: list[float] = ((self.pools @ totals) / (self.pools @ sizes)).tolist()
        return draws

    def _by_pool(self, target: int, chosen: Sequence[Choice]) -> np.ndarray:
        """The loss of each pool's choice, as [draw, pool], or as [pool] if no prompts are drawn."""
        edits = self.edits
        if self.prompts is None:
            return np.array([choice_loss(edits, target, choice) for choice in chosen])
        nothing = [[0.0] * self.prompts.shape[1]]
        effects = ([edits.prompt_effects[edit] for edit in choice] or nothing for choice in chosen)
        misses = [np.abs(np.array(rows) - edits.targets[target]).mean(axis=0) for rows in effects]
        return np.asarray(self.prompts @ np.array(misses).T)
