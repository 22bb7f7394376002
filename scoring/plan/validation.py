"""Fitting a rule, and measuring it by cross-validation.

In a fit, `search` chooses a rule and a bound its threshold. Each attack is then decided by the rule
of a fit that was made without it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..core.cases import Cases
from ..core.steps import Steps, part_way
from ..core.trust import Evidence
from .attacks import Attacks, Stopped
from .bound import Bound, Split
from .decide import Expected, PlanEstimate
from .estimates import mean_of
from .ladder import Ladder, as_amount, as_load, loads_of
from .report import StepFlow
from .request import SearchSetup
from .rule import ALLOW, REVIEW, Limit, Prices, Rule
from .run import (
    Flags,
    Floats,
    Whole,
    at_stake,
    by_group,
    counted_weights,
    groups_of,
    run,
    weights_of,
)
from .search import RuleOption, Search
from .shapes import tabulate

FOLDS = 5
_TAIL = 0.025
# A fold's threshold promises nothing, and this many cases set it closely enough.
_ENOUGH_FOR_A_FOLD = 150_000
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


@dataclass(frozen=True, eq=False)
class Tested:
    """A rule, and what the method does when it is run without each fold.

    Attributes:
        measured: The rule whose load on these cases estimates its own in new traffic.
        reviewed: Each attack's chance of review, when it is held out.
        second_look: Whether it was picked after its figures were seen, and so held to more.
    """

    rule: Rule
    measured: Rule
    reviewed: Floats
    second_look: bool = False


class CrossValidation:
    """The method on all the cases, which must be `shuffled`, and without each fold in turn.

    It serves every limit. Call `prepare` first.
    """

    def __init__(self, cases: Cases, setup: SearchSetup, seed: int) -> None:
        self.cases, self.setup, self.split = cases, setup, Split(cases, setup, seed)
        self.counted = counted_weights(cases, setup.policy)
        self.attacks = Attacks(cases, setup, setup.review_share)
        # Groups are dealt out in a line, so that every fold has both classes.
        kinds = (by_group(cases, at_stake(cases)) > 0) * 2 + (by_group(cases, self.counted) > 0)
        place = np.argsort(np.argsort(-kinds, kind="stable"))[groups_of(cases)]
        self._fold = (place % FOLDS).astype(np.int8)
        own = self._fold[self.attacks.rows]
        self._held_out = [np.flatnonzero(own == fold) for fold in range(FOLDS)]
        self._held_attacks = list(map(self.attacks.cases.take, self._held_out))
        self._fits: list[Fit] = []

    def prepare(self, evidence: Evidence) -> Steps[None]:
        """`evidence` is what the intervals of harm stopped rest on."""
        self.evidence = evidence
        while (done := len(self._fits)) <= FOLDS:
            # The first leaves out no fold.
            kept = self._fold != done - 1
            rows = np.flatnonzero(self.split.promises & kept)[
                : _ENOUGH_FOR_A_FOLD if done else None
            ]
            fitting = make_fit(self.cases, self.split.chooses * kept, rows, self.setup)
            self._fits.append((yield from part_way(done / (FOLDS + 1), fitting)))

    def tested(
        self, limit: Limit, kind: RuleFilter | None = None, second_look: bool = False
    ) -> Steps[Tested | None]:
        """The plan's first choice, or its rival of one kind. None if there is none."""
        setup, (whole, *parts), bound = self.setup, self._fits, self.split.bound(limit)
        reviewed = np.zeros(len(self.attacks.rows))
        can_review_all = limit.amount >= limit.charged(setup.prices).review
        if not kind and can_review_all and setup.policy.costs.reviews_are_free:
            return Tested(Rule(otherwise=REVIEW), Rule(otherwise=REVIEW), reviewed + 1)
        if not (option := whole.option(limit, kind, bound)):
            return None
        fitted = whole.promised(option, limit, self.split.bound(limit, second_look))
        if not (fitted or kind or setup.if_missing) and option.rule.if_missing == REVIEW:
            # More scores are missing than the cases that chose the rule let on.
            option, second_look = replace(option, rule=replace(option.rule, if_missing=ALLOW)), True
            fitted = whole.promised(option, limit, self.split.bound(limit, second_look))
        if not fitted:
            return None
        promised, expected, measured = fitted
        for fit, out, attacks in zip(parts, self._held_out, self._held_attacks, strict=True):
            yield 0.0
            # A fold that finds no rule of this kind worth trying would use its own choice.
            if own := fit.option(limit, kind, bound) or fit.option(limit, None, bound):
                own = replace(own, rule=replace(own.rule, if_missing=promised.if_missing))
                if rule := fit.matched(own, limit, expected):
                    reviewed[out] = run(rule, attacks).reviewed
        return Tested(promised, measured, reviewed, second_look)

    def stopped(self, tested: Tested) -> Stopped:
        return self.attacks.stopped(self.setup.attacker, tested.reviewed)

    def estimate(self, stopped: Stopped, *, gap: bool = False) -> PlanEstimate:
        """With `gap`, it is one rule's share less another's."""
        evidence, caught = self.evidence, self.setup.policy.costs.stopped
        if gap:
            ends = evidence.around(stopped.share, stopped.error, evidence.case_step)
        else:
            ends = evidence.share(stopped.share, stopped.error)
        ends = ends and [caught(max(-1.0, ends[0])), caught(min(1.0, ends[1]))]
        return PlanEstimate(caught(stopped.share), ends)

    def harm_stopped(self, tested: Tested, stopped: Stopped | None = None) -> PlanEstimate:
        if not tested.rule.steps:
            return _certain(self.setup.policy.costs.stopped(tested.reviewed[0]))
        return self.estimate(stopped or self.stopped(tested))

    def load(self, tested: Tested, cases: Cases | None = None) -> tuple[PlanEstimate, PlanEstimate]:
        """The share of cases reviewed, and the spend."""
        rule, prices = tested.measured, self.setup.prices
        if not rule.steps:
            everyone = rule.otherwise == REVIEW
            return _certain(everyone), _certain(everyone * prices.review)
        cases = cases or self._fits[0].promising(rule.monitors)
        done, counted = run(rule, cases), counted_weights(cases, self.setup.policy)
        return (
            mean_of(done.reviewed * 1.0, counted, cases, (0, 1), _TAIL),
            mean_of(done.spend(prices), counted, cases, prices.range_of(rule), _TAIL),
        )

    def expected(self, tested: Tested, limit: Limit) -> Expected:
        """What `check` compares new cases with, so the attacks are taken as they are."""
        rule, one_try = tested.rule, replace(self.setup.attacker, tries=1)
        cases = self._fits[0].promising(rule.monitors)
        return Expected(
            self.harm_stopped(tested, self.attacks.stopped(one_try, tested.reviewed)),
            *self.load(tested),
            mean_of(run(rule, cases).missing * 1.0, weights_of(cases), cases, (0, 1), _TAIL),
            self.setup.policy.costs.catch_rate,
            self._limit_if_unlabelled(rule, limit),
        )

    def flow(self, tested: Tested) -> list[StepFlow]:
        rule = tested.measured
        cases = self._fits[0].promising(rule.monitors)
        share, flows = weights_of(cases) / weights_of(cases).sum(), []
        reached, reviewed, missing = 1.0, 0.0, 0.0
        for steps in range(1, len(rule.steps) + 1):
            # What a step settles is what the steps up to it do, less the earlier ones.
            so_far = run(replace(rule, steps=rule.steps[:steps], if_missing=ALLOW), cases)
            now = float(share @ so_far.reviewed) - reviewed, float(share @ so_far.missing) - missing
            on = float(share @ run(rule, cases).reached[steps]) if steps < len(rule.steps) else 0.0
            flows.append(StepFlow(reached, max(0.0, round(reached - on - sum(now), 12)), *now))
            reached, reviewed, missing = on, reviewed + now[0], missing + now[1]
        return flows

    def _limit_if_unlabelled(self, rule: Rule, limit: Limit) -> float:
        """The limit on honest cases, plus the most that as many others as here would take."""
        cases, charged, others = self.cases, limit.charged(self.setup.prices), self.counted == 0
        if not others.any():
            return limit.amount
        takes = np.where(others, run(rule, cases).spend(charged), limit.amount)
        most = max(limit.amount, charged.range_of(rule)[1])
        ends = mean_of(takes, weights_of(cases), cases, (0, most), _TAIL).interval
        return max(limit.amount, *(ends or ()))


def _certain(value: float) -> PlanEstimate:
    return PlanEstimate(float(value), [float(value)] * 2)
