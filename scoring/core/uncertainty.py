"""Seeded bootstrap draws, and what an interval says."""

import math
import random
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

RESAMPLES = 1000
MAX_RESAMPLES = 100_000
SEED = 0
# Differences this small are rounding, not evidence.
TOLERANCE = 1e-12

Interval = list[float]


def check_resamples(resamples: int) -> None:
    if not 0 <= resamples <= MAX_RESAMPLES:
        raise InputError(f"Resamples is {resamples}; use 0 (no intervals) to {MAX_RESAMPLES:,}.")


def draw_counts(
    units: int, resamples: int, seed: int = SEED, batch: int = 100
) -> Iterator["NDArray[np.int64]"]:
    """How often each unit is taken when `units` are drawn with replacement, as [draw, unit].

    The draws come `batch` at a time. Callers number their units in order of content, so that IDs
    and row order don't matter. With no resamples, numpy is not imported.
    """
    check_resamples(resamples)
    if not resamples:
        return
    import numpy as np

    # Stored intervals come from random.Random(seed).choices, whose stream this replays.
    *key, position = random.Random(seed).getstate()[1]
    generator = np.random.RandomState()
    generator.set_state(("MT19937", np.array(key, dtype=np.uint32), position, 0, 0.0))
    for done in range(0, resamples, batch):
        draws = min(batch, resamples - done)
        taken = (generator.random_sample((draws, units)) * units).astype(np.intp)
        taken += units * np.arange(draws)[:, None]
        yield np.bincount(taken.ravel(), minlength=taken.size).reshape(draws, units)


def sign(difference: Sequence[float] | None) -> int:
    """-1 or 1 when the whole interval is below or above zero; 0 when the data can't tell."""
    if difference is None:
        return 0
    return (difference[0] > TOLERANCE) - (difference[1] < -TOLERANCE)


def more_cases(cases: int, gap: float, interval: Sequence[float]) -> int | None:
    """About how many more labelled cases would show a gap that its interval now leaves open.

    Args:
        cases: How many are labelled now.
        gap: The difference that they show, taken to be the true one.
        interval: The difference's 95% interval, which narrows with the root of the cases.

    Returns:
        Enough to exclude zero four times in five, to two significant digits. None with no gap.

    Example:
        >>> more_cases(200, 1.0, [-1.0, 3.0])
        1400
    """
    if abs(gap) <= TOLERANCE:
        return None
    # The end that lies towards zero is the one that has to clear it.
    reach = gap - interval[0] if gap > 0 else interval[1] - gap
    # 1.96 standard errors clear zero half the time, and 0.84 more do so four times in five.
    more = max(1, math.ceil(cases * (((1 + 0.84 / 1.96) * reach / gap) ** 2 - 1)))
    return round(more, 2 - len(str(more)))
