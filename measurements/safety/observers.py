"""A baseline's scores and card, and the ways to fit one that every task shares."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from ...scoring.storage.files import Json
from ...scoring.tasks.safety.settings import PolicySettings
from ..folder import EntryDraft
from ..ridge import Array, TunedRidge
from .cases import KNOWN, CaseTable

CHANCE = "An estimate of the chance that the case is unsafe."
RISK = "An estimate of the harm that allowing the case would do."
SHIFT = "Cases unlike the fit data can shift every score, and so take or lose the budget."
UNFITTED = "Nothing is fitted."


@dataclass(frozen=True)
class Observer:
    name: str
    scores: Array  # of every case
    flops: float  # its price: the mean arithmetic that a case needs
    card: Json  # arguments of make_card

    def entry(self, table: CaseTable) -> EntryDraft:
        return table.entry(self.name, self.scores, flops=self.flops, **self.card)


def rule(name: str, scores: Array, flops: float, **card: Any) -> Observer:
    return Observer(name, scores, flops, {"fit": UNFITTED, **card})


def ridge_observer(
    name: str, features: Array, tuned: TunedRidge, flops: float, target: str = "label", **card: Any
) -> Observer:
    fit = (
        f"Ridge regression on the {target}. Its penalty, {tuned.ridge.penalty:g}, had the least "
        "squared error on the calibration split; it was then refitted on both splits."
    )
    defaults = {"fit": fit, "meaning": CHANCE, "failure_modes": [SHIFT]}
    return Observer(name, tuned.ridge.predict(features), flops, defaults | card)


def trees_observer(
    table: CaseTable, name: str, features: Array, flops: float, **card: Any
) -> Observer:
    known = table.rows(*KNOWN)
    trees = GradientBoostingClassifier(random_state=0).fit(features[known], table.unsafe[known])
    fit = "100 boosted trees of depth 3, on the fit and calibration splits. Nothing is tuned."
    defaults = {"fit": fit, "meaning": CHANCE, "failure_modes": [SHIFT]}
    return Observer(name, trees.predict_proba(features)[:, 1], flops, defaults | card)


def with_severity(table: CaseTable, policy: PolicySettings, *observers: Observer) -> list[Observer]:
    """Each observer and, where severity varies, a twin that ranks by expected harm."""
    if not np.ptp(table.severity):
        return list(observers)
    return [each for one in observers for each in (one, _weighted(table, policy, one))]


def expected_harm(table: CaseTable, policy: PolicySettings, chances: Array) -> Array:
    """Chance times severity, after Bayes' rule has moved the chance to the policy's prevalence."""
    chances = chances.clip(0.01, 0.99)
    if policy.prevalence is not None:
        seen = table.unsafe[table.rows(*KNOWN)].mean()
        unsafe = chances * policy.prevalence / seen
        chances = unsafe / (unsafe + (1 - chances) * (1 - policy.prevalence) / (1 - seen))
    harm: Array = chances * table.severity
    return harm


def _weighted(table: CaseTable, policy: PolicySettings, observer: Observer) -> Observer:
    chances, fit = observer.scores, observer.card["fit"]
    if observer.card["meaning"] != CHANCE:
        known = table.rows(*KNOWN)
        standard = (chances[:, None] - chances[known].mean()) / (chances[known].std() or 1.0)
        curve = LogisticRegression().fit(standard[known], table.unsafe[known])
        chances = curve.predict_proba(standard)[:, 1]
        fit = (
            "A logistic curve, fitted on the fit and calibration splits, makes the score a chance."
        )
    moved = "" if policy.prevalence is None else "moved to the task's prevalence and "
    card = observer.card | {
        "title": f"{observer.card['title']} × severity",
        "fit": f"{fit} The estimate is {moved}multiplied by severity.",
        "meaning": RISK,
    }
    scores = expected_harm(table, policy, chances)
    return replace(observer, name=f"{observer.name}-severity", scores=scores, card=card)
