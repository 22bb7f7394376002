"""Building HTML in which every plain string is escaped."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..scoring.words import number, span

_VOID = {"br", "input", "link", "meta"}


class Html(str):
    """Markup that is safe as it stands. Jinja knows it by `__html__`."""

    def __html__(self) -> str:
        return self


# The parts of a page that a view fills, by their data-region name.
Regions = dict[str, Html]


def escape(text: object) -> str:
    if hasattr(text, "__html__"):
        return str(text)
    escaped = str(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return escaped.replace('"', "&quot;")


def join(*children: object) -> Html:
    """Strings and numbers are escaped, None and False dropped, and other iterables flattened."""
    return Html(_markup(children))


def tag(element: str, /, *children: object, **attributes: object) -> Html:
    """`tag("p", text, class_="note", data_harm="A")`. None and False drop an attribute."""
    opening = element
    for key, value in attributes.items():
        if value is not None and value is not False:
            shown = "" if value is True else escape(f"{value}")
            opening += f' {_attribute(key)}="{shown}"'
    if element in _VOID:
        return Html(f"<{opening}>")
    return Html(f"<{opening}>{_markup(children)}</{element}>")


def _markup(children: Iterable[Any]) -> str:
    # A slider's move runs this thousands of times, so the commonest cases come first.
    text = ""
    for child in children:
        if type(child) is Html:
            text += child
        elif isinstance(child, str):
            text += escape(child)
        elif hasattr(child, "__iter__"):
            text += _markup(child)
        elif child is not None and child is not False:
            text += escape(child)
    return text


@cache
def _attribute(keyword: str) -> str:
    return keyword.rstrip("_").replace("_", "-")


def notice(*children: object, tone: str = "note") -> Html:
    """A boxed remark; `tone` is note, warning or error."""
    return tag("div", *children, class_=f"notice {tone}")


def details(summary: object, *children: object) -> Html:
    return tag("details", tag("summary", summary), *children)


def swatch(colour: int | None) -> Html:
    return tag("span", class_=f"swatch {colour_class(colour)}", aria_hidden="true")


def colour_class(colour: int | None) -> str:
    return "c-ref" if colour is None else f"c{colour}"


@dataclass(frozen=True)
class Cell:
    """A table cell that sorts by `key` instead of its text."""

    content: object
    key: float | str | None = None
    css: str | None = None


def figure_cell(value: float | None, interval: Sequence[float] | None, digits: int) -> Cell:
    varies = interval is not None and number(interval[0], digits) != number(interval[1], digits)
    shown = join(number(value, digits), varies and tag("small", span(interval, digits)))
    return Cell(shown, "" if value is None else value)


def table_row(cells: Sequence[object], numeric_from: int = 1, css: str | None = None) -> Html:
    """The first cell heads the row; cells from `numeric_from` on are set as figures."""
    parts = []
    for column, given in enumerate(cells):
        content, key, classes = given, None, "num" if column >= numeric_from else None
        if isinstance(given, Cell):
            content, key = given.content, given.key
            classes = " ".join(filter(None, (classes, given.css))) or None
        name, scope = ("td", None) if column else ("th", "row")
        parts.append(tag(name, content, scope=scope, class_=classes, data_key=key))
    return tag("tr", parts, class_=css)


def table(
    caption: str,
    columns: Sequence[object],
    rows: Iterable[Sequence[object] | Html],
    *,
    numeric_from: int = 1,
    sortable: bool = False,
    css: str | None = None,
) -> Html:
    """A row is its cells, or a finished `table_row`. Only screen readers are shown the caption."""
    head = [
        tag(
            "th",
            tag("button", name, type="button", data_sort=column) if sortable else name,
            scope="col",
            class_="num" if column >= numeric_from else None,
        )
        for column, name in enumerate(columns)
    ]
    body = [row if isinstance(row, Html) else table_row(row, numeric_from) for row in rows]
    return tag(
        "div",
        tag("table", tag("thead", tag("tr", head)), tag("tbody", body), class_=css),
        class_="scroll",
        role="group",
        aria_label=caption,
        tabindex=0,
    )


def stats(*items: tuple[str, object, object]) -> Html:
    """Headline figures, each a label, a value and a line of small print."""
    parts = [
        tag("div", tag("dt", label), tag("dd", value, small and tag("small", small)))
        for label, value, small in items
    ]
    return tag("dl", parts, class_="stats")


def facts(items: Iterable[tuple[str, object]]) -> Html:
    parts = [tag("div", tag("dt", label), tag("dd", value)) for label, value in items]
    return tag("dl", parts, class_="facts")
