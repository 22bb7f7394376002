"""Commands on the way from a predictions file to a sealed board: preflight, seal and add-entry."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ..scoring.errors import InputError, quote
from ..scoring.storage.files import Json
from .printing import JsonFlag, plain, print_json, say, warn
from .score import describe_addition


def preflight(
    task: Annotated[
        str,
        typer.Argument(
            metavar="TASK|BUNDLE",
            help="A task's name or folder. Alone: a zip or folder of submissions, each filed "
            "under <kind>/<name@version>/<submission>/.",
        ),
    ],
    predictions: Annotated[
        Path | None,
        typer.Argument(help="A predictions file, or a zip or folder that holds it and its card."),
    ] = None,
    card: Annotated[Path | None, typer.Option(metavar="FILE", help="The ObserverCard.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check a submission's files. Nothing is scored, and nothing submitted is run."""
    from ..scoring.tasks.submissions.preflight import PASSED, PREFLIGHT_FORMAT

    reports = _check(task, predictions, card)
    passed = all(report["passed"] for report in reports)
    if as_json:
        print_json({"schema_version": PREFLIGHT_FORMAT, "passed": passed, "submissions": reports})
    else:
        for report in reports:
            _print_report(report)
        if passed:
            say(PASSED)
    if not passed:
        raise typer.Exit(2)


def seal(
    key_file: Annotated[
        Path, typer.Option(metavar="FILE", help="Your secret: 32 random bytes or more.")
    ],
    outdir: Annotated[Path, typer.Option(metavar="DIR", help="Where the public task goes.")],
    targets: Annotated[
        Path, typer.Option(metavar="FILE", help="Where the private targets go, outside the clone.")
    ],
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="DIR",
            help="A private safety or effect folder. Without it, a paired-scope pack is generated.",
        ),
    ] = None,
    features_only: Annotated[
        bool, typer.Option("--features-only", help="With --from: withhold all text.")
    ] = False,
    task_id: Annotated[
        str | None,
        typer.Option(
            "--id",
            metavar="NAME@VERSION",
            help="The board's ID. By default the folder's, or paired_scope@v1, with _sealed added.",
        ),
    ] = None,
    demonstration: Annotated[
        bool, typer.Option("--demonstration", help="Mark the pack as one that takes no entries.")
    ] = False,
) -> None:
    """Make a task without its targets, the private targets, and a public commitment to them."""
    from ..measurements import sealing
    from ..measurements.safety.scope_pack import make_pack
    from ..scoring.tasks.catalogue import load_task

    if (features_only and not source) or (demonstration and source):
        raise InputError("--features-only needs --from, and --demonstration can't go with it.")
    split = partial(make_pack, demonstration=demonstration)
    usual_id = "paired_scope_sealed@v1"
    if source:
        private = load_task(str(source) if not source.exists() else source)
        split = partial(sealing.split_folder, private, features_only)
        usual_id = f"{private.name}_sealed@{private.version}"
    task, warnings = sealing.seal(split, key_file, outdir, targets, task_id or usual_id)
    warn(warnings)
    say(f"Sealed {task.id}. Its commitment is {task.settings['commitment']}.")
    if source:
        say(f"It publishes {', '.join(task.files)} and the baselines' cards and scores.")
    secrets = f"{source}, {key_file}" if source else key_file
    say(f"Publish {outdir}. Keep {secrets} and {targets} private.")


def add_entry(
    result: Annotated[
        Path, typer.Argument(help="The folder that `score --targets --card --outdir` wrote.")
    ],
    board: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The sealed task's folder, if it is not a shipped one."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check a sealed result and add it to its board. No entry is ever replaced."""
    from ..scoring.tasks.catalogue import list_tasks, load_task
    from ..scoring.tasks.sealed_board import read_sealed_result
    from ..scoring.tasks.submissions import adding

    scored = result.parent if result.is_file() else result
    task_id = read_sealed_result(scored).get("task")
    task = load_task(board) if board else next((t for t in list_tasks() if t.id == task_id), None)
    if task is None:
        raise InputError(f"No board is named {quote(task_id)}. Give its folder with --board.")
    row = adding.add_entry(task, scored)
    if as_json:
        return print_json(row.to_json())
    say(describe_addition(task.folder, row))


def _check(task: str, predictions: Path | None, card: Path | None) -> list[Json]:
    from ..scoring.tasks.catalogue import list_tasks, load_task
    from ..scoring.tasks.submissions import preflight as checks
    from ..scoring.tasks.submissions.bundle import is_bundle, read_bundles, read_pair

    if predictions is not None and not is_bundle(predictions):
        return [checks.preflight(load_task(task), read_pair(predictions, card))]
    if card is not None:
        raise InputError("--card goes with a task and a predictions file. A bundle has its own.")
    if predictions is not None:
        named = load_task(task)
        return [checks.preflight(named, bundle) for bundle in read_bundles(predictions)]
    if not is_bundle(Path(task)):
        raise InputError(
            f"{quote(task, 200)} is not a folder or a zip. Give a bundle, or: "
            "observerbench preflight TASK PREDICTIONS --card CARD"
        )
    tasks = list_tasks()
    return [checks.preflight_in_place(tasks, bundle) for bundle in read_bundles(Path(task))]


def _print_report(report: Json) -> None:
    if report["passed"]:
        say(f"{quote(report['observer'])} on {report['task']}: {report['rows']:,} rows, complete.")
        for note in report["notes"]:
            say(note)
        return
    which = quote(report["submission"]) if report["submission"] else "The submission"
    lines = [f"{which} does not pass the file check.", *(f"- {p}" for p in report["problems"])]
    typer.echo(plain("\n".join(lines)), err=True)
