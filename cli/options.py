"""A command's flags, made from the records of options that it takes."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..scoring.options import Option, options_of, parsed

Command = Callable[..., None]
Files = Annotated[
    list[Path],
    typer.Argument(help="Tables of scores, Inspect logs, or folders of them.", metavar="FILE..."),
]


def with_options(**records: type) -> Callable[[Command], Command]:
    """Replace each named parameter of a command by the flags of its record."""

    def decorate(command: Command) -> Command:
        flagged = {
            name: [one for one in options_of(record).values() if one.flag]
            for name, record in records.items()
        }
        parameters: list[inspect.Parameter] = []
        for name, own in inspect.signature(command).parameters.items():
            if name in records:
                parameters += map(_parameter, flagged[name])
            else:
                parameters.append(own.replace(kind=inspect.Parameter.KEYWORD_ONLY))

        @functools.wraps(command)
        def expanded(**given: Any) -> None:
            made: dict[str, Any] = {
                name: parsed(record, {one.name: given.pop(one.name) for one in flagged[name]})
                for name, record in records.items()
            }
            command(**given, **made)

        vars(expanded)["__signature__"] = inspect.Signature(parameters)
        expanded.__annotations__ = {each.name: each.annotation for each in parameters}
        return expanded

    return decorate


def _parameter(one: Option) -> inspect.Parameter:
    """A flag holds text, for the option's own parser. A yes or no is `--flag` or `--no-flag`."""
    flag, text = one.flag or "", one.help
    holds: Any = str | None
    if one.repeat:
        holds, text = list[str] | None, f"{text} Repeat it for several."
    elif one.accepts in (bool, bool | None):
        holds, flag = bool | None, f"{flag}/--no-{flag.removeprefix('--')}"
    if one.metavar == "COLUMN":
        text += " Guessed; `none` turns it off."
    default = None if one.repeat else one.default
    return inspect.Parameter(
        one.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if one.required else default,
        annotation=Annotated[holds, typer.Option(flag, help=text, metavar=one.metavar)],
    )
