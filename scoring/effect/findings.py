"""What a measured effect task shows of its model: which components matter, alone and in pairs,
and which way of estimating that can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from ..core.trust import Evidence
from ..core.uncertainty import RESAMPLES, Interval, draw_counts, sign
from ..tasks.effect.data import CALIBRATION_PROMPTS, load_edits, measurement_rows
from ..tasks.effect.noise import TooNoisy, too_noisy
from ..tasks.effect.results import effect_board
from ..tasks.task import Task, once_per_task, rows_of
from .head_observers import component_word, name_of

# An interaction or a disagreement is worth naming from this share of the largest single effect.
NOTABLE = 0.1
# Attribution also has to miss a component's own effect by this share of it.
DISAGREEMENT = 0.25
MOST_NAMED = 3


@dataclass(frozen=True)
class ComponentEffect:
    """One component switched off alone. All but `on_test` are over the fit prompts."""

    name: str
    effect: float
    interval: Interval | None
    attribution: float
    on_test: float | None  # only a cube has it


@dataclass(frozen=True)
class Interaction:
    """Two components' effect on the test prompts, and the sum of their single effects."""

    names: tuple[str, str]
    together: float
    added_up: float


@dataclass(frozen=True)
class Method:
    title: str
    error: float  # the mean absolute error of its predicted effects


@dataclass(frozen=True)
class Methods:
    """The observers that predict effects, at the largest measurement budget."""

    typical_effect: float  # the mean size of those that they predict
    best: Method
    as_good: Sequence[Method]  # the data can't tell these from the best
    best_from_internals: Method | None
    attribution: Method | None  # attribution patching, added up over an edit
    too_noisy: TooNoisy | None
    beyond_noise: Sequence[Method]  # on a noisy board, those that are worse even so


@dataclass(frozen=True)
class EffectFindings:
    noun: str
    fit_prompts: int
    clean_margin: float
    components: Sequence[ComponentEffect]  # from the largest effect down
    interactions: Sequence[Interaction] | None  # None without a cube
    misattributed: Sequence[ComponentEffect]
    methods: Methods | None


@once_per_task
def findings_of(task: Task) -> EffectFindings | None:
    """None for a task that doesn't publish each component's effect on each fit prompt."""
    needed = {CALIBRATION_PROMPTS, "fit_prompts.csv", "attributions.csv"}
    if not needed <= set(task.files) or not task.table("fit_prompts.csv").has("clean_margin"):
        return None
    labels = task.settings["heads"]
    measured = {row["mask_bits"]: row["prompt_effects"] for row in measurement_rows(task, None)}
    singles = [_mask(len(labels), place) for place in range(len(labels))]
    if not set(singles) <= set(measured):
        return None
    cube: dict[str, float] = {}
    if "cube.csv" in task.files:
        table = task.table("cube.csv")
        cube = dict(zip(table.text("mask_bits"), table.numbers("mean_effect"), strict=True))
    names, effects = list(map(name_of, labels)), [measured[mask] for mask in singles]
    components = list(
        map(
            ComponentEffect,
            names,
            map(fmean, effects),
            _intervals(task, effects),
            task.table("attributions.csv").numbers("attribution"),
            map(cube.get, singles),
        )
    )
    components.sort(key=lambda one: -abs(one.effect))
    notable = NOTABLE * abs(components[0].effect)
    return EffectFindings(
        noun=component_word(labels),
        fit_prompts=len(effects[0]),
        clean_margin=fmean(task.table("fit_prompts.csv").numbers("clean_margin")),
        components=components,
        interactions=_interactions(names, cube, notable) if cube else None,
        misattributed=_misattributed(components, notable),
        methods=_methods(task),
    )


def _mask(components: int, *off: int) -> str:
    return "".join(str(int(place in off)) for place in range(components))


def _intervals(task: Task, effects: Sequence[Sequence[float]]) -> list[Interval | None]:
    """Of each row's mean, from draws of whole groups of fit prompts."""
    import numpy as np

    prompts, ids = task.table("fit_prompts.csv"), task.table(CALIBRATION_PROMPTS).columns[1:]
    groups = prompts.text("cluster_id" if prompts.has("cluster_id") else "prompt_id")
    _, group_of = np.unique(
        np.array(groups)[rows_of(prompts, "prompt_id", ids)], return_inverse=True
    )
    totals = [np.bincount(group_of), *(np.bincount(group_of, row) for row in effects)]
    # In order of content, so that the groups' names don't matter.
    units = np.array(sorted(np.column_stack(totals).round(9).tolist()))
    drawn = np.vstack([*draw_counts(len(units), RESAMPLES, task.seed)]) @ units
    evidence = Evidence.of_mean(len(units))
    errors = map(evidence.error, (drawn[:, 1:] / drawn[:, :1]).T.tolist())
    return [
        evidence.around(fmean(row), error or 0) for row, error in zip(effects, errors, strict=True)
    ]


def _interactions(
    names: Sequence[str], cube: Mapping[str, float], notable: float
) -> list[Interaction]:
    def effect(*off: int) -> float:
        return cube[_mask(len(names), *off)]

    pairs = [
        Interaction((names[one], names[other]), effect(one, other), effect(one) + effect(other))
        for one, other in combinations(range(len(names)), 2)
    ]
    pairs.sort(key=lambda pair: -abs(pair.together - pair.added_up))
    return [pair for pair in pairs[:MOST_NAMED] if abs(pair.together - pair.added_up) > notable]


def _misattributed(components: Sequence[ComponentEffect], notable: float) -> list[ComponentEffect]:
    """Those whose attribution is outside the interval, and wrong by enough to matter."""

    def miss(one: ComponentEffect) -> float:
        return abs(one.attribution - one.effect)

    return [
        one
        for one in sorted(components, key=miss, reverse=True)
        if miss(one) > max(notable, DISAGREEMENT * abs(one.effect))
        and not (one.interval and one.interval[0] <= one.attribution <= one.interval[1])
    ]


def _methods(task: Task) -> Methods | None:
    board = effect_board(task)
    rows = [row for row in board.entries if row.prediction.value is not None]
    rows.sort(key=lambda row: row.prediction.value or 0)
    if not rows:
        return None
    methods = {row.observer: Method(row.title, row.prediction.value or 0) for row in rows}
    best, noisy = methods[rows[0].observer], too_noisy(task, board)
    unsure = [row for row in rows[1:] if not sign(rows[0].minus[row.observer].prediction)]
    internal = [row for row in rows if row.access == "internals"]
    return Methods(
        typical_effect=fmean(map(abs, load_edits(task).effects)),
        best=best,
        as_good=[methods[row.observer] for row in unsure],
        best_from_internals=methods[internal[0].observer] if internal else None,
        attribution=methods.get("attribution-raw"),
        too_noisy=noisy,
        # The noise can have flattered the one and wronged the other.
        beyond_noise=[
            one for one in methods.values() if noisy and one.error > best.error + 2 * noisy.noise
        ],
    )
