"""Induction copy: find eight heads that copy what followed a token, and measure every mask."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...scoring.errors import InputError
from ...scoring.files import Json
from ..ablation import all_masks
from ..config import RunOptions, parse_config
from ..folder import TaskDraft
from .copy_banks import Bank, coverage, screen
from .copy_prompts import SHORTEST, Family, draw_prompt, token_banks, without_repeat
from .design import COPY_HEADS, copy_design
from .head_search import Reference, find_panel
from .measurer import Measurer
from .protocol import (
    Account,
    EffectConfig,
    count_problems,
    draft_task,
    seed_problems,
    target_problems,
)
from .tables import DECIMALS, Measured

BANKS = ("reference", "discovery", "head_fit", "confirmation", "fit", "test")
MEASUREMENTS = 2**COPY_HEADS // 2


@dataclass(frozen=True, kw_only=True)
class CopyConfig(EffectConfig):
    lengths: tuple[int, ...]
    gaps: tuple[int, ...]
    bank_tokens: int
    reference_prompts: int
    discovery_prompts: int
    head_fit_prompts: int
    confirmation_prompts: int
    fit_prompts: int
    test_prompts: int
    collateral_prompts: int
    oversample: int
    least_margin: float
    least_coverage: tuple[float, ...]
    shortlist: int
    stop_at_failed_gate: bool
    target_fractions: tuple[float, ...]
    token_seed: int
    sequence_seed: int
    mask_seed: int

    @property
    def families(self) -> list[Family]:
        return [Family(length, gap) for length in self.lengths for gap in self.gaps]

    @property
    def counts(self) -> dict[str, int]:
        return {bank: getattr(self, f"{bank}_prompts") for bank in BANKS}

    def problems(self) -> list[str]:
        problems = super().problems() + target_problems("target_fractions", self.target_fractions)
        families = self.families
        if not families or len(set(families)) < len(families):
            return [*problems, "'lengths' and 'gaps' must each list numbers, none of them twice."]
        counts = {f"{bank}_prompts": count for bank, count in self.counts.items()}
        problems += count_problems(
            counts | {"collateral_prompts": self.collateral_prompts}, len(families)
        )
        problems += count_problems({"oversample": self.oversample, "shortlist": self.shortlist})
        seeds = ("token_seed", "sequence_seed", "mask_seed")
        problems += seed_problems({key: getattr(self, key) for key in seeds})
        if not SHORTEST <= min(self.lengths) <= max(self.lengths) <= self.bank_tokens:
            problems.append(f"Each of 'lengths' must be from {SHORTEST} to 'bank_tokens'.")
        if not 2 <= min(self.gaps) <= max(self.gaps) < min(self.lengths):
            problems.append("Each of 'gaps' must be 2 or more, and below every length.")
        if len(self.least_coverage) != 3:
            problems.append(
                "'least_coverage' needs three shares: overall, a family, a bank's family."
            )
        if max(self.budgets, default=0) > MEASUREMENTS:
            problems.append(
                f"No budget can be over {MEASUREMENTS}: the other masks are the queries."
            )
        return problems


def run(values: Json, options: RunOptions) -> TaskDraft | None:
    config = parse_config(CopyConfig, values)
    config.check()
    measurer = config.measurer(options)
    tokens = token_banks(
        measurer.model.tokenizer, len(BANKS), config.bank_tokens, config.token_seed
    )
    banks = {
        name: _bank(config, measurer, name, vocabulary)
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

    every, prompts = measurer.engine.heads, {name: bank.prompts for name, bank in banks.items()}
    reference = Reference(
        every, prompts["reference"], measurer.head_outputs(prompts["reference"], every)
    )
    scores = banks["discovery"].induction_scores
    panel = find_panel(
        measurer, reference, scores, prompts["head_fit"], prompts["confirmation"], config.shortlist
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
    measured = Measured(
        heads=[str(head) for head in panel.heads],
        design=copy_design(config.mask_seed),
        targets=[round(part * panel.effect, DECIMALS) for part in config.target_fractions],
        fit_masks=range(len(masks)),
        fit_effects=measurer.effects("fit prompts", prompts["fit"], ablation, masks),
        test_effects=measurer.effects("test prompts", prompts["test"], ablation, masks),
        attributions=measurer.attributions(prompts["fit"], ablation),
        fit_prompts=_prompt_rows(banks["fit"]),
        test_prompts=_prompt_rows(banks["test"]),
        cube_columns={"collateral_kl": measurer.divergences(unrelated, ablation, masks).mean(0)},
    )
    notes = {
        "prompts": config.counts | {"collateral": len(unrelated)},
        "lengths": list(config.lengths),
        "gaps": list(config.gaps),
        "coverage": covered,
        "failed_gates": failed,
        **panel.notes,
    }
    return draft_task(config, measurer, measured, _account(config, notes))


def _bank(config: CopyConfig, measurer: Measurer, name: str, tokens: list[int]) -> Bank:
    random = np.random.default_rng([config.sequence_seed, BANKS.index(name)])
    count = config.counts[name]
    drawn = [
        draw_prompt(tokens, family, random)
        for family in config.families
        for _ in range(config.oversample * count // len(config.families))
    ]
    return screen(measurer, name, drawn, count, config.least_margin)


def _check_gates(config: CopyConfig, failed: list[str]) -> None:
    if failed and config.stop_at_failed_gate:
        raise InputError(
            f"{config.model} failed the protocol's gates. To measure it all the same, with that "
            "stated on its board, set `stop_at_failed_gate: false`.",
            failed,
        )


def _prompt_rows(bank: Bank) -> list[Json]:
    """A cluster holds one prompt of each family, so that resampling keeps them balanced."""
    seen: Counter[str] = Counter()
    rows = []
    for prompt, margin in zip(bank.prompts, bank.margins, strict=True):
        rows.append(
            {
                "cluster_id": f"cluster_{seen[prompt.group]:03d}",
                "family": prompt.group,
                "tokens": " ".join(map(str, prompt.tokens)),
                "candidates": " ".join(map(str, prompt.candidates)),
                "clean_margin": round(margin, DECIMALS),
            }
        )
        seen[prompt.group] += 1
    return rows


def _account(config: CopyConfig, notes: Json) -> Account:
    lengths = " or ".join(map(str, config.lengths))
    match = np.mean([head["control_output_norm"] / head["output_norm"] for head in notes["heads"]])
    return Account(
        family="induction_copy",
        summary=(
            "Shown random tokens and then one of them again, the model predicts the token that "
            f"followed it before. Predict what switching off some of {COPY_HEADS} induction heads "
            "does to that, then choose an edit of a given size."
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
    )
