"""Which files each column choice belongs to. It leaves when the last of them does."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...scoring.inputs.columns import Columns, as_texts
from ...scoring.tables import Table

# The IDs of the files, under a key for each choice: `label=kind`, `monitors=judge`.
Owners = Mapping[str, Sequence[str]]


def owners_of(columns: Columns, earlier: Owners, tables: Mapping[str, Sequence[Table]]) -> Owners:
    """A new choice belongs to the files that have the column it names, or else to all of them."""

    def holders(field: str, value: str) -> list[str]:
        column = columns.label or "" if field.endswith("safe_value") else value
        having = [file for file, own in tables.items() if any(t.has(column) for t in own)]
        return having or list(tables)

    return {
        (key := _key(field, value)): earlier.get(key) or holders(field, value)
        for field, values in vars(columns).items()
        for value in as_texts(values)
    }


def without_orphans(columns: Columns, owners: Owners, files: Collection[str]) -> Columns:
    """A choice that release 1.1 kept has no owners yet, and stays."""
    changes: dict[str, Any] = {}
    for field, values in vars(columns).items():
        made = as_texts(values)
        kept = [one for one in made if set(owners.get(_key(field, one), files)) & set(files)]
        if len(kept) < len(made):
            changes[field] = kept or None
    return replace(columns, **changes)


def _key(field: str, value: str) -> str:
    return f"{field}={value}"
