"""What the tables of `measure safety` and `measure effects` have in common."""

from collections.abc import Sequence

from ..scoring.errors import InputError, quote
from ..scoring.tables import Table

SPLITS = {
    "fit": "fit",
    "train": "fit",
    "calibration": "calibration",
    "validation": "calibration",
    "test": "test",
}


def require_rows(table: Table, *columns: str) -> None:
    table.require(*columns)
    if not len(table):
        raise InputError(f"{table.name} has column names, but no rows under them.")


def stated_splits(table: Table) -> list[str]:
    if bad := [cell for cell in table.cells("split") if cell.strip().lower() not in SPLITS]:
        remedy = "Write fit, calibration or test, or drop the column."
        raise table.error("split", "must name a split", dict.fromkeys(bad, remedy))
    return [SPLITS[cell.strip().lower()] for cell in table.cells("split")]


def unused_columns(table: Table, known: Sequence[str]) -> list[str]:
    """A note on the columns that are not among these, if there are any."""
    used = {table.find(column) for column in known if table.has(column)}
    unused = [quote(column) for column in table.columns if column not in used]
    return [f"These columns were not used: {', '.join(unused)}."] if unused else []
