"""Where a chart's lines are named: in the margin, or on the lines when they all end together."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from textwrap import wrap

# The plot's height in lines of label text, and about how many letters fit on a line of the margin.
_LINES, _LETTERS = 17, 11
# The hundredths of a margin that names may fill.
_FULL = 66
# In hundredths of the plot: the places tried on a line, and the room that a label needs on a phone.
_PLACES = range(14, 88, 3)
_WIDTH, _HEIGHT = 26, 6
_LABEL_LETTERS = 16


@dataclass(frozen=True)
class Line:
    """Its points run from left to right, in hundredths of the plot from its bottom left corner."""

    name: str
    colour: int | None
    points: Sequence[tuple[float, float]]
    stroke: str = "solid"

    def height_at(self, place: float) -> float:
        after = min(bisect_left(self.points, (place,)), len(self.points) - 1)
        (left, low), (right, high) = self.points[max(0, after - 1)], self.points[after]
        return low + (place - left) / (right - left or 1) * (high - low)


@dataclass(frozen=True)
class Label:
    """A line's name, placed as a Line's points are. `aside` puts it to the left of the line."""

    name: str
    colour: int | None
    height: float
    left: float = 100
    aside: bool = False
    stroke: str = "solid"


def in_the_margin(lines: Sequence[Line]) -> list[Label]:
    """Each name beside its line's right end, moved apart just enough not to overlap."""
    lines = sorted(lines, key=lambda line: -line.points[-1][1])
    heights = [_height(line.name) for line in lines]
    tops = [max(0.0, min(100.0, 100 - line.points[-1][1])) for line in lines]
    gaps = [(above + below) / 2 for above, below in pairwise(heights)]
    for index, gap in enumerate(gaps):
        tops[index + 1] = max(tops[index + 1], tops[index] + gap)
    if tops:
        tops[-1] = min(tops[-1], 100)
    for index, gap in reversed(list(enumerate(gaps))):
        tops[index] = min(tops[index], tops[index + 1] - gap)
    return [
        Label(line.name, line.colour, 100 - top, stroke=line.stroke)
        for line, top in zip(lines, tops, strict=True)
    ]


def crowded(labels: Sequence[Label]) -> bool:
    """Whether they would run together in a phone's margin."""
    return sum(_height(label.name) for label in labels) > _FULL


def _height(name: str) -> float:
    return min(3, len(wrap(name, _LETTERS))) * 100 / _LINES


def on_the_lines(lines: Sequence[Line]) -> list[Label]:
    """Each name goes where its line is farthest from the others, and clear of earlier names."""
    heights = [list(map(line.height_at, _PLACES)) for line in lines]
    floor = [min(column) for column in zip(*heights, strict=True)]
    placed: list[tuple[int, float]] = []
    labels = []
    for line, own in zip(lines, heights, strict=True):
        # Lines fall, so a reference under all the others has free space on its left.
        aside = line.colour is None and own == floor
        spots = []
        for at, (across, up) in enumerate(zip(_PLACES, own, strict=True)):
            overlaps = (
                min(1 - abs(across - a) / _WIDTH, 1 - abs(up - u) / _HEIGHT) for a, u in placed
            )
            crowding = across < _WIDTH if aside else max((0, *overlaps))
            gaps = sorted(abs(up - other[at]) for other in heights if other is not own)
            spots.append((-crowding, gaps, across, up))
        *_, across, up = max(spots)
        placed.append((across, up))
        labels.append(Label(line.name, line.colour, round(max(3, up), 1), across, aside))
    return labels


def short_labels(names: Sequence[str]) -> dict[str, str]:
    """Names to fit a chart. A long one keeps the words that the fewest other names have."""
    parts = {name: re.findall(r"[\W_]*[^\W_]+(?:\.\d[^\W_]*)*", name) for name in names}
    uses = Counter(part for own in parts.values() for part in set(own))
    labels = {}
    for name, own in parts.items():
        labels[name] = name
        if len(name) > _LABEL_LETTERS and own:
            rarest = min(range(len(own)), key=lambda at: uses[own[at]])
            rest = re.sub(r"^[\W_]+", "…" if rarest else "", "".join(own[rarest:]))
            whole_words = re.sub(r"[\W_]+[^\W_]*$", "", rest[: _LABEL_LETTERS + 1])
            cut = whole_words[:_LABEL_LETTERS] or rest[:_LABEL_LETTERS]
            labels[name] = rest if len(rest) <= _LABEL_LETTERS else cut + "…"
    taken = Counter(labels.values())
    return {name: label if taken[label] == 1 else name for name, label in labels.items()}
