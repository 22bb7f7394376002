"""Adding a scored entry to its sealed board."""

import shutil
from pathlib import Path

from ...errors import InputError, quote
from ...storage.files import Json, json_bytes, read_bytes, scratch_folder, write_files
from ..board import write_results
from ..entries import CARD_FILE, load_entries
from ..figures import Decision
from ..rows import DRAWS_FILE, RESULT_FILE, Row
from ..sealed_board import read_entry, read_result, sealed_results
from ..task import Task, read_task
from .bundle import slug
from .claims import claim_problems
from .preflight import takes_entries


def add_entry(task: Task, scored: Path) -> Row[Decision]:
    """Add what `score --targets` wrote to `scored`, and return its row.

    One rename adds the entry, and it fails when the name is taken, so nothing is ever replaced.
    """
    if not takes_entries(task):
        raise InputError(
            f"{task.id} takes no entries. Only a board that `seal` made for them does."
        )
    card, _ = read_entry(task, scored)
    if problems := claim_problems(card, task):
        raise InputError(f"{scored / CARD_FILE} does not pass the file check.", problems)
    sealed_results(task)  # a damaged board is not added to
    files = {
        CARD_FILE: json_bytes(card),
        RESULT_FILE: json_bytes(read_result(scored)),
        DRAWS_FILE: read_bytes(scored / DRAWS_FILE),
    }
    entry = task.folder / "entries" / _free_name(task, card)
    with scratch_folder(task.folder) as scratch:
        write_files(scratch / entry.name, files)
        entry.parent.mkdir(exist_ok=True)
        try:
            (scratch / entry.name).rename(entry)
        except OSError:
            raise _taken(task, card) from None
    try:
        write_results(task.folder)
    except BaseException:
        shutil.rmtree(entry)
        raise
    return sealed_results(read_task(task.folder)).boards[0][entry.name]


def _free_name(task: Task, card: Json) -> str:
    """The observer's name, with its version once another entry has that name."""
    entries = load_entries(task)
    if any(_identity(entry.card) == _identity(card) for entry in entries.values()):
        raise _taken(task, card)
    name, version = map(slug, _identity(card))
    return f"{name}-{version}" if name in entries else name


def _identity(card: Json) -> tuple[str, str]:
    return card["observer_name"].strip().casefold(), card["observer_version"].strip().casefold()


def _taken(task: Task, card: Json) -> InputError:
    return InputError(
        f"{task.id} already has {quote(card['observer_name'])} at version "
        f"{quote(card['observer_version'])}, and an entry is never replaced. "
        "Give the card a new observer_version and score it again."
    )
