"""Parquet files, read by arro3."""

import io
import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any, cast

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
    return list(_batches(io.BytesIO(content.data), content.name, whole=True))


def _batches(file: IO[bytes], name: str, *, whole: bool = False) -> Iterator[Table]:
    from .column import cell_type

    with damage_reported(name, "Parquet file"), _decoded(file) as reader:
        schema = reader.schema
        types = [cell_type(type) or type for type in schema.types]
        parts: list[list[Any]] = []
        above = rows = size = 0
        for read in reader:
            if not whole and (rows >= _BATCH_ROWS or size >= 4 * PIECE_BYTES):
                yield _table(schema, parts, range(above + 1, above + rows + 1), name, last=False)
                parts, above, rows, size = [], above + rows, 0, 0
            parts.append([a.cast(type) for a, type in zip(read.columns, types, strict=True)])
            rows, size = rows + read.num_rows, size + sum(map(_size, parts[-1]))
            check_shape(rows, len(types), name)
            check_bytes(size, name, expanded=True)
    yield _table(schema, parts, range(above + 1, above + rows + 1), name, last=True)


PARQUET = Format((".parquet",), _recognises, _read, _batches)


@contextmanager
def _decoded(file: IO[bytes]) -> Iterator[Any]:
    """The file's record batches, from another process. In a browser, the worker is that process."""
    from . import parquet_decoder

    if sys.platform == "emscripten":
        yield parquet_decoder.decoded(file, _ROWS_A_READ)
        return
    import shutil
    import tempfile
    from subprocess import DEVNULL, PIPE, Popen

    from arro3.io import read_ipc_stream

    command = [sys.executable, "-P", parquet_decoder.__file__, str(_ROWS_A_READ)]
    with tempfile.TemporaryFile() as copy:
        if not isinstance(file, io.BufferedReader):
            shutil.copyfileobj(file, copy)
            copy.flush()
            file = copy
        with Popen(command, stdin=file, stdout=PIPE, stderr=DEVNULL) as decoder:
            output = cast(io.BufferedReader, decoder.stdout)
            started = bool(output.peek(1))
            if started:
                yield read_ipc_stream(output)
        if decoder.returncode or not started:
            raise ValueError("it is damaged or cut short")


def _table(schema: Any, parts: list[list[Any]], rows: range, name: str, *, last: bool) -> Table:
    titles = [_PANDAS_INDEX.sub("", title) for title in schema.names]
    columns = [_values([arrays[at] for arrays in parts]) for at in range(len(titles))]
    # pandas saves its index last, and a table's index comes first.
    named = sorted(zip(titles, columns, strict=True), key=lambda column: bool(column[0]))
    with damage_reported(name, "Parquet file"):
        index = list(_range_index(schema, rows, last))
    return table_from_values([*index, *named], rows, name, "Parquet")


def _range_index(schema: Any, rows: range, last: bool) -> Iterator[tuple[str, Sequence[int]]]:
    """pandas saves evenly spaced IDs as a description, not as a column."""
    for index in json.loads(schema.metadata.get(b"pandas", "{}")).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] and index["name"] not in schema.names:
            ids = range(index["start"], index["stop"], index["step"])
            # A tool that drops or adds rows leaves the description behind, and pandas ignores it.
            if len(ids) == rows.stop - 1 or (not last and len(ids) >= rows.stop):
                yield str(index["name"]), ids[rows.start - 1 : rows.stop - 1]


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
