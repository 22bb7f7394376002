"""Results that are dicts, and that a notebook also shows as a table or a chart."""

from collections.abc import Mapping, Sequence
from html import escape
from importlib import import_module
from typing import Any

from ..errors import InputError, missing_extra
from ..storage.files import Json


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
