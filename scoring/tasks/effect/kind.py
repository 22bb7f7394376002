"""Reading, running and scoring observers on an effect task."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from operator import sub
from statistics import fmean

from ...core.trust import FEWEST_FOR_A_MEAN, Evidence
from ...errors import InputError, quote
from ...storage.files import Json
from ...tables import Table
from ..cards import COMMON_KEYS, CardFormat, make_card
from ..kinds import NO_ACTION, ORACLE, PERFECT, Kind, NewObserver
from ..observer import checked_numbers, function_of
from ..predictions import (
    EFFECTS_FORMAT,
    LOSSES_FORMAT,
    effects_csv,
    losses_csv,
    match_rows,
    query_ids,
    read_values,
)
from ..results import ScoredRow
from ..task import Task
from .data import Edits, edit_ids, effect_targets, load_edits, measurement_rows, query_rows
from .decide import Choices, EffectPredictions, choice_loss, choose
from .mask_ridge import Ridge, additive, pairwise
from .noise import without_unfounded_ranks
from .results import EffectDecision, EffectPrediction

# Larger values can't be squared and summed.
LARGEST_EFFECT = 1e100


def read_predictions(task: Task, table: Table) -> EffectPredictions:
    ids, targets = edit_ids(task), effect_targets(task)
    if table.has("predicted_effect") and table.has("predicted_loss"):
        raise InputError(f"{table.name} has predicted_effect and predicted_loss. Keep one.")
    if not table.has("predicted_loss"):
        effects = read_values(table, ids, ("predicted_effect", "prediction"), (EFFECTS_FORMAT,))
        if abs(largest := max(effects, key=abs)) > LARGEST_EFFECT:
            query = quote(ids[effects.index(largest)])
            raise InputError(f"{table.name} predicts {largest} for {query}; the limit is ±1e100.")
        return EffectPredictions.from_effects(effects, targets)
    stated = [_nearest(target, targets) for target in table.numbers("target")]
    keys = list(zip(query_ids(table), stated, strict=True))
    wanted = [(query, target) for target in targets for query in ids]
    losses = match_rows(table, keys, wanted, "predicted_loss", (LOSSES_FORMAT,))
    return EffectPredictions([losses[at : at + len(ids)] for at in range(0, len(losses), len(ids))])


def predict(task: Task, new_observer: NewObserver, budget: int | None) -> bytes:
    ids, observer = edit_ids(task), new_observer()
    if "fit" in observer:
        function_of(observer, "fit(measurements)")(measurement_rows(task, budget))
    if "predict_loss" not in observer:
        effects = function_of(observer, "predict(queries)")(query_rows(task))
        return effects_csv(checked_numbers(effects, ids, "predict"))
    predict_loss = function_of(observer, "predict_loss(queries, target)")
    losses: dict[tuple[str, float], float] = {}
    for target in effect_targets(task):
        predicted = checked_numbers(predict_loss(query_rows(task), target), ids, "predict_loss")
        losses |= {(query, target): loss for query, loss in predicted.items()}
    return losses_csv(losses)


def score_rows(
    task: Task, predictions: Mapping[str, EffectPredictions], resamples: int
) -> list[ScoredRow]:
    edits = load_edits(task)
    rows = {
        **predictions,
        PERFECT: EffectPredictions.from_effects(edits.effects, edits.targets),
        ORACLE: EffectPredictions(edits.losses),
        NO_ACTION: EffectPredictions([[math.inf] * len(edits.ids)] * len(edits.targets)),
    }
    choices = {name: choose(edits, predicted.misses) for name, predicted in rows.items()}
    bootstrap = None
    if resamples:
        from .resample import EffectBootstrap

        bootstrap = EffectBootstrap(edits, resamples, task.seed)
    # Pools and clusters of prompts are both drawn, and the fewer set the degrees of freedom.
    drawn = [count for count in (len(edits.pools), len(edits.clusters)) if count > 1]
    evidence = Evidence.of_mean(min(drawn, default=1))
    has_pools = len(edits.pools) >= FEWEST_FOR_A_MEAN
    scored = []
    for name, predicted in rows.items():
        errors = list(map(sub, predicted.effects or (), edits.effects))
        draws = bootstrap.losses(choices[name]) if bootstrap else [[] for _ in edits.targets]
        maes = bootstrap.maes(errors) if bootstrap and errors and has_pools else ()
        decision = EffectDecision.of(
            edits.targets,
            _losses(edits, choices[name]),
            _losses(edits, choices[ORACLE]),
            no_action_rate=fmean(not choice for choice in chain(*choices[name])),
        )
        scored.append(effect_row(name, errors, decision, draws, maes, evidence))
    return scored


def effect_row(
    name: str,
    errors: Sequence[float],
    decision: EffectDecision,
    draws: Sequence[Sequence[float]],
    maes: Sequence[float],
    evidence: Evidence,
) -> ScoredRow:
    """`draws` holds the drawn losses at each aim, and `maes` the drawn errors."""
    prediction = EffectPrediction()
    if errors:
        prediction = EffectPrediction(
            value=fmean(map(abs, errors)),
            rmse=math.sqrt(fmean(error * error for error in errors)),
            mean_error=fmean(errors),
            max_absolute_error=max(map(abs, errors)),
        )
    return ScoredRow(
        observer=name,
        prediction=prediction,
        decision=decision,
        loss_draws=list(map(fmean, zip(*draws, strict=True))),
        prediction_draws=maes,
        target_draws=draws,
        evidence=evidence,
    )


def _losses(edits: Edits, choices: Choices) -> list[float]:
    """At each aim, the mean over the pools."""
    return [fmean(choice_loss(edits, at, each) for each in made) for at, made in enumerate(choices)]


def _nearest(stated: float, targets: Sequence[float]) -> float:
    """The task's aim that a file means, though a spreadsheet may have rounded it."""
    nearest = min(targets, key=lambda target: abs(target - stated))
    return nearest if abs(nearest - stated) < 1e-3 else stated


def pack_baselines(task: Task) -> list[tuple[Json, bytes]]:
    """The card and the predictions of each baseline that needs no model."""
    fitted = []
    for basis, terms in (
        (additive, "One weight a head"),
        (pairwise, "One weight a head and one a pair of heads"),
    ):
        observer = Ridge(basis)
        card = make_card(
            "effect",
            basis.__name__,
            title=basis.__name__.capitalize(),
            family="ridge",
            access="outputs",
            reads="The pack's mean calibration effects.",
            fit=f"{terms}, by ridge with penalty {observer.penalty:g} and a free intercept.",
            implementation="observerbench.scoring.effect.baselines",
        )
        functions = {"fit": observer.fit, "predict": observer.predict}
        fitted.append((card, predict(task, functions.copy, task.budget(None))))
    return fitted


KIND = Kind(
    card=CardFormat(
        "observerbench.effect_observer_card.v0",
        required=(*COMMON_KEYS, "measurement_basis"),
        reads_key="measurement_basis",
    ),
    functions=("predict", "predict_loss", "fit"),
    prediction=EffectPrediction,
    decision=EffectDecision,
    predict=predict,
    read_predictions=read_predictions,
    score_rows=score_rows,
    query_ids=edit_ids,
    values_csv=effects_csv,
    pack_baselines=pack_baselines,
    has_budgets=True,
    review_boards=without_unfounded_ranks,
)
