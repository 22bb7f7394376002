"""Parquet files, read by arro3."""

import gzip
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import IO, Any

from .content import PIECE_BYTES, Content, Format
from .limits import check_bytes, check_shape, damage_reported
from .table import Table
from .values import table_from_values

# Few, because one long text that is stored once can fill every row that is read.
_ROWS_A_READ = 512
_BATCH_ROWS = 65_536
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def _recognises(content: Content) -> bool:
    data = content.data
    return data.startswith(b"PAR1\x15") or data[:4] == data[-4:] == b"PAR1"


def _read(content: Content) -> list[Table]:
    return list(_tables(io.BytesIO(content.data), content.name, whole=True))


def _batches(file: IO[bytes], name: str) -> Iterator[Table]:
    if isinstance(file, gzip.GzipFile):
        import shutil
        import tempfile

        # Parquet is read by seeking, which gzip does by starting again.
        with tempfile.TemporaryFile() as unpacked:
            shutil.copyfileobj(file, unpacked)
            yield from _tables(unpacked, name, whole=False)
    else:
        yield from _tables(file, name, whole=False)


PARQUET = Format((".parquet",), _recognises, _read, _batches)


def _tables(file: IO[bytes], name: str, *, whole: bool) -> Iterator[Table]:
    from arro3.io import read_parquet

    from .column import cell_type

    with damage_reported(name, "Parquet file"):
        reader = read_parquet(file, batch_size=_ROWS_A_READ)
        titles = [_PANDAS_INDEX.sub("", title) for title in reader.schema.names]
        types = [cell_type(type) or type for type in reader.schema.types]
        parts: list[list[Any]] = []
        above = rows = size = 0
        for read in reader:
            if not whole and (rows >= _BATCH_ROWS or size >= 4 * PIECE_BYTES):
                yield _table(titles, parts, range(above + 1, above + rows + 1), name)
                parts, above, rows, size = [], above + rows, 0, 0
            parts.append([a.cast(type) for a, type in zip(read.columns, types, strict=True)])
            rows, size = rows + read.num_rows, size + sum(map(_size, parts[-1]))
            check_shape(rows, len(titles), name)
            check_bytes(size, name, expanded=True)
        yield _table(titles, parts, range(above + 1, above + rows + 1), name)


def _table(titles: list[str], parts: list[list[Any]], rows: range, name: str) -> Table:
    columns = [_values([arrays[at] for arrays in parts]) for at in range(len(titles))]
    # pandas saves its index last, and a table's index comes first.
    named = sorted(zip(titles, columns, strict=True), key=lambda column: bool(column[0]))
    return table_from_values(named, rows, name, "Parquet")


def _values(arrays: list[Any]) -> Sequence[Any]:
    from .column import Column, cell_type

    if arrays and cell_type(arrays[0].type) is not None:
        return Column.joined(map(Column, arrays))
    return list(chain.from_iterable(array.to_pylist() for array in arrays))


def _size(array: Any) -> int:
    """Arrays may share a buffer, so a large `nbytes` says little about what one of them holds."""
    if array.nbytes <= 40 * _ROWS_A_READ:
        return int(array.nbytes)
    return sum(len(str(value)) for value in array.to_pylist())
