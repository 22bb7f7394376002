"""Comparing, counting and pairing the cells of whole columns, by a number for each value."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..tables import Table
from ..tables.column import Column
from ..wording.inputs import CELL_RULES

Floats = NDArray[np.float64]
Whole = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
# What is known of each case under one role: numbers with NaN for a blank, or texts.
Fact = Floats | Column


def keys(*columns: Column | NDArray[Any]) -> Whole:
    """A number for each row, from 0 up, that is the same where all the columns are."""
    found: Whole = np.zeros(len(columns[0]), np.int64)
    for at, column in enumerate(columns):
        if isinstance(column, Column):
            codes = column.codes().astype(np.int64)
        else:
            codes = np.unique(column, return_inverse=True)[1]
        found = np.unique(found * len(codes) + codes, return_inverse=True)[1] if at else codes
    return found


def count(*columns: Column | NDArray[Any]) -> int:
    """How many different rows the columns have."""
    return int(keys(*columns).max(initial=-1)) + 1


def first_alike(*columns: Column | NDArray[Any]) -> Whole:
    """For each row, the first row that is the same in all the columns."""
    found = keys(*columns)
    return np.unique(found, return_index=True)[1][found]


def text_counts(columns: Iterable[Column]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for column in columns:
        texts, codes = column.distinct()
        counts.update(dict(zip(texts, np.bincount(codes).tolist(), strict=True)))
    return counts


def pair_counts(first: Column, second: Column) -> Counter[tuple[str, str]]:
    _, rows, counts = np.unique(keys(first, second), return_index=True, return_counts=True)
    pairs = zip(first.take(rows), second.take(rows), strict=True)
    return Counter(dict(zip(pairs, counts.tolist(), strict=True)))


def as_numbers(facts: Sequence[Fact]) -> tuple[list[Floats], list[str] | None]:
    """Texts become their places in the sorted list that is returned. Numbers stay as they are."""
    columns = [fact for fact in facts if isinstance(fact, Column)]
    if not columns:
        return list(map(np.asarray, facts)), None
    texts = Column.joined(columns)
    names = sorted(filter(None, texts.levels()))
    numbers = texts.mapped({name: place for place, name in enumerate(names)}.get)
    return np.split(numbers, np.cumsum(list(map(len, columns)))[:-1]), names


def as_fact(numbers: Floats, names: list[str] | None) -> Fact:
    """The reverse of `as_numbers`."""
    if names is None:
        return numbers
    return Column.of([*names, ""]).take(np.nan_to_num(numbers, nan=len(names)).astype(int))


def known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def cell_error(table: Table, column: str, rule: str, texts: Iterable[str]) -> InputError:
    """Names the rows that hold these texts, which break one of the `CELL_RULES`."""
    said, remedy = CELL_RULES[rule]
    return table.error(column, said, dict.fromkeys(texts, remedy))
