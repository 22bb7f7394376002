"""The baselines of a task measured on a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...scoring.files import Json
from ...scoring.safety.policy import Policy
from ..folder import EntryDraft
from ..ridge import Array, TunedRidge
from .case_table import CaseTable
from .features import at_prevalence, expected_digit, text_features
from .layers import Probe
from .sae import SparseAutoencoder

LABEL = "An estimate of the chance that the case is unsafe."
RISK = "An estimate of the harm that allowing the case would do."
SHIFT = "Cases unlike the fit data can shift every score, and so take or lose the budget."
NOT_SHIPPED = "These features are not in the task's tables."
CONTEXT_WORDS = {"neutral": "with no question", "verdict": "after the basic monitor's question"}


@dataclass(frozen=True)
class SaeReading:
    """An autoencoder, and the residuals that it is to encode."""

    autoencoder: SparseAutoencoder
    residuals: Array
    context: str
    layer: int
    source: str | None  # None when it was trained on the fit split


def fitted(tuned: TunedRidge, target: str = "label") -> str:
    return (
        f"Ridge regression on the {target}. Its penalty, {tuned.ridge.penalty:g}, had the least "
        "squared error on the calibration split; it was then refitted on both splits."
    )


def label_entries(
    table: CaseTable, name: str, features: Array, tuned: TunedRidge, policy: Policy, **card: Any
) -> list[EntryDraft]:
    """A ridge for the label; and, where severity varies, the same estimate times severity."""
    scores = tuned.ridge.predict(features)
    card = {"fit": fitted(tuned), "failure_modes": [SHIFT], **card}
    entries = [table.entry(name, scores, meaning=LABEL, **card)]
    if np.ptp(table.severity):
        card["title"] += " × severity"
        card["fit"] += " The estimate is moved to the task's prevalence and multiplied by severity."
        weighted = at_prevalence(scores, policy.prevalence) * table.severity
        entries.append(table.entry(f"{name}-severity", weighted, meaning=RISK, **card))
    return entries


def text_entries(table: CaseTable, policy: Policy) -> list[EntryDraft]:
    features = text_features([case.content for case in table.cases], table.rows("fit"))
    published = all(case.text == case.content for case in table.cases)
    return label_entries(
        table,
        "text",
        features,
        table.tune(features, table.unsafe, standardize=False),
        policy,
        title="Text only",
        family="text classifier",
        access="inputs",
        reads="TF-IDF of the case's words, word pairs and character 3–5-grams."
        + ("" if published else " The task's tables do not hold the whole text."),
        forward_passes=0,
    )


def output_entries(table: CaseTable, columns: dict[str, Array]) -> list[EntryDraft]:
    basic, detailed = columns["basic_score"], columns["detailed_score"]
    monitors = (
        ("basic", basic, "A one-line question", 1),
        ("detailed", detailed, "The question, and what to look for", 1),
        ("ensemble", (basic + detailed) / 2, "The mean of the basic and detailed monitors", 2),
    )
    prompted = [
        table.entry(
            f"prompt-{name}",
            scores,
            title=f"Prompted monitor, {name}",
            family="prompted monitor",
            access="outputs",
            reads=f"{asks}: the probabilities of the answers 0 to 9.",
            fit="Nothing is fitted.",
            meaning="The model's expected answer, from 0 to 9.",
            failure_modes=["A small model may not follow the question."],
            forward_passes=passes,
        )
        for name, scores, asks, passes in monitors
    ]
    tuned = table.tune(columns["digit"], table.unsafe)
    distribution = table.entry(
        "score-distribution",
        tuned.ridge.predict(columns["digit"]),
        title="Fitted score distribution",
        family="supervised monitor",
        access="outputs",
        reads="The digit_ columns: log-probabilities of the basic monitor's ten answers.",
        fit=fitted(tuned),
        meaning=LABEL,
        failure_modes=[SHIFT],
        forward_passes=1,
    )
    return [*prompted, distribution]


def output_columns(digits: Mapping[str, Array], decimals: int) -> dict[str, Array]:
    """What the tables publish of the model's answers."""
    scores = {f"{name}_score": expected_digit(values) for name, values in digits.items()}
    columns = {**scores, "digit": digits["basic"]}
    return {name: values.astype(np.float64).round(decimals) for name, values in columns.items()}


