"""From labelled cases to a rule: its shape is chosen, and then its last threshold is set."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from ..core.steps import Steps
from .candidates import Tables, tabulate
from .limits import SPEND, Limit, Prices
from .problem import Problem
from .promise import Ladder
from .risk import USEFUL, evidence
from .rules import Rule
from .sample import Flags, Floats, Run, Sample
from .search import Option, Search

# Beyond this many unsafe cases, more of them no longer change the choice.
_ENOUGH_UNSAFE = 2000
# Beyond this many cases of any kind, more of them only slow the choice.
ENOUGH_TO_CHOOSE = 8000
# Which options to consider: the plan takes any, and each rival takes one kind.
Kind = Callable[[Option], bool]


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

    def reviewed(self, done: Run) -> Floats:
        """Each case's chance of review, from a run of the rule."""
        higher, lower = (done.reviewed | (done.last > at) for at in (self.higher, self.lower))
        return higher + self.part * (lower & ~higher)


class Fit:
    """The whole method, on one set of cases. `make_fit` makes one.

    Attributes:
        evidence: How many standard errors above chance each monitor ranks unsafe cases.
        useful: The monitors with enough of it.
        promising: The cases that set the last threshold.
        reuses_cases: Whether those cases also chose the rule.
    """

    def __init__(
        self, evidence: dict[str, float], tables: Tables, promising: Sample, reuses_cases: bool
    ) -> None:
        self.evidence, self.useful, self.promising = evidence, _useful(evidence), promising
        self.reuses_cases = reuses_cases
        self._search = Search(tables)
        counted = self.promising.counted
        self._effective_cases = counted.sum() ** 2 / (counted @ counted)
        self.ladder = lru_cache(16)(partial(_ladder, self.promising, tables.problem.prices))
        self._options = lru_cache(4)(self._search.options)

    def options(self, limit: Limit, kind: Kind | None = None) -> list[Option]:
        """What to try, in order. With no kind, the plan's own choice comes first."""
        options = self._options(limit, self._effective_cases)
        if kind:
            return list(filter(kind, options))
        usable = [option for option in options if set(option.rule.monitors) <= set(self.useful)]
        return self._search.simplest_first(usable, limit)

    def promised(self, limit: Limit, options: Iterable[Option]) -> Fitted | None:
        """The first option that can keep the promise and still review someone."""
        for option in options:
            ladder, floor = self._settled(option, limit, lambda each: each.lowest_place(limit))
            place = ladder.lowest_place(limit)
            rung = math.floor(place)
            if rung < 0 or _is_stuck(ladder, rung, option):
                continue
            threshold, expected = ladder.threshold(place), ladder.expected(place)
            if floor > threshold:
                return Fitted(ladder.rule.with_threshold(ladder.rounded(floor)), expected)
            tied = ladder.scores == ladder.scores[rung]
            edge = float(ladder.scores[rung]) if tied.sum() == 1 else math.nan
            return Fitted(ladder.rule.with_threshold(threshold), expected, edge)
        return None

    def matched(self, limit: Limit, kind: Kind | None, expected: float) -> Blend | None:
        """This fit's stand-in for a rule that takes `expected` from the limit.

        A promise made from fewer cases would be more cautious, and so understate the real plan.
        """
        for option in self.options(limit, kind):
            ladder, floor = self._settled(option, limit, lambda each: round(each.rung_at(expected)))
            place = ladder.rung_at(expected)
            rungs = math.floor(place), math.ceil(place)
            if place == -1 or _is_stuck(ladder, rungs[1], option):
                continue
            higher, lower = (max(ladder.threshold(at), floor) for at in rungs)
            return Blend(ladder.rule, higher, lower, place - rungs[0])
        return None

    def _settled(
        self, option: Option, limit: Limit, place_of: Callable[[Ladder], float]
    ) -> tuple[Ladder, float]:
        """How far along its path the option gets, and the lowest threshold that it may have there.

        Each rule on the way takes more than the one before, and the walk stops at the first that
        fails. So trying several gates doesn't weaken the promise.
        """
        path = self._search.path(option) if limit.on == SPEND else [(option.rule, math.inf)]
        reached = self.ladder(path[0][0], limit.on)
        for rule, suited in path[1:]:
            ladder = self.ladder(rule, limit.on)
            if ladder.threshold(place_of(ladder)) > suited:
                return reached, suited
            reached = ladder
        return reached, option.threshold if option.capped else -math.inf


def make_fit(sample: Sample, chooses: Flags, problem: Problem) -> Steps[Fit]:
    """`chooses` marks the part of the cases that may choose."""
    found = {}
    for name, sign in problem.signs.items():
        found[name] = evidence(sign * sample.scores[name], sample)
        yield 0.0
    choosing, promises = sample, sample.counted > 0
    inputs = len(_useful(found)) + problem.harm_is_known
    if split := must_split(sample, inputs):
        choosing, promises = _choosing(sample, chooses), promises & ~chooses
    tables = yield from tabulate(choosing, problem, _useful(found))
    return Fit(found, tables, sample.take(promises), inputs > 1 and not split)


def must_split(sample: Sample, inputs: int) -> bool:
    """Whether a rule made from so many monitors and harms needs other cases for its promise.

    A choice flatters the cases that made it. With two inputs, simulations find the promise kept
    all the same, unless groups or weights let a few cases sway the choice.
    """
    if inputs != 2:
        return inputs > 2
    if len(sample) > ENOUGH_TO_CHOOSE:
        return True
    weighted = len(np.unique(sample.counted[sample.counted > 0])) > 1
    grouped = len(np.unique(sample.group)) < len(sample)
    return grouped or weighted


def _useful(evidence: dict[str, float]) -> list[str]:
    return [name for name, found in evidence.items() if found >= USEFUL]


def _ladder(cases: Sample, prices: Prices, rule: Rule, on: str) -> Ladder:
    return Ladder(rule, cases, Limit(on, 0).charged(prices))


def _is_stuck(ladder: Ladder, rung: int, option: Option) -> bool:
    """Whether the threshold would be the highest score that any choosing case has."""
    return ladder.threshold(rung) >= option.highest


def _choosing(sample: Sample, chooses: Flags) -> Sample:
    """The choosing part, with the other unsafe cases too while it has few.

    A choice favours a monitor that happens to score those high, which can only raise a threshold.
    """
    if (chooses & sample.unsafe).sum() < _ENOUGH_UNSAFE:
        chooses = chooses | (sample.unsafe & (np.cumsum(sample.unsafe) <= _ENOUGH_UNSAFE))
    share = sample.weight[sample.unsafe].sum() / sample.weight.sum()
    part = sample.take(chooses)
    numbers = np.unique(part.group, return_inverse=True)[1]
    return replace(part, group=numbers).with_unsafe_share(float(share))
