"""A search task from an effect task that has a cube: every mask is measured on its fit prompts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from ...scoring.effect.head_observers import component_word
from ...scoring.errors import InputError
from ...scoring.storage.files import Json
from ...scoring.tables import write_csv
from ...scoring.tasks.catalogue import load_task
from ...scoring.tasks.effect.data import effect_targets, load_edits
from ...scoring.tasks.search import data
from ...scoring.tasks.search.lab import first_masks
from ...scoring.tasks.task import Declarations, Task
from ..ablation import all_masks
from ..ablation.edits import Floats
from ..config import Count, RunOptions, Seed, parse_config
from ..folder import TaskDraft, rounded
from ..models import LIBRARIES
from .open_task import OpenTask
from .search_baselines import search_entries, worth_file
from .stages import Stages
from .tables import DECIMALS

CHECKED_MASKS = 64
COPIED = ("attributions.csv", "fit_prompts.csv", "reference_prompts.csv", "test_prompts.csv")


@dataclass(frozen=True, kw_only=True)
class SearchConfig:
    name: str
    version: str
    title: str
    source: str  # the effect task's name, or its folder
    behaviour: str  # a sentence on what the model does
    searches_per_target: Annotated[Count, Field(ge=3)]
    seed: Seed
    model: str | None = None  # for a source that was measured on a folder
    fit_prompts: Count | None = None  # to use only the first few


def run(values: Json, options: RunOptions) -> TaskDraft | None:
    config = parse_config(SearchConfig, values)
    source = load_task(config.source)
    if source.model is None or not {"cube.csv", "fit_prompts.csv"} <= source.files.keys():
        raise InputError(f"{source.name} is not an effect task with a cube.csv and its prompts.")
    revision = None if config.model else source.model.revision
    stages = Stages(config.model or source.model.name, revision, options)
    opened = OpenTask(source, stages.model, stages.engine)
    prompts, masks = opened.fit_prompts[: config.fit_prompts], all_masks(len(opened.components))
    if stages.work.writes_output:
        stages.work.announce(
            f"Measuring {len(masks):,} masks on {len(prompts):,} fit prompts",
            stages.seconds_for_effects(prompts, opened.ablation, masks),
        )
    effects = stages.effects("fit prompts", prompts, opened.ablation, masks).T
    if not stages.work.writes_output:
        return None
    return replace(draft_task(config, source, effects), device=stages.model.device_name)


def draft_task(config: SearchConfig, source: Task, on_fit: Floats) -> TaskDraft:
    """`on_fit` is [mask, fit prompt], with the masks in the order of the source's cube."""
    files = task_tables(source, on_fit, config.seed)
    settings: Json = source.settings | {"searches_per_target": config.searches_per_target}
    # The task as the baselines will meet it, before it has a folder.
    task = replace(source, name=config.name, settings=settings, private=files)
    things = f"{len(settings['heads'])} {component_word(settings['heads'])}s"
    return TaskDraft(
        name=config.name,
        version=config.version,
        kind="effect",
        source="measured",
        family=f"{source.family}_search",
        title=config.title,
        summary=(
            f"{config.behaviour} Measure a few of the {len(on_fit):,} ways to switch off some of "
            f"{things}, and find the edit that lowers that preference by a set amount."
        ),
        declarations=_declarations(task, on_fit.shape[1]),
        model=source.model,
        settings=settings,
        files=files | worth_file(task),
        entries=search_entries(task),
        measurement_budgets=source.measurement_budgets,
        limits=[
            *(limit for limit in source.limits if "ntervals" not in limit),
            "Intervals allow for the luck of the test prompts and of the observers' seeds, but "
            "not of the fit prompts. For most edits, the effects on single test prompts are "
            "interpolated.",
        ],
        notes={"source": source.id, "repeat": source.notes["repeat"]},
        libraries=LIBRARIES,
    )


def task_tables(source: Task, on_fit: Floats, seed: int) -> dict[str, bytes]:
    masks, targets = source.table("cube.csv").text("mask_bits"), effect_targets(source)
    fit_ids, test_ids = (
        source.table(f"{split}_prompts.csv").text("prompt_id") for split in ("fit", "test")
    )
    effects = on_fit.astype(np.float64).round(DECIMALS)
    losses = [abs(effects - target).mean(axis=1) for target in targets]
    figures = np.column_stack([effects.mean(axis=1), effects.std(axis=1), *losses])
    random, first = np.random.default_rng(seed), first_masks(len(masks[0]))
    others = [mask for mask in random.permutation(masks).tolist() if mask not in first]
    # Twice the largest budget, so that even there each seed is handed other masks.
    handed_out = [*first, *others][: 2 * max(source.measurement_budgets)]
    checked = sorted(random.permutation(masks).tolist()[:CHECKED_MASKS])
    edits = load_edits(source)
    return {
        **{name: source.read(name) for name in COPIED if name in source.files},
        data.FIT_CUBE: _by_mask(
            ["mean_effect", "sd_effect", *(f"loss_{target:g}" for target in targets)],
            masks,
            rounded(figures, DECIMALS + 2),
        ),
        data.TEST_CUBE: source.read("cube.csv"),
        data.FIT_PROMPTS: _by_mask(
            fit_ids[: effects.shape[1]],
            handed_out,
            rounded(effects[[masks.index(mask) for mask in handed_out]], DECIMALS),
        ),
        data.TEST_PROMPTS: _by_mask(
            test_ids, [first[0], *edits.masks], [[0.0] * len(test_ids), *edits.prompt_effects]
        ),
        data.CHECKED: write_csv(["mask_bits"], [[mask] for mask in checked]),
    }


def _by_mask(
    columns: Sequence[str], masks: Sequence[str], rows: Sequence[Sequence[float]]
) -> bytes:
    return write_csv(
        ["mask_bits", *columns], [[mask, *row] for mask, row in zip(masks, rows, strict=True)]
    )


def _declarations(task: Task, fit_prompts: int) -> Declarations:
    targets = ", ".join(f"{target:.3g}" for target in effect_targets(task))
    return replace(
        task.declarations,
        information_boundary=(
            "The observer asks for one edit (a mask) at a time. It is told that edit's mean "
            f"effect on {fit_prompts} fit prompts, the spread of that effect, and its loss for "
            "the aim. An observer with access to internals may also use attributions on the fit "
            "prompts. It may not use another search's measurements, or look anything else up in "
            "the tables of all edits."
        ),
        actions=f"Apply any of the {2 ** len(task.settings['heads']):,} masks to every prompt.",
        decision_rule_and_loss=(
            f"For each target effect ({targets}), the observer searches "
            f"{task.settings['searches_per_target']} times, with a new seed each time. After each "
            "search, choose the mask whose predicted effect is nearest, or whose predicted loss "
            "is least. Loss is the mean over test prompts of |effect − target|, averaged over "
            "the searches."
        ),
    )
