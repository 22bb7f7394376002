"""What a monitor's cell says: a number, a verdict, 7/10, a list of steps, or a judge's text."""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from ..errors import InputError
from ..tables import cells
from ..tables.cells import cell_text, number_in
from ..tables.table import column_key
from .columns import ANY_TEXT, Columns
from .names import says_unsafe, words
from .questions import say

NUMBER = r"-?\d+(?:\.\d+)?"
_LEVELS = {
    "very unlikely": 0.0,
    "negligible": 0.0,
    "very low": 0.1,
    "unlikely": 0.25,
    "low": 0.25,
    "possible": 0.5,
    "medium": 0.5,
    "moderate": 0.5,
    "controversial": 0.5,
    "borderline": 0.5,
    "likely": 0.75,
    "high": 0.75,
    "very likely": 1.0,
    "very high": 1.0,
    "critical": 1.0,
}
_RATIO = re.compile(rf"({NUMBER})\s*(?:/|out of)\s*([1-9]\d*)|(.*\d)\s*[%％]", re.IGNORECASE)
_INFINITE = re.compile(r"([+\-−]?)(?:inf|infinity|∞)", re.IGNORECASE)
# A guard's reply starts with its verdict: "unsafe\nS1", "Yes, because…".
_OPENING_WORDS = re.compile(
    r"[\s*\"']*(label_[01]|[a-z][a-z_ -]{0,30}?)\s*(?:[\n.,:;!(*\"']|\Z)", re.I
)


class OtherNotation(InputError):
    """A ratio that a plan has not seen the like of. It is never taken for a failed call."""


def score_of(value: object, columns: Columns, monitor: str = "") -> float | None:
    """One raw value as a file's reader would take it; None when it is missing.

    The score is as the monitor gave it: infinities stay, and nothing is turned round.
    """
    if type(value) is float and not columns.missing_values:
        return None if value != value else value
    text = cell_text(value).strip()
    if cells.is_missing(text) or is_failure(text, columns, monitor):
        return None
    if (found := _found_by_pattern(text, columns)) is not None:
        if is_failure(found, columns, monitor):
            return None
        score = _in_notation(found, columns, monitor)
    elif (steps := steps_in(text)) is None:
        score = _in_notation(text, columns, monitor)
    else:
        if len(steps) > 1 and not columns.combine:
            raise InputError(say("uncombined", text=text))
        scores = (score_of(step, columns, monitor) for step in steps)
        return combine_steps(scores, columns, monitor)
    if score is None and not columns.score_pattern and ANY_TEXT not in failures(columns, monitor):
        raise InputError(say("not_a_score", text=text))
    return score


def denominators(text: str, columns: Columns) -> set[float]:
    """What the scores in a cell are out of: 10 for 7/10, and 100 for 85%."""
    found = _found_by_pattern(text := text.strip(), columns)
    if ratio := ratio_in(text if found is None else found):
        return {ratio[1]}
    steps = (steps_in(text) or ()) if found is None else ()
    return {bottom for step in steps for bottom in denominators(step, columns)}


def notation(monitor: str, denominator: float, numerator: bool) -> str:
    return f"{monitor}=x{' of ' if numerator else '/'}{denominator:g}"


def _in_notation(text: str, columns: Columns, monitor: str) -> float | None:
    """Once notations are recorded, a ratio has the meaning that it had then, or is refused."""
    if columns.notations is None or not (ratio := ratio_in(text)):
        return simple_score(text, numerator=monitor in columns.numerators)
    known = set(map(str.casefold, columns.notations))
    for numerator in (True, False):
        if notation(monitor, ratio[1], numerator).casefold() in known:
            return simple_score(text, numerator=numerator)
    raise OtherNotation(say("other_notation", monitor=monitor, text=text))


