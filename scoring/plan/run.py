"""Cases as arrays of traffic, and a rule run on them all at once."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.cases import Cases, Totals
from ..core.policy import Policy
from .rule import MAX_LOG_ODDS, REVIEW, Prices, Rule, Score, Step, Term, lot_bound

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Whole = NDArray[np.intp]
# Flags, or chances from 0 to 1. For either, `*` is "and", and `+` is "or" of what can't both be.
Chances = NDArray[Any]
# This many cases make a salt.
_SALTED = 10_000


def as_traffic(cases: Cases) -> Cases:
    """Only the numbers. A blank weight is the mean of the others."""
    weights = groups = None
    if cases.weights is not None and (known := cases.weights[~np.isnan(cases.weights)]).any():
        weights = np.nan_to_num(cases.weights, nan=known.mean())
    if cases.groups is not None:
        # Numbered as they first appear, since their names must not matter.
        _, first, codes = np.unique(cases.groups, return_index=True, return_inverse=True)
        groups = np.argsort(np.argsort(first))[codes]
    plain = Cases(cases.unsafe, cases.severity, cases.benign_value)
    return replace(
        plain, groups=groups, weights=weights, scores=cases.scores, labelled=cases.labelled
    )


def weights_of(cases: Cases) -> Floats:
    return np.ones(len(cases)) if cases.weights is None else np.asarray(cases.weights)


def groups_of(cases: Cases) -> Whole:
    return np.arange(len(cases)) if cases.groups is None else np.asarray(cases.groups)


def at_stake(cases: Cases) -> Floats:
    """Each case's part of the harm in the traffic."""
    return np.asarray(weights_of(cases) * cases.harm)


def counted_weights(cases: Cases, policy: Policy) -> Floats:
    """Each case's weight if the limit applies to it, and 0 if not."""
    # The core rounds weights so that they add up in any order. Here, `shuffled` fixes the order.
    rows: Any = Totals(1, cases.unsafe, cases.harm, cases.benign)
    return np.asarray(weights_of(cases) * policy.counted(rows))


def by_group(cases: Cases, values: Floats) -> Floats:
    return np.bincount(groups_of(cases), values).astype(float, copy=False)


def with_unsafe_share(cases: Cases, share: float) -> Cases:
    """The same cases, weighted so that this share of the traffic is unsafe."""
    now = weights_of(cases)[cases.unsafe].sum() / weights_of(cases).sum()
    factor = np.where(cases.unsafe, share / (now or 1), (1 - share) / (1 - now or 1))
    return replace(cases, weights=weights_of(cases) * factor)


def shuffled(cases: Cases, signs: Mapping[str, float], policy: Policy) -> Cases:
    """The cases in a random order of groups.

    The shuffle is seeded by the content, so IDs, row order and a monitor's scale don't change it.
    A fixed seed would not do: it would send the same ranks of every table to the same part.
    """
    scores = [signs[name] * cases.scores[name] for name in sorted(cases.scores)]
    content = np.zeros(len(cases), np.uint64)
    counted = counted_weights(cases, policy)
    labels = cases.unsafe if cases.labelled is None else cases.unsafe + 2 * ~cases.labelled
    for column in (*scores, labels, cases.severity, weights_of(cases), counted):
        content = _mix(content + np.unique(column, return_inverse=True)[1].astype(np.uint64))
    of_group = np.zeros(groups_of(cases).max() + 1, np.uint64)
    np.add.at(of_group, groups_of(cases), content)
    places = np.argsort(np.argsort(of_group, kind="stable")).astype(np.uint64)
    number = np.argsort(np.argsort(_mix(places + _mix(of_group).sum())))[groups_of(cases)]
    return replace(cases, groups=number).take(np.lexsort((content, number)))


def salt_of(cases: Cases, signs: Mapping[str, float]) -> str:
    """Sixteen hex digits that the ranks of some `shuffled` cases determine."""
    digest = hashlib.sha256(cases.unsafe[:_SALTED].tobytes())
    for name in sorted(cases.scores):
        ranks = np.unique(signs[name] * cases.scores[name][:_SALTED], return_inverse=True)[1]
        digest.update(ranks.astype("<i8").tobytes())
    return digest.hexdigest()[:16]


