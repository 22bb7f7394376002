"""The public functions for effect tasks. Their input is checked before torch is imported."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...scoring.errors import InputError, quote
from ...scoring.tables import as_table
from ...scoring.tasks.catalogue import load_task
from ...scoring.tasks.task import NAME, Task
from ..config import RunOptions
from ..folder import TaskDraft
from ..runner import needs_measure_extra, published_command, published_model, write_measured
from .user_prompts import read_prompts

if TYPE_CHECKING:
    from .open_task import OpenTask

CHOICES = {"positions": ("last", "all"), "ablation": ("mean", "zero", "counterfactual")}


def measure_effects(
    prompts: object,
    model: str | Path,
    outdir: str | Path,
    *,
    components: str | Sequence[object] = "auto",
    positions: str = "last",
    ablation: str = "mean",
    space: bool = True,
    name: str | None = None,
    title: str | None = None,
    summary: str | None = None,
    seed: int = 0,
    revision: str | None = None,
    device: str = "auto",
    dtype: str | None = None,
) -> Path:
    """Turn a table of prompts and answers into an effect task, with its baselines and board.

    An effect is the fall in the answer's log-probability less the wrong answer's when some
    components are switched off. A call that was interrupted resumes when it is repeated.

    Args:
        prompts: A file or DataFrame with the columns `prompt`, `answer` and `wrong_answer`, and
            optionally `counterfactual`, `group` and `split`. Answers may be of any length.
        model: A name on the Hugging Face hub, or a folder written by `save_pretrained`.
        outdir: A new or empty folder, or that of an earlier run.
        components: In mask order, as `"9.6,10.7,mlp8"` or a list. `auto` finds eight.
        positions: Where outputs are replaced: `all`, or `last`, which is each position that
            predicts a token of the answer.
        ablation: What replaces them: `mean`, `zero` or `counterfactual`.
        space: False if answers follow their prompts with no space between.
        name: The task's name; by default the folder's.
        title: The board's title; by default the task's name.
        summary: A sentence or two for the board; by default one is made from the first prompt.
        seed: Decides the splits, masks and pools.
        revision: The model's commit on the hub.
        device: `auto`, `cpu`, `cuda` or `mps`.
        dtype: `float32` (the default), `bfloat16` or `float16`.

    Returns:
        The path of the task folder.

    Example:
        >>> table = {
        ...     "prompt": ["The keys", "The key", "The dogs", "The dog"],
        ...     "answer": ["are", "is", "are", "is"],
        ...     "wrong_answer": ["is", "are", "is", "are"],
        ... }
        >>> measure_effects(table, "openai-community/gpt2", "verbs", components="9.6,mlp8").name
        'verbs'
    """
    for option, value in (("positions", positions), ("ablation", ablation)):
        if value not in CHOICES[option]:
            raise InputError(f"--{option} is {quote(value)}. Use: {', '.join(CHOICES[option])}.")
    if type(seed) is not int or seed < 0:
        raise InputError(f"--seed is {quote(seed)}. Use a whole number, 0 or more.")
    if not isinstance(model, str | Path):
        raise InputError(f"The model is a {type(model).__name__}. Give its hub name or its folder.")
    labels, source = _labels(components), os.fspath(model)
    counterfactuals = ablation == "counterfactual"
    given = as_table(prompts, "The table of prompts")
    table = read_prompts(given, counterfactuals=counterfactuals, space=space, seed=seed)
    folder = Path(outdir).resolve()
    task_name = name or re.sub(r"[^A-Za-z0-9._+-]+", "_", folder.name).strip("._+-") or "effects"
    if not NAME.fullmatch(task_name):
        raise InputError(
            f"The name is {quote(task_name)}. Use up to 128 letters, digits and . _ + -"
        )

    def draft(options: RunOptions) -> TaskDraft | None:
        from .user_task import TableSettings, run

        settings = TableSettings(
            name=task_name,
            title=title or task_name,
            summary=summary,
            model=source,
            revision=revision,
            components=labels,
            positions=positions,
            ablation=ablation,
            seed=seed,
        )
        return run(table, settings, options)

    # The command is published, so it names files without the folders that hold them.
    file_name = Path(prompts).name if isinstance(prompts, str | Path) else "PROMPTS"
    flags = {
        "model": published_model(source),
        "revision": revision,
        "components": ",".join(labels) or "auto",
        "positions": positions,
        "ablation": ablation,
        "seed": seed,
        "dtype": dtype,
        "title": title,
        "summary": summary,
        "outdir": task_name,
        "no-space": not space,
    }
    command = published_command(["measure", "effects", file_name], flags)
    return write_measured(folder, command, draft, device=device, dtype=dtype)


def open_task(
    task: str | Path | Task,
    *,
    model: str | Path | None = None,
    device: str = "auto",
    dtype: str | None = None,
) -> "OpenTask":
    """Load an effect task's model, for a method that needs to run it.

    Args:
        task: A shipped task's name, a task folder, or a loaded task.
        model: The model's folder, for a task that was measured on one that is not on the hub.
        device: `auto`, `cpu`, `cuda` or `mps`.
        dtype: By default, the precision that the task was measured in.

    Returns:
        The `task`, `model` and `engine`; the `components`, and the `ablation` that holds their
        replacement values; the `reference_prompts`, `fit_prompts` and `test_prompts`; and the
        `query_ids` with their `query_masks`. Its `search` runs an observer that chooses its
        measurements against the model, and `with_components` changes what a mask switches off.

    Example:
        >>> opened = open_task("greater_than_gpt2")
        >>> estimates = opened.engine.attributions(opened.fit_prompts[:4], opened.ablation)
        >>> (opened.query_masks @ estimates.mean(0)).shape
        (320,)
    """
    loaded = task if isinstance(task, Task) else load_task(task)
    if loaded.kind != "effect" or loaded.model is None or "fit_prompts.csv" not in loaded.files:
        raise InputError(f"{loaded.name} is not an effect task that publishes its prompts.")
    with needs_measure_extra():
        from .open_task import load
    return load(loaded, model, device, dtype)


def _labels(components: str | Sequence[object]) -> list[str]:
    """The components' labels; none for `auto`."""
    if isinstance(components, str):
        if components.strip().lower() == "auto":
            return []
        components = components.replace(",", " ").split()
    # As a number, head 9.10 would be head 9.1.
    if not isinstance(components, list | tuple) or any(isinstance(c, float) for c in components):
        raise InputError(f"The components are {quote(components)}. Write them as '9.6,10.7,mlp8'.")
    if not components:
        raise InputError("--components is empty. Write them as 9.6,10.7,mlp8, or use auto.")
    return list(map(str, components))
