"""Writing a task folder: its tables, its baselines' entries, task.json and results.json."""

import platform
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path

from ..scoring.board import write_results
from ..scoring.errors import InputError
from ..scoring.files import Json, json_bytes, read_json_object, sha256, staged_folder, write_files
from ..scoring.task import TASK_FORMAT, Declarations, Model, predictions_name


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


def check_destination(outdir: Path) -> None:
    """Refuse, before any work, a destination that is neither empty nor an earlier run's."""
    if not outdir.exists() or (outdir / "task.json").is_file():
        return
    if not outdir.is_dir() or any(outdir.iterdir()):
        raise InputError(f"{outdir} holds other files. Choose a new or empty folder.")


def write_task(draft: TaskDraft, outdir: Path, command: str) -> None:
    """Write the folder whole. Files that an earlier run did not make are kept."""
    check_destination(outdir)
    files = {**draft.files, "task.json": json_bytes(_manifest(draft, command))}
    for entry in draft.entries:
        folder = f"entries/{entry.card['observer_name']}"
        files[f"{folder}/observer_card.json"] = json_bytes(entry.card)
        for budget, data in entry.predictions.items():
            files[f"{folder}/{predictions_name(budget)}"] = data
    with staged_folder(outdir) as staging:
        _keep_foreign_files(outdir, staging)
        write_files(staging, files)
        write_results(staging)


def _keep_foreign_files(outdir: Path, staging: Path) -> None:
    if not (outdir / "task.json").is_file():
        return
    earlier = read_json_object(outdir / "task.json")
    baselines = earlier.get("provenance", {}).get("baselines", [])
    made = {*earlier.get("files", {}), *(f"entries/{name}" for name in baselines)}

    def made_by_run(folder: str, names: list[str]) -> list[str]:
        inside = Path(folder).relative_to(outdir)
        return [name for name in names if (inside / name).as_posix() in made]

    shutil.copytree(outdir, staging, ignore=made_by_run, symlinks=True, dirs_exist_ok=True)


def _manifest(draft: TaskDraft, command: str) -> Json:
    libraries = {name: metadata.version(name) for name in draft.libraries}
    return {
        "schema_version": TASK_FORMAT,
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
