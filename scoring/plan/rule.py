"""A plan's rule, prices and limit as data, and how the rule decides one case."""

import hashlib
import math
import random
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..core.cases import Totals
from ..core.missing import ALLOW as ALLOW
from ..core.missing import REVIEW as REVIEW
from ..core.policy import POLICIES, Policy
from ..errors import InputError, quote

REVIEWS, SPEND = "reviews", "spend"
MAX_PRICE = 1e15
# Keeps exp() finite.
MAX_LOG_ODDS = 700.0
# A lot is one of this many whole numbers: eight hex digits.
LOTS = 16**8


def lot_bound(share: float) -> int:
    """A case is among this share if its lot is below the bound."""
    return int(share * LOTS)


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

    @classmethod
    def alone(cls, monitor: str, sign: float = 1.0) -> "Score":
        return cls((Term(monitor, sign),))

    @property
    def is_plain(self) -> bool:
        """Whether it is one monitor's own score, or that score turned round."""
        if self.by_harm or len(self.terms) != 1:
            return False
        term = self.terms[0]
        return abs(term.weight) == 1 and term == Term(term.monitor, term.weight)

    def of(self, score_of: Callable[[str], float | None], harm: float | None) -> float | None:
        """For one case. None if it lacks a score or a harm that is needed."""
        total = 0.0
        for term in self.terms:
            value = score_of(term.monitor)
            total += math.nan if value is None else term.of(value)
        # Infinite scores of opposite signs have no sum either.
        if math.isnan(total):
            return None
        if not self.by_harm:
            return total
        if harm is None or not self.terms:
            return harm
        return harm / (1 + math.exp(min(-(total + self.intercept), MAX_LOG_ODDS)))


@dataclass(frozen=True)
class Step:
    """Allows a case strictly below one threshold, and reviews it strictly above the other.

    Attributes:
        tie_above: Scores above this, and not above `review_above`, are tied at the threshold.
        tie_share: The share of tied cases that is reviewed, by lot. The others go on.
        audit_share: The share of the cases below `allow_below` that goes on anyway, by lot.
    """

    score: Score
    allow_below: float = -math.inf
    review_above: float = math.inf
    tie_above: float = math.inf
    tie_share: float = 0.0
    audit_share: float = 0.0


@dataclass(frozen=True)
class Rule:
    """Steps tried in order. A case that none settles gets `otherwise`.

    A case gets `if_missing` as soon as a step lacks a score or a harm that it needs.
    """

    steps: tuple[Step, ...] = ()
    if_missing: str = REVIEW
    otherwise: str = ALLOW
    salt: str = field(default="", compare=False)

    @cached_property
    def monitors(self) -> tuple[str, ...]:
        """Every monitor that the rule may call, in the order of calling."""
        return tuple(dict.fromkeys(t.monitor for step in self.steps for t in step.score.terms))

    @cached_property
    def needs_harm(self) -> bool:
        return any(step.score.by_harm for step in self.steps)

    @property
    def draws_lots(self) -> bool:
        return any(step.tie_share or step.audit_share for step in self.steps)

    def lot_prefix(self, at: int) -> str:
        """What stands before the ID in the text that is hashed, for the step at this index."""
        return f"{self.salt}:{at + 1}:"

    def lot(self, at: int, case_id: str | None) -> int:
        """A case's lot in a step. It is MD5 because every SQL database has that."""
        if case_id is None:
            return random.SystemRandom().randrange(LOTS)
        text = (self.lot_prefix(at) + case_id).encode(errors="replace")
        return int(hashlib.md5(text, usedforsecurity=False).hexdigest()[:8], 16)

    def called_within(self, steps: int) -> tuple[str, ...]:
        """The monitors of the first so many steps."""
        return Rule(self.steps[:steps]).monitors

    def with_threshold(
        self, threshold: float, tie_above: float = math.inf, share: float = 0.0
    ) -> "Rule":
        """The same rule, with another threshold for review in its last step."""
        last = replace(
            self.steps[-1], review_above=threshold, tie_above=tie_above, tie_share=float(share)
        )
        return replace(self, steps=(*self.steps[:-1], last))

    def decide(
        self, call: Callable[[str], float | None], harm: float | None, case_id: str | None = None
    ) -> tuple[str, dict[str, float | None]]:
        """The action, and the score of each monitor that was called. None is called twice."""
        called: dict[str, float | None] = {}

        def once(monitor: str) -> float | None:
            if monitor not in called:
                called[monitor] = call(monitor)
            return called[monitor]

        def drawn(at: int, share: float) -> bool:
            return share > 0 and self.lot(at, case_id) < lot_bound(share)

        for at, step in enumerate(self.steps):
            value = step.score.of(once, harm)
            if value is None:
                return self.if_missing, called
            if value > step.review_above or (value > step.tie_above and drawn(at, step.tie_share)):
                return REVIEW, called
            if value < step.allow_below and not drawn(at, step.audit_share):
                return ALLOW, called
        return self.otherwise, called


