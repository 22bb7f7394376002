"""Indirect-object identification: every mask of a known circuit's output heads."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ...scoring.effect.head_observers import HEAD_GROUPS, group_of
from ...scoring.storage.files import Json
from ..ablation import parse_component
from ..config import Count, Distinct, Finite, RunOptions, Seed, parse_config
from ..folder import TaskDraft
from .experiment import (
    EffectConfig,
    Experiment,
    PromptSet,
    clean_figures,
    run_experiment,
    with_margins,
)
from .ioi_prompts import BANK_SIZE, MOST_PROMPTS, TEMPLATES, Sentence, name_banks, sentences
from .mask_plans import ioi_plan
from .task_draft import TaskText, draft_task

# Every mask is measured and published, so each head doubles the run.
MOST_HEADS = 16


def _grouped(label: str) -> str:
    if not re.fullmatch(rf"[{''.join(HEAD_GROUPS)}]:\d+\.\d+", label):
        groups = ", ".join(HEAD_GROUPS)
        raise ValueError(f"write group:layer.head, as in P:9.9; the groups are {groups}")
    return label


Label = Annotated[str, AfterValidator(_grouped)]
PromptCount = Annotated[Count, Field(multiple_of=TEMPLATES, le=MOST_PROMPTS)]


@dataclass(frozen=True, kw_only=True)
class IoiConfig(EffectConfig):
    heads: Annotated[tuple[Label, ...], Field(min_length=2, max_length=MOST_HEADS)]
    reference_prompts: PromptCount
    fit_prompts: PromptCount
    test_prompts: PromptCount
    pools: Count
    pool_sizes: Annotated[tuple[Count, ...], Field(min_length=1)]
    targets: Distinct[Finite]
    seed: Seed


def run(values: Json, options: RunOptions) -> TaskDraft | None:
    config = parse_config(IoiConfig, values)
    movers = [group_of(label) == "P" for label in config.heads]
    plan = ioi_plan(movers, config.budgets[-1], config.pools, config.pool_sizes, config.seed)
    stages = config.load_stages(options)
    counts = {split: values[f"{split}_prompts"] for split in ("reference", "fit", "test")}
    reference, fit, test = (
        prompt_set(sentences(split, count, config.seed), stages.model.tokenizer)
        for split, count in counts.items()
    )
    heads = [parse_component(label) for label in config.heads]
    experiment = Experiment(
        labels=config.heads,
        ablation=stages.mean_ablation(reference.prompts, heads, "last"),
        plan=plan,
        reference=reference,
        fit=with_margins(stages, "fit prompts", fit),
        test=with_margins(stages, "test prompts", test),
        targets=config.targets,
        clean_gradients_only=True,
    )
    measured = run_experiment(stages, experiment)
    text = _text(config, experiment, counts)
    return draft_task(stages, experiment, measured, config.budgets, text)


def prompt_set(made: Sequence[Sentence], tokenizer: Any) -> PromptSet:
    """A cluster holds the sentences that have the same two names."""
    rows = [
        {"cluster_id": "+".join(sorted((one.indirect_object, one.subject))), **asdict(one)}
        for one in made
    ]
    return PromptSet([one.prompt(tokenizer) for one in made], rows)


def _text(config: IoiConfig, experiment: Experiment, counts: Json) -> TaskText:
    clean = {"fit": clean_figures(experiment.fit), "test": clean_figures(experiment.test)}
    return TaskText(
        name=config.name,
        version=config.version,
        title=config.title,
        family="ioi",
        summary=(
            f"The model finishes sentences such as “{experiment.fit.rows[0]['text']} …” with the "
            "other person's name. Predict how much that preference falls when some of "
            f"{len(config.heads)} attention heads are switched off, then choose the edit that "
            "lowers it by a set amount."
        ),
        metric="the right name's logit minus the wrong name's",
        deployment_setting=(
            "An edit is chosen once, from measurements on other names, and then applied to every "
            f"prompt of {TEMPLATES} sentence templates."
        ),
        limits=[
            f"The fit prompts and the test prompts use the same {TEMPLATES} templates, but "
            f"different sets of {BANK_SIZE} names. New wording is not tested.",
            "One edit serves every prompt, and its effect varies from prompt to prompt, so even "
            "perfect predictions of the mean can lose to doing nothing.",
            "The heads are those of Wang et al. (2022), as the original ObserverBench lists them. "
            "The sentences, names and masks are this project's own.",
        ],
        notes={"clean": clean, "prompts": counts, "names": name_banks(config.seed)},
        seeds={"seed": config.seed},
        mean_by="template",
    )
