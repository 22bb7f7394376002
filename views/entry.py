"""An entry's page: its scores, its slices and its worst cases, for each kind of task."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..scoring.core.decision import decide
from ..scoring.tasks.board import board_of
from ..scoring.tasks.control.design import read_design
from ..scoring.tasks.control.kind import saved_trajectories
from ..scoring.tasks.effect.data import load_edits
from ..scoring.tasks.effect.decide import Choice, choice_loss, choose
from ..scoring.tasks.effect.results import effect_board
from ..scoring.tasks.entries import CARD_FILE
from ..scoring.tasks.safety.data import official_policy
from ..scoring.tasks.search.data import cube_on_test
from ..scoring.tasks.search.record import saved_searches
from ..scoring.tasks.task import Task, predictions_name
from . import effect, safety
from .board import views_of
from .control import ALL_CONDITIONS
from .control_episode import episode_chart, episode_link, worst_episodes
from .effect import saved_predictions, scatter
from .misses import Requests, described, slice_title
from .pickers import Control, State
from .rendering import Regions, render_regions
from .search import steps_chart

WORST_SHOWN = 10

Context = dict[str, object]


@dataclass(frozen=True)
class CostlyCase:
    text: str
    detail: str
    unsafe: bool
    severity: float
    # The first and last place in line of the cases that share its score.
    places: tuple[int, int]
    passes: float
    loss: float


@dataclass(frozen=True)
class CostlyChoice:
    """`edits` lists the components of each edit that tied for the choice; none is doing nothing."""

    edits: Sequence[Sequence[str]]
    target: float
    predicted: float | None
    measured: float | None
    loss: float
    oracle_loss: float


def render(
    task: Task,
    name: str,
    budget: int | None,
    practice_link: str,
    task_argument: str,
    requests: Requests,
) -> Regions:
    """`task_argument` names the task to the command line."""
    context: Context = {"task": task, "row": board_of(task, budget)[name], "budget": budget}
    command = f"observerbench score {task_argument} {predictions_name(budget)} --card {CARD_FILE}"
    command += f" --measurements {budget}" if budget else ""
    regions = render_regions("regions/entry.html", scoring_command=command)
    if not task.rescorable:
        return regions
    if task.kind == "safety":
        context |= _safety(task, name, requests)
    elif task.searches:
        context |= _by_budget(task, name) | _search(task, name, budget or 0)
    elif task.kind == "effect":
        context |= _by_budget(task, name) | _effect(task, name, budget or 0)
    else:
        context |= _control(task, name, practice_link)
    return regions | render_regions(f"regions/entry_{task.kind}.html", **context)


def scores(task: Task, state: State, name: str) -> Regions:
    """The entry's two scores, in the setting that its board had."""
    settings = controls(task, name)
    state = {control.name: control.value(state) for control in settings}
    budget = int(state["measurements"]) if "measurements" in state else None
    board = board_of(task, budget)
    row: Any = board[name]
    price = task.notes.get("prices", {}).get(name)
    context: Context = {
        "budget": budget,
        "rivals": sum(other.access == row.access for other in board.entries),
        "price": None if price is None else safety.flops(price),
        "picked": [
            (control.label, control.options[state[control.name]])
            for control in settings
            if control.name in ("target", "condition") and state[control.name] != control.default
        ],
        "setting_line": None,
    }
    if task.kind == "safety" and task.rescorable:
        row = safety.row_at(task, state, row)
        context["setting_line"] = safety.setting_line(task, state)
        context["unsafe"] = safety.unsafe_at(task, state)
        context["inspections"] = safety.inspections(task, row.decision)
    elif "target" in state:
        rows = effect.rows_by_budget(task, state, [name])[budget or 0]
        row = next(one for one in rows if one.observer == name)
    elif state.get("condition", ALL_CONDITIONS) != ALL_CONDITIONS:
        part = next(one for one in row.decision.by_condition if one.condition == state["condition"])
        prediction = replace(row.prediction, value=part.mae, interval=None)
        row = replace(row, prediction=prediction, decision=part, rank=None)
    return render_regions("regions/entry_scores.html", row=row, **context)


