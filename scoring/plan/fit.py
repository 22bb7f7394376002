"""The whole method on one set of cases: `search` chooses a rule, and `promise` its threshold."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from ..core.cases import Cases
from ..core.policy import Policy
from ..core.steps import Steps
from .promise import Ladder, Promise
from .risk import USEFUL, evidence
from .rule import SPEND, Limit, Prices, Rule
from .run import Flags, Floats, RuleRun, counted_weights, groups_of, weights_of, with_unsafe_share
from .search import RuleOption, Search, SearchSetup, ShapeTables, tabulate

# Beyond this many unsafe cases, more of them no longer change the choice.
_ENOUGH_UNSAFE = 2000
# Beyond this many cases of any kind, more of them only slow the choice.
ENOUGH_TO_CHOOSE = 8000
# A fit keeps the ladders of about this many cases in all, and 16 at most.
_CASES_KEPT = 500_000
# Which options to consider: the plan takes any, and each rival takes one kind.
RuleFilter = Callable[[RuleOption], bool]
AnyLadder = TypeVar("AnyLadder", bound=Ladder)


@dataclass(frozen=True)
class Fitted:
    """A finished rule, and what it is expected to take from the limit.

    `edge` is the threshold before rounding, if one case alone has that score, and otherwise NaN.
    """

    rule: Rule
    expected: float
    edge: float = math.nan


@dataclass(frozen=True)
class Blend:
    """A rule that takes the `lower` of two last thresholds for a `part` of the time."""

    rule: Rule
    higher: float
    lower: float
    part: float

    def reviewed(self, done: RuleRun) -> Floats:
        """Each case's chance of review, from a run of the rule."""
        higher, lower = (done.reviewed | (done.last > at) for at in (self.higher, self.lower))
        return higher + self.part * (lower & ~higher)


