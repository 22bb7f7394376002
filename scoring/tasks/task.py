"""A task, and the folder that stores it."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

from ..core.uncertainty import SEED
from ..errors import InputError, quote
from ..storage.codec import NOT_STORED, from_json, stored_as
from ..storage.files import Json, check_format, read_bytes, read_json_object, sha256
from ..tables import Table, read_own_table
from .kinds import KINDS

TASK_FORMAT = "observerbench.task.v1"
# The same, but for settings that change what its tables mean, which an older release would ignore.
LATER_TASK_FORMAT = "observerbench.task.v2"
LATER_SETTINGS = {"folds", "searches_per_target"}
TASK_FORMATS = (TASK_FORMAT, LATER_TASK_FORMAT)
PREDICTIONS_FILE = "predictions.csv"
# What an observer may read, from least to most.
ACCESS_LEVELS = ("inputs", "outputs", "internals")
CHOICES: Mapping[str, Collection[str]] = {
    "kind": KINDS,
    "source": ("measured", "synthetic", "reported"),
    "targets": ("public", "sealed"),
    "max_access": ACCESS_LEVELS,
}
# Safe as a folder name and in an address.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,127}")

Derived = TypeVar("Derived")


@dataclass(frozen=True)
class Declarations:
    """The five things that a task states before anyone is scored."""

    target: str
    information_boundary: str
    actions: str
    decision_rule_and_loss: str
    deployment_setting: str


@dataclass(frozen=True)
class Model:
    name: str
    revision: str | None = None


@dataclass(frozen=True)
class Task:
    """A task: what its task.json says, and its tables, which are checked against their hashes."""

    folder: Path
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
    files: Mapping[str, str]
    targets: str = "public"
    max_access: str = "internals"
    measurement_budgets: tuple[int, ...] = ()
    limits: tuple[str, ...] = ()
    notes: Json = field(default_factory=dict)
    provenance: Json = field(default_factory=dict)
    format: str = field(default=TASK_FORMAT, metadata=stored_as("schema_version"))
    # Files that the folder lacks, such as a sealed task's while its keeper scores; and its secret.
    private: Mapping[str, bytes] = field(default_factory=dict, repr=False, metadata=NOT_STORED)
    seed: int = field(default=SEED, repr=False, metadata=NOT_STORED)
    _memo: dict[object, Any] = field(default_factory=dict, repr=False, compare=False, init=False)

    @property
    def id(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def rescorable(self) -> bool:
        return self.targets == "public" and self.source != "reported"

    @property
    def folds(self) -> int:
        """How many times an observer is fitted on a cross-fitted task, and 0 on any other."""
        return int(self.settings.get("folds", 0))

    @property
    def searches(self) -> bool:
        """Whether it is an effect task on which observers choose their measurements."""
        return "searches_per_target" in self.settings

    def read(self, name: str) -> bytes:
        if name in self.private:
            return self.private[name]
        if name not in self.files:
            raise InputError(f"{self.folder} is damaged: its task lists no {name}.")
        data = read_bytes(self.folder / name)
        if sha256(data) != self.files[name]:
            raise InputError(
                f"{self.folder / name} is damaged: its SHA-256 is not the one that its task "
                "records. Restore the file."
            )
        return data

    def table(self, name: str) -> Table:
        if name not in self._memo:
            self._memo[name] = read_own_table(self.read(name), name)
        table: Table = self._memo[name]
        return table

    def budget(self, asked: int | None) -> int | None:
        """The measurement budget meant: the one asked for, or the largest. 0 means none used."""
        if asked is None:
            return max(self.measurement_budgets, default=None)
        if isinstance(asked, bool) or asked not in (0, *self.measurement_budgets):
            offered = ", ".join(map(str, self.measurement_budgets)) or "none"
            raise InputError(
                f"{self.name} has no measurement budget {quote(asked)}; it has {offered}."
            )
        return int(asked)

    def verify(self) -> None:
        for name in self.files:
            self.read(name)


def once_per_task(derive: Callable[[Task], Derived]) -> Callable[[Task], Derived]:
    """Keep what `derive` reads from a task for as long as the task itself is kept."""

    @wraps(derive)
    def remembered(task: Task) -> Derived:
        if derive not in task._memo:
            task._memo[derive] = derive(task)
        value: Derived = task._memo[derive]
        return value

    return remembered


def predictions_name(budget: int | None) -> str:
    return PREDICTIONS_FILE if budget is None else f"predictions-b{budget:03d}.csv"


def split_id(task_id: object) -> tuple[str, str]:
    name, _, version = str(task_id).partition("@")
    if not NAME.fullmatch(name) or not NAME.fullmatch(version):
        raise ValueError(
            f"the task's ID is {quote(task_id)}; it must be name@version, "
            "each of letters, digits and . _ + -"
        )
    return name, version


def checked_files(hashes: Mapping[str, str]) -> dict[str, str]:
    """File names are plain, so that a pack can't make a build publish files outside it."""
    for name in hashes:
        if not NAME.fullmatch(name):
            raise ValueError(f"{quote(name)} is not a plain file name")
    return dict(hashes)


def read_task(folder: Path) -> Task:
    path = folder / "task.json"
    stored = read_json_object(path)
    check_format(stored.pop("schema_version", None), TASK_FORMATS, str(path))
    with checked_for_damage(path):
        name, version = split_id(stored["id"])
        for key, allowed in CHOICES.items():
            if stored[key] not in allowed:
                choices = ", ".join(allowed)
                raise ValueError(f"{key} is {quote(stored[key])}; it must be one of {choices}")
        given = {"folder": folder, "name": name, "version": version}
        task = from_json(Task, {"family": name} | stored, given=given)
        checked_files(task.files)
        if task.folds < 0:
            raise ValueError("its number of folds is negative")
        return task


@contextmanager
def checked_for_damage(path: Path) -> Iterator[None]:
    """Whatever is absent or misshapen inside the block is a fault of this file."""
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise damaged(path, error) from None


def damaged(path: Path, error: Exception) -> InputError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
    return InputError(f"{path} is damaged: {cause.removesuffix('.')}.")


def rows_of(table: Table, key: str, ids: Sequence[str]) -> list[int]:
    """Where each ID stands in one of a task's own tables."""
    places = {value: row for row, value in enumerate(table.text(key))}
    try:
        return [places[value] for value in ids]
    except KeyError as error:
        raise InputError(f"{table.name} is damaged: it has no row for {error}.") from None
