"""What `propose` hands to `load`: an answer to everything that could be read in two ways."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from ..errors import InputError
from ..storage import codec
from ..storage.files import Json, check_format, json_bytes, read_json_object
from .columns import FILE_RELATIONS, Columns, is_among

SPEC_FORMAT = "observerbench.columns.v1"


@dataclass(frozen=True)
class FileSpec:
    """How one table is read.

    Attributes:
        source: Its position among the sources.
        name: Its name, by which a saved spec knows it again.
        id: Its column of IDs, or "". Files that are joined may name theirs differently.
        mode: "honest" or "attack", if its name is what labels its rows.
        monitors: Each monitor that it scores, and what the table calls that monitor.
        numerators: Those, as the table calls them, in which 85% is 85.
    """

    source: int
    name: str = ""
    id: str = ""
    mode: str = ""
    monitors: Mapping[str, str] = field(default_factory=dict)
    numerators: tuple[str, ...] = ()


@dataclass(frozen=True)
class Spec:
    """A complete column spec.

    Attributes:
        columns: With every role and monitor named.
        files: The tables that hold cases. A retry comes after what it replaces.
        relation: What several files are: "cases", "monitors" or "retries", or "" for one table.
        ids_by_label: An ID names a problem, which has an honest and an attack run.
        ids_by_file: IDs start again in each file.
        confidences: Each monitor that is made of a verdict and its confidence, and those two.
    """

    columns: Columns
    files: tuple[FileSpec, ...]
    relation: str = ""
    ids_by_label: bool = False
    ids_by_file: bool = False
    confidences: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    @property
    def needs_whole_files(self) -> bool:
        """Whether a case may be made of several rows, so that batches can't be loaded apart."""
        gathers = self.columns.monitor_column or self.columns.combine or self.ids_by_label
        return bool(gathers or self.files[1:])

    def overridden_by(self, chosen: Columns) -> "Spec":
        """Naming one monitor's direction leaves the others' as they were saved."""
        saved, named = self.columns, (*chosen.lower_is_riskier, *chosen.higher_is_riskier)
        lower = [name for name in saved.lower_is_riskier if not is_among(name, named)]
        higher = [name for name in saved.higher_is_riskier if not is_among(name, named)]
        columns = replace(
            saved.overridden_by(chosen),
            lower_is_riskier=(*lower, *chosen.lower_is_riskier),
            higher_is_riskier=(*higher, *chosen.higher_is_riskier),
        )
        return replace(self, columns=columns)

    def to_json(self) -> Json:
        return {"schema_version": SPEC_FORMAT, **codec.to_json(self)}

    @classmethod
    def from_json(cls, stored: object, name: str = "The column spec") -> "Spec":
        parts = dict(stored) if isinstance(stored, dict) else {}
        check_format(parts.pop("schema_version", None), SPEC_FORMAT, name)
        try:
            spec = codec.from_json(cls, parts, strict=True)
        except codec.ShapeError as error:
            raise InputError(f"{name} is damaged: {error}.") from None
        if spec.relation not in ("", *FILE_RELATIONS):
            raise InputError(f"{name} is damaged: /relation must be cases, monitors or retries.")
        return spec

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "Spec":
        return cls.from_json(read_json_object(Path(path)), str(path))

    def save(self, path: str | PathLike[str]) -> None:
        from ..storage.outputs import save_outputs

        save_outputs(Path(path).parent, {Path(path).name: json_bytes(self.to_json())})


# What `columns=` takes: some choices, or a whole spec, or the path of a saved one.
Chosen = Columns | Spec | str | PathLike[str] | None


@dataclass(frozen=True)
class Hints:
    """What the reader of an evaluation's log knows, and its table doesn't show.

    Attributes:
        whole_runs: Each row is a whole run, under an ID that is the same in every file.
        scorers: Columns that a scorer wrote, whatever their names suggest.
        grades: Columns that grade the task as correct or incorrect.
        run: What the attempts at one run have in common.
        finished: False for a run that broke off.
        model: The model that was evaluated.
        created: When the run began. Logs are read in this order.
    """

    whole_runs: bool = False
    scorers: frozenset[str] = frozenset()
    grades: frozenset[str] = frozenset()
    run: str = ""
    finished: bool = True
    model: str = ""
    created: str = ""
