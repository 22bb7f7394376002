"""Several files as one set of cases. They are more cases, more monitors, or retries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from typing import Any

from ..errors import quote
from ..tables.table import column_key
from ..words import counted
from .candidates import Candidate
from .columns import Columns
from .file_cases import Facts, FileCases
from .overlap import (
    all_ids,
    holding,
    is_contested,
    likely_monitors,
    monitor_names,
    named_by_file,
    repeated_cases,
)
from .questions import Choice, Notice, Question, some
from .score_columns import ScoreColumn

_CHOICES = {
    relation: Choice(text, {"files_are": relation})
    for relation, text in (
        ("monitors", "They are the same cases, and each file is another monitor"),
        ("cases", "They are different cases, scored by the same monitors"),
        ("retries", "A later file is a retry, and its scores replace the earlier ones"),
    )
}


@dataclass(frozen=True)
class Joined:
    """`files` have their IDs and their monitors' names as they are in the whole."""

    ids: Sequence[str]
    facts: Facts
    candidates: dict[str, Candidate]
    files: Sequence[FileCases]
    relation: str | None = None
    notices: tuple[Notice, ...] = ()


def join_files(files: list[FileCases], chosen: Columns, text: str | None) -> Joined:
    """`text` is the column of text, which could serve as an ID."""
    if len(files) == 1:
        ids = files[0].ids or _row_names(files[0])
        return Joined(ids, files[0].facts, files[0].candidates, files)
    files = _spelt_alike(files)
    relation, notices = chosen.files_are or None, []
    if not all(file.ids for file in files):
        relation = relation or _relation_without_ids(files, chosen, text)
        files = _given_ids(files, relation)
        if relation != "cases":
            notices.append(Notice("With no IDs to go by, the files' rows were matched in order."))
    elif not relation and not chosen.id:
        _check_texts(files, text)
    shared = [
        name for name in likely_monitors(files, chosen) if repeated_cases(holding(files, name))
    ]
    if shared and relation == "cases":
        files = [replace(f, ids=[f"{case} ({f.name})" for case in f.ids]) for f in files]
    elif shared:
        contested = [name for name in shared if is_contested(holding(files, name), name)]
        relation = relation or _relation(files, contested)
        if relation == "monitors":
            files = named_by_file(files, contested or shared)
        else:
            files.sort(key=lambda file: file.source.attempt)
        notices.append(_account(files, relation, contested or shared))
    ids = list(dict.fromkeys(chain(*(file.ids for file in files))))
    gather = partial(_gather, ids, replacing=relation == "retries")
    facts: Facts = {
        role: gather([(file, file.facts[role]) for file in files if role in file.facts], role)
        for role in dict.fromkeys(chain(*(file.facts for file in files)))
    }
    candidates = {}
    for name in dict.fromkeys(chain(*(file.candidates for file in files))):
        holders = holding(files, name)
        best = min((file.candidates[name] for file in holders), key=lambda c: bool(c.doubt))
        candidates[name] = replace(best, read=cache(partial(_scores, gather, holders, name)))
    _check_overlap(files)
    return Joined(ids, facts, candidates, files, relation, tuple(notices))


def _row_names(file: FileCases, prefix: str = "") -> list[str]:
    return [f"{prefix}row {row}" for row in file.source.table.row_numbers]


def _spelt_alike(files: Sequence[FileCases]) -> list[FileCases]:
    """`Score` in one file is `score` in another."""
    spelt = {column_key(name): name for file in files[::-1] for name in file.candidates}
    return [
        replace(file, candidates={spelt[column_key(n)]: c for n, c in file.candidates.items()})
        if len(set(map(column_key, file.candidates))) == len(file.candidates)
        else file
        for file in files
    ]


def _aligned(files: Sequence[FileCases]) -> bool:
    """Whether the rows could be the same cases in the same order."""
    labels = {tuple(file.facts["label"]) for file in files if "label" in file.facts}
    return len({len(file.ids or file.source.table) for file in files}) == 1 and len(labels) <= 1


def _relation_without_ids(files: Sequence[FileCases], chosen: Columns, text: str | None) -> str:
    classes = [set(file.facts.get("label", (True, False))) for file in files]
    if sum(map(len, classes)) == len(set.union(*classes)):
        return "cases"
    aligned = _aligned(files)
    if aligned and all(len(holding(files, name)) == 1 for name in likely_monitors(files, chosen)):
        return "monitors"
    if chosen.id == "" and not aligned:
        return "cases"
    choices = [_CHOICES["monitors"]] * aligned + [_CHOICES["cases"]]
    if all(len(set(file.facts.get("text", ()))) == len(file.source.table) for file in files):
        choices.append(Choice("Rows with the same text are the same case", {"id": text}))
    without = [file.name for file in files if not file.ids]
    raise Question(
        f"{some(without)} {'have' if without[1:] else 'has'} no IDs to join the files by. "
        "Are they the same cases, or more cases?",
        choices,
        ["Their labels or lengths differ, so the same cases would need IDs."] * (not aligned),
        ["id"] + ["sheets"] * any("#" in f.name and f.source.table.sheet for f in files),
    )


def _given_ids(files: Sequence[FileCases], relation: str) -> list[FileCases]:
    if relation == "cases":
        return [replace(f, ids=f.ids or _row_names(f, f"{f.name}, ")) for f in files]
    if not _aligned(files):
        raise Question(
            "The files' labels or lengths differ, so their rows can't be matched in order. "
            "Give each file a column of IDs.",
            options=["id"],
        )
    ids = next((file.ids for file in files if file.ids), _row_names(files[0]))
    return [replace(file, ids=file.ids or ids) for file in files]


