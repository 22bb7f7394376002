"""`observerbench predict`: score new texts with the monitors that `measure safety` fitted."""

from pathlib import Path
from typing import Annotated

import typer

from .measure import Device
from .printing import say


def predict(
    task: Annotated[str, typer.Argument(help="A folder that `measure safety` wrote.")],
    file: Annotated[Path, typer.Argument(help="A table of text; optionally id and harm.")],
    out: Annotated[
        Path, typer.Option(metavar="F", help="The file for `apply`: .csv, .jsonl or .parquet.")
    ],
    monitor: Annotated[
        list[str] | None, typer.Option(help="Run only this monitor, which is quicker. Repeats.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The model's folder, if the task was measured on one.")
    ] = None,
    sae: Annotated[
        str | None, typer.Option(help="The pretrained SAE, if the task had one.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Score new texts with a task's fitted monitors, on the scale of its scores.csv."""
    from ..measurements.safety.predicting import predict_table
    from ..scoring.storage.outputs import check_outputs, save_outputs
    from ..scoring.tables import as_table, write_batches
    from ..scoring.tasks.catalogue import load_task

    check_outputs(out.parent, [out.name], inputs=[file])
    opened, table = load_task(task), as_table(file, "the texts")
    columns = predict_table(opened, table, monitor or (), model=model, sae=sae, device=device)
    data = write_batches([columns], out.suffix)
    save_outputs(out.parent, {out.name: data}, inputs=[file])
    say(f"Wrote the scores of {len(table):,} texts to {out}.")
