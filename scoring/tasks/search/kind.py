"""Running and scoring observers on a search task. Its card and figures are the effect kind's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from statistics import fmean

from ...core.trust import Evidence
from ...storage.files import Json
from ...tables import Table
from ..effect import kind as effect
from ..effect.data import effect_targets
from ..effect.results import EffectDecision
from ..kinds import EVERY_MASK, NO_ACTION, ORACLE, PERFECT, NewObserver
from ..results import ScoredRow
from ..task import Task, once_per_task
from .data import checked_masks, cube_on_fit, cube_on_test, lab_of, seeded_aims
from .lab import search
from .record import Search, read_searches, searches_csv


def run_searches(task: Task, fresh: NewObserver, budget: int) -> list[Search]:
    return [
        Search.of(task, seed, target, search(lab_of(task), fresh, target, budget, seed))
        for seed, target in seeded_aims(task).items()
    ]


def predict(task: Task, new_observer: NewObserver, budget: int | None) -> bytes:
    return searches_csv(run_searches(task, new_observer, budget or 0))


def recorded(task: Task, table: Table) -> tuple[int, list[Json]]:
    searches = read_searches(task, table)
    return max(len(one.measured) for one in searches), [one.row() for one in searches]


@once_per_task
def references(task: Task) -> dict[str, list[Search]]:
    """What could be chosen with more than any observer knows, and with nothing."""
    fit, test, checked = cube_on_fit(task), cube_on_test(task), checked_masks(task)

    def always(choose: Callable[[float], str], effects: Mapping[str, float]) -> list[Search]:
        chosen = {target: choose(target) for target in effect_targets(task)}
        predicted = [effects[mask] for mask in checked] if effects else []
        aims = seeded_aims(task).items()
        return [Search(seed, target, (), chosen[target], predicted) for seed, target in aims]

    def nearest(target: float) -> str:
        return min(test.effects, key=lambda mask: (abs(test.effects[mask] - target), mask))

    return {
        EVERY_MASK: always(fit.best, fit.effects),
        PERFECT: always(nearest, test.effects),
        ORACLE: always(test.best, {}),
        NO_ACTION: always(lambda _: "0" * len(task.settings["heads"]), {}),
    }


def score_rows(
    task: Task, predictions: Mapping[str, Sequence[Search]], resamples: int
) -> list[ScoredRow]:
    truth = [cube_on_test(task).effects[mask] for mask in checked_masks(task)]
    bootstrap, units = None, task.settings["searches_per_target"]
    if resamples:
        from .resample import SearchBootstrap

        bootstrap = SearchBootstrap(task, resamples)
        units = min(units, bootstrap.clusters)
    scored = []
    for name, searches in {**predictions, **references(task)}.items():
        errors = [
            [guess - true for guess, true in zip(one.predicted, truth, strict=True)]
            for one in searches
            if one.predicted
        ]
        draws = bootstrap.losses(searches) if bootstrap else [[] for _ in effect_targets(task)]
        maes = bootstrap.maes(errors) if bootstrap and errors else ()
        decision = EffectDecision.of(
            effect_targets(task),
            _losses(task, searches),
            _losses(task, references(task)[ORACLE]),
            no_action_rate=fmean("1" not in one.chosen for one in searches),
        )
        evidence = Evidence.of_mean(units)
        scored.append(effect.effect_row(name, [*chain(*errors)], decision, draws, maes, evidence))
    return scored


def _losses(task: Task, searches: Sequence[Search]) -> list[float]:
    """At each aim, the mean over its searches."""
    losses = cube_on_test(task).losses
    return [
        fmean(losses[target][one.chosen] for one in searches if one.target == target)
        for target in effect_targets(task)
    ]


KIND = replace(
    effect.KIND,
    functions=(*effect.KIND.functions, "choose"),
    predict=predict,
    recorded=recorded,
    read_predictions=read_searches,
    score_rows=score_rows,
    query_ids=None,
    values_csv=None,
)
