"""Cross-fitting: dealing groups into folds, and the table on which each fold is fitted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ...scoring.errors import InputError, quote
from ...scoring.storage.files import sha256
from ..ridge import Array
from .cases import Case, CaseTable

FOLDS = 5
MOST_FOLDS = 50
# A fold chooses its settings by cross-validation over this many parts of its own fit data.
INNER_PARTS = 5

Part = TypeVar("Part")


def deal(cases: Sequence[Case], shares: Mapping[Part, float], seed: int) -> dict[str, Part]:
    """Each group goes to the part that is furthest below its share of the unsafe cases; or of the
    safe ones, if the group has no other."""
    members: dict[str, list[Case]] = {}
    for case in cases:
        members.setdefault(case.group_id, []).append(case)
    held: Counter[tuple[Part, bool]] = Counter()
    dealt = {}
    for group in sorted(members, key=lambda name: sha256(f"{seed} {members[name][0].id}".encode())):
        inside = Counter(case.unsafe for case in members[group])
        filled = {part: held[part, True in inside] / share for part, share in shares.items()}
        part = min(filled, key=filled.__getitem__)
        held.update({(part, unsafe): count for unsafe, count in inside.items()})
        dealt[group] = part
    return dealt


def in_folds(
    cases: Sequence[Case], count: int = FOLDS, seed: int = 0, *, by_slice: bool = False
) -> list[Case]:
    """Every case as a test case, in one of at most `count` folds that keep groups whole.

    `by_slice` makes each slice a fold. Where groups span slices, the other slices would then have
    little left to fit on, so each slice is also cut into the `count` folds.
    """
    dealt = deal(cases, dict.fromkeys(range(count), 1), seed)
    if by_slice and len({(case.group_id, case.family_id) for case in cases}) == len(dealt):
        dealt = dict.fromkeys(dealt, 0)
    places = [(case.family_id if by_slice else "", dealt[case.group_id]) for case in cases]
    numbers = {place: number for number, place in enumerate(sorted(set(places)), 1)}
    if len(numbers) > MOST_FOLDS:
        raise InputError(
            f"This would take {len(numbers):,} fits, and the limit is {MOST_FOLDS}. "
            "Use fewer folds, or merge some slices."
        )
    return [
        replace(case, split="test", fold=numbers[place])
        for case, place in zip(cases, places, strict=True)
    ]


def fold_tables(table: CaseTable, seed: int = 0, *, by_slice: bool = False) -> list[CaseTable]:
    """For each fold, the same rows with that fold alone as the test split. A table that has no
    folds is fitted once, as it is."""
    if not table.folds:
        return [table]
    return [_fold_table(table, fold, seed, by_slice) for fold in range(1, table.folds + 1)]


def _fold_table(table: CaseTable, fold: int, seed: int, by_slice: bool) -> CaseTable:
    tested = [case for case in table.cases if case.fold == fold]
    groups = {case.group_id for case in tested}
    unseen = tested[0].family_id if by_slice else None

    def split(case: Case) -> str:
        if case.fold == fold:
            return "test"
        return "unused" if case.group_id in groups or case.family_id == unseen else "fit"

    cases = [replace(case, split=split(case), fold=0) for case in table.cases]
    fit = [case for case in cases if case.split == "fit"]
    for label, unsafe in (("unsafe", True), ("safe", False)):
        if (found := len({case.group_id for case in fit if case.unsafe == unsafe})) < 2:
            without = f"fold {fold}" if unseen is None else f"the slice {quote(unseen)}"
            raise InputError(
                f"Without {without}, the table has {found} {label} groups to fit on, and needs "
                "two. Give each class in three or more groups"
                + ("." if unseen is None else ", and in more than one slice.")
            )
    parts = deal(fit, dict.fromkeys(range(1, INNER_PARTS + 1), 1), seed)
    return CaseTable(cases, np.array([parts[c.group_id] if c.split == "fit" else 0 for c in cases]))


def pooled(tables: Sequence[CaseTable], values: Sequence[Array]) -> Array:
    """For each case, its row of the values of the fold that tests it."""
    joined = values[0].astype(float)
    for table, own in zip(tables[1:], values[1:], strict=True):
        tested = table.rows("test")
        joined[tested] = own[tested]
    return joined
