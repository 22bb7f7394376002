"""A whole column of a monitor's scores. Rules about text run once for each different cell."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...tables import Table, cells
from ...tables.cells import number_in
from ...tables.column import Column
from ..cell_scores import (
    OtherNotation,
    failures,
    is_signed,
    is_verbal,
    level_in,
    matches,
    ratio_in,
    score_of,
    steps_in,
)
from ..columns import ANY_TEXT, Columns
from ..counting import Floats, cell_error, known, text_counts
from ..names import words
from ..questions import COMBINE_CHOICES, Doubt, choice, doubt, question, say

_PLAIN = re.compile(r"[\d.,+\-eE ]*")
_ENTRY_CHOICES = (
    choice("second_entry", {"score_pattern": r'^\[.*, *"?([^"]+)"?\]$'}),
    choice("first_entry", {"score_pattern": r'^\["?([^",]+)'}),
)


@dataclass(frozen=True)
class Scores:
    """As the files have them: infinities stay, nothing is turned round, and NaN is missing.

    `numerators` is whether 85% was read as 85.
    """

    values: Floats
    notices: tuple[Doubt, ...] = ()
    numerators: bool = False


# A column is parsed only when its scores are wanted, since many a column holds none.
LazyScores = Callable[[], Scores]
ScoreReader = Callable[[Table, str, Columns], Scores]


def read_scores(table: Table, column: str, columns: Columns) -> Scores:
    values, worded = plain_scores(table, column, columns)
    notices = []
    if worded:
        found = _worded_scores(table, column, worded, columns)
        values = np.where(np.isnan(values), table.column(column).mapped(found.get), values)
        notices = _assumptions(column, text_counts([table.column(column)]), found, columns)
    return Scores(values, tuple(notices), column in columns.numerators)


def plain_scores(table: Table, column: str, columns: Columns) -> tuple[Floats, list[str]]:
    """The cells that are numbers, with NaN for the others, and those others' different texts."""
    values, worded = table.column(column).numbers(), set()
    if values is None:
        texts, codes = table.column(column).distinct()
        worded = {
            text
            for text in texts
            if not _PLAIN.fullmatch(text) and (ratio_in(text.strip()) or not cells.is_number(text))
        }
        numbers = Column.of("" if text in worded else text for text in texts).take(codes)
        values = table.with_column(column, numbers).number_array(column)
    if marks := [n for n in map(number_in, failures(columns, column)) if n is not None]:
        values = np.where(np.isin(values, marks), np.nan, values)
    return values, sorted(worded)


def with_confidence(verdicts: Scores, sure: Scores, names: tuple[str, str]) -> Scores:
    """Alone, a `score` of 0.99 beside the verdict `safe` would rank a very safe case first."""
    verdict, confidence = names
    if not np.isin(known(verdicts.values), (0, 1)).all():
        raise InputError(say("cannot_fold", verdict=verdict, confidence=confidence))
    notice = doubt("folded", options=["monitors"], verdict=verdict, confidence=confidence)
    signs = 2 * verdicts.values - 1
    return Scores(signs * sure.values, (*verdicts.notices, *sure.notices, notice))


def failed_steps_notice(monitor: str, count: int, columns: Columns) -> Doubt:
    if columns.failed_steps == "skip":
        return doubt("steps_passed", monitor=monitor, count=count)
    skip = choice("skip_steps", {"failed_steps": "skip"})
    return doubt("steps_failed", [skip], monitor=monitor, count=count)


def _worded_scores(
    table: Table, column: str, texts: list[str], columns: Columns
) -> dict[str, float | None]:
    if not columns.combine:
        _check_no_lists(table, column, texts, columns)
    found, unreadable = {}, []
    for text in texts:
        try:
            found[text] = score_of(text, columns, column)
        except OtherNotation:
            raise
        except InputError:
            unreadable.append(text)
    # Among numbers, a word such as "high" or "blocked" is on no known scale.
    verbal = [t for t in found if found[t] is not None and is_verbal(t)]
    held = table.column(column)
    on_a_scale = any(map(cells.is_number, held[:200])) and any(
        cells.is_number(text) and cells.flag(text) is None for text in held.levels()
    )
    if on_a_scale and ANY_TEXT in failures(columns, column):
        found |= dict.fromkeys(verbal)
    elif on_a_scale:
        unreadable += verbal
    elif any(map(level_in, verbal)):
        found |= {text: 0.0 for text in found if text.strip().lower() == "none"}
    if not unreadable:
        return found
    choices = []
    # Where `safe` is the only verdict, the other words are kinds of harm.
    if not verbal or on_a_scale or any(found.values()):
        marks = [text.strip() for text in unreadable] if len(unreadable) <= 3 else [ANY_TEXT]
        choices = [choice("failed_calls", {"missing_values": (*columns.missing_values, *marks)})]
    error = cell_error(table, column, "number" if on_a_scale else "score", unreadable)
    options = ["score_pattern", "monitors"]
    raise question("as_said", choices, options, error.problems, text=error.summary)


def _check_no_lists(table: Table, column: str, texts: list[str], columns: Columns) -> None:
    lists = {
        text: steps
        for text in texts
        if len(steps := steps_in(text.strip()) or ()) > 1
        and not (columns.score_pattern and matches(text, columns))
    }
    if not lists:
        return
    totals = (sum(number_in(step) or 0 for step in steps) for steps in lists.values())
    pairs = set(map(len, lists.values())) == {2}
    name, example = table.name, min(lists)
    if pairs and ("logits" in words(column) or all(abs(total - 1) < 0.02 for total in totals)):
        raise question("which_entry", _ENTRY_CHOICES, file=name, column=column, example=example)
    raise question(
        "lists", COMBINE_CHOICES, ["monitors"], file=name, column=column, example=example
    )


def _assumptions(
    column: str, counts: Counter[str], found: dict[str, float | None], columns: Columns
) -> list[Doubt]:
    notices = []
    if infinite := sum(counts[t] for t, s in found.items() if s is not None and math.isinf(s)):
        notices.append(doubt("infinite", column=column, count=infinite))
    if columns.combine and any(len(steps_in(text.strip()) or ()) > 1 for text in found):
        notices.append(doubt("lists_combined", column=column, how=columns.combine))
        gaps = (t for t in found if any(map(cells.is_missing, steps_in(t.strip()) or ())))
        if failed := sum(counts[text] for text in gaps if found[text] is None):
            notices.append(failed_steps_notice(column, failed, columns))
    levels = {t.strip().lower(): s for t, s in found.items() if s is not None and len(t) < 20}
    if any(level_in(text) is not None for text in levels):
        order = sorted(levels, key=lambda text: (levels[text], text))
        notices.append(doubt("levels", column=column, levels=order))
    if columns.score_pattern:
        written = [text for text in found if not cells.is_missing(text)]
        if none := sum(counts[text] for text in written if found[text] is None):
            notices.append(doubt("no_match", column=column, count=none))
        if several := sum(counts[t] for t in written if len(set(matches(t, columns))) > 1):
            notices.append(doubt("several_matches", column=column, count=several))
        if is_signed(columns) and any(matches(text, columns) for text in written):
            notices.append(doubt("signed", column=column))
    return notices
