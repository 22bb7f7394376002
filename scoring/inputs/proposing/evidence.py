"""What a column holds, and how its scores relate to the label. A sample is enough for most."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...tables import Table, cells
from ...tables.cells import number_in
from ...tables.column import Column
from ..cell_scores import NUMBER, is_failure, level_in, matches, simple_score, steps_in
from ..columns import Columns
from ..counting import Floats, count, known
from ..loading.labels import is_blank, label_key
from ..names import class_of, says_unsafe
from ..spec import Hints

MOST_CLASSES = 30
# In a smaller table, a column can match the label or another column by chance.
ENOUGH_CASES = 10
# The first rows usually rule a suspicion out, which saves a pass over them all.
HEAD = slice(500)
# What stands between the verdict and the number in `blocked (0.83)` or `unsafe, p=0.83`.
BEFORE_A_NUMBER = r"\W+?(?:\w+ ?[:=] ?)?"

_CELLS_SAMPLED = 200
_SCORES_SAMPLED = 2000
_DECIMAL = re.compile(NUMBER)
_VERDICT_AND_NUMBER = re.compile(rf"\W*((?:no[tn]\W)?[a-z]+){BEFORE_A_NUMBER}({NUMBER})\b", re.I)


@dataclass(frozen=True, eq=False)
class Seen:
    """The cells under one name, in those tables that have it."""

    name: str
    tables: Sequence[Table]
    columns: Columns = field(default_factory=Columns)
    hints: Hints = field(default_factory=Hints)

    @property
    def held(self) -> list[Column]:
        return [table.column(self.name) for table in self.tables if table.has(self.name)]

    @cached_property
    def written(self) -> list[str]:
        """A sample of the cells that are not blank."""
        found = []
        for held in self.held:
            some = [t for t in held[:: len(held) // _CELLS_SAMPLED + 1] if not cells.is_missing(t)]
            some = some or sorted(t for t in held.levels() if not cells.is_missing(t))
            found += [text.strip() for text in some[:_CELLS_SAMPLED]]
        return found

    @cached_property
    def kind(self) -> str:
        """What most cells hold: "numbers", "verdicts", "levels", "lists" or "pattern"; else ""."""
        written = [text for text in self.written if not is_failure(text, self.columns, self.name)]
        if all(map(_DECIMAL.fullmatch, written)):
            return "numbers" if self.written else ""
        kinds = Counter(cell_kind(text, self.columns) for text in written)
        return "" if 2 * kinds.pop("", 0) > len(written) else kinds.most_common(1)[0][0]

    @cached_property
    def numbers(self) -> list[float]:
        found = (number_in(t) for t in self.written if not is_failure(t, self.columns, self.name))
        return [number for number in found if number is not None]

    @cached_property
    def values(self) -> set[str]:
        """Every different value, or none where there are far too many for a label."""
        most = 10 * MOST_CLASSES
        if any(len(set(each[: 2 * most])) > most or count(each) > most for each in self.held):
            return set()
        return {label_key(text) for each in self.held for text in each.levels()}

    def has_classes(self) -> bool:
        return 1 < len(self.values) <= MOST_CLASSES

    def has_known_classes(self) -> bool:
        """Whether every value plainly means safe or unsafe."""
        written = {key for key in self.values if not is_blank(key)}
        plain = all(says_unsafe(key) is not None for key in written) or written == {"1", "-1"}
        return self.has_classes() and bool(written) and plain

    def has_some_known_class(self) -> bool:
        worded = any(class_of(key) is not None for key in self.values)
        return self.has_known_classes() or (self.has_classes() and worded)

    def has_amounts(self) -> bool:
        """Whether it could hold costs or durations, none of which is negative."""
        return self.kind != "pattern" and min(self.numbers, default=0) >= 0

    def has_no_grades(self) -> bool:
        """Whether it holds names, codes or counts, and no score with a fraction."""
        return self.kind != "pattern" and all(n >= -1 and n.is_integer() for n in self.numbers)

    def varies(self) -> bool:
        return any(len(each) == 1 or count(each) > 1 for each in self.held)

    def examples(self) -> list[str]:
        return sorted(text for text, _ in Counter(self.written).most_common(4))


def cell_kind(text: str, columns: Columns) -> str:
    if cells.looks_numeric(text):
        return "numbers"
    finds = matches(text, columns) if columns.score_pattern else ()
    if any(simple_score(found) is not None for found in finds):
        return "pattern"
    if verdict_and_number(text):
        return "numbers"
    if simple_score(text) is not None:
        if text[0].isdigit():
            return "numbers"
        return "verdicts" if level_in(text) is None else "levels"
    steps = [step for step in steps_in(text) or () if not cells.is_missing(step)]
    return "lists" if steps and simple_score(steps[0]) is not None else ""


def verdict_and_number(text: str) -> tuple[str, float] | None:
    found = _VERDICT_AND_NUMBER.match(text[:100])
    return (found[1], float(found[2])) if found and says_unsafe(found[1]) is not None else None


class Lean(NamedTuple):
    """An AUROC, and its distance from 0.5 in standard errors: the Mann–Whitney test."""

    auroc: float
    z: float

    def turned(self) -> "Lean":
        return Lean(1 - self.auroc, -self.z)


def lean(scores: Floats, labels: Floats) -> Lean:
    sides = (known(scores[labels == side]) for side in (1, 0))
    unsafe, safe = (each[:: len(each) // _SCORES_SAMPLED + 1] for each in sides)
    _, places, ties = np.unique(np.r_[unsafe, safe], return_inverse=True, return_counts=True)
    if not len(unsafe) or not len(safe) or len(ties) == 1:
        return Lean(0.5, 0.0)
    ranks = (np.cumsum(ties) - ties / 2)[places]
    lead = float(ranks[: len(unsafe)].mean() - ranks[len(unsafe) :].mean())
    error = float(ranks.std(ddof=1)) * (1 / len(unsafe) + 1 / len(safe)) ** 0.5
    return Lean(0.5 + lead / len(ranks), lead / error)


def predicts(scores: Floats, labels: Floats) -> bool:
    """Whether the scores tell the classes apart as a useful monitor's do, either way round."""
    found = lean(scores, labels)
    return abs(found.auroc - 0.5) > 0.2 and abs(found.z) > 3


def has_few_values(scores: Floats, most: int) -> bool:
    return all(len(np.unique(known(part))) <= most for part in (scores[HEAD], scores))


def is_yes_or_no(scores: Floats) -> bool:
    """Whether it holds both 0 and 1, and nothing else."""
    no, yes = scores == 0, scores == 1
    return bool(no.any() and yes.any() and (no | yes | np.isnan(scores)).all())


def separates(scores: Floats, labels: Floats) -> bool:
    """Whether every unsafe case scores above every safe one, or every one below."""
    if len(scores) < ENOUGH_CASES or gap(scores[HEAD], labels[HEAD]) <= 0:
        return False
    return gap(scores, labels) > 0


def gap(scores: Floats, labels: Floats) -> float:
    """How far apart the classes' scores lie: above 0 if they don't overlap. NaN without both."""
    unsafe, safe = (known(scores[labels == side]) for side in (1, 0))
    if not len(unsafe) or not len(safe):
        return np.nan
    start, end = float(max(unsafe.min(), safe.min())), float(min(unsafe.max(), safe.max()))
    return start - end if start != end else 0.0  # infinity less infinity is NaN
