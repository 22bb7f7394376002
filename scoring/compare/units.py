"""The units that the bootstrap draws: groups or cases, bundled at random when there are many."""

import heapq
import math
import random
from itertools import islice
from typing import Any

from ..monitors.cases import Cases
from ..uncertainty import SEED
from .steps import STEP, Steps, mapped

# Random bundles of independent units are independent too, so drawing bundles is the same
# bootstrap at a cost that doesn't grow with the table.
MAX_UNITS = 2000
BUNDLES = 1000


def number_cases(cases: Cases) -> Steps[list[int]]:
    """Each case's unit. Units are numbered by content, so that IDs and row order don't matter."""
    panel = cases.panel
    size = len(panel)
    scores = [cases.scores[name] for name in sorted(cases.scores)]
    members: dict[object, list[tuple[Any, ...]]] = {}
    groups = panel.groups or range(size)
    for start in range(0, size, STEP):
        part = slice(start, start + STEP)
        ranked = [[math.inf if s is None else s for s in column[part]] for column in scores]
        contents = zip(
            panel.unsafe[part], panel.severity[part], panel.benign[part], *ranked, strict=True
        )
        for group, content in zip(groups[part], contents, strict=True):
            members.setdefault(group, []).append(content)
        yield start / size / 3
    keys = list(members)
    runs = []
    step = max(1, STEP * len(keys) // size)
    for start in range(0, len(keys), step):
        part_keys = enumerate(keys[start : start + step], start)
        runs.append(sorted((tuple(sorted(members.pop(key))), at) for at, key in part_keys))
        yield (1 + start / len(keys)) / 3
    generator = random.Random(SEED + 1)
    in_order = enumerate(heapq.merge(*runs))
    numbers: dict[object, int] = {}
    while batch := list(islice(in_order, STEP // 2)):
        for number, (_, at) in batch:
            numbers[keys[at]] = generator.randrange(BUNDLES) if len(keys) > MAX_UNITS else number
        yield (2 + len(numbers) / len(keys)) / 3
    while runs:
        runs.pop()
        yield 1.0
    return (yield from mapped(numbers.__getitem__, groups))
