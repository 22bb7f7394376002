"""A rule as the readable JSON of plan.json, and back. People edit it, so all of it is checked."""

import math
from dataclasses import dataclass, field
from typing import Literal

from ..errors import InputError
from ..storage.codec import OMIT_NONE, to_json
from ..storage.files import Json
from .rule import Limit, Prices, Rule, Score, Step, Term


@dataclass(frozen=True)
class StoredTerm:
    monitor: str
    weight: float
    clip: tuple[float, float] | None = field(default=None, metadata=OMIT_NONE)
    logit: bool | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True)
class StoredRisk:
    intercept: float


@dataclass(frozen=True)
class StoredStep:
    """A `monitor` or a `sum`. A condition is a threshold, under the key `above` or `below`.

    `review_by_lot` is a condition with a `share`.
    """

    monitor: str | None = field(default=None, metadata=OMIT_NONE)
    sum: tuple[StoredTerm, ...] | None = field(default=None, metadata=OMIT_NONE)
    harm_times_risk: StoredRisk | None = field(default=None, metadata=OMIT_NONE)
    allow_if: dict[str, float] | None = field(default=None, metadata=OMIT_NONE)
    go_on_by_lot: float | None = field(default=None, metadata=OMIT_NONE)
    review_if: dict[str, float] | None = field(default=None, metadata=OMIT_NONE)
    review_by_lot: dict[str, float] | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True)
class PlanTerms:
    """What a person may edit. The expected figures hold only while these are as they were made."""

    steps: tuple[StoredStep, ...]
    otherwise: Literal["review", "allow"]
    if_missing: Literal["review", "allow"]
    prices: Prices
    promise: Limit

    def rule(self, salt: str) -> Rule:
        steps = (_step(step, f"step {place}") for place, step in enumerate(self.steps, start=1))
        return Rule(tuple(steps), self.if_missing, self.otherwise, salt)


def terms_json(rule: Rule, prices: Prices, limit: Limit) -> Json:
    return {
        "steps": [to_json(_stored_step(step)) for step in rule.steps],
        "otherwise": rule.otherwise,
        "if_missing": rule.if_missing,
        "prices": to_json(prices),
        "promise": to_json(limit),
    }


def _stored_step(step: Step) -> StoredStep:
    score = step.score
    sign = score.terms[0].weight if score.is_plain else 1.0
    below, above = ("below", "above") if sign > 0 else ("above", "below")

    def condition(side: str, threshold: float) -> dict[str, float] | None:
        return {side: sign * threshold + 0.0} if math.isfinite(threshold) else None

    def stored(term: Term) -> StoredTerm:
        clip = (term.low, term.high) if math.isfinite(term.low) else None
        return StoredTerm(term.monitor, term.weight, clip, term.logit or None)

    tie = condition(above, step.tie_above) if step.tie_share else None
    return StoredStep(
        score.terms[0].monitor if score.is_plain else None,
        None if score.is_plain else tuple(map(stored, score.terms)),
        StoredRisk(score.intercept) if score.by_harm else None,
        condition(below, step.allow_below),
        step.audit_share or None,
        condition(above, step.review_above),
        tie and {**tie, "share": step.tie_share},
    )


def _step(stored: StoredStep, where: str) -> Step:
    score, thresholds, signs = _score(stored, where), {}, set()
    tie = stored.review_by_lot and dict(stored.review_by_lot)
    tie_share, audit_share = tie.pop("share", -1) if tie else 0.0, stored.go_on_by_lot or 0.0
    if not (0 <= tie_share <= 1 and 0 <= audit_share <= 1):
        raise InputError(f"A lot of {where} needs a share from 0 to 1.")
    for key, condition, usual_side in (
        ("allow_if", stored.allow_if, "below"),
        ("review_if", stored.review_if, "above"),
        ("review_by_lot", tie, "above"),
    ):
        if condition is not None:
            if list(condition) not in (["above"], ["below"]):
                raise InputError(f'{key} of {where} must have one of "above" and "below".')
            ((side, threshold),) = condition.items()
            signs.add(sign := 1.0 if side == usual_side else -1.0)
            thresholds[key] = sign * threshold
    low, high = thresholds.get("allow_if", -math.inf), thresholds.get("review_if", math.inf)
    tie_above = thresholds.get("review_by_lot", math.inf)
    if len(signs) > 1 or low > min(high, tie_above):
        raise InputError(f"{where} would both allow and review some scores.")
    if signs == {-1.0}:
        if not score.is_plain:
            raise InputError(f"{where} has a sum, so it must review above and allow below.")
        score = Score.alone(score.terms[0].monitor, -score.terms[0].weight)
    return Step(score, low, high, tie_above, tie_share, audit_share)


def _score(stored: StoredStep, where: str) -> Score:
    if (stored.monitor is None) == (stored.sum is None):
        raise InputError(f'{where} must have one of "monitor" and "sum".')
    terms = tuple(_term(term, where) for term in stored.sum or ())
    if stored.monitor is not None:
        terms = (Term(stored.monitor),)
    if stored.harm_times_risk:
        return Score(terms, True, stored.harm_times_risk.intercept)
    if not terms:
        raise InputError(f"The sum of {where} is empty.")
    return Score(terms)


def _term(stored: StoredTerm, where: str) -> Term:
    low, high = stored.clip or (-math.inf, math.inf)
    if low > high or (stored.logit and not 0 < low <= high < 1):
        raise InputError(
            f"A term of {where} must clip from low to high; for a logit, inside 0 to 1."
        )
    return Term(stored.monitor, stored.weight, bool(stored.logit), low, high)
