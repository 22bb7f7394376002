"""Predictions that are Python objects, as the file that would hold them."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..tables import as_table, write_csv
from ..tasks.kinds import kind_of
from ..tasks.observer import checked_numbers
from ..tasks.predictions import ID_COLUMNS
from ..tasks.task import Task

NAME = "The predictions"
ACCEPTED = "a file's path, a DataFrame, a Series, an array or a dict from query ID to value"


def predictions_file(task: Task, predictions: Any) -> bytes:
    """Values with IDs are matched by them. Values without are in the order of the queries."""
    if isinstance(predictions, bytes | bytearray | set | frozenset) or not hasattr(
        predictions, "__len__"
    ):
        raise InputError(f"{NAME} are of type {type(predictions).__name__}. Give {ACCEPTED}.")
    kind = kind_of(task)
    if kind.query_ids is None or kind.values_csv is None:
        return _table_file(predictions)
    if hasattr(predictions, "iloc") and predictions.ndim == 2 and predictions.shape[1] == 1:
        predictions = predictions.iloc[:, 0]
    ids = kind.query_ids(task)
    if isinstance(predictions, Mapping):
        if any(column in predictions for column in ID_COLUMNS):
            return _table_file(predictions)
        ids, values = list(map(str, predictions)), list(predictions.values())
    elif hasattr(predictions, "iloc") and predictions.ndim == 1:
        ids, values = _series_ids(predictions.index, ids), predictions.tolist()
    elif hasattr(predictions, "columns") or _is_records(predictions):
        return _table_file(predictions)
    else:
        values = _flat(predictions)
    if len(values) != len(ids):
        raise InputError(
            f"{NAME} have {len(values):,} values and no IDs, and {task.name} has {len(ids):,} "
            "queries. Give one value for each, in their order."
        )
    if len(set(ids)) < len(ids):
        raise InputError(f"{NAME} repeat a query ID. Keep one value for each.")
    return kind.values_csv(checked_numbers(values, ids, "The observer"))


def _series_ids(index: Any, queries: list[str]) -> list[str]:
    """The index holds IDs, unless it is the 0, 1, 2… that pandas gives by default."""
    labels = list(map(str, index))
    if index.dtype.kind not in "iu" or index.name in ID_COLUMNS:
        return labels
    counts_up, are_ids = list(index) == list(range(len(index))), set(labels) == set(queries)
    if counts_up and (not are_ids or labels == queries):
        return queries
    if are_ids and sorted(index) != list(range(len(index))):
        return labels
    raise InputError(
        f"{NAME} have an index of numbers that could be query IDs, rows of queries.csv or "
        "neither. Index them by query_id, or give an array in the order of the queries."
    )


def _flat(array: Any) -> list[Any]:
    values = array.tolist() if hasattr(array, "tolist") else list(array)
    if not isinstance(values, list):
        raise InputError(f"{NAME} are a single value. Give {ACCEPTED}.")
    if not any(isinstance(row, list | tuple) for row in values):
        return values
    if all(isinstance(row, list | tuple) and len(row) == 1 for row in values):
        return [value for (value,) in values]
    raise InputError(
        f"{NAME} have several values for a query. Choose one column, as in `values[:, 1]`."
    )


def _is_records(values: Any) -> bool:
    return isinstance(values, list | tuple) and any(isinstance(row, Mapping) for row in values)


def _table_file(predictions: object) -> bytes:
    table = as_table(predictions, NAME)
    unnamed = "index" if not any(map(table.has, ID_COLUMNS)) else None
    columns = [ID_COLUMNS[0] if column == unnamed else column for column in table.columns]
    return write_csv(columns, zip(*map(table.cells, table.columns), strict=True))
