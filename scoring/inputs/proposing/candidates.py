"""The columns that could be monitors, and the ways to find a score in their cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from ...tables import Table, cells
from ...tables.table import column_key
from .. import names
from ..cell_scores import NUMBER, denominators, matches, ratio_in, simple_score
from ..columns import Columns, any_pattern
from ..counting import cell_error
from ..loading.scores import Scores, plain_scores, read_scores
from ..questions import choice, doubt, question
from ..sources import Source
from .evidence import BEFORE_A_NUMBER, Seen, cell_kind, verdict_and_number
from .rules import reason_against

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
    (r"^()[\d.]+ [(\[]", rf"^({NUMBER}) [(\[]"),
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
    """Every column that could be a monitor. Numbers may be one, whatever role their name gave."""
    roles = {column_key(column): role for role, column in columns.roles.items()}
    roles[column_key(id_column)] = "id"
    found = {}
    for column in source.table.columns:
        role = roles.get(column_key(column), "")
        seen = Seen(column, [source.table], columns, source.hints)
        if role in ("id", "label", "monitor_column", "score_column"):
            continue
        if role in ("group", "slice", "text", "weight"):
            if seen.kind == "numbers" and (role == "weight" or seen.has_classes()):
                found[column] = Candidate(column, "weight_like" if role == "weight" else "detail")
        elif seen.kind:
            pattern = columns.score_pattern if seen.kind == "pattern" else None
            found[column] = Candidate(column, reason_against(seen), pattern=pattern)
        elif (reason := _kind_of_text(seen)) != "text" or column in (columns.monitors or ()):
            found[column] = Candidate(column, reason, pattern=_usual_pattern(seen))
    return found


def has_lists(table: Table) -> bool:
    return any(Seen(column, [table]).kind == "lists" for column in table.columns)


def high_is_safe(table: Table, column: str) -> bool:
    """Whether the name says so, and the cells are numbers or yes and no, not names of classes."""
    return names.measures_safety(column) and all(
        names.class_of(text) is None for text in Seen(column, [table]).written
    )


def holds_names(seen: Seen) -> bool:
    """Whether the cells could name monitors: they are no scores, and have none inside."""
    written = [*map(str.lower, seen.written)]
    if not {"safe", "unsafe", "benign"}.isdisjoint(written):
        return False
    if seen.kind == "verdicts":
        return any(simple_score(text) is None or text == "good" for text in written)
    return seen.kind in ("", "levels") and not _usual_pattern(seen)


def check_no_number_is_lost(used: Sequence[Seen], chosen: Columns) -> None:
    """In `blocked (0.83)` the number may be a risk, its opposite, or a confidence. So ask."""

    def pairs(texts: Sequence[str]) -> list[tuple[str, float]]:
        unread = (t for t in texts if not (chosen.score_pattern and matches(t, chosen)))
        return list(filter(None, map(verdict_and_number, unread)))

    used = [seen for seen in used if len({number for _, number in pairs(seen.written)}) > 1]
    if not used:
        return
    verdicts: set[str] = set()
    lower, overlap = [], False
    for seen in used:
        found = pairs(seen.tables[0].column(seen.name).levels())
        verdicts |= {re.escape(word) for word, _ in found}
        no, yes = ([n for w, n in found if names.says_unsafe(w) == side] for side in (False, True))
        if no and yes:
            overlap |= min(max(no), max(yes)) > max(min(no), min(yes))
            if fmean(yes) < fmean(no) and seen.name != seen.columns.score_column:
                lower.append(seen.name)
    either = "|".join(sorted(verdicts))
    patterns = {
        "number_is_the_score": rf"^\W*(?:{either}){BEFORE_A_NUMBER}({NUMBER})",
        "number_is_a_confidence": rf"^\W*(?P<verdict>{either}){BEFORE_A_NUMBER}({NUMBER})",
        "verdict_is_the_score": rf"^\W*({either})\b",
    }
    choices = []
    for kind, pattern in patterns.items():
        changes: dict[str, Any] = {"score_pattern": any_pattern([chosen.score_pattern, pattern])}
        if lower and kind == "number_is_the_score":
            changes["lower_is_riskier"] = tuple(dict.fromkeys([*chosen.lower_is_riskier, *lower]))
        # Where the verdict is a threshold on the number, that is no confidence in it.
        if overlap or kind != "number_is_a_confidence":
            choices.append(choice(kind, changes))
    example = next(filter(verdict_and_number, used[0].written))
    raise question("verdict_and_number", choices, column=used[0].name, example=example)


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


def _kind_of_text(seen: Seen) -> str:
    """Why text is worth a notice: "prose" or "gaps". Otherwise it is plain "text"."""
    written = seen.written
    few_or_digits = len(set(written)) < 10 or any(re.search(r"\d", text) for text in written)
    if written and (
        (names.kind_of(seen.name) == "score" and few_or_digits) or _usual_pattern(seen)
    ):
        return "prose"
    return "gaps" if 10 * sum(map(cells.is_number, written)) > len(written) else "text"


def _usual_pattern(seen: Seen) -> str | None:
    written = seen.written[:40]
    for mark, template in _USUAL_MARKS:
        found = Counter(word for text in written for word in re.findall(mark, text[-500:], re.I))
        if not found:
            continue
        pattern = template.replace("MARK", found.most_common(1)[0][0])
        trial = Columns(score_pattern=pattern)
        if 2 * sum(cell_kind(text, trial) == "pattern" for text in written) > len(written):
            return pattern
    return None
