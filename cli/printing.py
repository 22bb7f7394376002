"""Printing to a terminal. Users' text stays text: no markup, and no control characters."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DetailsFlag = Annotated[
    bool, typer.Option("--details", help="Print the whole report, and not only the answer.")
]
Resamples = Annotated[int, typer.Option(help="Bootstrap draws; 0 gives no intervals or ranks.")]


def plain(text: object) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def say(text: object = "") -> None:
    print(plain(text))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"Warning: {plain(warning)}", file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(Text(plain(column)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    # In a pipe, a row stays on one line.
    Console(width=None if sys.stdout.isatty() else 400).print(table)
