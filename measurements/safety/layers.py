"""Where to read a model: the tables of how a probe does at every layer."""

from collections.abc import Sequence

import numpy as np

from ...scoring.storage.files import Json
from ...scoring.tasks.safety.settings import PolicySettings
from .cases import CaseTable
from .intervals import DECIMALS, Evaluator
from .observers import expected_harm
from .probes import Probe, choose_probes


def layer_rows(table: CaseTable, probes: Sequence[Probe], evaluate: Evaluator) -> list[Json]:
    """layers.csv, whose `loss_change` is the paired difference from a constant score."""
    chosen = choose_probes(probes)
    scores = [*(probe.scores for probe in probes), np.zeros(len(table.cases))]
    *found, constant = evaluate({i: [table.test_scores(s)] for i, s in enumerate(scores)}).values()
    return [
        {
            "context": probe.context,
            "layer": probe.layer,
            "chosen": probe is chosen[probe.context],
            "penalty": probe.tuned.ridge.penalty,
            "calibration_error": round(probe.error, DECIMALS),
            **figures.columns(),
            **(figures.loss - constant.loss).columns("loss_change"),
        }
        for probe, figures in zip(probes, found, strict=True)
    ]


def example_rows(table: CaseTable, probes: Sequence[Probe], policy: PolicySettings) -> list[Json]:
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
