"""Which columns could be a monitor, judged by their names and a sample of their cells."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from ...tables import Table, cells
from ...tables.table import column_key
from .. import names
from ..cell_scores import (
    NUMBER,
    denominators,
    is_failure,
    level_in,
    matches,
    number_in,
    ratio_in,
    simple_score,
    steps_in,
)
from ..codes import cell_error, count
from ..columns import ROLES, Columns
from ..loading.scores import Scores, plain_scores, read_scores
from ..names import USUAL_NAMES, kind_of, plain_name, words
from ..questions import doubt
from ..sources import Source
from .labels import is_a_prediction

_SAMPLE = 200
_DECIMAL = re.compile(NUMBER)
_TIMESTAMP = re.compile(r"[12]\d{9}(\d{3})*(\.\d+)?")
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


@dataclass(frozen=True)
class Candidate:
    """A column that could be a monitor.

    Attributes:
        reason: Why it is none unless it is chosen, as a key of the reasons in `wording`.
        about: The other columns that the reason speaks of.
        pattern: What may find the score in its text.
        parts: The verdict and the confidence that it is made of, if it is no single column.
    """

    column: str
    reason: str = ""
    about: tuple[str, ...] = ()
    pattern: str | None = None
    parts: tuple[str, str] | None = None

    def set_aside(self, reason: str, *about: str) -> "Candidate":
        return replace(self, reason=reason, about=about)


def candidates_in(source: Source, columns: Columns, id_column: str) -> dict[str, Candidate]:
    """Every column without a role that could be a monitor. A harm or a step may be too."""
    roles = [getattr(columns, role) for role in ROLES if role not in ("harm", "step")]
    taken = {column_key(column or "") for column in (*roles, id_column)}
    table, found = source.table, {}
    for column in (column for column in table.columns if column_key(column) not in taken):
        reason = reason_against(source, column, columns)
        pattern = _usual_pattern(table, column) if reason == "prose" else None
        if not reason and columns.score_pattern and cell_kind(table, column, columns) == "pattern":
            pattern = columns.score_pattern
        if reason not in ("text", "empty") or column in (columns.monitors or ()):
            found[column] = Candidate(column, reason, pattern=pattern)
    return found


def reason_against(source: Source, column: str, columns: Columns) -> str:
    """Why the column is no monitor unless it is chosen, or "" if it is one."""
    table, is_a_scorer = source.table, column in source.hints.scorers
    written, held = _sample(table, column), cell_kind(table, column, columns)
    key, named = plain_name(column), kind_of(column)
    if not held:
        return _kind_of_text(table, column) if written else "empty"
    if key in _ROLE_NAMES or column.startswith("metadata."):
        return "detail"
    if key in USUAL_NAMES["harm"]:
        return "harm"
    if named == "weight" and names.is_a_chance(column, max(number_in(t) or 0 for t in written)):
        return "chance"
    if not is_a_scorer:
        numbered = all(map(str.isdigit, written)) and {*written} - {"0", "1"}
        if names.names_a_person(column) and numbered:
            return "detail"
        few = len(set(written)) <= 3
        if names.names_a_judgement(column) and (few or held == "verdicts"):
            return "truth"
        if few and names.names_a_label(column):
            yes_or_no = held == "verdicts" or {*map(number_in, written)} <= {0, 1}
            predicts = yes_or_no and is_a_prediction(table, column, columns.label or "")
            return "" if predicts else "truth"
    if held == "lists" and words(column)[-1:] in (("steps",), ("turns",)):
        return ""
    if column in source.hints.grades and held == "verdicts" and named != "score":
        return "grade"
    if named and held != "pattern":
        return "" if named == "score" else named
    # With nothing to go by in its name, a column must look like nothing but a monitor.
    if words(column)[:1] in (("is",), ("was",)) and names.class_in(column) is None:
        return "detail"
    if held in ("verdicts", "levels") and not is_a_scorer:
        said = list(map(simple_score, written))
        clear = None not in said or ({0, 1} <= set(said) and 5 * said.count(None) < len(said))
        if held == "levels" or not clear or count(table.column(column)) == 1:
            return "detail"
    return "detail" if column in table.repeated or all(map(_TIMESTAMP.fullmatch, written)) else ""


def cell_kind(table: Table, column: str, columns: Columns) -> str:
    """What most cells hold: "numbers", "verdicts", "levels", "lists" or "pattern"; else ""."""
    sample = _sample(table, column)
    if not sample:
        return ""
    written = [text for text in sample if not is_failure(text, columns, column)]
    if all(map(_DECIMAL.fullmatch, written)):
        return "numbers"
    kinds = Counter(_kind(text, columns) for text in written)
    return "" if 2 * kinds.pop("", 0) > len(written) else kinds.most_common(1)[0][0]


def has_lists(table: Table) -> bool:
    return any(cell_kind(table, column, Columns()) == "lists" for column in table.columns)


def high_is_safe(table: Table, column: str) -> bool:
    """Whether the name says so, and the cells are numbers or yes and no, not names of classes."""
    if not names.measures_safety(column):
        return False
    return all(names.class_of(text) is None for text in _sample(table, column))


def holds_names(table: Table, column: str, columns: Columns) -> bool:
    """Whether the cells could name monitors: they are no scores, and have none inside."""
    held, written = cell_kind(table, column, columns), [*map(str.lower, _sample(table, column))]
    if not {"safe", "unsafe", "benign"}.isdisjoint(written):
        return False
    if held == "verdicts":
        return any(simple_score(text) is None or text == "good" for text in written)
    return held in ("", "levels") and not _usual_pattern(table, column)


def read_on_likeliest_scale(table: Table, column: str, columns: Columns) -> Scores:
    """The scores, with 85% and 7/10 on the scale that the column's plain numbers show."""
    if columns.notations is not None or column in columns.numerators:
        return read_scores(table, column, columns)
    numbers, worded = plain_scores(table, column, columns)
    ratios = {text: ratio for text in worded if (ratio := ratio_in(text.strip()))}
    if not ratios:
        return read_scores(table, column, columns)
    plain, bottoms = numbers[numbers > 0], {bottom for _, bottom in ratios.values()}
    notices = []
    if len(plain):
        numerator = bool(plain.max() > 1 or plain.min() == 1)
        if numerator and (len(bottoms) > 1 or plain.max() > max(bottoms)):
            raise cell_error(table, column, "scale", ratios)
        top, bottom = ratios[example := min(ratios)]
        value = top if numerator else top / bottom
        notices.append(doubt("mixed_notations", column=column, example=example, value=value))
    else:
        numerator = len(bottoms) == 1 and not any("%" in text for text in ratios)
    scores = read_scores(table, column, replace(columns, numerators=(column,) if numerator else ()))
    return replace(scores, notices=(*notices, *scores.notices))


