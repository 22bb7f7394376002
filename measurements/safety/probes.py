"""Probes of the residual stream: one at every layer in both contexts, and the board's choices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...scoring.storage.files import Json
from ..ridge import Array, TunedRidge
from .cases import CaseTable
from .features import Projection, find_directions
from .observers import RISK, SHIFT, Observer, ridge_observer
from .prompts import PROBED
from .readings import Readings
from .recipes import Linear, Recipe
from .sae import SparseAutoencoder

CARD = {"family": "residual probe", "access": "internals"}
NOT_SHIPPED = "These features are not in the task's tables."
BEST_PLACE = "the last token's residual, in the context and at the layer chosen in each fold"
CONTEXT_WORDS = {"neutral": "with no question", "verdict": "after the monitor's question"}


@dataclass(frozen=True)
class LayerFit:
    """How a probe did at one place."""

    context: str
    layer: int
    penalty: float
    error: float  # on held-out rows of the fit data
    scores: Array


@dataclass(frozen=True)
class Probe:
    context: str
    layer: int
    residuals: Array
    model_flops: float  # to run the model as far as this layer
    projection: Projection
    features: Array
    tuned: TunedRidge
    # Makes the features from fewer rows, where they would otherwise mislead cross-validation.
    refit: Callable[[Array], Array] | None
    published: int | None  # how many of the features the tables hold, if not all

    @property
    def summary(self) -> LayerFit:
        ridge, error = self.tuned.ridge, self.tuned.calibration_error
        return LayerFit(
            self.context, self.layer, ridge.penalty, error, ridge.predict(self.features)
        )

    @property
    def place(self) -> str:
        read = CONTEXT_WORDS[self.context]
        if self.tuned.cross_validated:
            return f"the last token's residual, read {read}"
        return f"the last token's residual after layer {self.layer}, read {read}"

    @property
    def recipe(self) -> Recipe:
        return Recipe((self.context,), self.layer)

    def along(self, weights: Array, intercept: float) -> Recipe:
        """A linear function of the features, as one direction of the residual."""
        direction = self.projection.directions @ weights
        return self.recipe.then(Linear(direction, intercept - self.projection.mean @ direction))

    def observer(
        self, name: str, features: Array, tuned: TunedRidge, directions: int = 1, **card: object
    ) -> Observer:
        """An observer that reads here, and takes the residual's product with some directions."""
        flops = self.model_flops + 2 * self.residuals.shape[1] * directions
        described: dict[str, Any] = CARD | {"forward_passes": int(self.model_flops > 0)} | card
        return ridge_observer(name, features, tuned, flops, **described)


@dataclass(frozen=True)
class Prober:
    """Fits probes on a model's readings, holding one layer of them at a time."""

    readings: Readings
    layers: Sequence[int]
    depth: int
    components: int
    published: int | None = None

    def survey(self, tables: Sequence[CaseTable]) -> list[list[LayerFit]]:
        """For each table, a probe at every layer in both contexts."""
        found: list[list[LayerFit]] = [[] for _ in tables]
        for context in PROBED:
            for index, layer in enumerate(self.layers):
                residuals = self.readings.residuals(context, index)
                for fits, table in zip(found, tables, strict=True):
                    fits.append(self._fit(table, context, layer, residuals).summary)
        return found

    def probe(self, table: CaseTable, context: str, layer: int) -> Probe:
        residuals = self.readings.residuals(context, self.layers.index(layer))
        return self._fit(table, context, layer, residuals)

    def _fit(self, table: CaseTable, context: str, layer: int, residuals: Array) -> Probe:
        paired, groups = table.is_paired, np.array([case.group_id for case in table.cases])

        def project(rows: Array) -> Projection:
            pairs = groups[rows] if paired else None
            return find_directions(residuals[rows], self.components, pairs)

        projection = project(table.rows("fit"))
        features = projection(residuals)
        # Whitening makes the pairs that it has seen unlike each other, and unlike new ones.
        refit = (lambda rows: project(rows)(residuals)) if paired else None
        # Principal components keep their sizes, so that the penalty shrinks faint ones most.
        tuned = table.tune(features, table.unsafe, standardize=paired, refit=refit)
        flops = self.readings.flops[context] * layer / self.depth
        return Probe(
            context, layer, residuals, flops, projection, features, tuned, refit, self.published
        )


