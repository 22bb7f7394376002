"""Whatever holds a table in Python, as a Table. pandas and numpy are never imported for it."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from ..errors import InputError, quote
from .limits import check_shape
from .reading import read_path, read_table
from .table import Table
from .values import columns_of, table_from_values

NamedValues = list[tuple[str, Sequence[Any]]]


def as_table(value: object, name: str = "the data") -> Table:
    """A path, bytes, a DataFrame, a Series, an array, a dict of columns or a list of rows.

    The path `book.xlsx#Sheet` chooses a sheet. A pandas index becomes a column when it has a
    name or is not of integers. Values without a name are in the column `value`.
    """
    if isinstance(value, Table):
        return value
    if isinstance(value, bytes | bytearray):
        return read_table(bytes(value), name)
    if isinstance(value, str | PathLike):
        return read_path(value)
    columns = _columns(value, name)
    lengths = {len(values) for _, values in columns}
    if len(lengths) > 1:
        raise InputError(
            f"The columns of {name} have different lengths.",
            (f"{quote(title)} has {len(values):,} values." for title, values in columns),
        )
    rows = range(1, max(lengths, default=0) + 1)
    return table_from_values(columns, rows, name, type(value).__name__)


def _columns(value: Any, name: str) -> NamedValues:
    if hasattr(value, "iloc"):
        return _from_pandas(value if value.ndim == 2 else value.to_frame(value.name or "value"))
    if hasattr(value, "to_pydict"):
        value = value.to_pydict()
    elif hasattr(value, "get_columns"):
        value = {column.name: column for column in value.get_columns()}
    elif fields := getattr(getattr(value, "dtype", None), "names", None):
        value = {field: value[field] for field in fields}
    if isinstance(value, Mapping):
        _check_aligned([column for column in value.values() if hasattr(column, "iloc")], name)
        return [(str(key), _values(value[key], f"The column {quote(key)}")) for key in value]
    rows = _values(value, name[:1].upper() + name[1:])
    check_shape(len(rows), 0, name)
    if rows and all(isinstance(row, Mapping) for row in rows):
        return list(columns_of(list(map(dict, rows)), name))
    if rows and all(isinstance(row, list | tuple) for row in rows):
        return list(columns_of([dict(enumerate(row)) for row in rows], name))
    return [("value", rows)]


def _from_pandas(frame: Any) -> NamedValues:
    check_shape(len(frame), frame.shape[1], "The DataFrame")
    index = frame.index
    levels = [
        (level.name or "index", level.to_series())
        for level in map(index.get_level_values, range(index.nlevels))
        if level.name not in frame.columns and (level.name or level.dtype.kind not in "iu")
    ]
    return [
        (".".join(filter(None, map(str, key))) if type(key) is tuple else str(key), _values(s, ""))
        for key, s in [*levels, *frame.items()]
    ]


def _values(column: Any, what: str) -> Sequence[Any]:
    # A masked array has `filled`, and only tolist keeps its gaps.
    if getattr(column, "ndim", 0) == 1 and not hasattr(column, "filled"):
        from .column import Column

        if str(column.dtype) in ("float32", "float64", "int32", "int64"):
            return Column.of_numbers(column)
    if hasattr(column, "isna") and getattr(column, "ndim", 0) == 1:
        return list(column.astype(object).where(~column.isna(), None))
    for method in ("tolist", "to_list", "to_pylist"):
        if hasattr(column, method):
            column = getattr(column, method)()
    if not isinstance(column, list | tuple | range):
        raise InputError(
            f"{what} is of type {type(column).__name__}. Give a path, a DataFrame, an array, "
            "a dict of columns or a list of rows."
        )
    return column


def _check_aligned(series: Sequence[Any], name: str) -> None:
    if any(not other.index.equals(series[0].index) for other in series[1:]):
        raise InputError(
            f"The Series in {name} have different indexes, so their rows may not be the same "
            "cases. Join them into one DataFrame first."
        )
