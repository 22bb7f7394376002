"""Finding tasks: the shipped ones, fetched packs, and any folder."""

import os
from importlib import import_module
from pathlib import Path

from ..errors import InputError, quote
from ..storage.files import cache_folder, read_json_object
from .task import NAME, Task

LEADERBOARDS = Path(__file__).parents[2] / "leaderboards"
# The file that describes a task in each format, and the module and function that read it.
READERS = {
    "task.json": (".task", "read_task"),
    "safety_task.json": (".safety.packs", "read_safety_pack"),
    "task_card.json": (".effect.packs", "read_practice_pack"),
}


def list_tasks() -> list[Task]:
    """List the shipped tasks, then the packs that `observerbench fetch` has downloaded.

    Returns:
        The tasks, each as `load_task` gives it.

    Example:
        >>> sorted({task.kind for task in list_tasks()})
        ['control', 'effect', 'safety']
    """
    homes = (LEADERBOARDS, cache_folder() / "packs")
    folders = [folder for home in homes for folder in sorted(home.glob("*/"))]
    return [open_folder(folder) for folder in folders if NAME.fullmatch(folder.name)]


def load_task(task: Task | str | os.PathLike[str]) -> Task:
    """Open a task. Its tables are read, and checked against their hashes, on first use.

    Args:
        task: A name, a `name@version`, or the path of a task folder or of one of the original's
            packs.

    Returns:
        The task, with `name`, `version`, `id`, `kind`, `source`, `model`, `measurement_budgets`
        and `folder`. `task.table(name).records()` gives the rows of one of its tables as dicts.

    Example:
        >>> task = load_task("ioi_gpt2")
        >>> task.kind, task.measurement_budgets
        ('effect', (20, 40, 80, 160))
    """
    if isinstance(task, Task):
        return task
    if not isinstance(task, str | os.PathLike):
        raise InputError(f"The task is of type {type(task).__name__}. Give its name or its folder.")
    path = Path(task)
    shipped = LEADERBOARDS / path.name
    if isinstance(task, str) and NAME.fullmatch(task) and shipped.is_dir():
        return open_folder(shipped)
    if path.is_dir():
        return open_folder(path)
    if path.is_file() and path.name in READERS:
        return open_folder(path.parent)
    if path.is_file():
        message = (
            f"{path} is not a file that describes a task: those are {', '.join(READERS)}. "
            "Give one of them, or a task's folder."
        )
        if path.name == "validation.json":
            message += (
                " The original's validation set can't be read; the pack beside it is another task."
            )
        raise InputError(message)
    known = list_tasks()
    for candidate in known:
        if str(task) in (candidate.name, candidate.id, candidate.folder.name):
            return candidate
    raise InputError(
        f"{quote(str(task), 200)} is neither a task nor a folder. "
        f"The tasks are: {', '.join(candidate.name for candidate in known)}."
    )


def open_folder(folder: Path) -> Task:
    found = [name for name in READERS if (folder / name).is_file()]
    # The original's safety packs have a task.json of their own, which only describes them.
    if len(found) > 1 and "blinded_task" in str(
        read_json_object(folder / found[0]).get("schema_version")
    ):
        del found[0]
    if not found:
        raise InputError(f"{folder} is not a task: it has none of {', '.join(READERS)}.")
    module, reader = READERS[found[0]]
    task: Task = getattr(import_module(module, __package__), reader)(folder)
    return task
