"""What each file and column was taken for: printed, edited on the page and kept in a report."""

from dataclasses import asdict, dataclass, replace

from ..storage.files import Json
from ..wording.inputs import reading_lines
from .columns import ROLE_TITLES, Columns
from .questions import Doubt
from .spec import Spec


@dataclass(frozen=True)
class FileReading:
    name: str
    format: str
    rows: int
    taken_for: str


@dataclass(frozen=True)
class LabelValue:
    """`meaning` is "unsafe", "safe" or "unlabelled"; while there is a question, "unclear"."""

    value: str
    meaning: str
    rows: int


@dataclass(frozen=True)
class UnusedColumn:
    name: str
    reason: str


@dataclass(frozen=True)
class Reading:
    """`columns` has every guess filled in, so reading the files with it gives the same cases.

    `all_columns`, `candidates` (possible monitors) and `sheets` are what could be chosen.
    `spec` is what the cases were loaded by. There is none while a question is open.
    """

    columns: Columns
    files: tuple[FileReading, ...] = ()
    labels: tuple[LabelValue, ...] = ()
    unused: tuple[UnusedColumn, ...] = ()
    notices: tuple[Doubt, ...] = ()
    all_columns: tuple[str, ...] = ()
    candidates: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    spec: Spec | None = None

    def noting(self, *notices: Doubt) -> "Reading":
        return replace(self, notices=(*self.notices, *notices))

    def lines(self) -> list[str]:
        """The reading in plain text, without its notices."""
        roles = {title: getattr(self.columns, role) for role, title in ROLE_TITLES.items()}
        return reading_lines(self, roles)

    def columns_json(self) -> Json:
        """A report's `columns`, in which a role with no column is null."""
        chosen = {k: v if v != "" else None for k, v in self.columns.to_json().items()}
        return chosen | {"unused": [column.name for column in self.unused]}

    def to_json(self) -> Json:
        return {
            "files": list(map(asdict, self.files)),
            "labels": list(map(asdict, self.labels)),
            "unused": list(map(asdict, self.unused)),
            "notices": [notice.text for notice in self.notices],
        }
