"""Columns of Python values, nested or not, as a table of text cells."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from .cells import cell_text, is_number
from .header import named_table
from .limits import check_shape
from .table import Table

_NESTING_FLATTENED = 8
# A shorter column stays a list: loading the libraries would take longer than reading it.
_MANY_ROWS = 20_000
# In a list such as [{"category": "hate", "score": 0.2}, …], the key that names each entry.
_NAMING_KEYS = ("category", "label", "name", "class", "monitor", "scorer", "detector", "attribute")


def table_from_values(
    columns: Iterable[tuple[str, Sequence[Any]]], row_numbers: Sequence[int], name: str, format: str
) -> Table:
    """A nested value becomes columns with dotted names, such as `results.scores.hate`."""
    header: list[str] = []
    cells: list[Sequence[str]] = []
    for title, values in chain.from_iterable(_flattened(*column, name) for column in columns):
        header.append(cell_text(title))
        check_shape(len(row_numbers), len(header), name)
        cells.append(values if _is_column(values) else _texts(values))
    return named_table(name, header, cells, row_numbers, format=format)


def columns_of(rows: Sequence[dict[Any, Any]], name: str) -> Iterator[tuple[str, list[Any]]]:
    """Each key of the rows, with its value in every row."""
    keys = dict.fromkeys(chain.from_iterable(rows))
    check_shape(len(rows), len(keys), name)
    return ((str(key), list(map(dict.get, rows, repeat(key)))) for key in keys)


def _is_column(values: Sequence[Any]) -> bool:
    return not isinstance(values, list | tuple | range)


def _texts(values: Sequence[Any]) -> Sequence[str]:
    plain = set(map(type, values)) == {str} and all(map(str.isascii, values))
    texts = list(values if plain else map(cell_text, values))
    if len(texts) < _MANY_ROWS:
        return texts
    from .column import Column

    return Column.of(texts)


def _flattened(
    title: str, values: Sequence[Any], name: str, depth: int = 0
) -> Iterator[tuple[str, Sequence[Any]]]:
    kinds = {str} if _is_column(values) else set(map(type, values))
    if list in kinds and depth < _NESTING_FLATTENED:
        values = _lists_opened(values)
        kinds = set(map(type, values))
    if dict not in kinds or depth == _NESTING_FLATTENED:
        yield title, values
        return
    plain = [None if type(value) is dict else value for value in values]
    if any(value is not None for value in plain):
        yield title, plain
    for key, inner in columns_of([value if type(value) is dict else {} for value in values], name):
        yield from _flattened(f"{title}.{key}", inner, name, depth + 1)


def _lists_opened(values: Sequence[Any]) -> Sequence[Any]:
    """Lists of objects as objects: the only entry, the entries by name, or a list for each key."""
    lists = [value for value in values if type(value) is list]
    entries = list(chain.from_iterable(lists))
    alone = max(map(len, lists)) == 1
    if alone and all(type(entry) is list for entry in entries):
        inner = [(value or [[]])[0] if type(value) is list else value for value in values]
        return _lists_opened(inner) if dict in map(type, chain(*entries)) else values
    if not entries or not all(type(entry) is dict for entry in entries):
        return values
    keys = [key for word in _NAMING_KEYS for key in entries[0] if str(key).lower() == word]
    naming = None if alone else next((key for key in keys if _names(key, lists)), None)

    def opened(found: list[dict[str, Any]]) -> dict[str, Any] | None:
        if alone or not found:
            return found[0] if found else None
        if naming:
            return {e[naming]: {k: v for k, v in e.items() if k != naming} for e in found}
        return dict(columns_of(found, "A list"))

    return [opened(value) if type(value) is list else value for value in values]


def _names(key: str, lists: Sequence[list[dict[str, Any]]]) -> bool:
    """Whether the key gives each entry of every list a name of its own."""
    for entries in lists:
        names = [entry.get(key) for entry in entries]
        if not all(isinstance(n, str) and not is_number(n) for n in names):
            return False
        if len(set(names)) < len(names):
            return False
    return True
