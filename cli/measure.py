"""`observerbench measure`: a task and its board, from your own table and model."""

import os
import shlex
from dataclasses import asdict
from pathlib import Path
from textwrap import fill
from typing import Annotated

import typer

from ..scoring.errors import InputError, quote
from .printing import JsonFlag, print_json, print_table, say

ModelName = Annotated[str, typer.Option(metavar="M", help="A hub name or a folder.")]
TaskFolder = Annotated[Path, typer.Option(metavar="D", help="Where the task folder goes.")]
NewName = Annotated[str | None, typer.Option(help="The task's name; by default D's.")]
Title = Annotated[str | None, typer.Option(help="The board's title.")]
Revision = Annotated[str | None, typer.Option(help="The model's commit on the hub.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")]
Dtype = Annotated[str | None, typer.Option(help="float32, bfloat16 or float16.")]


def wrote_the_folder() -> bool:
    """Of the processes that share a run, only the first writes."""
    return os.environ.get("RANK", "0") == "0"


def safety(
    cases: Annotated[
        Path,
        typer.Argument(help="A table of text and label; optionally harm, group, slice, split."),
    ],
    model: ModelName,
    outdir: TaskFolder,
    unsafe_value: Annotated[
        list[str] | None,
        typer.Option(help="A label that means unsafe; the rest are safe. Repeats."),
    ] = None,
    prompt: Annotated[
        str | None, typer.Option(help="The monitors' question; a higher answer means unsafe.")
    ] = None,
    budget: Annotated[str, typer.Option(help="The share of cases that get a review.")] = "20%",
    attack_rate: Annotated[
        str | None, typer.Option(help="Score a population with this share of attacks (1%).")
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(metavar="K", help="Test every case once, in K folds: 5 if there is no split."),
    ] = None,
    hold_out: Annotated[
        str | None,
        typer.Option(metavar="slice", help="Test each slice with observers fitted on the others."),
    ] = None,
    name: NewName = None,
    title: Title = None,
    layers: Annotated[str, typer.Option(help="Layers to probe, as 8,16,24; by default all.")] = "",
    chat: Annotated[bool, typer.Option(help="Use the model's chat template, if any.")] = True,
    sae: Annotated[str | None, typer.Option(help="A pretrained SAE's folder or file.")] = None,
    sae_layer: Annotated[
        int | None, typer.Option(help="Its layer, if its files don't say.")
    ] = None,
    sae_other_model: Annotated[
        bool, typer.Option("--sae-other-model", help="Accept an SAE made for another model.")
    ] = False,
    seed: Annotated[int, typer.Option(help="For the folds and the trained SAE.")] = 0,
    revision: Revision = None,
    device: Device = "auto",
    dtype: Dtype = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a safety task and its board from your own labelled texts and model."""
    from ..measurements.safety.api import measure_safety
    from ..scoring import load_task
    from .safety_report import print_report

    try:
        chosen = [int(layer) for layer in layers.split(",") if layer.strip()]
    except ValueError:
        raise InputError(f"--layers is {quote(layers)}. Write numbers, as in 8,16,24.") from None
    folder = measure_safety(
        cases,
        model,
        outdir,
        unsafe_value=unsafe_value or (),
        prompt=prompt,
        budget=budget,
        attack_rate=attack_rate,
        folds=folds,
        hold_out=hold_out,
        name=name,
        title=title,
        layers=chosen,
        chat=chat,
        sae=sae,
        sae_layer=sae_layer,
        sae_other_model=sae_other_model,
        seed=seed,
        revision=revision,
        device=device,
        dtype=dtype,
    )
    if not wrote_the_folder():
        return
    if as_json:
        return print_json({"folder": str(folder), "scores": str(folder / "scores.csv")})
    print_report(load_task(folder), outdir, budget)


def effects(
    prompts: Annotated[
        Path,
        typer.Argument(
            help="A table of prompt, answer, wrong_answer; optionally counterfactual, group, split."
        ),
    ],
    model: ModelName,
    outdir: TaskFolder,
    components: Annotated[
        str, typer.Option(metavar="C", help="Heads and MLPs, as 9.6,10.7,mlp8; auto finds eight.")
    ] = "auto",
    positions: Annotated[
        str, typer.Option(help="last (those that predict the answer), or all.")
    ] = "last",
    ablation: Annotated[str, typer.Option(help="mean, zero or counterfactual.")] = "mean",
    no_space: Annotated[
        bool, typer.Option("--no-space", help="Answers follow their prompts with no space between.")
    ] = False,
    name: NewName = None,
    title: Title = None,
    summary: Annotated[str | None, typer.Option(help="A sentence or two for the board.")] = None,
    seed: Annotated[int, typer.Option(help="Decides the splits, masks and pools.")] = 0,
    revision: Revision = None,
    device: Device = "auto",
    dtype: Dtype = None,
    as_json: JsonFlag = False,
) -> None:
    """Make an effect task and its board from your own prompts and model."""
    from ..measurements import measure_effects
    from ..scoring import load_task
    from ..scoring.effect.findings import findings_of
    from ..scoring.wording import effect_findings as wording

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
    if not wrote_the_folder():
        return
    found = findings_of(load_task(folder))
    assert found
    if as_json:
        return print_json({"folder": str(folder), "findings": asdict(found)})
    say(f"\n{fill(wording.opening(found), 100)}\n")
    table = wording.columns(found)
    print_table(list(table), zip(*table.values(), strict=True))
    sections = (f"{heading}: {text}" for heading, text in wording.sections(found).items())
    for paragraph in (wording.key(found), *sections):
        say(f"\n{fill(paragraph, 100)}")
    say(f"\nWrote the task folder {outdir}. To see its board:")
    say(f"  observerbench build --only --pack {shlex.quote(str(outdir))} --title 'My boards'")
