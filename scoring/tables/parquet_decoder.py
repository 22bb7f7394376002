"""Decodes a Parquet file. It runs as a process of its own, because damage can abort arro3.

The file is its standard input, and an Arrow stream is its output.
"""

import sys
from typing import IO

from arro3.core import DataType, RecordBatchReader
from arro3.io import read_parquet, write_ipc_stream


def decoded(file: IO[bytes], rows_a_read: int) -> RecordBatchReader:
    file.seek(0)
    reader = read_parquet(file, batch_size=rows_a_read)
    if DataType.bool() not in [
        t.value_type for t in reader.schema.types if DataType.is_dictionary(t)
    ]:
        return reader
    # arro3 can't make a categorical of booleans. Without the stored Arrow types, it reads booleans.
    file.seek(0)
    data = b"ARROW:unused".join(file.read().rsplit(b"ARROW:schema", 1))
    return read_parquet(data, batch_size=rows_a_read)


if __name__ == "__main__":
    write_ipc_stream(
        decoded(sys.stdin.buffer, int(sys.argv[1])), sys.stdout.buffer, compression=None
    )
