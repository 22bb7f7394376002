"""A visitor's result, placed among a task's baselines."""

from dataclasses import replace
from typing import Any

from ..scoring.core.uncertainty import RESAMPLES
from ..scoring.storage.files import Json
from ..scoring.tables import read_own_table, read_table
from ..scoring.tasks.control.design import read_design
from ..scoring.tasks.kinds import NO_ACTION, kind_of
from ..scoring.tasks.observer import run_observer
from ..scoring.tasks.results import Result, Row
from ..scoring.tasks.safety.results import SafetyDecision, SafetyPrediction
from ..scoring.tasks.score import score_predictions
from ..scoring.tasks.task import Task
from ..scoring.wording.tasks import among_baselines
from . import safety
from .board import view_of
from .caveats import unpaired_caveat
from .colours import VISITOR, task_palette
from .control_episode import episode_link, worst_episodes
from .pickers import State
from .rendering import Regions, render_regions
from .standings import YOURS, board_tables

EPISODES_SHOWN = 3


def submit(
    task: Task,
    measurements: int | None = None,
    source: str | None = None,
    data: bytes = b"",
    name: str = "observer.py",
    links: str | None = None,
    resamples: int = RESAMPLES,
    own: bool = False,
) -> Json:
    """Score code or a predictions file: the regions, the result, and what the code predicted.

    `own` says that `data` is what an earlier call predicted, so its encoding is known.
    """
    if source is not None:
        data = run_observer(task, source, name, measurements)
    result = score_predictions(
        task, data, name, None, task.budget(measurements), resamples, own=own or source is not None
    )
    read = read_own_table if own or source is not None else read_table
    predicted = None
    if task.kind in ("safety", "control"):
        predicted = kind_of(task).read_predictions(task, read(data, name))
    yours = None
    if isinstance(result.decision, SafetyDecision):
        # What `at_setting` and the list of missed cases need.
        yours = {
            "risks": predicted,
            "auroc": result.prediction.value,
            "inspection_loss": result.decision.inspection_loss,
        }
    return {
        "regions": render(task, links, result.measurement_budget, result, predicted),
        "result": result.to_json(),
        "predictions": None if source is None else data.decode(),
        "yours": yours,
    }


def at_setting(
    task: Task, state: State, links: str | None = None, yours: Json | None = None
) -> Regions:
    """A safety task's baselines, and the visitor's observer, wherever the sliders are."""
    if safety.is_official(task, state):
        return render_regions("regions/practice_setting.html", tables=None)
    view = view_of(task, state)
    if yours:
        row = Row(
            observer=YOURS,
            title="Yours",
            access="practice",
            prediction=SafetyPrediction(value=yours["auroc"]),
            decision=safety.decision_at(task, state, yours["risks"], yours["inspection_loss"]),
        )
        view = replace(view, rows=[*view.rows, row])
    tables = board_tables(view, {**task_palette(task), YOURS: VISITOR}, links)
    return render_regions("regions/practice_setting.html", tables=tables, setting_line=view.setting)


def render(
    task: Task,
    links: str | None,
    budget: int | None = None,
    result: Result | None = None,
    predicted: Any = None,
) -> Regions:
    """The baselines at a measurement budget and, given a result, its row and its scorecard."""
    budget = task.budget(budget)
    view = view_of(task, {"measurements": str(budget)})
    context: dict[str, object] = {}
    if result:
        nothing = next(row.decision for row in view.rows if row.observer == NO_ACTION)
        context["caveat"] = unpaired_caveat(result.decision.loss_interval, nothing.loss_interval)
        context["place"] = among_baselines(result)
        if isinstance(result.decision, SafetyDecision):
            context["unsafe"] = safety.unsafe_at(task, {})
            context["inspections"] = safety.inspections(task, result.decision)
        elif task.kind == "control" and predicted:
            condition = read_design(task).condition
            context["episodes"] = [
                (one, condition(one.condition).title, loss, episode_link(task, one, YOURS))
                for one, loss in worst_episodes(task, predicted, EPISODES_SHOWN)
            ]
        yours = Row(
            observer=YOURS,
            title="Yours",
            access="practice",
            prediction=result.prediction,
            decision=result.decision,
        )
        view = replace(view, rows=[*view.rows, yours])
    tables = board_tables(view, {**task_palette(task), YOURS: VISITOR}, links)
    return render_regions(
        "regions/practice.html", result=result, you=YOURS, budget=budget, tables=tables, **context
    )