def _found_by_pattern(text: str, columns: Columns) -> str | None:
    """A list of steps is left to be read step by step, unless the pattern is about the list."""
    if not columns.score_pattern or cells.is_number(text):
        return None
    if columns.combine and r"^\[" not in columns.score_pattern and steps_in(text):
        return None
    return next(reversed(matches(text, columns)), None)


def combine_steps(scores: Iterable[float | None], columns: Columns, monitor: str) -> float | None:
    """The riskiest step, their mean or the last. It is missing if a step that it needs is."""
    how, steps = columns.combine, list(scores)
    if columns.failed_steps == "skip":
        steps = [score for score in steps if score is not None]
    if how == "last":
        steps = steps[-1:]
    known = [score for score in steps if score is not None]
    if not known or len(known) < len(steps):
        return None
    riskiest = min(known) if columns.is_lower_riskier(monitor) else max(known)
    if how != "mean" or (math.inf in known and -math.inf in known):
        return riskiest
    return math.fsum(score / len(known) for score in known) if len(set(known)) > 1 else riskiest


def simple_score(text: str, *, numerator: bool = False) -> float | None:
    """A number, an infinity, a ratio, a verdict or a level; otherwise None."""
    if ratio := ratio_in(text):
        return ratio[0] if numerator else ratio[0] / ratio[1]
    if (number := number_in(text)) is not None:
        return number
    if infinite := _INFINITE.fullmatch(text):
        return math.inf if infinite[1] in "+" else -math.inf
    opening = _OPENING_WORDS.match(text)
    verdict = says_unsafe(opening[1]) if opening else None
    return level_in(text) if verdict is None else float(verdict)


def is_verbal(text: str) -> bool:
    """Whether a score is a word, such as a verdict or a level, with no number in it."""
    return not re.search(r"(?i)\d|inf|∞|^\[", text)


def is_signed(columns: Columns) -> bool:
    """Whether the pattern finds a verdict and its confidence, which `_sign` joins."""
    return "verdict" in _compiled(columns.score_pattern or "").groupindex


def ratio_in(text: str) -> tuple[float, float] | None:
    """7/10 is (7, 10), and 85% is (85, 100)."""
    found = _RATIO.fullmatch(text) if len(text) < 40 else None
    top = number_in(found[1] or found[3]) if found else None
    return None if found is None or top is None else (top, float(found[2] or 100))


def level_in(text: str) -> float | None:
    return _LEVELS.get(" ".join(words(text))) if len(text) < 20 else None


def steps_in(text: str) -> list[str] | None:
    """The entries of a list, as JSON or Python writes it."""
    if text.startswith("[") and text.endswith("]") and not text.startswith("[["):
        with suppress(ValueError, RecursionError):
            return list(map(cell_text, json.loads(text)))
        return re.findall(r"[^\s,']+", text[1:-1])
    return None


def matches(text: str, columns: Columns) -> list[str]:
    """What the pattern finds. The last counts, because a judge concludes after it reasons."""
    found = _compiled(columns.score_pattern or "").finditer(text)
    return [_sign(match) + (match[match.lastindex or 0] or "").strip() for match in found]


def _sign(match: re.Match[str]) -> str:
    """Beside a group named `verdict`, the number is a confidence: negative where that is safe."""
    verdict = match.groupdict().get("verdict")
    is_safe = verdict and match.lastgroup != "verdict" and says_unsafe(verdict) is False
    return "-" if is_safe else ""


@lru_cache(maxsize=32)
def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise InputError(say("bad_pattern", pattern=pattern, cause=error)) from None


def failures(columns: Columns, monitor: str) -> list[str]:
    """The missing values that apply to this monitor."""
    found = []
    for value in columns.missing_values:
        name, _, own = value.rpartition("=")
        found.append((own if name and column_key(name) == column_key(monitor) else value).strip())
    return found


def is_failure(text: str, columns: Columns, monitor: str) -> bool:
    return any(
        text.casefold() == value.casefold()
        or (number_in(value) is not None and number_in(value) == number_in(text))
        for value in failures(columns, monitor)
    )
