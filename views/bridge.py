"""The browser's one way in: static/worker.mjs calls a view by name, with JSON and files."""

import json
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..scoring.errors import InputError
from ..scoring.tasks.catalogue import open_folder
from ..scoring.tasks.observer import python_source
from ..scoring.tasks.task import Task


@cache
def _task(folder: str) -> Task:
    return open_folder(Path(folder))


def read_source(data: bytes, name: str) -> str:
    """A Python file that a visitor drops on the editor."""
    return python_source(data, name)


def call(view: str, arguments: str, files: Any) -> str:
    """Run `module.function` of this package. A `task` argument arrives as its folder."""
    module, _, function = view.rpartition(".")
    given = json.loads(arguments)
    for name, data in files:
        given[name] = data.to_bytes()
    try:
        if "task" in given:
            given["task"] = _task(given["task"])
        value = getattr(import_module(f".{module}", __package__), function)(**given)
    except InputError as error:
        return json.dumps({"error": str(error), "line": getattr(error, "line", None)})
    finally:
        # A visitor's print(x, end="") belongs to this call, not the next.
        sys.stdout.flush()
        sys.stderr.flush()
    return json.dumps({"value": value}, allow_nan=False)
