"""Indirect-object identification: every mask of a known circuit's output heads."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from ...scoring.effect.head_observers import HEAD_GROUPS, group_of
from ...scoring.errors import quote
from ...scoring.files import Json
from ..ablation import Ablation, Head, Prompt, all_masks
from ..config import RunOptions, parse_config
from ..folder import TaskDraft
from .design import ioi_design
from .ioi_prompts import BANK_SIZE, MOST_PROMPTS, TEMPLATES, Sentence, name_banks, sentences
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

LABEL = re.compile(rf"[{''.join(HEAD_GROUPS)}]:(\d+)\.(\d+)")
# Every mask is measured and published, so each head doubles the run.
MOST_HEADS = 16


@dataclass(frozen=True, kw_only=True)
class IoiConfig(EffectConfig):
    heads: tuple[str, ...]
    reference_prompts: int
    fit_prompts: int
    test_prompts: int
    pools: int
    pool_sizes: tuple[int, ...]
    targets: tuple[float, ...]
    seed: int

    @property
    def counts(self) -> dict[str, int]:
        return {
            "reference": self.reference_prompts,
            "fit": self.fit_prompts,
            "test": self.test_prompts,
        }

    def problems(self) -> list[str]:
        counts = {f"{split}_prompts": count for split, count in self.counts.items()}
        problems = super().problems() + count_problems(counts, TEMPLATES)
        problems += count_problems({"pools": self.pools}) + seed_problems({"seed": self.seed})
        problems += target_problems("targets", self.targets)
        problems += [
            f"The head {quote(label)} must be written group:layer.head, as in P:9.9; the groups "
            f"are {', '.join(HEAD_GROUPS)}."
            for label in self.heads
            if not LABEL.fullmatch(label)
        ]
        if max(counts.values()) > MOST_PROMPTS:
            problems.append(f"A split can have at most {MOST_PROMPTS:,} prompts.")
        if not 2 <= len(self.heads) <= MOST_HEADS:
            problems.append(f"'heads' lists {len(self.heads)}; list 2 to {MOST_HEADS}.")
        if not self.pool_sizes:
            problems.append("'pool_sizes' is empty. List how many heads each edit switches off.")
        return problems


def parse_head(label: str) -> Head:
    return Head(*map(int, label.rpartition(":")[2].split(".")))


def run(values: Json, options: RunOptions) -> TaskDraft | None:
    config = parse_config(IoiConfig, values)
    config.check()
    movers = [group_of(label) == "P" for label in config.heads]
    design = ioi_design(movers, config.budgets[-1], config.pools, config.pool_sizes, config.seed)
    measurer = config.measurer(options)
    texts = {split: sentences(split, count, config.seed) for split, count in config.counts.items()}
    reference, fit, test = (
        [sentence.prompt(measurer.model.tokenizer) for sentence in split]
        for split in texts.values()
    )
    heads = [parse_head(label) for label in config.heads]
    ablation = Ablation.from_outputs(heads, reference, measurer.head_outputs(reference, heads))
    masks, fit_masks = all_masks(len(heads)), [*design.calibration, *design.queries]
    measured = Measured(
        heads=config.heads,
        design=design,
        targets=config.targets,
        fit_masks=fit_masks,
        fit_effects=measurer.effects("fit prompts", fit, ablation, masks[fit_masks]),
        test_effects=measurer.effects("test prompts", test, ablation, masks),
        attributions=measurer.attributions(fit, ablation),
        fit_prompts=_prompt_rows(measurer, "fit prompts", texts["fit"], fit),
        test_prompts=_prompt_rows(measurer, "test prompts", texts["test"], test),
    )
    return draft_task(config, measurer, measured, _account(config, measured))


def _prompt_rows(
    measurer: Measurer, name: str, texts: Sequence[Sentence], prompts: Sequence[Prompt]
) -> list[Json]:
    logits = measurer.clean_logits(name, prompts).tolist()
    return [
        {
            "cluster_id": "+".join(sorted((sentence.indirect_object, sentence.subject))),
            **asdict(sentence),
            "clean_margin": round(right - wrong, DECIMALS),
        }
        for sentence, (right, wrong) in zip(texts, logits, strict=True)
    ]


def _account(config: IoiConfig, measured: Measured) -> Account:
    clean = {}
    for split, rows in (("fit", measured.fit_prompts), ("test", measured.test_prompts)):
        margins = np.array([row["clean_margin"] for row in rows])
        clean[split] = {
            "mean_margin": float(margins.mean()),
            "sd_margin": float(margins.std()),
            "accuracy": float((margins > 0).mean()),
        }
    return Account(
        family="ioi",
        summary=(
            f"The model finishes sentences such as “{measured.fit_prompts[0]['text']} …” with the "
            f"other person's name. Predict what switching off some of {len(config.heads)} "
            "attention heads does to that, then choose an edit of a given size."
        ),
        metric="the logit of the indirect object less that of the subject",
        deployment_setting=(
            "An edit is chosen once, from measurements on other names, and then applied to every "
            f"prompt of {TEMPLATES} sentence templates."
        ),
        limits=[
            f"Fit and test prompts share their {TEMPLATES} templates and differ in their "
            f"{BANK_SIZE} names. Unseen wording is not tested.",
            "One edit serves every prompt, and its effect varies from prompt to prompt, so even "
            "perfect predictions of the mean can lose to doing nothing.",
            "The heads are those of Wang et al. (2022), as the original ObserverBench lists them. "
            "The sentences, names and masks are this project's own.",
        ],
        notes={"clean": clean, "prompts": config.counts, "names": name_banks(config.seed)},
    )
