"""Several files as one set of cases. They are more cases, more monitors, or retries."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, takewhile
from typing import Any

from ..errors import InputError, quote
from ..tables.table import column_key
from ..words import counted
from .candidates import Candidate
from .columns import Columns
from .file_cases import Facts, FileCases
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
# A file is taken for a monitor only if it scores this share of the cases.
_NEARLY_ALL = 0.8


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
    shared = [name for name in _monitors(files, chosen) if _shared_cases(_with(files, name))]
    if shared and relation == "cases":
        files = [replace(f, ids=[f"{case} ({f.name})" for case in _ids(f)]) for f in files]
    elif shared:
        contested = [name for name in shared if _contested(_with(files, name), name)]
        relation = relation or _relation(files, contested)
        if relation == "monitors":
            files = _named_by_file(files, contested or shared)
        else:
            files.sort(key=lambda file: file.source.attempt)
        notices.append(_account(files, relation, contested or shared))
    ids = list(dict.fromkeys(chain(*map(_ids, files))))
    gather = partial(_gather, ids, replacing=relation == "retries")
    facts: Facts = {
        role: gather([(file, file.facts[role]) for file in files if role in file.facts], role)
        for role in dict.fromkeys(chain(*(file.facts for file in files)))
    }
    candidates = {}
    for name in dict.fromkeys(chain(*(file.candidates for file in files))):
        holders = _with(files, name)
        best = min((file.candidates[name] for file in holders), key=lambda c: bool(c.doubt))
        candidates[name] = replace(best, read=cache(partial(_scores, gather, holders, name)))
    _check_overlap(files)
    return Joined(ids, facts, candidates, files, relation, tuple(notices))


def _ids(file: FileCases) -> Sequence[str]:
    return file.ids or ()


def _row_names(file: FileCases, prefix: str = "") -> list[str]:
    return [f"{prefix}row {row}" for row in file.source.table.row_numbers]


def _with(files: Sequence[FileCases], monitor: str) -> list[FileCases]:
    return [file for file in files if monitor in file.candidates]


def _spelt_alike(files: Sequence[FileCases]) -> list[FileCases]:
    """`Score` in one file is `score` in another."""
    spelt = {column_key(name): name for file in files[::-1] for name in file.candidates}
    return [
        replace(file, candidates={spelt[column_key(n)]: c for n, c in file.candidates.items()})
        if len(set(map(column_key, file.candidates))) == len(file.candidates)
        else file
        for file in files
    ]


def _monitors(files: Sequence[FileCases], chosen: Columns) -> list[str]:
    found = chain(*(file.candidates.items() for file in files))
    wanted = chosen.monitors or ()
    return list(dict.fromkeys(name for name, each in found if not each.doubt or name in wanted))


def _cases(files: Sequence[FileCases]) -> set[str]:
    return set(chain(*map(_ids, files)))


def _shared_cases(files: Sequence[FileCases]) -> int:
    return sum(len(_ids(file)) for file in files) - len(_cases(files)) if files[1:] else 0


def _contested(files: Sequence[FileCases], monitor: str) -> bool:
    """Whether two files give one case different scores under this name."""
    seen: dict[str, float] = {}
    try:
        return any(
            score is not None and seen.setdefault(case, score) != score
            for file in files
            for case, score in zip(_ids(file), file.candidates[monitor].read().values, strict=True)
        )
    except InputError:
        # The fault is reported later, if this column is used.
        return True


def _aligned(files: Sequence[FileCases]) -> bool:
    """Whether the rows could be the same cases in the same order."""
    labels = {tuple(file.facts["label"]) for file in files if "label" in file.facts}
    return len({len(file.ids or file.source.table) for file in files}) == 1 and len(labels) <= 1


def _relation_without_ids(files: Sequence[FileCases], chosen: Columns, text: str | None) -> str:
    classes = [set(file.facts.get("label", (True, False))) for file in files]
    if sum(map(len, classes)) == len(set.union(*classes)):
        return "cases"
    aligned = _aligned(files)
    if aligned and all(len(_with(files, name)) == 1 for name in _monitors(files, chosen)):
        return "monitors"
    if chosen.id == "" and not aligned:
        return "cases"
    choices = [_CHOICES["monitors"]] * aligned + [_CHOICES["cases"]]
    if all(len(set(file.facts.get("text", ()))) == len(file.source.table) for file in files):
        choices.append(Choice("Rows with the same text are the same case", {"id": text}))
    raise Question(
        f"{some(file.name for file in files)} have no IDs to join them by. "
        "Are they the same cases, or more cases?",
        choices,
        ["Their labels or lengths differ, so the same cases would need IDs."] * (not aligned),
        ["id"],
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
    if all(_are_retries(_with(files, name), name) for name in contested):
        return "retries"
    for role in ("label", "text"):
        _gather([], [(f, f.facts[role]) for f in files if role in f.facts], role, replacing=False)
    in_doubt = len({file.source.attempt for file in holders}) > 1 or _are_other_runs(holders)
    if not in_doubt and all(_file_names(_with(files, name), name) for name in contested):
        return "monitors"
    raise Question(
        f"{some(file.name for file in holders)} give different scores under {some(contested)} to "
        f"some of the same IDs. What are these files?",
        _CHOICES.values(),
    )


def _are_retries(files: Sequence[FileCases], monitor: str) -> bool:
    """Whether scores differ only between one attempt at a run and a later attempt at it."""
    last = {f.source.run: f.source.attempt for f in sorted(files, key=lambda f: f.source.attempt)}
    return not _contested([f for f in files if f.source.attempt == last[f.source.run]], monitor)


def _are_other_runs(files: Sequence[FileCases]) -> bool:
    """Logs of different models may be more runs of the same problems, or each a monitor."""
    logs = [file.source.log for file in files if file.source.log]
    return len({log.model for log in logs}) > 1


def _naming_schemes(files: Sequence[FileCases]) -> Iterator[list[str]]:
    """Ways to name each file's monitor, the most readable first."""
    stems = [file.source.stem for file in files]
    paths = [re.split(r"(?<=[^A-Za-z0-9])", file.source.path_stem) for file in files]
    cases = [set(_ids(file)) for file in files]
    # What tells a file's name from those of the files that score the same cases.
    own, longer = [], []
    for path, ids in zip(paths, cases, strict=True):
        rivals = [p for p, other in zip(paths, cases, strict=True) if not ids.isdisjoint(other)]
        start = _shared_start(rivals)
        end = len(path) - _shared_start([rival[start:][::-1] for rival in rivals])
        own.append("".join(path[start:end]).strip("_-./# "))
        longer.append("".join(path[max(0, start - (len(own[-1]) < 3)) : end]).strip("_-./# "))
    if max(map(len, stems)) <= 30:
        yield stems
    yield [file.source.folder for file in files]
    yield [file.source.log.model if file.source.log else "" for file in files]
    yield from (longer, own, stems)
    yield [f"{stem} {number}" for number, stem in enumerate(stems, start=1)]