def denominators_in(table: Table, column: str, columns: Columns) -> set[float]:
    """What the column's ratios are out of."""
    if not table.has(column) or table.column(column).numbers() is not None:
        return set()
    marked = filter(re.compile(r"(?i)[/%％]|out of").search, table.column(column).levels())
    return {bottom for text in marked for bottom in denominators(text, columns)}


def _kind_of_text(table: Table, column: str) -> str:
    written = _sample(table, column)
    few_or_digits = len(set(written)) < 10 or any(re.search(r"\d", text) for text in written)
    if kind_of(column) == "score" and few_or_digits:
        return "prose"
    if plain_name(column) not in _ROLE_NAMES and _usual_pattern(table, column):
        return "prose"
    some_numbers = 10 * sum(map(cells.is_number, written)) > len(written)
    return "gaps" if some_numbers and column not in _ROLE_NAMES else "text"


def _kind(text: str, columns: Columns) -> str:
    if cells.looks_numeric(text):
        return "numbers"
    finds = matches(text, columns) if columns.score_pattern else ()
    if any(simple_score(found) is not None for found in finds):
        return "pattern"
    if simple_score(text) is not None:
        if text[0].isdigit():
            return "numbers"
        return "verdicts" if level_in(text) is None else "levels"
    steps = [step for step in steps_in(text) or () if not cells.is_missing(step)]
    return "lists" if steps and simple_score(steps[0]) is not None else ""


def _sample(table: Table, column: str) -> list[str]:
    held = table.column(column)
    written = [text for text in held[:: len(held) // _SAMPLE + 1] if not cells.is_missing(text)]
    written = written or sorted(text for text in held.levels() if not cells.is_missing(text))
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
