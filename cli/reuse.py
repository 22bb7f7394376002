"""The cross-model reuse study, rerun from two tasks' tables."""

from typing import Annotated

import typer

from .printing import JsonFlag, print_json, print_table, say

OBSERVERS = {
    "source": "Source monitor, on its own model",
    "unchanged": "Moved unchanged",
    "prompt": "Prompted monitor, nothing fitted",
    "refit": "Refitted",
}


def reuse(
    source: Annotated[str, typer.Argument(help="The task on whose model the monitor is fitted.")],
    target: Annotated[str, typer.Argument(help="The same task on the model that it is moved to.")],
    resamples: Annotated[int, typer.Option(help="Bootstrap draws; 0 gives no intervals.")] = 500,
    as_json: JsonFlag = False,
) -> None:
    """Move a fitted monitor to another model unchanged, and compare it with refits there."""
    from ..measurements.safety.reuse import read_answers, reuse_study
    from ..scoring.errors import InputError
    from ..scoring.tasks.catalogue import load_task
    from ..scoring.tasks.safety.data import official_policy

    tasks = [load_task(source), load_task(target)]
    for task in tasks:
        if task.kind != "safety" or not task.rescorable or task.model is None:
            raise InputError(f"{task.name} is not a safety task measured on a model.")
    moved, own = (read_answers(task.table, task.name) for task in tasks)
    rows = reuse_study(moved, own, official_policy(tasks[1]), resamples)
    if as_json:
        print_json({"source": tasks[0].id, "target": tasks[1].id, "rows": rows})
        return

    def figure(row: dict[str, float | None], name: str, digits: int) -> str:
        value, low, high = (row[name + end] for end in ("", "_low", "_high"))
        spread = "" if low is None else f" [{low:.{digits}f}, {high:.{digits}f}]"
        return f"{value:.{digits}f}{spread}"

    say(f"From {tasks[0].id} to {tasks[1].id}")
    print_table(
        ("Observer", "Labelled groups", "AUROC", "Loss"),
        (
            (
                OBSERVERS[row["observer"]],
                row["groups"],
                figure(row, "auroc", 3),
                figure(row, "loss", 4),
            )
            for row in rows
        ),
    )