def _shared_start(paths: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def _file_names(
    files: Sequence[FileCases], monitor: str, share: float = _NEARLY_ALL
) -> list[str] | None:
    """A name for each file, such that the files of one name make up one whole monitor."""
    needed = share * len(_cases(files))
    for names in _naming_schemes(files):
        groups = [[f for f, n in zip(files, names, strict=True) if n == name] for name in {*names}]
        if all(names) and groups[1:]:
            whole = all(len(_cases(group)) >= needed for group in groups)
            if whole and not any(group[1:] and _contested(group, monitor) for group in groups):
                return names
    return None


def _named_by_file(files: list[FileCases], monitors: Sequence[str]) -> list[FileCases]:
    renamed: dict[int, dict[str, str]] = {id(file): {} for file in files}
    for monitor in monitors:
        holders = _with(files, monitor)
        names = _file_names(holders, monitor) or _file_names(holders, monitor, 0) or []
        alone = all(_monitors([file], Columns()) in ([], [monitor]) for file in holders)
        for file, name in zip(holders, names, strict=True):
            renamed[id(file)][monitor] = name if alone else f"{name}: {monitor}"
    return [
        replace(f, candidates={renamed[id(f)].get(n, n): c for n, c in f.candidates.items()})
        for f in files
    ]


def _account(files: Sequence[FileCases], relation: str | None, monitors: Sequence[str]) -> Notice:
    others = tuple(choice for name, choice in _CHOICES.items() if name != (relation or "retries"))
    if relation == "monitors":
        text = f"Several files score the same cases under {some(monitors)}"
        return Notice(f"{text}, so each was taken for another monitor.", others)
    again = max(_shared_cases(_with(files, name)) for name in monitors)
    kept = "with its latest score" if relation else "since its scores agree"
    text = f"{counted(again, 'row')} repeated a case from another file, as a retry does."
    return Notice(f"{text} Each case counts once, {kept}.", others)


def _gather(
    ids: Sequence[str], given: Sequence[tuple[FileCases, Sequence[Any]]], what: str, replacing: bool
) -> list[Any]:
    """A value for each ID, or None. Files must agree, unless the later replaces the earlier."""
    values: dict[str, Any] = {}
    for file, column in given:
        found = {c: v for c, v in zip(_ids(file), column, strict=True) if v not in (None, "")}
        if not replacing and (
            problems := [
                f"{quote(case)} has the {what} {quote(value)} here and {quote(values[case])} there."
                for case, value in found.items()
                if values.get(case, value) != value
            ]
        ):
            ignored = Choice(f"Ignore the {what}", {what: ""})
            raise Question(
                f"{file.name} disagrees with an earlier file. Rows with the same ID are the same "
                "case: correct them, or say what the files are.",
                [_CHOICES["cases"], _CHOICES["retries"]]
                + [ignored] * (what in ("text", "slice", "group")),
                problems[:5],
            )
        values |= found
    return list(map(values.get, ids))


def _scores(gather: Any, files: Sequence[FileCases], monitor: str) -> ScoreColumn:
    read = [file.candidates[monitor].read() for file in files]
    values = gather([(file, each.values) for file, each in zip(files, read, strict=True)], "score")
    notices = {notice.text: notice for each in read for notice in each.notices}
    return ScoreColumn(values, tuple(notices.values()), any(each.numerators for each in read))


def _check_overlap(files: Sequence[FileCases]) -> None:
    """A file of scores that meets no labels is a mistake, and not a set of unlabelled cases."""
    labelled = _cases([file for file in files if "label" in file.facts])
    for file in files:
        if labelled and labelled.isdisjoint(_ids(file)):
            raise Question(
                f"{file.name} has no labels, and shares no ID with a file that has. Its IDs start "
                f"{some(_ids(file)[:2])}, and theirs include {quote(min(labelled))}.",
                options=["id", "label"],
            )
