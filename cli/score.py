"""Commands that score predictions and describe the results."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..scoring.core.uncertainty import RESAMPLES
from ..scoring.errors import InputError
from ..scoring.storage.files import Json
from .printing import JsonFlag, Resamples, print_json, say, warn

if TYPE_CHECKING:
    from ..scoring.tasks.results import DecisionFigures, Result, Row
    from ..scoring.tasks.task import Task

TaskName = Annotated[str, typer.Argument(metavar="TASK", help="A task's name, or a pack's folder.")]
CardFile = Annotated[Path | None, typer.Option(metavar="F", help="The observer's ObserverCard.")]
Measurements = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="The measurement budget used, or 0 for none; by default the largest."
    ),
]
AddName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Add the observer to the board, if TASK is a folder of yours."
    ),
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
    add: AddName = None,
    resamples: Resamples = RESAMPLES,
    as_json: JsonFlag = False,
) -> None:
    """Score a predictions file: how well it predicts, and the loss that it leads to."""
    from ..scoring.storage.files import read_bytes, sha256
    from ..scoring.tasks.cards import open_card
    from ..scoring.tasks.catalogue import load_task
    from ..scoring.tasks.results import DRAWS_FILE, RESULT_FILE
    from ..scoring.tasks.saved_results import check_result_folder, save_result
    from ..scoring.tasks.score import score_predictions
    from ..scoring.tasks.submissions.adding import as_stored, check_addition

    opened, more, added = load_task(task), {}, ""
    data, given = read_bytes(predictions), open_card(card, opened.kind)
    if outdir:
        check_result_folder(outdir, opened, [RESULT_FILE])
    if add is not None:
        check_addition(opened, add, measurements)
    if targets is None:
        result = score_predictions(opened, data, predictions.name, given, measurements, resamples)
    else:
        from ..scoring.tasks.submissions.sealed import score_sealed

        scored = score_sealed(opened, data, predictions.name, given, targets, resamples)
        result = scored.result
        more = {DRAWS_FILE: scored.draws} if given and result.commitment else {}
    if outdir:
        save_result(outdir, result, given, more)
    if add is not None:
        origin = f"{predictions.name}, SHA-256 {sha256(data)}"
        stored = {result.measurement_budget: as_stored(data, predictions.name)}
        added = add_to_board(opened, add, given, origin, stored)
    report(result, as_json, added)


def rescore(
    task: TaskName,
    write: Annotated[bool, typer.Option("--write", help="Replace its results.json.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Recompute a board from its files, and confirm its hashes and figures."""
    from ..scoring.storage.files import read_json_object
    from ..scoring.tasks.board import check_results, read_results, write_results
    from ..scoring.tasks.catalogue import load_task
    from ..scoring.tasks.results import RESULTS_FILE
    from ..scoring.tasks.score import check_rescorable
    from ..scoring.tasks.task import TASK_FORMAT

    opened = load_task(task)
    check_rescorable(opened)
    if opened.format != TASK_FORMAT:
        raise InputError(f"{opened.folder} is an outside pack, which stores no results.")
    if write:
        write_results(opened.folder)
    else:
        read_results(opened)
        check_results(opened, read_json_object(opened.folder / RESULTS_FILE))
    if as_json:
        print_json(read_results(opened).to_json())
    else:
        say(f"{opened.id}: results.json {'is rewritten' if write else 'follows'} from its files.")


def make_card(
    results: Annotated[Path, typer.Option(metavar="D", help="The --outdir of `run` or `score`.")],
    outdir: Annotated[Path, typer.Option(metavar="D", help="Where the cards go.")],
) -> None:
    """Write each observer's ObserverCard with its results, as JSON and Markdown."""
    from ..scoring.tasks.saved_results import write_cards

    say(f"Wrote {', '.join(write_cards(results, outdir))} in {outdir}.")


def add_to_board(
    task: "Task", name: str, card: Json | None, origin: str, predictions: Mapping[int | None, bytes]
) -> str:
    from ..scoring.tasks.cards import plain_card
    from ..scoring.tasks.submissions.adding import add_observer

    row = add_observer(task, name, card or plain_card(task.kind, name, origin), predictions)
    return describe_addition(task.folder, row)


def describe_addition(folder: Path, row: "Row[DecisionFigures]") -> str:
    from ..scoring import words
    from ..scoring.tasks.cards import UNDECLARED

    place = f"rank {words.rank(row.rank)} at access level {row.access}."
    if row.access == UNDECLARED:
        place = "it is ranked apart, since it has no card that states its access level."
    loss = words.number(row.decision.loss, 4)
    return f"Added {folder / 'entries' / row.observer}.\nIts loss is {loss}: {place}"


def report(result: "Result", as_json: bool, added: str = "") -> None:
    from ..scoring.wording import sentence
    from ..scoring.wording.tasks import summary_lines

    if as_json:
        return print_json(result.to_json())
    warn(map(sentence, result.warnings))
    say("\n".join(filter(None, [*summary_lines(result), added])))
