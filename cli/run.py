"""The command that measures a task, or runs an observer's file on one."""

from pathlib import Path
from typing import Annotated

import typer

from ..scoring.core.uncertainty import RESAMPLES
from ..scoring.errors import InputError
from .measure import Device, Dtype, wrote_the_folder
from .printing import JsonFlag, Resamples, print_json, say
from .score import AddName, CardFile, Measurements


def run(
    name: Annotated[str, typer.Argument(help="A config's name; with --observer, a task or pack.")],
    outdir: Annotated[
        Path | None, typer.Option(metavar="D", help="Where the output goes. Optional with --add.")
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="F", help="A YAML config.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A small run, to try the setup.")] = False,
    device: Device = "auto",
    dtype: Dtype = None,
    model: Annotated[
        str | None, typer.Option(help="A hub name or a folder, in place of the config's model.")
    ] = None,
    observer: Annotated[
        str | None,
        typer.Option(metavar="FILE.py[:NAME]", help="Run and score this observer instead."),
    ] = None,
    controller: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.py:NAME", help="Your own controller; the result is not comparable."
        ),
    ] = None,
    card: CardFile = None,
    measurements: Measurements = None,
    add: AddName = None,
    resamples: Resamples = RESAMPLES,
    as_json: JsonFlag = False,
) -> None:
    """Make a task folder with its baselines, or run your own observer on a task."""
    if observer is not None:
        from ..scoring.tasks.catalogue import load_task
        from .run_observer import ObserverRun, run_and_report

        _refuse("makes a task, so it can't go with --observer", config=config, quick=quick or None)
        task = load_task(name)
        if task.kind != "control":
            _refuse("is for control tasks", controller=controller, model=model)
        if add is not None:
            _refuse("gives results that no board can rank", controller=controller)
        elif outdir is None:
            raise InputError("Say where the output goes, with --outdir.")
        asked = ObserverRun(task, observer, controller, model, device, dtype)
        return run_and_report(asked, card, measurements, resamples, outdir, add, as_json)
    _refuse(
        "needs --observer",
        controller=controller,
        card=card,
        measurements=measurements,
        add=add,
        resamples=resamples != RESAMPLES or None,
    )
    if outdir is None:
        raise InputError("Say where the task folder goes, with --outdir.")
    from ..measurements import run_task

    folder = run_task(
        name, outdir, config=config, quick=quick, device=device, dtype=dtype, model=model
    )
    if wrote_the_folder():
        print_json({"folder": str(folder)}) if as_json else say(f"Wrote the task folder {outdir}.")


def _refuse(reason: str, **options: object) -> None:
    for option, value in options.items():
        if value is not None:
            raise InputError(f"--{option} {reason}.")
