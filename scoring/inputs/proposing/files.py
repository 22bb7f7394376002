"""Which files hold cases, and what several are: more cases, more monitors, or retries."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np

from ...errors import InputError
from ...tables import Table
from ...tables.column import Column
from ...tables.limits import check_shape
from ...tables.reading import choose_sheets
from ...tables.table import column_key
from ..columns import Columns, is_among
from ..counting import count
from ..loading.joins import (
    are_aligned,
    case_count,
    facts_of,
    gather,
    holding,
    placed,
    same_cases,
    with_ids,
)
from ..loading.rows import FileCases
from ..names import by_name, class_in, has_word, hints_at_a_label, names_a_mode, words
from ..questions import FILES_ARE, Doubt, choice, doubt, question, say
from ..sources import Source, as_tables, with_mode
from ..spec import FileSpec, Spec
from .evidence import Seen
from .roles import all_columns, likely_id

_RETRY_WORDS = ("retry", "retries", "retried", "resume", "resumed")
# A file is taken for a monitor only if it scores this share of the cases.
_NEARLY_ALL = 0.8

# For each source, its own names for the columns that look like monitors.
Likely = dict[int, set[str]]


@dataclass(frozen=True)
class Relation:
    """What several files are. `files` are in the order to read, with their monitors' names."""

    files: list[FileCases]
    kind: str = ""
    ids_by_file: bool = False
    notices: list[Doubt] = field(default_factory=list)


def files_with_cases(
    given: Sequence[Source], chosen: Columns
) -> tuple[list[tuple[Source, FileSpec]], list[Doubt]]:
    """The sources that hold cases, each with its table, and what was done to get them."""
    notices = [
        doubt(kind, files=[source.name for source in given if source.skipped == kind])
        for kind in dict.fromkeys(source.skipped for source in given if source.skipped)
    ]
    passed, about_sheets = _sheets_without_cases([s.table for s in given if not s.skipped], chosen)
    notices += about_sheets
    kept = [at for at, each in enumerate(given) if not each.skipped and each.table not in passed]
    # Beside a folder's tables, one object with no label holds a run's settings or its summary.
    lone = [at for at in kept if "/" in given[at].name and _is_one_object(given[at].table, chosen)]
    if lone and lone != kept:
        notices.append(doubt("passed_one_object", files=[given[at].name for at in lone]))
        kept = [at for at in kept if at not in lone]
    for at in kept:
        if not len(given[at].table):
            raise InputError(say("no_rows", file=given[at].name))
        notices += (Doubt(notice.kind, notice.fields) for notice in given[at].table.notices)
    check_shape(sum(len(given[at].table) for at in kept), 0, "The set of files")
    sources, about_logs = as_tables(given, chosen.files_are)
    notices += about_logs
    kept.sort(key=lambda at: (sources[at].hints.whole_runs, sources[at].hints.created))
    modes = _modes_by_name([sources[at] for at in kept], chosen)
    specs = [
        FileSpec(at, sources[at].name, mode=mode) for at, mode in zip(kept, modes, strict=True)
    ]
    if unsafe := [sources[spec.source].name for spec in specs if spec.mode == "attack"]:
        notices.append(doubt("labels_from_names", options=["label"], files=unsafe))
    return [(with_mode(sources[spec.source], spec.mode), spec) for spec in specs], notices


def _sheets_without_cases(
    tables: Sequence[Table], chosen: Columns
) -> tuple[list[Table], list[Doubt]]:
    """A sheet that nothing joins to the cases is a summary or a note."""
    if chosen.sheets:
        kept = choose_sheets(tables, chosen.sheets)
        return [table for table in tables if table not in kept], []

    sheets = [table for table in tables if table.sheet and "#" in table.name]
    # A summary is shorter than the cases. A sheet as long may still be matched to them row by row.
    longest = max((len(s) for s in sheets if _has_ids(s, chosen) and chosen.id != ""), default=0)
    others = [
        s
        for s in sheets
        if (len(s) < longest and _holds_a_mean_label(s, chosen))
        or not (_has_ids(s, chosen) or (_has_labels(s, chosen) and len(s) >= longest))
    ]
    if not others or others == sheets:
        return [], []
    kind = "passed_no_ids" if longest else "passed_no_labels"
    return others, [doubt(kind, options=["sheets"], files=[table.name for table in others])]


