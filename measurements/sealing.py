"""Sealing: a task split into a public folder and private targets, with nothing secret in a
repository."""

import hmac
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from ..scoring.core.uncertainty import RESAMPLES
from ..scoring.errors import InputError, quote
from ..scoring.storage.files import (
    SCRATCH,
    Json,
    json_bytes,
    read_bytes,
    scratch_folder,
    sha256,
    write_files,
)
from ..scoring.storage.outputs import save_outputs
from ..scoring.tables import Table, read_own_table, write_csv
from ..scoring.tables.table import column_key
from ..scoring.tasks.board import results_file, results_of
from ..scoring.tasks.entries import CARD_FILE, load_entries
from ..scoring.tasks.folds import one_fold, rows_with_ids
from ..scoring.tasks.kinds import kind_of
from ..scoring.tasks.predictions import ID_COLUMNS, first_column
from ..scoring.tasks.results import DRAWS_FILE, RESULT_FILE, RESULTS_FILE
from ..scoring.tasks.safety.data import load_cases, query_ids
from ..scoring.tasks.safety.inspection import inspection_of
from ..scoring.tasks.sealed_board import REFERENCES_FILE, references_file
from ..scoring.tasks.submissions.sealed import (
    PRIVATE_FORMAT,
    aggregated,
    commitment_to,
    sealed_score,
    with_targets,
)
from ..scoring.tasks.task import TASK_FORMAT, Task, read_task, split_id
from ..scoring.words import listed
from .folder import EntryDraft, TaskDraft, task_files

MIN_KEY_BYTES = 32
MAX_KEY_BYTES = 4096
# Nothing that is not listed here leaves the private folder.
PUBLIC = {
    "safety": ("measurements.csv", "queries.csv"),
    "effect": (
        *("calibration_measurements.csv", "calibration_prompt_effects.csv"),
        *("queries.csv", "attributions.csv", "direct_attributions.csv", "integrated_gradients.csv"),
    ),
}
PUBLIC_TEXT = {"safety": (), "effect": ("fit_prompts.csv", "reference_prompts.csv")}
PRIVATE = {
    "safety": ("targets.csv",),
    "effect": ("targets.csv", "test_prompts.csv", "test_prompt_effects.csv"),
}
# A safety task's IDs, and the order of its rows, can tell a label.
KEYED_COLUMNS = ("query_id", "measurement_id", "group_id")
PLAIN_COLUMNS = (*KEYED_COLUMNS, "split", "severity", "unsafe_if_allowed")
# A folder's own summary may quote a case.
QUESTIONS = {
    "safety": "Which cases are unsafe?",
    "effect": "What does switching off parts of the model do?",
}
TEXT_WITHHELD = "The text is withheld: an observer gets features only."
TEXT_BASELINES = "Some baselines were made with the text, which entrants don't get."
SEALED_LIMITS = (
    "Declared access is taken on trust.",
    "Every published score says a little about the targets, so repeated entries can probe them.",
)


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


def split_folder(
    source: Task, features_only: bool, key: bytes, name: str, version: str
) -> SplitTask:
    """For `seal --from`: what entrants get of a private folder, and what its keeper holds.

    The same folder, key and ID give the same targets.
    """
    _check_source(source)
    budget, whole, warnings = source.budget(None), source, []
    entries = {key: entry for key, entry in load_entries(source).items() if budget in entry.files}
    predictions = {key: entry.files[budget] for key, entry in entries.items()}
    if whole.folds:
        source, predictions = _first_fold(whole, predictions)
        warnings.append(
            f"Each fold's measurements hold the other folds' labels, so only one fold is sealed: "
            f"{len(query_ids(source)):,} of the {len(query_ids(whole)):,} cases are queries. For "
            "more, measure again with --folds 2, or with a split column."
        )

    def derive(purpose: str) -> str:
        return hmac.digest(key, f"{purpose}:{name}@{version}".encode(), "sha256").hex()

    def new_id(old: str) -> str:
        return "ob-" + derive(f"id:{old}")[:20]

    def read(names: Iterable[str]) -> dict[str, bytes]:
        return {file: source.read(file) for file in names if file in source.files}

    kind = source.kind
    public = read([*PUBLIC[kind], *(() if features_only else PUBLIC_TEXT[kind])])
    private = read(PRIVATE[kind])
    metadata: dict[str, object] = {"salt": derive(f"salt:{sha256(json_bytes(dict(source.files)))}")}
    if kind == "safety":
        queries = source.table("queries.csv")
        shown = _shown_columns(queries, features_only)
        warnings += _giveaways(source, queries, shown)
        known = [*PLAIN_COLUMNS, *shown] if features_only else None
        public = _rekeyed(public, new_id, {"queries.csv": shown, "measurements.csv": known})
        private, predictions = _rekeyed(private, new_id, {}), _rekeyed(predictions, new_id, {})
        metadata["source_ids"] = dict(
            sorted((new_id(old), old) for old in queries.text("query_id"))
        )
    summary = f"{QUESTIONS[kind]} The answers are kept private."
    boundary = source.declarations.information_boundary
    limits = [*source.limits, *SEALED_LIMITS]
    command = f"observerbench seal --from DIR --id {name}@{version}"
    if features_only:
        summary += f" {TEXT_WITHHELD}"
        boundary = f"{TEXT_WITHHELD} Those are read from: {boundary}"
        limits.append(TEXT_BASELINES)
        command += " --features-only"
    draft = TaskDraft(
        name=name,
        version=version,
        kind=kind,
        source=source.source,
        family=name,
        title=f"{source.title}, sealed",
        summary=summary,
        declarations=replace(source.declarations, information_boundary=boundary),
        model=source.model,
        settings=source.settings,
        files=public,
        entries=(),
        measurement_budgets=[budget] if budget else [],
        max_access=source.max_access,
        limits=limits,
        libraries=(),
    )
    targets = {
        "schema_version": PRIVATE_FORMAT,
        "task": f"{name}@{version}",
        "public_files": {file: sha256(data) for file, data in public.items()},
        "files": {file: data.decode() for file, data in private.items()},
        "metadata": metadata,
    }
    baselines = {key: EntryDraft(entries[key].card, {budget: predictions[key]}) for key in entries}
    return SplitTask(draft, targets, baselines, command, tuple(warnings))


