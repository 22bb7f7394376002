"""What each file and column was taken for: printed, edited on the page and kept in a report."""

from dataclasses import asdict, dataclass

from ..storage.files import Json
from ..words import counted
from .columns import ROLE_TITLES, Columns
from .questions import Notice, some

_FILES_LISTED = 8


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
    """

    columns: Columns
    files: tuple[FileReading, ...] = ()
    labels: tuple[LabelValue, ...] = ()
    unused: tuple[UnusedColumn, ...] = ()
    notices: tuple[Notice, ...] = ()
    all_columns: tuple[str, ...] = ()
    candidates: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        """The reading in plain text, without its notices."""
        columns = self.columns
        lines = [
            f"Read {file.name} ({file.format}, {counted(file.rows, 'row')}) as {file.taken_for}."
            for file in self.files[:_FILES_LISTED]
        ]
        if others := self.files[_FILES_LISTED:]:
            lines.append(f"Read {counted(len(others), 'more file')}.")
        chosen = {title: getattr(columns, role) for role, title in ROLE_TITLES.items()}
        if roles := ", ".join(f"{title} = {column}" for title, column in chosen.items() if column):
            costs = " Each miss costs 1." if self.labels and not columns.harm else ""
            lines.append(f"Columns: {roles}.{costs}")
        if meanings := label_summary(self.labels):
            lines.append(f"Labels: {meanings}.")
        if columns.lower_is_riskier:
            lines.append(f"Lower is riskier for {some(columns.lower_is_riskier)}.")
        if self.unused:
            lines.append(f"Not used: {some(column.name for column in self.unused)}.")
        return lines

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


def label_summary(labels: tuple[LabelValue, ...]) -> str:
    """Such as: unsafe is '1' (20 rows); safe is '0' (80 rows)."""
    parts = []
    for meaning in ("unsafe", "safe", "unlabelled", "unclear"):
        if found := [label for label in labels if label.meaning == meaning]:
            rows = counted(sum(label.rows for label in found), "row")
            parts.append(f"{meaning} is {some(label.value for label in found)} ({rows})")
    return "; ".join(parts)