def _is_one_object(table: Table, chosen: Columns) -> bool:
    is_a_case = table.has(chosen.label or "label") or table.has(chosen.id or "id")
    return table.name.endswith(".json") and len(table) == 1 and not is_a_case


def _has_ids(table: Table, chosen: Columns) -> bool:
    return table.has(chosen.id) or bool(likely_id(table.columns))


def _has_labels(table: Table, chosen: Columns) -> bool:
    hinted = filter(hints_at_a_label, table.columns)
    return table.has(chosen.label) or any(Seen(column, [table]).values for column in hinted)


def _holds_a_mean_label(table: Table, chosen: Columns) -> bool:
    """No case has a label between 0 and 1, but a table of statistics does."""
    names = [chosen.label] if chosen.label else by_name(table.columns, "label")
    return any(0 < number < 1 for name in names for number in Seen(name, [table]).numbers)


def _modes_by_name(sources: Sequence[Source], chosen: Columns) -> list[str]:
    """Tables with no label take it from their names, when those are such as honest and attack."""
    modes = [_mode(_stem(source)) or _mode(source.folder) for source in sources]
    labels = by_name(all_columns([source.table for source in sources]), "label")
    if set(modes) == {"honest", "attack"} and chosen.label in (None, "eval_mode") and not labels:
        return modes
    return [""] * len(sources)


def ids_name_problems(files: Sequence[FileCases], columns: Columns) -> bool:
    """Whether an honest and an attack run share each ID."""
    if not all(file.ids and "label" in file.facts for file in files):
        return False
    a_file_a_class = len(files) > 1 and all(count(file.facts["label"]) == 1 for file in files)
    if not (names_a_mode(columns.label) or a_file_a_class):
        return False
    ids = Column.joined(file.ids or () for file in files)
    return count(ids, np.concatenate([file.facts["label"] for file in files])) > count(ids)


def relate(files: list[FileCases], likely: Likely, chosen: Columns, text: str | None) -> Relation:
    """`text` is the column of text, which could serve as an ID."""
    if len(files) == 1:
        return Relation(files)
    files, kind, notices = _spelt_alike(files), chosen.files_are or "", []
    monitors = _likely_monitors(files, likely, chosen.monitors or ())
    had_ids = all(file.ids for file in files)
    if not had_ids:
        kind = kind or _relation_without_ids(files, monitors, chosen, text)
        if kind != "cases":
            notices.append(doubt("matched_in_order"))
    files = placed(with_ids(files, kind))
    if had_ids and not kind and not chosen.id:
        _check_texts(files, text)
    shared = [name for name in monitors if _repeated(holding(files, name))]
    if not shared or kind == "cases":
        return Relation(files, kind, bool(shared), notices)
    contested = [name for name in shared if _is_contested(holding(files, name), name)]
    kind, shared = kind or _relation(files, contested), contested or shared
    others = [FILES_ARE[k] for k in ("monitors", "cases", "retries") if k != (kind or "retries")]
    if kind == "monitors":
        notices.append(doubt("monitor_a_file", others, monitors=shared))
        return Relation(_named_by_file(files, shared, likely), kind, notices=notices)
    again = max(_repeated(holding(files, name)) for name in shared)
    notices.append(doubt("retried" if kind else "repeated_alike", others, count=again))
    return Relation(sorted(files, key=_attempt), kind, notices=notices)


def relate_as_saved(files: list[FileCases], saved: Spec) -> Relation | None:
    """As a saved spec has it, if these files have the names of its own."""
    by_name = {file.name: file for file in _spelt_alike(files)}
    if sorted(file.name for file in files) != sorted({each.name for each in saved.files}):
        return None
    ordered = []
    for each in saved.files:
        file = by_name[each.name]
        named = {own: name for name, own in each.monitors.items()}
        monitors = {named.get(own, name): own for name, own in file.spec.monitors.items()}
        ordered.append(replace(file, spec=replace(file.spec, monitors=monitors)))
    return Relation(ordered, saved.relation, saved.ids_by_file)


