"""Options, declared once as fields of a dataclass, for the command line, Python and the page."""

import functools
import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")


@dataclass(frozen=True, kw_only=True)
class Option:
    """All that is known about one option. Its `name` is its field's, and Python's argument.

    Attributes:
        default: As a user would give it, such as "100%".
        help: What it does, for `--help` and the docstring.
        parse: Turns what a user gave into the field's value, or raises an InputError.
        accepts: The type of the Python argument, if it is not the field's.
        required: The command line asks for it, and a blank on the page is a mistake.
        flag: The command line's name, if it is not `--name`. "" leaves the option out.
        repeat: The flag may be given several times, and `parse` gets a list.
        key: Its name in the page's address. Without one, the page has no such setting.
        label: Names its control on the page.
        stops: The values of its slider, each with its label.
    """

    default: Any
    help: str
    parse: Callable[[Any], Any] | None = None
    accepts: Any = None
    required: bool = False
    flag: str | None = None
    metavar: str | None = None
    repeat: bool = False
    key: str = ""
    label: str = ""
    stops: Mapping[str, str] | None = None
    name: str = ""


def option(default: Any, help: str, **details: Any) -> Any:
    """A field of a dataclass that users can set. The details are attributes of `Option`."""
    declared = Option(default=default, help=help, **details)
    metadata = {Option: declared}
    if declared.parse is None or default is None:
        return field(default=default, metadata=metadata)
    # Parsed when it is needed, so that `--help` doesn't import what the parser does.
    return field(default_factory=functools.partial(declared.parse, default), metadata=metadata)


def options_from(record: type) -> Any:
    """A field that holds another record of options, which users give beside this one's."""
    return field(default_factory=record, metadata={"record": record})


@functools.cache
def options_of(record: type) -> Mapping[str, Option]:
    """By name. A record's own option hides one of that name in a record that it holds."""
    found: dict[str, Option] = {}
    for each in fields(record):
        if "record" in each.metadata:
            for name, held in options_of(each.metadata["record"]).items():
                found.setdefault(name, held)
        elif declared := each.metadata.get(Option):
            flag = "--" + each.name.replace("_", "-") if declared.flag is None else declared.flag
            accepts = declared.accepts or each.type
            found[each.name] = replace(declared, name=each.name, flag=flag, accepts=accepts)
    return found


def parsed(record: type[T], given: Mapping[str, Any]) -> T:
    """The record, from what a user gave under the options' names. None stands for a default."""
    values = {}
    for each in fields(record):  # type: ignore[arg-type]
        if "record" in each.metadata:
            values[each.name] = parsed(each.metadata["record"], given)
        elif Option in each.metadata and given.get(each.name) is not None:
            parse, value = each.metadata[Option].parse, given[each.name]
            values[each.name] = parse(value) if parse else value
    return record(**values)


def page_defaults(record: type) -> dict[str, str]:
    """The state of a page on which nothing has been changed."""
    declared = options_of(record).values()
    return {one.key: "" if one.default is None else str(one.default) for one in declared if one.key}


def given_on_page(record: type, state: Mapping[str, str]) -> dict[str, Any]:
    """A page's state under the options' names. A blank stands for the default, if there is one."""
    given = {}
    for name, one in options_of(record).items():
        if one.key in state and (state[one.key].strip() or one.required):
            given[name] = state[one.key]
    return given


def takes_options(record: type) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Spell a function's `**options` out in its signature and docstring, and refuse any other."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        spelt_out = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=one.default, annotation=one.accepts
            )
            for name, one in options_of(record).items()
            if name not in signature.parameters
        ]
        whole = signature.replace(parameters=[*own, *spelt_out])

        @functools.wraps(function)
        def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
            whole.bind(*arguments, **keywords)
            return function(*arguments, **keywords)

        vars(checked)["__signature__"] = whole
        checked.__doc__ = _with_arguments(function, record)
        return checked

    return decorate


def documented(record: type[T]) -> type[T]:
    """Describe each option in the docstring of its dataclass."""
    record.__doc__ = _with_arguments(record, record)
    return record


def _with_arguments(described: object, record: type) -> str:
    """The docstring, with a line for each option in place of its line `**options`."""
    lines = (
        textwrap.fill(f"{name}: {one.help}", 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, one in options_of(record).items()
    )
    return (inspect.getdoc(described) or "").replace("    **options", "\n".join(lines))
