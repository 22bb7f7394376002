"""A visitor's column choices: how each control changes them, and what new files do to them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...scoring.core.cases import Cases
from ...scoring.errors import InputError
from ...scoring.inputs.api import read_labelled
from ...scoring.inputs.columns import ROLES, Columns
from ...scoring.inputs.proposing.proposal import best_reading
from ...scoring.inputs.questions import Doubt, NoSuchMonitor
from ...scoring.inputs.reading import Reading
from ...scoring.inputs.sources import Source
from ...scoring.inputs.spec import Spec
from ...scoring.storage.files import Json
from .belonging import Owners, owners_of, without_orphans
from .files import OpenFiles
from .preview import LOWER, MONITOR, UNUSED, role_of

_TICKED = ("monitors", "sheets")
_LABEL_VALUES: dict[str, Any] = {"unsafe_value": None, "safe_value": None}


@dataclass(frozen=True)
class Choices:
    """Only what the visitor chose.

    Attributes:
        offered: The monitors that they had to choose from.
        owners: The files that each choice belongs to.
        files: The IDs of the files that were in the list.
    """

    columns: Columns
    offered: Sequence[str] = ()
    owners: Owners = field(default_factory=dict)
    files: Sequence[str] = ()

    def to_json(self) -> Json:
        made = {k: v for k, v in self.columns.to_json().items() if v not in (None, [])}
        if not made:
            return {}
        offered = list(self.offered) if self.columns.monitors else []
        return made | {"offered": offered, "owners": dict(self.owners), "files": list(self.files)}

    @classmethod
    def from_json(cls, stored: Json) -> "Choices":
        columns = dict(stored)
        about = {key: columns.pop(key) for key in ("offered", "owners", "files") if key in stored}
        return cls(Columns.from_json(columns), **about)


@dataclass(frozen=True)
class Attempt:
    """The files, read with some choices. There are `cases` or else an `error`."""

    choices: Choices
    reading: Reading
    cases: Cases | None = None
    error: InputError | None = None


def read_with(files: OpenFiles, choices: Choices) -> Attempt:
    """A choice leaves with its files. Saved columns replace all choices when they arrive."""
    ids = [*files.tables, *(files.saved[:1] if files.saved else ())]
    columns = without_orphans(choices.columns, choices.owners, ids)
    owners: Owners = {key: own for key, own in choices.owners.items() if set(own) & set(ids)}
    if files.saved:
        id, spec = files.saved
        if id not in choices.files:
            columns = spec.columns
            owners = owners_of(columns, {}, {id: ()})
        attempt = _attempt(files.sources, columns, spec if columns == spec.columns else None)
    else:
        if choices.files and set(ids) - set(choices.files):
            # What the earlier files were to one another says nothing about a new one.
            columns = replace(columns, files_are=None)
        left = set(choices.columns.monitors or ()) - set(columns.monitors or ())
        attempt = _adapted(files.sources, columns, set(choices.offered) - left)
    columns = attempt.choices.columns
    offered = list(dict.fromkeys([*choices.offered, *attempt.reading.candidates]))
    owners = owners_of(columns, owners, files.tables)
    return replace(attempt, choices=Choices(columns, offered, owners, ids))


def _adapted(sources: Sequence[Source], columns: Columns, offered: set[str]) -> Attempt:
    """Choices about columns that have gone are dropped, and monitors that have come are added."""
    attempt = _attempt(sources, columns)
    for _ in range(2):  # once for the roles, and once for the monitors that they leave
        if attempt.error and (kept := _still_there(attempt)) != attempt.choices.columns:
            attempt = _attempt(sources, kept)
    columns = attempt.choices.columns
    if not columns.monitors:
        return attempt
    guessed = best_reading(sources, replace(columns, monitors=None))
    known = {*offered, *columns.monitors}
    if added := [name for name in guessed.columns.monitors or () if name not in known]:
        attempt = _attempt(sources, replace(columns, monitors=(*columns.monitors, *added)))
    offers = _still_set_aside(guessed, attempt.reading.columns)
    return replace(attempt, reading=attempt.reading.noting(*offers))


def _still_set_aside(guessed: Reading, used: Columns) -> Iterator[Doubt]:
    """Adding one monitor that was set aside says nothing of the others, so their warnings stay."""
    monitors = used.monitors or ()
    for doubt in guessed.notices:
        if doubt.kind != "inputs.not_compared":
            continue
        if not (names := [name for name in doubt.fields["columns"] if name not in monitors]):
            continue
        choices = []
        for choice in doubt.choices:
            if "monitors" not in choice.changes:
                choices.append(choice)
            elif (name := choice.changes["monitors"][-1]) in names:
                choices.append(replace(choice, changes={"monitors": (*monitors, name)}))
        yield replace(doubt, fields={**doubt.fields, "columns": names}, choices=tuple(choices))


def edited(attempt: Attempt, edit: Mapping[str, Any]) -> Choices:
    """An edit is a button's `changes`, or a control's `field`, its `value` and what it is `about`.

    An empty one takes every choice back.
    """
    if not edit:
        return Choices(Columns())
    chosen = attempt.choices.columns
    changes = dict(edit["changes"] if "changes" in edit else _changes(attempt, **edit))
    if "label" in changes:
        changes = _LABEL_VALUES | changes
    # A column has one role.
    if taken := {changes[role] for role in ROLES if changes.get(role)}:
        changes = {role: None for role in ROLES if getattr(chosen, role) in taken} | changes
        monitors = [name for name in chosen.monitors or () if name not in taken]
        changes.setdefault("monitors", monitors or None)
    return replace(attempt.choices, columns=replace(chosen, **changes))


def _changes(attempt: Attempt, field: str, value: Any, about: str = "") -> Mapping[str, Any]:
    reading = attempt.reading
    if field == "role":
        return _role_changes(attempt, about, value)
    if field == "lower_is_riskier":
        return _direction_changes(attempt, about, value)
    if field in _TICKED:
        others = [name for name in getattr(reading.columns, field) or () if name != about]
        return {field: [*others, about] if value else others}
    if field == "unsafe_value":
        return _label_changes(reading, about, value)
    if field == "missing_values":
        return {field: [text.strip() for text in value.split(",") if text.strip()]}
    return {field: value or None}


def _role_changes(attempt: Attempt, column: str, role: str) -> Mapping[str, Any]:
    before, monitors = role_of(column, attempt.reading), attempt.reading.columns.monitors or ()
    changes: dict[str, Any] = {before: ""} if before in ROLES else {}
    if role in ROLES:
        return changes | {role: column}
    if role == UNUSED:
        return changes | {"monitors": [name for name in monitors if name != column] or None}
    if column not in monitors:
        changes["monitors"] = [*monitors, column]
    if role == LOWER or (role, before) == (MONITOR, LOWER):
        changes |= _direction_changes(attempt, column, role == LOWER)
    return changes


def _direction_changes(attempt: Attempt, monitor: str, is_lower: bool) -> Mapping[str, Any]:
    lower = [name for name in attempt.reading.columns.lower_is_riskier if name != monitor]
    higher = [name for name in attempt.choices.columns.higher_is_riskier if name != monitor]
    (lower if is_lower else higher).append(monitor)
    return {"lower_is_riskier": lower, "higher_is_riskier": higher}


def _label_changes(reading: Reading, changed: str, meaning: str) -> Mapping[str, Any]:
    meanings = {label.value: label.meaning for label in reading.labels}
    classes = [value for value in meanings if meanings[value] != "unlabelled" and value.strip()]
    if len(classes) == 2 and changed in classes and meaning != "unlabelled":
        meanings |= dict.fromkeys(classes, "safe" if meaning == "unsafe" else "unsafe")
    meanings[changed] = meaning
    return {
        f"{kind}_value": [value for value in meanings if meanings[value] == kind]
        for kind in ("unsafe", "safe")
    }


def _attempt(sources: Sequence[Source], columns: Columns, saved: Spec | None = None) -> Attempt:
    try:
        cases, reading = read_labelled(sources, saved or columns)
    except InputError as error:
        return Attempt(Choices(columns), best_reading(sources, columns), error=error)
    return Attempt(Choices(columns), reading, cases)


def _still_there(attempt: Attempt) -> Columns:
    """The choices, but for those that the files are known to lack."""
    chosen, reading = attempt.choices.columns, attempt.reading
    chosen = replace(chosen, sheets=tuple(n for n in chosen.sheets if n in reading.sheets))
    gone: dict[str, Any] = {
        role: None
        for role in ROLES
        if getattr(chosen, role) and getattr(chosen, role) not in reading.all_columns
    }
    if gone and reading.all_columns:
        return replace(chosen, **gone, **(_LABEL_VALUES if "label" in gone else {}))
    if not isinstance(attempt.error, NoSuchMonitor):
        return chosen
    kept: dict[str, Any] = {
        name: tuple(n for n in getattr(chosen, name) or () if n in reading.candidates) or None
        for name in ("monitors", "lower_is_riskier", "higher_is_riskier", "one_scale")
    }
    return replace(chosen, **kept)
