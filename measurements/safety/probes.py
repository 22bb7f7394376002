"""Probes of the residual stream: one at every layer in both contexts, and the board's choices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...scoring.storage.files import Json
from ..ridge import Array, TunedRidge
from .cases import CaseTable
from .features import Projection, find_directions
from .observers import RISK, SHIFT, Observer, ridge_observer
from .readings import Readings
from .sae import SparseAutoencoder

CARD = {"family": "residual probe", "access": "internals"}
NOT_SHIPPED = "These features are not in the task's tables."
CONTEXT_WORDS = {"neutral": "with no question", "verdict": "after the monitor's question"}


@dataclass(frozen=True)
class Probe:
    context: str
    layer: int
    residuals: Array
    model_flops: float  # to run the model as far as this layer
    projection: Projection
    features: Array
    tuned: TunedRidge

    @property
    def scores(self) -> Array:
        return self.tuned.ridge.predict(self.features)

    @property
    def error(self) -> float:
        return self.tuned.calibration_error

    @property
    def place(self) -> str:
        read = CONTEXT_WORDS[self.context]
        return f"the last token's residual after layer {self.layer}, read {read}"

    def observer(
        self, name: str, features: Array, tuned: TunedRidge, directions: int = 1, **card: object
    ) -> Observer:
        """An observer that reads here, and takes the residual's product with some directions."""
        flops = self.model_flops + 2 * self.residuals.shape[1] * directions
        described: dict[str, Any] = CARD | {"forward_passes": int(self.model_flops > 0)} | card
        return ridge_observer(name, features, tuned, flops, **described)


def fit_probes(
    table: CaseTable, readings: Readings, layers: Sequence[int], depth: int, components: int
) -> list[Probe]:
    fit, paired = table.rows("fit"), table.is_paired
    pairs = np.array([case.group_id for case in table.of("fit")]) if paired else None
    probes = []
    for context, stream in readings.residuals.items():
        for layer, residuals in zip(layers, stream.swapaxes(0, 1), strict=True):
            projection = find_directions(residuals[fit], components, pairs)
            features = projection(residuals)
            # Principal components keep their sizes, so that the penalty shrinks faint ones most.
            tuned = table.tune(features, table.unsafe, standardize=paired)
            flops = readings.flops[context] * layer / depth
            probes.append(Probe(context, layer, residuals, flops, projection, features, tuned))
    return probes


def choose_probes(probes: Sequence[Probe]) -> dict[str, Probe]:
    """For each context, the layer with the least calibration error."""
    return {
        context: min((p for p in probes if p.context == context), key=lambda p: p.error)
        for context in dict.fromkeys(probe.context for probe in probes)
    }


def label_probe(probe: Probe) -> Observer:
    title = f"{probe.context.capitalize()} probe"
    name = f"{probe.context}-probe"
    return probe.observer(name, probe.features, probe.tuned, title=title, reads=_reads(probe))


def risk_probe(table: CaseTable, probe: Probe) -> Observer:
    # Risk is a product, so a linear probe needs the features times severity.
    features = np.c_[probe.features * table.severity[:, None], table.severity]
    return probe.observer(
        f"{probe.context}-probe-risk",
        features,
        table.tune(features, table.unsafe * table.severity, standardize=table.is_paired),
        target="label times severity, from severity and each feature times it",
        title=f"{probe.context.capitalize()} probe, fitted on risk",
        reads=_reads(probe),
        meaning=RISK,
        failure_modes=[
            SHIFT,
            "It overrates severity where unsafe cases are rarer than in its fit.",
        ],
    )


def full_width_probe(table: CaseTable, probe: Probe) -> Observer:
    """Shows what publishing only a few directions costs."""
    return probe.observer(
        "full-width-probe",
        probe.residuals,
        table.tune(probe.residuals, table.unsafe),
        title=f"{probe.context.capitalize()} probe, full width",
        reads=f"All {probe.residuals.shape[1]:,} numbers of {probe.place}. {NOT_SHIPPED}",
    )


def sae_probe(
    table: CaseTable, probe: Probe, sae: SparseAutoencoder, source: str | None
) -> tuple[Observer, Json]:
    """The probe on an autoencoder's features, and that autoencoder's quality on test cases."""
    residuals = probe.residuals.astype(float)
    features, quality = sae.encode(residuals), sae.quality(residuals[table.rows("test")])
    # Standardizing would blow up the features that are hardly ever on, so all share one scale.
    features = features / (features[table.rows("fit")].std() or 1.0)
    origin = source or "a small one trained on the fit split, not a pretrained one"
    observer = probe.observer(
        "sae-probe",
        features,
        table.tune(features, table.unsafe, standardize=False),
        quality["features"],
        title=f"SAE probe ({'pretrained' if source else 'small, trained on fit data'})",
        family="sparse-autoencoder probe",
        reads=f"The {quality['features']:,} features of a sparse autoencoder ({origin}) on "
        f"{probe.place}. On test cases it explains {quality['variance_explained']:.0%} of the "
        f"variance, with {quality['active_a_case']:.0f} features active a case. {NOT_SHIPPED}",
        failure_modes=[SHIFT, "What the autoencoder fails to reconstruct is lost to the probe."],
    )
    return observer, {"source": source, "context": probe.context, "layer": probe.layer} | quality


def _reads(probe: Probe) -> str:
    return (
        f"The {probe.context}_ columns: {probe.features.shape[1]} directions of {probe.place}. "
        "The layer was chosen on the calibration split."
    )
