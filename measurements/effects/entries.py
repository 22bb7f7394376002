"""The baselines of an effect board: their cards, and their predictions at each budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...scoring.cards import make_card
from ...scoring.effect.baselines import DirectLoss
from ...scoring.effect.head_observers import mean_effect_observers
from ...scoring.files import Json
from ...scoring.predictions import effects_csv, losses_csv
from ..folder import EntryDraft
from .tables import Measured

RIDGE = "Ridge regression on the calibration means, with penalty 1e-6 and a free intercept."
GRADIENTS = "Each head's (output − reference mean) · gradient, averaged over the fit prompts."
UNDERDETERMINED = "With fewer measurements than terms, the fit is underdetermined."
FIRST_ORDER = "A first-order estimate: it misses saturation and heads that make up for others."


@dataclass(frozen=True)
class Description:
    title: str
    family: str
    reads: str
    fit: str
    failure_mode: str
    implementation: str


DESCRIPTIONS = {
    "additive": Description(
        "Additive",
        "ridge",
        "One term for each head.",
        RIDGE,
        "It can't express one head making up for another.",
        "baselines.additive",
    ),
    "count": Description(
        "Count",
        "ridge",
        "One term for each head, and how many heads of each group are off.",
        RIDGE,
        "It has no term that links two groups.",
        "head_observers.count",
    ),
    "group-pairs": Description(
        "Group pairs",
        "ridge",
        "The count terms, and products of coarse counts for each two groups.",
        RIDGE,
        "Its interactions treat the heads of a group as alike.",
        "head_observers.group_pairs",
    ),
    "pairwise": Description(
        "Pairwise",
        "ridge",
        "One term for each head, and one for each two heads.",
        RIDGE,
        UNDERDETERMINED,
        "baselines.pairwise",
    ),
    "attribution-raw": Description(
        "Attribution patching",
        "attribution",
        GRADIENTS,
        "None: the heads' attributions are added up, whatever the budget.",
        FIRST_ORDER,
        "head_observers.Attribution",
    ),
    "attribution-calibrated": Description(
        "Calibrated attribution",
        "attribution",
        GRADIENTS,
        "The summed attributions times one gain, fitted by least squares on the calibration means.",
        FIRST_ORDER,
        "head_observers.Attribution",
    ),
    "direct-loss": Description(
        "Direct loss",
        "ridge",
        "One term for each head and each two heads; per-prompt calibration effects.",
        "For each target, ridge regression on the calibration masks' losses, with penalty 1e-6.",
        UNDERDETERMINED,
        "baselines.DirectLoss",
    ),
}


def baseline_entries(measured: Measured, budgets: Sequence[int]) -> list[EntryDraft]:
    """Each is fitted on the published calibration tables and attributions, and nothing else."""
    rows = [
        {**row, "prompt_effects": measured.fit[mask]}
        for row, mask in zip(measured.measurement_rows(), measured.design.calibration, strict=True)
    ]
    queries = measured.query_rows()
    ids = [query["query_id"] for query in queries]
    files: dict[str, dict[int | None, bytes]] = {}
    for budget in budgets:
        observers = mean_effect_observers(measured.heads, measured.head_attributions)
        for name, observer in observers.items():
            observer.fit(rows[:budget])
            predicted = dict(zip(ids, observer.predict(queries), strict=True))
            files.setdefault(name, {})[budget] = effects_csv(predicted)
        direct = DirectLoss()
        direct.fit(rows[:budget])
        losses = {
            (query, target): loss
            for target in measured.targets
            for query, loss in zip(ids, direct.predict_loss(queries, target), strict=True)
        }
        files.setdefault("direct-loss", {})[budget] = losses_csv(losses)
    return [EntryDraft(_card(name), predictions) for name, predictions in files.items()]


def _card(name: str) -> Json:
    about = DESCRIPTIONS[name]
    return make_card(
        "effect",
        name,
        title=about.title,
        family=about.family,
        access="internals" if about.family == "attribution" else "outputs",
        reads=about.reads,
        fit=about.fit,
        implementation=f"observerbench.scoring.effect.{about.implementation}",
        failure_modes=[about.failure_mode],
    )
