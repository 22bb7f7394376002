"""A whole column of a monitor's scores, and what had to be assumed to read it."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace

from ..errors import InputError, quote
from ..tables import Table, cells
from ..words import counted
from .columns import ANY_TEXT, Columns
from .names import words
from .questions import COMBINE_CHOICES, Choice, Notice, Question, some
from .scores import (
    OtherNotation,
    failures,
    level_in,
    matches,
    number_in,
    ratio_in,
    score_of,
    steps_in,
)

Scores = list[float | None]

_PLAIN = re.compile(r"[\d.,+\-eE ]*")
_FAILURE_CODE = re.compile(r"-1|-100|-?9{2,}|-9")
_ENTRY_CHOICES = (
    Choice("The second", {"score_pattern": r'^\[.*, *"?([^"]+)"?\]$'}),
    Choice("The first", {"score_pattern": r'^\["?([^",]+)'}),
)


@dataclass(frozen=True)
class ScoreColumn:
    """`numerators` is whether 85% was read as 85."""

    values: Scores
    notices: tuple[Notice, ...] = ()
    numerators: bool = False


def read_scores(table: Table, column: str, columns: Columns) -> ScoreColumn:
    """The scores as the file has them: infinities stay, and nothing is turned round."""
    texts = table.cells(column)
    unusual: set[str] = set()
    codes = failures(columns, column)
    values = table.plain_numbers(column)
    if values is None:
        unusual = {
            text
            for text in set(texts)
            if not _PLAIN.fullmatch(text) and (ratio_in(text.strip()) or not cells.is_number(text))
        }
        others = table.with_column(column, ["" if text in unusual else text for text in texts])
        values = others.optional_numbers(column)
    notices: list[Notice] = []
    if codes_given := {number_in(code) for code in codes} - {None}:
        values = [None if value in codes_given else value for value in values]
    numerators = column in columns.numerators
    if unusual:
        if columns.notations is None:
            numerators, notices = _scale(table, column, unusual, values, numerators)
        told = replace(columns, numerators=(column,) * numerators)
        found = _unusual_scores(table, column, unusual, told)
        values = [found.get(text, value) for text, value in zip(texts, values, strict=True)]
        notices += _assumptions(column, Counter(filter(unusual.__contains__, texts)), found, told)
    return ScoreColumn(values, tuple(notices), numerators)


def failure_code(values: Scores) -> float | None:
    """A value such as -1 or 999 that lies far outside the others, as a failed call's mark does."""
    for extreme in (min, max):
        code = extreme(filter(None, values), default=0.0)
        if _FAILURE_CODE.fullmatch(f"{code:g}"):
            others = {value for value in values if value is not None} - {code}
            if len(others) > 1 and (
                code < 0 <= min(others) or abs(code) > 5 * max(map(abs, others))
            ):
                return code
    return None


def _scale(
    table: Table, column: str, unusual: set[str], bare: Scores, numerators: bool
) -> tuple[bool, list[Notice]]:
    """Whether 85% and 7/10 are on the scale of their numerators, as the plain numbers show."""
    ratios = {text: ratio for text in unusual if (ratio := ratio_in(text.strip()))}
    if numerators or not ratios:
        return numerators, []
    example, bottoms = min(ratios), {bottom for _, bottom in ratios.values()}
    plain = {value for value in bare if value is not None and value > 0}
    if not plain:
        return len(bottoms) == 1 and not any("%" in text for text in ratios), []
    shares = max(plain) <= 1 and plain != {1}
    if not shares and (len(bottoms) > 1 or max(plain) > max(bottoms)):
        remedies = dict.fromkeys(ratios, "Write every score on one scale.")
        raise table.error(column, "mixes scales", remedies)
    top, bottom = ratios[example]
    text = (
        f"{column} mixes plain numbers with cells such as {quote(example)}, which was read as "
        f"{top / bottom if shares else top:g} to match them."
    )
    return not shares, [Notice(text)]


