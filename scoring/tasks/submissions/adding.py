"""Adding a scored observer to a board: a sealed one, or a public one that is the user's own."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from ...errors import InputError, quote
from ...storage.files import Json, json_bytes, read_bytes, scratch_folder, write_files
from ...storage.outputs import save_outputs
from ...tables import read_table, write_csv
from ..board import board_of, results_file, results_of, sealed_results, write_results
from ..catalogue import LEADERBOARDS
from ..entries import CARD_FILE, budgets_of, load_entries
from ..results import DRAWS_FILE, RESULT_FILE, RESULTS_FILE, DecisionFigures, Row
from ..sealed_board import read_entry, read_sealed_result
from ..task import NAME, TASK_FORMAT, Task, predictions_name, read_task
from .bundle import slug
from .preflight import claim_problems, takes_entries


def add_entry(task: Task, scored: Path) -> Row[DecisionFigures]:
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
        RESULT_FILE: json_bytes(read_sealed_result(scored)),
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


def check_addition(task: Task, name: str, budget: int | None) -> None:
    """Refuse, before any work, an entry that the board can't take at this measurement budget."""
    if task.format != TASK_FORMAT or not task.rescorable:
        raise InputError(
            f"--add needs a task folder with public targets, and {task.name} is not one. "
            "A sealed board takes entries through `observerbench add-entry`."
        )
    if task.folder.resolve().is_relative_to(LEADERBOARDS.resolve()):
        raise InputError(
            f"{task.name} is a shipped board, which stays as it was released. "
            f"Copy {task.folder}, and give the copy's path as the task."
        )
    if not NAME.fullmatch(name):
        raise InputError(f"{quote(name)} can't name an entry. Use letters, digits and . _ + -")
    results_of(task)  # a damaged board is not added to
    for other in load_entries(task).values():
        same = other.name == name
        clashes = not same or not other.files.keys().isdisjoint(budgets_for(task, budget))
        if other.name.casefold() == name.casefold() and clashes:
            raise InputError(
                f"{task.folder / 'entries' / other.name} exists, and an entry is never replaced. "
                "Choose another name, or delete that folder and run `observerbench rescore "
                f"{task.folder} --write`."
            )


def budgets_for(task: Task, budget: int | None) -> tuple[int | None, ...]:
    """The boards that predictions join. Those that used no measurements join them all."""
    return budgets_of(task) if budget == 0 else (task.budget(budget),)


def as_stored(data: bytes, name: str) -> bytes:
    """A user's table, in any format, as the plain CSV that a board keeps."""
    table = read_table(data, name)
    return write_csv(table.columns, zip(*map(table.cells, table.columns), strict=True))


def add_observer(
    task: Task, name: str, card: Json, predictions: Mapping[int | None, bytes]
) -> Row[DecisionFigures]:
    """Add an entry with its predictions by measurement budget, and return its last board's row.

    An entry that is there already keeps its card, and may gain a budget that it lacks.
    """
    for budget in predictions:
        check_addition(task, name, budget)
    entries = load_entries(task)
    by_board = {b: data for used, data in predictions.items() for b in budgets_for(task, used)}
    new = {f"entries/{name}/{predictions_name(b)}": data for b, data in by_board.items()}
    if name not in entries:
        new[f"entries/{name}/{CARD_FILE}"] = json_bytes(card)
    old = {file: read_bytes(task.folder / file) for file in ("task.json", *results_of(task).files)}
    new[RESULTS_FILE] = results_file(old | new)
    save_outputs(task.folder, new, {RESULTS_FILE}, receipt=False)
    return board_of(read_task(task.folder), list(by_board)[-1])[name]
