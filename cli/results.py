"""Commands that score predictions and describe the results."""

from pathlib import Path
from typing import Annotated

import typer

from ..scoring.errors import InputError
from ..scoring.files import Json
from ..scoring.uncertainty import RESAMPLES
from .printing import JsonFlag, Resamples, print_json, say, warn

TaskName = Annotated[str, typer.Argument(metavar="TASK", help="A task's name, or a pack's folder.")]
CardFile = Annotated[Path | None, typer.Option(metavar="F", help="The observer's ObserverCard.")]
Measurements = Annotated[
    int | None,
    typer.Option(metavar="N", help="The measurement budget used; by default the largest."),
]


def score(
    task: TaskName,
    predictions: Annotated[Path, typer.Argument(help="A predictions table.")],
    card: CardFile = None,
    measurements: Measurements = None,
    targets: Annotated[
        Path | None, typer.Option(metavar="F", help="A sealed task's private targets.")
    ] = None,
    outdir: Annotated[Path | None, typer.Option(metavar="D", help="Save the result here.")] = None,
    resamples: Resamples = RESAMPLES,
    as_json: JsonFlag = False,
) -> None:
    """Score a predictions file: how well it predicts, and the loss that it leads to."""
    from ..scoring.catalogue import load_task
    from ..scoring.files import read_bytes
    from ..scoring.result import open_card, save_result, score_file

    opened = load_task(task)
    data, observer_card = read_bytes(predictions), open_card(card, opened)
    if targets is None:
        result = score_file(opened, data, predictions.name, observer_card, measurements, resamples)
        if outdir:
            save_result(outdir, result, observer_card)
    else:
        from ..scoring.submissions.sealed import score_sealed

        result = score_sealed(
            opened, data, predictions.name, observer_card, targets, resamples, outdir
        )
    report(result, as_json)


def rescore(
    task: TaskName,
    write: Annotated[bool, typer.Option("--write", help="Replace its results.json.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Recompute a board from its files, and confirm its hashes and figures."""
    from ..scoring.board import check_results, load_results, write_results
    from ..scoring.catalogue import load_task
    from ..scoring.result import check_rescorable
    from ..scoring.task import TASK_FORMAT

    opened = load_task(task)
    check_rescorable(opened)
    if opened.format != TASK_FORMAT:
        raise InputError(f"{opened.folder} is an outside pack, which stores no results.")
    if write:
        write_results(opened.folder)
    else:
        check_results(opened, load_results(opened))
    if as_json:
        print_json(load_results(opened))
    else:
        say(f"{opened.id}: results.json {'is rewritten' if write else 'follows'} from its files.")


def make_card(
    results: Annotated[Path, typer.Option(metavar="D", help="The --outdir of `run` or `score`.")],
    outdir: Annotated[Path, typer.Option(metavar="D", help="Where the cards go.")],
) -> None:
    """Write each observer's ObserverCard with its results, as JSON and Markdown."""
    from ..scoring.files import write_files
    from ..scoring.result_cards import card_files

    files = card_files(results)
    write_files(outdir, files)
    say(f"Wrote {', '.join(files)} in {outdir}.")


def report(result: Json, as_json: bool) -> None:
    from ..scoring.result import summary_lines
    from ..scoring.rows import Result

    if as_json:
        return print_json(result)
    warn(result["warnings"])
    say("\n".join(summary_lines(Result.read(result))))
