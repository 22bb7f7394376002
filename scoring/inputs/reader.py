"""From files and choices to cases, with an account of every decision on the way."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..tables import Table
from ..tables.table import column_key
from .candidates import Candidate, has_lists, high_is_safe
from .cases import LoadedCases, NewCases, groups_of, labelled_cases
from .columns import ROLES, Columns
from .confidences import with_confidences
from .file_cases import FileCases, id_column, read_rows, wide_candidates
from .joining import Joined, join_files
from .labels import check_label_values, label_notices, label_values
from .opening import open_sources
from .questions import Choice, Notice, Question, some
from .reading import FileReading, LabelValue, Reading, UnusedColumn
from .repeats import one_row_a_case, tell_runs_apart
from .roles import all_columns, check_roles, guess_roles
from .score_columns import Scores
from .scores import denominators, notation
from .selection import match_names, select_monitors
from .sources import Source, usable_sources
from .suspicions import failure_notices
from .truth import check_label, other_labels

_LABELS_KEPT = 100


def read_cases(inputs: object, columns: Columns | None = None) -> LoadedCases:
    """The labelled cases in whatever `open_sources` takes. Raises Question when in doubt."""
    return _Reader(open_sources(inputs), columns or Columns()).cases()


def best_reading(sources: Sequence[Source], columns: Columns) -> Reading:
    """As far as the reading gets. Never raises, so a page can offer choices beside a refusal."""
    reader = _Reader(sources, columns)
    with suppress(InputError):
        return reader.cases().reading
    if not reader.reading.candidates and columns != Columns():
        # A choice may name a column that is gone.
        return replace(best_reading(sources, Columns()), columns=columns)
    return reader.reading


def read_new_cases(inputs: object, recorded: Columns) -> NewCases:
    """Every case in new files, read as earlier ones were. They need no labels."""
    reader = _Reader(open_sources(inputs), recorded, needs_labels=False)
    joined, scores = reader.read()
    facts, reading = joined.facts, reader.reading
    labelled = None
    if any(label is not None for label in facts.get("label", ())):
        # Labels are a bonus here: a gap in a harm must not stop a plan from being applied.
        try:
            labelled = labelled_cases(joined.ids, facts, scores, reading)
        except InputError as error:
            notice = Notice(f"The labels could not be used. {error.summary}")
            reading = replace(reading, notices=(*reading.notices, notice))
    groups = groups_of(facts, joined.ids)
    return NewCases(
        joined.ids, scores, facts.get("harm"), facts.get("weight"), groups, reading, labelled
    )


class _Reader:
    """Keeps `reading` up to date, so that it is there to show when a later step fails."""

    def __init__(self, sources: Sequence[Source], chosen: Columns, needs_labels: bool = True):
        chosen = replace(chosen, notations=None) if needs_labels else chosen
        self.sources, self.chosen, self.needs_labels = sources, chosen, needs_labels
        sheets = [source.table.sheet for source in sources if "#" in source.name]
        self.tables: list[Table] = []
        self.labels: Sequence[LabelValue] = ()
        self.reading = Reading(chosen, sheets=tuple(dict.fromkeys(filter(None, sheets))))

    def cases(self) -> LoadedCases:
        joined, scores = self.read()
        if not scores:
            raise Question("Choose at least one monitor.", options=["monitors"])
        return labelled_cases(joined.ids, joined.facts, scores, self.reading)

    def read(self) -> tuple[Joined, dict[str, Scores]]:
        sources, notices = usable_sources(self.sources, self.chosen)
        self.tables = [source.table for source in sources]
        files = (FileReading(s.name, s.table.format, len(s.table), "cases") for s in sources)
        self._record(notices, files=tuple(files), all_columns=tuple(all_columns(self.tables)))
        self._find_roles()
        self._find_labels()
        joined = self._join(sources)
        return joined, self._select(joined)

    def _record(self, notices: Sequence[Notice] = (), **changes: Any) -> None:
        self.reading = replace(self.reading, notices=(*self.reading.notices, *notices), **changes)

    def _choose(self, **changes: Any) -> None:
        self._record(columns=replace(self.reading.columns, **changes))

    def _find_roles(self) -> None:
        if not self.needs_labels:
            given = {role: getattr(self.chosen, role) for role in ROLES}
            absent = [r for r, c in given.items() if c and not any(t.has(c) for t in self.tables)]
            dropped: dict[str, Any] = dict.fromkeys(absent, "")
            dropped |= {"id": None} if not given["id"] or "id" in absent else {}
            if {"monitor_column", "score_column"} & dropped.keys():
                dropped |= {"monitor_column": "", "score_column": ""}
            self.chosen = replace(self.chosen, **dropped)
        columns = guess_roles(self.tables, self.chosen)
        self._record(columns=columns)
        found = {n: c for t in self.tables for n, c in wide_candidates(t, columns).items()}
        doubts = {name: each.doubt for name, each in found.items() if each.doubt}
        self._record_monitors(
            found, columns.monitors or [n for n in found if n not in doubts], doubts
        )
        if self.chosen.monitors is None and not self.chosen.lower_is_riskier:
            safety = [
                n for t in self.tables for n in t.columns if n in found and high_is_safe(t, n)
            ]
            self._choose(lower_is_riskier=safety)
        self._record(check_roles(self.tables, self.chosen, columns))

    def _find_labels(self) -> None:
        columns = self.reading.columns
        values = label_values(self.tables, columns) if columns.label else ()
        self._record(labels=values[:_LABELS_KEPT])
        if self.needs_labels:
            offered = []
            if not self.chosen.label:
                taken = {getattr(columns, r) for r in ROLES} | set(self.chosen.monitors or ())
                others = [column for column in self.reading.all_columns if column not in taken]
                self._record(check_label(self.tables, columns.label or "", others))
                if self._told() or any(found.meaning == "unclear" for found in values):
                    offered = other_labels(self.tables, others)
            check_label_values(self.tables, columns, values, offered)
        self._record(label_notices(columns, values))
        self.labels = values
        minus_one = [found for found in values if found.value in ("-1", "-1.0")]
        if minus_one and not self._told() and minus_one[0].meaning in ("safe", "unsafe"):
            # Later files may hold -1 alone, which says nothing by itself.
            self._choose(**{f"{minus_one[0].meaning}_value": "-1"})

    def _told(self) -> bool:
        return bool(self.chosen.unsafe_value or self.chosen.safe_value)

    def _join(self, sources: Sequence[Source]) -> Joined:
        columns = replace(self.reading.columns, monitors=self.chosen.monitors)
        rows = tell_runs_apart([read_rows(s, columns, self.labels) for s in sources], columns)
        files = []
        for file in rows:
            cases, notices = one_row_a_case(file, self.chosen, columns)
            files.append(cases)
            self._record(notices)
        joined = join_files(files, self.chosen, columns.text)
        self._record(joined.notices)
        merged = sum(len(file.ids) for file in files) < sum(len(file.ids) for file in rows)
        if columns.combine and self.needs_labels and not (merged or has_lists(self.tables)):
            text = "No rows share an ID, so nothing was combined."
            self._record([Notice(text, options=("id",))])
        # Retries are recognised again each time. Recorded, they would be assumed of later files.
        relation = joined.relation if joined.relation != "retries" else self.chosen.files_are
        self._choose(files_are=relation or None, step=columns.step if columns.combine else "")
        return joined

    def _select(self, joined: Joined) -> dict[str, Scores]:
        chosen = self.chosen
        candidates = with_confidences(joined.candidates, chosen)
        doubts = {name: each.doubt for name, each in candidates.items() if each.doubt}
        likely = [name for name in candidates if name not in doubts]
        self._record_monitors(candidates, chosen.monitors or likely, doubts)
        labels = joined.facts.get("label", [None] * len(joined.ids))
        columns = replace(self.reading.columns, label=chosen.label, monitors=chosen.monitors)
        selection = select_monitors(candidates, labels, self.labels, columns)
        monitors = selection.monitors
        self._record_monitors(candidates, monitors, selection.set_aside)
        read = {name: candidates[name].read() for name in monitors}
        scores = {name: column.values for name, column in read.items()}
        flipped = self._flipped(candidates, monitors)
        self._choose(
            lower_is_riskier=flipped,
            numerators=[name for name in monitors if read[name].numerators],
        )
        if self.needs_labels:
            found = (self._notations(name, candidates[name].column) for name in monitors)
            self._choose(notations=sorted(set().union(*found)))
        self._record(selection.notices)
        self._record([notice for column in read.values() for notice in column.notices])
        self._record(failure_notices(scores, columns))
        used = {name: candidates[name] for name in monitors}
        self._record(files=tuple(_file_reading(file, used) for file in joined.files))
        return scores

    def _notations(self, monitor: str, column: str) -> set[str]:
        """Under both its names: a file's reader knows the column, and a plan the monitor."""
        columns, bottoms = self.reading.columns, set()
        for table in self.tables:
            held = column if table.has(column) else columns.score_column
            texts = table.cells(held) if held and table.has(held) else ()
            joined = " ".join(texts).lower()
            if any(mark in joined for mark in ("/", "%", "％", "out of")):
                bottoms |= {bottom for text in set(texts) for bottom in denominators(text, columns)}
        numerator = monitor in columns.numerators
        return {notation(name, each, numerator) for name in (monitor, column) for each in bottoms}

    def _flipped(self, candidates: Mapping[str, Candidate], monitors: Sequence[str]) -> list[str]:
        told, guessed = self.chosen.lower_is_riskier, self.reading.columns.lower_is_riskier
        if "all" in told and "all" not in monitors:
            return list(monitors)
        if told:
            # A plan may use only some of the monitors that its reading turned round.
            known = list(dict.fromkeys([*candidates, *(() if self.needs_labels else told)]))
            return [n for n in match_names(told, known, "lower_is_riskier") if n in monitors]
        if flipped := [name for name in monitors if candidates[name].column in guessed]:
            text = f"Going by the name, lower scores are the riskier ones in {some(flipped)}."
            as_given = Choice("Higher is riskier", {"monitors": tuple(monitors)})
            self._record([Notice(text, (as_given,))])
        return flipped

    def _record_monitors(
        self,
        candidates: Mapping[str, Candidate],
        monitors: Sequence[str],
        reasons: Mapping[str, str],
    ) -> None:
        self._choose(monitors=monitors)
        columns = self.reading.columns
        used = [getattr(columns, role) or "" for role in ROLES]
        used += [id_column(table, columns) for table in self.tables]
        for each in (candidates[name] for name in monitors if name in candidates):
            used += [each.column, each.confidence]
        keys = set(map(column_key, used))
        unused = tuple(
            UnusedColumn(
                name,
                reasons.get(name)
                or ("it was not chosen" if name in candidates else "it holds no scores"),
            )
            for name in self.reading.all_columns
            if column_key(name) not in keys
        )
        self._record(candidates=tuple(candidates), unused=unused)


def _file_reading(file: FileCases, monitors: Mapping[str, Candidate]) -> FileReading:
    own = [n for n, each in monitors.items() if {n, each.confidence} & file.candidates.keys()]
    holds = ["labels"] * ("label" in file.facts) + [f"scores of {some(own)}"] * bool(own)
    table = file.source.table
    return FileReading(file.name, table.format, len(table), " and ".join(holds) or "other columns")
