"""What a table's reader assumed or left out."""

from collections.abc import Iterable, Sequence

from ..errors import quote
from ..words import listed


def windows_encoding(file: str) -> str:
    return (
        f"{file} is not UTF-8, so its encoding was taken for Windows-1252. "
        "If its text looks wrong, save it as UTF-8."
    )


def sheet_passed_over(sheet: str) -> str:
    return f"Passed over {sheet}: a sheet needs two columns, such as an ID and a score."


def lists_passed_over(file: str, lists: Sequence[str]) -> str:
    names = _some(map(quote, lists))
    return f"Passed over the shorter lists in {file}, which have other keys: {names}."


def records_passed_over(file: str, rows: Sequence[int]) -> str:
    return (
        f"Set aside {'row' if len(rows) == 1 else 'rows'} {_some(map(str, rows))} of {file}. "
        "A record with none of the cases’ fields is taken for a header or a footer."
    )


def _some(names: Iterable[str]) -> str:
    found = list(names)
    return listed(found if len(found) <= 5 else [*found[:4], f"{len(found) - 4:,} more"])
