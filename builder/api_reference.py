"""The manual's reference for the public Python names, made from their docstrings."""

import inspect
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import docstring_parser
from docstring_parser import Docstring

PACKAGES = ("observerbench.scoring", "observerbench.measurements")
# Where a page of the manual takes the reference.
MARKER = "<!-- The built site lists every name here, from its docstring. -->"


def with_api_reference(page: str) -> str:
    """A page's Markdown, with the reference in place of its marker if it has one."""
    if MARKER not in page:
        return page
    sections = []
    for package in PACKAGES:
        sections.append(f"## {package}")
        for name, value in public_names(package).items():
            sections.extend(_section(name, value))
    return page.replace(MARKER, "\n\n".join(sections))


def public_names(package: str) -> dict[str, Any]:
    """The functions, then the classes."""
    module = import_module(package)
    return {name: getattr(module, name) for name in sorted(module.__all__, key=str.swapcase)}


def docstring_of(value: Any) -> Docstring:
    return docstring_parser.parse(value.__doc__ or "", docstring_parser.DocstringStyle.GOOGLE)


def parameters_of(value: Any) -> list[inspect.Parameter]:
    """Without their annotations. A protocol is never called, so it has none."""
    if getattr(value, "_is_protocol", False):
        return []
    found = inspect.signature(value).parameters.values()
    return [one.replace(annotation=one.empty) for one in found if one.name != "self"]


def _section(name: str, value: Any) -> Iterator[str]:
    text, parameters = docstring_of(value), parameters_of(value)
    yield f"### {name}"
    if not getattr(value, "_is_protocol", False):
        yield f"`{name}{inspect.Signature(parameters)}`"
    yield from filter(None, (text.short_description, text.long_description))
    if text.params:
        rows = (f"| `{one.arg_name}` | {_one_line(one.description)} |" for one in text.params)
        yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows])
    if text.returns:
        # The parser takes whatever comes before a colon for a type.
        parts = filter(None, (text.returns.type_name, text.returns.description))
        yield f"**Returns:** {_one_line(': '.join(parts))}"
    for raised in text.raises:
        yield f"**Raises:** `{raised.type_name}`. {_one_line(raised.description)}"
    if methods := [
        f"- `{key}{inspect.Signature(parameters_of(method))}`: {_one_line(summary)}"
        for key, method in (vars(value).items() if inspect.isclass(value) else ())
        if inspect.isfunction(method) and not key.startswith("_")
        if (summary := docstring_of(method).short_description)
    ]:
        yield "\n".join(methods)
    for example in text.examples:
        yield f"```python\n{example.description}\n```"


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())
