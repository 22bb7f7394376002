"""Parquet files, read by arro3."""

import io
import re
from typing import Any

from .limits import check_bytes, check_shape, damage_reported
from .table import Table
from .values import table_from_values

# Small, because one long text that is stored once can fill every row of a batch.
_BATCH_ROWS = 64
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def read_parquet(data: bytes, name: str) -> Table:
    import arro3.core  # noqa: F401 (arro3.io needs it, and the browser fetches what is imported)
    from arro3.io import read_parquet as read_batches

    with damage_reported(name, "Parquet file"):
        reader = read_batches(io.BytesIO(data), batch_size=_BATCH_ROWS)
        titles = [_PANDAS_INDEX.sub("", title) for title in reader.schema.names]
        batches, rows, size = [], 0, 0
        for batch in reader:
            rows, size = rows + batch.num_rows, size + sum(map(_size, batch.columns))
            check_shape(rows, len(titles), name)
            check_bytes(size, name, expanded=True)
            batches.append(batch)
        columns: list[list[Any]] = [[] for _ in titles]
        for batch in batches:
            for values, column in zip(columns, batch.columns, strict=True):
                values += column.to_pylist()
    # pandas saves its index last, and a table's index comes first.
    named = sorted(zip(titles, columns, strict=True), key=lambda column: bool(column[0]))
    return table_from_values(named, range(1, rows + 1), name, "Parquet")


def _size(column: Any) -> int:
    """Batches may share a buffer, so a large `nbytes` says little about what one of them holds."""
    if column.nbytes <= 20 * _BATCH_ROWS:
        return int(column.nbytes)
    return sum(len(str(value)) for value in column.to_pylist())
