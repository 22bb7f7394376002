"""Commands that list tasks and their results."""

from typing import Annotated

import typer

from .printing import JsonFlag, print_json, print_table


def list_tasks(as_json: JsonFlag = False) -> None:
    """List every task."""
    _list(None, as_json)


def list_effect_tasks(as_json: JsonFlag = False) -> None:
    """List the effect tasks, with their measurement budgets."""
    _list("effect", as_json)


def list_safety_tasks(as_json: JsonFlag = False) -> None:
    """List the safety tasks."""
    _list("safety", as_json)


def list_safety_results(
    task: Annotated[str | None, typer.Argument(help="One task; by default, all.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the rows of the safety boards."""
    from ..scoring import words
    from ..scoring.errors import InputError
    from ..scoring.tasks import catalogue
    from ..scoring.tasks.board import board_of

    tasks = [catalogue.load_task(task)] if task else catalogue.list_tasks()
    if task and tasks[0].kind != "safety":
        raise InputError(f"{task} is not a safety task; `list-safety-tasks` names them.")
    keys = ("observer", "title", "reference", "access", "rank", "prediction", "decision")
    rows = [(one, row) for one in tasks if one.kind == "safety" for row in board_of(one).rows]
    if as_json:
        stored = [{"task": one.name, "source": one.source, **row.to_json()} for one, row in rows]
        return print_json([{key: row[key] for key in ("task", "source", *keys)} for row in stored])
    print_table(
        ("Task", "Source", "Observer", "Access", "Rank", "AUROC", "Loss"),
        [
            (
                one.name,
                one.source,
                row.title,
                row.access or "reference",
                words.rank(row.rank),
                words.number(row.prediction.value),
                words.number(row.decision.loss, 4),
            )
            for one, row in rows
        ],
    )


def _list(kind: str | None, as_json: bool) -> None:
    from ..scoring.tasks import catalogue

    tasks = [
        {
            "name": task.name,
            "kind": task.kind,
            "source": task.source,
            "model": task.model.name if task.model else None,
            "version": task.version,
            "targets": task.targets,
            "measurement_budgets": list(task.measurement_budgets),
            "title": task.title,
        }
        for task in catalogue.list_tasks()
        if kind in (None, task.kind)
    ]
    if as_json:
        return print_json(tasks)
    keys = ("name", "kind", "source", "model", "measurement_budgets")
    print_table(
        ("Name", "Kind", "Source", "Model", "Budgets"),
        [[str(task[key] or "").strip("[]") for key in keys] for task in tasks],
    )