class Fit:
    """`make_fit` makes one. Fits share their `cases`, and each knows its own rows of them.

    Attributes:
        evidence: How many standard errors above chance each monitor ranks unsafe cases.
        useful: The monitors with enough of it.
        reuses_cases: Whether the cases that set the last threshold also chose the rule.
    """

    def __init__(
        self,
        evidence: dict[str, float],
        useful: list[str],
        tables: ShapeTables,
        cases: Cases,
        promises: Flags,
        reuses_cases: bool,
    ) -> None:
        self.evidence, self.useful, self.reuses_cases = evidence, useful, reuses_cases
        self._search, self._cases, self._promises = Search(tables), cases, promises
        weights = weights_of(cases)[promises]
        self._effective_cases = weights.sum() ** 2 / (weights @ weights)
        kept = lru_cache(min(16, _CASES_KEPT // len(cases) or 1))
        self.promise = kept(partial(_ladder, Promise, cases, promises, tables.setup.prices))
        self._ladder = kept(partial(_ladder, Ladder, cases, promises, tables.setup.prices))
        self._options = lru_cache(16)(self._search.options)

    def promising(self) -> Cases:
        """The cases that set the last threshold. The limit counts them all."""
        return self._cases.take(np.flatnonzero(self._promises))

    def options(self, limit: Limit, kind: RuleFilter | None) -> list[RuleOption]:
        """What to try, in order. With no kind, the plan's own choice comes first."""
        options = self._options(limit, self._effective_cases)
        if kind:
            return list(filter(kind, options))
        usable = [option for option in options if set(option.rule.monitors) <= set(self.useful)]
        return self._search.simplest_first(usable, limit)

    def promised(self, limit: Limit, kind: RuleFilter | None) -> Fitted | None:
        """The first option that can keep the promise and still review someone."""
        for option in self.options(limit, kind):
            ladder, floor = self._settled(
                option, limit, self.promise, lambda each: each.lowest_place(limit)
            )
            place = ladder.lowest_place(limit)
            rung = math.floor(place)
            if rung < 0 or ladder.threshold(rung) >= option.highest:
                continue
            threshold, expected = ladder.threshold(place), ladder.expected(place)
            if floor > threshold:
                return Fitted(ladder.rule.with_threshold(ladder.rounded(floor)), expected)
            tied = ladder.scores == ladder.scores[rung]
            edge = float(ladder.scores[rung]) if tied.sum() == 1 else math.nan
            return Fitted(ladder.rule.with_threshold(threshold), expected, edge)
        return None

    def matched(self, limit: Limit, kind: RuleFilter | None, expected: float) -> Blend | None:
        """This fit's stand-in for a rule that takes `expected` from the limit.

        A promise made from fewer cases would be more cautious, and so understate the real plan.
        """
        for option in self.options(limit, kind):
            ladder, floor = self._settled(
                option, limit, self._ladder, lambda each: round(each.rung_at(expected))
            )
            place = ladder.rung_at(expected)
            rungs = math.floor(place), math.ceil(place)
            if place == -1 or ladder.threshold(rungs[1]) >= option.highest:
                continue
            higher, lower = (max(ladder.threshold(at), floor) for at in rungs)
            return Blend(ladder.rule, higher, lower, place - rungs[0])
        return None

    def _settled(
        self,
        option: RuleOption,
        limit: Limit,
        ladder_of: Callable[[Rule, str], AnyLadder],
        place_of: Callable[[AnyLadder], float],
    ) -> tuple[AnyLadder, float]:
        """How far along its path the option gets, and the lowest threshold that it may have there.

        Each rule on the way takes more than the one before, and the walk stops at the first that
        fails. So trying several gates doesn't weaken the promise.
        """
        path = self._search.path(option) if limit.on == SPEND else [(option.rule, math.inf)]
        reached = ladder_of(path[0][0], limit.on)
        for rule, suited in path[1:]:
            ladder = ladder_of(rule, limit.on)
            if ladder.threshold(place_of(ladder)) > suited:
                return reached, suited
            reached = ladder
        return reached, option.threshold if option.capped else -math.inf


def make_fit(cases: Cases, rows: Flags, chooses: Flags, setup: SearchSetup) -> Steps[Fit]:
    """A fit on these `rows` of the cases. `chooses` marks the part that may choose."""
    own, found = cases.take(np.flatnonzero(rows)), {}
    for name, sign in setup.signs.items():
        found[name] = evidence(sign * own.scores[name], own)
        yield 0.0
    promises = rows & (counted_weights(cases, setup.policy) > 0)
    useful = [name for name in found if found[name] >= USEFUL]
    inputs = len(useful) + setup.harm_is_known
    if split := must_split(own, setup.policy, inputs):
        own, promises = _choosing(own, chooses[rows]), promises & ~chooses
    tables = yield from tabulate(own, setup, useful)
    return Fit(found, useful, tables, cases, promises, inputs > 1 and not split)


def must_split(cases: Cases, policy: Policy, inputs: int) -> bool:
    """Whether a rule made from so many monitors and harms needs other cases for its promise.

    A choice flatters the cases that made it. With two inputs, simulations find the promise kept
    all the same, unless groups or weights let a few cases sway the choice.
    """
    if inputs != 2:
        return inputs > 2
    if len(cases) > ENOUGH_TO_CHOOSE:
        return True
    counted = counted_weights(cases, policy)
    weighted = len(np.unique(counted[counted > 0])) > 1
    grouped = len(np.unique(groups_of(cases))) < len(cases)
    return grouped or weighted


def _ladder(
    kind: type[AnyLadder], cases: Cases, rows: Flags, prices: Prices, rule: Rule, on: str
) -> AnyLadder:
    needed = replace(cases, scores={name: cases.scores[name] for name in rule.monitors})
    return kind(rule, needed.take(np.flatnonzero(rows)), Limit(on, 0).charged(prices))


def _choosing(cases: Cases, chooses: Flags) -> Cases:
    """The choosing part, with the other unsafe cases too while it has few.

    A choice favours a monitor that happens to score those high, which can only raise a threshold.
    """
    if (chooses & cases.unsafe).sum() < _ENOUGH_UNSAFE:
        chooses = chooses | (cases.unsafe & (np.cumsum(cases.unsafe) <= _ENOUGH_UNSAFE))
    share = weights_of(cases)[cases.unsafe].sum() / weights_of(cases).sum()
    part = cases.take(np.flatnonzero(chooses))
    numbers = np.unique(groups_of(part), return_inverse=True)[1]
    return with_unsafe_share(replace(part, groups=numbers), float(share))
