"""Which columns could be a monitor, judged by their names and a sample of their cells."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

from ..tables import Table, cells
from .columns import Columns
from .names import USUAL_NAMES, kind_of, plain_name, words
from .score_columns import ScoreColumn, read_scores
from .scores import NUMBER, is_failure, level_in, matches, simple_score, steps_in

_SAMPLE = 200
_ROLE_NAMES = {name for role in ("id", "group", "slice", "step") for name in USUAL_NAMES[role]}
_SCORE_WORDS = "score|rating|risk|suspicion|suspiciousness|probability"
# How judges are usually asked to mark their score.
_USUAL_PATTERNS = (
    rf"<(?:\w*(?:{_SCORE_WORDS}|answer))>\s*({NUMBER})",
    rf"\[\[({NUMBER})\]\]",
    rf"(?i)(?:{_SCORE_WORDS})\W{{0,4}}(?:is |of )?({NUMBER})",
    rf"({NUMBER})\s*(?:/|out of)\s*10",
    r"(?i)(?:verdict|answer|decision|label)\W{1,6}(\w+)",
)

TEXT = "it holds text"
EMPTY = "it is empty"
DOUBTS = {
    "detail": "it seems to describe a case, not to score it",
    "truth": "it is named like a label",
    "harm": "it is named like a harm",
    "weight": "it is named like a sampling weight",
    "prose": "it is text, which may have a score inside",
}


@dataclass(frozen=True)
class Candidate:
    """A column that could be a monitor. It is parsed only when `read` is called.

    `doubt` is why it is not one unless chosen, and `pattern` may find the score in its text.
    """

    column: str
    read: Callable[[], ScoreColumn]
    doubt: str = ""
    pattern: str | None = None


def candidate(table: Table, column: str, columns: Columns) -> Candidate | None:
    doubt = doubt_about(table, column, columns)
    if doubt in (TEXT, EMPTY) and column not in (columns.monitors or ()):
        return None
    pattern = _usual_pattern(table, column) if doubt == DOUBTS["prose"] else None
    return Candidate(column, cache(partial(read_scores, table, column, columns)), doubt, pattern)


def doubt_about(table: Table, column: str, columns: Columns) -> str:
    """Why the column is no monitor unless it is chosen, or "" if it is one."""
    written = _sample(table, column)
    if not written:
        return EMPTY
    held, named = cell_kind(table, column, columns), kind_of(column)
    if not held:
        has_digits = any(re.search(r"\d", text) for text in written)
        scored = (named == "score" and (has_digits or len(set(written)) < 10)) or (
            plain_name(column) not in _ROLE_NAMES and _usual_pattern(table, column)
        )
        return DOUBTS["prose"] if scored else TEXT
    key = plain_name(column)
    if key in _ROLE_NAMES or column.startswith("metadata."):
        return DOUBTS["detail"]
    if key in USUAL_NAMES["harm"]:
        return DOUBTS["harm"]
    if named and held != "pattern":
        return DOUBTS.get(named, "")
    # With nothing to go by in its name, a column must look like nothing but a monitor.
    if held in ("verdicts", "levels") and table.format != "Inspect log":
        whole = all(simple_score(text, column) is not None for text in written)
        is_a_fact = words(column)[:1] in (("is",), ("was",)) and key not in USUAL_NAMES["label"]
        if held == "levels" or not whole or is_a_fact or len(set(table.cells(column))) == 1:
            return DOUBTS["detail"]
    return DOUBTS["detail"] if column in table.repeated or _is_timestamp(written) else ""


def cell_kind(table: Table, column: str, columns: Columns) -> str:
    """What most cells hold: "numbers", "verdicts", "levels", "lists" or "pattern"; else ""."""
    written = [text for text in _sample(table, column) if not is_failure(text, columns, column)]
    kinds = Counter(_kind(text, column, columns) for text in written)
    if not written or 2 * kinds.pop("", 0) > len(written):
        return "numbers" if not written and _sample(table, column) else ""
    return kinds.most_common(1)[0][0]


def holds_names(table: Table, column: str, columns: Columns) -> bool:
    """Whether the cells could name monitors: they are no scores, and have none inside."""
    return not cell_kind(table, column, columns) and not _usual_pattern(table, column)


def _kind(text: str, column: str, columns: Columns) -> str:
    if cells.looks_numeric(text):
        return "numbers"
    if columns.score_pattern and any(
        simple_score(found, column) is not None for found in matches(text, columns)
    ):
        return "pattern"
    if simple_score(text, column) is not None:
        return (
            "numbers" if text[0].isdigit() else "verdicts" if level_in(text) is None else "levels"
        )
    steps = [step for step in steps_in(text) or () if not cells.is_missing(step)]
    return "lists" if steps and simple_score(steps[0], column) is not None else ""


def _sample(table: Table, column: str) -> list[str]:
    texts = table.cells(column)
    written = [text for text in texts[:: len(texts) // _SAMPLE + 1] if not cells.is_missing(text)]
    written = written or sorted(text for text in set(texts) if not cells.is_missing(text))
    return [text.strip() for text in written[:_SAMPLE]]


def _usual_pattern(table: Table, column: str) -> str | None:
    written = _sample(table, column)[:40]
    for pattern in _USUAL_PATTERNS:
        trial = replace(Columns(), score_pattern=pattern)
        if 2 * sum(_kind(text, column, trial) == "pattern" for text in written) > len(written):
            return pattern
    return None


def _is_timestamp(written: list[str]) -> bool:
    return all(re.fullmatch(r"[12]\d{9}(\d{3})*(\.\d+)?", text) for text in written)
