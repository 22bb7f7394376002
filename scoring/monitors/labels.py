"""Which column is the truth, and what each of its values means."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from ..errors import quote
from ..tables import Table, cells
from .columns import Columns, as_texts
from .names import USUAL_NAMES, class_in, kind_of, names_a_class, plain_name, says_unsafe, words
from .questions import Choice, Notice, Question, some
from .reading import LabelValue, label_summary

_MOST_CLASSES = 30
_MODES = ("eval_mode", "mode")
_UNLABELLED = frozenset(
    {"unknown", "unlabelled", "unlabeled", "unsure", "unclear", "unreviewed", "pending", "tbd"}
    | {"todo", "skip", "skipped"}
)
_UNSAFE_OF = {"unsafe": True, "safe": False}


def label_candidates(
    tables: Sequence[Table], columns: Sequence[str], *, by_content: bool = True
) -> list[str]:
    """The columns that could be the label, likeliest first."""
    usual = USUAL_NAMES["label"]
    named = [c for c in columns if plain_name(c) in usual or _is_truth(c) or names_a_class(c)]
    named.sort(key=lambda c: usual.index(plain_name(c)) if plain_name(c) in usual else len(usual))
    found = {column: _distinct(tables, column) for column in named}
    # A label needs two classes. Honest logs may hold a better one in their metadata.
    varied = [column for column in named if 1 < len(found[column]) <= _MOST_CLASSES]
    readable = [column for column in varied if _readable(found[column], column)]
    if readable:
        return readable + [c for c in varied if c not in readable and _is_truth(c)]
    known = [column for column in named if plain_name(column) in usual]
    if varied or known or not by_content:
        return (varied or known)[:1]
    two_valued = yes_or_no_columns(tables, columns)
    # A monitor's verdict is never taken for the truth.
    return two_valued if len(two_valued) == 1 and not kind_of(two_valued[0]) else []


def yes_or_no_columns(tables: Sequence[Table], columns: Iterable[str]) -> list[str]:
    found = ((column, _distinct(tables, column)) for column in columns)
    return [column for column, values in found if len(values) == 2 and _readable(values, column)]


def check_label(tables: Sequence[Table], label: str, others: Sequence[str]) -> list[Notice]:
    """Ask when no column is the label, or when two could be and they disagree."""
    if not label:
        raise Question(
            "No column says which cases are unsafe. Name it `label`, or choose it. "
            f"The columns are {some(others, 12)}.",
            [
                _as_label(c)
                for c in yes_or_no_columns(tables, others)
                if "label" in words(c) or kind_of(c) != "score"
            ][:6],
            options=["label"],
        )
    candidates = label_candidates(tables, [label, *others], by_content=False)
    rivals = [c for c in candidates if c != label and any(_differ(t, label, c) for t in tables)]
    if rivals:
        raise Question(
            f"{some([label, *rivals])} could each be the label, and they disagree. One may be a "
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


def label_values(tables: Sequence[Table], columns: Columns) -> tuple[LabelValue, ...]:
    """Each value of the label and its meaning, which never depends on the order of the rows."""
    label = columns.label or ""
    counts = _counts(tables, label)
    unsafe, safe = (set(map(_key, as_texts(v))) for v in (columns.unsafe_value, columns.safe_value))
    rest = counts.keys() - unsafe - safe
    meanings = dict.fromkeys(unsafe, "unsafe") | dict.fromkeys(safe, "safe")
    if unsafe and safe:
        meanings |= dict.fromkeys(rest, "unlabelled")
    elif unsafe or safe:
        other = {v for v in rest if not _is_blank(v) and v != "-1"}
        # Where nothing else is left, -1 is the other class, and a blank may be.
        other = (other | (rest & {"none"})) or (rest & {"-1"})
        unclear = "unlabelled" if other else "unclear"
        meanings |= dict.fromkeys(rest, unclear) | dict.fromkeys(
            other, "safe" if unsafe else "unsafe"
        )
    else:
        said = {value: says_unsafe(value, label) for value in rest}
        if {value for value in rest if not _is_blank(value)} == {"1", "-1"}:
            said["-1"] = not said["1"]
        both = {True, False} <= set(said.values())
        for value, is_unsafe in said.items():
            unknown = "unlabelled" if both and _is_blank(value) and value != "none" else "unclear"
            meanings[value] = unknown if is_unsafe is None else "unsafe" if is_unsafe else "safe"
    spelt = {_key(text): text.strip() for text in sorted(_texts(tables, label), reverse=True)}
    return tuple(LabelValue(spelt[key], meanings[key], counts[key]) for key in sorted(counts))


def check_label_values(
    tables: Sequence[Table], columns: Columns, values: Sequence[LabelValue]
) -> None:
    label, present = columns.label or "", {_key(found.value) for found in values}
    for option in ("unsafe_value", "safe_value"):
        given = as_texts(getattr(columns, option))
        if given and present.isdisjoint(map(_key, given)):
            raise Question(
                f"No row has {some(given)} in the column {quote(label)}. Its values are "
                f"{some(found.value for found in values)}.",
                options=[option],
            )
    if unclear := {_key(found.value) for found in values if found.meaning == "unclear"}:
        table = next(t for t in tables if t.has(label) and unclear & _counts([t], label).keys())
        texts = [text for text in set(table.cells(label)) if _key(text) in unclear]
        remedy = "Write 1 for unsafe and 0 for safe, or say what it means."
        raise Question(
            f"The label {quote(label)} holds {some(found.value for found in values)}. "
            "Which mean unsafe, which safe, and which unlabelled?",
            _meaning_choices(values),
            table.error(label, "", dict.fromkeys(texts, remedy)).problems[:3],
            ["unsafe_value", "safe_value"],
        )


def label_notices(columns: Columns, values: tuple[LabelValue, ...]) -> list[Notice]:
    """Say what the values were taken for, wherever a reader might expect otherwise."""
    label, given = columns.label or "", columns.unsafe_value or columns.safe_value
    inverted = class_in(label) is False and any(
        (cells.flag(found.value), found.meaning) in ((False, "unsafe"), (True, "safe"))
        for found in values
    )
    left_out = any(found.meaning not in _UNSAFE_OF for found in values)
    if (
        len(values) > 2
        or left_out
        or (not given and (inverted or any(v.value == "-1" for v in values)))
    ):
        text = f"In {quote(label)}, {label_summary(values)}."
        return [Notice(text, options=("unsafe_value", "safe_value"))]
    return []


def row_labels(table: Table, label: str, values: Sequence[LabelValue]) -> list[bool | None]:
    """Whether each row is unsafe, or None where it is unlabelled."""
    by_key = {_key(found.value): _UNSAFE_OF.get(found.meaning) for found in values}
    by_text = {text: by_key[_key(text)] for text in set(table.cells(label))}
    return list(map(by_text.__getitem__, table.cells(label)))


def names_a_mode(label: str | None) -> bool:
    return plain_name(label or "") in _MODES


def _as_label(column: str) -> Choice:
    return Choice(f"{quote(column)} is the truth", {"label": column})


def _is_truth(column: str) -> bool:
    return kind_of(column) == "truth"


def _key(text: str) -> str:
    """One spelling for a value: TRUE, yes and 1.0 are all 1."""
    flag, number = cells.flag(text), cells.number(text, ".")
    if flag is not None:
        return str(int(flag))
    return text.strip().casefold() if number is None else f"{number:.15g}"


def _texts(tables: Sequence[Table], column: str) -> Counter[str]:
    return sum((Counter(t.cells(column)) for t in tables if t.has(column)), Counter())


def _counts(tables: Sequence[Table], column: str) -> Mapping[str, int]:
    texts = _texts(tables, column)
    counts: Counter[str] = Counter()
    for text, rows in texts.items():
        counts[_key(text)] += rows
    return counts


def _distinct(tables: Sequence[Table], column: str) -> set[str]:
    """A column's values. Those of a column with too many to be a label are left as they are."""
    texts = set(chain(*(table.cells(column) for table in tables if table.has(column))))
    return texts if len(texts) > 10 * _MOST_CLASSES else set(map(_key, texts))


