"""ObserverCards with their results attached, as JSON and as Markdown."""

import re
from pathlib import Path

from . import words
from .board import load_results
from .cards import MAX_CARD_BYTES, card_title, read_card
from .catalogue import open_folder
from .entries import CARD_FILE, load_entries
from .errors import InputError
from .files import Json, check_format, json_bytes, read_bytes, read_json_object
from .rows import RESULT_FILE, RESULT_FORMAT
from .task import damaged

_MARKDOWN = re.compile(r"([\\`*_\[\]<>|&#])")


def card_files(folder: Path) -> dict[str, bytes]:
    """Two files an observer, from a task folder or from the folder of one saved result."""
    files = {}
    for card, results in _scored(folder):
        card = {**card, "metadata": {**card.get("metadata", {}), "results": results}}
        name = re.sub(r"[^A-Za-z0-9._+-]+", "-", card["observer_name"]).strip(".-")[:100] or "card"
        files[f"{name}.json"] = json_bytes(card)
        files[f"{name}.md"] = _markdown(card, results).encode()
    if not files:
        raise InputError(f"{folder} has no entries to make cards for.")
    return files


def _scored(folder: Path) -> list[tuple[Json, list[Json]]]:
    if not (folder / RESULT_FILE).is_file():
        if not (folder / "task.json").is_file():
            raise InputError(f"{folder} holds no results. Give the --outdir of `run` or `score`.")
        task = open_folder(folder)
        results = load_results(task)
        found: dict[str, list[Json]] = {}
        for board in results["boards"]:
            for row in board["rows"]:
                hashes = {
                    name: value
                    for name, value in results.get("files", {}).items()
                    if name in task.files or name.startswith(f"entries/{row['observer']}/")
                }
                found.setdefault(row["observer"], []).append(
                    _brief({**board, **row, "task": task.id, "hashes": hashes})
                )
        return [(entry.card, found[name]) for name, entry in load_entries(task).items()]
    result = read_json_object(folder / RESULT_FILE)
    check_format(result.get("schema_version"), RESULT_FORMAT, str(folder / RESULT_FILE))
    if not (folder / CARD_FILE).is_file():
        raise InputError(f"{folder} has a result but no {CARD_FILE}. Score again with --card.")
    card = read_card(read_bytes(folder / CARD_FILE, MAX_CARD_BYTES), str(folder / CARD_FILE))
    try:
        return [(card, [_brief(result)])]
    except (KeyError, AttributeError) as error:
        raise damaged(folder / RESULT_FILE, error) from None


def _brief(result: Json) -> Json:
    """Without the slices, so that the card stays under its size limit."""
    decision = {
        key: value for key, value in result["decision"].items() if not key.startswith("by_")
    }
    kept = ("task", "measurement_budget", "prediction", "hashes")
    return {**{key: result[key] for key in kept}, "decision": decision}


def _text(value: object) -> str:
    return _MARKDOWN.sub(r"\\\1", " ".join(str(value).split()))


def _markdown(card: Json, results: list[Json]) -> str:
    lines = [f"# {_text(card_title(card))}", ""]
    for key, value in card.items():
        if key not in ("schema_version", "metadata", "known_failure_modes") and value is not None:
            lines.append(f"- **{key.replace('_', ' ').capitalize()}:** {_text(value)}")
    metric = "auroc" if "auroc" in results[0]["prediction"] else "mae"
    lines += [
        "",
        "## Results",
        "",
        "Brackets hold 95% intervals.",
        "",
        f"| Task | Measurements | {metric.upper()} | Loss | Oracle | Doing nothing |",
        "|---|---|---|---|---|---|",
    ]
    for result in results:
        prediction, decision = result["prediction"], result["decision"]
        cells = (
            _text(result["task"]),
            str(result["measurement_budget"] or "all"),
            words.estimate(prediction[metric], prediction.get(f"{metric}_interval")),
            words.estimate(decision["loss"], decision.get("loss_interval")),
            *(words.number(decision[key], 4) for key in ("oracle_loss", "no_action_loss")),
        )
        lines.append(f"| {' | '.join(cells)} |")
    failures = card.get("known_failure_modes") or ["None recorded."]
    lines += ["", "## Known failures", "", *(f"- {_text(failure)}" for failure in failures)]
    return "\n".join(lines) + "\n"
