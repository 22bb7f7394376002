"""Induction copy: find eight heads that copy what followed a token, and measure every mask."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ...scoring.errors import InputError
from ...scoring.storage.files import Json
from ..ablation import all_masks
from ..config import Count, Distinct, Finite, RunOptions, Seed, parse_config
from ..folder import TaskDraft
from .copy_prompts import (
    SHORTEST,
    Bank,
    Family,
    coverage,
    draw_prompt,
    screen,
    token_banks,
    without_repeat,
)
from .experiment import EffectConfig, Experiment, PromptSet, run_experiment
from .head_search import Reference, find_panel
from .mask_plans import COPY_HEADS, copy_plan
from .stages import Stages
from .tables import DECIMALS, token_text
from .task_draft import TaskText, draft_task

BANKS = ("reference", "discovery", "head_fit", "confirmation", "fit", "test")
MEASUREMENTS = 2**COPY_HEADS // 2


@dataclass(frozen=True, kw_only=True)
class CopyConfig(EffectConfig):
    lengths: Distinct[Count]
    gaps: Distinct[Count]
    bank_tokens: Count
    reference_prompts: Count
    discovery_prompts: Count
    head_fit_prompts: Count
    confirmation_prompts: Count
    fit_prompts: Count
    test_prompts: Count
    collateral_prompts: Count
    oversample: Count
    least_margin: float
    least_coverage: tuple[Finite, Finite, Finite]  # overall, in a family, in a bank's family
    shortlist: Count
    stop_at_failed_gate: bool
    target_fractions: Distinct[Finite]
    token_seed: Seed
    sequence_seed: Seed
    mask_seed: Seed

    @property
    def families(self) -> list[Family]:
        return [Family(length, gap) for length in self.lengths for gap in self.gaps]

    @property
    def counts(self) -> dict[str, int]:
        return {bank: getattr(self, f"{bank}_prompts") for bank in BANKS}

    def __post_init__(self) -> None:
        families = len(self.families)
        for bank, count in (self.counts | {"collateral": self.collateral_prompts}).items():
            if count % families:
                raise ValueError(
                    f"'{bank}_prompts' is {count}; it must be a multiple of {families}"
                )
        if not SHORTEST <= min(self.lengths) <= max(self.lengths) <= self.bank_tokens:
            raise ValueError(f"Each of 'lengths' must be from {SHORTEST} to 'bank_tokens'")
        if not 2 <= min(self.gaps) <= max(self.gaps) < min(self.lengths):
            raise ValueError("Each of 'gaps' must be 2 or more, and below every length")
        if self.budgets[-1] > MEASUREMENTS:
            raise ValueError(f"No budget can be over {MEASUREMENTS}: the other masks are queries")


def run(values: Json, options: RunOptions) -> TaskDraft | None:
    config = parse_config(CopyConfig, values)
    stages = config.load_stages(options)
    tokens = token_banks(stages.model.tokenizer, len(BANKS), config.bank_tokens, config.token_seed)
    banks = {
        name: draw_bank(config, stages, name, vocabulary)
        for name, vocabulary in zip(BANKS, tokens, strict=True)
    }
    covered = coverage(banks)
    failed = [
        f"The share of prompts that the model copies on ({key.replace('_', ' ')}) is {share:.1%}, "
        f"under the protocol's {least:.0%}."
        for (key, share), least in zip(covered.items(), config.least_coverage, strict=True)
        if share < least
    ]
    _check_gates(config, failed)

    every, prompts = stages.engine.heads, {name: bank.prompts for name, bank in banks.items()}
    outputs = stages.each(
        "Reference means",
        prompts["reference"],
        lambda some: stages.engine.head_outputs(some, every),
    )
    reference = Reference(every, prompts["reference"], outputs)
    scores = banks["discovery"].induction_scores
    panel = find_panel(
        stages, reference, scores, prompts["head_fit"], prompts["confirmation"], config.shortlist
    )
    failed += panel.failed_gates
    _check_gates(config, failed)

    ablation, masks = reference.ablation(panel.heads), all_masks(COPY_HEADS)
    random = np.random.default_rng(config.sequence_seed)
    stride = max(1, config.test_prompts // config.collateral_prompts)
    unrelated = [
        without_repeat(prompt, tokens[BANKS.index("test")], random)
        for prompt in prompts["test"][::stride][: config.collateral_prompts]
    ]
    experiment = Experiment(
        labels=[str(head) for head in panel.heads],
        ablation=ablation,
        plan=copy_plan(config.mask_seed),
        reference=prompt_set(banks["reference"]),
        fit=prompt_set(banks["fit"]),
        test=prompt_set(banks["test"]),
        targets=[round(part * panel.effect, DECIMALS) for part in config.target_fractions],
        clean_gradients_only=True,
    )
    measured = replace(
        run_experiment(stages, experiment),
        cube_columns={"collateral_kl": stages.divergences(unrelated, ablation, masks).mean(0)},
    )
    notes = {
        "prompts": config.counts | {"collateral": len(unrelated)},
        "lengths": list(config.lengths),
        "gaps": list(config.gaps),
        "coverage": covered,
        "failed_gates": failed,
        **panel.notes,
    }
    return draft_task(stages, experiment, measured, config.budgets, _text(config, notes))


def draw_bank(config: CopyConfig, stages: Stages, name: str, tokens: list[int]) -> Bank:
    """Draw prompts from the bank's own tokens, and keep those on which the model copies."""
    random = np.random.default_rng([config.sequence_seed, BANKS.index(name)])
    count = config.counts[name]
    drawn = [
        draw_prompt(tokens, family, random)
        for family in config.families
        for _ in range(config.oversample * count // len(config.families))
    ]
    return screen(stages, name, drawn, count, config.least_margin)


def _check_gates(config: CopyConfig, failed: list[str]) -> None:
    if failed and config.stop_at_failed_gate:
        raise InputError(
            f"{config.model} failed the protocol's gates. To measure it all the same, with that "
            "stated on its board, set `stop_at_failed_gate: false`.",
            failed,
        )


def prompt_set(bank: Bank) -> PromptSet:
    """A cluster holds one prompt of each family, so that resampling keeps them balanced."""
    seen: Counter[str] = Counter()
    rows = []
    for prompt, margin in zip(bank.prompts, bank.margins, strict=True):
        rows.append(
            {
                "cluster_id": f"cluster_{seen[prompt.group]:03d}",
                "family": prompt.group,
                "tokens": token_text(prompt.tokens),
                "candidates": token_text(prompt.candidates),
                "clean_margin": round(margin, DECIMALS),
            }
        )
        seen[prompt.group] += 1
    return PromptSet(bank.prompts, rows)


def _text(config: CopyConfig, notes: Json) -> TaskText:
    lengths = " or ".join(map(str, config.lengths))
    match = np.mean([head["control_output_norm"] / head["output_norm"] for head in notes["heads"]])
    return TaskText(
        name=config.name,
        version=config.version,
        title=config.title,
        family="induction_copy",
        summary=(
            "When a token repeats in a random sequence, the model copies the token that followed "
            f"it the first time. Predict how much that copying weakens when some of {COPY_HEADS} "
            "attention heads are switched off, then choose the edit that weakens it by a set "
            "amount."
        ),
        metric="the copied token's logit less the log-mean-exp of two distractors' logits",
        deployment_setting=(
            "An edit is chosen once, from measurements on other tokens, and then applied to every "
            f"prompt of {lengths} random tokens."
        ),
        limits=[
            f"Only prompts on which the unedited model copies are used: "
            f"{notes['coverage']['overall']:.0%} of those drawn.",
            "The margin is among three tokens, not over the whole vocabulary.",
            "The first calibration masks have at most two heads and every query has three or "
            "more, so small budgets test extrapolation, which is hard on the additive fit.",
            "The heads were compared with controls from the same layers, whose outputs are on "
            f"average {match:.0%} as large.",
            *notes["failed_gates"],
        ],
        notes=notes,
        seeds={key: getattr(config, key) for key in ("token_seed", "sequence_seed", "mask_seed")},
        mean_by="family",
    )
