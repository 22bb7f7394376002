"""The promise: tests that a rule's mean load in new traffic is at most a limit.

A load is what a case takes from the limit, scaled to run from 0 to 1. Each test passes a rule that
is over the limit with a chance of at most `doubt`, for any distribution of independent units. More
load never helps to pass, so a threshold may be lowered until its test fails.
"""

import math
from bisect import bisect_left, bisect_right
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..core.cases import Cases
from ..errors import InputError
from ..wording import plan_report as words
from .estimates import beta_cdf
from .ladder import Ladder
from .request import SearchSetup
from .rule import Limit
from .run import Floats, by_group, counted_weights, groups_of, uniform, weights_of

# Bets are sized for groups that are reviewed whole this often. A wrong guess only wastes budget.
_ALIKE = 0.25
_BOLDNESS = (1 - 1e-6) * np.concatenate(([1, 0.9], 0.75 * 1.3 ** -np.arange(26.0)))
_SIZES_TRIED = (0, 0.5, 0.75, 0.9, 0.97, 0.99, 0.999, 1)
_UNITS_TRIED = 512
# Of the chance that a promise fails, this part is kept for a rule that replaces the first choice.
_RESERVE = 0.1
# Such a rule is a monitor alone, one of three other kinds, or the first choice allowing blanks.
_OTHER_SECOND_LOOKS = 4
# A table sets aside about this many cases to choose, but from one in three to one in ten.
_CASES_TO_CHOOSE = 12_000


class Bound:
    """No promise: the load on the cases themselves is within the limit."""

    def __init__(self, cases: Cases) -> None:
        self._weights = weights_of(cases)
        self.worth = float(self._weights.sum() ** 2 / (self._weights @ self._weights))

    def holds(self, loads: Floats, limit: float) -> bool:
        return bool(self._weights @ loads <= limit * self._weights.sum())

    def most(self, ladder: Ladder, limit: float) -> float:
        """The most that the ladder's threshold may add to its load. Negative if even 0 fails."""
        room = ladder.room(limit)
        # New traffic takes about one case more for each number that was fitted to these: a
        # threshold or a weight. Rounding down gives back half of one.
        fitted = sum(len(step.score.terms) or 1 for step in ladder.rule.steps)
        return min(room, max(0.0, room - (fitted - 0.5) * ladder.one_case))

    def usual(self, limit: float) -> float:
        """About the load that passes, from the counts alone. Negative if none can."""
        return limit


class Binomial(Bound):
    """Clopper and Pearson's exact test, for independent cases of equal weight.

    Each case is flagged with a chance equal to its load, so the number flagged is binomial even
    where a load is a call's price or a chance in a lot.
    """

    def __init__(self, cases: Cases, doubt: float, seed: int) -> None:
        super().__init__(cases)
        self._doubt, self._draws = doubt, uniform(len(cases), seed)

    def holds(self, loads: Floats, limit: float) -> bool:
        flagged = int((self._draws < loads).sum())
        return flagged <= self._allowed(limit) and super().holds(loads, limit)

    def most(self, ladder: Ladder, limit: float) -> float:
        spare = self._allowed(limit) - int((self._draws < ladder.base).sum())
        if spare < 0:
            return -1.0
        # The share of its tie at which each case would be flagged.
        lots = (self._draws - ladder.base)[ladder.order] / ladder.rises
        flagged = np.flatnonzero((lots >= 0) & (lots < 1))
        if spare >= len(flagged):
            return ladder.room(limit)
        start, end = ladder.tie_around(flagged[spare])
        first, last = np.searchsorted(flagged, (start, end))
        share = np.sort(lots[flagged[first:last]])[spare - first]
        return min(ladder.added(start, end, share), ladder.room(limit))

    def usual(self, limit: float) -> float:
        allowed = self._allowed(limit)
        return (allowed + 1) / (len(self._draws) + 1) if allowed >= 0 else -1.0

    def _allowed(self, limit: float) -> int:
        return most_flagged(len(self._draws), limit, self._doubt)


@lru_cache(1024)
def most_flagged(cases: int, share: float, doubt: float) -> int:
    """The largest k with P(Binomial(cases, share) <= k) <= doubt, or -1."""

    def chance(count: int) -> float:
        return 1 - beta_cdf(share, count + 1, cases - count)

    return bisect_right(range(cases), doubt + 1e-12, key=chance) - 1