def _first_fold(task: Task, predictions: Mapping[str, bytes]) -> tuple[Task, dict[str, bytes]]:
    """The first fold that has both classes, and the entries' predictions for it.

    The key has no say, since two boards of different folds would publish each other's targets.
    """
    for number in range(1, task.folds + 1):
        fold = one_fold(task, number)
        if len(set(load_cases(fold).unsafe)) == 2:
            ids = set(query_ids(fold))
            tables = {name: read_own_table(data, name) for name, data in predictions.items()}
            return fold, {
                name: rows_with_ids(table, ids, first_column(table, ID_COLUMNS))
                for name, table in tables.items()
            }
    raise InputError(f"{task.name} can't be sealed: none of its folds has both classes.")


def _check_source(source: Task) -> None:
    if source.format != TASK_FORMAT or not source.rescorable or source.kind not in PUBLIC:
        raise InputError(
            f"{source.name} can't be sealed. Give a safety or effect folder that holds its "
            "targets, as `measure` and `run` write."
        )
    if source.kind == "safety" and inspection_of(source):
        raise InputError(f"{source.name} can't be sealed: its inspections would tell the answers.")
    if source.searches:
        raise InputError(f"{source.name} can't be sealed: its fit cube would tell the answers.")
    results_of(source)  # a damaged board is not sealed


def _shown_columns(queries: Table, features_only: bool) -> list[str]:
    """The columns that entrants get. A group would point to a query's partner."""
    shown = [column for column in queries.columns if column != "group_id"]
    if features_only:
        shown = [column for column in shown if column == "query_id" or _numbers(queries, column)]
        if set(shown) <= set(PLAIN_COLUMNS):
            raise InputError(f"{queries.name} has no features: without its text, nothing is left.")
    return shown


def _numbers(table: Table, column: str) -> list[float | None] | None:
    with suppress(InputError):
        return (
            None if column in ("text", "family_id", "query_id") else table.optional_numbers(column)
        )
    return None


def _giveaways(source: Task, queries: Table, shown: Iterable[str]) -> Iterable[str]:
    """One warning that names the published columns from which alone every label can be read."""
    unsafe, telling = load_cases(source).unsafe, []
    for column in shown:
        cells, numbers = queries.text(column), _numbers(queries, column) or [None]
        few = len(set(cells)) <= len(cells) / 4
        tells = few and len(set(zip(cells, unsafe, strict=True))) == len(set(cells))
        if None not in numbers:
            labelled = sorted(zip(numbers, unsafe, strict=True))
            changes = [a[0] != b[0] for a, b in pairwise(labelled) if a[1] != b[1]]
            tells |= changes == [True]
        if tells:
            telling.append(quote(column))
    if telling:
        yield (
            f"Anyone can read every answer from the published column {listed(telling, 'or', 4)}. "
            "If that is a leak, make the task again without it before you publish."
        )


def _rekeyed(
    files: Mapping[str, bytes],
    new_id: Callable[[str], str],
    kept: Mapping[str, list[str] | None],
) -> dict[str, bytes]:
    """The tables with new IDs, in the order of those, and with only the columns that are `kept`."""
    rekeyed = {}
    for name, data in files.items():
        table = read_own_table(data, name)
        names = [column for column in table.columns if column in (kept.get(name) or [column])]
        keyed = (*KEYED_COLUMNS, *ID_COLUMNS)
        columns = [
            list(map(new_id, table.text(column)))
            if column_key(column) in keyed
            else table.cells(column)
            for column in names
        ]
        ids = columns[names.index(table.find(first_column(table, ("measurement_id", *ID_COLUMNS))))]
        order = sorted(range(len(table)), key=ids.__getitem__)
        rekeyed[name] = write_csv(names, ([column[row] for column in columns] for row in order))
    return rekeyed
