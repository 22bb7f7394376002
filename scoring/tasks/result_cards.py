"""ObserverCards with their results attached, as JSON and as Markdown."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import words
from ..errors import InputError, escape_controls
from ..storage.codec import Record, record
from ..storage.files import (
    Json,
    check_format,
    json_bytes,
    json_export,
    read_bytes,
    read_json_object,
    sha256,
)
from ..storage.outputs import save_outputs
from .board import results_of
from .cards import MAX_CARD_BYTES, card_title, read_card
from .catalogue import open_folder
from .entries import CARD_FILE, load_entries
from .figures import Decision, Prediction
from .rows import RESULT_FILE, RESULT_FORMAT, Result
from .task import Task, damaged

_MARKDOWN = re.compile(r"([\\`*_\[\]<>|&#])")


@record
class CardResult(Record):
    task: str
    measurement_budget: int | None
    prediction: Prediction
    decision: Decision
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
    stored = read_json_object(folder / RESULT_FILE)
    check_format(stored.get("schema_version"), RESULT_FORMAT, str(folder / RESULT_FILE))
    try:
        result = Result.read(stored)
    except (KeyError, TypeError, AttributeError) as error:
        raise damaged(folder / RESULT_FILE, error) from None
    if not (path := folder / CARD_FILE).is_file():
        raise InputError(f"{folder} has a result but no {CARD_FILE}. Score again with --card.")
    card = read_card(read_bytes(path, MAX_CARD_BYTES), str(path), result.kind)
    if sha256(json_bytes(card)) != result.hashes.card:
        raise InputError(
            f"{path} is not the card that the result beside it was scored with, so it may describe "
            "another observer. Score again with --card."
        )
    figures = {"prediction": result.prediction, "decision": result.decision}
    return card, [CardResult.from_json(stored, **figures)]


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