class Betting(Bound):
    """A test by betting (Waudby-Smith and Ramdas), for groups and weights.

    Wealth is the product over units of 1 + stake × (limit − the unit's mean load), with stakes in
    proportion to size. If the true load is at the limit or over, its mean is at most 1, since a
    geometric mean is at most the arithmetic one. By Markov's inequality it then reaches 1 / doubt
    with a chance of at most doubt. The stakes depend on the sizes alone.
    """

    def __init__(self, cases: Cases, doubt: float) -> None:
        super().__init__(cases)
        _, self._units, rows = np.unique(groups_of(cases), return_inverse=True, return_counts=True)
        self._sizes = np.bincount(self._units, self._weights)
        self._parts = self._weights / self._sizes[self._units]
        self._target, self.worth = -math.log(doubt), self.worth / (1 + _ALIKE * (rows.mean() - 1))
        # A unit may be too large to bet on in full. What is over the cap counts as all reviewed.
        self._caps = np.unique(np.quantile(self._sizes, _SIZES_TRIED, method="higher"))
        kept = np.array([np.minimum(self._sizes, cap).sum() for cap in self._caps])
        self._kept = kept / self._sizes.sum()
        places = np.linspace(0, len(rows) - 1, min(len(rows), _UNITS_TRIED)).round().astype(int)
        typical = np.lexsort((rows, self._sizes))[places]
        kinds, counts = np.unique([self._sizes[typical], rows[typical]], axis=1, return_counts=True)
        self._typical = *kinds, counts * len(rows) / len(typical)
        self._bet = lru_cache(256)(self._best_bet)

    def holds(self, loads: Floats, limit: float) -> bool:
        stakes, line = self._stakes(limit)
        means = np.bincount(self._units, self._parts * loads)
        wealth = np.log1p(stakes * (line - means)).sum()
        return bool(wealth >= self._target) and super().holds(loads, limit)

    def most(self, ladder: Ladder, limit: float) -> float:
        if self.usual(limit) < 0 or not self.holds(ladder.base, limit):
            return -1.0
        stakes, line = self._stakes(limit)
        gains = stakes * (line - np.bincount(self._units, self._parts * ladder.base))
        # Only the units of the cases within reach can change.
        low, high = 0.0, ladder.room(limit)
        top = ladder.order[: ladder.cut(high)[1]]
        units, own = np.unique(self._units[top], return_inverse=True)
        needed = self._target - np.log1p(gains).sum() + np.log1p(gains[units]).sum()
        gains, losses = (
            gains[units],
            stakes[units][own] * self._parts[top] * ladder.rises[: len(top)],
        )
        for _ in range(16):
            start, end, share = ladder.cut(middle := (low + high) / 2)
            lost = np.concatenate((losses[:start], share * losses[start:end]))
            wealth = np.log1p(gains - np.bincount(own[:end], lost, len(units))).sum()
            low, high = (middle, high) if wealth >= needed else (low, middle)
        return low

    def usual(self, limit: float) -> float:
        return self._bet(limit)[0]

    def _stakes(self, limit: float) -> tuple[Floats, float]:
        _, cap, boldness, line = self._bet(limit)
        return boldness * np.minimum(self._sizes / cap, 1) / (1 - line), line

    def _best_bet(self, limit: float) -> tuple[float, float, float, float]:
        """The most load that should pass, with its cap, boldness and limit under the cap."""
        sizes, rows, counts = self._typical
        lines = (1 - (1 - min(limit, 1 - 1e-9)) / self._kept)[:, None, None]
        stakes = _BOLDNESS[:, None] * np.minimum(sizes / self._caps[:, None, None], 1) / (1 - lines)
        none, one, whole = (np.log1p(stakes * (lines - load)) for load in (0, 1 / rows, 1))
        loss = _ALIKE * (none - whole) + (1 - _ALIKE) * rows * (none - one)
        # Rounded, so that the last digits of log can't make platforms disagree.
        loads = np.round((none @ counts - self._target) / (loss @ counts), 12)
        cap, boldness = np.unravel_index(loads.argmax(), loads.shape)
        found = loads[cap, boldness], self._caps[cap], _BOLDNESS[boldness], lines[cap, 0, 0]
        return found[0].item(), found[1].item(), found[2].item(), found[3].item()