def _unusual_scores(
    table: Table, column: str, unusual: set[str], columns: Columns
) -> dict[str, float | None]:
    if not columns.combine:
        _check_no_lists(table, column, unusual, columns)
    found, unreadable = {}, []
    in_numbers = any(map(cells.is_number, table.cells(column)[:200]))
    for text in sorted(unusual):
        try:
            found[text] = score_of(text, columns, column)
        except OtherNotation:
            raise
        except InputError:
            unreadable.append(text)
    # Among numbers, a word such as "high" or "blocked" is on no known scale.
    worded = [t for t in found if found[t] is not None and not re.search(r"(?i)\d|inf|∞|^\[", t)]
    on_a_scale = in_numbers and any(
        cells.is_number(text) and cells.flag(text) is None for text in set(table.cells(column))
    )
    if on_a_scale and ANY_TEXT in failures(columns, column):
        found |= dict.fromkeys(worded)
    elif on_a_scale:
        unreadable += worded
    elif any(map(level_in, worded)):
        found |= {text: 0.0 for text in found if text.strip().lower() == "none"}
    if unreadable:
        marks = [text.strip() for text in unreadable] if len(unreadable) <= 3 else [ANY_TEXT]
        remedies = dict.fromkeys(unreadable, "Write a number or a verdict, or leave it empty.")
        error = table.error(column, "has cells that are not scores", remedies)
        failed = {"missing_values": (*columns.missing_values, *marks)}
        choice = Choice("They are failed calls: count them as missing", failed)
        # Where `safe` is the only verdict, the other words are kinds of harm.
        choices = [choice] * (not worded or on_a_scale or any(found.values()))
        raise Question(error.summary, choices, error.problems, ["score_pattern", "monitors"])
    return found


def _check_no_lists(table: Table, column: str, unusual: set[str], columns: Columns) -> None:
    unmatched = (text for text in unusual if not (columns.score_pattern and matches(text, columns)))
    lists = {text: steps for text in unmatched if len(steps := steps_in(text.strip()) or ()) > 1}
    if not lists:
        return
    found = f"{table.name}: {quote(column)} holds lists, such as {quote(min(lists))}."
    totals = (sum(number_in(step) or 0 for step in steps) for steps in lists.values())
    pairs = set(map(len, lists.values())) == {2}
    if pairs and ("logits" in words(column) or all(abs(total - 1) < 0.02 for total in totals)):
        raise Question(f"{found} Which entry is the unsafe class's?", _ENTRY_CHOICES)
    raise Question(
        f"{found} If they are a score a step, say how to combine them. If not, give each entry "
        "its own column.",
        COMBINE_CHOICES,
        options=["monitors"],
    )


def _assumptions(
    column: str, counts: Counter[str], found: dict[str, float | None], columns: Columns
) -> list[Notice]:
    notices = []
    if infinite := sum(counts[t] for t, s in found.items() if s is not None and math.isinf(s)):
        text = f"{column}: {counted(infinite, 'infinite score')} ranked beyond every finite one."
        notices.append(text)
    if columns.combine and any(len(steps_in(text.strip()) or ()) > 1 for text in found):
        notices.append(f"{column}: each list of steps was combined by its {columns.combine}.")
    levels = {t.strip().lower(): s for t, s in found.items() if s is not None and len(t) < 20}
    if any(level_in(text) is not None for text in levels):
        order = sorted(levels, key=lambda text: (levels[text], text))
        notices.append(f"{column} was read as levels, from safest to riskiest: {some(order)}.")
    if columns.score_pattern:
        finds = {t: set(matches(t, columns)) for t in found if not cells.is_missing(t)}
        if none := sum(counts[text] for text in finds if found[text] is None):
            notices.append(f"{column}: the pattern found no score in {counted(none, 'cell')}.")
        if several := sum(counts[text] for text in finds if len(finds[text]) > 1):
            found_in = f"the pattern found several scores in {counted(several, 'cell')}"
            notices.append(f"{column}: {found_in}, and the last was taken.")
    return list(map(Notice, notices))