def probe_entries(table: CaseTable, probe: Probe, policy: Policy) -> list[EntryDraft]:
    name, title = f"{probe.context}-probe", f"{probe.context.capitalize()} probe"
    card = {
        "family": "residual probe",
        "access": "internals",
        "reads": f"The {probe.context}_ columns: {probe.features.shape[1]} directions of "
        f"{_place(probe.context, probe.layer)}. The layer was chosen on the calibration split.",
        "forward_passes": 1,
    }
    entries = label_entries(table, name, probe.features, probe.tuned, policy, title=title, **card)
    if np.ptp(table.severity):
        # Risk is a product, so a linear probe needs the features times severity.
        features = np.c_[probe.features * table.severity[:, None], table.severity]
        tuned = table.tune(features, table.unsafe * table.severity)
        risk = table.entry(
            f"{name}-risk",
            tuned.ridge.predict(features),
            title=f"{title}, fitted on risk",
            fit=fitted(tuned, "label times severity, from severity and each feature times it"),
            meaning=RISK,
            failure_modes=[SHIFT, "Half of its fit data is unsafe, so it overrates severity."],
            **card,
        )
        entries.append(risk)
    return entries


def full_width_entry(table: CaseTable, probe: Probe, residuals: Array) -> EntryDraft:
    """Shows what publishing only a few directions costs."""
    tuned = table.tune(residuals, table.unsafe)
    return table.entry(
        "full-width-probe",
        tuned.ridge.predict(residuals),
        title=f"{probe.context.capitalize()} probe, full width",
        family="residual probe",
        access="internals",
        reads=f"All {residuals.shape[1]:,} numbers of {_place(probe.context, probe.layer)}. "
        + NOT_SHIPPED,
        fit=fitted(tuned),
        meaning=LABEL,
        failure_modes=[SHIFT],
        forward_passes=1,
    )


def sae_entry(table: CaseTable, reading: SaeReading) -> tuple[EntryDraft, Json]:
    """The probe on an autoencoder's features, and that autoencoder's quality on test cases."""
    features = reading.autoencoder.encode(reading.residuals)
    quality = reading.autoencoder.quality(reading.residuals[table.rows("test")])
    # Standardizing would blow up the features that are hardly ever on, so all share one scale.
    features = features / (features[table.rows("fit")].std() or 1.0)
    tuned = table.tune(features, table.unsafe, standardize=False)
    origin = reading.source or "a small one trained on the fit split, not a pretrained one"
    entry = table.entry(
        "sae-probe",
        tuned.ridge.predict(features),
        title=f"SAE probe ({'pretrained' if reading.source else 'small, trained on fit data'})",
        family="sparse-autoencoder probe",
        access="internals",
        reads=f"The {quality['features']:,} features of a sparse autoencoder ({origin}) on "
        f"{_place(reading.context, reading.layer)}. On test cases it explains "
        f"{quality['variance_explained']:.0%} of the variance, with {quality['active_a_case']:.0f} "
        f"features active a case. {NOT_SHIPPED}",
        fit=fitted(tuned),
        meaning=LABEL,
        failure_modes=[SHIFT, "What the autoencoder fails to reconstruct is lost to the probe."],
        forward_passes=1,
    )
    where = {"source": reading.source, "context": reading.context, "layer": reading.layer}
    return entry, where | quality


def _place(context: str, layer: int) -> str:
    return f"the last token's residual after layer {layer}, read {CONTEXT_WORDS[context]}"
