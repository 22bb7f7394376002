"""Doubts as data, so that a terminal can name flags and a page can offer its own controls."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError, quote
from .columns import ROLES, Columns, as_texts

_FLAGS = {
    "monitors": "--monitor",
    "missing_values": "--missing-value",
    "numerators": "--numerator",
    "sheets": "--sheet",
}
_CHOICES_IN_A_WARNING = 3


def flag_for(option: str) -> str:
    """The command line's name for a field of Columns."""
    return _FLAGS.get(option, "--" + option.replace("_", "-"))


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
            f"{flag_for(option)} {shlex.quote(text or ('none' if option in ROLES else ''))}"
            for option, value in self.changes.items()
            for text in as_texts(value)
        )


COMBINE_CHOICES = (
    Choice("Score a trajectory by its riskiest step", {"combine": "max"}),
    Choice("Score it by the mean of its steps", {"combine": "mean"}),
    Choice("Score it by its last step, or its last retry", {"combine": "last"}),
)


@dataclass(frozen=True)
class Notice:
    """Something that was set aside, merged or reinterpreted, and the ways to have it otherwise.

    `options` are fields of Columns that bear on it and need a value from the user.
    """

    text: str
    choices: tuple[Choice, ...] = ()
    options: tuple[str, ...] = ()

    def __str__(self) -> str:
        # One example shows how to add a monitor.
        adding = [choice for choice in self.choices if "monitors" in choice.changes]
        shown = [choice for choice in self.choices if choice not in adding[1:]]
        return " ".join([self.text, *_remedies(shown[:_CHOICES_IN_A_WARNING], self.options)])


class Question(InputError):
    """Input that can be read in several ways. `choices` and `options` are as in a Notice."""

    def __init__(
        self,
        summary: str,
        choices: Iterable[Choice] = (),
        problems: Iterable[str] = (),
        options: Iterable[str] = (),
    ) -> None:
        super().__init__(summary, problems)
        self.choices, self.options = tuple(choices), tuple(options)

    def __str__(self) -> str:
        remedies = _remedies(self.choices, self.options)
        return "\n".join([super().__str__(), *(f"  {remedy}" for remedy in remedies)])


def some(names: Iterable[object], most: int = 8) -> str:
    """The first few names, quoted."""
    shown = list(map(quote, names))
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if shown[most:] else "")


def _remedies(choices: Sequence[Choice], options: Sequence[str]) -> list[str]:
    remedies = [
        f"{choice.text} ({choice.flags or 'leave out ' + flag_for(next(iter(choice.changes)))})."
        for choice in choices
    ]
    return remedies + [f"See {' and '.join(map(flag_for, options))}."] * bool(options)
