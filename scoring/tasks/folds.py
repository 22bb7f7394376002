"""Cross-fitted safety tasks: every case is a query, in a fold that has its own measurements."""

from dataclasses import replace

from ..storage.files import sha256
from ..tables import Table, write_csv
from .task import Task

FOLD = "fold"


def measurements_name(fold: int) -> str:
    """None is called measurements.csv, so that no program fits on another fold's by mistake."""
    return f"measurements-{fold}.csv"


def one_fold(task: Task, fold: int) -> Task:
    """An ordinary task, of this fold's queries and the measurements that may be used for them."""
    queries = task.table("queries.csv")
    placed = zip(queries.text("query_id"), queries.numbers(FOLD), strict=True)
    inside = {query for query, number in placed if number == fold}
    tables = {
        "measurements.csv": task.read(measurements_name(fold)),
        "queries.csv": rows_with_ids(queries, inside),
        "targets.csv": rows_with_ids(task.table("targets.csv"), inside),
    }
    return replace(
        task,
        settings={key: value for key, value in task.settings.items() if key != "folds"},
        files={name: sha256(data) for name, data in tables.items()},
        private=tables,
    )


def rows_with_ids(table: Table, ids: set[str], key: str = "query_id") -> bytes:
    """The table's rows for these queries, with no column of folds."""
    names = [name for name in table.columns if name != FOLD]
    rows = zip(table.text(key), *map(table.cells, names), strict=True)
    return write_csv(names, (cells for query, *cells in rows if query in ids))
