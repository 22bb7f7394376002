"""The one writer of tables, with the same bytes on every platform.

In CSV, text that a spreadsheet would run gets a leading apostrophe. JSON Lines and Parquet hold
every text as it is.
"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from .content import PIECE_BYTES

if TYPE_CHECKING:
    from .column import Column

Batch = Mapping[str, "Column"]

# Some spreadsheets split at semicolons and tabs too, which could start a formula mid-cell.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^\s')
# Apostrophes that the text has already are passed over, so that the one added can be taken off.
# A number with a sign is no formula.
_FORMULA = re.compile(r"'*(?![+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\Z)(?:\s*[=+\-@]|[\t\r])")
# A cell that needs quotes or an apostrophe has one of these, where a NUL is put before each cell.
_SPECIAL_CHARACTERS = '",;\t\r\n'
_SPECIAL_START = re.compile(r"\0[\s'=+\-@]")


def write_csv(
    columns: Sequence[str], rows: Iterable[Iterable[object] | Mapping[str, object]]
) -> bytes:
    """UTF-8 CSV. Floats keep every digit, None is an empty cell, and a bool is 1 or 0."""
    lines = []
    for row in chain([columns], rows):
        values = [row[column] for column in columns] if isinstance(row, Mapping) else list(row)
        if len(values) != len(columns):
            raise ValueError(f"a row has {len(values)} values for {len(columns)} columns")
        lines.append(",".join(map(_cell, values)) + "\n")
    return "".join(lines).encode()


def unguarded(text: str) -> str:
    """A cell of our CSV, as it was before it was written."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_batches(batches: Iterable[Batch], suffix: str = ".csv") -> Iterator[bytes]:
    """A file in parts, from batches of the same columns. An unknown suffix gives CSV."""
    writers = {".jsonl": _json_lines, ".ndjson": _json_lines, ".parquet": _parquet}
    return writers.get(suffix.lower(), _csv)(batches)


def _csv(batches: Iterable[Batch]) -> Iterator[bytes]:
    for number, batch in enumerate(batches):
        if number == 0:
            yield write_csv(list(batch), ())
        lines = map(",".join, zip(*map(_cells, batch.values()), strict=True))
        yield "\n".join(chain(lines, [""])).encode()


def _json_lines(batches: Iterable[Batch]) -> Iterator[bytes]:
    from arro3.io import write_ndjson

    for batch in batches:
        write_ndjson(_arrow(batch), written := io.BytesIO(), explicit_nulls=True)
        yield written.getvalue()


def _parquet(batches: Iterable[Batch]) -> Iterator[bytes]:
    """arro3 pulls rows only from its own readers, so they wait for it on disk."""
    import tempfile

    from arro3.io import read_json, write_parquet

    with tempfile.TemporaryFile() as rows, tempfile.TemporaryFile() as written:
        for batch in batches:
            schema = _arrow(batch).schema
            rows.writelines(_json_lines([batch]))
        rows.seek(0)
        write_parquet(read_json(rows, schema, batch_size=65_536), written, compression="zstd(1)")
        written.seek(0)
        yield from iter(lambda: written.read(PIECE_BYTES), b"")


def _arrow(batch: Batch) -> Any:
    from arro3.core import RecordBatch

    return RecordBatch.from_pydict({name: column.array for name, column in batch.items()})


def _cells(column: "Column") -> list[str]:
    """What `_cell` gives for each row, worked out once for each value that needs it."""
    import numpy as np

    from .column import TEXT

    if column.array.type != TEXT or len(set(column[:100])) < 50:
        values = column.levels().array.to_pylist()
        return list(np.array(list(map(_cell, values)), dtype=object)[column.codes()].tolist())
    texts = list(column)
    joined = "\0" + "\0".join(texts)
    if any(each in joined for each in _SPECIAL_CHARACTERS) or _SPECIAL_START.search(joined):
        return list(map(_cell, texts))
    return texts


def _cell(value: object) -> str:
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, int):
        return str(int(value))
    text = "" if value is None else str(value)
    if _FORMULA.match(text):
        text = "'" + text
    if _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text
