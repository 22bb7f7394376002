"""The reader's own search: a few measurements, one edit, and its loss beside the observers'."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..scoring import words
from ..scoring.effect.head_observers import name_of
from ..scoring.tasks.effect.data import effect_targets
from ..scoring.tasks.effect.results import effect_board
from ..scoring.tasks.kinds import EVERY_MASK, PERFECT
from ..scoring.tasks.results import Ends
from ..scoring.tasks.search.data import cube_on_fit, cube_on_test
from ..scoring.tasks.search.lab import is_mask
from ..scoring.tasks.task import Task
from .colours import VISITOR, task_palette
from .pickers import Control, State
from .rendering import Regions, render_regions


@dataclass(frozen=True)
class Tried:
    """A measurement on the fit prompts."""

    mask: str
    effect: float
    spread: float
    loss: float


@dataclass(frozen=True)
class Placing:
    """`kind` is "", "reference" or "yours"."""

    title: str
    loss: float
    interval: Ends
    colour: int | None
    kind: str


def allowance(task: Task) -> int:
    return min(task.measurement_budgets)


def aim_control(task: Task) -> Control:
    aims = {f"{target:g}": words.short(target) for target in effect_targets(task)}
    return Control("aim", "Effect to aim at", aims, list(aims)[len(aims) // 2])


def render(task: Task, state: State) -> Regions:
    """`tried` holds the measured masks, joined by dashes, and `pick` the edit that was chosen."""
    heads, fit, control = task.settings["heads"], cube_on_fit(task), aim_control(task)
    aim = list(control.options).index(control.value(state))
    target, pick = effect_targets(task)[aim], state.get("pick")
    masks = [mask for mask in state.get("tried", "").split("-") if is_mask(mask, len(heads))]
    tried = [
        Tried(mask, fit.effects[mask], fit.spreads[mask], fit.losses[target][mask])
        for mask in masks[: allowance(task)]
    ]
    return render_regions(
        "regions/game.html",
        names=list(map(name_of, heads)),
        target=target,
        allowance=allowance(task),
        repeats=task.settings["searches_per_target"],
        tried=tried,
        best=min(tried, key=lambda one: one.loss, default=None),
        pick=pick,
        placings=_placings(task, aim, pick) if pick and is_mask(pick, len(heads)) else (),
    )


def _placings(task: Task, aim: int, pick: str) -> Sequence[Placing]:
    colours, loss = task_palette(task), cube_on_test(task).losses[effect_targets(task)[aim]][pick]
    rows = [
        Placing(
            row.title,
            row.decision.by_target[aim].loss,
            row.decision.by_target[aim].loss_interval,
            colours.get(row.observer),
            "reference" if row.reference else "",
        )
        for row in effect_board(task, allowance(task)).rows
        if row.observer not in (PERFECT, EVERY_MASK)
    ]
    return sorted([*rows, Placing("You", loss, None, VISITOR, "yours")], key=lambda row: row.loss)
