"""Line and scatter charts as data, with the geometry that templates/charts.html draws."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass

from .colours import colour_class
from .line_labels import Label, Line, crowded, in_the_margin, on_the_lines
from .scales import Axis, Scale


@dataclass(frozen=True)
class Series:
    """`mode` is line, dashed, dotted, dots (a line with its points) or points.

    A series with no colour is a reference: grey, and dashed unless it is dotted.
    """

    name: str
    x: Sequence[float]
    y: Sequence[float | None]
    colour: int | None = None
    mode: str = "line"
    intervals: Sequence[Sequence[float] | None] = ()
    labelled: bool = True

    @property
    def stroke(self) -> str:
        if self.mode in ("dashed", "dotted"):
            return self.mode
        return "dashed" if self.colour is None else "solid"

    def points(self) -> list[tuple[float, float]]:
        pairs = zip(self.x, self.y, strict=True)
        return [(x, y) for x, y in pairs if y is not None and math.isfinite(y)]


@dataclass(frozen=True)
class Marker:
    """A vertical line: the `current` setting, or a faint one where something changes."""

    x: float
    label: str = ""
    current: bool = False


@dataclass(frozen=True)
class Marks:
    """One series as SVG paths, each with its class."""

    colour: int | None
    paths: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Layout:
    """Places are in hundredths of the plot. A tick is its text and its place, from the top left."""

    x: Scale
    x_ticks: Sequence[tuple[str, float]]
    y_ticks: Sequence[tuple[str, float]]
    marks: Sequence[Marks]
    labels: Sequence[Label]

    @property
    def crowded(self) -> bool:
        return crowded(self.labels)


@dataclass(frozen=True)
class Chart:
    """The title says what the chart shows to be true, and is computed from its data."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    markers: Sequence[Marker] = ()
    note: str = ""
    # For lines that end together, which a margin can't tell apart.
    labels_inside: bool = False

    def __hash__(self) -> int:
        """Its series are lists, and a cache of drawn charts needs a key."""
        return hash((self.title, self.note))

    def lay_out(self) -> Layout:
        points = [series.points() for series in self.series]
        ends = [end for series in self.series for pair in series.intervals if pair for end in pair]
        x = Scale(self.x, [across for own in points for across, _ in own])
        y = Scale(self.y, [up for own in points for _, up in own] + ends)
        placed = [[(x.at(across), y.at(up)) for across, up in own] for own in points]
        named = [
            Line(series.name, series.colour, sorted(places), series.stroke)
            for series, places in zip(self.series, placed, strict=True)
            if series.labelled and places
        ]
        return Layout(
            x,
            [(self.x.show(tick), x.at(tick)) for tick in x.ticks()],
            [(self.y.show(tick), round(100 - y.at(tick), 2)) for tick in y.ticks()],
            [_marks(*pair, x, y) for pair in zip(self.series, placed, strict=True)],
            on_the_lines(named) if self.labels_inside else in_the_margin(named),
        )

    def as_table(self) -> tuple[list[str], list[tuple[str, list[tuple[str, str]]]]]:
        """The headings of the chart's data, and each row's head and cells: (value, interval)."""

        def cell(series: Series, index: int) -> tuple[str, str]:
            pair = series.intervals[index] if series.intervals else None
            value = series.y[index]
            text = self.y.show(value if value is None or math.isfinite(value) else None)
            return text, " to ".join(map(self.y.show, pair)) if pair else ""

        first = self.series[0].x if self.series else ()
        if all(list(series.x) == list(first) for series in self.series):
            return [self.x.label, *(series.name for series in self.series)], [
                (self.x.show(across), [cell(series, index) for series in self.series])
                for index, across in enumerate(first)
            ]
        return ["Series", self.x.label, self.y.label], [
            (series.name, [(self.x.show(across), ""), cell(series, index)])
            for series in self.series
            for index, across in enumerate(series.x)
        ]

    def for_plotly(self) -> str:
        """What static/explore.mjs reads."""
        points = [point for series in self.series for point in series.points()]
        axes = [
            {
                "label": axis.label,
                "log": axis.log,
                "shares": axis.shares,
                "ticks": Scale(axis, [point[side] for point in points]).ticks() if axis.log else [],
            }
            for side, axis in enumerate((self.x, self.y))
        ]
        series = [
            {
                "name": series.name,
                "colour": colour_class(series.colour),
                "mode": series.mode,
                "stroke": series.stroke,
                "points": [[float(f"{value:.5g}") for value in point] for point in series.points()],
            }
            for series in self.series
        ]
        described = {"title": self.title, "axes": axes, "series": series}
        return json.dumps(described, separators=(",", ":"))


def _marks(series: Series, placed: Sequence[tuple[float, float]], x: Scale, y: Scale) -> Marks:
    places = [f"{across:g} {100 - up:.4g}" for across, up in placed]
    bars = "".join(
        f"M{x.at(across):g} {100 - y.at(pair[0]):.4g}V{100 - y.at(pair[1]):.4g}"
        for across, pair in zip(series.x, series.intervals, strict=False)
        if pair
    )
    paths = [("bars", bars)] if bars else []
    if places and series.mode != "points":
        paths.append((f"line {series.stroke}", "M" + "L".join(places)))
    if places and series.mode in ("dots", "points"):
        # A round cap on a line of no length is a dot that the stretched view box can't distort.
        paths.append((series.mode, "".join(f"M{place}h0" for place in places)))
    return Marks(series.colour, paths)
