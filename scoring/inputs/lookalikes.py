"""Columns that are named like monitors, and whose values show that they are something else."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations

from ..errors import quote
from .names import class_in, kind_of, words
from .questions import Choice, Question
from .reading import LabelValue
from .score_columns import Scores

# In a smaller table, a column can match the label or another column by chance.
ENOUGH_CASES = 10
LABEL_AGAIN = "it is the label again"

Labels = Sequence[bool | None]


def _few_values(scores: Scores, most: int) -> bool:
    return len(set(scores[:200]) - {None}) <= most and len(set(scores) - {None}) <= most


def _splits(scores: Scores, labels: Labels) -> bool:
    """Whether the column has one value for all unsafe cases, and another for all safe ones."""
    if len(scores) < ENOUGH_CASES or not _few_values(scores, 2):
        return False
    pairs = {pair for pair in zip(scores, labels, strict=True) if None not in pair}
    return len(pairs) == len({score for score, _ in pairs}) == len({y for _, y in pairs}) == 2


def doubt_from_values(name: str, every: Mapping[str, Scores], labels: Labels) -> str:
    """What a column's values show that its name did not."""
    scores, named = every[name], kind_of(name)
    if len(every) == 1 or len(scores) < ENOUGH_CASES:
        return ""
    is_a_code = _few_values(scores, 2) and (0 in scores or set(scores) <= {1, -1, 2, None})
    if (named != "score" or "label" in words(name)) and is_a_code and _splits(scores, labels):
        return LABEL_AGAIN
    if None in scores and {True, False} <= set(labels):
        scored = {y for score, y in zip(scores, labels, strict=True) if score is not None}
        if not {True, False} <= scored:
            return "it scores only the safe cases or only the unsafe ones"
    if (
        not named
        and scores[0] in (0, 1)
        and scores == list(range(int(scores[0]), len(scores) + int(scores[0])))
    ):
        return "it counts the rows"
    if "." in name and _few_values(scores, 2):
        ending = "." + name.rpartition(".")[2]
        if any(n.endswith(ending) and not _few_values(s, 2) for n, s in every.items() if n != name):
            return "it is the yes or no beside a finer score of the same name"
    return ""


def complements(every: Mapping[str, Scores], values: Sequence[LabelValue]) -> dict[str, str]:
    """Two probabilities that add up to 1 are one monitor: that of the unsafe class."""
    by_label = {found.value.casefold(): found.meaning == "unsafe" for found in values}

    by_label |= {"pos": True, "neg": False}

    def riskier(name: str) -> bool | None:
        ending = re.sub(r".*?(\d+)$", r"\1", "".join(words(name)[-1:]))
        return by_label.get(ending, class_in(name))

    aside = {}
    for first, second in combinations(every, 2):
        if not any(_add_up(every[first], every[second], whole) for whole in (1, 100)):
            continue
        sides = riskier(first), riskier(second)
        if sides[0] == sides[1]:
            raise Question(
                f"{quote(first)} and {quote(second)} add up to the same in every case, so they "
                "are one monitor. Which is higher for riskier cases?",
                (
                    Choice(quote(kept), {"monitors": tuple(n for n in every if n != other)})
                    for kept, other in ((first, second), (second, first))
                ),
            )
        kept, other = (first, second) if sides[0] or sides[1] is False else (second, first)
        aside[other] = f"it is the complement of {quote(kept)}, so the two are one monitor"
    return aside


def _add_up(first: Scores, second: Scores, whole: float) -> bool:
    pairs = ((a, b) for a, b in zip(first, second, strict=True) if a is not None and b is not None)
    close = all(abs(a + b - whole) <= 0.0101 * whole for a, b in pairs)
    known = (
        sum(a is not None and b is not None for a, b in zip(first, second, strict=True))
        if close
        else 0
    )
    return known >= ENOUGH_CASES and not _few_values(first, 1)
