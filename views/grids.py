"""Pictures that are their own tables: a shaded grid, and two orders joined by lines."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Tile:
    """`shade` runs from 0 (blank) to 1 (full colour). The text carries the meaning."""

    text: str
    shade: float = 1.0
    colour: int | None = 0
    current: bool = False
    small: str = ""

    @property
    def strength(self) -> float:
        return round(max(0.0, min(1.0, self.shade)), 2)


@dataclass(frozen=True)
class Heatmap:
    """`corner` heads the column of the rows' names."""

    title: str
    corner: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Tile]]]
    note: str = ""


@dataclass(frozen=True)
class Placed:
    """An observer's place in two orders. Each side is (sort key, lowest first; shown value)."""

    name: str
    colour: int | None
    left: tuple[float, str]
    right: tuple[float, str]


@dataclass(frozen=True)
class TwoOrders:
    title: str
    headings: tuple[str, str]
    items: Sequence[Placed]
    note: str = ""

    def orders(self) -> tuple[list[Placed], list[Placed]]:
        """The left order and the right. A tie on one side follows the other."""
        return (
            sorted(self.items, key=lambda item: (item.left[0], item.right[0], item.name)),
            sorted(self.items, key=lambda item: (item.right[0], item.left[0], item.name)),
        )
