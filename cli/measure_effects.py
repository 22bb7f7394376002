"""The command that turns a table of prompts and answers into an effect task."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from .printing import JsonFlag, print_json, say


def effects(
    prompts: Annotated[
        Path,
        typer.Argument(
            help="A table of prompt, answer, wrong_answer; optionally counterfactual, group, split."
        ),
    ],
    model: Annotated[str, typer.Option(metavar="M", help="A hub name or a folder.")],
    outdir: Annotated[Path, typer.Option(metavar="D", help="Where the task folder goes.")],
    components: Annotated[
        str, typer.Option(metavar="C", help="Heads and MLPs, as 9.6,10.7,mlp8; auto finds eight.")
    ] = "auto",
    positions: Annotated[str, typer.Option(help="Edit the last position, or all.")] = "last",
    ablation: Annotated[str, typer.Option(help="mean, zero or counterfactual.")] = "mean",
    no_space: Annotated[
        bool, typer.Option("--no-space", help="Answers follow their prompts with no space between.")
    ] = False,
    name: Annotated[
        str | None, typer.Option(help="The task's name; by default the folder's.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="The board's title.")] = None,
    summary: Annotated[str | None, typer.Option(help="A sentence or two for the board.")] = None,
    seed: Annotated[int, typer.Option(help="Decides the splits, masks and pools.")] = 0,
    revision: Annotated[str | None, typer.Option(help="The model's commit on the hub.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")] = "auto",
    dtype: Annotated[str | None, typer.Option(help="float32, bfloat16 or float16.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make an effect task and its board from your own prompts and model."""
    from ..measurements import measure_effects

    folder = measure_effects(
        prompts,
        model,
        outdir,
        components=components,
        positions=positions,
        ablation=ablation,
        space=not no_space,
        name=name,
        title=title,
        summary=summary,
        seed=seed,
        revision=revision,
        device=device,
        dtype=dtype,
    )
    if os.environ.get("RANK", "0") != "0":  # of the processes that share a run, the first writes
        return
    if as_json:
        return print_json({"folder": str(folder)})
    say(f"Wrote the task folder {outdir}. To see its board:")
    say(f"  observerbench build --only --pack {shlex.quote(str(outdir))} --title 'My boards'")
