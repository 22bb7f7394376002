"""How large a table may be. The limits apply after decompression."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError, quote
from ..storage.files import MAX_FILE_BYTES

MAX_ROWS = 1_000_000
MAX_COLUMNS = 20_000
# Bytes bound the cells of a CSV file, but not those of JSON rows that each have their own keys.
MAX_CELLS = MAX_FILE_BYTES // 2


def check_bytes(size: int, name: str, *, expanded: bool = False) -> None:
    if size > MAX_FILE_BYTES:
        verb = "expands to" if expanded else "has"
        raise InputError(
            f"{name} {verb} more than the limit of {MAX_FILE_BYTES // 10**6} MB. "
            "Keep only the columns and rows that you need."
        )


def check_shape(rows: int, columns: int, name: str) -> None:
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"{name} has more than the limit of {limit:,} {unit}. "
                "Keep only those that you need, or take a random sample."
            )


@contextmanager
def damage_reported(name: str, format: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a bad file into an InputError."""
    try:
        yield
    except (InputError, ImportError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        raise InputError(
            f"{name} can't be read as a whole {format}: {quote(str(error), 100)}. "
            "Copy it again, or save the table as CSV."
        ) from None
