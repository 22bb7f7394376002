"""What each effect baseline's card says. `entries` fills in the words in braces."""

from dataclasses import dataclass

RIDGE = "Ridge regression on the calibration means, with penalty 1e-6 and a free intercept."
SUM = "None: the {head}s' attributions are added up, whatever the budget."
GRADIENTS = "Each {head}'s (output − {value}) · gradient, averaged over the fit prompts."
UNDERDETERMINED = "With fewer measurements than terms, the fit is underdetermined."
FIRST_ORDER = "A first-order estimate: it misses saturation and {head}s that make up for others."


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
}
