"""The explorer of a cube: any mask's measured effect, beside what each observer expects of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from ..scoring.effect.baselines import Ridge
from ..scoring.effect.head_observers import (
    HEAD_GROUPS,
    Attribution,
    component_word,
    group_of,
    mean_effect_observers,
    name_of,
)
from ..scoring.tasks.cards import card_title
from ..scoring.tasks.effect.data import measurement_rows
from ..scoring.tasks.entries import load_entries
from ..scoring.tasks.task import Task, once_per_task
from .colours import task_palette
from .pickers import State
from .rendering import Regions, render_regions

# A change smaller than this is lost in the two decimals shown.
VISIBLE = 0.01


@dataclass(frozen=True)
class Cube:
    """Every mask's mean effect on the test prompts, and observers fitted at the largest budget."""

    heads: Sequence[str]
    clean: float
    effects: dict[str, float]
    observers: dict[str, Ridge | Attribution]
    titles: dict[str, str]
    colours: dict[str, int]
    fitted_on: frozenset[str]

    @property
    def noun(self) -> str:
        return component_word(self.heads)

    def mask(self, groups: str) -> str:
        """The mask that switches off whole groups, such as "PB"."""
        return "".join(str(int(group_of(head) in groups)) for head in self.heads)

    def extra(self, mask: str, place: int) -> float:
        """What one head adds to the effect, with the others as the mask has them."""
        off, on = (mask[:place] + bit + mask[place + 1 :] for bit in "10")
        return self.effects[off] - self.effects[on]

    def alone(self, place: int) -> float:
        return self.extra("0" * len(self.heads), place)


@dataclass(frozen=True)
class HeadWorth:
    """What switching a head off costs: `alone`, and `now` with the others as they are."""

    name: str
    role: str
    off: bool
    alone: float
    now: float


@dataclass(frozen=True)
class PredictedEffect:
    title: str
    effect: float
    colour: int | None


def has_cube(task: Task) -> bool:
    """Whether every mask was measured, and the task publishes that with what goes beside it."""
    has_files = {"cube.csv", "attributions.csv", "test_prompts.csv"} <= set(task.files)
    return has_files and task.table("test_prompts.csv").has("clean_margin")


@once_per_task
def load_cube(task: Task) -> Cube:
    heads, cube = task.settings["heads"], task.table("cube.csv")
    observers = mean_effect_observers(heads, task.table("attributions.csv").numbers("attribution"))
    rows, entries = measurement_rows(task, None), load_entries(task)
    observers = {name: observer for name, observer in observers.items() if name in entries}
    for observer in observers.values():
        observer.fit(rows)
    return Cube(
        heads=heads,
        clean=fmean(task.table("test_prompts.csv").numbers("clean_margin")),
        effects=dict(zip(cube.text("mask_bits"), cube.numbers("mean_effect"), strict=True)),
        observers=observers,
        titles={name: card_title(entries[name].card) for name in observers},
        colours=task_palette(task),
        fitted_on=frozenset(row["mask_bits"] for row in rows),
    )


def state_of(mask: str) -> State:
    return {f"h{place}": "off" if bit == "1" else "" for place, bit in enumerate(mask)}


def render(task: Task, state: State) -> Regions:
    cube = load_cube(task)
    mask = "".join(str(int(state.get(f"h{place}") == "off")) for place in range(len(cube.heads)))
    effect = cube.effects[mask]
    heads = [
        HeadWorth(
            name_of(label),
            HEAD_GROUPS.get(group_of(label), "").removesuffix("s"),
            bit == "1",
            cube.alone(place),
            cube.extra(mask, place),
        )
        for place, (label, bit) in enumerate(zip(cube.heads, mask, strict=True))
    ]
    estimates = [
        PredictedEffect(
            cube.titles[name], fit.predict([{"mask_bits": mask}])[0], cube.colours[name]
        )
        for name, fit in cube.observers.items()
    ]
    if mask.count("1") > 1:  # for one, the sum would be the measurement itself
        added_up = math.fsum(head.alone for head in heads if head.off)
        estimates.insert(0, PredictedEffect("The sum of single effects", added_up, None))
    # From the figures as they are shown, so that the title and the table agree.
    misses = {
        one.title: round(abs(round(one.effect, 2) - round(effect, 2)), 2) for one in estimates
    }
    still_on = [head for head in heads if not head.off]
    others = mask.translate(str.maketrans("01", "10"))
    return render_regions(
        "regions/heads.html",
        visible=VISIBLE,
        noun=cube.noun,
        answer_noun="name" if task.family == "ioi" else "answer",
        misses=misses,
        clean=cube.clean,
        effect=effect,
        heads=heads,
        still_on=len(still_on),
        others_worth=(cube.effects[others], cube.effects["1" * len(mask)] - effect),
        gains_most=max(still_on, key=lambda head: head.now - head.alone, default=None),
        worth_at=_placer([value for head in heads for value in (head.alone, head.now)]),
        estimates=estimates,
        effect_at=_placer([effect, *(one.effect for one in estimates)]),
        nearest=[title for title, miss in misses.items() if miss == min(misses.values())],
        was_fitted_on=mask in cube.fitted_on,
        fitted_on=len(cube.fitted_on),
    )


def _placer(values: Sequence[float]) -> Callable[[float], float]:
    """Where a value falls, in hundredths of a track that holds zero and all of `values`."""
    low, high = min(0, *values), max(0, *values)
    return lambda value: round(100 * (value - low) / max(high - low, 0.5), 1)
