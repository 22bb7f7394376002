"""Tables saved as JSON or JSON Lines, in the shapes that scripts and pandas write."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import IO, Any

from ..errors import InputError, quote
from .cells import cell_text
from .content import Content, Format, pieces
from .limits import MAX_ROWS, check_shape
from .table import Table
from .values import columns_of, table_from_values

_OPENING = re.compile(r'\s*(\{\s*["\'}]|\[\s*[\[{\]])')
_OBJECT_A_LINE = re.compile(r'\s*\{\s*"[^\n]*\}[ \t\r]*\n\s*\{')
_SPACE = re.compile(r"\s*")
# Numbers keep the digits that they were typed with, because they may be IDs.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def _read(content: Content) -> list[Table]:
    return [table_from_json(*json_documents(content.text, content.name), content.name)]


def _batches(file: IO[bytes], name: str) -> Iterator[Table]:
    for piece in pieces(file, name):
        rows, lines = json_documents(piece.text, name, piece.lines_above)
        yield replace(_table(rows, lines, name), notices=piece.notices)


JSON = Format((".json",), lambda content: bool(_OPENING.match(content.text)), _read)
JSON_LINES = Format(
    (".jsonl", ".ndjson"), lambda content: bool(_OBJECT_A_LINE.match(content.text)), _read, _batches
)


def json_documents(text: str, name: str, lines_above: int = 0) -> tuple[list[Any], Sequence[int]]:
    """Each JSON value in the text, and its line."""
    if _OBJECT_A_LINE.match(text):
        # As one list, the lines are parsed in one call and share their keys.
        body = text.rstrip()
        numbers = range(lines_above + 1, lines_above + body.count("\n") + 2)
        if len(numbers) <= MAX_ROWS:
            with suppress(ValueError, RecursionError):
                rows = _DECODER.decode("[" + body.replace("\n", ",\n") + "]")
                if len(rows) == len(numbers):
                    return rows, numbers
    documents, lines = [], []
    line, previous, position = lines_above + 1, 0, 0
    while (position := _skip_space(text, position)) < len(text):
        line += text.count("\n", previous, position)
        previous = position
        try:
            document, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name} is not valid JSON: {error.msg} at line {lines_above + error.lineno}, "
                f"column {error.colno}."
            ) from None
        except RecursionError:
            raise InputError(f"{name} is nested too deeply to be a table.") from None
        documents.append(document)
        lines.append(line)
        check_shape(len(documents), 0, name)
    return documents, lines


def table_from_json(documents: list[Any], lines: Sequence[int], name: str) -> Table:
    rows = documents if len(documents) > 1 else _rows_of(documents[0], name)
    numbers = lines if len(documents) > 1 else range(1, len(rows) + 1)
    check_shape(len(rows), 0, name)
    if rows and all(isinstance(row, list) for row in rows):
        rows, numbers = _keyed(rows[0], rows[1:], name), numbers[1:]
    return _table(rows, numbers, name)


def _table(rows: list[Any], numbers: Sequence[int], name: str) -> Table:
    if problems := [
        f'Row {number} is {quote(row)}. Write it as an object, such as {{"id": "a", "score": 1}}.'
        for number, row in zip(numbers, rows, strict=True)
        if not isinstance(row, dict)
    ]:
        raise InputError(f"{name} must hold a JSON object a row.", problems)
    return table_from_values(columns_of(rows, name), numbers, name, "JSON")


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _rows_of(document: Any, name: str) -> list[Any]:
    if isinstance(document, list):
        return document
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _keyed(document["columns"], document["data"], name)
    values = list(document.values())
    tables = [key for key, value in document.items() if _is_row_list(value)]
    if len(tables) > 1:
        raise InputError(
            f"{name} holds several lists of rows: {', '.join(map(quote, tables[:5]))}. "
            "Save the one that you mean by itself."
        )
    if tables:
        return list(document[tables[0]])
    if values and all(isinstance(value, list) for value in values):
        if len(set(map(len, values))) > 1:
            raise InputError(
                f"{name} holds columns of different lengths.",
                (f"{quote(key)} has {len(value):,} values." for key, value in document.items()),
            )
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdigit() for key in values[0]):
            # pandas' default: each column maps row numbers to values.
            index = dict.fromkeys(chain.from_iterable(values))
            check_shape(len(index), len(values), name)
            return [{key: column.get(row) for key, column in document.items()} for row in index]
        return [{"": key, **row} for key, row in document.items()]
    return [document] if document else []


def _is_row_list(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _keyed(header: list[Any], rows: list[Any], name: str) -> list[Any]:
    keys = list(map(cell_text, header))
    if len(set(keys)) < len(keys):
        raise InputError(f"{name} names a column twice. Rename or remove one.")
    if problems := [
        f"Row {number} is {quote(row)}. Give it {len(keys)} values."
        for number, row in enumerate(rows, start=1)
        if not isinstance(row, list) or len(row) != len(keys)
    ]:
        raise InputError(f"{name} has {len(keys)} columns, but not in every row.", problems)
    return [dict(zip(keys, row, strict=True)) for row in rows]
