"""A task's boards: computed from its entries, or read from its results.json and checked."""

from collections.abc import Mapping
from pathlib import Path
from typing import cast

from ..core.uncertainty import RESAMPLES
from ..errors import InputError
from ..storage.codec import disagreements
from ..storage.files import (
    Json,
    check_format,
    json_bytes,
    read_json_object,
    scratch_folder,
    sha256,
    write_files,
)
from .entries import CARD_FILE, budgets_of, entry_predictions, load_entries
from .figures import (
    ControlDecision,
    Decision,
    EffectDecision,
    ReportedDecision,
    SafetyDecision,
    figure_types,
)
from .kinds import kind_of
from .ranking import rank_rows
from .rows import RESULTS_FILE, RESULTS_FORMAT, Board, Row, TaskResults
from .sealed_board import sealed_results
from .task import TASK_FORMAT, Task, damaged, once_per_task, predictions_name, read_task


def board_of(task: Task, budget: int | None = None) -> Board[Decision]:
    """A task's stored board at a measurement budget, by default its largest."""
    return results_of(task).board(task.budget(budget))


def safety_board(task: Task) -> Board[SafetyDecision]:
    return cast(Board[SafetyDecision], _board_of_kind(task, "safety"))


def effect_board(task: Task, budget: int | None = None) -> Board[EffectDecision]:
    return cast(Board[EffectDecision], _board_of_kind(task, "effect", budget))


def control_board(task: Task) -> Board[ControlDecision]:
    return cast(Board[ControlDecision], _board_of_kind(task, "control"))


def reported_board(task: Task, budget: int | None = None) -> Board[ReportedDecision]:
    return cast(Board[ReportedDecision], _board_of_kind(task, "reported", budget))


def _board_of_kind(task: Task, kind: str, budget: int | None = None) -> Board[Decision]:
    if kind != (found := "reported" if task.source == "reported" else task.kind):
        raise InputError(f"The board of {task.name} holds {found} figures, not {kind} ones.")
    return board_of(task, budget)


@once_per_task
def results_of(task: Task) -> TaskResults:
    """Every board of a task, read once."""
    return read_results(task)


def read_results(task: Task, resamples: int = RESAMPLES) -> TaskResults:
    """The stored results, checked against the files they came from. A pack's are computed."""
    if task.format != TASK_FORMAT or task.targets == "sealed":
        return compute_results(task, resamples)
    path = task.folder / RESULTS_FILE
    stored = read_json_object(path)
    check_format(stored.get("schema_version"), RESULTS_FORMAT, str(path))
    try:
        results = TaskResults.read(stored, figure_types(task.kind, reported=not task.rescorable))
        recorded = dict(results.files) if task.rescorable else {}
        if results.task != task.id or not results.boards:
            raise ValueError(f"it holds no results for {task.id}")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise damaged(path, error) from None
    found = input_hashes(task) if task.rescorable else {}
    if changed := sorted({name for name, _ in recorded.items() ^ found.items()}):
        raise InputError(
            f"{path} was not computed from the files beside it. Restore them, or run "
            f"`observerbench rescore {task.folder} --write`.",
            [f"{name} was changed, added or removed." for name in changed],
        )
    return results


def compute_results(task: Task, resamples: int = RESAMPLES) -> TaskResults:
    task.verify()
    if task.targets == "sealed":
        return sealed_results(task)
    cards = {name: entry.card for name, entry in load_entries(task).items()}
    boards: list[Board[Decision]] = []
    for budget in budgets_of(task):
        scored = kind_of(task).score_rows(task, entry_predictions(task, budget), resamples)
        boards.append(Board(measurement_budget=budget, rows=rank_rows(scored, cards)))
    return TaskResults(
        task=task.id, kind=task.kind, resamples=resamples, files=input_hashes(task), boards=boards
    )


def write_results(folder: Path) -> None:
    write_files(folder, {RESULTS_FILE: json_bytes(compute_results(read_task(folder)).to_json())})


def results_file(files: Mapping[str, bytes]) -> bytes:
    """The results.json of a task folder that would hold these files."""
    import tempfile

    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        write_files(folder, files)
        return json_bytes(compute_results(read_task(folder)).to_json())


def baselines_of(task: Task, budget: int | None) -> list[Row[Decision]]:
    """The entries that a result is placed among. A pack's are scored now, without intervals."""
    results = results_of(task) if task.format == TASK_FORMAT else read_results(task, 0)
    return results.board(budget).entries


def check_results(task: Task, stored: Json) -> None:
    """Score every entry again, and refuse a results.json that says anything else."""
    fresh = compute_results(task, stored["resamples"]).to_json()
    if problems := list(disagreements(stored, fresh, tolerance_of(task))):
        raise InputError(f"The results of {task.id} don't follow from its files.", problems)


def input_hashes(task: Task) -> dict[str, str]:
    """The SHA-256 of every file that the results depend on."""
    hashes = dict(task.files)
    for name, entry in load_entries(task).items():
        hashes[f"entries/{name}/{CARD_FILE}"] = sha256(json_bytes(entry.card))
        for budget, data in entry.files.items():
            hashes[f"entries/{name}/{predictions_name(budget)}"] = sha256(data)
    return hashes


def tolerance_of(task: Task) -> float:
    """A control loop feeds its own rounding back in."""
    return 1e-6 if task.kind == "control" else 1e-9
