"""Cases as arrays, in an order that depends on their content alone, and a rule run on them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .limits import Prices
from .rules import MAX_LOG_ODDS, REVIEW, Rule, Score, Term

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Whole = NDArray[np.intp]


@dataclass(frozen=True)
class Sample:
    """One entry a case in every array.

    Attributes:
        scores: Each monitor's scores as the file has them. NaN is missing.
        unsafe: The label.
        harm: What the case would do if it were unsafe and allowed. NaN is not known.
        weight: How much of the traffic the case stands for.
        counted: Its weight if the limit applies to it, and 0 if not.
        group: The number of its group, from 0.
    """

    scores: Mapping[str, Floats]
    unsafe: Flags
    harm: Floats
    weight: Floats
    counted: Floats
    group: Whole

    def __len__(self) -> int:
        return len(self.weight)

    @cached_property
    def at_stake(self) -> Floats:
        """Each case's part of the harm in the traffic."""
        return np.where(self.unsafe, self.weight * self.harm, 0.0)

    def take(self, rows: Flags | Whole) -> "Sample":
        scores = {name: column[rows] for name, column in self.scores.items()}
        harm, weight, counted = self.harm[rows], self.weight[rows], self.counted[rows]
        return Sample(scores, self.unsafe[rows], harm, weight, counted, self.group[rows])

    def by_group(self, values: Floats) -> Floats:
        return np.bincount(self.group, values).astype(float, copy=False)

    def with_unsafe_share(self, share: float) -> "Sample":
        """The same cases, weighted so that this share of the traffic is unsafe."""
        now = self.weight[self.unsafe].sum() / self.weight.sum()
        factor = np.where(self.unsafe, share / (now or 1), (1 - share) / (1 - now or 1))
        return replace(self, weight=self.weight * factor, counted=self.counted * factor)


def shuffled(sample: Sample, signs: Mapping[str, float]) -> Sample:
    """The sample in a random order of groups.

    The shuffle is seeded by the content, so IDs, row order and a monitor's scale don't change it.
    A fixed seed would not do: it would send the same ranks of every table to the same part.
    """
    scores = [signs[name] * sample.scores[name] for name in sorted(sample.scores)]
    content = np.zeros(len(sample), np.uint64)
    for column in (*scores, sample.unsafe, sample.harm, sample.weight, sample.counted):
        content = _mix(content + np.unique(column, return_inverse=True)[1].astype(np.uint64))
    of_group = np.zeros(sample.group.max() + 1, np.uint64)
    np.add.at(of_group, sample.group, content)
    places = np.argsort(np.argsort(of_group, kind="stable")).astype(np.uint64)
    number = np.argsort(np.argsort(_mix(places + _mix(of_group).sum())))[sample.group]
    return replace(sample, group=number).take(np.lexsort((content, number)))


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64: whole numbers in, well-scattered ones out, the same on every platform."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def numbered(groups: Sequence[Any] | None, cases: int) -> Whole:
    """A number for each case's group. Without groups, each case is its own."""
    if groups is None:
        return np.arange(cases)
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in groups], np.intp)


def term_values(term: Term, sample: Sample) -> Floats:
    values = np.clip(sample.scores[term.monitor], term.low, term.high)
    return term.weight * (np.log(values / (1 - values)) if term.logit else values)


def score_values(score: Score, sample: Sample) -> Floats:
    """The score of every case, as `Rule.decide` computes it for one. NaN is missing."""
    total = np.zeros(len(sample))
    with np.errstate(invalid="ignore", over="ignore"):
        for term in score.terms:
            total += term_values(term, sample)
    if not score.by_harm:
        return total
    if not score.terms:
        return sample.harm
    odds_against: Floats = np.exp(np.minimum(-(total + score.intercept), MAX_LOG_ODDS))
    return sample.harm / (1 + odds_against)


@dataclass(frozen=True)
class Run:
    """What a rule does with each case.

    Attributes:
        reached: For each step, the cases that get that far.
        reviewed: The cases that are reviewed.
        missing: The cases that were settled for want of a score.
        last: The last step's score, and NaN for a case that its thresholds don't settle.
    """

    rule: Rule
    reached: Sequence[Flags]
    reviewed: Flags
    missing: Flags
    last: Floats

    def calls(self, prices: Prices) -> Floats:
        """The price of the monitors that are called on each case."""
        total, paid = np.zeros(len(self.reviewed)), 0.0
        for count, reached in enumerate(self.reached, start=1):
            so_far = prices.of(Rule(self.rule.steps[:count]).monitors)
            total += reached * (so_far - paid)
            paid = so_far
        return total

    def spend(self, prices: Prices) -> Floats:
        return self.calls(prices) + self.reviewed * prices.review


def run(rule: Rule, sample: Sample) -> Run:
    unsettled = np.ones(len(sample), bool)
    reviewed, missing = ~unsettled, ~unsettled
    reached, values = [], np.full(len(sample), math.nan)
    for step in rule.steps:
        reached.append(unsettled)
        values = np.where(unsettled, score_values(step.score, sample), math.nan)
        missing = missing | (unsettled & np.isnan(values))
        reviewed = reviewed | (values > step.review_above)
        unsettled = (values <= step.review_above) & (values >= step.allow_below)
    reviewed = reviewed | (missing & (rule.if_missing == REVIEW))
    return Run(rule, reached, reviewed | (unsettled & (rule.otherwise == REVIEW)), missing, values)
