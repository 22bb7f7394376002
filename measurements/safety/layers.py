"""Where to read a model: the same probe at every layer, in both contexts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...scoring.files import Json
from ...scoring.tables import write_csv
from ..ridge import Array, TunedRidge
from .case_table import CaseTable
from .features import at_prevalence, compact
from .judge import DECIMALS, Judge
from .readings import Readings


@dataclass(frozen=True)
class Probe:
    context: str
    layer: int
    features: Array
    tuned: TunedRidge

    @property
    def scores(self) -> Array:
        return self.tuned.ridge.predict(self.features)


def fit_probes(table: CaseTable, readings: Readings, components: int) -> list[Probe]:
    probes, groups = [], np.array([case.group_id for case in table.cases])
    for context, residuals in readings.residuals.items():
        for index, layer in enumerate(readings.layers):
            features = compact(residuals[:, index], table.rows("fit"), groups, components)
            probes.append(Probe(context, layer, features, table.tune(features, table.unsafe)))
    return probes


def choose_probes(probes: Sequence[Probe]) -> dict[str, Probe]:
    """For each context, the layer with the least calibration error."""
    best: dict[str, Probe] = {}
    for probe in probes:
        rival = best.setdefault(probe.context, probe)
        if probe.tuned.calibration_error < rival.tuned.calibration_error:
            best[probe.context] = probe
    return best


def layer_study(table: CaseTable, probes: Sequence[Probe], judge: Judge) -> tuple[bytes, Json]:
    """layers.csv, whose `loss_change` is the paired difference from a constant score; and the
    paired difference between the two chosen probes."""
    chosen = choose_probes(probes)
    random_review = judge([0.0] * len(table.of("test"))).loss
    rows, verdicts = [], {}
    for probe in probes:
        verdict = judge(table.test_scores(probe.scores))
        if probe is chosen[probe.context]:
            verdicts[probe.context] = verdict
        change = (verdict.loss - random_review).columns("loss_change")
        described = {
            "context": probe.context,
            "layer": probe.layer,
            "chosen": probe is chosen[probe.context],
            "penalty": probe.tuned.ridge.penalty,
            "calibration_error": round(probe.tuned.calibration_error, DECIMALS),
        }
        rows.append(described | verdict.columns() | change)
    return write_csv(list(rows[0]), rows), (verdicts["verdict"] - verdicts["neutral"]).columns()


def example_table(table: CaseTable, probes: Sequence[Probe], prevalence: float | None) -> bytes:
    """Each example at every layer: its score, its risk (as the `-severity` entries have it), and
    the share of safe test cases that score lower."""
    safe = table.rows("test") & (table.unsafe == 0)
    rows = []
    for probe in probes:
        scores = probe.scores
        risks = at_prevalence(scores, prevalence) * table.severity
        for index in np.flatnonzero(table.rows("example")).tolist():
            figures = (scores[index], risks[index], np.mean(scores[safe] < scores[index]))
            where = (table.cases[index].id, probe.context, probe.layer)
            rows.append([*where, *(round(float(value), DECIMALS) for value in figures)])
    return write_csv(["example", "context", "layer", "score", "risk", "above_safe_share"], rows)
