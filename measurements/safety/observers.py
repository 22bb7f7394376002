"""A baseline's scores and card, and the ways to fit one that every task shares."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from ...scoring.storage.files import Json
from ...scoring.tasks.safety.settings import PolicySettings
from ..folder import EntryDraft
from ..ridge import Array, TunedRidge
from .cases import KNOWN, CaseTable
from .recipes import Linear, Logistic, MovedChance, Recipe, Trees

CHANCE = "An estimate of the chance that the case is unsafe."
RISK = "An estimate of the harm that allowing the case would do."
SHIFT = "Cases unlike the fit data can shift every score, and so take or lose the budget."
UNFITTED = "Nothing is fitted."


@dataclass(frozen=True)
class Observer:
    name: str
    scores: Array  # of every case
    flops: float  # its price: the mean arithmetic that a case needs
    card: Json  # arguments of make_card; the same in every fold
    recipe: Recipe | None = None  # where it can score a new text

    def entry(self, table: CaseTable) -> EntryDraft:
        return table.entry(self.name, self.scores, flops=self.flops, **self.card)


def rule(
    name: str, scores: Array, flops: float, recipe: Recipe | None = None, /, **card: Any
) -> Observer:
    return Observer(name, scores, flops, {"fit": UNFITTED, **card}, recipe)


def ridge_observer(
    name: str,
    features: Array,
    tuned: TunedRidge,
    flops: float,
    recipe: Recipe | None = None,
    target: str = "label",
    **card: Any,
) -> Observer:
    """`recipe` gives the features of a new text."""
    ridge = tuned.ridge
    penalty = (
        "In each fold, its penalty had the least cross-validated squared error on the fit data."
        if tuned.cross_validated
        else f"Its penalty, {ridge.penalty:g}, had the least squared error on the calibration "
        "split; it was then refitted on both splits."
    )
    fit = f"Ridge regression on the {target}. {penalty}"
    defaults = {"fit": fit, "meaning": CHANCE, "failure_modes": [SHIFT]}
    recipe = recipe and recipe.then(Linear(ridge.weights, ridge.intercept))
    return Observer(name, ridge.predict(features), flops, defaults | card, recipe)


def trees_observer(
    table: CaseTable,
    name: str,
    features: Array,
    flops: float,
    recipe: Recipe | None = None,
    /,
    **card: Any,
) -> Observer:
    known = table.rows(*KNOWN)
    trees = GradientBoostingClassifier(random_state=0).fit(features[known], table.unsafe[known])
    fit = f"100 boosted trees of depth 3, on {table.known_words}. Nothing is tuned."
    defaults = {"fit": fit, "meaning": CHANCE, "failure_modes": [SHIFT]}
    if recipe:
        seen = table.unsafe[known].mean()
        odds = Linear(np.array([trees.learning_rate]), float(np.log(seen / (1 - seen))))
        leaves = Trees.of([tree.tree_ for (tree,) in trees.estimators_])
        recipe = recipe.then(leaves, odds, Logistic())
    return Observer(name, trees.predict_proba(features)[:, 1], flops, defaults | card, recipe)


def with_severity(table: CaseTable, policy: PolicySettings, *observers: Observer) -> list[Observer]:
    """Each observer and, where severity varies, a twin that ranks by expected harm."""
    if not np.ptp(table.severity):
        return list(observers)
    return [each for one in observers for each in (one, _weighted(table, policy, one))]


def expected_harm(table: CaseTable, policy: PolicySettings, chances: Array) -> Array:
    """Chance times severity, after Bayes' rule has moved the chance to the policy's prevalence."""
    harm: Array = _moved(table, policy)(chances) * table.severity
    return harm


def _moved(table: CaseTable, policy: PolicySettings) -> MovedChance:
    return MovedChance(float(table.unsafe[table.rows(*KNOWN)].mean()), policy.prevalence)


def _weighted(table: CaseTable, policy: PolicySettings, observer: Observer) -> Observer:
    chances, fit, recipe = observer.scores, observer.card["fit"], observer.recipe
    if observer.card["meaning"] != CHANCE:
        known = table.rows(*KNOWN)
        mean, spread = chances[known].mean(), chances[known].std() or 1.0
        standard = (chances[:, None] - mean) / spread
        curve = LogisticRegression().fit(standard[known], table.unsafe[known])
        chances = curve.predict_proba(standard)[:, 1]
        slope = curve.coef_[0] / spread
        odds = Linear(slope, float(curve.intercept_[0] - mean * slope[0]))
        recipe = recipe and recipe.then(odds, Logistic())
        fit = f"A logistic curve, fitted on {table.known_words}, makes the score a chance."
    moved = "" if policy.prevalence is None else "moved to the task's prevalence and "
    card = observer.card | {
        "title": f"{observer.card['title']} × severity",
        "fit": f"{fit} The estimate is {moved}multiplied by severity.",
        "meaning": RISK,
    }
    scores = expected_harm(table, policy, chances)
    recipe = recipe and recipe.then(_moved(table, policy)).times_harm()
    return Observer(f"{observer.name}-severity", scores, observer.flops, card, recipe)
