"""Writing a task folder: its tables, its baselines' entries, task.json and results.json."""

import json
import platform
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..scoring.errors import InputError
from ..scoring.storage.files import (
    SCRATCH,
    Json,
    file_sha256,
    format_of,
    json_bytes,
    read_bytes,
    read_json_object,
    sha256,
)
from ..scoring.storage.outputs import check_outputs, save_outputs, unchanged
from ..scoring.tables import write_csv
from ..scoring.tasks.board import results_file
from ..scoring.tasks.entries import CARD_FILE
from ..scoring.tasks.results import RESULTS_FILE, RESULTS_FORMATS
from ..scoring.tasks.task import (
    LATER_SETTINGS,
    LATER_TASK_FORMAT,
    TASK_FORMAT,
    TASK_FORMATS,
    Declarations,
    Model,
    predictions_name,
)

_OBSERVED = re.compile("measurements|queries")


@dataclass(frozen=True)
class EntryDraft:
    """A baseline's card and its prediction files, keyed by measurement budget (or None)."""

    card: Json
    predictions: Mapping[int | None, bytes]


@dataclass(frozen=True)
class TaskDraft:
    """Everything a run found out. docs/formats.md describes the fields."""

    name: str
    version: str
    kind: str
    source: str
    family: str
    title: str
    summary: str
    declarations: Declarations
    model: Model | None
    settings: Json
    files: Mapping[str, bytes]
    entries: Sequence[EntryDraft]
    measurement_budgets: Sequence[int] = ()
    targets: str = "public"
    max_access: str = "internals"
    limits: Sequence[str] = ()
    notes: Json = field(default_factory=dict)
    libraries: Sequence[str] = ("numpy",)
    device: str = "cpu"


def rows_csv(rows: Sequence[Json]) -> bytes:
    """A table whose columns are the first row's keys."""
    return write_csv(list(rows[0]), rows)


def rounded(values: NDArray[Any], decimals: int) -> list[Any]:
    """As tables publish them: plain floats in lists, with no negative zero."""
    return list((values.astype("float64").round(decimals) + 0.0).tolist())


def check_destination(outdir: Path) -> None:
    """Refuse, before any work, a destination that is neither empty nor an earlier run's."""
    listed, earlier = _earlier_run(outdir)
    check_outputs(outdir, sorted({"task.json", *listed}), earlier)
    if not earlier and any(not SCRATCH.fullmatch(path.name) for path in outdir.glob("*")):
        raise InputError(f"{outdir} holds other files. Choose a new or empty folder.")


def write_task(draft: TaskDraft, outdir: Path, command: str) -> None:
    """Write the task in place of an earlier run's. The user's entries stay, if its data does."""
    files, (_, earlier) = task_files(draft, command), _earlier_run(outdir)
    cards = outdir.glob(f"entries/[!.]*/{CARD_FILE}")
    own = [card.parent for card in cards if card.relative_to(outdir).as_posix() not in earlier]
    if own and (changed := _changed_data(draft, outdir)):
        raise InputError(
            f"Nothing was written, because {changed} would change, and your entries were made from "
            f"the old one. Move them out of {outdir / 'entries'}, and run this again.",
            [folder.name for folder in sorted(own)],
        )
    added = {
        path.relative_to(outdir).as_posix(): read_bytes(path)
        for folder in own
        for path in (folder / CARD_FILE, *folder.glob("predictions*.csv"))
    }
    files[RESULTS_FILE] = results_file(added | files)
    save_outputs(outdir, files, earlier, receipt=False)


def _changed_data(draft: TaskDraft, outdir: Path) -> str | None:
    """A table that observers fit on or predict, if the folder holds another version of it."""
    for name, data in sorted(draft.files.items()):
        if _OBSERVED.search(name) and file_sha256(outdir / name) != sha256(data):
            return name
    return None


def task_files(draft: TaskDraft, command: str) -> dict[str, bytes]:
    """Every file of the task's folder but results.json."""
    # Read back, so that the digest is of what a later run will read.
    manifest = json.loads(json_bytes(_manifest(draft, command)))
    manifest["provenance"]["digest"] = _digest(manifest)
    files = {**draft.files, "task.json": json_bytes(manifest)}
    for entry in draft.entries:
        folder = f"entries/{entry.card['observer_name']}"
        files[f"{folder}/{CARD_FILE}"] = json_bytes(entry.card)
        for budget, data in entry.predictions.items():
            files[f"{folder}/{predictions_name(budget)}"] = data
    return files


def _earlier_run(outdir: Path) -> tuple[set[str], set[str]]:
    """The files that an earlier run lists as its own, and those of them that nobody has changed."""
    with suppress(InputError, KeyError, TypeError, ValueError, AttributeError):
        manifest = read_json_object(outdir / "task.json")
        made = manifest["provenance"]
        if (
            manifest["schema_version"] in TASK_FORMATS
            and manifest["targets"] == "public"
            and made["command"].startswith("observerbench")
            and made.get("digest") in (None, _digest(manifest))  # most shipped tasks have none
        ):
            own, scored = {"task.json"}, {}
            if format_of(outdir / RESULTS_FILE) in RESULTS_FORMATS:
                own.add(RESULTS_FILE)
                scored = read_json_object(outdir / RESULTS_FILE)["files"]
            baselines = tuple(f"entries/{name}/" for name in made["baselines"])
            hashes = {name: scored[name] for name in scored if name.startswith(baselines)}
            hashes |= manifest["files"]
            return {RESULTS_FILE, *hashes}, own | unchanged(outdir, hashes)
    return set(), set()


def _digest(manifest: Json) -> str:
    """The hash of a task.json without its own digest, by which an edited one is known."""
    made = {key: value for key, value in manifest["provenance"].items() if key != "digest"}
    return sha256(json_bytes(manifest | {"provenance": made}))


def _manifest(draft: TaskDraft, command: str) -> Json:
    libraries = {name: metadata.version(name) for name in draft.libraries}
    return {
        "schema_version": TASK_FORMAT
        if LATER_SETTINGS.isdisjoint(draft.settings)
        else LATER_TASK_FORMAT,
        "id": f"{draft.name}@{draft.version}",
        "kind": draft.kind,
        "source": draft.source,
        "family": draft.family,
        "title": draft.title,
        "summary": draft.summary,
        "targets": draft.targets,
        "max_access": draft.max_access,
        "measurement_budgets": list(draft.measurement_budgets),
        "declarations": asdict(draft.declarations),
        "model": asdict(draft.model) if draft.model else None,
        "limits": list(draft.limits),
        "settings": draft.settings,
        "notes": draft.notes,
        "provenance": {
            "command": command,
            "libraries": {"python": platform.python_version(), **libraries},
            "device": draft.device,
            "baselines": [entry.card["observer_name"] for entry in draft.entries],
        },
        "files": {name: sha256(data) for name, data in sorted(draft.files.items())},
    }