def units_needed(sizes: Floats, limit: float, doubt: float) -> int:
    """How many units with this mix of sizes it takes to promise a limit, if none has any load."""
    each = float(np.log1p(sizes / sizes.max() * limit / (1 - limit)).mean())
    return math.ceil(-math.log(doubt) / each - 1e-9)


class Split:
    """Which `shuffled` cases choose a rule, and which vouch for its promise.

    It depends on the units' sizes and the shuffle, and on no score.

    Attributes:
        chooses: The weight with which each case helps to choose the rule, or 0.
        promises: Which cases set the last threshold.
    """

    def __init__(self, cases: Cases, setup: SearchSetup, seed: int) -> None:
        self._setup, self._seed = setup, seed
        counted, groups = counted_weights(cases, setup.policy), groups_of(cases)
        sizes = by_group(cases, counted)
        self._sizes, self._cases = sizes[sizes > 0], int((counted > 0).sum())
        self.chooses, self.promises, self._one_in = np.ones(len(cases)), counted > 0, 0
        if setup.makes_promise and _has_a_choice(cases, setup):
            # Fewer need to choose when every attack can, because the limit counts none of them.
            fewest = 4 if not sizes[groups[cases.unsafe]].any() else 3
            self._one_in = min(max(fewest, len(cases) // _CASES_TO_CHOOSE), 10)
            # Dealt out by size, so that both parts have the table's mix.
            place = np.argsort(np.argsort(-sizes, kind="stable"))[groups]
            aside = place % self._one_in == self._one_in // 2
            self.chooses = np.where(sizes[groups] > 0, aside * float(self._one_in), 1.0)
            self.promises = self.promises & ~aside
        self._promising = replace(cases, scores={}).take(np.flatnonzero(self.promises))
        self._bound = lru_cache(4)(self._new_bound)

    def bound(self, limit: Limit, second_look: bool = False) -> Bound:
        """A rule that is picked after its figures were seen gets a `second_look`."""
        return self._bound(self._doubt(limit, second_look) if limit.is_promised else None)

    def check_enough(self, limit: Limit, price: float) -> None:
        """Refuse a limit that so few units can't promise, for a monitor of this price."""
        review, bound = limit.charged(self._setup.prices).review, self.bound(limit)
        share = (limit.amount - price) / review
        if not 0 < share < 1 or bound.usual(share) >= 0:
            return
        needed = units_needed(self._sizes, share, self._doubt(limit, False))
        if self._one_in:
            needed = math.ceil(needed / (1 - 1 / self._one_in))
        shares = np.geomspace(share, 1, 1000).tolist()[:-1]
        least = bisect_left(shares, True, key=lambda each: bound.usual(each) >= 0)
        offer = price + review * shares[least] if least < len(shares) else None
        units, largest = len(self._sizes), float(self._sizes.max() / self._sizes.sum())
        needed = max(needed, units + 1)
        raise InputError(words.too_few(limit, self._cases, units, largest, needed, offer))

    def _doubt(self, limit: Limit, second_look: bool) -> float:
        doubt, looks = 1 - limit.confidence, len(self._setup.signs) + _OTHER_SECOND_LOOKS
        if not self._one_in:
            return doubt
        if len(self._setup.signs) == 1 and not self._setup.harm_is_known:
            # A lone monitor has no rivals.
            looks = 1
        return doubt * (_RESERVE / looks if second_look else 1 - _RESERVE)

    def _new_bound(self, doubt: float | None) -> Bound:
        """Which test is used depends on no score."""
        cases = self._promising
        if doubt is None:
            return Bound(cases)
        if np.diff(groups_of(cases)).all() and not np.ptp(weights_of(cases)):
            return Binomial(cases, doubt, self._seed)
        return Betting(cases, doubt)


def _has_a_choice(cases: Cases, setup: SearchSetup) -> bool:
    """Whether the cases decide anything besides the threshold."""
    if len(setup.signs) > 1 or setup.harm_is_known:
        return True
    return not setup.if_missing and any(np.isnan(each).any() for each in cases.scores.values())
