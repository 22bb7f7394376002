"""A task's boards: computed from its entries, or read from its results.json and checked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, cast

from ..core.trust import Drawn
from ..core.uncertainty import RESAMPLES
from ..core.verdicts import gap_interval, rank_ranges
from ..errors import InputError
from ..storage.codec import disagreements
from ..storage.files import (
    Json,
    json_bytes,
    read_versioned,
    scratch_folder,
    sha256,
    write_files,
)
from .cards import access_level, card_title
from .entries import CARD_FILE, budgets_of, entry_predictions, load_entries
from .kinds import NO_ACTION, REFERENCE_TITLES, kind_of
from .results import (
    RESULTS_FILE,
    RESULTS_FORMATS,
    Board,
    Decided,
    DecisionFigures,
    PairedDifference,
    Ranks,
    ReportedDecision,
    Row,
    ScoredDecision,
    ScoredRow,
    SealedResults,
    TaskResults,
    point_figures,
    read_scored,
)
from .sealed_board import read_entry, reference_rows
from .task import TASK_FORMAT, Task, checked_for_damage, once_per_task, predictions_name, read_task


def board_of(task: Task, budget: int | None = None) -> Board[DecisionFigures]:
    """A task's stored board at a measurement budget, by default its largest."""
    return results_of(task).board(task.budget(budget))


def typed_board(task: Task, figures: type[Decided], budget: int | None = None) -> Board[Decided]:
    """As `board_of`, for a caller that needs the figures of one kind."""
    board = board_of(task, budget)
    if not all(isinstance(row.decision, figures) for row in board.rows):
        found = "reported" if task.source == "reported" else task.kind
        raise InputError(f"The board of {task.name} holds {found} figures, which don't fit here.")
    return cast(Board[Decided], board)


def reported_board(task: Task, budget: int | None = None) -> Board[ReportedDecision]:
    return typed_board(task, ReportedDecision, budget)


@once_per_task
def results_of(task: Task) -> TaskResults:
    """Every board of a task, read once."""
    return read_results(task)


def read_results(task: Task, resamples: int = RESAMPLES) -> TaskResults:
    """The stored results, checked against the files they came from.

    A pack's are computed, and so are those of the first format, whose intervals were too narrow.
    """
    if task.format != TASK_FORMAT or task.targets == "sealed":
        return compute_results(task, resamples)
    path = task.folder / RESULTS_FILE
    stored = read_versioned(path, RESULTS_FORMATS)
    with checked_for_damage(path):
        results = read_scored(TaskResults, stored, task.kind, reported=not task.rescorable)
        recorded = dict(results.files) if task.rescorable else {}
        if results.task != task.id or not results.boards:
            raise ValueError(f"it holds no results for {task.id}")
    found = input_hashes(task) if task.rescorable else {}
    if changed := sorted({name for name, _ in recorded.items() ^ found.items()}):
        raise InputError(
            f"{path} was not computed from the files beside it. Restore them, or run "
            f"`observerbench rescore {task.folder} --write`.",
            [f"{name} was changed, added or removed." for name in changed],
        )
    if task.rescorable and results.schema_version == RESULTS_FORMATS[0]:
        return compute_results(task, results.resamples)
    return results


def compute_results(task: Task, resamples: int = RESAMPLES) -> TaskResults:
    task.verify()
    if task.targets == "sealed":
        return sealed_results(task)
    cards = {name: entry.card for name, entry in load_entries(task).items()}
    boards: list[Board[DecisionFigures]] = []
    for budget in budgets_of(task):
        scored = kind_of(task).score_rows(task, entry_predictions(task, budget), resamples)
        boards.append(Board(measurement_budget=budget, rows=rank_rows(scored, cards)))
    return TaskResults(
        task=task.id,
        kind=task.kind,
        resamples=resamples,
        files=input_hashes(task),
        boards=kind_of(task).review_boards(task, boards),
    )


def sealed_results(task: Task) -> TaskResults:
    """The board, laid out as any results.json is."""
    rows = []
    if "commitment" in task.settings:
        task.verify()
        cards = {name: entry.card for name, entry in load_entries(task).items()}
        entries = [read_entry(task, task.folder / "entries" / name)[1] for name in cards]
        rows = rank_rows([*entries, *reference_rows(task).values()], cards)
    shown = Counter(row.title for row in rows)
    rows = [
        row
        if row.reference or shown[row.title] == 1
        else replace(row, title=f"{row.title} ({row.observer})")
        for row in rows
    ]
    return SealedResults(
        task=task.id,
        kind=task.kind,
        resamples=RESAMPLES,
        commitment=task.settings.get("commitment"),
        files=task.files,
        boards=[Board(measurement_budget=task.budget(None), rows=rows)],
    )


