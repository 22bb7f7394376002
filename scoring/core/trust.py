"""What some cases are worth as evidence, and the 95% interval of one figure.

A standard error comes from the bootstrap, and is studentised: it gets Student's quantile for the
number of independent units. A loss is skewed, so it gets Fay and Feuer's gamma bounds,
which allow for a miss that the cases lack. `verdicts` compares two figures.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..notices import Notice, notice
from .cases import Cases
from .columns import Column
from .policy import Policy
from .traffic import AS_SAMPLED
from .uncertainty import Interval

# The fewest independent units for any interval: of each class of cases, and for a plain mean.
FEWEST_UNITS, FEWEST_FOR_A_MEAN = 10, 3
NORMAL_95 = 1.959964


class Drawn(NamedTuple):
    """A figure, and its value in each bootstrap draw. None is undefined."""

    value: float | None
    draws: Sequence[float | None]


@dataclass(frozen=True)
class Evidence:
    """The few counts that intervals rest on, besides the draws.

    Attributes:
        units: How many equal, independent groups or cases there are, in the rarer class.
        case_step: The share of that class that one case is.
        harm_step: The share of all harm that a typical unsafe case holds.
        most_loss: What no loss can exceed, where the setting fixes that.
        withheld: Why no interval can be trusted. Usually None.
    """

    units: float
    case_step: float = 0.0
    harm_step: float = 0.0
    most_loss: float | None = None
    withheld: Notice | None = None

    @classmethod
    def of(cls, cases: Cases) -> "Evidence":
        import numpy as np

        classes = {"unsafe": cases.unsafe, "safe": cases.safe}
        sizes = {name: _unit_sizes(cases, members) for name, members in classes.items()}
        rarer = min(sizes, key=lambda name: _effective(sizes[name]))
        units = _effective(sizes[rarer])
        if round(units) < FEWEST_UNITS:
            reason = notice(
                "core.too_few_units",
                label=rarer,
                count=len(sizes[rarer]),
                worth=units,
                grouped=cases.groups is not None,
                needed=FEWEST_UNITS,
            )
            return cls(units, withheld=reason)
        weights = np.asarray(cases.columns.cases, float)
        worth = min(_effective(weights[np.asarray(each, bool)]) for each in classes.values())
        harms = _effective(np.asarray(cases.columns.harm, float))
        return cls(units, 1 / worth, 1 / harms if harms else 0.0)

    @classmethod
    def of_mean(cls, units: int) -> "Evidence":
        """For a mean over so many independent units."""
        if units < FEWEST_FOR_A_MEAN:
            reason = notice("core.too_few_to_draw", units=units, needed=FEWEST_FOR_A_MEAN)
            return cls(units, withheld=reason)
        return cls(units)

    def under(self, policy: Policy, cases: Cases) -> "Evidence":
        """With a set number of equal attacks and no other cost, the worst is to miss them all."""
        if policy.traffic == AS_SAMPLED or policy.may_block or not policy.costs.reviews_are_free:
            return self
        if not math.isclose(cases.ops.most(cases.harm) * cases.whole.unsafe, cases.whole.harm):
            return self
        return replace(self, most_loss=policy.no_action(cases.whole).loss)

    def part(self, share: float) -> "Evidence":
        """What a share of the cases is worth."""
        if share == 1 or self.withheld:
            return self
        if round(units := min(self.units, share / self.case_step)) < FEWEST_UNITS:
            return Evidence(units, withheld=notice("core.too_few_scored"))
        return replace(self, units=units, case_step=self.case_step / share)

    def for_row(self, aurocs: Sequence[float | None]) -> "Evidence":
        """A row that ranks no cases, such as random review, owes nothing to any one of them."""
        return replace(self, case_step=0.0, harm_step=0.0) if set(aurocs) <= {0.5} else self

    @property
    def harm_units(self) -> float:
        """The units, or fewer where a few cases hold most of the harm."""
        return min(self.units, 1 / self.harm_step) if self.harm_step else self.units

    def error(self, draws: Sequence[float | None]) -> float | None:
        """The standard error that some draws show. None with too few of them, or of units."""
        known = [draw for draw in draws if draw is not None]
        if self.withheld or not known:
            return None
        mean = math.fsum(known) / len(known)
        return math.sqrt(math.fsum([(draw - mean) ** 2 for draw in known]) / len(known))

    def loss(self, loss: Drawn, at_stake: float) -> Interval | None:
        """`at_stake` is the loss of doing nothing."""
        ends = self.amount(loss, at_stake * self.harm_step, self.harm_units)
        if ends and self.most_loss and ends[0] <= self.most_loss:
            return [ends[0], max(loss.value or 0.0, min(ends[1], self.most_loss))]
        return ends

    def amount(self, it: Drawn, step: float = 0.0, units: float | None = None) -> Interval | None:
        """For a figure that can't be negative, and to which one more case would add `step`."""
        if it.value is None or (error := self.error(it.draws)) is None:
            return None
        return _skewed(it.value, error, step, units or self.units)

    def auroc(self, auroc: Drawn) -> Interval | None:
        """A case that is put in a random place passes half of the other class."""
        if auroc.value is None or (error := self.error(auroc.draws)) is None:
            return None
        return _skewed_share(auroc.value, error, self.case_step / 2, self.units)

    def share(self, value: float, error: float) -> Interval | None:
        """For a share of the harm, from its standard error."""
        if self.withheld:
            return None
        return _skewed_share(value, error, self.harm_step, self.harm_units)

    def around(self, value: float, error: float, step: float = 0.0) -> Interval | None:
        """For a figure of either sign, from its standard error, which is at least `step`."""
        if self.withheld:
            return None
        reach = studentised(NORMAL_95, self.units) * max(error, step)
        return [value - reach, value + reach]


def studentised(normal: float, units: float) -> float:
    """How many bootstrap standard errors of so many units have the chance of a normal quantile.

    It is Student's quantile, by Peizer and Pratt's formula, and Bessel's correction.
    """
    freedom = max(units, FEWEST_FOR_A_MEAN) - 1
    exponent = normal**2 * (freedom - 5 / 6) / (freedom - 2 / 3 + 0.1 / freedom) ** 2
    return math.sqrt((freedom + 1) * math.expm1(exponent))


def _skewed(value: float, error: float, step: float, units: float) -> Interval:
    """The gamma bounds, with one case fewer and with one more, by Wilson and Hilferty's formula."""
    quantile, error = studentised(NORMAL_95, units), math.hypot(error, step)

    def bound(mean: float, errors: float) -> float:
        if mean <= 0:
            return 0.0
        # The cube root holds for a spread of up to about the mean.
        third = min(1.0, error / mean) / 3
        return mean * max(0.0, 1 - third**2 + errors * third) ** 3

    high = max(bound(value + step, quantile), value + quantile * error)
    return [bound(value - step, -quantile), high]


def _skewed_share(value: float, error: float, step: float, units: float) -> Interval:
    """A share is skewed away from the nearer of 0 and 1."""
    low, high = _skewed(min(value, 1 - value), error, step, units)
    return [low, min(1.0, high)] if value < 0.5 else [max(0.0, 1 - high), 1 - low]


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
