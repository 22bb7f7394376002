"""A result's own folder, which `score` and `run` write, and the cards that are made from it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .. import words
from ..errors import InputError, escape_controls
from ..storage.codec import Storable
from ..storage.files import (
    Json,
    format_of,
    json_bytes,
    json_export,
    parse_json_object,
    read_bytes,
    read_versioned,
    sha256,
)
from ..storage.outputs import check_outputs, read_receipt, save_outputs, unchanged
from .board import results_of
from .cards import card_title, read_card_file
from .catalogue import open_folder
from .entries import CARD_FILE, load_entries
from .results import (
    DRAWS_FILE,
    RESULT_FILE,
    RESULT_FORMAT,
    DecisionFigures,
    PredictionFigures,
    Result,
    read_result,
    read_scored,
)
from .task import PREDICTIONS_FILE, TASK_FORMATS, Task, checked_for_damage

_MARKDOWN = re.compile(r"([\\`*_\[\]<>|&#])")


def check_result_folder(folder: Path, task: Task, names: Iterable[str]) -> None:
    """Refuse, before any work, a folder in which `names` can't be saved."""
    if format_of(folder / "task.json") in TASK_FORMATS:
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


@dataclass(frozen=True, kw_only=True)
class CardResult(Storable):
    task: str
    measurement_budget: int | None
    prediction: PredictionFigures
    decision: DecisionFigures
    hashes: Mapping[str, object]

    def to_json(self) -> Json:
        """Without the slices, so that the card stays under its size limit."""
        stored = super().to_json()
        brief = {key: part for key, part in stored["decision"].items() if not key.startswith("by_")}
        return stored | {"decision": brief}


def write_cards(results: Path, outdir: Path) -> list[str]:
    """Write the cards of a results folder in place of earlier ones, and return their names."""
    files = card_files(results)
    save_outputs(outdir, files)
    return list(files)


def card_files(folder: Path) -> dict[str, bytes]:
    """Two files an observer, from a task folder or from the folder of one saved result."""
    if (folder / RESULT_FILE).is_file():
        scored = [_saved_result(folder)]
    elif (folder / "task.json").is_file():
        scored = _entries(open_folder(folder))
    else:
        raise InputError(f"{folder} holds no results. Give the --outdir of `run` or `score`.")
    if not scored:
        raise InputError(f"{folder} has no entries to make cards for.")
    files: dict[str, bytes] = {}
    for card, results in scored:
        stem = re.sub(r"[^A-Za-z0-9._+-]+", "-", card["observer_name"]).strip(".-")[:100] or "card"
        while f"{stem}.json".casefold() in map(str.casefold, files):
            stem += "+"  # two versions of one observer
        metadata = {**card.get("metadata", {}), "results": [one.to_json() for one in results]}
        files[f"{stem}.json"] = json_export({**card, "metadata": metadata})
        files[f"{stem}.md"] = _markdown(card, results).encode()
    return files


def _entries(task: Task) -> list[tuple[Json, list[CardResult]]]:
    results, scored = results_of(task), []
    for name, entry in load_entries(task).items():
        hashes = {
            file: digest
            for file, digest in results.files.items()
            if file in task.files or file.startswith(f"entries/{name}/")
        }
        found = [
            CardResult(
                task=task.id,
                measurement_budget=board.measurement_budget,
                prediction=board[name].prediction,
                decision=board[name].decision,
                hashes=hashes,
            )
            for board in results.boards
            if name in board
        ]
        scored.append((entry.card, found))
    return scored


def _saved_result(folder: Path) -> tuple[Json, list[CardResult]]:
    stored = read_versioned(folder / RESULT_FILE, RESULT_FORMAT)
    with checked_for_damage(folder / RESULT_FILE):
        result = read_result(stored)
    if not (path := folder / CARD_FILE).is_file():
        raise InputError(f"{folder} has a result but no {CARD_FILE}. Score again with --card.")
    card = read_card_file(path, result.kind)
    if sha256(json_bytes(card)) != result.hashes.card:
        raise InputError(
            f"{path} is not the card that the result beside it was scored with, so it may describe "
            "another observer. Score again with --card."
        )
    return card, [read_scored(CardResult, stored, result.kind)]


def _text(value: object) -> str:
    return _MARKDOWN.sub(r"\\\1", escape_controls(" ".join(str(value).split())))


def _markdown(card: Json, results: Sequence[CardResult]) -> str:
    lines = [f"# {_text(card_title(card))}", ""]
    for key, value in card.items():
        if key not in ("schema_version", "metadata", "known_failure_modes") and value is not None:
            lines.append(f"- **{key.replace('_', ' ').capitalize()}:** {_text(value)}")
    metric = results[0].prediction.metric.upper()
    lines += [
        "\n## Results\n\nBrackets hold 95% intervals.\n",
        f"| Task | Measurements | {metric} | Loss | Oracle | Doing nothing |",
        "|---|---|---|---|---|---|",
    ]
    for result in results:
        prediction, decision, budget = result.prediction, result.decision, result.measurement_budget
        cells = (
            _text(result.task),
            "all" if budget is None else str(budget),
            words.estimate(prediction.value, prediction.interval),
            words.estimate(decision.loss, decision.loss_interval),
            *(words.number(loss, 4) for loss in (decision.oracle_loss, decision.no_action_loss)),
        )
        lines.append(f"| {' | '.join(cells)} |")
    failures = card.get("known_failure_modes") or ["None recorded."]
    lines += ["", "## Known failures", "", *(f"- {_text(failure)}" for failure in failures)]
    return "\n".join(lines) + "\n"
