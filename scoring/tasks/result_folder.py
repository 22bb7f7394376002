"""The --outdir of `score` and `run --observer`: a result, its card and its predictions."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..storage.files import (
    Json,
    json_bytes,
    json_export,
    parse_json_object,
    read_json_object,
    sha256,
)
from ..storage.outputs import check_outputs, content, marked, read_receipt, save_outputs, unchanged
from .entries import CARD_FILE
from .rows import DRAWS_FILE, RESULT_FILE, RESULT_FORMAT, Result
from .task import PREDICTIONS_FILE, TASK_FORMAT, Task

PREDICTIONS_MARK = {PREDICTIONS_FILE: b"\nobserverbench."}


def check_result_folder(folder: Path, task: Task, names: Iterable[str]) -> None:
    """Refuse, before any work, a folder in which `names` can't be saved."""
    if marked(folder, {"task.json": TASK_FORMAT.encode()}):
        raise InputError(f"{folder} is a task's folder. Choose another --outdir.")
    if task.targets == "sealed" and folder.resolve().is_relative_to(task.folder.resolve()):
        raise InputError(f"{folder} is inside the board. Choose an --outdir elsewhere.")
    check_outputs(folder, names, _written(folder) | _unrecorded(folder, task))


def save_result(
    folder: Path, task: Task, result: Result | None, card: Json | None, more: Mapping[str, bytes]
) -> list[str]:
    """Save a result, its card and `more` files in place of an earlier run's. Returns warnings."""
    files, named = dict(more), _hashes(result.to_json()) if result else {}
    if result:
        files[RESULT_FILE] = json_export(result.to_json())
    if card:
        files[CARD_FILE] = _same_card(folder, card) or json_bytes(card)
    named |= {name: sha256(data) for name, data in files.items()}
    # What is in place already, such as the very file that was scored, stays its writer's.
    in_place = unchanged(folder, named)
    files |= {name: (folder / name).read_bytes() for name in in_place}
    set_aside = sorted((_unrecorded(folder, task) & files.keys()) - in_place)
    files |= {f"earlier-{name}": (folder / name).read_bytes() for name in set_aside}
    save_outputs(folder, files, _written(folder).union(set_aside))
    return [f"The {name} that was in {folder} is now earlier-{name}." for name in set_aside]


def _written(folder: Path) -> set[str]:
    """The files that an earlier run wrote."""
    if listed := _in_receipt(folder):
        return listed
    with suppress(InputError, KeyError, TypeError, AttributeError):
        if (stored := read_json_object(folder / RESULT_FILE))["schema_version"] == RESULT_FORMAT:
            # Release 1.0 left no receipt, and its result also names a file that it only scored.
            users = {PREDICTIONS_FILE} - marked(folder, PREDICTIONS_MARK)
            return {RESULT_FILE, *unchanged(folder, _hashes(stored))} - users
    return set()


def _in_receipt(folder: Path) -> set[str]:
    return read_receipt(folder).keys() & {RESULT_FILE, PREDICTIONS_FILE, CARD_FILE, DRAWS_FILE}


def _unrecorded(folder: Path, task: Task) -> set[str]:
    """On a sealed task release 1.0 kept no record. What looks like its output is set aside."""
    recorded = _in_receipt(folder) or (folder / RESULT_FILE).exists()
    if task.targets != "sealed" or recorded or not marked(folder, PREDICTIONS_MARK):
        return set()
    return marked(folder, {**PREDICTIONS_MARK, CARD_FILE: b'"observer_name"'})


def _hashes(result: Json) -> dict[str, str | None]:
    keys = {PREDICTIONS_FILE: "predictions", CARD_FILE: "card", DRAWS_FILE: "draws"}
    return {name: result["hashes"].get(key) for name, key in keys.items()}


def _same_card(folder: Path, card: Json) -> bytes | None:
    """The folder's card file, if it says the same as `card` in a layout of its own."""
    data = content(folder / CARD_FILE) or b""
    with suppress(InputError):
        return data if parse_json_object(data, CARD_FILE) == card else None
    return None
