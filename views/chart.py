"""Line and scatter charts. Marks are SVG and text is HTML, so a chart reads at any width."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass

from .html import Html, colour_class, details, join, table, tag
from .line_labels import Line, in_the_margin, on_the_lines
from .scales import Axis, Scale


@dataclass(frozen=True)
class Series:
    """`mode` is line, dashed, dots (a line with its points) or points. No colour is a reference."""

    name: str
    x: Sequence[float]
    y: Sequence[float | None]
    colour: int | None = None
    mode: str = "line"
    intervals: Sequence[Sequence[float] | None] = ()
    labelled: bool = True

    def points(self) -> list[tuple[float, float]]:
        pairs = zip(self.x, self.y, strict=True)
        return [(x, y) for x, y in pairs if y is not None and math.isfinite(y)]


@dataclass(frozen=True)
class Rule:
    """A vertical line: the `current` setting, or a faint one where something changes."""

    x: float
    label: str = ""
    current: bool = False


@dataclass(frozen=True)
class Chart:
    """The title says what the chart shows to be true, and is computed from its data."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    rules: Sequence[Rule] = ()
    note: str = ""
    # For lines that end together, which a margin can't tell apart.
    labels_inside: bool = False


def figure(chart: Chart, *, explorable: bool = True, overlay: Html | None = None) -> Html:
    """The chart, its data as a table and, where the site's scripts run, a zoomable version."""
    points = [point for series in chart.series for point in series.points()]
    ends = [end for series in chart.series for pair in series.intervals if pair for end in pair]
    x = Scale(chart.x, [point[0] for point in points])
    y = Scale(chart.y, [point[1] for point in points] + ends)
    named = [
        Line(series.name, series.colour, sorted((x.at(a), y.at(b)) for a, b in series.points()))
        for series in chart.series
        if series.labelled and series.points()
    ]
    labels = on_the_lines(named) if chart.labels_inside else in_the_margin(named)
    marks = tag(
        "svg",
        [tag("path", d=f"M0 {_down(y, tick)}H100", class_="grid") for tick in y.ticks()],
        [_marks(series, x, y) for series in chart.series],
        viewBox="0 0 100 100",
        preserveAspectRatio="none",
    )
    plot = tag(
        "div",
        marks,
        [_text(chart.y.show(tick), "y-tick", top=_down(y, tick)) for tick in y.ticks()],
        [_text(chart.x.show(tick), "x-tick", left=x.at(tick)) for tick in x.ticks()],
        [rule_mark(rule, x) for rule in chart.rules],
        overlay,
        labels,
        class_="plot",
    )
    frame = tag(
        "div",
        tag("div", chart.y.label, class_="y-label"),
        plot,
        tag("div", chart.x.label, class_="x-label"),
        class_="frame labelled" if labels and not chart.labels_inside else "frame",
        role="img",
        aria_label=f"Chart of {chart.y.label} against {chart.x.label}. A table follows.",
    )
    explore = tag(
        "button", "Zoom and export", type="button", class_="quiet", data_plot=_spec(chart)
    )
    return captioned(chart.title, chart.note, frame, _data_table(chart), explorable and explore)


def captioned(title: str, note: str, body: Html, data: Html | None = None, *tools: object) -> Html:
    return tag(
        "figure",
        tag("figcaption", title, note and tag("small", note)),
        body,
        data and tag("div", details("Data as a table", data), *tools, class_="chart-tools"),
        class_="chart",
    )


def rule_mark(rule: Rule, x: Scale) -> Html:
    """In a region of an overlay, this is all of a chart that a slider has to redraw."""
    if not 0 <= (left := x.at(rule.x)) <= 100:
        return Html()
    css = "rule" + " current" * rule.current + " flipped" * (left > 60)
    return _text(rule.label and tag("span", rule.label), css, left=left)


def _down(y: Scale, value: float) -> float:
    return round(100 - y.at(value), 2)


def _text(content: object, css: str, **place: float) -> Html:
    style = ";".join(f"{side}:{value:.2f}%" for side, value in place.items())
    return tag("span", content, class_=css, style=style)


def _marks(series: Series, x: Scale, y: Scale) -> Html:
    places = [f"{x.at(across)} {_down(y, up)}" for across, up in series.points()]
    bars = "".join(
        f"M{x.at(across)} {_down(y, pair[0])}V{_down(y, pair[1])}"
        for across, pair in zip(series.x, series.intervals, strict=False)
        if pair
    )
    dashed = series.mode == "dashed" or series.colour is None
    line = tag("path", d="M" + "L".join(places), class_="line dashed" if dashed else "line")
    # A round cap on a line of no length is a dot that the stretched view box can't distort.
    dots = tag("path", d="".join(f"M{place}h0" for place in places), class_=series.mode)
    return tag(
        "g",
        bars and tag("path", d=bars, class_="bars"),
        line if places and series.mode != "points" else None,
        dots if places and series.mode in ("dots", "points") else None,
        class_=colour_class(series.colour),
    )


def _data_table(chart: Chart) -> Html:
    def shown(series: Series, index: int) -> Html:
        pair = series.intervals[index] if series.intervals else None
        value = series.y[index]
        text = chart.y.show(value if value is None or math.isfinite(value) else None)
        return join(text, pair and tag("small", " to ".join(map(chart.y.show, pair))))

    first = chart.series[0].x if chart.series else ()
    if all(list(series.x) == list(first) for series in chart.series):
        columns = [chart.x.label, *(series.name for series in chart.series)]
        rows = [
            [chart.x.show(across), *(shown(series, index) for series in chart.series)]
            for index, across in enumerate(first)
        ]
    else:
        columns = ["Series", chart.x.label, chart.y.label]
        rows = [
            [series.name, chart.x.show(across), shown(series, index)]
            for series in chart.series
            for index, across in enumerate(series.x)
        ]
    return table(chart.title, columns, rows)


def _spec(chart: Chart) -> str:
    """What static/explore.mjs hands to Plotly."""
    axes = [{"label": a.label, "log": a.log, "shares": a.shares} for a in (chart.x, chart.y)]
    series = [
        {
            "name": series.name,
            "colour": colour_class(series.colour),
            "mode": series.mode,
            "points": [[float(f"{value:.5g}") for value in point] for point in series.points()],
        }
        for series in chart.series
    ]
    return json.dumps({"title": chart.title, "axes": axes, "series": series}, separators=(",", ":"))
