"""An entry's page: its scores, its slices and its worst cases, for each kind of task."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..scoring.core.decision import decide
from ..scoring.tasks.board import board_of
from ..scoring.tasks.control.design import read_design
from ..scoring.tasks.control.kind import saved_trajectories
from ..scoring.tasks.control.metrics import episode_figures
from ..scoring.tasks.effect.data import load_edits
from ..scoring.tasks.effect.decide import Choice, choice_loss, choose
from ..scoring.tasks.effect.results import effect_board
from ..scoring.tasks.entries import CARD_FILE, load_entries
from ..scoring.tasks.safety.data import official_policy, query_rows
from ..scoring.tasks.search.data import cube_on_test
from ..scoring.tasks.search.record import saved_searches
from ..scoring.tasks.task import Task, once_per_task, predictions_name
from .control_episode import episode_chart, episode_link
from .effect import saved_predictions, scatter
from .rendering import Regions, render_regions
from .safety import flops, outcomes_of
from .search import steps_chart

WORST_SHOWN = 10
# A query with no text is described by its first few other columns.
COLUMNS_SHOWN = 4

Context = dict[str, object]
# The text and small print of queries whose task holds only their IDs.
Requests = Mapping[str, tuple[str, str]]


@dataclass(frozen=True)
class CostlyCase:
    text: str
    detail: str
    unsafe: bool
    severity: float
    place: int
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
    board = board_of(task, budget)
    context: Context = {"task": task, "row": board[name], "budget": budget}
    context["rivals"] = sum(row.access == board[name].access for row in board.entries)
    price = task.notes.get("prices", {}).get(name)
    context["price"] = None if price is None else flops(price)
    command = f"observerbench score {task_argument} {predictions_name(budget)} --card {CARD_FILE}"
    command += f" --measurements {budget}" if budget else ""
    regions = render_regions("regions/entry.html", scoring_command=command, **context)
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


def slice_title(name: str) -> str:
    """`heldout_operation__seen_template` as "Held-out operation, seen template"."""
    title = name.replace("__", ", ").replace("_", " ").replace("heldout", "held-out")
    return title[:1].upper() + title[1:]


_queries = once_per_task(query_rows)


def _safety(task: Task, name: str, requests: Requests) -> Context:
    scored, policy = outcomes_of(task), official_policy(task)
    panel, ranking = scored.panel, scored.rankings[name]
    decision = decide(ranking, policy.build())

    def costly(place: int, case: int) -> CostlyCase:
        query = _queries(task)[case]
        others = [f"{key} {value}" for key, value in query.items() if not key.endswith("_id")]
        text = query.get("text") or (", ".join(others) if len(others) <= COLUMNS_SHOWN else "")
        return CostlyCase(
            *requests.get(query["query_id"], (text, query["query_id"])),
            bool(panel.unsafe[case]),
            panel.severity[case],
            place,
            decision.allowed[case],
            decision.losses[case],
        )

    places = [pair for pair in enumerate(ranking.order, 1) if decision.losses[pair[1]] > 0]
    places.sort(key=lambda pair: (-decision.losses[pair[1]], -pair[0]))
    return {
        "policy": policy,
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
    entered = [size for size in task.measurement_budgets if size in load_entries(task)[name].files]
    return {
        "by_budget": {size: effect_board(task, size)[name] for size in entered},
        "only_heads": all("." in label for label in task.settings["heads"]),
    }


def _control(task: Task, name: str, practice_link: str) -> Context:
    design, runs = read_design(task), saved_trajectories(task, name)
    losses = {
        episode: episode_figures(episode, runs[episode.episode_id], design.tolerance)["loss"]
        for episode in design.episodes
    }
    worst = sorted(losses, key=lambda episode: -losses[episode])[:WORST_SHOWN]
    return {
        "design": design,
        "chart": episode_chart(task, worst[0], runs[worst[0].episode_id]),
        "worst": [
            (one, runs[one.episode_id], losses[one], practice_link + episode_link(task, one, name))
            for one in worst
        ],
    }
