"""The --outdir of `score` and `run --observer`: a result, its card and its predictions."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..storage.files import (
    Json,
    format_of,
    json_bytes,
    json_export,
    parse_json_object,
    read_bytes,
)
from ..storage.outputs import check_outputs, read_receipt, save_outputs, unchanged
from .entries import CARD_FILE
from .rows import DRAWS_FILE, RESULT_FILE, Result
from .task import PREDICTIONS_FILE, TASK_FORMAT, Task


def check_result_folder(folder: Path, task: Task, names: Iterable[str]) -> None:
    """Refuse, before any work, a folder in which `names` can't be saved."""
    if format_of(folder / "task.json") == TASK_FORMAT:
        raise InputError(f"{folder} is a task's folder. Choose another --outdir.")
    if task.targets == "sealed" and folder.resolve().is_relative_to(task.folder.resolve()):
        raise InputError(f"{folder} is inside the board. Choose an --outdir elsewhere.")
    check_outputs(folder, names)


def save_result(
    folder: Path, result: Result | None, card: Json | None, more: Mapping[str, bytes]
) -> None:
    """Save a result, its card and `more` files in place of an earlier run's."""
    files = dict(more)
    if result:
        files[RESULT_FILE] = json_export(result.to_json())
        # The very file that was scored may lie here, and then it stays.
        if unchanged(folder, {PREDICTIONS_FILE: result.hashes.predictions}):
            files[PREDICTIONS_FILE] = read_bytes(folder / PREDICTIONS_FILE)
    if card:
        files[CARD_FILE] = _same_card(folder, card) or json_bytes(card)
    earlier = read_receipt(folder).keys() & {RESULT_FILE, PREDICTIONS_FILE, CARD_FILE, DRAWS_FILE}
    save_outputs(folder, files, earlier)


def _same_card(folder: Path, card: Json) -> bytes | None:
    """The folder's card file, if it says the same as `card` in a layout of its own."""
    with suppress(InputError):
        data = read_bytes(folder / CARD_FILE)
        return data if parse_json_object(data, CARD_FILE) == card else None
    return None