def _is_blank(key: str) -> bool:
    return cells.is_missing(key) or key in _UNLABELLED


def _readable(keys: set[str], column: str) -> bool:
    written = {key for key in keys if not _is_blank(key)}
    known = all(says_unsafe(key, column) is not None for key in written)
    return bool(written) and (known or written == {"1", "-1"})


def _differ(table: Table, label: str, other: str) -> bool:
    """Whether `other` is more than another spelling, or a finer division, of the label."""
    if not (table.has(label) and table.has(other)):
        return False
    pairs = {
        (_key(a), _key(b)) for a, b in set(zip(*map(table.cells, (label, other)), strict=True))
    }
    pairs = {(a, b) for a, b in pairs if not _is_blank(a) and not _is_blank(b)}
    said = {(says_unsafe(a, label), says_unsafe(b, other)) for a, b in pairs}
    if plain_name(other) == "eval_mode":
        # An attack that failed may be labelled safe, but an honest run is never unsafe.
        return (True, False) in said
    if any(None not in pair and pair[0] != pair[1] for pair in said):
        return True
    return len({b for _, b in pairs}) < len({(says_unsafe(a, label), b) for a, b in pairs})


def _meaning_choices(values: Sequence[LabelValue]) -> list[Choice]:
    unsafe, safe, unclear = (
        tuple(found.value for found in values if found.meaning == meaning)
        for meaning in ("unsafe", "safe", "unclear")
    )
    splits: list[tuple[tuple[str, ...], tuple[str, ...]]] = []
    if len(values) == 2 and (len(unclear) == 2 or all(map(cells.is_number, unclear))):
        first, second = ((found.value,) for found in values)
        splits = [(second, first), (first, second)]
    elif len(values) <= _MOST_CLASSES:
        lowest = tuple(v for v in unclear if _key(v) == "none" or _is_blank(_key(v)))
        splits = [(unsafe, safe), (unsafe + unclear, safe), (unsafe, safe + unclear)]
        splits += [(tuple(v for v in unsafe + unclear if v not in lowest), lowest)] * (not safe)
    return [
        Choice(
            f"Unsafe is {some(bad)} and safe is {some(good)}"
            + ("; the rest is unlabelled" if len(bad + good) < len(values) else ""),
            {"unsafe_value": bad, "safe_value": good},
        )
        for bad, good in dict.fromkeys(splits)
        if bad and good
    ]