def rank_rows(scored: Sequence[ScoredRow], cards: Mapping[str, Json]) -> list[Row[ScoredDecision]]:
    """Rows from the least loss up. Those with a card are entries; the rest are references."""
    levels = {name: access_level(card) for name, card in cards.items()}
    ranks: dict[str, list[Ranks]] = {}  # overall, then at each aim
    nothing = next(row for row in scored if row.observer == NO_ACTION)
    for level in set(levels.values()):
        rivals = {row.observer: row.losses for row in scored if levels.get(row.observer) == level}
        for at, at_stake in enumerate(nothing.losses):
            losses = {name: series[at] for name, series in rivals.items()}
            for name, places in rank_ranges(nothing.evidence, losses, at_stake).items():
                ranks.setdefault(name, []).append(places)
    minus = _differences(scored, nothing.losses[0])
    rows = []
    for row in map(ScoredRow.with_intervals, scored):
        name, decision = row.observer, row.decision
        rank, *by_target = ranks.get(name, [None])
        if by_target:
            decision = decision.with_aims("rank", by_target)
        title = card_title(cards[name]) if name in cards else REFERENCE_TITLES.get(name, name)
        rows.append(
            Row(
                observer=name,
                title=title,
                reference=name not in cards,
                access=levels.get(name),
                rank=rank,
                prediction=row.prediction,
                decision=decision,
                minus=minus[name],
                warnings=row.warnings,
            )
        )
    # Rounded, so that the last digits of equal losses don't decide their order.
    return sorted(rows, key=lambda row: (float(f"{row.decision.loss:.7g}"), row.observer))


def _differences(
    scored: Sequence[ScoredRow], at_stake: Drawn
) -> dict[str, dict[str, PairedDifference]]:
    """Each row minus each other."""
    minus: dict[str, dict[str, PairedDifference]] = {row.observer: {} for row in scored}
    for row, other in combinations(scored, 2):
        loss = gap_interval(row.evidence, row.losses[0], other.losses[0], at_stake)
        prediction = gap_interval(row.evidence, row.predictions, other.predictions)
        minus[row.observer][other.observer] = PairedDifference(loss=loss, prediction=prediction)
        minus[other.observer][row.observer] = PairedDifference(
            loss=loss and [-loss[1], -loss[0]],
            prediction=prediction and [-prediction[1], -prediction[0]],
        )
    return minus


def write_results(folder: Path) -> None:
    write_files(folder, {RESULTS_FILE: json_bytes(compute_results(read_task(folder)).to_json())})


def results_file(files: Mapping[str, bytes]) -> bytes:
    """The results.json of a task folder that would hold these files."""
    import tempfile

    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        write_files(folder, files)
        return json_bytes(compute_results(read_task(folder)).to_json())


def baselines_of(task: Task, budget: int | None) -> list[Row[DecisionFigures]]:
    """The entries that a result is placed among. A pack's are scored now, without intervals."""
    results = results_of(task) if task.format == TASK_FORMAT else read_results(task, 0)
    return results.board(budget).entries


def check_results(task: Task, stored: Json) -> None:
    """Score every entry again, and refuse a results.json that has other figures."""
    fresh = compute_results(task, stored["resamples"]).to_json()
    if stored["schema_version"] == RESULTS_FORMATS[0]:
        stored, fresh = point_figures(stored, stored), point_figures(fresh, stored)
    if problems := list(
        disagreements(_unworded(stored), _unworded(fresh), kind_of(task).tolerance)
    ):
        raise InputError(f"The results of {task.id} don't follow from its files.", problems)


def _unworded(stored: Any) -> Any:
    """Stored JSON with its sentences blank, since a later release may word them otherwise."""
    if isinstance(stored, list):
        return list(map(_unworded, stored))
    if not isinstance(stored, dict):
        return stored
    plain = {key: _unworded(part) for key, part in stored.items()}
    if isinstance(plain.get("warnings"), list):
        plain["warnings"] = [""] * len(plain["warnings"])
    if isinstance(plain.get("reason"), str):
        plain["reason"] = ""
    return plain


def input_hashes(task: Task) -> dict[str, str]:
    """The SHA-256 of every file that the results depend on."""
    hashes = dict(task.files)
    for name, entry in load_entries(task).items():
        hashes[f"entries/{name}/{CARD_FILE}"] = sha256(json_bytes(entry.card))
        for budget, data in entry.files.items():
            hashes[f"entries/{name}/{predictions_name(budget)}"] = sha256(data)
    return hashes
