"""A board of figures that the original published. Nothing here is rescored, or ranked."""

from collections.abc import Mapping

from ..scoring import words
from ..scoring.tasks.board import reported_board
from ..scoring.tasks.task import Task
from .chart import Chart, Marker, Series
from .colours import palette
from .effect import budget_control
from .pickers import Control, State
from .rendering import Regions, render_regions
from .scales import Axis
from .standings import ACCESS_LABELS, LOSS, PREDICTION, FigureColumn, by_loss, by_prediction
from .verdict import orders_chart


def controls(task: Task) -> list[Control]:
    return [budget_control(task)] if task.measurement_budgets else []


def render(task: Task, state: State) -> Regions:
    budget = next((int(picker.value(state)) for picker in controls(task)), None)
    rows = reported_board(task, budget).rows
    colours = palette(sorted(row.observer for row in by_loss(rows)))
    columns = _columns(task, rows[0].prediction.metric.upper())
    return render_regions(
        "regions/reported.html",
        task=task,
        rows=rows,
        entries=by_loss(rows),
        predictor=by_prediction(rows)[0],
        columns=[one for one in columns if any(one.read(row)[0] is not None for row in rows)],
        access_labels=ACCESS_LABELS,
        colours=colours,
        orders=orders_chart(rows, colours),
        chart=_error_chart(task, budget, colours) if budget else None,
    )


def _columns(task: Task, metric: str) -> list[FigureColumn]:
    """Every figure that the board might hold."""

    def at_target(index: int, target: float) -> FigureColumn:
        return FigureColumn(
            f"Aiming at {words.short(target)}",
            lambda row: (row.decision.by_target and row.decision.by_target[index].loss, None),
        )

    predicted = FigureColumn(metric, PREDICTION.read)
    if attacks := task.settings.get("attacks"):
        return [
            predicted,
            FigureColumn(f"Missed of {attacks}", lambda r: (r.decision.missed, None), 2),
        ]
    return [
        predicted,
        FigureColumn("RMSE", lambda row: (getattr(row.prediction, "rmse", None), None)),
        FigureColumn("Loss", LOSS.read),
        *(at_target(*pair) for pair in enumerate(task.settings.get("targets", ()))),
        FigureColumn("Tail loss", lambda row: (row.decision.tail_loss, None)),
        FigureColumn("Share of harm missed", lambda row: (row.decision.missed_harm_share, None)),
    ]


def _error_chart(task: Task, budget: int, colours: Mapping[str, int]) -> Chart:
    budgets = task.measurement_budgets
    errors: dict[tuple[str, str], list[float]] = {}
    for size in budgets:
        for row in by_loss(reported_board(task, size).rows):
            errors.setdefault((row.observer, row.title), []).append(row.prediction.value or 0)
    first, last = (words.number(min(line[at] for line in errors.values())) for at in (0, -1))
    title = (
        f"From {budgets[0]} to {budgets[-1]} measurements, "
        f"the least error goes from {first} to {last}"
    )
    series = [
        Series(label, budgets, line, colours[name], "dots")
        for (name, label), line in errors.items()
    ]
    axes = Axis("Measurements", log=True, ticks=budgets), Axis("Prediction error (MAE)", 0)
    return Chart(title, *axes, series, [Marker(budget, current=True)])
