"""Which cases choose a rule, which vouch for its promise, and whether those are enough."""

import math
from bisect import bisect_left
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..core.cases import Cases
from ..errors import InputError
from ..wording import plan_report as words
from .bound import Bound, bound_for, units_needed
from .request import SearchSetup
from .rule import Limit
from .run import by_group, counted_weights, groups_of

# Of the chance that a promise fails, this part is kept for a rule that replaces the first choice.
_RESERVE = 0.1
# Such a rule is a monitor alone, one of three other kinds, or the first choice allowing blanks.
_OTHER_SECOND_LOOKS = 4
# A table sets aside about this many cases to choose, but from one in three to one in ten.
_CASES_TO_CHOOSE = 12_000


class Split:
    """Of `shuffled` cases. It depends on the units' sizes and the shuffle, and on no score.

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
        if doubt is None:
            return Bound(self._promising)
        return bound_for(self._promising, doubt, self._seed)


def _has_a_choice(cases: Cases, setup: SearchSetup) -> bool:
    """Whether the cases decide anything besides the threshold."""
    if len(setup.signs) > 1 or setup.harm_is_known:
        return True
    return not setup.if_missing and any(np.isnan(each).any() for each in cases.scores.values())
