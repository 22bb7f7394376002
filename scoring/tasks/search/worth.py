"""How many random measurements a few chosen ones are worth.

The comparison was fixed before any search was scored on a test prompt. Thompson sampling at the
board's smallest budget meets the same regressions on uniformly random masks, each with the
settings that suited it on the fit prompts. Random masks' test loss is taken at budgets that
double, and joined by straight lines on a log scale. The answer is where that curve first comes
down to Thompson sampling's test loss, and its interval holds the budgets at which the paired
interval of the two losses holds zero.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from ...core.uncertainty import RESAMPLES
from ...core.verdicts import gap_interval
from ..results import ScoredRow
from ..task import Task, once_per_task
from .kind import score_rows
from .record import Search, saved_searches

CHOSEN, RANDOM = "thompson", "random"
MORE_RANDOM = "more_random_searches.csv"


@dataclass(frozen=True)
class Worth:
    """`count` and the ends of its `interval` are infinite beyond the last of `random`'s budgets."""

    budget: int
    chosen: ScoredRow
    random: Mapping[int, ScoredRow]
    count: float
    interval: tuple[float, float]


def more_budgets(task: Task) -> list[int]:
    """Two halvings below the board's budgets, and three doublings above, within the cube."""
    least, most = min(task.measurement_budgets), max(task.measurement_budgets)
    budgets = (least // 4, least // 2, 2 * most, 4 * most, 8 * most)
    return [size for size in budgets if 0 < size < 2 ** len(task.settings["heads"])]


def crossing(gaps: Mapping[int, float]) -> float:
    """The first budget at which the gaps, joined on a log scale, are down to zero."""
    if gaps[min(gaps)] <= 0:
        return min(gaps)
    for fewer, more in pairwise(sorted(gaps)):
        if gaps[more] <= 0:
            return float(fewer * (more / fewer) ** (gaps[fewer] / (gaps[fewer] - gaps[more])))
    return math.inf


@once_per_task
def worth_of(task: Task) -> Worth:
    budget = min(task.measurement_budgets)
    random = {size: saved_searches(task, RANDOM, size) for size in task.measurement_budgets}
    for row in task.table(MORE_RANDOM).records(text=["chosen_mask"]):
        found = Search(row["seed"], row["target"], (), row["chosen_mask"])
        random.setdefault(row["measurements"], []).append(found)
    named = {str(size): random[size] for size in sorted(random)}
    chosen, *others = score_rows(
        task, {CHOSEN: saved_searches(task, CHOSEN, budget)} | named, RESAMPLES
    )
    rows = dict(zip(sorted(random), others, strict=False))  # the references come last
    count = crossing({size: row.decision.loss - chosen.decision.loss for size, row in rows.items()})
    gaps = {
        size: gap_interval(row.evidence, row.losses[0], chosen.losses[0]) or (-math.inf, math.inf)
        for size, row in rows.items()
    }
    low, high = (crossing({size: gaps[size][end] for size in gaps}) for end in (0, 1))
    shown = {size: row.with_intervals() for size, row in rows.items()}
    return Worth(budget, chosen.with_intervals(), shown, count, (low, high))
