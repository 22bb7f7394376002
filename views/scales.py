"""An axis: where a value falls on it, and where its ticks go."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..scoring.words import percent, short

# More than this, in all, run together on a phone.
_TICK_LETTERS = 18


@dataclass(frozen=True)
class Axis:
    """`low` and `high` default to the data's range. With `shares`, 0.02 is shown as 2%."""

    label: str
    low: float | None = None
    high: float | None = None
    log: bool = False
    shares: bool = False
    ticks: Sequence[float] = ()

    def show(self, value: float | None) -> str:
        return _shown(value, self.shares)


@lru_cache(maxsize=4096)
def _shown(value: float | None, as_share: bool) -> str:
    """To four significant digits."""
    if not value:
        return "0%" if value == 0 and as_share else short(value)
    digits = max(0, min(8, 3 - math.floor(math.log10(abs(value)))))
    return percent(value, max(0, digits - 2)) if as_share else short(value, digits)


class Scale:
    def __init__(self, axis: Axis, values: Sequence[float]) -> None:
        self.axis = axis
        values = [value for value in values if value > 0 or not axis.log] or [1.0]
        low = self._flat(min(values) if axis.low is None else axis.low)
        high = self._flat(max(values) if axis.high is None else axis.high)
        if high - low <= 1e-9 * abs(high):
            high = low + (abs(low) or 1)
        margin = (high - low) * 0.03
        self._low = low - margin if axis.low is None else low
        self._high = high + margin if axis.high is None else high

    def at(self, value: float) -> float:
        """From 0 at the axis's low end to 100 at its high end."""
        place = 100 * (self._flat(value) - self._low) / (self._high - self._low)
        return round(max(-1e4, min(1e4, place)), 2)

    def ticks(self) -> list[float]:
        if self.axis.ticks:
            ticks = list(self.axis.ticks)
        elif self.axis.log:
            powers = range(math.floor(self._low), math.ceil(self._high) + 1)
            steps = (1, 2, 5) if self._high - self._low <= 2 else (1,)
            ticks = [step * 10.0**power for power in powers for step in steps]
            ticks = ticks[:: 1 + len(powers) // 8]
            if sum(len(self.axis.show(tick)) for tick in self._inside(ticks)) > _TICK_LETTERS:
                ticks = ticks[:: len(steps)]
        else:
            rough = (self._high - self._low) / 5
            unit = 10.0 ** math.floor(math.log10(rough))
            step = unit * next(factor for factor in (1, 2, 5, 10) if factor * unit >= rough * 0.999)
            first = math.floor(self._low / step)
            ticks = [round((first + index) * step, 12) for index in range(8)]
        return self._inside(ticks)

    def _inside(self, ticks: Sequence[float]) -> list[float]:
        return [tick for tick in ticks if 0 <= self.at(tick) <= 100]

    def _flat(self, value: float) -> float:
        return math.log10(max(value, 1e-300)) if self.axis.log else value
