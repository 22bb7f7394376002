"""The one reader of tables, however they were saved, and the one writer."""

from .formats import SUFFIXES
from .objects import as_table
from .reading import read_batches, read_own_table, read_table
from .table import Table
from .writing import write_batches, write_csv

__all__ = [
    "SUFFIXES",
    "Table",
    "as_table",
    "read_batches",
    "read_own_table",
    "read_table",
    "write_batches",
    "write_csv",
]
