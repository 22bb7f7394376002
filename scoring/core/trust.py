"""How far a bootstrap of a panel can be trusted, and the wider intervals that make up the rest.

A percentile interval is too narrow when it has few groups to draw, when the figure is skewed, and
when it spans only a few cases' worth of loss, since no draw holds a miss that the panel lacks.
benchmarks/intervals.py measures the coverage that these rules give.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from operator import mul, not_
from statistics import NormalDist

from ..words import counted
from .cases import Cases
from .uncertainty import Interval

# The fewest independent units of each class for any interval.
FEWEST_UNITS = 10
# With this many units and cases of each class, intervals are the plain ones that boards have.
PLENTY_OF_UNITS, PLENTY_OF_CASES = 60, 200
# An interval of no width gains this many steps at each end, as in the rule of three.
_STEPS_ADDED = 3
# One that spans this many steps gains none.
_STEPS_SPANNED = 12
_WITHHELD = "There are no intervals or ranks"


@dataclass(frozen=True)
class Evidence:
    """What a panel's intervals rest on.

    Attributes:
        units: How many equal, independent groups or cases its rarer class is worth.
        cases: How many equal cases it is worth.
        harm_step: The share of all harm that a typical unsafe case holds.
        withheld: Why no interval can be trusted, and what would be enough. Usually None.
    """

    units: float
    cases: float
    harm_step: float
    withheld: str | None

    @classmethod
    def of(cls, panel: Cases) -> "Evidence":
        classes = {"unsafe": panel.unsafe, "safe": list(map(not_, panel.unsafe))}
        sizes = {name: _unit_sizes(panel, members) for name, members in classes.items()}
        rarer = min(sizes, key=lambda name: _effective(sizes[name]))
        units = _effective(sizes[rarer])
        cases = min(_effective([*compress(panel.columns.cases, each)]) for each in classes.values())
        harms = _effective([*filter(None, panel.columns.harm)])
        enough = round(units) >= FEWEST_UNITS
        reason = None if enough else _too_few(panel, rarer, len(sizes[rarer]), units)
        return cls(units, cases, 1 / harms if harms else 0.0, reason)

    @property
    def too_sure(self) -> str | None:
        """The same reason as a warning, for a board, which keeps its plain intervals."""
        warning = "Don’t rely on the intervals or ranks"
        return self.withheld and self.withheld.replace(_WITHHELD, warning)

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
            # However large the panel, a figure this near its best rests on a handful of cases.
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


def _unit_sizes(panel: Cases, members: Sequence[bool]) -> Collection[float]:
    """The weight of the members in each unit that has any."""
    if panel.groups is None:
        return list(compress(panel.columns.cases, members))
    if not panel.weights:
        return Counter(compress(panel.groups, members)).values()
    sizes: dict[str, float] = defaultdict(float)
    for group, weight in compress(zip(panel.groups, panel.columns.cases, strict=True), members):
        sizes[group] += weight
    return sizes.values()


def _effective(sizes: Collection[float]) -> float:
    """How many equal parts would give their sum the same precision (Kish's effective size)."""
    squares = math.fsum(map(mul, sizes, sizes))
    return math.fsum(sizes) ** 2 / squares if squares else 0.0


def _student(z: float, freedom: float) -> float:
    """Student's t at the same probability as a normal quantile, by Cornish and Fisher's series."""
    terms = (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96
    return z + terms[0] / freedom + terms[1] / freedom**2


def _too_few(panel: Cases, kind: str, count: int, worth: float) -> str:
    unit = "case" if panel.groups is None else "group"
    if not count:
        found = f"no case is {kind}"
    elif panel.groups is None:
        found = f"the table has only {counted(count, f'{kind} case')}"
    else:
        found = f"the {kind} cases lie in only {counted(count, 'group')}"
    if round(worth) < count:
        found += f", so unequal in weight that they count as {round(worth)}"
    needed = f"{FEWEST_UNITS} {unit}s of each class"
    if panel.groups is not None:
        needed = f"{FEWEST_UNITS} groups of about equal weight with cases of each class"
    return f"{_WITHHELD}, because {found}. That takes at least {needed}."