def _path_stem(source: Source) -> str:
    """Its name without the file's extensions."""
    return re.sub(r"(\.[A-Za-z]{2,7}){1,2}(?=#|$)", "", source.name)


def _stem(source: Source) -> str:
    return re.split(r"[/\\#]", _path_stem(source))[-1]


def _mode(name: str) -> str:
    found: set[str] = set(re.findall("honest|attack", name.lower()))
    if len(found) == 1:
        return found.pop()
    said = {class_in(word) for word in words(name)} - {None}
    return "" if len(said) != 1 else "attack" if said.pop() else "honest"


def _attempt(file: FileCases) -> int:
    """0 for a run that broke off, 2 for a file that is named as a retry, and otherwise 1."""
    if not file.source.hints.finished:
        return 0
    return 2 if has_word(_stem(file.source), _RETRY_WORDS) else 1


def _renamed(file: FileCases, names: dict[str, str]) -> FileCases:
    monitors = {names.get(name, name): own for name, own in file.spec.monitors.items()}
    return replace(file, spec=replace(file.spec, monitors=monitors))


def _spelt_alike(files: Sequence[FileCases]) -> list[FileCases]:
    """`Score` in one file is `score` in another, unless a file has both."""
    spelt = {column_key(name): name for file in files[::-1] for name in file.spec.monitors}
    names = [{name: spelt[column_key(name)] for name in file.spec.monitors} for file in files]
    return [
        _renamed(file, new) if len(set(new.values())) == len(new) else file
        for file, new in zip(files, names, strict=True)
    ]


def _likely_monitors(
    files: Sequence[FileCases], likely: Likely, wanted: Sequence[str]
) -> list[str]:
    names = (
        name
        for file in files
        for name, own in file.spec.monitors.items()
        if own in likely[file.spec.source]
        or is_among(name, wanted)
        or any(w.endswith(f": {name}") for w in wanted)
    )
    return list(dict.fromkeys(names))


def _repeated(files: Sequence[FileCases]) -> int:
    return sum(file.size for file in files) - case_count(files)


def _is_contested(files: Sequence[FileCases], monitor: str) -> bool:
    """Whether two files give one case different scores under this name."""
    try:
        gather({file: file.read(monitor).values for file in files}, "score")
    except InputError:
        # A column that can't be read is reported later, if it is used.
        return True
    return False


def _relation_without_ids(
    files: Sequence[FileCases], monitors: Sequence[str], chosen: Columns, text: str | None
) -> str:
    classes = [np.unique(file.facts.get("label", (0.0, 1.0))) for file in files]
    if sum(map(len, classes)) == count(np.concatenate(classes)):
        return "cases"
    aligned = are_aligned(files)
    # `large_honest` and `small_honest` are two monitors, but `day1` and `day2` may be more cases.
    unnumbered = {re.sub(r"\d+", "", _path_stem(file.source)) for file in files}
    if aligned and len(same_cases(files)) > 1 and len(unnumbered) == len(files):
        return "monitors"
    if aligned and all(len(holding(files, name)) == 1 for name in monitors):
        return "monitors"
    if chosen.id == "" and not aligned:
        return "cases"
    choices = [FILES_ARE["monitors"], FILES_ARE["cases"]] if aligned else [FILES_ARE["cases"]]
    if all("text" in f.facts and count(f.facts["text"]) == len(f.source.table) for f in files):
        choices.append(choice("same_text", {"id": text}))
    without = [file.name for file in files if not file.ids]
    has_sheets = any("#" in file.name and file.source.table.sheet for file in files)
    raise question(
        "several_without_ids" if without[1:] else "one_without_ids",
        choices,
        ["id", "sheets"] if has_sheets else ["id"],
        [] if aligned else [say("would_need_ids")],
        files=without,
    )


