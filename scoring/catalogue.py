"""Finding tasks: the shipped ones, fetched packs, and any folder."""

import os
from pathlib import Path

from .errors import InputError, quote
from .files import cache_folder, read_json_object
from .task import NAME, Task, read_task

LEADERBOARDS = Path(__file__).parent.parent / "leaderboards"


def list_tasks() -> list[Task]:
    """The shipped tasks, then the packs that `observerbench fetch` has downloaded."""
    homes = (LEADERBOARDS, cache_folder() / "packs")
    folders = [folder for home in homes for folder in sorted(home.glob("*/"))]
    return [open_folder(folder) for folder in folders if NAME.fullmatch(folder.name)]


def load_task(task: str | os.PathLike[str]) -> Task:
    """A task by its name, its `name@version`, or the path of its folder or pack."""
    path = Path(task)
    shipped = LEADERBOARDS / path.name
    if isinstance(task, str) and NAME.fullmatch(task) and shipped.is_dir():
        return open_folder(shipped)
    if path.is_dir():
        return open_folder(path)
    if path.is_file() and path.suffix == ".json":
        return open_folder(path.parent)
    known = list_tasks()
    for candidate in known:
        if str(task) in (candidate.name, candidate.id, candidate.folder.name):
            return candidate
    raise InputError(
        f"{quote(str(task), 200)} is neither a task nor a folder. "
        f"The tasks are: {', '.join(candidate.name for candidate in known)}."
    )


def open_folder(folder: Path) -> Task:
    manifest = folder / "task.json"
    has_pack = (folder / "safety_task.json").is_file()
    # The original's safety packs have a task.json of their own, which only describes them.
    if manifest.is_file() and not (has_pack and "blinded_task" in _format_of(manifest)):
        return read_task(folder)
    if has_pack:
        from .safety.packs import read_safety_pack

        return read_safety_pack(folder)
    if (folder / "task_card.json").is_file():
        from .effect.packs import read_practice_pack

        return read_practice_pack(folder)
    raise InputError(
        f"{folder} is not a task: it has no task.json, task_card.json or safety_task.json."
    )


def _format_of(path: Path) -> str:
    return str(read_json_object(path).get("schema_version"))
