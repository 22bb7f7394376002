"""What benchmarks/ablation.py times: GPT-2's shipped tasks, with their own prompts and masks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from observerbench.measurements.ablation import Ablation, Engine, Prompt, all_masks, parse_component
from observerbench.measurements.ablation.edits import Masks
from observerbench.measurements.effects.open_task import OpenTask
from observerbench.measurements.models import LoadedModel
from observerbench.scoring import load_task

SWEEP, ALL_POSITIONS = "ioi_8192", "all_positions"
# Each workload's task, and the lengths of the random prompts that go with random weights.
WORKLOADS = {
    SWEEP: ("ioi_gpt2", [16]),
    "ioi_480": ("ioi_gpt2", [16]),
    "copy_256": ("induction_copy_gpt2", [32, 64]),
    ALL_POSITIONS: ("greater_than_gpt2", [12]),
    # Each later token of an answer needs the whole vocabulary, so short prompts gain less.
    "long_answers": ("induction_copy_gpt2", [32, 64]),
    "long_answers_ioi": ("ioi_gpt2", [16]),
}
ANSWER_TOKENS = 4
CHANGED_TOKEN = 7
CIRCUIT = "5.1,5.5,6.9,7.10,8.8,8.11,9.1,mlp8,mlp9,mlp10"


@dataclass(frozen=True)
class Workload:
    prompts: Sequence[Prompt]
    ablation: Ablation
    masks: Masks


def make_workload(name: str, count: int, engine: Engine, model: LoadedModel | None) -> Workload:
    """With no model there is no tokenizer, so the prompts are random tokens."""
    task_name, lengths = WORKLOADS[name]
    if model:
        prompts = OpenTask(load_task(task_name), model, engine).test_prompts
        prompts = [
            replace(prompt, group="") for prompt in prompts[:: len(prompts) // count][:count]
        ]
    else:
        prompts = [_random_prompt(lengths[seed % len(lengths)], seed) for seed in range(count)]
    if name.startswith("long_answers"):
        prompts = list(map(_with_long_answers, prompts))
    if name == ALL_POSITIONS:
        components = tuple(map(parse_component, CIRCUIT.split(",")))
        ablation = Ablation(components, positions="all", counterfactual=True)
        return Workload(prompts, ablation, all_masks(len(components)))
    task = load_task(task_name)
    components = tuple(map(parse_component, task.settings["heads"]))
    masks = all_masks(len(components))
    if name in ("ioi_480", "long_answers_ioi"):
        tables = map(task.table, ("calibration_measurements.csv", "queries.csv"))
        masks = masks[[int(bits[::-1], 2) for table in tables for bits in table.text("mask_bits")]]
    # The values don't affect the speed, so two prompts serve as the reference.
    return Workload(prompts, engine.mean_ablation(prompts[:2], components), masks)


def _with_long_answers(prompt: Prompt) -> Prompt:
    """Each of two candidates goes on with tokens from the prompt."""
    right, wrong = (
        (first, *prompt.tokens[1 + at :][: ANSWER_TOKENS - 1])
        for at, first in enumerate(prompt.candidates[:2])
    )
    return Prompt.with_answers(prompt.tokens, right, wrong)


def _random_prompt(length: int, seed: int) -> Prompt:
    right, wrong, other, *tokens = (
        np.random.default_rng(seed).permutation(50_000)[: length + 3].tolist()
    )
    changed = (*tokens[:CHANGED_TOKEN], other, *tokens[CHANGED_TOKEN + 1 :])
    return Prompt(tuple(tokens), (right, wrong), counterfactual=changed)
