"""From sources and choices to a complete spec, with an account of every decision on the way."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from ...errors import InputError
from ...tables import Table
from ...tables.table import column_key
from ...wording.inputs import taken_for, why_unused
from ..cell_scores import notation
from ..columns import Columns, is_among
from ..counting import Floats, count
from ..loading.joins import Joined, join
from ..loading.labels import label_values
from ..loading.rows import (
    FileCases,
    RepeatedIds,
    is_long,
    monitor_names,
    needs_ids,
    one_row_a_case,
    read_rows,
    with_ids_by_label,
)
from ..questions import Doubt, Question, choice, doubt, no_role, question
from ..reading import FileReading, LabelValue, Reading, UnusedColumn
from ..sources import Source
from ..spec import FileSpec, Spec
from .candidates import (
    Candidate,
    candidates_in,
    check_no_number_is_lost,
    denominators_in,
    has_lists,
    high_is_safe,
    read_on_likeliest_scale,
)
from .evidence import Seen
from .files import Relation, files_with_cases, ids_name_problems, relate, relate_as_saved
from .labels import as_labels, check_label, check_label_values, differ, label_notices, other_labels
from .monitors import (
    Candidates,
    confidence_notices,
    match_names,
    select_monitors,
    unopposed,
    with_confidences,
)
from .roles import all_columns, check_roles, own_id, propose_roles, repeat_choices
from .suspicions import (
    check_directions,
    check_one_scale,
    failure_notices,
    is_cut_from,
    perfection_notices,
)

_LABELS_KEPT = 100


@dataclass(frozen=True)
class Proposal:
    """The `spec` to load by, and the `reading` that tells a user what it means."""

    spec: Spec
    reading: Reading


def propose(
    sources: Sequence[Source], chosen: Columns, *, for_plan: bool = False, saved: Spec | None = None
) -> Proposal:
    """Complete the choices. Raises a Question about whatever can be read in two ways.

    With `for_plan`, the choices are those that a plan recorded. Its new files need no labels, and
    may lack any column but its monitors'. A `saved` spec says what several files are.
    """
    return _Proposer(sources, chosen, for_plan, saved).propose()


def best_reading(sources: Sequence[Source], chosen: Columns) -> Reading:
    """As far as the proposal gets. Never raises, so a page can offer choices beside a refusal."""
    proposer = _Proposer(sources, chosen, for_plan=False)
    with suppress(InputError):
        return proposer.propose().reading
    if not proposer.reading.candidates and chosen != Columns():
        # A choice may name a column that is gone.
        return replace(best_reading(sources, Columns()), columns=chosen)
    return proposer.reading


class _Proposer:
    """Keeps `reading` up to date, so that it is there to show when a later step fails."""

    def __init__(
        self, sources: Sequence[Source], chosen: Columns, for_plan: bool, saved: Spec | None = None
    ) -> None:
        self.given, self.for_plan, self.saved = sources, for_plan, saved
        self.chosen = chosen if for_plan or saved else replace(chosen, notations=None)
        sheets = [source.table.sheet for source in sources if "#" in source.name]
        self.reading = Reading(self.chosen, sheets=tuple(dict.fromkeys(filter(None, sheets))))
        self.files: list[tuple[Source, FileSpec]] = []
        # Each source's possible monitors, under its position and its own names for them.
        self.candidates: dict[int, dict[str, Candidate]] = {}
        self.labels: Sequence[LabelValue] = ()
        self.named_safe: list[str] = []

    @property
    def columns(self) -> Columns:
        return self.reading.columns

    @property
    def tables(self) -> list[Table]:
        return [source.table for source, _ in self.files]

    def propose(self) -> Proposal:
        self._find_tables()
        self._find_roles()
        self._find_labels()
        files, ids_by_label = self._find_cases()
        relation, joined = self._join(files)
        candidates = self._find_monitors(joined)
        used = {name: candidates[name] for name in self.columns.monitors or ()}
        self._record(files=tuple(_file_reading(file, used) for file in joined.files))
        higher = tuple(name for name in used if name not in self.columns.lower_is_riskier)
        spec = Spec(
            replace(self.columns, files_are=self.chosen.files_are, higher_is_riskier=higher),
            tuple(_file_spec(file, used) for file in joined.files),
            relation.kind,
            ids_by_label,
            relation.ids_by_file,
            {name: each.parts for name, each in used.items() if each.parts},
        )
        return Proposal(spec, replace(self.reading, spec=spec))

    def _record(self, notices: Iterable[Doubt] = (), **changes: Any) -> None:
        self.reading = replace(self.reading.noting(*notices), **changes)

    def _choose(self, **changes: Any) -> None:
        self._record(columns=replace(self.columns, **changes))

    def _find_tables(self) -> None:
        self.files, notices = files_with_cases(self.given, self.chosen)
        files = (FileReading(s.name, s.table.format, len(s.table), "cases") for s, _ in self.files)
        self._record(notices, files=tuple(files), all_columns=tuple(all_columns(self.tables)))

    def _find_roles(self) -> None:
        if self.for_plan:
            self.chosen = _without_absent_roles(self.chosen, self.tables)
        sources, chosen = [source for source, _ in self.files], self.chosen
        self._record(columns=propose_roles(sources, chosen))
        self.files = [
            (s, replace(spec, id=own_id(s.table, self.columns))) for s, spec in self.files
        ]
        for source, spec in self.files:
            self.candidates[spec.source] = candidates_in(source, self.columns, spec.id)
        found = {name: each for own in self.candidates.values() for name, each in own.items()}
        self._record_monitors(found, chosen.monitors or unopposed(found))
        self._record(check_roles(sources, chosen, self.columns))
        if self.for_plan:
            return
        held = [(table, name) for table in self.tables for name in table.columns]
        # Combining steps needs the directions, before the monitors have their final names.
        self.named_safe = [name for t, name in held if name in found and high_is_safe(t, name)]
        turned = [name for name in self.named_safe if not is_among(name, chosen.higher_is_riskier)]
        self._choose(lower_is_riskier=dict.fromkeys([*chosen.lower_is_riskier, *turned]))
        used = [*(self.columns.monitors or ()), self.columns.score_column or ""]
        seen = [Seen(name, [t], self.columns) for t, name in held if is_among(name, used)]
        check_no_number_is_lost(seen, chosen)

    @property
    def other_columns(self) -> list[str]:
        """Those that could be the label instead, unless the user has chosen it."""
        taken = {*self.chosen.roles.values(), *(self.chosen.monitors or ())}
        if self.columns.label:
            taken |= {column for role, column in self.columns.roles.items() if role != "slice"}
        return [] if self.chosen.label else [c for c in self.reading.all_columns if c not in taken]

    def _find_labels(self) -> None:
        chosen, columns, tables = self.chosen, self.columns, self.tables
        self.labels = label_values(tables, columns)
        self._record(labels=self.labels[:_LABELS_KEPT])
        if not chosen.label and (columns.label or not self.for_plan):
            self._record(check_label(tables, columns.label or "", self.other_columns))
        if not self.for_plan:
            check_label_values(tables, columns, self.labels, self.other_columns)
        self._record(label_notices(columns, self.labels))
        # Later files may hold -1 alone, which says nothing by itself.
        for found in () if chosen.unsafe_value or chosen.safe_value else self.labels:
            if found.value in ("-1", "-1.0") and found.meaning in ("safe", "unsafe"):
                self._choose(**{f"{found.meaning}_value": "-1"})

    def _find_cases(self) -> tuple[list[FileCases], bool]:
        """Each file's cases, and whether their IDs need their labels to tell them apart."""
        columns, labels = self.columns, self.labels
        files = [read_rows(*file, columns, labels, read_on_likeliest_scale) for file in self.files]
        if ids_by_label := ids_name_problems(files, columns):
            files = list(map(with_ids_by_label, files))
        return list(map(self._one_row_a_case, files)), ids_by_label

    def _one_row_a_case(self, file: FileCases) -> FileCases:
        table, columns, at = file.source.table, self.columns, file.spec.source
        long = is_long(table, columns)
        if long and not file.ids and not self.chosen.monitor_column:
            names = monitor_names(table, columns)
            if count(names) > 1:
                raise needs_ids(file, names, columns)
        try:
            file = one_row_a_case(file, columns)
        except RepeatedIds as error:
            choices = tuple(repeat_choices(table, columns, long))
            raise Question(replace(error.about, choices=choices), error.problems) from None
        self._record(file.notices)
        if long:
            column, others = columns.score_column, unopposed(self.candidates[at])
            if others and self.chosen.score_column is None:
                uses = [choice("scores_are_in", {"score_column": n}, column=n) for n in others]
                self._record([doubt("other_scores", uses, columns=others, column=column)])
            self.candidates[at] = {name: Candidate(name) for name in file.scores}
        return replace(file, spec=replace(file.spec, monitors={n: n for n in self.candidates[at]}))

    def _join(self, files: list[FileCases]) -> tuple[Relation, Joined]:
        columns = self.columns
        likely = {at: set(unopposed(own)) for at, own in self.candidates.items()}
        chosen, saved, relation = self.chosen, self.saved, None
        if saved and chosen.files_are in (None, saved.relation):
            relation = relate_as_saved(files, saved)
            if saved.relation in ("cases", "monitors"):
                chosen = replace(chosen, files_are=saved.relation)
        relation = relation or relate(files, likely, chosen, columns.text)
        joined = join(relation.files, relation.kind, relation.ids_by_file)
        self._record(relation.notices)
        if not columns.group and not self.for_plan and joined.copied_texts(columns):
            self._record([doubt("copied_texts", [no_role("text")], column=columns.text)])
        merged = any(file.size < len(file.source.table) and file.spec.id for file in files)
        if columns.combine and not (self.for_plan or merged or any(map(has_lists, self.tables))):
            self._record([doubt("nothing_combined", options=["id"])])
        # Retries are recognised again each time. Recorded, they would be assumed of later files.
        files_are = relation.kind if relation.kind != "retries" else self.chosen.files_are
        self._choose(files_are=files_are or None, step=columns.step if columns.combine else "")
        return relation, joined

    def _find_monitors(self, joined: Joined) -> Candidates:
        chosen = self.chosen
        found: dict[str, Candidate] = {}
        # One file in which a column looks like a monitor is enough.
        for file in joined.files:
            for name, own in file.spec.monitors.items():
                each = self.candidates[file.spec.source][own]
                if name not in found or (found[name].reason and not each.reason):
                    found[name] = each
        read = cache(joined.read)
        found = with_confidences(found, read, chosen)
        self._record_monitors(found, chosen.monitors or unopposed(found))
        labels = np.asarray(joined.facts.get("label", np.full(joined.size, np.nan)))
        if chosen.monitors is None:
            found, notices = select_monitors(found, read, labels, self.labels, self.columns, chosen)
            monitors: Sequence[str] = unopposed(found)
        else:
            monitors = match_names(chosen.monitors, found, "monitors")
            found = {name: each.set_aside("") for name, each in found.items()}
            notices = list(confidence_notices(found, monitors))
        self._record_monitors(found, monitors)
        scores = {name: read(name, found[name].parts) for name in monitors}
        values = {name: each.values for name, each in scores.items()}
        self._choose(numerators=[name for name in monitors if scores[name].numerators])
        self._record([*notices, *(notice for each in scores.values() for notice in each.notices)])
        self._record(failure_notices(values, chosen))
        told = self._find_directions(found, monitors)
        if not self.for_plan:
            written = {each for name in monitors for each in self._notations(name, found[name])}
            self._choose(notations=sorted(written))
            self._check_label_is_no_prediction(values, labels)
            check_one_scale(values, chosen)
            flipped = self.columns.lower_is_riskier
            self._record(check_directions(values, labels, self.labels, flipped, told))
            self._record(perfection_notices(values, labels))
        return found

    def _find_directions(self, found: Candidates, monitors: Sequence[str]) -> Columns:
        """Returns the user's choices, with each direction under its monitor's full name."""

        def named(option: str) -> tuple[str, ...]:
            given = [name for name in getattr(self.chosen, option) if name != "all"]
            # A plan or a saved spec may give the direction of a monitor that is no longer used.
            gone = {name: Candidate(name) for name in given if self.for_plan or self.saved}
            return match_names(given, {**gone, **found}, option)

        lower, higher = named("lower_is_riskier"), named("higher_is_riskier")
        rest = [name for name in monitors if name not in (*lower, *higher)]
        turned = []
        if "all" in self.chosen.lower_is_riskier:
            lower += tuple(rest)
        elif "all" in self.chosen.higher_is_riskier:
            higher += tuple(rest)
        elif turned := [name for name in rest if found[name].column in self.named_safe]:
            as_given = choice("higher_is_riskier", {"higher_is_riskier": (*higher, *turned)})
            self._record([doubt("turned_by_name", [as_given], monitors=turned)])
        self._choose(lower_is_riskier=[name for name in monitors if name in (*lower, *turned)])
        return replace(self.chosen, lower_is_riskier=lower, higher_is_riskier=higher)

    def _check_label_is_no_prediction(self, scores: Mapping[str, Floats], labels: Floats) -> None:
        """Ask when the label is a threshold on a score, and a column of yes or no disagrees."""
        label, tables = self.columns.label or "", self.tables
        if graded := next((name for name in scores if is_cut_from(scores[name], labels)), ""):
            others = other_labels(tables, self.other_columns)
            if rivals := [each for each in others if differ(tables, label, each.name)]:
                choices = [*as_labels(rivals), *as_labels([Seen(label, tables)])]
                raise question("label_is_a_cut", choices, score=graded, rival=rivals[0].name)

    def _notations(self, monitor: str, candidate: Candidate) -> list[str]:
        """Under both its names: a file's reader knows the column, and a plan the monitor."""
        columns, column = self.columns, candidate.column
        bottoms: set[float] = set()
        for table in self.tables:
            if held := column if table.has(column) else columns.score_column:
                bottoms |= denominators_in(table, held, columns)
        numerator = monitor in columns.numerators
        return [notation(name, each, numerator) for name in (monitor, column) for each in bottoms]

    def _record_monitors(self, found: Candidates, monitors: Sequence[str]) -> None:
        self._choose(monitors=monitors)
        used = [*self.columns.roles.values(), *(spec.id for _, spec in self.files)]
        for name in monitors:
            if name in found:
                used += [found[part].column for part in found[name].parts or [name]]
        keys, unused = set(map(column_key, used)), []
        for name in self.reading.all_columns:
            if column_key(name) not in keys:
                each = found.get(name, Candidate(name, "no_scores"))
                reason = why_unused(each.reason or "not_chosen", each.about)
                unused.append(UnusedColumn(name, reason))
        self._record(candidates=tuple(found), unused=tuple(unused))


def _without_absent_roles(recorded: Columns, tables: Sequence[Table]) -> Columns:
    absent = [role for role, c in recorded.roles.items() if c and not any(t.has(c) for t in tables)]
    dropped: dict[str, Any] = dict.fromkeys(absent, "")
    if not recorded.id or "id" in absent:
        dropped["id"] = None
    if "monitor_column" in absent or "score_column" in absent:
        dropped |= {"monitor_column": "", "score_column": ""}
    return replace(recorded, **dropped)


def _file_spec(file: FileCases, used: Candidates) -> FileSpec:
    wanted = {part for name, each in used.items() for part in each.parts or [name]}
    monitors = {name: own for name, own in file.spec.monitors.items() if name in wanted}
    numerators = tuple(own for name, own in monitors.items() if file.read(name).numerators)
    return replace(file.spec, monitors=monitors, numerators=numerators)


def _file_reading(file: FileCases, used: Candidates) -> FileReading:
    own = [n for n, each in used.items() if (each.parts or [n])[-1] in file.spec.monitors]
    table = file.source.table
    return FileReading(file.name, table.format, len(table), taken_for("label" in file.facts, own))
