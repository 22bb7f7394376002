"""Sealing: a public task folder here, its targets there, and nothing secret in a repository."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..scoring.board import write_results
from ..scoring.errors import InputError
from ..scoring.files import json_bytes, read_bytes, staged_folder, write_files
from ..scoring.safety.kind import read_predictions
from ..scoring.safety.packs import PACK_FILE, our_policy, read_safety_pack
from ..scoring.submissions.board import REFERENCES_FILE, references_file
from ..scoring.submissions.commitment import commitment_to, opened_targets
from ..scoring.submissions.sealed import aggregate_rows, entry_files, sealed_result
from ..scoring.tables import read_table
from ..scoring.task import Task, read_task, split_id
from ..scoring.uncertainty import RESAMPLES
from .folder import TaskDraft, write_task
from .safety.sheet import Sheet, blind_entries
from .sealed_pack import DECLARATIONS, LIMITS, POLICY, SUMMARY, SealedPack, make_pack

MIN_KEY_BYTES = 32
MAX_KEY_BYTES = 4096


def seal(
    key_file: Path, outdir: Path, targets: Path, task_id: str, *, demonstration: bool = False
) -> Task:
    """Write the public task folder and the private targets: both, or neither."""
    try:
        name, version = split_id(task_id)
    except ValueError as error:
        raise InputError(f"Nothing was sealed: {error}.") from None
    _check_places(outdir, {"The key": key_file, "The targets": targets})
    pack = make_pack(_read_key(key_file), name, version)
    created = _write_private(targets, json_bytes(pack.targets))
    try:
        with staged_folder(outdir) as staging:
            _write_public(pack, staging, demonstration)
    except BaseException:
        if created:
            targets.unlink()
        raise
    return read_task(outdir)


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
    if outdir.exists() and (not outdir.is_dir() or any(outdir.iterdir())):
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
        raise InputError(f"{path} can't be written: {error.strerror}.") from None
    return True


def _write_public(pack: SealedPack, folder: Path, demonstration: bool) -> None:
    files = {PACK_FILE: json_bytes(pack.public)}
    write_files(folder, files)
    bare = read_safety_pack(folder)
    baselines = {entry.card["observer_name"]: entry for entry in blind_entries(Sheet(pack.cases))}
    predictions = {
        name: read_predictions(bare, read_table(entry.predictions[None], name))
        for name, entry in baselines.items()
    }
    rows = aggregate_rows(bare, opened_targets(bare, pack.targets), predictions, RESAMPLES)
    (folder / PACK_FILE).unlink()
    files[REFERENCES_FILE] = references_file([row for row in rows if row.observer not in baselines])
    command = f"observerbench seal --id {bare.id}" + " --demonstration" * demonstration
    draft = _draft(bare, files, commitment_to(pack.targets), list(baselines), demonstration)
    write_task(draft, folder, command)
    task = read_task(folder)
    for row in rows:
        if entry := baselines.get(row.observer):
            row = replace(row, warnings=())  # they are for packs that the original scores too
            result = sealed_result(task, row, entry.predictions[None], entry.card, RESAMPLES)
            write_files(folder / "entries" / row.observer, entry_files(result, row, entry.card))
    write_results(folder)


def _draft(
    bare: Task,
    files: dict[str, bytes],
    commitment: str,
    baselines: Sequence[str],
    demonstration: bool,
) -> TaskDraft:
    trial = "A pack on which to try the file check. Its key was not kept, so it takes no entries."
    return TaskDraft(
        name=bare.name,
        version=bare.version,
        kind="safety",
        source="synthetic",
        family=bare.name,
        title="Paired scope, " + ("demonstration" if demonstration else "sealed"),
        summary=trial if demonstration else SUMMARY,
        declarations=DECLARATIONS,
        model=None,
        settings={"policy": our_policy(POLICY), "commitment": commitment},
        files=files,
        entries=(),
        limits=LIMITS,
        notes={"baselines": list(baselines), "demonstration": demonstration},
        libraries=(),
        targets="sealed",
    )
