"""The baselines of a search board: their cards, and their searches at each budget."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ...scoring.effect import searchers
from ...scoring.effect.baselines import Ridge, additive
from ...scoring.tables import write_csv
from ...scoring.tasks.cards import make_card
from ...scoring.tasks.observer import functions_of, predict_with
from ...scoring.tasks.search.kind import KIND, run_searches
from ...scoring.tasks.search.worth import MORE_RANDOM, more_budgets
from ...scoring.tasks.task import Task
from ..folder import EntryDraft

ANSWERS = "Each measured mask's mean effect, spread and loss on the fit prompts."
MODEL = (
    "It then predicts each mask's loss from Bayesian regressions of the mean effect and the spread "
    "on single switches and their pairs. Its settings were fixed on fit prompts."
)
PAIRS_ONLY = "Its regressions can't express what three or more components do together."


@dataclass(frozen=True)
class Baseline:
    make: Callable[[], object]
    title: str
    fit: str
    failure_mode: str
    access: str = "outputs"
    reads: str = ANSWERS
    family: str = "search"


BASELINES = {
    "random": Baseline(
        searchers.RandomMasks,
        "Random masks",
        f"It measures masks drawn uniformly. {MODEL}",
        "Most of its measurements are of edits that are far from the aim.",
    ),
    "best-of-random": Baseline(
        searchers.BestOfRandom,
        "Best of random",
        "It measures masks drawn uniformly, and keeps the one that lost least. Its regression is "
        "scored, but plays no part in the decision.",
        "It can't choose an edit that it has not measured.",
        family="rule",
    ),
    "greedy": Baseline(
        searchers.Greedy,
        "Greedy",
        "As in ACDC (Conmy et al., 2023), it goes from the last layer to the first and tries one "
        f"switch at a time. It keeps those that lower the loss, and jumps when none does. {MODEL}",
        "It misses edits whose components help only together.",
    ),
    "attribution-guided": Baseline(
        searchers.AttributionGuided,
        "Guided by attribution",
        "Its regressions start from attribution patching, and it always measures the new edit "
        f"that it expects to lose least. {MODEL}",
        "It never explores on purpose, and has no randomness: all its seeds give one search.",
        access="internals",
        reads=f"{ANSWERS} Each component's attribution on the fit prompts.",
    ),
    "least-variance": Baseline(
        searchers.LeastVariance,
        "Least variance",
        f"It measures the mask that most lowers the variance of its predicted effects. {MODEL}",
        "It chooses its measurements without regard to the aim.",
    ),
    "thompson": Baseline(
        searchers.Thompson,
        "Thompson sampling",
        "It draws one set of regression weights from their posterior, and measures the new edit "
        f"that would lose least if those were true. {MODEL}",
        PAIRS_ONLY,
    ),
    "additive": Baseline(
        partial(Ridge, additive),
        "Additive",
        "The effect boards' observer, unchanged. It has no choose, so it is handed the empty mask, "
        "the single components and then random masks, and fits a ridge regression to their means.",
        "It aims the mean effect, and ignores how much that varies from prompt to prompt.",
        reads="Each measured mask's mean effect on the fit prompts.",
        family="ridge",
    ),
}


def search_entries(task: Task) -> list[EntryDraft]:
    entries = []
    for name, baseline in BASELINES.items():
        observer = baseline.make()
        card = make_card(
            "effect",
            name,
            title=baseline.title,
            family=baseline.family,
            access=baseline.access,
            reads=baseline.reads,
            fit=baseline.fit,
            implementation=f"{type(observer).__module__}.{type(observer).__name__}",
            failure_modes=[baseline.failure_mode],
        )
        budgets = task.measurement_budgets
        entries.append(
            EntryDraft(card, {size: predict_with(task, observer, size) for size in budgets})
        )
    return entries


def worth_file(task: Task) -> dict[str, bytes]:
    """What random masks lead to at budgets that the board lacks."""
    fresh = partial(functions_of, searchers.RandomMasks, KIND.functions, afresh=True)
    rows = [
        (budget, one.seed, one.target, one.chosen)
        for budget in more_budgets(task)
        for one in run_searches(task, fresh, budget)
    ]
    return {MORE_RANDOM: write_csv(("measurements", "seed", "target", "chosen_mask"), rows)}
