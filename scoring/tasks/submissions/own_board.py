"""Adding a scored observer to a board whose targets are public, and which is the user's own."""

from collections.abc import Mapping

from ...errors import InputError, quote
from ...storage.files import Json, json_bytes, read_bytes
from ...storage.outputs import save_outputs
from ...tables import read_table, write_csv
from ..board import board_of, results_file, results_of
from ..catalogue import LEADERBOARDS
from ..entries import CARD_FILE, budgets_of, load_entries
from ..figures import Decision
from ..rows import RESULTS_FILE, Row
from ..task import NAME, TASK_FORMAT, Task, predictions_name, read_task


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
) -> Row[Decision]:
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
