"""Results that are dicts, and that a notebook also shows as a table or a chart."""

from collections.abc import Mapping, Sequence
from html import escape
from importlib import import_module
from textwrap import wrap
from typing import Any

from ..errors import InputError, missing_extra
from ..storage.files import Json

OWN, OTHER, REFERENCE = "#d55e00", "#0072b2", "#6b6b6b"


class NotebookResult(dict[str, Any]):
    """A dict with `to_frame()` and `plot()`. A subclass says what they hold."""

    def caption(self) -> str:
        """A sentence or two, shown above the table."""
        raise NotImplementedError

    def table_rows(self) -> Mapping[str, Json]:
        """The table's rows by their labels, each a dict from column to a number or text."""
        raise NotImplementedError

    def plot(self) -> Any:
        """A Plotly figure. It needs the `notebook` extra."""
        raise NotImplementedError

    def to_frame(self) -> Any:
        """The main figures as a pandas DataFrame. It needs the `notebook` extra."""
        return notebook_library("pandas").DataFrame.from_dict(self.table_rows(), orient="index")

    def _repr_html_(self) -> str | None:
        try:
            table = self.to_frame().to_html(na_rep="–", float_format="{:.4g}".format, border=0)
        except InputError:
            return None  # without pandas, it is shown as the dict that it is
        notes = [self.caption(), *(f"Warning: {warning}" for warning in self.get("warnings", ()))]
        return "".join(f"<p>{escape(note)}</p>" for note in notes) + str(table)


def notebook_library(name: str) -> Any:
    """pandas or a module of Plotly, or a message that says how to install it."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise missing_extra(error, "notebook") from None


def with_ends(name: str, value: float | None, interval: Sequence[float] | None) -> Json:
    """A figure as three columns: itself, and the ends of its interval."""
    low, high = interval or (None, None)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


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
