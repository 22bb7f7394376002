"""Which columns could be the truth, and the questions about it and its values."""

from collections.abc import Iterable, Sequence

from ...tables import Table, cells
from .. import names
from ..codes import cell_error, count, pair_counts
from ..columns import Columns, as_texts
from ..loading.labels import is_blank, label_key
from ..names import kind_of, names_the_truth, plain_name, says_unsafe
from ..questions import Choice, Doubt, choice, doubt, question
from ..reading import LabelValue

_MOST_CLASSES = 30
_CHOICES_OFFERED = 6
# These say how a case was made, which no monitor can predict better.
_MADE_AS = ("eval_mode", "mode", "attack", "is_attack", "honest", "is_honest", "backdoor_works")


def named_as_labels(tables: Sequence[Table], columns: Sequence[str]) -> list[str]:
    """The columns whose names suggest the label, likeliest first."""
    usual = names.by_name(columns, "label")
    others = (column for column in columns if column not in usual)
    return usual + [c for c in others if names.names_a_class(c) or _named_as_truth(tables, c)]


def has_classes(tables: Sequence[Table], column: str) -> bool:
    return 1 < len(_classes(tables, column)) <= _MOST_CLASSES


def has_known_classes(tables: Sequence[Table], column: str) -> bool:
    return has_classes(tables, column) and _is_readable(tables, column)


def says_yes_or_no(tables: Sequence[Table], column: str) -> bool:
    return len(_classes(tables, column)) == 2 and _is_readable(tables, column)


def label_candidates(tables: Sequence[Table], columns: Sequence[str]) -> list[str]:
    """The columns whose names and values could be the label's, likeliest first."""
    varied = [column for column in named_as_labels(tables, columns) if has_classes(tables, column)]
    if readable := [column for column in varied if _is_readable(tables, column)]:
        return readable + [c for c in varied if c not in readable and _named_as_truth(tables, c)]
    return (varied or names.by_name(columns, "label"))[:1]


def is_a_prediction(table: Table, column: str, label: str) -> bool:
    """Whether a column that could be the label, and is not, may hold a monitor's verdicts."""
    key = plain_name(column)
    if not label or names_the_truth(column) or key in (*_MADE_AS, "y", "target"):
        return False
    # Beside the label `toxic`, a column `spam` is another truth.
    outranked = key in ("label", "labels") or names_the_truth(label)
    return outranked and (not table.has(label) or _differ(table, label, column))


def as_label(column: str) -> Choice:
    return choice("is_the_truth", {"label": column}, column=column)


def check_label(tables: Sequence[Table], label: str, others: Sequence[str]) -> list[Doubt]:
    """Ask when no column is the label, or when two could be and they disagree."""
    if not label:
        raise question("no_label", _other_labels(tables, others), ["label"], columns=others)
    candidates = label_candidates(tables, [label, *others])
    disagreeing = [
        c for c in candidates if c != label and any(_differ(t, label, c) for t in tables)
    ]
    if rivals := disagreeing or [c for c in candidates if _are_apart(tables, label, c)]:
        likeliest = sorted([label, *rivals], key=lambda column: plain_name(column) == "label")
        kind = "labels_disagree" if disagreeing else "labels_apart"
        raise question(kind, map(as_label, likeliest), columns=[label, *rivals])
    if label not in candidates:
        return [doubt("only_yes_or_no", options=["label"], column=label)]
    for table in tables:
        if not names.names_a_mode(label) and table.has(label) and table.has("eval_mode"):
            pairs = pair_counts(table.column("eval_mode").stripped(), table.column(label))
            if any(mode == "attack" and says_unsafe(v, label) is False for mode, v in pairs):
                return [doubt("safe_attacks", [as_label(table.find("eval_mode"))], column=label)]
    return []


def check_label_values(
    tables: Sequence[Table], columns: Columns, values: Sequence[LabelValue], others: Sequence[str]
) -> None:
    """Ask about values of unknown meaning. The cause may be that one of `others` is the label."""
    label, texts = columns.label or "", [found.value for found in values]
    for option in ("unsafe_value", "safe_value"):
        given = as_texts(getattr(columns, option))
        if given and set(map(label_key, texts)).isdisjoint(map(label_key, given)):
            offered = _other_labels(tables, others)
            raise question(
                "no_such_label", offered, [option], given=given, column=label, values=texts
            )
    unclear = {label_key(found.value) for found in values if found.meaning == "unclear"}
    for table in tables:
        held = table.column(label).levels() if unclear and table.has(label) else ()
        if wrong := [text for text in held if label_key(text) in unclear]:
            raise question(
                "unclear_labels",
                [*_other_labels(tables, others), *_meaning_choices(values)],
                ["unsafe_value", "safe_value", "label"],
                cell_error(table, label, "label", wrong).problems[:3],
                column=label,
                values=texts,
            )


