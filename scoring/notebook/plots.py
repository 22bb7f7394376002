"""A table of observers as a Plotly figure: a panel a figure, side by side."""

from collections.abc import Mapping
from html import escape
from textwrap import wrap
from typing import Any

from ..storage.files import Json
from .display import notebook_library

OWN, OTHER, REFERENCE = "#d55e00", "#0072b2", "#6b6b6b"


def interval_plot(
    rows: Mapping[str, Json], panels: Mapping[str, str], title: str, own: str | None = None
) -> Any:
    """Each row's figures with their intervals, and each reference as a line across the last panel.

    `panels` maps a column, which may have `_low` and `_high` beside it, to its axis's title. A row
    whose `reference` is true is a reference, and the row named `own` stands out.
    """
    subplots = notebook_library("plotly.subplots")
    figure = subplots.make_subplots(cols=len(panels), shared_yaxes=True, horizontal_spacing=0.06)
    entries = {name: row for name, row in rows.items() if not row.get("reference")}
    for place, (column, axis) in enumerate(panels.items(), start=1):
        values = [row[column] for row in entries.values()]
        figure.add_scatter(
            x=values,
            y=[escape(name, quote=False) for name in entries],
            name=axis,
            mode="markers",
            marker={
                "size": 10,
                "color": [OWN if name == own else OTHER for name in entries],
                "symbol": ["diamond" if name == own else "circle" for name in entries],
            },
            error_x={
                "array": [_gap(row[column], row.get(f"{column}_high")) for row in entries.values()],
                "arrayminus": [_gap(r.get(f"{column}_low"), r[column]) for r in entries.values()],
                "color": REFERENCE,
                "thickness": 1,
                "width": 0,
            },
            row=1,
            col=place,
        )
        figure.update_xaxes(title_text=axis, row=1, col=place)
    references = {name: row for name, row in rows.items() if name not in entries}
    for place, (name, row) in enumerate(references.items()):
        figure.add_vline(
            row[list(panels)[-1]],
            line={"color": REFERENCE, "dash": "dot", "width": 1},
            annotation={"text": name, "yanchor": "bottom", "xanchor": "center"},
            annotation_yshift=14 * (place % 2),
            row=1,
            col=len(panels),
        )
    lines = [escape(line, quote=False) for line in wrap(title, 85)]
    top = 70 + 20 * len(lines)
    figure.update_yaxes(type="category", autorange="reversed")
    return figure.update_layout(
        title={"text": "<br>".join(lines), "font_size": 14, "y": 1, "yanchor": "top", "pad_t": 24},
        template="plotly_white",
        showlegend=False,
        height=top + 100 + 28 * len(entries),
        margin={"t": top},
    )


def _gap(low: float | None, high: float | None) -> float | None:
    return None if low is None or high is None else high - low
