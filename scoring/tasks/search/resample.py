"""A search task's bootstrap: clusters of test prompts, crossed with each aim's searches."""

import math
from collections.abc import Sequence

import numpy as np

from ...core.uncertainty import draw_counts
from ..effect.data import effect_targets
from ..task import Task, once_per_task, rows_of
from .data import TEST_PROMPTS, Cube, checked_masks, cube_on_test, prompt_effects
from .record import Search

# How alike the effects of two masks are taken to be, for each component in which they differ.
LIKENESS = 0.9


def bits_of(masks: Sequence[str]) -> np.ndarray:
    """As [mask, component]."""
    digits = np.frombuffer("".join(masks).encode(), np.uint8)
    return digits.reshape(len(masks), -1) - float(ord("0"))


class PromptEffects:
    """Any mask's effect on each prompt, which only intervals need.

    The whole of that would be millions of numbers, so a task keeps a few hundred masks' and the
    rest are interpolated between them, then given the mean and the spread that were measured.
    """

    def __init__(self, masks: Sequence[str], effects: np.ndarray, cube: Cube) -> None:
        self._known, self._cube = bits_of(masks), cube
        centred = effects - effects.mean(axis=1, keepdims=True)
        self._weights = np.linalg.solve(self._likeness(self._known), centred)

    def of(self, masks: Sequence[str]) -> np.ndarray:
        """As [mask, prompt]."""
        shapes = self._likeness(bits_of(masks)) @ self._weights
        shapes /= np.maximum(shapes.std(axis=1, keepdims=True), 1e-12)
        means, spreads = (
            np.array([[figures[mask]] for mask in masks])
            for figures in (self._cube.effects, self._cube.spreads)
        )
        return np.asarray(means + spreads * shapes)

    def _likeness(self, bits: np.ndarray) -> np.ndarray:
        return np.asarray(LIKENESS ** (bits @ (1 - self._known).T + (1 - bits) @ self._known.T))


@once_per_task
def _effects_on_test(task: Task) -> PromptEffects:
    known = prompt_effects(task.table(TEST_PROMPTS))
    return PromptEffects(list(known), np.array(list(known.values())), cube_on_test(task))


@once_per_task
def _clusters(task: Task) -> np.ndarray:
    """Each test prompt's cluster, numbered by content, so that no ID changes an interval."""
    prompts, effects = task.table("test_prompts.csv"), task.table(TEST_PROMPTS)
    order = rows_of(prompts, "prompt_id", effects.columns[1:])
    _, cluster = np.unique(np.array(prompts.text("cluster_id"))[order], return_inverse=True)
    totals = np.bincount(cluster, [math.fsum(effects.numbers(id)) for id in effects.columns[1:]])
    return np.asarray(totals.round(6).argsort(kind="stable").argsort()[cluster])


class SearchBootstrap:
    """The draws that all of a board's rows share."""

    def __init__(self, task: Task, resamples: int) -> None:
        self.task, self.targets = task, effect_targets(task)
        cluster = _clusters(task)

        def shares(units: int, stream: int) -> np.ndarray:
            """How much more than its even share each unit counts, as [draw, unit]."""
            counts = np.vstack([*draw_counts(units, resamples, task.seed + stream)])
            return np.asarray((counts - 1) / units)

        self.clusters = int(cluster.max()) + 1
        weights = np.vstack([*draw_counts(self.clusters, resamples, task.seed)])[:, cluster]
        self.prompts = weights / weights.sum(axis=1, keepdims=True) - 1 / len(cluster)
        self.masks = shares(len(checked_masks(task)), 1)
        each = task.settings["searches_per_target"]
        self.searches = [shares(each, 2 + place) for place in range(len(self.targets))]

    def losses(self, searches: Sequence[Search]) -> list[list[float]]:
        """A row's loss in each draw, as [target][draw]."""
        draws = []
        for target, of_searches in zip(self.targets, self.searches, strict=True):
            chosen = [one.chosen for one in searches if one.target == target]
            losses = np.array([cube_on_test(self.task).losses[target][mask] for mask in chosen])
            by_prompt = np.abs(_effects_on_test(self.task).of(chosen) - target).mean(axis=0)
            draws.append((losses.mean() + of_searches @ losses + self.prompts @ by_prompt).tolist())
        return draws

    def maes(self, errors: Sequence[Sequence[float]]) -> list[float]:
        """Searches and checked masks are drawn: the test prompts' mean is the thing predicted."""
        sizes, aims = np.abs(errors), len(self.targets)
        draws = sizes.mean() + self.masks @ sizes.mean(axis=0)
        for place, of_searches in enumerate(self.searches):
            draws += of_searches @ sizes[place::aims].mean(axis=1) / aims
        return list(draws.tolist())
