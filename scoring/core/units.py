"""The units that the bootstrap draws, numbered by what they hold and never by a name."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cases import Cases, Ranking
from .steps import Steps

Positions = NDArray[np.intp]


def number_units(panel: Cases, content: Sequence[Sequence[str] | Ranking]) -> Steps[Positions]:
    """Each case's unit: its group, or else itself.

    Cases sort by their labels and then by `content`, and groups by their sorted cases.
    """
    size = len(panel)
    places = np.zeros(size, dtype=np.int64)
    for column in (panel.unsafe, panel.severity, panel.benign, *content, panel.weights):
        if column is not None and places.max() < size - 1:
            own = _places(column)
            yield 0.0
            places = np.unique(places * size + own, return_inverse=True)[1]
            yield 0.0
    if panel.groups is None:
        return _inverse(np.argsort(places))
    numbers = {group: number for number, group in enumerate(dict.fromkeys(panel.groups))}
    yield 0.0
    groups = np.array(list(map(numbers.__getitem__, panel.groups)), dtype=np.int64)
    yield 0.0
    # Big-endian bytes compare as the lists of numbers do, and far faster.
    members = (np.sort(groups * size + places) % size).astype(">u4").tobytes()
    ends = (4 * np.cumsum(np.bincount(groups))).tolist()
    keys = [members[start:end] for start, end in pairwise([0, *ends])]
    yield 0.0
    return _inverse(np.array(sorted(range(len(keys)), key=keys.__getitem__)))[groups]


def _places(column: Sequence[Any] | Ranking) -> Positions:
    """Each value's place among the column's distinct values, from the least up."""
    if isinstance(column, Ranking):
        sizes = np.diff(column.edges)
        return np.repeat(np.arange(len(sizes))[::-1], sizes)[_inverse(np.array(column.order))]
    if not isinstance(column[0], str):
        return np.unique(np.array(column, dtype=float), return_inverse=True)[1]
    places = {text: place for place, text in enumerate(sorted(set(column)))}
    return np.array(list(map(places.__getitem__, column)))


def _inverse(order: Positions) -> Positions:
    places = np.empty(len(order), dtype=np.intp)
    places[order] = np.arange(len(order))
    return places
