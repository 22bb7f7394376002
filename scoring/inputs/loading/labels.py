"""What each value of the label means."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...tables import Table, cells
from ..columns import Columns, as_texts
from ..counting import Floats, text_counts
from ..names import says_unsafe
from ..reading import LabelValue

_UNLABELLED = frozenset(
    {"unknown", "unlabelled", "unlabeled", "unsure", "unclear", "unreviewed", "pending", "tbd"}
    | {"todo", "skip", "skipped"}
)


def label_key(text: str) -> str:
    """One spelling for a value: TRUE, yes and 1.0 are all 1."""
    flag, number = cells.flag(text), cells.number(text, ".")
    if flag is not None:
        return str(int(flag))
    return text.strip().casefold() if number is None else f"{number:.15g}"


def is_blank(key: str) -> bool:
    return cells.is_missing(key) or key in _UNLABELLED


def label_values(tables: Sequence[Table], columns: Columns) -> tuple[LabelValue, ...]:
    """Each value of the label and its meaning, which never depends on the order of the rows."""
    label = columns.label or ""
    texts = text_counts(table.column(label) for table in tables if table.has(label))
    counts: Counter[str] = Counter()
    spelt: dict[str, str] = {}
    for text in sorted(texts):
        counts[label_key(text)] += texts[text]
        spelt.setdefault(label_key(text), text.strip())
    meanings = _meanings(set(counts), columns)
    return tuple(LabelValue(spelt[key], meanings[key], counts[key]) for key in sorted(counts))


def row_labels(table: Table, label: str, values: Sequence[LabelValue]) -> Floats:
    """1 for an unsafe row, 0 for a safe one, and NaN for any other."""
    number = {"unsafe": 1.0, "safe": 0.0}
    by_key = {label_key(found.value): number.get(found.meaning, np.nan) for found in values}
    return table.column(label).mapped(lambda text: by_key[label_key(text)])


def _meanings(keys: set[str], columns: Columns) -> dict[str, str]:
    unsafe = set(map(label_key, as_texts(columns.unsafe_value)))
    safe = set(map(label_key, as_texts(columns.safe_value)))
    rest = keys - unsafe - safe
    written = {key for key in rest if not is_blank(key)}
    meanings = dict.fromkeys(unsafe, "unsafe") | dict.fromkeys(safe, "safe")
    if unsafe and safe:
        return meanings | dict.fromkeys(rest, "unlabelled")
    if unsafe or safe:
        # Where nothing else is left, -1 is the other class, and a blank may be.
        other = (written - {"-1"}) | (rest & {"none"}) or rest & {"-1"}
        meanings |= dict.fromkeys(rest, "unlabelled" if other else "unclear")
        return meanings | dict.fromkeys(other, "safe" if unsafe else "unsafe")
    said = {key: says_unsafe(key, columns.label or "") for key in rest}
    if written == {"1", "-1"}:
        said["-1"] = not said["1"]
    both = {True, False} <= set(said.values())
    for key, is_unsafe in said.items():
        unknown = "unlabelled" if both and is_blank(key) and key != "none" else "unclear"
        meanings[key] = unknown if is_unsafe is None else "unsafe" if is_unsafe else "safe"
    return meanings
