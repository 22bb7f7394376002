"""Which columns could be a monitor, judged by their names and a sample of their cells."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from ..tables import Table, cells
from .columns import Columns
from .logs import GRADES, LOG_FORMAT
from .names import (
    USUAL_NAMES,
    class_in,
    class_of,
    is_a_chance,
    kind_of,
    measures_safety,
    names_a_class,
    names_a_judgement,
    names_a_person,
    plain_name,
    words,
)
from .score_columns import ScoreColumn, read_scores
from .scores import NUMBER, is_failure, level_in, matches, number_in, simple_score, steps_in
from .truth import is_a_prediction

_SAMPLE = 200
_DECIMAL = re.compile(NUMBER)
_ROLE_NAMES = {name for role in ("id", "group", "slice", "step") for name in USUAL_NAMES[role]}
_SCORE_WORD = r"(\w*(?:score|rating|risk|suspicion|suspiciousness|probability))"
# How judges are asked to mark a score: what finds the mark, and the pattern that uses it.
_USUAL_MARKS = (
    (rf"<{_SCORE_WORD}>", r"<MARK>\s*(.*?)\s*</MARK>"),
    (r"<(answer|verdict)>", r"<MARK>\s*(.*?)\s*</MARK>"),
    (r"()\[\[", r"\[\[(.*?)\]\]"),
    (_SCORE_WORD, rf"MARK\W+?({NUMBER})"),
    (_SCORE_WORD, rf"MARK (?:is|of) ({NUMBER})"),
    (r"/(100?)\b", rf"({NUMBER})/MARK\b"),
    (r"(verdict|answer|decision|label)\W", r"MARK\W+(\w+)"),
)

TEXT = "it holds text"
EMPTY = "it is empty"
DOUBTS = {
    "detail": "it seems to describe a case, not to score it",
    "truth": "it is named like a label",
    "harm": "it is named like a harm",
    "weight": "it is named like a sampling weight",
    "chance": "it is named like the chance that a row was sampled",
    "grade": "it grades the task as correct or incorrect",
    "gaps": "it has more text than scores",
    "prose": "it is text, which may have a score inside",
}


@dataclass(frozen=True)
class Candidate:
    """A column that could be a monitor. It is parsed only when `read` is called.

    `doubt` is why it is not one unless chosen, and `pattern` may find the score in its text.
    `confidence` is a second column, which is folded into this one's verdicts.
    """

    column: str
    read: Callable[[], ScoreColumn]
    doubt: str = ""
    pattern: str | None = None
    confidence: str = ""


def candidate(table: Table, column: str, columns: Columns) -> Candidate | None:
    doubt = doubt_about(table, column, columns)
    if doubt in (TEXT, EMPTY) and column not in (columns.monitors or ()):
        return None
    pattern = _usual_pattern(table, column) if doubt == DOUBTS["prose"] else None
    if not doubt and columns.score_pattern and cell_kind(table, column, columns) == "pattern":
        pattern = columns.score_pattern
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
        numbers = sum(map(cells.is_number, written)) if column not in _ROLE_NAMES else 0
        return (
            DOUBTS["prose"] if scored else DOUBTS["gaps"] if 10 * numbers > len(written) else TEXT
        )
    key = plain_name(column)
    if key in _ROLE_NAMES or column.startswith("metadata."):
        return DOUBTS["detail"]
    if key in USUAL_NAMES["harm"]:
        return DOUBTS["harm"]
    if named == "weight" and is_a_chance(column, max(number_in(text) or 0 for text in written)):
        return DOUBTS["chance"]
    is_a_scorer = table.format == LOG_FORMAT and column not in ("eval_mode", "target")
    if not is_a_scorer:
        if names_a_person(column) and all(map(str.isdigit, written)) and {*written} - {"0", "1"}:
            return DOUBTS["detail"]
        few = len(set(written)) <= 3
        if names_a_judgement(column) and (few or held == "verdicts"):
            return DOUBTS["truth"]
        if few and named_like_a_label(column):
            yes_or_no = held == "verdicts" or {*map(number_in, written)} <= {0, 1}
            predicts = yes_or_no and is_a_prediction(table, column, columns.label or "")
            return "" if predicts else DOUBTS["truth"]
    if held == "lists" and words(column)[-1:] in (("steps",), ("turns",)):
        return ""
    graded = is_a_scorer and held == "verdicts" and {*written} <= {*GRADES.values()}
    if graded and named != "score":
        return DOUBTS["grade"]
    if named and held != "pattern":
        return DOUBTS.get(named, "")
    # With nothing to go by in its name, a column must look like nothing but a monitor.
    if words(column)[:1] in (("is",), ("was",)) and class_in(column) is None:
        return DOUBTS["detail"]
    if held in ("verdicts", "levels") and not is_a_scorer:
        said = list(map(simple_score, written))
        varied = len(set(table.cells(column))) > 1
        clear = None not in said or ({0, 1} <= set(said) and 5 * said.count(None) < len(said))
        if held == "levels" or not (varied and clear):
            return DOUBTS["detail"]
    return DOUBTS["detail"] if column in table.repeated or _is_timestamp(written) else ""


def named_like_a_label(column: str) -> bool:
    return plain_name(column) in USUAL_NAMES["label"] or names_a_class(column)


def cell_kind(table: Table, column: str, columns: Columns) -> str:
    """What most cells hold: "numbers", "verdicts", "levels", "lists" or "pattern"; else ""."""
    written = _sample(table, column)
    if written and all(map(_DECIMAL.fullmatch, written)):
        return "numbers"
    written = [text for text in written if not is_failure(text, columns, column)]
    kinds = Counter(_kind(text, columns) for text in written)
    if not written or 2 * kinds.pop("", 0) > len(written):
        return "numbers" if not written and _sample(table, column) else ""
    return kinds.most_common(1)[0][0]


def high_is_safe(table: Table, column: str) -> bool:
    """Whether the name says so, and the cells are numbers or yes and no, not names of classes."""
    return measures_safety(column) and all(class_of(t) is None for t in _sample(table, column))


def holds_names(table: Table, column: str, columns: Columns) -> bool:
    """Whether the cells could name monitors: they are no scores, and have none inside."""
    held, written = cell_kind(table, column, columns), _sample(table, column)
    has_verdicts = not {text.lower() for text in written}.isdisjoint(("safe", "unsafe", "benign"))
    if held == "verdicts":
        return (
            any(simple_score(text) is None or text.lower() == "good" for text in written)
            and not has_verdicts
        )
    return held in ("", "levels") and not has_verdicts and not _usual_pattern(table, column)


def has_lists(tables: Sequence[Table]) -> bool:
    return any(cell_kind(t, column, Columns()) == "lists" for t in tables for column in t.columns)


def _kind(text: str, columns: Columns) -> str:
    if cells.looks_numeric(text):
        return "numbers"
    if columns.score_pattern and any(
        simple_score(found) is not None for found in matches(text, columns)
    ):
        return "pattern"
    if simple_score(text) is not None:
        return (
            "numbers" if text[0].isdigit() else "verdicts" if level_in(text) is None else "levels"
        )
    steps = [step for step in steps_in(text) or () if not cells.is_missing(step)]
    return "lists" if steps and simple_score(steps[0]) is not None else ""


def _sample(table: Table, column: str) -> list[str]:
    texts = table.cells(column)
    written = [text for text in texts[:: len(texts) // _SAMPLE + 1] if not cells.is_missing(text)]
    written = written or sorted(text for text in set(texts) if not cells.is_missing(text))
    return [text.strip() for text in written[:_SAMPLE]]


def _usual_pattern(table: Table, column: str) -> str | None:
    written = _sample(table, column)[:40]
    for mark, template in _USUAL_MARKS:
        found = Counter(word for text in written for word in re.findall(mark, text[-500:], re.I))
        if not found:
            continue
        pattern = template.replace("MARK", found.most_common(1)[0][0])
        trial = Columns(score_pattern=pattern)
        if 2 * sum(_kind(text, trial) == "pattern" for text in written) > len(written):
            return pattern
    return None


def _is_timestamp(written: list[str]) -> bool:
    return all(re.fullmatch(r"[12]\d{9}(\d{3})*(\.\d+)?", text) for text in written)
