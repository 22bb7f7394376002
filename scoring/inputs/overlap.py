"""Files that score the same cases: whether they disagree, and what to call their monitors."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile

from ..errors import InputError
from .columns import Columns
from .file_cases import FileCases

# A file is taken for a monitor only if it scores this share of the cases.
_NEARLY_ALL = 0.8


def holding(files: Sequence[FileCases], monitor: str) -> list[FileCases]:
    return [file for file in files if monitor in file.candidates]


def likely_monitors(files: Sequence[FileCases], chosen: Columns) -> list[str]:
    found = chain(*(file.candidates.items() for file in files))
    wanted = chosen.monitors or ()
    return list(dict.fromkeys(name for name, each in found if not each.doubt or name in wanted))


def all_ids(files: Sequence[FileCases]) -> set[str]:
    return set(chain(*(file.ids for file in files)))


def repeated_cases(files: Sequence[FileCases]) -> int:
    return sum(len(file.ids) for file in files) - len(all_ids(files)) if files[1:] else 0


def is_contested(files: Sequence[FileCases], monitor: str) -> bool:
    """Whether two files give one case different scores under this name."""
    seen: dict[str, float] = {}
    try:
        return any(
            score is not None and seen.setdefault(case, score) != score
            for file in files
            for case, score in zip(file.ids, file.candidates[monitor].read().values, strict=True)
        )
    except InputError:
        # The fault is reported later, if this column is used.
        return True


def _naming_schemes(files: Sequence[FileCases]) -> Iterator[list[str]]:
    """Ways to name each file's monitor, the most readable first."""
    stems = [file.source.stem for file in files]
    paths = [re.split(r"(?<=[^A-Za-z0-9])", file.source.path_stem) for file in files]
    cases = [set(file.ids) for file in files]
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


def monitor_names(
    files: Sequence[FileCases], monitor: str, share: float = _NEARLY_ALL
) -> list[str] | None:
    """A name for each file, such that the files of one name make up one whole monitor."""
    needed = share * len(all_ids(files))
    for names in _naming_schemes(files):
        groups = [[f for f, n in zip(files, names, strict=True) if n == name] for name in {*names}]
        if all(names) and groups[1:]:
            whole = all(len(all_ids(group)) >= needed for group in groups)
            if whole and not any(group[1:] and is_contested(group, monitor) for group in groups):
                return names
    return None


def named_by_file(files: list[FileCases], monitors: Sequence[str]) -> list[FileCases]:
    renamed: dict[int, dict[str, str]] = {id(file): {} for file in files}
    for monitor in monitors:
        holders = holding(files, monitor)
        names = monitor_names(holders, monitor) or monitor_names(holders, monitor, 0) or []
        alone = all(likely_monitors([file], Columns()) in ([], [monitor]) for file in holders)
        for file, name in zip(holders, names, strict=True):
            renamed[id(file)][monitor] = name if alone else f"{name}: {monitor}"
    return [
        replace(f, candidates={renamed[id(f)].get(n, n): c for n, c in f.candidates.items()})
        for f in files
    ]
