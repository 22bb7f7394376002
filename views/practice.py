"""A visitor's result, placed among a task's baselines."""

from dataclasses import replace

from ..scoring import words
from ..scoring.files import Json
from ..scoring.observer import run_observer
from ..scoring.result import score_file, standing
from ..scoring.task import Task
from ..scoring.uncertainty import RESAMPLES, TOLERANCE
from .board import view_of
from .colours import VISITOR, task_palette
from .html import Html, join, notice, stats, tag
from .standings import metric_of, standings_table

YOURS = "(yours)"


def submit(
    task: Task,
    measurements: int | None = None,
    source: str | None = None,
    data: bytes = b"",
    name: str = "observer.py",
    links: str | None = None,
    resamples: int = RESAMPLES,
) -> Json:
    """Score code or a predictions file: the scorecard, the result, and what the code predicted."""
    if source is not None:
        data = run_observer(task, source, name, measurements)
    result = score_file(task, data, name, None, task.budget(measurements), resamples)
    return {
        "regions": {"scorecard": scorecard(result), "standings": placed(task, result, links)},
        "result": result,
        "predictions": None if source is None else data.decode(),
    }


def headline(row: Json) -> Html:
    """The two scores of a result or a board's row, each over its interval."""
    prediction, metric = row["prediction"], metric_of(row)
    figures = []
    for label, part, key in (
        (f"Prediction ({metric.upper()})", prediction, metric),
        ("Decision (loss)", row["decision"], "loss"),
    ):
        interval = part.get(f"{key}_interval")
        digits = words.digits_for([interval])
        small = (
            words.span(interval, digits)
            if part[key] is not None
            else part.get("reason", "Not defined")
        )
        figures.append((label, words.number(part[key], digits), small))
    return stats(*figures)


def scorecard(result: Json) -> Html:
    decision = result["decision"]
    digits = words.digits_for([decision["loss_interval"]])
    gain = decision["no_action_loss"] - decision["loss"]
    compared = (
        "the same as" if abs(gain) < TOLERANCE else "better than" if gain > 0 else "worse than"
    )
    return tag(
        "div",
        tag("h2", "Your result ", tag("span", "practice", class_="badge practice")),
        headline(result),
        tag(
            "p",
            f"That is {compared} doing nothing "
            f"({words.number(decision['no_action_loss'], digits)}). "
            f"The oracle loses {words.number(decision['oracle_loss'], digits)}. {standing(result)}",
        ),
        [notice(warning, tone="warning") for warning in result["warnings"]],
        tag(
            "p",
            "The targets are public, so a practice result never enters a board.",
            class_="small",
        ),
        class_="card",
    )


def placed(task: Task, result: Json | None, links: str | None, budget: int | None = None) -> Html:
    """The board's table, with the visitor's row when there is one."""
    budget = result["measurement_budget"] if result else task.budget(budget)
    view = view_of(task, {"measurements": str(budget)})
    if result:
        row = {"observer": YOURS, "title": "Yours", "reference": False, "rank": None, "yours": True}
        view = replace(view, rows=[*view.rows, {**result, **row, "access": "practice"}])
    caption = f"Fitted on {budget} measurements. " if budget else ""
    return join(
        tag("p", caption, "Small figures are 95% intervals.", class_="small"),
        standings_table(view, {**task_palette(task), YOURS: VISITOR}, links),
    )
