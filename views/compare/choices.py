"""A visitor's column choices: how each control changes them, and how they outlive a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...scoring.core.cases import Cases
from ...scoring.errors import InputError
from ...scoring.inputs import (
    ROLES,
    Columns,
    NoSuchMonitor,
    Reading,
    Source,
    best_reading,
    read_labelled,
)
from ...scoring.storage.files import Json

_TICKED = ("monitors", "lower_is_riskier", "sheets")
_LABEL_VALUES: dict[str, Any] = {"unsafe_value": None, "safe_value": None}


@dataclass(frozen=True)
class Choices:
    """Only what the visitor chose. `offered` is the monitors that they had to choose from."""

    columns: Columns
    offered: Sequence[str] = ()

    def to_json(self) -> Json:
        made = {k: v for k, v in self.columns.to_json().items() if v not in (None, [])}
        return made | ({"offered": list(self.offered)} if self.columns.monitors else {})

    @classmethod
    def from_json(cls, stored: Json) -> "Choices":
        columns = {name: value for name, value in stored.items() if name != "offered"}
        return cls(Columns.from_json(columns), stored.get("offered", ()))


@dataclass(frozen=True)
class Attempt:
    """The files, read with some choices. There are `cases` or else an `error`."""

    choices: Choices
    reading: Reading
    cases: Cases | None = None
    error: InputError | None = None


def read_with(sources: Sequence[Source], choices: Choices) -> Attempt:
    """Choices about columns that have gone are dropped, and monitors that have come are added."""
    attempt = _attempt(sources, choices.columns)
    for _ in range(2):  # once for the roles, and once for the monitors that they leave
        if attempt.error and (kept := _still_there(attempt)) != attempt.choices.columns:
            attempt = _attempt(sources, kept)
    columns = attempt.choices.columns
    if columns.monitors and (new := set(attempt.reading.candidates) - set(choices.offered)):
        guessed = best_reading(sources, replace(columns, monitors=None)).columns.monitors or ()
        if added := [name for name in guessed if name in new and name not in columns.monitors]:
            attempt = _attempt(sources, replace(columns, monitors=(*columns.monitors, *added)))
    offered = dict.fromkeys([*choices.offered, *attempt.reading.candidates])
    return replace(attempt, choices=Choices(attempt.choices.columns, list(offered)))


def edited(attempt: Attempt, edit: Mapping[str, Any]) -> Choices:
    """An edit is a button's `changes`, or a control's `field`, its `value` and what it is `about`.

    An empty one takes every choice back.
    """
    if not edit:
        return Choices(Columns())
    chosen = attempt.choices.columns
    changes = dict(edit["changes"] if "changes" in edit else _changes(attempt.reading, **edit))
    if "label" in changes:
        changes = _LABEL_VALUES | changes
    # A column has one role.
    if taken := {changes[role] for role in ROLES if changes.get(role)}:
        changes = {role: None for role in ROLES if getattr(chosen, role) in taken} | changes
        monitors = [name for name in chosen.monitors or () if name not in taken]
        changes.setdefault("monitors", monitors or None)
    return replace(attempt.choices, columns=replace(chosen, **changes))


def _changes(reading: Reading, field: str, value: Any, about: str = "") -> Mapping[str, Any]:
    if field in _TICKED:
        others = [name for name in getattr(reading.columns, field) or () if name != about]
        return {field: [*others, about] if value else others}
    if field == "unsafe_value":
        return _label_changes(reading, about, value)
    if field == "missing_values":
        return {field: [text.strip() for text in value.split(",") if text.strip()]}
    return {field: value if field in ROLES else value or None}


def _label_changes(reading: Reading, changed: str, meaning: str) -> Mapping[str, Any]:
    meanings = {label.value: label.meaning for label in reading.labels}
    if len(meanings) == 2 and meaning != "unlabelled":
        meanings = dict.fromkeys(meanings, "safe" if meaning == "unsafe" else "unsafe")
    meanings[changed] = meaning
    return {
        f"{kind}_value": [value for value in meanings if meanings[value] == kind]
        for kind in ("unsafe", "safe")
    }


def _attempt(sources: Sequence[Source], columns: Columns) -> Attempt:
    try:
        cases, reading = read_labelled(sources, columns)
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
    return replace(
        chosen,
        monitors=tuple(n for n in chosen.monitors or () if n in reading.candidates) or None,
        lower_is_riskier=tuple(n for n in chosen.lower_is_riskier if n in reading.candidates),
    )
