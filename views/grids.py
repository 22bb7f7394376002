"""Pictures that are their own tables: a shaded grid, and two orders joined by lines."""

from collections.abc import Sequence
from dataclasses import dataclass

from .chart import captioned
from .html import Cell, Html, colour_class, table, tag


@dataclass(frozen=True)
class Tile:
    """`shade` runs from 0 (blank) to 1 (full colour). The text carries the meaning."""

    text: object
    shade: float = 1.0
    colour: int | None = 0
    current: bool = False


def heatmap(
    title: str,
    corner: str,
    columns: Sequence[str],
    rows: Sequence[tuple[str, Sequence[Tile]]],
    note: str = "",
) -> Html:
    def cell(tile: Tile) -> Cell:
        css = f"tile {colour_class(tile.colour)}" + " current" * tile.current
        shade = max(0.0, min(1.0, tile.shade))
        return Cell(tag("span", tile.text, class_=css, style=f"--shade:{shade:.2f}"))

    body = [[name, *map(cell, tiles)] for name, tiles in rows]
    return captioned(title, note, table(title, [corner, *columns], body, css="heatmap"))


@dataclass(frozen=True)
class Placed:
    """An observer's place in two orders. Each side is (sort key, lowest first; shown value)."""

    name: str
    colour: int | None
    left: tuple[float, str]
    right: tuple[float, str]


def two_orders(
    title: str, headings: tuple[str, str], items: Sequence[Placed], note: str = ""
) -> Html:
    """Lines cross where the two orders disagree. A tie on one side follows the other."""
    left = sorted(items, key=lambda item: (item.left[0], item.right[0], item.name))
    right = sorted(items, key=lambda item: (item.right[0], item.left[0], item.name))

    def column(heading: str, order: Sequence[Placed], values: Sequence[str]) -> Html:
        entries = [
            tag("li", tag("span", item.name), tag("b", value), class_=colour_class(item.colour))
            for item, value in zip(order, values, strict=True)
        ]
        return tag("div", tag("p", heading), tag("ol", entries))

    lines = [
        tag(
            "path", d=_curve(index + 0.5, right.index(item) + 0.5), class_=colour_class(item.colour)
        )
        for index, item in enumerate(left)
    ]
    body = tag(
        "div",
        column(headings[0], left, [item.left[1] for item in left]),
        tag(
            "svg",
            lines,
            viewBox=f"0 0 2 {len(items)}",
            preserveAspectRatio="none",
            aria_hidden="true",
        ),
        column(headings[1], right, [item.right[1] for item in right]),
        class_="orders",
        style=f"--rows:{len(items)}",
    )
    return captioned(title, note, body)


def _curve(start: float, end: float) -> str:
    return f"M0 {start}C1 {start} 1 {end} 2 {end}"