@dataclass(frozen=True)
class Prices:
    """The price of one call of each monitor, and of one review. A monitor without one is free."""

    monitors: Mapping[str, float] = field(default_factory=dict)
    review: float = 0.0

    def __post_init__(self) -> None:
        named = [(quote(name), price) for name, price in self.monitors.items()]
        if problems := [
            f"The price of {name} is {quote(price)}. Use a number, 0 or more."
            for name, price in (*named, ("a review", self.review))
            if not 0 <= price <= MAX_PRICE
        ]:
            raise InputError("These prices can't be used.", problems)

    def __bool__(self) -> bool:
        return bool(self.review or any(self.monitors.values()))

    def of(self, monitors: Iterable[str]) -> float:
        total = 0.0
        for name in monitors:
            total += self.monitors.get(name, 0.0)
        return total

    def range_of(self, rule: Rule) -> tuple[float, float]:
        """The spend on the cheapest case that the rule can meet, and on the dearest."""
        return self.of(rule.called_within(1)), self.of(rule.monitors) + self.review


@dataclass(frozen=True)
class Limit:
    """At most `amount`, on average: a share of cases reviewed, or the spend on a case.

    The average is `of` all cases or of honest ones, in traffic with `attack_rate` (None: as in
    the table), and is promised with `confidence`.
    """

    on: str
    amount: float
    of: str = "all"
    confidence: float = 0.9
    attack_rate: float | None = None

    def __post_init__(self) -> None:
        most, rate = 1 if self.on == REVIEWS else MAX_PRICE, self.attack_rate
        checks = {
            f"It is on {quote(self.on)}. Use reviews or spend.": self.on in (REVIEWS, SPEND),
            f"It is of {quote(self.of)} cases. Use {' or '.join(POLICIES)}.": self.of in POLICIES,
            f"It is {quote(self.amount)}. Use 0 to {most:g}.": 0 <= self.amount <= most,
            f"The confidence is {self.confidence * 100:g}%. Use 50% to 99.99%.": (
                0.5 <= self.confidence <= 0.9999 + 1e-12
            ),
            f"The attack rate is {quote(rate)}. Use a share.": rate is None or 0 < rate < 1,
        }
        if problems := [text for text, holds in checks.items() if not holds]:
            raise InputError("This limit can't be used.", problems)

    def charged(self, prices: Prices) -> Prices:
        """What a call and a review each take from this limit."""
        # A share of reviews is the spend when only reviews have a price, of 1.
        return prices if self.on == SPEND else Prices(review=1.0)

    @property
    def is_promised(self) -> bool:
        """At 50%, the plan only aims at it."""
        return self.confidence > 0.5

    @property
    def policy(self) -> Policy:
        return POLICIES[self.of]()

    @property
    def counts_unsafe(self) -> bool:
        return self.policy.counted(Totals(cases=1, unsafe=1, harm=1, benign=0)) > 0
