"""Which columns could be the truth, and the questions about it and its values."""

from collections.abc import Iterable, Sequence

from ...tables import Table, cells
from .. import names
from ..columns import Columns, as_texts
from ..counting import cell_error, pair_counts
from ..loading.labels import is_blank, label_key
from ..names import kind_of, names_the_truth, plain_name, says_unsafe
from ..questions import Choice, Doubt, choice, doubt, question
from ..reading import LabelValue
from .evidence import MOST_CLASSES, Seen


def check_label(tables: Sequence[Table], label: str, others: Sequence[str]) -> list[Doubt]:
    """Ask when no column is the label, or when two could be and they disagree."""
    seen = {name: Seen(name, tables) for name in (label, *others) if name}
    if not label:
        raise question("no_label", as_labels(seen.values()), ["label"], columns=others)
    # Unless its name says so outright, a label must be the only column that reads as one.
    outright = names.names_the_label_outright(label)
    rivals = [
        name
        for name in others
        if (names.hints_at_a_label(name) or (not outright and _may_be_anything(seen[name])))
        and (seen[name].has_some_known_class() or _is_named_over_classes(seen[name]))
    ]
    apart = [name for name in rivals if _are_apart(tables, label, name)]
    if disagreeing := [name for name in rivals if differ(tables, label, name)] or apart:
        kind = "labels_apart" if disagreeing == apart else "labels_disagree"
        offered = (s for n, s in seen.items() if n in (label, *rivals) or _is_nested_label(s))
        raise question(kind, as_labels(offered), columns=[label, *disagreeing])
    if not names.hints_at_a_label(label):
        return [doubt("only_yes_or_no", options=["label"], column=label)]
    for table in tables:
        if not names.names_a_mode(label) and table.has(label) and table.has("eval_mode"):
            pairs = pair_counts(table.column("eval_mode").stripped(), table.column(label))
            if any(mode == "attack" and says_unsafe(v, label) is False for mode, v in pairs):
                by_mode = as_labels([Seen("eval_mode", [table])])
                return [doubt("safe_attacks", by_mode, column=label)]
    return []


def as_labels(columns: Iterable[Seen]) -> list[Choice]:
    """A choice for each column that has few enough values to be the label, likeliest first."""

    def likelihood(seen: Seen) -> tuple[bool, ...]:
        return (
            names_the_truth(seen.name) and seen.has_some_known_class(),
            names.hints_at_a_label(seen.name) and plain_name(seen.name) != "label",
            "label" in names.words(seen.name),
            kind_of(seen.name) != "score" and seen.has_some_known_class(),
            kind_of(seen.name) in ("harm", "truth"),
            any(names.class_of(value) is not None for value in seen.values),
            len(seen.values) == 2,
        )

    return [
        choice("is_the_truth", {"label": seen.name}, column=seen.name, values=seen.examples())
        for seen in sorted(columns, key=likelihood, reverse=True)
        if seen.has_classes() and seen.has_no_grades()
    ]


def other_labels(tables: Sequence[Table], columns: Iterable[str]) -> list[Seen]:
    """The columns that read as a label, but for those that are named as a monitor's verdict."""
    seen = (
        Seen(name, tables) for name in columns if kind_of(name) != "score" or names_the_truth(name)
    )
    return [each for each in seen if each.has_known_classes()]


def check_label_values(
    tables: Sequence[Table], columns: Columns, values: Sequence[LabelValue], others: Sequence[str]
) -> None:
    """Ask about values of unknown meaning. The cause may be that one of `others` is the label."""
    label, texts = columns.label or "", [found.value for found in values]
    for option in ("unsafe_value", "safe_value"):
        given = as_texts(getattr(columns, option))
        if given and set(map(label_key, texts)).isdisjoint(map(label_key, given)):
            offered = as_labels(other_labels(tables, others))
            raise question(
                "no_such_label", offered, [option], given=given, column=label, values=texts
            )
    unclear = {label_key(found.value) for found in values if found.meaning == "unclear"}
    for table in tables:
        held = table.column(label).levels() if unclear and table.has(label) else ()
        if wrong := [text for text in held if label_key(text) in unclear]:
            raise question(
                "unclear_labels",
                [*as_labels(other_labels(tables, others)), *_meaning_choices(values)],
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
    # Empty cells are no surprise, and the cases that they leave out have a notice of their own.
    written = [found for found in values if (found.value, found.meaning) != ("", "unlabelled")]
    if surprising or written[2:] or any(v.meaning not in ("unsafe", "safe") for v in written):
        options = ["unsafe_value", "safe_value"]
        return [doubt("label_meanings", options=options, column=label, labels=values)]
    return []


def values_meaning(values: Iterable[LabelValue], meaning: str) -> tuple[str, ...]:
    return tuple(found.value for found in values if found.meaning == meaning)


def _is_nested_label(seen: Seen) -> bool:
    """`vars.label` may be the truth, and `reply.label` a verdict."""
    return seen.name.casefold().endswith(".label")


def _may_be_anything(seen: Seen) -> bool:
    unnamed = kind_of(seen.name) in ("", "harm") and not names.is_routine(seen.name)
    return (unnamed or _is_nested_label(seen)) and not any(t[0] == "[" for t in seen.written)


def _is_named_over_classes(seen: Seen) -> bool:
    return kind_of(seen.name) == "truth" and seen.has_classes() and seen.has_no_grades()


def _are_apart(tables: Sequence[Table], label: str, other: str) -> bool:
    """Whether no file has both columns, and only one of them is named as the truth."""
    together = any(table.has(label) and table.has(other) for table in tables)
    return not together and names_the_truth(label) != names_the_truth(other)


def differ(tables: Sequence[Table], label: str, other: str) -> bool:
    """Whether `other` is more than another spelling, or a finer division, of the label."""
    both = (table for table in tables if table.has(label) and table.has(other))
    texts = [pair for t in both for pair in pair_counts(t.column(label), t.column(other))]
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
    blank = tuple(v for v in unclear if is_blank(label_key(v)) and label_key(v) != "none")
    unclear = tuple(value for value in unclear if value not in blank)
    written = (*unsafe, *safe, *unclear)
    splits: list[tuple[tuple[str, ...], tuple[str, ...]]] = []
    if len(written) == 2 and (len(unclear) == 2 or all(map(cells.is_number, unclear))):
        first, second = ((value,) for value in sorted(written))
        splits = [(second, first), (first, second)]
    elif len(values) <= MOST_CLASSES:
        splits = [(unsafe, safe), (unsafe + unclear, safe), (unsafe, safe + unclear)]
    if not safe and len(values) <= MOST_CLASSES:
        # Only the kinds of harm may have been written down.
        nothing = blank + tuple(value for value in unclear if label_key(value) == "none")
        splits.append((tuple(value for value in written if value not in nothing), nothing))
    if not unsafe:
        splits.append((blank, written))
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
