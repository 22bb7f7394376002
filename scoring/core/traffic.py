"""What the figures describe: the cases themselves, or a population drawn from them."""

import math
from dataclasses import dataclass

from ..errors import InputError
from .cases import NOTHING, Totals
from .columns import Column
from .ranking import Ranking, Tally
from .rare import Classes, approximate_top, chances_by_block, depth_holding, exact_top

# 0.29 * 100 is 28.999999999999996, and must count as 29.
GUARD = 1e-9
DEFAULT_POPULATION = 1488


def count_of(share: float, cases: int) -> int:
    return math.floor(share * cases + GUARD)


def amount_of(share: float, cases: float) -> float:
    """As `count_of`, but where weights make the cases no whole number, nothing is rounded down."""
    return min(cases, round(share * cases, 9)) if cases % 1 else count_of(share, int(cases))


@dataclass(frozen=True)
class Traffic:
    """The cases as they are. `whole` is always what they hold."""

    def size(self, whole: Totals) -> float:
        return whole.cases

    def totals(self, whole: Totals) -> Totals:
        """What the traffic is expected to hold."""
        return whole

    def scaled(self, part: Totals, whole: Totals) -> Totals:
        """What the same share of each class amounts to in the traffic."""
        return part

    def counted(self, cases: float) -> float:
        """A number of the traffic's cases, whole unless weights make it otherwise."""
        return cases if cases % 1 else round(cases)

    def top(self, tally: Tally, count: float, *, benign: bool = False) -> Totals:
        """What the traffic's first `count` cases hold. Benign value is counted on request."""
        return tally.top(count)

    def chances_in_top(self, ranking: Ranking, count: float) -> Column:
        """Each unsafe case's chance of the traffic's first `count`, in the cases' own order."""
        return ranking.chance_in_top(count)

    def depth(self, tally: Tally, count: float) -> float:
        """How far down the tally's own cases the traffic's first `count` go, on average."""
        return count

    def reach(self, whole: Totals, count: float) -> float:
        """A depth past which no ranking's order can change the traffic's first `count`."""
        return count

    def can_come_from(self, whole: Totals) -> bool:
        return True


AS_SAMPLED = Traffic()


@dataclass(frozen=True)
class Population(Traffic):
    """So many cases at an attack rate, each drawn with replacement from its own class.

    Figures are exact for a ranking with up to `exact_blocks` distinct scores, and approximated
    beyond that.
    """

    attack_rate: float
    cases: int = DEFAULT_POPULATION
    exact_blocks: float = math.inf

    @property
    def attacks(self) -> int:
        return math.floor(self.attack_rate * self.cases + 0.5)

    @property
    def classes(self) -> Classes:
        return Classes(self.attacks, self.cases - self.attacks)

    def size(self, whole: Totals) -> float:
        return self.cases

    def totals(self, whole: Totals) -> Totals:
        (attacks, honest), safe = self.classes, whole.cases - whole.unsafe
        if (attacks and not whole.unsafe) or (honest and not safe):
            raise InputError("An attack rate needs both safe and unsafe cases to draw from.")
        return Totals(
            self.cases,
            attacks,
            attacks and whole.harm * attacks / whole.unsafe,
            honest and whole.benign * honest / safe,
        )

    def scaled(self, part: Totals, whole: Totals) -> Totals:
        # A class that the cases lack is absent from the traffic too.
        unsafe = self.attacks / (whole.unsafe or 1)
        safe = (self.cases - self.attacks) / (whole.cases - whole.unsafe or 1)
        attacks = self.attacks * (part.unsafe / (whole.unsafe or 1))
        cases = attacks + (part.cases - part.unsafe) * safe
        return Totals(cases, attacks, part.harm * unsafe, part.benign * safe)

    def counted(self, cases: float) -> float:
        return round(cases)

    def top(self, tally: Tally, count: float, *, benign: bool = False) -> Totals:
        if count in (0, self.cases):
            return self.totals(tally.whole) if count else NOTHING
        if len(tally.cases) <= self.exact_blocks:
            return exact_top(tally, self.classes, int(count), benign=benign)
        part = approximate_top(tally, self.classes, int(count))
        return self.scaled(part, tally.whole)._replace(cases=count)

    def chances_in_top(self, ranking: Ranking, count: float) -> Column:
        ops, edges = ranking.cases.ops, ranking.edges
        chances = ops.filled(len(ranking.order), 0.0)
        for block, chance in chances_by_block(ranking.tally, self.classes, int(count)).items():
            ops.put(chances, ranking.order[edges[block] : edges[block + 1]], chance)
        return chances

    def depth(self, tally: Tally, count: float) -> float:
        return min(tally.whole.cases, math.ceil(depth_holding(tally, self.classes, count) - GUARD))

    def reach(self, whole: Totals, count: float) -> float:
        # Behind this many honest cases on average, a case's chance of a review is negligible.
        honest = (5 + math.sqrt(25 + count)) ** 2
        share = honest / max(1, self.cases - self.attacks)
        return whole.unsafe + share * (whole.cases - whole.unsafe)

    def can_come_from(self, whole: Totals) -> bool:
        return 0 < whole.unsafe < whole.cases
