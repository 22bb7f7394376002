"""The baselines of an effect board: their cards, and their predictions at each budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...scoring.effect.baselines import DirectLoss, PerPrompt, Ridge
from ...scoring.effect.head_observers import Attribution, component_word, mean_effect_observers
from ...scoring.effect.simple_rules import OneEdit, RescaledSum, SimpleRule, two_sizes
from ...scoring.storage.files import Json
from ...scoring.tasks.cards import make_card
from ...scoring.tasks.predictions import effects_csv, losses_csv
from ..folder import EntryDraft

# The cards' words in braces are filled in for each task.
RIDGE = "Ridge regression on the calibration means, with penalty 1e-6 and a free intercept."
SUM = "None: the {head}s' attributions are added up, whatever the budget."
GRADIENTS = "Each {head}'s (output − {value}) · gradient, averaged over the fit prompts."
GAIN = "times the gain, from an eighth to eight, that chooses best among the calibration masks."
UNDERDETERMINED = "With fewer measurements than terms, the fit is underdetermined."
FIRST_ORDER = "A first-order estimate: it misses saturation and {head}s that make up for others."
# The entries that add up one estimate a component, by the engine's method that makes it.
SUMMED = {"direct_attributions": "direct-logit", "integrated_gradients": "integrated-gradients"}


@dataclass(frozen=True)
class CardText:
    title: str
    family: str
    reads: str
    fit: str
    failure_mode: str
    implementation: str


CARDS = {
    "additive": CardText(
        "Additive",
        "ridge",
        "One term for each {head}.",
        RIDGE,
        "It can't express one {head} making up for another.",
        "baselines.additive",
    ),
    "count": CardText(
        "Count",
        "ridge",
        "One term for each {head}, and how many {head}s of each group are off.",
        RIDGE,
        "It has no term that links two groups.",
        "head_observers.count",
    ),
    "group-pairs": CardText(
        "Group pairs",
        "ridge",
        "The count terms, and products of coarse counts for each two groups.",
        RIDGE,
        "Its interactions treat the {head}s of a group as alike.",
        "head_observers.group_pairs",
    ),
    "pairwise": CardText(
        "Pairwise",
        "ridge",
        "One term for each {head}, and one for each two {head}s.",
        RIDGE,
        UNDERDETERMINED,
        "baselines.pairwise",
    ),
    "attribution-raw": CardText(
        "Attribution patching",
        "attribution",
        GRADIENTS,
        SUM,
        FIRST_ORDER,
        "head_observers.Attribution",
    ),
    "attribution-calibrated": CardText(
        "Calibrated attribution",
        "attribution",
        GRADIENTS,
        "The summed attributions times one gain, fitted by least squares on the calibration means.",
        FIRST_ORDER,
        "head_observers.Attribution",
    ),
    "direct-loss": CardText(
        "Direct loss",
        "ridge",
        "One term for each {head} and each two {head}s; per-prompt calibration effects.",
        "For each target, ridge regression on the calibration masks' losses, with penalty 1e-6.",
        UNDERDETERMINED,
        "baselines.DirectLoss",
    ),
    "direct-logit": CardText(
        "Direct logit attribution",
        "attribution",
        "What each {head}'s (output − {value}) writes straight to the margin, on the fit prompts.",
        SUM,
        "It misses whatever a {head} does through later layers.",
        "head_observers.Attribution",
    ),
    "integrated-gradients": CardText(
        "Integrated gradients",
        "attribution",
        "Each {head}'s gradient at four points from no edit to the whole one, on the fit prompts.",
        SUM,
        "The shares add up to the effect of switching everything off, not to a smaller edit's.",
        "head_observers.Attribution",
    ),
    "per-prompt": CardText(
        "Per-prompt",
        "ridge",
        "One term for each {head}; per-prompt calibration effects.",
        "A ridge regression for each fit prompt, with penalty 1e-6. The loss is their mean miss.",
        "Within a prompt, it can't express one {head} making up for another.",
        "baselines.PerPrompt",
    ),
    "simple-rule": CardText(
        "Best simple rule",
        "rule",
        "Masks' sizes, single {head}s' effects or the most similar calibration masks.",
        "Of seven rules of thumb, the one that chooses best among the calibration masks, each left "
        "out in turn: {rules}.",
        "It is a floor for other methods. At a small budget, few masks decide which rule is used.",
        "simple_rules.SimpleRule",
    ),
    "two-sizes": CardText(
        "Large and small",
        "rule",
        "Single {head}s' effects.",
        f"Each {{head}} counts as the mean of the large ones or of the small: their sum {GAIN}",
        "It can't tell two {head}s of one kind apart.",
        "simple_rules.RescaledSum",
    ),
    "one-edit": CardText(
        "One edit for all aims",
        "rule",
        "One term for each {head} and each two {head}s; per-prompt calibration effects.",
        "Direct loss, averaged over the targets, so that it takes the same action at each.",
        "It ignores the aim.",
        "simple_rules.OneEdit",
    ),
}
CARDS |= {
    f"{name}-rescaled": replace(
        CARDS[name],
        title=f"{CARDS[name].title}, rescaled",
        fit=f"The summed attributions {GAIN}",
        implementation="simple_rules.RescaledSum",
    )
    for name in SUMMED.values()
}


@dataclass(frozen=True)
class FitData:
    """All that the baselines see of a task, besides the queries' masks."""

    labels: Sequence[str]
    targets: Sequence[float]
    measurements: Sequence[Json]  # the calibration rows, with `prompt_effects`
    attributions: Mapping[str, Sequence[float]]  # by the engine's method
    ablation: str


