"""Making a plan as one call, and how its result looks in a notebook."""

from collections.abc import Mapping
from html import escape
from os import PathLike
from typing import TYPE_CHECKING, Any

from ..core.steps import finish
from ..inputs.spec import Chosen
from ..notebook.display import NotebookResult, notebook_library, with_ends
from ..options import parsed, takes_options
from ..storage.files import Json
from ..wording.plan import axis_title
from .decide import load_plan
from .request import PlanRequest

if TYPE_CHECKING:
    from ..core.cases import Cases
    from ..inputs.reading import Reading
    from .report import PlanReport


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


@takes_options(PlanRequest)
def make_plan(
    files: object,
    budget: str | int | None = None,
    *,
    columns: Chosen = None,
    save_columns: str | PathLike[str] | None = None,
    **options: Any,
) -> PlanResult:
    """Find which monitors to call and when to review, within a limit on reviews or on spend.

    Args:
        files: Labelled scores, as `compare_monitors` takes them: files, a DataFrame or a dict.
        columns: Which column is which. Those left open are guessed. Or a saved column spec.
        save_columns: A file in which to save the column spec that was used.
        **options

    Returns:
        What `plan --json` prints, as a dict with `to_frame()`, `plot()` and `save(path)`.
        `load_plan` takes it, or the saved file.

    Raises:
        InputError: The input is wrong or ambiguous, too few cases can support the promise, or no
            rule beats random review.

    Example:
        >>> table = {"label": [0] * 400 + [1] * 40, "Judge": [*range(400), *range(380, 420)]}
        >>> result = make_plan(table, "2%", budget_of="honest")
        >>> result["plan"]["in_words"][0]
        'Call Judge. Review when Judge is above 395.5. Allow the rest.'
    """
    from ..inputs.api import read_labelled

    request = parsed(PlanRequest, {"budget": budget, **options})
    cases, reading = read_labelled(files, columns, save_columns, keep_unlabelled=True)
    return PlanResult(plan_report(cases, reading, request).to_json())


def plan_report(cases: "Cases", reading: "Reading", request: PlanRequest) -> "PlanReport":
    from .make import Planner

    planner = Planner(cases, reading)
    return finish(planner.with_curve(finish(planner.report(request))))
