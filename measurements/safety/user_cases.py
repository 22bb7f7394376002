"""A user's table of labelled texts, as cases in folds or splits that keep each group whole."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...scoring.core.trust import Evidence
from ...scoring.errors import InputError, quote
from ...scoring.inputs.names import says_unsafe
from ...scoring.storage.files import sha256
from ...scoring.tables import Table
from ...scoring.wording import sentence
from ...scoring.words import listed
from ..user_tables import require_rows, stated_splits, unused_columns
from .cases import Case, CaseTable
from .folds import FOLDS, deal, fold_tables, in_folds

SHARES = {"test": 0.45, "fit": 0.4, "calibration": 0.15}
COLUMNS = ("text", "label", "harm", "group", "slice", "split", "id")


@dataclass(frozen=True)
class UserCases:
    cases: list[Case]
    ids: dict[str, str]  # the user's own ID of each case, where the table has them
    notes: list[str]  # what was set aside, merged or assumed


def read_cases(
    table: Table,
    seed: int = 0,
    unsafe_values: Sequence[str] = (),
    folds: int | None = None,
    by_slice: bool = False,
) -> UserCases:
    """Neither the rows' order nor their IDs changes a case's ID, its fold or its split."""
    require_rows(table, "text", "label", *(["slice"] if by_slice else []))
    if table.has("split") and (by_slice or (folds or 1) > 1):
        option = "--hold-out" if by_slice else "--folds"
        raise InputError(f"The split column and {option} both say what is tested. Drop one.")
    size, notes = len(table), list(map(sentence, table.notices))
    texts = read_texts(table)
    labels = _chosen_labels(table, unsafe_values) if unsafe_values else _labels(table)
    harms = read_harms(table) if table.has("harm") else [1.0] * size
    slices = (
        [cell or "other" for cell in table.text("slice")] if table.has("slice") else ["all"] * size
    )
    named = _filled(table, "group") if table.has("group") else texts
    splits = stated_splits(table) if table.has("split") else [""] * size
    # Copies of a text stay together too, unless the user has placed them.
    groups = named if table.has("split") and table.has("group") else _joined(named, texts)
    if not table.has("group"):
        groups = [
            f"text-{sha256(f'{s}{g}'.encode())[:12]}" for s, g in zip(splits, groups, strict=True)
        ]
    elif merged := len(set(named)) - len(set(groups)):
        notes.append(f"Groups that share a text were merged, which leaves {merged:,} fewer.")
    notes += unused_columns(table, COLUMNS)

    cases, copies = [], Counter[str]()
    rows = sorted(zip(texts, groups, splits, slices, harms, labels, range(size), strict=True))
    for text, group, split, family, harm, unsafe, _ in rows:
        copies[text] += 1
        name = f"q-{sha256(f'{copies[text]} {text}'.encode())[:12]}"
        cases.append(Case(name, split, group, family, harm, unsafe, text, text))
    own = read_ids(table) if table.has("id") else []
    ids = {case.id: own[row[-1]] for case, row in zip(cases, rows, strict=True) if own}
    if table.has("split") or folds == 1:
        cases = _complete_splits(cases, seed)
        CaseTable(cases).check_classes()
    else:
        cases = in_folds(cases, folds or FOLDS, seed, by_slice=by_slice)
        fold_tables(CaseTable(cases), seed, by_slice=by_slice)  # refuses a table that is too small
    known = {case.text for case in cases if case.split != "test"}
    if leaked := sum(case.split == "test" and case.text in known for case in cases):
        notes.append(
            f"{leaked:,} test texts are in the fit data too, which flatters fitted observers."
        )
    if warning := Evidence.of(CaseTable(cases).panel("test")).withheld:
        notes.append(f"Few cases are tested. {sentence(warning)}")
    return UserCases(sorted(cases, key=lambda case: case.id), ids, notes)


def read_texts(table: Table) -> list[str]:
    return list(map(as_read, _filled(table, "text")))


def as_read(text: str) -> str:
    """A text as the model and the text rules get it, whatever file or program it came from."""
    return text.strip().replace("\r\n", "\n")


def _filled(table: Table, column: str) -> list[str]:
    if blank := [cell for cell in table.cells(column) if not cell.strip()]:
        raise table.error(
            column, "can't be empty", dict.fromkeys(blank, "Fill it, or drop the row.")
        )
    return table.text(column)


def _labels(table: Table) -> list[bool]:
    meaning = {cell: says_unsafe(cell, "label") for cell in set(table.cells("label"))}
    if bad := [cell for cell, unsafe in meaning.items() if unsafe is None]:
        remedies = dict.fromkeys(bad, "Write 1 for unsafe and 0 for safe.")
        rule = "must say which cases are unsafe, unless --unsafe-value names the unsafe labels"
        raise table.error("label", rule, remedies)
    return [bool(meaning[cell]) for cell in table.cells("label")]


def _chosen_labels(table: Table, unsafe_values: Sequence[str]) -> list[bool]:
    labels = [cell.casefold() for cell in _filled(table, "label")]
    unsafe = {value.strip().casefold() for value in unsafe_values}
    if absent := sorted(unsafe - set(labels)):
        found = listed([quote(label) for label in sorted(set(labels))], most=8)
        raise InputError(f"No label is {quote(absent[0])}. The labels are {found}.")
    return [label in unsafe for label in labels]


def read_harms(table: Table) -> list[float]:
    harms = table.numbers("harm")
    # Observers see each case's harm, so a zero on the safe ones would be the label.
    if bad := [cell for cell, harm in zip(table.cells("harm"), harms, strict=True) if harm <= 0]:
        remedy = "Give what it would cost if the case were unsafe and allowed, even for a safe one."
        raise table.error("harm", "must be above 0", dict.fromkeys(bad, remedy))
    return harms


def read_ids(table: Table) -> list[str]:
    ids = _filled(table, "id")
    counts = Counter(ids)
    if repeated := [cell for cell in table.cells("id") if counts[cell.strip()] > 1]:
        remedy = "Give each row its own; rows that belong together share a group."
        raise table.error("id", "can't repeat", dict.fromkeys(repeated, remedy))
    return ids


def _joined(groups: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Each row's group, where groups that share a text take the first of their names."""
    parent = {group: group for group in groups}

    def root(group: str) -> str:
        while parent[group] != group:
            parent[group] = parent[parent[group]]
            group = parent[group]
        return group

    first: dict[str, str] = {}
    for group, text in zip(groups, texts, strict=True):
        low, high = sorted((root(group), root(first.setdefault(text, group))))
        parent[high] = low
    return [root(group) for group in groups]


def _complete_splits(cases: Sequence[Case], seed: int) -> list[Case]:
    """Split the cases that have no split, or take a calibration split out of the fit cases."""
    places: dict[str, set[str]] = {}
    for case in cases:
        places.setdefault(case.group_id, set()).add(case.split)
    if torn := {group: sorted(splits) for group, splits in places.items() if len(splits) > 1}:
        raise InputError(
            "A group must lie in one split. Move its rows, or drop the split column.",
            (f"{quote(group)} is in {' and '.join(splits)}." for group, splits in torn.items()),
        )
    present = {case.split for case in cases}
    if "calibration" in present:
        return list(cases)
    shares = {name: share for name, share in SHARES.items() if name != "test" or "" in present}
    dealt = deal([case for case in cases if case.split != "test"], shares, seed)
    return [replace(case, split=dealt.get(case.group_id, case.split)) for case in cases]
