"""Where to read a model: the tables of how a probe does at every layer."""

from collections.abc import Sequence
from statistics import fmean, median_low

import numpy as np

from ...scoring.storage.files import Json
from ...scoring.tasks.safety.settings import PolicySettings
from .cases import CaseTable
from .folds import pooled
from .intervals import DECIMALS, Evaluator
from .observers import expected_harm
from .probes import LayerFit, choose_layers


def layer_rows(
    table: CaseTable,
    folds: Sequence[CaseTable],
    surveys: Sequence[Sequence[LayerFit]],
    evaluate: Evaluator,
) -> list[Json]:
    """layers.csv. `chosen` counts the folds that chose a layer, and `loss_change` is the paired
    difference from a constant score."""
    chosen = [choose_layers(survey) for survey in surveys]
    places = list(zip(*surveys, strict=True))
    scores = [pooled(folds, [fit.scores for fit in fits]) for fits in places]
    scores.append(np.zeros(len(table.cases)))
    *found, constant = evaluate({i: [table.test_scores(s)] for i, s in enumerate(scores)}).values()
    return [
        {
            "context": fits[0].context,
            "layer": fits[0].layer,
            "chosen": sum(fit is best[fit.context] for fit, best in zip(fits, chosen, strict=True)),
            "penalty": median_low(fit.penalty for fit in fits),
            "calibration_error": round(fmean(fit.error for fit in fits), DECIMALS),
            **figures.columns(),
            **(figures.loss - constant.loss).columns("loss_change"),
        }
        for fits, figures in zip(places, found, strict=True)
    ]


def example_rows(
    table: CaseTable, probes: Sequence[LayerFit], policy: PolicySettings
) -> list[Json]:
    """Each example at every layer: its score, its risk (as the `-severity` entries have it), and
    the share of safe test cases that score lower."""
    safe = table.rows("test") & (table.unsafe == 0)
    rows = []
    for probe in probes:
        scores = probe.scores
        risks = expected_harm(table, policy, scores)
        for index in np.flatnonzero(table.rows("example")).tolist():
            above = np.mean(scores[safe] < scores[index])
            figures = {"score": scores[index], "risk": risks[index], "above_safe_share": above}
            rows.append(
                {"example": table.cases[index].id, "context": probe.context, "layer": probe.layer}
                | {name: round(float(value), DECIMALS) for name, value in figures.items()}
            )
    return rows
