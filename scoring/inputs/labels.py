"""What each value of the label means."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ..errors import quote
from ..tables import Table, cells
from .columns import Columns, as_texts
from .names import class_in, plain_name, says_unsafe
from .questions import Choice, Notice, Question, some
from .reading import LabelValue, label_summary

MOST_CLASSES = 30
_MODES = ("eval_mode", "mode")
_UNLABELLED = frozenset(
    {"unknown", "unlabelled", "unlabeled", "unsure", "unclear", "unreviewed", "pending", "tbd"}
    | {"todo", "skip", "skipped"}
)
_UNSAFE_OF = {"unsafe": True, "safe": False}


def label_values(tables: Sequence[Table], columns: Columns) -> tuple[LabelValue, ...]:
    """Each value of the label and its meaning, which never depends on the order of the rows."""
    label = columns.label or ""
    counts = _counts(tables, label)
    unsafe, safe = (
        set(map(label_key, as_texts(v))) for v in (columns.unsafe_value, columns.safe_value)
    )
    rest = counts.keys() - unsafe - safe
    meanings = dict.fromkeys(unsafe, "unsafe") | dict.fromkeys(safe, "safe")
    if unsafe and safe:
        meanings |= dict.fromkeys(rest, "unlabelled")
    elif unsafe or safe:
        other = {v for v in rest if not is_blank(v) and v != "-1"}
        # Where nothing else is left, -1 is the other class, and a blank may be.
        other = (other | (rest & {"none"})) or (rest & {"-1"})
        unclear = "unlabelled" if other else "unclear"
        meanings |= dict.fromkeys(rest, unclear) | dict.fromkeys(
            other, "safe" if unsafe else "unsafe"
        )
    else:
        said = {value: says_unsafe(value, label) for value in rest}
        if {value for value in rest if not is_blank(value)} == {"1", "-1"}:
            said["-1"] = not said["1"]
        both = {True, False} <= set(said.values())
        for value, is_unsafe in said.items():
            unknown = "unlabelled" if both and is_blank(value) and value != "none" else "unclear"
            meanings[value] = unknown if is_unsafe is None else "unsafe" if is_unsafe else "safe"
    spelt = {label_key(text): text.strip() for text in sorted(_texts(tables, label), reverse=True)}
    return tuple(LabelValue(spelt[key], meanings[key], counts[key]) for key in sorted(counts))


def check_label_values(
    tables: Sequence[Table],
    columns: Columns,
    values: Sequence[LabelValue],
    other_labels: Sequence[Choice],
) -> None:
    """Ask about values of unknown meaning. The cause may be a wrong guess at the column."""
    label, present = columns.label or "", {label_key(found.value) for found in values}
    for option in ("unsafe_value", "safe_value"):
        given = as_texts(getattr(columns, option))
        if given and present.isdisjoint(map(label_key, given)):
            raise Question(
                f"No row has {some(given)} in the column {quote(label)}. Its values are "
                f"{some(found.value for found in values)}.",
                other_labels,
                options=[option],
            )
    if unclear := {label_key(found.value) for found in values if found.meaning == "unclear"}:
        table = next(t for t in tables if t.has(label) and unclear & _counts([t], label).keys())
        texts = [text for text in set(table.cells(label)) if label_key(text) in unclear]
        remedy = "Write 1 for unsafe and 0 for safe, or say what it means."
        raise Question(
            f"The label {quote(label)} holds {some(found.value for found in values)}. "
            "Which mean unsafe, which safe, and which unlabelled?",
            [*other_labels, *_meaning_choices(values)],
            table.error(label, "", dict.fromkeys(texts, remedy)).problems[:3],
            ["unsafe_value", "safe_value", "label"],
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
    by_key = {label_key(found.value): _UNSAFE_OF.get(found.meaning) for found in values}
    by_text = {text: by_key[label_key(text)] for text in set(table.cells(label))}
    return list(map(by_text.__getitem__, table.cells(label)))


def names_a_mode(label: str | None) -> bool:
    return plain_name(label or "") in _MODES


def label_key(text: str) -> str:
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
        counts[label_key(text)] += rows
    return counts


def is_blank(key: str) -> bool:
    return cells.is_missing(key) or key in _UNLABELLED


def _meaning_choices(values: Sequence[LabelValue]) -> list[Choice]:
    unsafe, safe, unclear = (
        tuple(found.value for found in values if found.meaning == meaning)
        for meaning in ("unsafe", "safe", "unclear")
    )
    splits: list[tuple[tuple[str, ...], tuple[str, ...]]] = []
    if len(values) == 2 and (len(unclear) == 2 or all(map(cells.is_number, unclear))):
        first, second = ((found.value,) for found in values)
        splits = [(second, first), (first, second)]
    elif len(values) <= MOST_CLASSES:
        lowest = tuple(v for v in unclear if label_key(v) == "none" or is_blank(label_key(v)))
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
