"""`seal --from`: a private task folder, split into what entrants get and what its keeper holds."""

import hmac
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from ..scoring.errors import InputError, quote
from ..scoring.storage.files import json_bytes, sha256
from ..scoring.tables import Table, read_own_table, write_csv
from ..scoring.tables.table import column_key
from ..scoring.tasks.board import results_of
from ..scoring.tasks.entries import load_entries
from ..scoring.tasks.predictions import ID_COLUMNS, first_column
from ..scoring.tasks.safety.data import load_panel
from ..scoring.tasks.safety.inspection import inspection_of
from ..scoring.tasks.submissions.commitment import PRIVATE_FORMAT
from ..scoring.tasks.task import TASK_FORMAT, Task
from .folder import EntryDraft, TaskDraft
from .sealing import SplitTask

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
TEXT_BASELINES = "Some baselines were made with the text, which entrants don't get."
LIMITS = (
    "Declared access is taken on trust.",
    "Every published score says a little about the targets, so repeated entries can probe them.",
)


def split_folder(
    source: Task, features_only: bool, key: bytes, name: str, version: str
) -> SplitTask:
    """The same folder, key and ID give the same targets."""
    _check_source(source)

    def derive(purpose: str) -> str:
        return hmac.digest(key, f"{purpose}:{name}@{version}".encode(), "sha256").hex()

    def new_id(old: str) -> str:
        return "ob-" + derive(f"id:{old}")[:20]

    def read(names: Iterable[str]) -> dict[str, bytes]:
        return {file: source.read(file) for file in names if file in source.files}

    kind, budget = source.kind, source.budget(None)
    public = read([*PUBLIC[kind], *(() if features_only else PUBLIC_TEXT[kind])])
    private = read(PRIVATE[kind])
    entries = {key: entry for key, entry in load_entries(source).items() if budget in entry.files}
    predictions = {key: entry.files[budget] for key, entry in entries.items()}
    metadata: dict[str, object] = {"salt": derive(f"salt:{sha256(json_bytes(dict(source.files)))}")}
    warnings = []
    if kind == "safety":
        queries = source.table("queries.csv")
        shown = _shown_columns(queries, features_only)
        warnings = [*_giveaways(source, queries, shown)]
        known = [*PLAIN_COLUMNS, *shown] if features_only else None
        public = _rekeyed(public, new_id, {"queries.csv": shown, "measurements.csv": known})
        private, predictions = _rekeyed(private, new_id, {}), _rekeyed(predictions, new_id, {})
        metadata["source_ids"] = dict(
            sorted((new_id(old), old) for old in queries.text("query_id"))
        )
    withheld = ["The text is withheld: an observer gets features only."] * features_only
    boundary = "Those are read from: " * features_only + source.declarations.information_boundary
    draft = TaskDraft(
        name=name,
        version=version,
        kind=kind,
        source=source.source,
        family=name,
        title=f"{source.title}, sealed",
        summary=" ".join([QUESTIONS[kind], "The answers are kept private.", *withheld]),
        declarations=replace(
            source.declarations,
            information_boundary=" ".join([*withheld, boundary]),
        ),
        model=source.model,
        settings=source.settings,
        files=public,
        entries=(),
        measurement_budgets=[budget] if budget else [],
        max_access=source.max_access,
        limits=[*source.limits, *LIMITS, *[TEXT_BASELINES] * features_only],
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
    command = (
        f"observerbench seal --from DIR --id {name}@{version}" + " --features-only" * features_only
    )
    return SplitTask(draft, targets, baselines, command, tuple(warnings))


def _check_source(source: Task) -> None:
    if source.format != TASK_FORMAT or not source.rescorable or source.kind not in PUBLIC:
        raise InputError(
            f"{source.name} can't be sealed. Give a safety or effect folder that holds its "
            "targets, as `measure` and `run` write."
        )
    if source.kind == "safety" and inspection_of(source):
        raise InputError(f"{source.name} can't be sealed: its inspections would tell the answers.")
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
    """A warning for each published column from which alone every label can be read."""
    unsafe = load_panel(source).unsafe
    for column in shown:
        cells, numbers = queries.text(column), _numbers(queries, column) or [None]
        few = len(set(cells)) <= len(cells) / 4
        tells = few and len(set(zip(cells, unsafe, strict=True))) == len(set(cells))
        if None not in numbers:
            labelled = sorted(zip(numbers, unsafe, strict=True))
            changes = [a[0] != b[0] for a, b in pairwise(labelled) if a[1] != b[1]]
            tells |= changes == [True]
        if tells:
            yield f"The published column {quote(column)} alone tells every query's label."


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
