"""A task's results.json: every entry and reference scored, paired and ranked."""

import math
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from pathlib import Path

from .cards import access_level, card_title
from .entries import CARD_FILE, budgets_of, entry_predictions, load_entries
from .errors import InputError
from .files import Json, check_format, json_bytes, read_json_object, sha256, write_files
from .kinds import REFERENCE_TITLES, Row, kind_of
from .task import TASK_FORMAT, Task, damaged, once_per_task, predictions_name, read_task
from .uncertainty import RESAMPLES, interval, paired_interval, rank_ranges

RESULTS_FORMAT = "observerbench.results.v1"


def compute_results(task: Task, resamples: int = RESAMPLES) -> Json:
    task.verify()
    if task.targets == "sealed":
        from .submissions.board import sealed_results

        return sealed_results(task)
    entries = load_entries(task)
    cards = {name: entry.card for name, entry in entries.items()}
    boards = []
    for budget in budgets_of(task):
        scored = kind_of(task).score_rows(task, entry_predictions(task, budget), resamples)
        boards.append({"measurement_budget": budget, "rows": board_rows(scored, cards)})
    return {
        "schema_version": RESULTS_FORMAT,
        "task": task.id,
        "kind": task.kind,
        "resamples": resamples,
        "files": input_hashes(task),
        "boards": boards,
    }


def write_results(folder: Path) -> None:
    write_files(folder, {"results.json": json_bytes(compute_results(read_task(folder)))})


def load_results(task: Task, resamples: int = RESAMPLES) -> Json:
    """The stored results, checked against the files they came from. A pack's are computed."""
    if task.format != TASK_FORMAT or task.targets == "sealed":
        return compute_results(task, resamples)
    path = task.folder / "results.json"
    results = read_json_object(path)
    check_format(results.get("schema_version"), RESULTS_FORMAT, str(path))
    try:
        recorded = dict(results["files"]) if task.rescorable else {}
        if results["task"] != task.id or not results["boards"]:
            raise ValueError(f"it holds no results for {task.id}")
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(path, error) from None
    found = input_hashes(task) if task.rescorable else {}
    if changed := sorted({name for name, _ in recorded.items() ^ found.items()}):
        raise InputError(
            f"{path} was not computed from the files beside it. Restore them, or run "
            f"`observerbench rescore {task.folder} --write`.",
            [f"{name} was changed, added or removed." for name in changed],
        )
    return results


@once_per_task
def task_results(task: Task) -> Json:
    return load_results(task)


def check_results(task: Task, stored: Json) -> None:
    fresh = compute_results(task, stored["resamples"])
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


def rows_at(results: Json, budget: int | None) -> list[Json]:
    rows: list[Json] = next(
        b["rows"] for b in results["boards"] if b["measurement_budget"] == budget
    )
    return rows


def official_rows(task: Task) -> dict[str, Json]:
    """The stored rows by observer, at the largest measurement budget."""
    return {row["observer"]: row for row in rows_at(task_results(task), task.budget(None))}


def figures(row: Row) -> Json:
    """A row's prediction and decision, with their intervals."""
    prediction, decision = deepcopy(row.prediction), deepcopy(row.decision)
    headline = "auroc" if "auroc" in prediction else "mae"
    prediction[f"{headline}_interval"] = interval(row.prediction_draws)
    decision["loss_interval"] = interval(row.loss_draws)
    for part, draws in zip(decision.get("by_target", ()), row.target_draws, strict=False):
        part["loss_interval"] = interval(draws)
    return {"prediction": prediction, "decision": decision}


def board_rows(scored: Sequence[Row], cards: Mapping[str, Json]) -> list[Json]:
    """Rows from the least loss up. Those with a card are ranked, within their access level."""
    rows = {}
    for row in scored:
        card = cards.get(row.observer)
        rows[row.observer] = {
            "observer": row.observer,
            "title": card_title(card) if card else REFERENCE_TITLES.get(row.observer, row.observer),
            "reference": card is None,
            "access": access_level(card) if card else None,
            "rank": None,
            **figures(row),
            "minus": {other.observer: _minus(row, other) for other in scored if other is not row},
            "warnings": list(row.warnings),
        }
    for level in {row["access"] for row in rows.values()} - {None}:
        rivals = [row for row in scored if rows[row.observer]["access"] == level]
        for name, rank in rank_ranges({row.observer: row.loss_draws for row in rivals}).items():
            rows[name]["rank"] = rank
        for at in range(len(rivals[0].target_draws)):
            draws = {row.observer: row.target_draws[at] for row in rivals}
            for name, rank in rank_ranges(draws).items():
                rows[name]["decision"]["by_target"][at]["rank"] = rank
    return sorted(rows.values(), key=_place)


def disagreements(stored: object, fresh: object, tolerance: float, at: str = "") -> Iterator[str]:
    """Where two results differ by more than a relative tolerance."""
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in sorted(stored.keys() | fresh.keys()):
            yield from disagreements(stored.get(key), fresh.get(key), tolerance, f"{at}/{key}")
    elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
        for index, pair in enumerate(zip(stored, fresh, strict=True)):
            yield from disagreements(*pair, tolerance, f"{at}/{index}")
    elif isinstance(stored, int | float) and isinstance(fresh, int | float):
        if not math.isclose(stored, fresh, rel_tol=tolerance, abs_tol=tolerance / 1000):
            yield f"{at} is {stored}, but comes out as {fresh}."
    elif stored != fresh:
        yield f"{at} is {stored!r}, but comes out as {fresh!r}."


def tolerance_of(task: Task) -> float:
    """A control loop feeds its own rounding back in."""
    return 1e-6 if task.kind == "control" else 1e-9


def _minus(row: Row, other: Row) -> Json:
    pairs = zip(row.prediction_draws, other.prediction_draws, strict=False)
    return {
        "loss": paired_interval(row.loss_draws, other.loss_draws),
        "prediction": interval(a - b for a, b in pairs if a is not None and b is not None),
    }


def _place(row: Json) -> tuple[float, str]:
    """Rounded, so that the last digits of equal losses don't decide their order."""
    loss = row["decision"]["loss"]
    return math.inf if loss is None else float(f"{loss:.7g}"), row["observer"]