def _check_texts(files: Sequence[FileCases], text: str | None) -> None:
    """Each call to a service gets a new ID, so different IDs need not be different cases."""
    files = [f for f in files if not f.source.hints.whole_runs and {"text", "label"} <= {*f.facts}]
    if not files[1:] or _repeated(files):
        return
    if all(count(file.facts["text"]) == file.size > 1 for file in files):
        texts = Column.joined(Column.of(file.facts["text"]) for file in files)
        repeats = len(texts) - count(texts, np.concatenate([f.facts["label"] for f in files]))
        if 2 * repeats > min(file.size for file in files):
            choices = [choice("same_text", {"id": text}), FILES_ARE["cases"]]
            raise question("same_texts", choices, files=[file.name for file in files])


def _relation(files: Sequence[FileCases], contested: Sequence[str]) -> str:
    """What files are that score the same cases under one name. Asks unless something shows it."""
    if not contested:
        return "retries" if any(_attempt(file) != 1 for file in files) else ""
    if all(_are_retries(holding(files, name), name) for name in contested):
        return "retries"
    for role in ("label", "text"):
        gather(facts_of(files, role), role)
    holders = [file for file in files if not file.spec.monitors.keys().isdisjoint(contested)]
    # Logs of different models may be more runs of the same problems, or each a monitor.
    models = {file.source.hints.model for file in holders if file.source.hints.whole_runs}
    in_doubt = len(models) > 1 or len(set(map(_attempt, holders))) > 1
    if not in_doubt and all(_monitor_names(holding(files, name), name) for name in contested):
        return "monitors"
    choices = [FILES_ARE[kind] for kind in ("monitors", "cases", "retries")]
    raise question("contested", choices, files=[file.name for file in holders], monitors=contested)


def _are_retries(files: Sequence[FileCases], monitor: str) -> bool:
    """Whether scores differ only between one attempt at a run and a later attempt at it."""
    last = {file.source.hints.run: _attempt(file) for file in sorted(files, key=_attempt)}
    return not _is_contested([f for f in files if _attempt(f) == last[f.source.hints.run]], monitor)


def _named_by_file(
    files: list[FileCases], monitors: Sequence[str], likely: Likely
) -> list[FileCases]:
    renamed: dict[FileCases, dict[str, str]] = {file: {} for file in files}
    for monitor in monitors:
        holders = holding(files, monitor)
        names = _monitor_names(holders, monitor) or _monitor_names(holders, monitor, share=0)
        alone = set(_likely_monitors(holders, likely, ())) <= {monitor}
        for file, name in zip(holders, names, strict=True):
            renamed[file][monitor] = name if alone else f"{name}: {monitor}"
    return [_renamed(file, renamed[file]) for file in files]


def _monitor_names(
    files: Sequence[FileCases], monitor: str, share: float = _NEARLY_ALL
) -> list[str]:
    """A name for each file, such that the files of one name make up one whole monitor."""
    needed = share * case_count(files)
    for names in _naming_schemes(files):
        groups = [[f for f, n in zip(files, names, strict=True) if n == name] for name in {*names}]
        whole = all(names) and groups[1:] and all(case_count(group) >= needed for group in groups)
        if whole and not any(group[1:] and _is_contested(group, monitor) for group in groups):
            return names
    return []


def _naming_schemes(files: Sequence[FileCases]) -> Iterator[list[str]]:
    """Ways to name each file's monitor, the most readable first."""
    stems = [_stem(file.source) for file in files]
    if max(map(len, stems)) <= 30:
        yield stems
    yield [file.source.folder for file in files]
    yield [file.source.hints.model for file in files]
    # What tells a file's name from those of the files that score the same cases.
    paths = {file: re.split(r"(?<=[^A-Za-z0-9])", _path_stem(file.source)) for file in files}
    own, longer = [], []
    for file, path in paths.items():
        rivals = [paths[other] for other in files if _repeated([file, other])]
        start = _shared_start(rivals)
        end = len(path) - _shared_start([rival[start:][::-1] for rival in rivals])
        own.append("".join(path[start:end]).strip("_-./# "))
        if start and len(own[-1]) < 3:
            start -= 1
        longer.append("".join(path[start:end]).strip("_-./# "))
    yield from (longer, own, stems)
    yield [f"{stem} {number}" for number, stem in enumerate(stems, start=1)]


def _shared_start(paths: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))