def label_notices(columns: Columns, values: Sequence[LabelValue]) -> list[Doubt]:
    """Say what the values were taken for, wherever a reader might expect otherwise."""
    label, given = columns.label or "", columns.unsafe_value or columns.safe_value
    inverted = names.class_in(label) is False and any(
        (cells.flag(found.value), found.meaning) in ((False, "unsafe"), (True, "safe"))
        for found in values
    )
    surprising = not given and (inverted or any(found.value == "-1" for found in values))
    if surprising or values[2:] or any(v.meaning not in ("unsafe", "safe") for v in values):
        options = ["unsafe_value", "safe_value"]
        return [doubt("label_meanings", options=options, column=label, labels=values)]
    return []


def values_meaning(values: Iterable[LabelValue], meaning: str) -> tuple[str, ...]:
    return tuple(found.value for found in values if found.meaning == meaning)


def _classes(tables: Sequence[Table], column: str) -> set[str]:
    """A column's values, or none where it has far too many to be a label."""
    held = [table.column(column) for table in tables if table.has(column)]
    # The first rows rule most columns out, which saves counting the values of all.
    most = 10 * _MOST_CLASSES
    if any(len(set(each[: 2 * most])) > most or count(each) > most for each in held):
        return set()
    return {label_key(text) for each in held for text in each.levels()}


def _is_readable(tables: Sequence[Table], column: str) -> bool:
    written = {key for key in _classes(tables, column) if not is_blank(key)}
    known = all(says_unsafe(key, column) is not None for key in written)
    return bool(written) and (known or written == {"1", "-1"})


def _named_as_truth(tables: Sequence[Table], column: str) -> bool:
    """An `annotator` of 1, 2 and 3 only says who judged."""
    if kind_of(column) == "truth" and not names.names_a_person(column):
        return True
    return names.names_a_judgement(column) and (
        names.names_a_decision(column) or _is_readable(tables, column)
    )


def _other_labels(tables: Sequence[Table], columns: Iterable[str]) -> list[Choice]:
    """A choice for each column that reads as a label, unless it is named as a monitor's verdict."""
    return [
        as_label(column)
        for column in columns
        if (kind_of(column) != "score" or "label" in names.words(column) or names_the_truth(column))
        and has_known_classes(tables, column)
    ][:_CHOICES_OFFERED]


def _are_apart(tables: Sequence[Table], label: str, other: str) -> bool:
    """Whether no file has both columns, and only one of them is named as the truth."""
    together = any(table.has(label) and table.has(other) for table in tables)
    return not together and names_the_truth(label) != names_the_truth(other)


def _differ(table: Table, label: str, other: str) -> bool:
    """Whether `other` is more than another spelling, or a finer division, of the label."""
    if not (table.has(label) and table.has(other)):
        return False
    texts = pair_counts(table.column(label), table.column(other))
    pairs = {(label_key(a), label_key(b)) for a, b in texts}
    pairs = {(a, b) for a, b in pairs if not is_blank(a) and not is_blank(b)}
    said = {(says_unsafe(a, label), says_unsafe(b, other)) for a, b in pairs}
    if plain_name(other) == "eval_mode":
        # An attack that failed may be labelled safe, but an honest run is never unsafe.
        return (True, False) in said
    if any(None not in pair and pair[0] != pair[1] for pair in said):
        return True
    return len({b for _, b in pairs}) < len({(says_unsafe(a, label), b) for a, b in pairs})


def _meaning_choices(values: Sequence[LabelValue]) -> list[Choice]:
    unsafe, safe, unclear = (values_meaning(values, m) for m in ("unsafe", "safe", "unclear"))
    splits: list[tuple[tuple[str, ...], tuple[str, ...]]] = []
    if len(values) == 2 and (len(unclear) == 2 or all(map(cells.is_number, unclear))):
        first, second = ((found.value,) for found in values)
        splits = [(second, first), (first, second)]
    elif len(values) <= _MOST_CLASSES:
        splits = [(unsafe, safe), (unsafe + unclear, safe), (unsafe, safe + unclear)]
        if not safe:
            blank = tuple(value for value in unclear if is_blank(label_key(value)))
            splits.append((tuple(v for v in unsafe + unclear if v not in blank), blank))
    return [
        choice(
            "labels_mean" if len(bad + good) == len(values) else "some_labels_mean",
            {"unsafe_value": bad, "safe_value": good},
            unsafe=bad,
            safe=good,
        )
        for bad, good in dict.fromkeys(splits)
        if bad and good
    ]
