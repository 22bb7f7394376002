"""A task's entries: each an ObserverCard and its prediction files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import InputError, quote
from ..storage.files import Json, read_bytes
from ..tables import read_own_table
from .cards import read_card_file
from .kinds import kind_of
from .task import NAME, TASK_FORMAT, Task, once_per_task, predictions_name

CARD_FILE = "observer_card.json"


@dataclass(frozen=True)
class Entry:
    """`files` holds the predictions for each measurement budget at which it takes part."""

    name: str
    card: Json
    files: Mapping[int | None, bytes]


@once_per_task
def load_entries(task: Task) -> dict[str, Entry]:
    if task.format != TASK_FORMAT:
        return {
            card["observer_name"]: Entry(card["observer_name"], card, {task.budget(None): data})
            for card, data in kind_of(task).pack_baselines(task)
        }
    entries = {}
    for folder in sorted((task.folder / "entries").glob("[!.]*/")):
        if not NAME.fullmatch(folder.name):
            raise InputError(f"Rename {quote(str(folder), 200)}: use letters, digits and . _ + -")
        card = read_card_file(folder / CARD_FILE, task.kind)
        paths = {budget: folder / predictions_name(budget) for budget in budgets_of(task)}
        files = {budget: read_bytes(path) for budget, path in paths.items() if path.exists()}
        if task.rescorable and not files:
            raise InputError(f"{paths[task.budget(None)]} is missing. Restore the file.")
        entries[folder.name] = Entry(folder.name, card, files)
    return entries


def budgets_of(task: Task) -> tuple[int | None, ...]:
    """One board for each of these."""
    return task.measurement_budgets or (None,)


def entry_predictions(task: Task, budget: int | None) -> dict[str, Any]:
    """Every entry's checked predictions at one measurement budget."""
    predictions = {}
    for name, entry in load_entries(task).items():
        if budget in entry.files:
            label = f"{task.folder.name}/entries/{name}/{predictions_name(budget)}"
            table = read_own_table(entry.files[budget], label)
            predictions[name] = kind_of(task).read_predictions(task, table)
    return predictions
