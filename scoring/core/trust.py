"""How far a bootstrap of some cases can be trusted, and the wider intervals that make up the rest.

A percentile interval is too narrow when it has few groups to draw, when the figure is skewed, and
when it spans only a few cases' worth of loss, since no draw holds a miss that the cases lack.
benchmarks/intervals.py measures the coverage that these rules give.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

from ..notices import Notice, notice
from .cases import Cases
from .columns import Column
from .uncertainty import Interval

# The fewest independent units of each class for any interval.
FEWEST_UNITS = 10
# With this many units and cases of each class, intervals are the plain ones that boards have.
PLENTY_OF_UNITS, PLENTY_OF_CASES = 60, 200
# An interval of no width gains this many steps at each end, as in the rule of three.
_STEPS_ADDED = 3
# One that spans this many steps gains none.
_STEPS_SPANNED = 12


@dataclass(frozen=True)
class Evidence:
    """What some cases' intervals rest on.

    Attributes:
        units: How many equal, independent groups or cases its rarer class is worth.
        cases: How many equal cases it is worth.
        harm_step: The share of all harm that a typical unsafe case holds.
        withheld: Why no interval can be trusted. Usually None.
    """

    units: float
    cases: float
    harm_step: float
    withheld: Notice | None

    @classmethod
    def of(cls, cases: Cases) -> "Evidence":
        import numpy as np

        classes = {"unsafe": cases.unsafe, "safe": cases.safe}
        sizes = {name: _unit_sizes(cases, members) for name, members in classes.items()}
        rarer = min(sizes, key=lambda name: _effective(sizes[name]))
        units = _effective(sizes[rarer])
        weights = np.asarray(cases.columns.cases, float)
        worth = min(_effective(weights[np.asarray(each, bool)]) for each in classes.values())
        harms = _effective(np.asarray(cases.columns.harm, float))
        reason = None
        if round(units) < FEWEST_UNITS:
            reason = notice(
                "core.too_few_units",
                label=rarer,
                count=len(sizes[rarer]),
                worth=units,
                grouped=cases.groups is not None,
                needed=FEWEST_UNITS,
            )
        return cls(units, worth, 1 / harms if harms else 0.0, reason)

    @property
    def too_sure(self) -> Notice | None:
        """The same reason as a warning, for a board, which keeps its plain intervals."""
        return self.withheld and Notice("core.too_sure", self.withheld.fields)

    def part(self, share: float) -> "Evidence | None":
        """What a share of the cases is worth. None when that is too few for an interval."""
        units = min(self.units, self.cases * share)
        if round(units) < FEWEST_UNITS:
            return None
        return replace(self, units=units, cases=self.cases * share)

    @property
    def doubt(self) -> float:
        """How much of the widening applies: all of it up to half of plenty, and then less."""
        cases = min(self.cases, 1 / self.harm_step) if self.harm_step else self.cases
        plenty = min(self.units / PLENTY_OF_UNITS, cases / PLENTY_OF_CASES)
        return min(1.0, max(0.0, 2 - 2 * plenty))

    def widened(
        self, point: float, plain: Sequence[float], step: float, best: float | None = None
    ) -> Interval:
        """A plain 95% interval, widened for few units.

        `step` is what one case can change. Near its `best` possible value, 0 for a loss or 1 for a
        share, a figure is skewed, so its worse end is moved further.
        """
        wider, doubt = self.simultaneous(point, plain, step, 1), self.doubt
        if best is not None:
            # However many the cases, a figure this near its best rests on a handful of cases.
            doubt = max(doubt, 1 - abs(point - best) / (_STEPS_SPANNED * step)) if step else doubt
            worse, factor = (0, -2) if best else (1, 1)
            if far := abs(plain[worse] - point):
                wider[worse] += factor * far * far / (far + abs(point - best))
        return [end + doubt * (wide - end) for end, wide in zip(plain, wider, strict=True)]

    def simultaneous(
        self, point: float, plain: Sequence[float], step: float, among: int
    ) -> Interval:
        """The interval for a verdict: this one of `among` holds along with all the others."""
        normal = NormalDist().inv_cdf
        # Fewer degrees of freedom than a mean has, since the budget's edge is estimated too.
        stretch = _student(normal(1 - 0.025 / among), self.units - 4) / normal(0.975)
        stretch *= math.sqrt(self.units / (self.units - 1))
        low, high = min(plain[0], point), max(plain[1], point)
        added = _STEPS_ADDED * max(0.0, step - (high - low) / _STEPS_SPANNED)
        return [point - (point - low) * stretch - added, point + (high - point) * stretch + added]


def _unit_sizes(cases: Cases, members: Column) -> Column:
    """The weight of the members in each unit that has any."""
    import numpy as np

    from .arrays import coded

    sizes = np.where(members, np.asarray(cases.columns.cases, float), 0.0)
    if cases.groups is not None:
        sizes = np.bincount(coded(cases.groups)[1], sizes)
    return sizes[sizes > 0]


def _effective(sizes: Column) -> float:
    """How many equal parts would give their sum the same precision (Kish's effective size)."""
    squares = math.fsum((sizes * sizes).data)
    return math.fsum(sizes.data) ** 2 / squares if squares else 0.0


def _student(z: float, freedom: float) -> float:
    """Student's t at the same probability as a normal quantile, by Cornish and Fisher's series."""
    terms = (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96
    return z + terms[0] / freedom + terms[1] / freedom**2