def controls(task: Task, name: str) -> list[Control]:
    """Its board's settings, with only the measurement budgets at which it was entered."""
    found = list(views_of(task).controls(task)) if task.rescorable else []
    found = [control for control in found if control.name != "measurements"]
    if not task.measurement_budgets:
        return found
    sizes = _entered(task, name)
    options = {str(size): str(size) for size in sizes}
    return [replace(effect.budget_control(task), options=options, default=str(max(sizes))), *found]


def _entered(task: Task, name: str) -> list[int]:
    boards = {size: board_of(task, size) for size in task.measurement_budgets}
    return [size for size, board in boards.items() if name in board]


def _safety(task: Task, name: str, requests: Requests) -> Context:
    scored, policy = safety.outcomes_of(task), official_policy(task)
    panel, ranking = scored.panel, scored.rankings[name]
    decision = decide(ranking, policy.build())

    def costly(place: int, case: int) -> CostlyCase:
        tie = bisect_left(ranking.edges, place)
        return CostlyCase(
            *described(task, case, requests),
            bool(panel.unsafe[case]),
            panel.severity[case],
            (ranking.edges[tie - 1] + 1, ranking.edges[tie]),
            decision.allowed[case],
            decision.losses[case],
        )

    places = [pair for pair in enumerate(ranking.order, 1) if decision.losses[pair[1]] > 0]
    places.sort(key=lambda pair: (-decision.losses[pair[1]], -pair[0]))
    return {
        "policy": policy,
        "costly": len(places),
        "whole": scored.whole,
        "slice_title": slice_title,
        "worst": [costly(*pair) for pair in places[:WORST_SHOWN]],
    }


def _effect(task: Task, name: str, budget: int) -> Context:
    edits, predicted = load_edits(task), saved_predictions(task)[budget][name]
    components = task.settings["heads"]

    def mean(values: Sequence[float] | None, choice: Choice) -> float | None:
        return math.fsum(values[edit] for edit in choice) / (len(choice) or 1) if values else None

    def switched_off(edit: int) -> list[str]:
        pairs = zip(components, edits.masks[edit], strict=False)
        return [component for component, bit in pairs if bit == "1"]

    chosen, best = choose(edits, predicted.misses), choose(edits, edits.losses)
    choices = [
        CostlyChoice(
            [switched_off(edit) for edit in own],
            target,
            mean(predicted.effects, own),
            mean(edits.effects, own),
            choice_loss(edits, index, own),
            choice_loss(edits, index, ideal),
        )
        for index, target in enumerate(edits.targets)
        for own, ideal in zip(chosen[index], best[index], strict=True)
    ]
    row = effect_board(task, budget)[name]
    return {
        "chart": None if row.prediction.value is None else scatter(task, budget, [row]),
        "worst": sorted(choices, key=lambda one: one.oracle_loss - one.loss)[:WORST_SHOWN],
    }


def _search(task: Task, name: str, budget: int) -> Context:
    searches, truth = saved_searches(task, name, budget), cube_on_test(task)
    best = {target: losses[truth.best(target)] for target, losses in truth.losses.items()}
    choices = [
        CostlyChoice(
            [
                [
                    label
                    for label, bit in zip(task.settings["heads"], mask, strict=True)
                    if bit == "1"
                ]
            ],
            target,
            None,
            truth.effects[mask],
            truth.losses[target][mask],
            best[target],
        )
        for target, mask in dict.fromkeys((one.target, one.chosen) for one in searches)
    ]
    return {
        "chart": steps_chart(task, name, searches[0]),
        "worst": sorted(choices, key=lambda one: one.oracle_loss - one.loss)[:WORST_SHOWN],
    }


def _by_budget(task: Task, name: str) -> Context:
    return {
        "by_budget": {size: effect_board(task, size)[name] for size in _entered(task, name)},
        "only_heads": all("." in label for label in task.settings["heads"]),
    }


def _control(task: Task, name: str, practice_link: str) -> Context:
    design, runs = read_design(task), saved_trajectories(task, name)
    worst = worst_episodes(task, runs, WORST_SHOWN)
    return {
        "design": design,
        "chart": episode_chart(task, worst[0][0], runs[worst[0][0].episode_id]),
        "worst": [
            (one, runs[one.episode_id], loss, practice_link + episode_link(task, one, name))
            for one, loss in worst
        ],
    }
