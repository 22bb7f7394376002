"""Practising on one of the original's packs that a visitor opens from their own disk."""

from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from ..scoring import words
from ..scoring.errors import InputError
from ..scoring.storage.files import Json, write_files
from ..scoring.tasks.effect.packs import PRACTICE_CARD, read_practice_pack
from ..scoring.tasks.task import Task
from . import practice
from .rendering import Regions, render_regions

PACK_FILES = (
    PRACTICE_CARD,
    "calibration_measurements.csv",
    "queries.csv",
    "targets.csv",
    "action_outcomes.csv",
)


def show(**files: bytes) -> Regions:
    task = _opened(files)
    return render_regions("regions/disk_pack.html", task=task) | practice.render(task, None)


def submit(**given: Any) -> Json:
    """As `practice.submit`. The files come with every call, since Stop ends the worker."""
    files = {name: given.pop(name) for name in PACK_FILES if name in given}
    return practice.submit(_opened(files), **given)


def _opened(files: dict[str, bytes]) -> Task:
    if missing := [name for name in PACK_FILES if name not in files]:
        raise InputError(
            f"The pack still needs {words.listed(missing)}. Add each, under that name."
        )
    return _task(tuple(files[name] for name in PACK_FILES))


@cache
def _task(contents: tuple[bytes, ...]) -> Task:
    folder = Path(mkdtemp())
    write_files(folder, dict(zip(PACK_FILES, contents, strict=True)))
    try:
        task = read_practice_pack(folder)
        task.verify()
    except InputError as error:
        raise InputError(str(error).replace(f"{folder}/", "")) from None
    return task