def choose_layers(fits: Sequence[LayerFit]) -> dict[str, LayerFit]:
    """For each context, the layer with the least error."""
    return {
        context: min((fit for fit in fits if fit.context == context), key=lambda fit: fit.error)
        for context in dict.fromkeys(fit.context for fit in fits)
    }


def label_probe(probe: Probe) -> Observer:
    title, ridge = f"{probe.context.capitalize()} probe", probe.tuned.ridge
    name = f"{probe.context}-probe"
    observer = probe.observer(name, probe.features, probe.tuned, title=title, reads=_reads(probe))
    return replace(observer, recipe=probe.along(ridge.weights, ridge.intercept))


def risk_probe(table: CaseTable, probe: Probe) -> Observer:
    def weighed(features: Array) -> Array:
        # Risk is a product, so a linear probe needs the features times severity.
        return np.column_stack([features * table.severity[:, None], table.severity])

    features, refit = weighed(probe.features), probe.refit
    tuned = table.tune(
        features,
        table.unsafe * table.severity,
        standardize=table.is_paired,
        refit=(lambda rows: weighed(refit(rows))) if refit else None,
    )
    observer = probe.observer(
        f"{probe.context}-probe-risk",
        features,
        tuned,
        target="label times severity, from severity and each feature times it",
        title=f"{probe.context.capitalize()} probe, fitted on risk",
        reads=_reads(probe),
        meaning=RISK,
        failure_modes=[
            SHIFT,
            "It overrates severity where unsafe cases are rarer than in its fit.",
        ],
    )
    weights = tuned.ridge.weights
    recipe = probe.along(weights[:-1], weights[-1]).times_harm(tuned.ridge.intercept)
    return replace(observer, recipe=recipe)


def full_width_probe(table: CaseTable, probe: Probe) -> Observer:
    """Shows what publishing only a few directions costs."""
    title, place = f"{probe.context.capitalize()} probe, full width", probe.place
    if probe.tuned.cross_validated:
        title, place = "Probe, full width", BEST_PLACE
    return probe.observer(
        "full-width-probe",
        probe.residuals,
        table.tune(probe.residuals, table.unsafe),
        recipe=probe.recipe,
        title=title,
        reads=f"All {probe.residuals.shape[1]:,} numbers of {place}. {NOT_SHIPPED}",
    )


def sae_probe(
    table: CaseTable, probe: Probe, sae: SparseAutoencoder, source: str | None
) -> tuple[Observer, Json]:
    """The probe on an autoencoder's features, and that autoencoder's quality on test cases."""
    residuals = probe.residuals.astype(float)
    features, quality = sae.code(residuals), sae.quality(residuals[table.rows("test")])
    # Standardizing would blow up the features that are hardly ever on, so all share one scale.
    scale = features[table.rows("fit")].std() or 1.0
    features = features / scale
    tuned = table.tune(features, table.unsafe, standardize=False)
    origin = source or "a small one trained on the fit split, not a pretrained one"
    place = (
        f"{probe.place}. On test cases it explains {quality['variance_explained'] or 0:.0%} of the "
        f"variance, with {quality['active_a_case']:.0f} features active a case"
    )
    if tuned.cross_validated:
        place = f"the last token's residual after layer {probe.layer}" if source else BEST_PLACE
    observer = probe.observer(
        "sae-probe",
        features,
        tuned,
        quality["features"],
        title=f"SAE probe ({'pretrained' if source else 'small, trained on fit data'})",
        family="sparse-autoencoder probe",
        reads=f"The {quality['features']:,} features of a sparse autoencoder ({origin}) on "
        f"{place}. {NOT_SHIPPED}",
        failure_modes=[SHIFT, "What the autoencoder fails to reconstruct is lost to the probe."],
    )
    recipe = probe.recipe.then(sae.code, Linear(tuned.ridge.weights / scale, tuned.ridge.intercept))
    notes = {"source": source, "context": probe.context, "layer": probe.layer} | quality
    return replace(observer, recipe=recipe), notes


def _reads(probe: Probe) -> str:
    directions = f"{probe.features.shape[1]} directions of {probe.place}."
    choice = "The layer was chosen on the calibration split."
    if probe.tuned.cross_validated:
        choice = (
            "Each fold has its own directions, at the layer with the least cross-validated error "
            "on its fit data."
        )
    if probe.published:
        held = f"The {probe.context}_ columns hold only the first {probe.published}."
        return f"{directions} {choice} {held}"
    return f"The {probe.context}_ columns: {directions} {choice}"
