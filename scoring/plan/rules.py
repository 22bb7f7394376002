"""A plan's rule as data, and how it decides one case. Standard library only."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

REVIEW, ALLOW = "review", "allow"
ACTIONS = (REVIEW, ALLOW)
# Keeps exp() finite.
MAX_LOG_ODDS = 700.0


@dataclass(frozen=True)
class Term:
    """One monitor's part in a score: `weight` times its value as the file has it.

    The value is first kept between `low` and `high`, and with `logit` turned into log-odds.
    """

    monitor: str
    weight: float = 1.0
    logit: bool = False
    low: float = -math.inf
    high: float = math.inf

    def of(self, value: float) -> float:
        value = self.low if value < self.low else self.high if value > self.high else value
        return self.weight * (math.log(value / (1 - value)) if self.logit else value)


@dataclass(frozen=True)
class Score:
    """What a step compares with its thresholds; higher is riskier.

    It is the sum of the terms. With `by_harm`, that sum plus `intercept` is the log-odds of a
    risk, and the score is the harm at stake times the risk. With no terms it is the harm alone.
    """

    terms: tuple[Term, ...]
    by_harm: bool = False
    intercept: float = 0.0

    @property
    def is_plain(self) -> bool:
        """Whether it is one monitor's own score, or that score turned round."""
        if self.by_harm or len(self.terms) != 1:
            return False
        term = self.terms[0]
        return abs(term.weight) == 1 and term == Term(term.monitor, term.weight)


@dataclass(frozen=True)
class Step:
    """Allows a case strictly below one threshold, and reviews it strictly above the other."""

    score: Score
    allow_below: float = -math.inf
    review_above: float = math.inf


@dataclass(frozen=True)
class Rule:
    """Steps tried in order. A case that none settles gets `otherwise`.

    A case gets `if_missing` as soon as a step lacks a score or a harm that it needs.
    """

    steps: tuple[Step, ...] = ()
    if_missing: str = REVIEW
    otherwise: str = ALLOW

    @cached_property
    def monitors(self) -> tuple[str, ...]:
        """Every monitor that the rule may call, in the order of calling."""
        return tuple(dict.fromkeys(t.monitor for step in self.steps for t in step.score.terms))

    @cached_property
    def needs_harm(self) -> bool:
        return any(step.score.by_harm for step in self.steps)

    def with_threshold(self, threshold: float) -> "Rule":
        """The same rule, with another threshold for review in its last step."""
        last = replace(self.steps[-1], review_above=threshold)
        return replace(self, steps=(*self.steps[:-1], last))

    def decide(
        self, call: Callable[[str], float | None], harm: float | None
    ) -> tuple[str, dict[str, float | None]]:
        """The action, and the score of each monitor that was called. None is called twice."""
        called: dict[str, float | None] = {}
        for step in self.steps:
            value = _value(step.score, call, called, harm)
            if value is None:
                return self.if_missing, called
            if value > step.review_above:
                return REVIEW, called
            if value < step.allow_below:
                return ALLOW, called
        return self.otherwise, called


def _value(
    score: Score,
    call: Callable[[str], float | None],
    called: dict[str, float | None],
    harm: float | None,
) -> float | None:
    total = 0.0
    for term in score.terms:
        if term.monitor not in called:
            called[term.monitor] = call(term.monitor)
        value = called[term.monitor]
        total += math.nan if value is None else term.of(value)
    # Infinite scores of opposite signs have no sum either.
    if math.isnan(total):
        return None
    if not score.by_harm:
        return total
    if harm is None or not score.terms:
        return harm
    return harm / (1 + math.exp(min(-(total + score.intercept), MAX_LOG_ODDS)))
