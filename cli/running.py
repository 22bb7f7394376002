"""The command that measures a task, or runs an observer's file on one."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ..scoring.errors import InputError
from ..scoring.uncertainty import RESAMPLES
from .printing import JsonFlag, Resamples, print_json, say
from .results import CardFile, Measurements, report


def run(
    name: Annotated[str, typer.Argument(help="A config's name; with --observer, a task or pack.")],
    outdir: Annotated[Path, typer.Option(metavar="D", help="Where the output goes.")],
    config: Annotated[Path | None, typer.Option(metavar="F", help="A YAML config.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A small run, to try the setup.")] = False,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")] = "auto",
    dtype: Annotated[str | None, typer.Option(help="float32, bfloat16 or float16.")] = None,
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
    resamples: Resamples = RESAMPLES,
    as_json: JsonFlag = False,
) -> None:
    """Make a task folder with its baselines, or run your own observer on a task."""
    if observer is None:
        _refuse(
            "needs --observer",
            controller=controller,
            card=card,
            measurements=measurements,
            resamples=resamples != RESAMPLES,
        )
        from ..measurements import run_task

        folder = run_task(
            name, outdir, config=config, quick=quick, device=device, dtype=dtype, model=model
        )
        # Of the processes that share a run, only the first has written.
        if os.environ.get("RANK", "0") == "0":
            print_json({"folder": str(folder)}) if as_json else say(
                f"Wrote the task folder {outdir}."
            )
        return
    _refuse("makes a task, so it can't go with --observer", config=config, quick=quick)
    from ..scoring.catalogue import load_task
    from ..scoring.result import check_outdir, open_card, predict_with, save_result, score_file

    task = load_task(name)
    check_outdir(outdir)
    if task.kind == "control":
        from .control import run_observer

        result = run_observer(
            task,
            observer,
            outdir,
            controller=controller,
            card=card,
            model=model,
            device=device,
            dtype=dtype,
            resamples=resamples,
        )
    else:
        _refuse("is for control tasks", controller=controller, model=model)
        observer_card = open_card(card, task)
        data = predict_with(task, Path(observer), measurements)
        if task.targets == "sealed":
            save_result(outdir, None, observer_card, data)
            return _report_unscored(task.name, outdir / "predictions.csv", as_json)
        result = score_file(
            task, data, observer, observer_card, task.budget(measurements), resamples
        )
        save_result(outdir, result, observer_card, data)
    report(result, as_json)


def _report_unscored(task: str, predictions: Path, as_json: bool) -> None:
    if as_json:
        return print_json({"predictions": str(predictions)})
    say(f"Wrote {predictions}. The targets are sealed, so there is no score. To check the file:")
    say(f"  observerbench preflight {task} {predictions} --card CARD")


def _refuse(reason: str, **options: object) -> None:
    for option, value in options.items():
        if value:
            raise InputError(f"--{option} {reason}.")
