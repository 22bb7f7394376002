"""Sealing: a public task folder here, its targets there, and nothing secret in a repository."""

import os
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..scoring.core.uncertainty import RESAMPLES
from ..scoring.errors import InputError
from ..scoring.storage.files import (
    SCRATCH,
    Json,
    json_bytes,
    read_bytes,
    scratch_folder,
    write_files,
)
from ..scoring.storage.outputs import save_outputs
from ..scoring.tables import read_own_table
from ..scoring.tasks.board import results_file
from ..scoring.tasks.entries import CARD_FILE
from ..scoring.tasks.kinds import kind_of
from ..scoring.tasks.rows import DRAWS_FILE, RESULT_FILE, RESULTS_FILE
from ..scoring.tasks.sealed_board import REFERENCES_FILE, references_file
from ..scoring.tasks.submissions.commitment import commitment_to, with_targets
from ..scoring.tasks.submissions.sealed import aggregated, sealed_score
from ..scoring.tasks.task import Task, read_task, split_id
from .folder import EntryDraft, TaskDraft, task_files

MIN_KEY_BYTES = 32
MAX_KEY_BYTES = 4096


@dataclass(frozen=True, repr=False)
class SplitTask:
    """A task in two parts. Of the `baselines`, only cards and aggregates are published."""

    public: TaskDraft
    targets: Json
    baselines: Mapping[str, EntryDraft]
    command: str
    warnings: tuple[str, ...] = ()


def seal(
    split_task: Callable[[bytes, str, str], SplitTask],
    key_file: Path,
    outdir: Path,
    targets: Path,
    task_id: str,
) -> tuple[Task, tuple[str, ...]]:
    """Write the public task folder and the private targets: both, or neither.

    `split_task` makes them from the key, the name and the version. Returns the task and warnings.
    """
    try:
        name, version = split_id(task_id)
    except ValueError as error:
        raise InputError(f"Nothing was sealed: {error}.") from None
    _check_places(outdir, {"The key": key_file, "The targets": targets})
    split = split_task(_read_key(key_file), name, version)
    files = _public_files(split)
    created = _write_private(targets, json_bytes(split.targets))
    try:
        save_outputs(outdir, files, receipt=False)
    except BaseException:
        if created:
            targets.unlink()
        raise
    return read_task(outdir), split.warnings


def _public_files(split: SplitTask) -> dict[str, bytes]:
    draft = replace(
        split.public,
        targets="sealed",
        settings=split.public.settings | {"commitment": commitment_to(split.targets)},
        notes={"baselines": list(split.baselines), **split.public.notes},
    )
    data = {name: next(iter(e.predictions.values())) for name, e in split.baselines.items()}
    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        write_files(folder, task_files(draft, split.command))
        opened = with_targets(read_task(folder), split.targets)
        kind = kind_of(opened)
        read = {
            name: kind.read_predictions(opened, read_own_table(data[name], name)) for name in data
        }
        rows = {row.observer: aggregated(row) for row in kind.score_rows(opened, read, RESAMPLES)}
        references = references_file([row for name, row in rows.items() if name not in data])
        draft = replace(draft, files={**draft.files, REFERENCES_FILE: references})
        write_files(folder, files := task_files(draft, split.command))
        task = read_task(folder)
    for name, entry in split.baselines.items():
        scored = sealed_score(task, rows[name], data[name], entry.card, RESAMPLES)
        files[f"entries/{name}/{CARD_FILE}"] = json_bytes(entry.card)
        files[f"entries/{name}/{RESULT_FILE}"] = json_bytes(scored.result.to_json())
        files[f"entries/{name}/{DRAWS_FILE}"] = scored.draws
    return files | {RESULTS_FILE: results_file(files)}


def _read_key(path: Path) -> bytes:
    key = read_bytes(path, MAX_KEY_BYTES)
    # A secret store may add or drop the closing newline, and the pack must not depend on that.
    if len(key) < MIN_KEY_BYTES or len(key := key.strip()) < MIN_KEY_BYTES - 4:
        raise InputError(
            f"The key in {path} is too short: it needs {MIN_KEY_BYTES} random bytes or more. Make "
            'one with: python3 -c "import secrets; print(secrets.token_hex(32))"'
        )
    return key


def _check_places(outdir: Path, secrets: dict[str, Path]) -> None:
    problems = []
    if outdir.exists() and (
        not outdir.is_dir() or not all(map(SCRATCH.fullmatch, os.listdir(outdir)))
    ):
        problems.append(f"{outdir} is not empty, and a sealed board is never replaced.")
    public = {outdir.resolve(), *_repository_of(outdir), *_repository_of(Path.cwd())}
    for what, path in secrets.items():
        if around := next(filter(path.resolve().is_relative_to, sorted(public)), None):
            problems.append(f"{what} would be published with {around}. Move {path} outside it.")
    if problems:
        raise InputError("Nothing was sealed.", problems)


def _repository_of(path: Path) -> list[Path]:
    path = path.resolve()
    return [folder for folder in (path, *path.parents) if (folder / ".git").exists()][:1]


def _write_private(path: Path, data: bytes) -> bool:
    """Only its owner can read the file. False when it was already there, with these contents."""
    if path.is_file() and read_bytes(path) == data:
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
    except FileExistsError:
        raise InputError(f"{path} exists, and is never overwritten. Choose a new name.") from None
    except OSError as error:
        with suppress(OSError):
            path.unlink()
        raise InputError(f"{path} can't be written: {error.strerror}.") from None
    return True
