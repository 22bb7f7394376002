"""How a plan looks in a notebook."""

from collections.abc import Mapping
from html import escape
from os import PathLike
from typing import Any

from ..notebook.display import NotebookResult, notebook_library, with_ends
from ..storage.files import Json
from .loading import load_plan
from .wording import axis_title


class PlanResult(NotebookResult):
    """What `plan --json` prints. Its table has a row for the plan and for each rival."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write plan.json."""
        load_plan(self).save(path)

    def caption(self) -> str:
        return " ".join([self["answer"], *self["plan"]["in_words"]])

    def table_rows(self) -> Mapping[str, Json]:
        rows: dict[str, Json] = {}
        for rival in self["rivals"]:
            row = rows[f"The plan: {rival['name']}" if rival["is_plan"] else rival["name"]] = {}
            for name in ("harm_stopped", "reviews", "spend", "lead"):
                row |= with_ends(name, **rival[name] or {"value": None, "interval": None})
            row["more_cases"] = rival["more_cases"]
        return rows

    def plot(self) -> Any:
        curve, limit = self["curve"], load_plan(self).limit
        figure = notebook_library("plotly.graph_objects").Figure()
        lines = [
            ("The plan", curve["plan"], {"color": "#16202c", "width": 3}),
            *((f"{name} alone", values, {}) for name, values in curve["monitors"].items()),
            ("Random review", curve["random"], {"color": "#6b6b6b", "dash": "dot"}),
        ]
        for name, values, line in lines:
            figure.add_scatter(x=curve["limits"], y=values, name=escape(name, False), line=line)
        figure.update_xaxes(type="log", title_text=axis_title(limit))
        figure.update_yaxes(range=(0, 1), tickformat=".0%", title_text="Harm stopped")
        return figure.update_layout(template="plotly_white")