def baseline_entries(
    data: FitData, queries: Sequence[Json], budgets: Sequence[int]
) -> list[EntryDraft]:
    """Fit each baseline at each budget. No model is needed, and nothing is tuned on a query."""
    ids = [query["query_id"] for query in queries]
    files: dict[str, dict[int | None, bytes]] = {}
    rules = []
    for budget in budgets:
        rows = data.measurements[:budget]
        observers: dict[str, Ridge | Attribution | RescaledSum] = dict(
            mean_effect_observers(data.labels, data.attributions["attributions"])
        )
        for method, name in SUMMED.items():
            if method in data.attributions:
                observers[name] = Attribution(data.attributions[method], calibrated=False)
                observers[f"{name}-rescaled"] = RescaledSum(data.attributions[method], data.targets)
        observers["two-sizes"] = RescaledSum(two_sizes(rows), data.targets)
        for name, observer in observers.items():
            observer.fit(rows)
            predicted = dict(zip(ids, observer.predict(queries), strict=True))
            files.setdefault(name, {})[budget] = effects_csv(predicted)
        simple = SimpleRule(data.targets)
        of_loss: dict[str, DirectLoss | PerPrompt | SimpleRule | OneEdit] = {
            "direct-loss": DirectLoss(),
            "per-prompt": PerPrompt(),
            "simple-rule": simple,
            "one-edit": OneEdit(data.targets),
        }
        for name, predictor in of_loss.items():
            predictor.fit(rows)
            losses = {
                (query, target): loss
                for target in data.targets
                for query, loss in zip(ids, predictor.predict_loss(queries, target), strict=True)
            }
            files.setdefault(name, {})[budget] = losses_csv(losses)
        rules.append(f"{simple.chosen} at {budget}")
    words = {
        "head": component_word(data.labels),
        "value": "reference mean" if data.ablation == "mean" else "replacement",
        "rules": ", ".join(rules),
    }
    return [EntryDraft(_card(name, words), predictions) for name, predictions in files.items()]


def _card(name: str, words: Mapping[str, str]) -> Json:
    about = CARDS[name]
    return make_card(
        "effect",
        name,
        title=about.title,
        family=about.family,
        access="internals" if about.family == "attribution" else "outputs",
        reads=about.reads.format_map(words),
        fit=about.fit.format_map(words),
        implementation=f"observerbench.scoring.effect.{about.implementation}",
        failure_modes=[about.failure_mode.format_map(words)],
    )
