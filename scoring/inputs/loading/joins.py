"""Several files' cases as one set, matched by their IDs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from ...tables.column import Column
from ..columns import Columns
from ..counting import Fact, Floats, as_fact, as_numbers
from ..questions import FILES_ARE, choice, question, say
from .rows import FileCases, are_in_order
from .scores import Scores, with_confidence


@dataclass(frozen=True)
class Joined:
    """`replacing` is whether a later file's values replace an earlier one's, or must agree."""

    files: Sequence[FileCases]
    facts: Mapping[str, Fact]
    size: int
    replacing: bool = False

    def ids(self) -> Column:
        if len(self.files) == 1:
            return self.files[0].ids or _row_names(self.files[0])
        return Column.joined(file.ids or () for file in self.files).levels()

    def copied_texts(self, columns: Columns) -> Column | None:
        """The texts, if some cases share one. One for all, or one of a step, tells nothing."""
        of_steps = columns.combine and any(f.size < len(f.source.table) for f in self.files)
        if "text" not in self.facts or of_steps:
            return None
        texts = Column.of(self.facts["text"])
        if not 1 < len(texts.levels()) < len(texts):
            return None
        counts = zip(texts.levels(), np.bincount(texts.codes()), strict=True)
        return texts if any(text and copies > 1 for text, copies in counts) else None

    def read(self, monitor: str, parts: tuple[str, str] | None = None) -> Scores:
        """`parts` are the verdict and the confidence that the monitor is made of, if it is."""
        if parts:
            return with_confidence(self.read(parts[0]), self.read(parts[1]), parts)
        if len(self.files) == 1:
            return self.files[0].read(monitor)
        read = {file: file.read(monitor) for file in holding(self.files, monitor)}
        values = gather({file: each.values for file, each in read.items()}, "score", self.replacing)
        notices = list(chain(*(each.notices for each in read.values())))
        once = tuple(notice for at, notice in enumerate(notices) if notice not in notices[:at])
        return Scores(np.asarray(values), once, any(each.numerators for each in read.values()))


def join(files: Sequence[FileCases], relation: str, ids_by_file: bool) -> Joined:
    if len(files) == 1:
        return Joined(files, files[0].facts, files[0].size)
    files = with_ids(files, relation)
    if ids_by_file:
        files = [replace(f, ids=Column.of(f"{c} ({f.name})" for c in f.ids or ())) for f in files]
    files, replacing = placed(files), relation == "retries"
    roles = dict.fromkeys(chain(*(file.facts for file in files)))
    facts = {role: gather(facts_of(files, role), role, replacing) for role in roles}
    _check_overlap(files)
    return Joined(files, facts, files[0].total, replacing)


def facts_of(files: Sequence[FileCases], role: str) -> dict[FileCases, Fact]:
    return {file: file.facts[role] for file in files if role in file.facts}


def holding(files: Sequence[FileCases], monitor: str) -> list[FileCases]:
    return [file for file in files if monitor in file.spec.monitors]


def case_count(files: Sequence[FileCases]) -> int:
    """How many different cases some files hold, once they are `placed`."""
    return int(np.count_nonzero(np.bincount(np.concatenate([file.places for file in files]))))


def same_cases(files: Sequence[FileCases]) -> dict[str, list[FileCases]]:
    """The files that could hold the same cases: all of them, or those of each class."""
    classes = [set(np.unique(file.facts.get("label", ())).tolist()) for file in files]
    by_class = {
        f"{name} ": [file for file, own in zip(files, classes, strict=True) if own == {label}]
        for label, name in enumerate(("safe", "unsafe"))
    }
    sizes = set(map(len, by_class.values()))
    return by_class if sizes == {len(files) / 2} and len(files) > 2 else {"": list(files)}


def are_aligned(files: Sequence[FileCases]) -> bool:
    """Whether the rows could be the same cases in the same order."""
    return all(
        len({file.size for file in alike}) == 1 and are_in_order(facts_of(alike, "label").values())
        for alike in same_cases(files).values()
    )


def with_ids(files: Sequence[FileCases], relation: str) -> list[FileCases]:
    """A file without IDs names its rows: as more cases, or else as those of the other files."""
    if relation == "cases" or all(file.ids for file in files):
        return [replace(f, ids=f.ids or _row_names(f, f"{f.name}, ")) for f in files]
    if not are_aligned(files):
        raise question("not_in_order", options=["id"])
    ids: dict[FileCases, Column] = {}
    for prefix, alike in same_cases(files).items():
        shared = next((file.ids for file in alike if file.ids), None)
        ids |= dict.fromkeys(alike, shared or _row_names(alike[0], prefix))
    return [replace(file, ids=file.ids or ids[file]) for file in files]


def placed(files: Sequence[FileCases]) -> list[FileCases]:
    codes = Column.joined(file.ids or () for file in files).codes()
    parts = np.split(codes, np.cumsum([file.size for file in files])[:-1])
    total = int(codes.max()) + 1
    return [replace(f, places=part, total=total) for f, part in zip(files, parts, strict=True)]


def gather(given: Mapping[FileCases, Fact], what: str, replacing: bool = False) -> Fact:
    """A value for each case. Files must agree, unless the later replaces the earlier."""
    parts, names = as_numbers(list(given.values()))
    found: Floats = np.full(max((file.total for file in given), default=0), np.nan)

    def shown(value: float) -> Any:
        if names is not None:
            return names[int(value)]
        return bool(value) if what in ("label", "attempt") else float(value)

    for file, values in zip(given, parts, strict=True):
        earlier = found[file.places]
        differ = np.flatnonzero((earlier < values) | (earlier > values))
        if len(differ) and file.ids and not replacing:
            problems = []
            for row in differ[:5]:
                case, here, there = file.ids[row], shown(values[row]), shown(earlier[row])
                problems.append(say("case_differs", case=case, role=what, here=here, there=there))
            choices = [FILES_ARE["cases"]]
            # Replacing one file's labels by another's could put a prediction in the truth's place.
            if what != "label":
                choices.append(FILES_ARE["retries"])
            if names is not None:
                choices.append(choice("ignore", {what: ""}, role=what))
            raise question("files_disagree", choices, problems=problems, file=file.name)
        found[file.places] = np.where(np.isnan(values), earlier, values)
    return as_fact(found, names)


def _row_names(file: FileCases, prefix: str = "") -> Column:
    return Column.of(f"{prefix}row {row}" for row in file.source.table.row_numbers)


def _check_overlap(files: Sequence[FileCases]) -> None:
    """A file of scores that meets no labels is a mistake, and not a set of unlabelled cases."""
    labelled = list(facts_of(files, "label"))
    for file in files:
        if not labelled or file in labelled or file.ids is None:
            continue
        if case_count([*labelled, file]) == case_count(labelled) + file.size:
            own, other = file.ids[:2], min(min(each.ids or ()) for each in labelled)
            options = ["id", "label"]
            raise question("no_shared_id", options=options, file=file.name, own=own, other=other)
