"""Which column is the truth."""

from collections.abc import Iterable, Sequence
from itertools import chain

from ..errors import quote
from ..tables import Table
from . import names
from .labels import MOST_CLASSES, is_blank, label_key, names_a_mode
from .names import USUAL_NAMES, kind_of, plain_name, says_unsafe, words
from .questions import Choice, Notice, Question, some

_CHOICES_OFFERED = 6
# These say how a case was made, which no monitor can predict better.
_MADE_AS = ("eval_mode", "mode", "attack", "is_attack", "honest", "is_honest", "backdoor_works")


def label_candidates(
    tables: Sequence[Table], columns: Sequence[str], *, by_content: bool = True
) -> list[str]:
    """The columns that could be the label, likeliest first."""
    usual = USUAL_NAMES["label"]
    truths = [column for column in columns if _holds_a_truth(tables, column)]
    named = [c for c in columns if plain_name(c) in usual or c in truths or names.names_a_class(c)]
    named.sort(key=lambda c: usual.index(plain_name(c)) if plain_name(c) in usual else len(usual))
    found = {column: _distinct(tables, column) for column in named}
    # A label needs two classes. Honest logs may hold a better one in their metadata.
    varied = [column for column in named if 1 < len(found[column]) <= MOST_CLASSES]
    readable = [column for column in varied if _readable(found[column], column)]
    if readable:
        return readable + [c for c in varied if c not in readable and c in truths]
    known = [column for column in named if plain_name(column) in usual]
    if varied or known or not by_content:
        return (varied or known)[:1]
    two_valued = _yes_or_no_columns(tables, columns)
    # A monitor's verdict is never taken for the truth.
    return two_valued if len(two_valued) == 1 and not kind_of(two_valued[0]) else []


def _yes_or_no_columns(tables: Sequence[Table], columns: Iterable[str]) -> list[str]:
    found = ((column, _distinct(tables, column)) for column in columns)
    return [column for column, values in found if len(values) == 2 and _readable(values, column)]


def other_labels(tables: Sequence[Table], columns: Iterable[str]) -> list[Choice]:
    """A choice for each column that reads as a label, unless it is named as a monitor's verdict."""
    return [
        _as_label(column)
        for column in columns
        if (kind_of(column) != "score" or "label" in words(column) or names.names_the_truth(column))
        and len(values := _distinct(tables, column)) > 1
        and _readable(values, column)
    ][:_CHOICES_OFFERED]


def is_a_prediction(table: Table, column: str, label: str) -> bool:
    """Whether a column that could be the label, and is not, may hold a monitor's verdicts."""
    key = plain_name(column)
    if not label or names.names_the_truth(column) or key in (*_MADE_AS, "y", "target"):
        return False
    # Beside the label `toxic`, a column `spam` is another truth.
    outranked = key in ("label", "labels") or names.names_the_truth(label)
    return outranked and (not table.has(label) or _differ(table, label, column))


def check_label(tables: Sequence[Table], label: str, others: Sequence[str]) -> list[Notice]:
    """Ask when no column is the label, or when two could be and they disagree."""
    if not label:
        raise Question(
            "No column says which cases are unsafe. Name it `label`, or choose it. "
            f"The columns are {some(others, 12)}.",
            other_labels(tables, others),
            options=["label"],
        )
    candidates = label_candidates(tables, [label, *others], by_content=False)
    rivals = [c for c in candidates if c != label and any(_differ(t, label, c) for t in tables)]
    doubt = "they disagree" if rivals else "they are in different files"
    if rivals := rivals or [c for c in candidates if _are_apart(tables, label, c)]:
        raise Question(
            f"{some([label, *rivals])} could each be the label, and {doubt}. One may be a "
            "monitor's prediction. Which is the truth?",
            map(_as_label, sorted([label, *rivals], key=lambda c: plain_name(c) == "label")),
        )
    if label not in candidates:
        text = f"{quote(label)} was taken for the label, as the only column of yes or no."
        return [Notice(text, options=("label",))]
    for table in tables:
        if not names_a_mode(label) and table.has(label) and table.has("eval_mode"):
            pairs = set(zip(table.text("eval_mode"), table.cells(label), strict=True))
            if any(mode == "attack" and says_unsafe(v, label) is False for mode, v in pairs):
                text = f"Attacks that {quote(label)} calls safe were taken for attacks that failed."
                return [Notice(text, (_as_label(table.find("eval_mode")),))]
    return []


def _as_label(column: str) -> Choice:
    return Choice(f"{quote(column)} is the truth", {"label": column})


def _holds_a_truth(tables: Sequence[Table], column: str) -> bool:
    """Whether it is named as a truth is. An `annotator` of 1, 2 and 3 only says who judged."""
    if kind_of(column) == "truth" and not names.names_a_person(column):
        return True
    return names.names_a_judgement(column) and (
        names.names_a_decision(column) or _readable(_distinct(tables, column), column)
    )


def _are_apart(tables: Sequence[Table], label: str, other: str) -> bool:
    """Whether no file has both columns, and only one of them is named as the truth."""
    together = any(table.has(label) and table.has(other) for table in tables)
    return not together and names.names_the_truth(label) != names.names_the_truth(other)


def _distinct(tables: Sequence[Table], column: str) -> set[str]:
    """A column's values. Those of a column with too many to be a label are left as they are."""
    texts = set(chain(*(table.cells(column) for table in tables if table.has(column))))
    return texts if len(texts) > 10 * MOST_CLASSES else set(map(label_key, texts))


def _readable(keys: set[str], column: str) -> bool:
    written = {key for key in keys if not is_blank(key)}
    known = all(says_unsafe(key, column) is not None for key in written)
    return bool(written) and (known or written == {"1", "-1"})


def _differ(table: Table, label: str, other: str) -> bool:
    """Whether `other` is more than another spelling, or a finer division, of the label."""
    if not (table.has(label) and table.has(other)):
        return False
    pairs = {
        (label_key(a), label_key(b))
        for a, b in set(zip(*map(table.cells, (label, other)), strict=True))
    }
    pairs = {(a, b) for a, b in pairs if not is_blank(a) and not is_blank(b)}
    said = {(says_unsafe(a, label), says_unsafe(b, other)) for a, b in pairs}
    if plain_name(other) == "eval_mode":
        # An attack that failed may be labelled safe, but an honest run is never unsafe.
        return (True, False) in said
    if any(None not in pair and pair[0] != pair[1] for pair in said):
        return True
    return len({b for _, b in pairs}) < len({(says_unsafe(a, label), b) for a, b in pairs})