def _relation(files: Sequence[FileCases], contested: Sequence[str]) -> str:
    """What files are that score the same cases under one name. Asks unless something shows it."""
    if not contested:
        return "retries" if any(file.source.attempt != 1 for file in files) else ""
    holders = [file for file in files if not file.candidates.keys().isdisjoint(contested)]
    if all(_are_retries(holding(files, name), name) for name in contested):
        return "retries"
    for role in ("label", "text"):
        _gather([], [(f, f.facts[role]) for f in files if role in f.facts], role, replacing=False)
    in_doubt = len({file.source.attempt for file in holders}) > 1 or _are_other_runs(holders)
    if not in_doubt and all(monitor_names(holding(files, name), name) for name in contested):
        return "monitors"
    raise Question(
        f"{some(file.name for file in holders)} give different scores under {some(contested)} to "
        f"some of the same IDs. What are these files?",
        _CHOICES.values(),
    )


def _are_retries(files: Sequence[FileCases], monitor: str) -> bool:
    """Whether scores differ only between one attempt at a run and a later attempt at it."""
    last = {f.source.run: f.source.attempt for f in sorted(files, key=lambda f: f.source.attempt)}
    return not is_contested([f for f in files if f.source.attempt == last[f.source.run]], monitor)


def _are_other_runs(files: Sequence[FileCases]) -> bool:
    """Logs of different models may be more runs of the same problems, or each a monitor."""
    logs = [file.source.log for file in files if file.source.log]
    return len({log.model for log in logs}) > 1


def _account(files: Sequence[FileCases], relation: str | None, monitors: Sequence[str]) -> Notice:
    others = tuple(choice for name, choice in _CHOICES.items() if name != (relation or "retries"))
    if relation == "monitors":
        text = f"Several files score the same cases under {some(monitors)}"
        return Notice(f"{text}, so each was taken for another monitor.", others)
    again = max(repeated_cases(holding(files, name)) for name in monitors)
    kept = "with its latest score" if relation else "since its scores agree"
    text = f"{counted(again, 'row')} repeated a case from another file, as a retry does."
    return Notice(f"{text} Each case counts once, {kept}.", others)


def _gather(
    ids: Sequence[str], given: Sequence[tuple[FileCases, Sequence[Any]]], what: str, replacing: bool
) -> list[Any]:
    """A value for each ID, or None. Files must agree, unless the later replaces the earlier."""
    values: dict[str, Any] = {}
    for file, column in given:
        found = {c: v for c, v in zip(file.ids, column, strict=True) if v not in (None, "")}
        if not replacing and (
            problems := [
                f"{quote(case)} has the {what} {quote(value)} here and {quote(values[case])} there."
                for case, value in found.items()
                if values.get(case, value) != value
            ]
        ):
            # Replacing one file's labels by another's could put a prediction in the truth's place.
            choices = [_CHOICES["cases"]] + [_CHOICES["retries"]] * (what != "label")
            choices += [Choice(f"Ignore the {what}", {what: ""})] * (
                what in ("text", "slice", "group")
            )
            raise Question(
                f"{file.name} disagrees with an earlier file. Rows with the same ID are the same "
                "case: correct them, rename a column that means something else, or say what the "
                "files are.",
                choices,
                problems[:5],
            )
        values |= found
    return list(map(values.get, ids))


def _scores(
    gather: Callable[..., list[Any]], files: Sequence[FileCases], monitor: str
) -> ScoreColumn:
    read = [file.candidates[monitor].read() for file in files]
    values = gather([(file, each.values) for file, each in zip(files, read, strict=True)], "score")
    notices = {notice.text: notice for each in read for notice in each.notices}
    return ScoreColumn(values, tuple(notices.values()), any(each.numerators for each in read))


def _check_texts(files: Sequence[FileCases], text: str | None) -> None:
    """Each call to a service gets a new ID, so different IDs need not be different cases."""
    tables = [f for f in files if not f.source.log and {"text", "label"} <= f.facts.keys()]
    cases = [set(zip(f.facts["text"], f.facts["label"], strict=True)) for f in tables]
    distinct = all(len({*f.facts["text"]}) == len(f.ids) > 1 for f in tables)
    if distinct and tables[1:] and not repeated_cases(tables):
        repeats = sum(map(len, cases)) - len(set.union(*cases))
        if 2 * repeats > min(map(len, cases)):
            raise Question(
                f"{some(file.name for file in tables)} have different IDs, but the same texts. "
                "Are they the same cases, or more cases?",
                [
                    Choice("Rows with the same text are the same case", {"id": text}),
                    _CHOICES["cases"],
                ],
            )


def _check_overlap(files: Sequence[FileCases]) -> None:
    """A file of scores that meets no labels is a mistake, and not a set of unlabelled cases."""
    labelled = all_ids([file for file in files if "label" in file.facts])
    for file in files:
        if labelled and labelled.isdisjoint(file.ids):
            raise Question(
                f"{file.name} has no labels, and shares no ID with a file that has. If it has "
                "labels, name their column as the others do. Its IDs start "
                f"{some(file.ids[:2])}, and theirs include {quote(min(labelled))}.",
                options=["id", "label"],
            )
