"""Sentences about an observer's result on a task."""

from typing import TYPE_CHECKING

from .. import words
from . import sentence

if TYPE_CHECKING:
    from ..tasks.results import Ends, Result


def summary_lines(result: "Result") -> list[str]:
    """A result in a few lines of plain text."""
    prediction, decision, budget = result.prediction, result.decision, result.measurement_budget

    def shown(value: float | None, ends: "Ends" = None) -> str:
        return words.number(value, 6) + (f"  (95%: {words.span(ends, 6)})" if ends else "")

    metric = prediction.metric.upper()
    lines = [
        result.task
        + ("" if budget is None else f", {budget or 'no'} measurements")
        + (" (practice: the targets are public)" if result.practice else ""),
        f"  Prediction  {metric:<14}{shown(prediction.value, prediction.interval)}",
        f"  Decision    loss          {shown(decision.loss, decision.loss_interval)}",
        f"              doing nothing {shown(decision.no_action_loss)}",
        f"              oracle        {shown(decision.oracle_loss)}",
        f"              regret        {shown(decision.regret)}",
    ]
    return [*lines, *map(sentence, filter(None, (prediction.reason, result.place())))]


def among_baselines(result: "Result") -> str:
    found = result.place()
    return sentence(found) if found else ""


def place(better: int, worse: int, baselines: int, at_fewest: bool) -> str:
    counts = {"ahead of": worse, "level with": baselines - better - worse, "behind": better}
    parts = [f"{relation} {count}" for relation, count in counts.items() if count]
    fewest = " with the fewest measurements" if at_fewest else ""
    return f"By loss, it is {words.listed(parts)} of the {baselines} baselines{fewest}."


def largest_budget_assumed(budget: int) -> str:
    return f"No measurement budget was given, so the largest is assumed: {budget}."


def budget_of_none(action: str, share: float, cases: int) -> str:
    return f"A {action} budget of {share * 100:g}% of {cases:,} cases rounds down to none."


def no_attack(share: float, cases: int) -> str:
    return f"{share * 100:g}% of {cases:,} cases rounds to no attack."


def tie_unlike_the_original() -> str:
    return (
        "Scores tie at the edge of the budget. This is the mean over all orders of the tie; "
        "the original breaks ties by ID, so its figure can differ."
    )


def own_controller() -> str:
    return "The controller was replaced, so this result is not comparable with others."


def diverged(count: int, episodes: int, step: int, episode: str) -> str:
    return (
        f"The loop diverged in {count:,} of {episodes:,} episodes, first at step {step} of "
        f"episode {episode}. Each was stopped there, and is scored as staying where it stopped."
    )


def no_gain(count: int, episodes: int, by_estimate: bool) -> str:
    return (
        f"In {count:,} of {episodes:,} episodes the direction does not move the "
        f"{'estimate' if by_estimate else 'true value'} at the start, so no edit could be scaled "
        "and none was made."
    )


def public_targets(task: str) -> str:
    return (
        f"The targets of {task} are public, so its board takes no entries. "
        "You can score this file yourself, as practice."
    )


def demonstration(task: str) -> str:
    return f"{task} is for trying the file check. Nothing is scored on it."


def ranked_apart() -> str:
    return "The card has no metadata.access_level, so the entry would be ranked apart."
