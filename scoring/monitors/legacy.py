"""The earlier entry points, until their last caller has moved to `read_cases`."""

from . import Columns, best_reading, open_sources, read_cases
from .names import LABEL_WORDS
from .roles import all_columns
from .sources import usable_sources

__all__ = ["LABEL_WORDS", "all_columns"]
gather_cases = read_cases


def read_sources(files):
    return [source.table for source in usable_sources(open_sources(files), Columns())[0]]


def best_guess(tables, chosen):
    return best_reading(open_sources(tables), chosen).columns


def names_the_safe_class(column):
    return False