def uniform(count: int, seed: int) -> Floats:
    """Random numbers from 0 to 1, the same on every platform."""
    bits = _mix(np.arange(count, dtype=np.uint64) + np.uint64(seed))
    return (bits >> np.uint64(11)) / 2.0**53


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64: whole numbers in, well-scattered ones out, the same on every platform."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def term_values(term: Term, cases: Cases) -> Floats:
    values: Floats = np.clip(cases.scores[term.monitor], term.low, term.high)
    return term.weight * (np.log(values / (1 - values)) if term.logit else values)


def score_values(score: Score, cases: Cases) -> Floats:
    """The score of every case, as `Rule.decide` computes it for one. NaN is missing."""
    total = np.zeros(len(cases))
    with np.errstate(invalid="ignore", over="ignore"):
        for term in score.terms:
            total += term_values(term, cases)
    if not score.by_harm:
        return total
    harm: Floats = cases.severity
    if not score.terms:
        return harm
    odds_against: Floats = np.exp(np.minimum(-(total + score.intercept), MAX_LOG_ODDS))
    return harm / (1 + odds_against)


@dataclass(frozen=True)
class RuleRun:
    """Which cases reach each step, are reviewed, and are settled for want of a score.

    `last` is the last step's score, and NaN for a case that its thresholds don't settle.
    """

    rule: Rule
    reached: Sequence[Chances]
    reviewed: Chances
    missing: Chances
    last: Floats

    def calls(self, prices: Prices) -> Floats:
        """The price of the monitors that are called on each case."""
        total, paid = np.zeros(len(self.reviewed)), 0.0
        for count, reached in enumerate(self.reached, start=1):
            so_far = prices.of(self.rule.called_within(count))
            total += reached * (so_far - paid)
            paid = so_far
        return total

    def spend(self, prices: Prices) -> Floats:
        return self.calls(prices) + self.reviewed * prices.review


def run(rule: Rule, cases: Cases, *, exact: bool = False) -> RuleRun:
    """Where the rule draws lots, the run holds each case's chances, and otherwise flags.

    With `exact` it always holds flags: lots are drawn from `cases.ids`, and even a score that lies
    on a threshold is decided as `Rule.decide` would.
    """
    going_on: Chances = np.ones(len(cases), float if rule.draws_lots and not exact else bool)
    reviewed, missing = np.zeros_like(going_on), np.zeros_like(going_on)
    reached, values = [], np.full(len(cases), math.nan)
    for at, step in enumerate(rule.steps):
        reached.append(going_on)
        values = np.where(going_on, score_values(step.score, cases), math.nan)
        if exact:
            _redo_close_calls(step, values, cases)
        above, below = values > step.review_above, values < step.allow_below
        review, allow, unscored = above, below, np.isnan(values)
        if step.tie_share or step.audit_share:
            tied = (values > step.tie_above) & ~above
            shares = tied * step.tie_share + below * step.audit_share
            drawn = _drawn(rule, at, cases, shares) if exact else shares
            review, allow = above + tied * drawn, below * _not(drawn)
        missing = missing + going_on * unscored
        reviewed = reviewed + going_on * review
        going_on = going_on * _not(review + allow + unscored)
    if rule.if_missing == REVIEW:
        reviewed = reviewed + missing
    if rule.otherwise == REVIEW:
        reviewed = reviewed + going_on
    return RuleRun(rule, reached, reviewed, missing, values)


def _not(chances: Chances) -> Chances:
    return ~chances if chances.dtype == bool else 1 - chances


def _drawn(rule: Rule, at: int, cases: Cases, shares: Floats) -> Flags:
    """Which cases are among their share. Only those that have one are hashed."""
    rows, drawn = np.flatnonzero(shares), np.zeros(len(cases), bool)
    ids = [None] * len(rows) if cases.ids is None else cases.ops.take(cases.ids, rows)
    drawn[rows] = [
        rule.lot(at, case_id) < lot_bound(share)
        for case_id, share in zip(ids, shares[rows].tolist(), strict=True)
    ]
    return drawn


def _redo_close_calls(step: Step, values: Floats, cases: Cases) -> None:
    """At a threshold, it matters that numpy's log and exp may differ from Python's by a digit."""
    score = step.score
    if not score.by_harm and not any(term.logit for term in score.terms):
        return
    doubt = 1e-9 * (1 + sum(abs(term.weight) for term in score.terms))
    for threshold in filter(math.isfinite, (step.allow_below, step.tie_above, step.review_above)):
        for case in np.flatnonzero(np.isclose(values, threshold, doubt, doubt)):
            row = {term.monitor: float(cases.scores[term.monitor][case]) for term in score.terms}
            values[case] = score.of(row.get, float(cases.severity[case]))
