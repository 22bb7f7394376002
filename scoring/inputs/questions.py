"""Doubts as data, so that a terminal can name flags and a page can offer its own controls."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError
from ..notices import Notice
from ..options import options_of
from ..wording import sentence
from .columns import COMBINATIONS, FILE_RELATIONS, ROLES, Columns, as_texts

_CHOICES_IN_A_WARNING = 3


@dataclass(frozen=True)
class Choice:
    """One way to settle a doubt: what it means, and the fields of Columns that say so."""

    text: str
    changes: Mapping[str, Any]

    def applied_to(self, columns: Columns) -> Columns:
        return replace(columns, **self.changes)

    @property
    def flags(self) -> str:
        return " ".join(
            f"{_flag(option)} {shlex.quote(text or ('none' if option in ROLES else ''))}"
            for option, value in self.changes.items()
            for text in as_texts(value)
        )

    def __str__(self) -> str:
        return f"{self.text} ({self.flags or 'leave out ' + _flag(next(iter(self.changes)))})."


@dataclass(frozen=True)
class Doubt(Notice):
    """Something that was set aside, merged or reinterpreted, and the ways to have it otherwise.

    `options` are fields of Columns that bear on it and need a value from the user.
    """

    choices: tuple[Choice, ...] = ()
    options: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return sentence(self)

    @property
    def other_remedy(self) -> str:
        return f"See {' and '.join(map(_flag, self.options))}." if self.options else ""

    def __str__(self) -> str:
        # One example shows how to add a monitor.
        adding = [choice for choice in self.choices if "monitors" in choice.changes]
        shown = [choice for choice in self.choices if choice not in adding[1:]]
        remedies = [*map(str, shown[:_CHOICES_IN_A_WARNING]), self.other_remedy]
        return " ".join([self.text, *remedies]).strip()


class Question(InputError):
    """A doubt that must be settled before the files can be read."""

    def __init__(self, about: Doubt, problems: Iterable[str] = ()) -> None:
        super().__init__(about.text, problems)
        self.about, self.choices, self.options = about, about.choices, about.options

    def __str__(self) -> str:
        remedies = filter(None, [*map(str, self.choices), self.about.other_remedy])
        return "\n".join([super().__str__(), *(f"  {remedy}" for remedy in remedies)])


class NoSuchMonitor(InputError):
    """A monitor was named that the files don't hold."""


def say(kind: str, /, **fields: Any) -> str:
    """The sentence of that kind in `wording/inputs.py`."""
    return doubt(kind, **fields).text


def choice(kind: str, changes: Mapping[str, Any], /, **fields: Any) -> Choice:
    return Choice(say(kind, **fields), changes)


def doubt(
    kind: str, /, choices: Iterable[Choice] = (), options: Iterable[str] = (), **fields: Any
) -> Doubt:
    return Doubt(f"inputs.{kind}", fields, tuple(choices), tuple(options))


def question(
    kind: str,
    /,
    choices: Iterable[Choice] = (),
    options: Iterable[str] = (),
    problems: Iterable[str] = (),
    **fields: Any,
) -> Question:
    return Question(doubt(kind, choices, options, **fields), problems)


def no_role(role: str) -> Choice:
    return choice("use_no", {role: ""}, role=role)


COMBINE_CHOICES = tuple(choice(f"combine_{how}", {"combine": how}) for how in COMBINATIONS)
FILES_ARE = {each: choice(f"are_{each}", {"files_are": each}) for each in FILE_RELATIONS}


def _flag(option: str) -> str:
    return options_of(Columns)[option].flag or option
