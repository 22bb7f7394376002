"""Reading a user's labelled files, and asking on the terminal about whatever is in doubt."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..scoring.errors import InputError
from ..scoring.inputs.columns import Columns
from .printing import plain

if TYPE_CHECKING:
    from ..scoring.core.cases import Cases
    from ..scoring.inputs.questions import Choice, Question
    from ..scoring.inputs.reading import Reading

ColumnsFile = Annotated[
    Path | None,
    typer.Option("--columns", help="Read the files by a saved column spec.", metavar="FILE"),
]
SaveColumns = Annotated[
    Path | None,
    typer.Option(help="Save the column spec that was used, with your answers.", metavar="FILE"),
]


def read_cases(
    files: list[Path],
    chosen: Columns,
    columns_file: Path | None,
    save_columns: Path | None,
    keep_unlabelled: bool = False,
) -> "tuple[Cases, Reading]":
    """Without a terminal, a question ends the command and names the flags that settle it."""
    from ..scoring.inputs.api import read_labelled
    from ..scoring.inputs.questions import Question
    from ..scoring.inputs.sources import open_sources
    from ..scoring.inputs.spec import Spec
    from ..scoring.storage.outputs import check_outputs

    saved = Spec.read(columns_file) if columns_file else None
    if save_columns:
        check_outputs(save_columns.parent, [save_columns.name], inputs=files)
    sources = open_sources(files)
    while True:
        try:
            return read_labelled(
                sources,
                saved.overridden_by(chosen) if saved else chosen,
                save_columns,
                keep_unlabelled,
            )
        except Question as question:
            if not (question.choices and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
                raise
            chosen = _answer(question).applied_to(chosen)


def _answer(question: "Question") -> "Choice":
    """All on standard error, so that `--json` can still be piped."""
    choices = {str(number): each for number, each in enumerate(question.choices, start=1)}
    lines = [InputError.__str__(question), *(f"  {n}. {each}" for n, each in choices.items())]
    print(plain("\n".join(lines)), file=sys.stderr)
    while True:
        print(f"Type a number from 1 to {len(choices)}, or q to stop: ", end="", file=sys.stderr)
        sys.stderr.flush()
        line = sys.stdin.readline()
        if not line or line.strip().lower() == "q":
            raise InputError(f"Stopped without an answer. {question.about.other_remedy}".strip())
        if line.strip() in choices:
            print(file=sys.stderr)
            return choices[line.strip()]
