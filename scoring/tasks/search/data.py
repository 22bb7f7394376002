"""A search task's tables: the cube that answers an observer, and the one that scores its edit."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...storage.files import Json
from ...tables import Table
from ..effect.data import effect_targets
from ..task import Task, once_per_task
from .lab import Lab, first_masks, measurement_row, query_row

FIT_CUBE, TEST_CUBE = "fit_cube.csv", "test_cube.csv"
# Some masks' effects on each prompt. Those on the fit prompts are the masks that are handed out.
FIT_PROMPTS, TEST_PROMPTS = "fit_prompt_effects.csv", "test_prompt_effects.csv"
# The masks on which the error of the predictions is taken.
CHECKED = "checked_masks.csv"


@dataclass(frozen=True)
class Cube:
    """Every mask's mean effect over some prompts, its spread, and its loss at each aim."""

    effects: Mapping[str, float]
    spreads: Mapping[str, float]
    losses: Mapping[float, Mapping[str, float]]

    def best(self, target: float) -> str:
        losses = self.losses[target]
        return min(losses, key=lambda mask: (losses[mask], mask.count("1"), mask))


def read_cube(table: Table, targets: Sequence[float]) -> Cube:
    masks = table.text("mask_bits")

    def by_mask(column: str) -> dict[str, float]:
        return dict(zip(masks, table.numbers(column), strict=True))

    losses = {target: by_mask(f"loss_{target:g}") for target in targets}
    return Cube(by_mask("mean_effect"), by_mask("sd_effect"), losses)


@once_per_task
def cube_on_fit(task: Task) -> Cube:
    return read_cube(task.table(FIT_CUBE), effect_targets(task))


@once_per_task
def cube_on_test(task: Task) -> Cube:
    return read_cube(task.table(TEST_CUBE), effect_targets(task))


def prompt_effects(table: Table) -> dict[str, tuple[float, ...]]:
    rows = zip(*map(table.numbers, table.columns[1:]), strict=True)
    return dict(zip(table.text("mask_bits"), rows, strict=True))


def checked_masks(task: Task) -> list[str]:
    return task.table(CHECKED).text("mask_bits")


def seeded_aims(task: Task) -> dict[int, float]:
    """The aim of each of an observer's searches, by its seed. The aims take turns."""
    return dict(enumerate(effect_targets(task) * task.settings["searches_per_target"]))


class CubeLab(Lab):
    """Answers from the cube on the fit prompts."""

    def __init__(self, task: Task) -> None:
        self._task, self._cube = task, cube_on_fit(task)
        self.components = tuple(task.settings["heads"])
        self.queries = list(map(query_row, self._cube.effects))

    @cached_property
    def attributions(self) -> Sequence[float]:
        return tuple(self._task.table("attributions.csv").numbers("attribution"))

    @cached_property
    def _by_prompt(self) -> Mapping[str, Sequence[float]]:
        return prompt_effects(self._task.table(FIT_PROMPTS))

    def measure(self, mask: str, target: float) -> Json:
        cube = self._cube
        loss = cube.losses[target][mask]
        return measurement_row(mask, cube.effects[mask], cube.spreads[mask], loss)

    def hand_out(self, count: int, target: float, lots: random.Random) -> list[Json]:
        first = first_masks(len(self.components))
        others = sorted(self._by_prompt.keys() - first)
        lots.shuffle(others)
        return [
            self.measure(mask, target) | {"prompt_effects": list(self._by_prompt[mask])}
            for mask in [*first, *others][:count]
        ]

    def candidates(self, measured: Sequence[str], lots: random.Random) -> Sequence[Json]:
        return self.queries


lab_of = once_per_task(CubeLab)
