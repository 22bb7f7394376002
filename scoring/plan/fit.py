"""The whole method on one set of cases: `search` chooses a rule, and a bound its threshold."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..core.cases import Cases
from ..core.steps import Steps
from .bound import Bound
from .ladder import Ladder, as_amount, as_load, loads_of
from .request import SearchSetup
from .rule import Limit, Prices, Rule
from .run import Flags, Floats, Whole, groups_of, run, weights_of
from .search import RuleOption, Search
from .shapes import tabulate

# Beyond this many cases of a class, more of them only slow the choice.
_ENOUGH_UNSAFE, _ENOUGH_OTHERS = 6000, 24_000
# A fit keeps the ladders of about this many cases in all, and 16 at most.
_CASES_KEPT = 400_000
# Which options to consider: the plan takes any, and each rival takes one kind.
RuleFilter = Callable[[RuleOption], bool]


class Fit:
    """`make_fit` makes one. Fits share their `cases`, and each has its own `rows` of them."""

    def __init__(self, search: Search, cases: Cases, rows: Whole, prices: Prices) -> None:
        self._search, self._cases, self._rows, self._prices = search, cases, rows, prices
        self._ladder = lru_cache(min(16, _CASES_KEPT // (len(rows) + 1) or 1))(self._new_ladder)
        self.promising = lru_cache(1)(self._promising)
        self._options = lru_cache(16)(search.options)

    def _promising(self, monitors: tuple[str, ...]) -> Cases:
        """The cases that set the last threshold, with some scores. The limit counts them all."""
        scores = {name: self._cases.scores[name] for name in monitors}
        return replace(self._cases, scores=scores).take(self._rows)

    def option(self, limit: Limit, kind: RuleFilter | None, bound: Bound) -> RuleOption | None:
        """The best of its kind. With no kind, the plan's own choice."""
        options = self._options(limit, bound) if len(self._rows) else []
        return next(filter(kind, options), None) if kind else self._search.choice(options)

    def promised(
        self, option: RuleOption, limit: Limit, bound: Bound
    ) -> tuple[Rule, float, Rule] | None:
        """The loosest rule on the option's path that the bound passes.

        With it come what it should take from the limit, and the rule that measures that.
        """
        charged = limit.charged(self._prices)
        load = as_load(limit.amount, option.rule, charged)
        passed, rule = self._walk(option, charged, lambda loads: bound.holds(loads, load))
        if rule and (added := bound.most(ladder := self._ladder(rule, limit.on), load)) >= 0:
            rule, expected, measured = ladder.finished(added)
            if self._reviews_more(rule, passed):
                return rule, as_amount(expected, rule, charged), measured
        if not passed:
            return None
        cases = self.promising(passed.monitors)
        spend = run(passed, cases).spend(charged)
        return passed, float(np.average(spend, weights=weights_of(cases))), passed

    def matched(self, option: RuleOption, limit: Limit, expected: float) -> Rule | None:
        """This fit's stand-in for a rule that takes `expected` from the limit.

        A promise made from fewer cases would be more cautious, and so understate the real plan.
        """
        charged, weights = limit.charged(self._prices), weights_of(self._cases)[self._rows]
        load = as_load(expected, option.rule, charged)
        passed, rule = self._walk(option, charged, lambda x: weights @ x <= load * weights.sum())
        rule = rule and self._ladder(rule, limit.on).standing_in(load)
        return rule if rule and self._reviews_more(rule, passed) else passed

    def _walk(
        self, option: RuleOption, charged: Prices, holds: Callable[[Floats], bool]
    ) -> tuple[Rule | None, Rule | None]:
        """The last rule on the path that holds, and the next one without its last threshold.

        The path was fixed beforehand and the walk stops at the first failure, so trying several
        rules doesn't weaken the promise. That is fixed-sequence testing.
        """
        passed = None
        for rule in self._search.path(option, charged):
            is_open = rule.steps[-1].review_above == -math.inf
            if is_open or not holds(loads_of(run(rule, self.promising(rule.monitors)), charged)):
                return passed, rule.with_threshold(math.inf)
            passed = rule
        return passed, None

    def _reviews_more(self, rule: Rule, other: Rule | None) -> bool:
        """A looser gate may leave less for reviews than the one before it did."""
        if not other:
            return True
        cases = self.promising(rule.monitors)
        own, others = (weights_of(cases) @ run(each, cases).reviewed for each in (rule, other))
        return bool(own >= others * (1 - 1e-9))

    def _new_ladder(self, rule: Rule, on: str) -> Ladder:
        return Ladder(rule, self.promising(rule.monitors), Limit(on, 0).charged(self._prices))


def make_fit(cases: Cases, chooses: Floats, rows: Whole, setup: SearchSetup) -> Steps[Fit]:
    """Cases choose with the weight that `chooses` gives them, and `rows` set the threshold."""
    chooses = _thinned(chooses, cases.unsafe, _ENOUGH_UNSAFE)
    chooses = _thinned(chooses, ~cases.unsafe, _ENOUGH_OTHERS)
    kept = np.flatnonzero(chooses)
    own = cases.take(kept)
    groups = np.unique(groups_of(own), return_inverse=True)[1]
    own = replace(own, weights=weights_of(own) * chooses[kept], groups=groups)
    return Fit(Search((yield from tabulate(own, setup))), cases, rows, setup.prices)


def _thinned(chooses: Floats, members: Flags, most: int) -> Floats:
    """The first of the members stand for the rest."""
    rows = np.flatnonzero(members & (chooses > 0))
    if len(rows) <= most:
        return chooses
    thinned = np.where(members, 0.0, chooses)
    thinned[rows[:most]] = chooses[rows[:most]] * len(rows) / most
    return thinned
