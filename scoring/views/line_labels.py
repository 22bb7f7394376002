"""Names set on their lines. Budget curves all end at one point, so a margin can't label them."""

from bisect import bisect_left
from collections.abc import Sequence

from ..chart import Chart, Series
from ..html import Html, colour_class, join, tag
from ..scales import Scale

# In hundredths of the plot: the places tried, and the room that a label needs on a phone.
_PLACES = range(14, 88, 3)
_WIDTH, _HEIGHT = 26, 6


def line_labels(chart: Chart) -> Html:
    """Each name goes where its line is farthest from the others, and clear of earlier names."""
    x = Scale(chart.x, ())
    y = Scale(chart.y, [up for series in chart.series for _, up in series.points()])
    heights = [_heights(series, x, y) for series in chart.series]
    placed: list[tuple[float, float]] = []
    for index, own in enumerate(heights):
        others = heights[:index] + heights[index + 1 :]
        spots = []
        for at, (across, up) in enumerate(zip(_PLACES, own, strict=True)):
            overlap = max(
                (min(1 - abs(across - a) / _WIDTH, 1 - abs(up - u) / _HEIGHT) for a, u in placed),
                default=0,
            )
            gaps = sorted(abs(up - other[at]) for other in others)
            spots.append((-max(0, overlap), gaps, across, up))
        placed.append(max(spots)[2:])
    return join(
        tag(
            "span",
            series.name,
            class_=f"on-line {colour_class(series.colour)}",
            style=f"left:{across}%;bottom:{max(3, up):.1f}%",
        )
        for series, (across, up) in zip(chart.series, placed, strict=True)
    )


def _heights(series: Series, x: Scale, y: Scale) -> Sequence[float]:
    across = [x.at(point[0]) for point in series.points()]
    up = [y.at(point[1]) for point in series.points()]
    heights = []
    for place in _PLACES:
        after = min(bisect_left(across, place), len(across) - 1)
        before = max(0, after - 1)
        part = (place - across[before]) / (across[after] - across[before] or 1)
        heights.append(up[before] + part * (up[after] - up[before]))
    return heights
