"""Tables saved as JSON or JSON Lines, in the shapes that scripts and pandas write."""

import json
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import IO, Any

from ..errors import InputError, quote
from ..notices import notice
from .cells import cell_text
from .content import Content, Format, pieces
from .limits import MAX_ROWS, check_shape
from .table import Table
from .values import columns_of, table_from_values

# JSON under a comment or a Markdown fence is faulty JSON, and not a strange CSV file.
_OPENING = re.compile(r'(?:\s*+(?://|/\*|#|```).*+)*+\s*(\{\s*["\'}]|\[\s*[\[{\]])')
_OBJECT_A_LINE = re.compile(r'\s*\{\s*"[^\n]*\}[ \t\r]*\n\s*\{')
_NOT_SPACE = re.compile(r"\S")
# Numbers keep the digits that they were typed with, because they may be IDs.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def _read(content: Content) -> list[Table]:
    return tables_from_json(*json_documents(content.text, content.name), content.name)


def _batches(file: IO[bytes], name: str) -> Iterator[Table]:
    for piece in pieces(file, name):
        rows, lines = json_documents(piece.text, name, piece.lines_above)
        table = _table(rows, lines, name)
        yield replace(table, notices=table.notices + piece.notices)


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
    while found := _NOT_SPACE.search(text, position):
        line += text.count("\n", previous, found.start())
        previous = found.start()
        try:
            document, position = _DECODER.raw_decode(text, previous)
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


def tables_from_json(documents: list[Any], lines: Sequence[int], name: str) -> list[Table]:
    """The table, or one for each list of rows in a document. Those count as its sheets."""
    if len(documents) > 1:
        return [_listed(documents, lines, name)]
    found = _row_lists(documents[0])
    if not found:
        rows = _rows_of(documents[0], name)
        return [_listed(rows, range(1, len(rows) + 1), name)]
    main = max(found.values(), key=lambda rows: (len(rows), len(rows[0])))
    # A shorter list with other keys is settings or a summary.
    kept = {
        path: rows
        for path, rows in found.items()
        if len(rows) == len(main) or 2 * len(rows[0].keys() & main[0].keys()) > len(rows[0])
    }
    tables = [
        replace(
            _listed(rows, range(1, len(rows) + 1), f"{name}#{path}" if len(kept) > 1 else name),
            sheet=path,
        )
        for path, rows in kept.items()
    ]
    if passed := [path for path in found if path not in kept]:
        tables[0].notices += (notice("tables.lists_passed_over", file=name, lists=passed),)
    return tables


def _row_lists(document: Any) -> dict[str, list[Any]]:
    """Each list of objects that lies inside objects alone, by its dotted path."""
    if not isinstance(document, dict):
        return {}
    # pandas' `orient="table"` describes its columns in a list of the same form.
    if document.keys() == {"schema", "data"}:
        document = {"data": document["data"]}
    found, waiting = {}, deque(document.items())
    while waiting:
        path, value = waiting.popleft()
        if isinstance(value, dict):
            waiting.extend((f"{path}.{key}", inner) for key, inner in value.items())
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            found[path] = value
    # Where the document is itself a table of more rows, the lists are cells of it.
    if all(isinstance(value, dict) for value in document.values()) and found:
        first = next(iter(document.values()))
        rows = len(first) if all(map(str.isdigit, first)) else len(document)
        if max(map(len, found.values())) < rows:
            return {}
    return found


def _listed(rows: list[Any], numbers: Sequence[int], name: str) -> Table:
    check_shape(len(rows), 0, name)
    if rows and all(isinstance(row, list) for row in rows):
        rows, numbers = _keyed(rows[0], rows[1:], name), numbers[1:]
    return _table(rows, numbers, name)


def _table(rows: list[Any], numbers: Sequence[int], name: str) -> Table:
    if set(map(type, rows)) - {dict}:
        remedy = 'Write it as an object, such as {"id": "a", "score": 1}.'
        raise InputError(
            f"{name} must hold a JSON object a row.",
            (
                f"Row {number} is {quote(row)}. {remedy}"
                for number, row in zip(numbers, rows, strict=True)
                if not isinstance(row, dict)
            ),
        )
    notices = []
    if others := _other_records(rows):
        passed = [numbers[at] for at in sorted(others)]
        notices.append(notice("tables.records_passed_over", file=name, rows=passed))
        numbers = [number for at, number in enumerate(numbers) if at not in others]
        rows = [row for at, row in enumerate(rows) if at not in others]
    table = table_from_values(columns_of(rows, name), numbers, name, "JSON")
    return replace(table, notices=tuple(notices))


def _other_records(rows: list[dict[str, Any]]) -> set[int]:
    """Headers and footers: they hold nothing that differs from case to case, and something else."""
    counts = Counter(chain.from_iterable(rows))
    usual = {key for key, count in counts.items() if 2 * count > len(rows)}
    if all(count == len(rows) for count in counts.values()):
        return set()
    full = [row for row in rows if row.keys() >= usual]
    varying = {key for key in usual if any(row[key] != full[0][key] for row in full)}
    if not varying:
        return set()
    return {
        at
        for at, row in enumerate(rows)
        if varying.isdisjoint(row)
        and any(key not in usual or row[key] != full[0][key] for key in row)
    }


def _rows_of(document: Any, name: str) -> list[Any]:
    if isinstance(document, list):
        return document
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _keyed(document["columns"], document["data"], name)
    values = list(document.values())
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
