"""The cases to compare monitors on, gathered by ID from one table or several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from pathlib import PurePath
from typing import Any

from ..errors import InputError, quote
from ..safety.panel import Panel
from ..tables import Table
from ..tables.table import column_key
from .columns import Columns, all_columns, guess_columns
from .parts import MAX_MONITORS, Part, Scores, make_part, read_facts, read_ids


@dataclass(frozen=True)
class Cases:
    """Higher scores are riskier here, whichever way the files have them.

    Nothing is blocked in a comparison, so the panel's benign value is free to mark the honest
    cases: the safe ones that are not failed attacks.
    """

    ids: Sequence[str]
    panel: Panel
    scores: Mapping[str, Scores]
    texts: Sequence[str] | None
    columns: Columns
    candidates: tuple[str, ...]
    unused: tuple[str, ...]
    notes: tuple[str, ...]

    def score(self, monitor: str, case: int) -> float | None:
        """The score as the file has it."""
        score = self.scores[monitor][case]
        return -score if score is not None and monitor in self.columns.lower_is_riskier else score


def gather_cases(tables: Sequence[Table], chosen: Columns) -> Cases:
    columns = guess_columns(tables, chosen)
    parts = _distinct_monitors(_parts(tables, columns))
    ids = parts[0].ids if len(parts) == 1 else list(dict.fromkeys(chain(*(p.ids for p in parts))))
    facts = {
        role: _gather(ids, [(part, part.facts[role]) for part in parts if role in part.facts], role)
        for role in dict.fromkeys(chain(*(part.facts for part in parts)))
    }
    unsafe = facts["label"]
    _check_complete(ids, facts, columns)
    available = list(dict.fromkeys(chain(*(part.candidates for part in parts))))
    monitors = _chosen_monitors(parts, available, columns)
    flipped = (
        monitors if _means_all(columns, monitors) else _match(columns.lower_is_riskier, monitors)
    )
    scores = {}
    for name in monitors:
        read = [(part, part.candidates[name].read()) for part in parts if name in part.candidates]
        scores[name] = _gather(ids, read, "score")
        if name in flipped:
            scores[name] = [None if score is None else -score for score in scores[name]]
    harms = facts.get("harm", [1.0] * len(ids))
    attempts = facts.get("attempt")
    panel = Panel(
        unsafe=unsafe,
        severity=harms if len(parts) == 1 else [harm or 0.0 for harm in harms],
        benign_value=[float(not tried) for tried in attempts] if attempts else [1.0] * len(ids),
        groups=_groups(facts.get("group"), ids),
        families=[name or "(none)" for name in facts["slice"]] if "slice" in facts else None,
    )
    columns = replace(columns, monitors=tuple(monitors), lower_is_riskier=tuple(flipped))
    used = {*vars(columns).values(), *chain(*(_own_names(name) for name in monitors))}
    return Cases(
        ids,
        panel,
        scores,
        facts.get("text"),
        columns,
        candidates=tuple(available),
        unused=tuple(column for column in all_columns(tables) if column not in used),
        notes=tuple(note for table in tables for note in table.notes),
    )


def _parts(tables: Sequence[Table], columns: Columns) -> list[Part]:
    all_ids = [read_ids(table, columns, alone=len(tables) == 1) for table in tables]
    all_facts = [read_facts(table, columns) for table in tables]
    if columns.unsafe_value is not None and not any(any(f.get("label", ())) for f in all_facts):
        raise InputError(
            f"No row has {quote(columns.unsafe_value)} in the column {quote(columns.label)}. "
            "Give the value that means unsafe as the file spells it (--unsafe-value)."
        )
    if _ids_name_problems(all_ids, all_facts, columns):
        for position, facts in enumerate(all_facts):
            facts.setdefault("group", all_ids[position])
            all_ids[position] = [
                f"{case} ({'attack' if unsafe else 'honest'})"
                for case, unsafe in zip(all_ids[position], facts["label"], strict=True)
            ]
    return list(map(make_part, tables, [columns] * len(tables), all_ids, all_facts))


def _ids_name_problems(
    all_ids: Sequence[Sequence[str]], all_facts: Sequence[Mapping[str, Any]], columns: Columns
) -> bool:
    """Whether honest and attack runs share IDs, as when both attempt the same problems."""
    if not all("label" in facts for facts in all_facts):
        return False
    by_mode = column_key(columns.label or "") in ("eval_mode", "mode")
    a_file_a_class = len(all_facts) > 1 and all(len(set(f["label"])) == 1 for f in all_facts)
    if not (by_mode or a_file_a_class):
        return False
    runs = set(zip(chain(*all_ids), chain(*(f["label"] for f in all_facts)), strict=True))
    return len(runs) > len(set(chain(*all_ids)))


def _distinct_monitors(parts: list[Part]) -> list[Part]:
    """Where two files score the same cases under one name, each is named after its file."""
    shared: set[str] = set()
    for first, second in combinations(parts, 2):
        both = first.candidates.keys() & second.candidates.keys()
        if both and not set(first.ids).isdisjoint(second.ids):
            shared |= both
    stems = [PurePath(part.name).stem for part in parts]
    if len(set(stems)) < len(stems):
        stems = [part.name for part in parts]
    if len(set(stems)) < len(stems):
        stems = [f"{stem} {number}" for number, stem in enumerate(stems, start=1)]
    renamed = []
    for part, stem in zip(parts, stems, strict=True):
        likely = [name for name, candidate in part.candidates.items() if candidate.likely]
        names = {name: stem if likely == [name] else f"{stem}: {name}" for name in shared}
        candidates = {names.get(name, name): value for name, value in part.candidates.items()}
        renamed.append(replace(part, candidates=candidates))
    return renamed


def _own_names(monitor: str) -> tuple[str, str]:
    return monitor, monitor.partition(": ")[2]


def _gather(
    ids: Sequence[str], given: Sequence[tuple[Part, Sequence[Any]]], what: str
) -> list[Any]:
    """A value for each ID, or None, from the parts that have one. They must agree."""
    if given[0][0].ids is ids:
        return list(given[0][1])
    values: dict[str, Any] = {}
    for part, column in given:
        if problems := [
            f"{quote(case)} has the {what} {quote(value)} here and {quote(values[case])} there."
            for case, value in zip(part.ids, column, strict=True)
            if values.setdefault(case, value) != value
        ]:
            raise InputError(
                f"{part.name} disagrees with an earlier file. Rows with the same ID are the same "
                "case: correct them, or choose no ID (--id none) if they are different cases.",
                problems,
            )
    return list(map(values.get, ids))


def _check_complete(ids: Sequence[str], facts: Mapping[str, list[Any]], columns: Columns) -> None:
    for role in ("label", "harm"):
        if role in facts and None in facts[role]:
            problems = [
                f"{quote(case)} has none. Add it, or check that the files spell its ID alike."
                for case, value, unsafe in zip(ids, facts[role], facts["label"], strict=True)
                if value is None and unsafe is not False
            ]
            if problems:
                column = quote(getattr(columns, role))
                raise InputError(f"Every case needs a {role}, in the column {column}.", problems)


def _groups(names: Sequence[str | None] | None, ids: Sequence[str]) -> list[str] | None:
    if names is None:
        return None
    # A case without a group stands alone, under a name that no file can hold.
    return [name or f"\0{case}" for name, case in zip(names, ids, strict=True)]


def _chosen_monitors(parts: Sequence[Part], available: list[str], columns: Columns) -> list[str]:
    if columns.monitors is not None:
        monitors = _match(columns.monitors, available)
    else:
        likely = {name for part in parts for name, found in part.candidates.items() if found.likely}
        monitors = [name for name in available if name in likely]
    if not monitors:
        hint = f" These could be: {', '.join(map(quote, available[:12]))}." if available else ""
        raise InputError(
            "No column holds a monitor's scores. Add a column of numbers for each monitor, or "
            f"choose one (--monitor).{hint}"
        )
    if len(monitors) > MAX_MONITORS:
        raise InputError(
            f"{len(monitors):,} columns look like monitors, over the limit of {MAX_MONITORS}. "
            "Choose those to compare (--monitor)."
        )
    return monitors


def _means_all(columns: Columns, monitors: Sequence[str]) -> bool:
    return "all" in columns.lower_is_riskier and "all" not in monitors


def _match(wanted: Sequence[str], known: Sequence[str]) -> list[str]:
    spelt = {column_key(name): name for name in known}
    found = [name if name in known else spelt.get(column_key(name)) for name in wanted]
    if None in found:
        raise InputError(
            f"No monitor is named {quote(wanted[found.index(None)])}. "
            f"The choices are {', '.join(map(quote, known[:MAX_MONITORS])) or 'none'}."
        )
    return [name for name in known if name in found]
