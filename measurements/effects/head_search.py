"""Finding the heads that copy, and confirming them against matched controls on fresh prompts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...scoring.errors import InputError
from ...scoring.storage.files import Json
from ..ablation import Ablation, Head, Prompt
from ..ablation.edits import Floats
from .mask_plans import COPY_HEADS
from .stages import Stages

MOST_PER_LAYER = 2
DRAWS = 5000


@dataclass(frozen=True)
class Reference:
    """Every head's output on the reference prompts."""

    heads: Sequence[Head]
    prompts: Sequence[Prompt]
    outputs: Floats  # [prompts, heads, head_dim]

    def ablation(self, heads: Sequence[Head]) -> Ablation:
        places = [self.heads.index(head) for head in heads]
        groups = np.array([prompt.group for prompt in self.prompts])
        means = {
            group: self.outputs[groups == group][:, places].mean(0) for group in groups.tolist()
        }
        return Ablation(tuple(heads), means)

    def norm(self, head: Head) -> float:
        return float(np.linalg.norm(self.outputs[:, self.heads.index(head)], axis=-1).mean())


@dataclass(frozen=True)
class HeadPanel:
    heads: tuple[Head, ...]
    controls: tuple[Head, ...]
    effect: float  # of the whole panel, on the confirmation prompts
    failed_gates: tuple[str, ...]
    notes: Json


def find_panel(
    stages: Stages,
    reference: Reference,
    scores: dict[Head, float],
    head_fit: Sequence[Prompt],
    confirmation: Sequence[Prompt],
    shortlist: int,
) -> HeadPanel:
    """Ablate the best-scoring heads one at a time, and keep those whose effect is surest."""
    tried = sorted(scores, key=lambda head: -scores[head])[:shortlist]
    singles = np.eye(len(tried), dtype=np.bool_)
    effects = stages.effects("single heads", head_fit, reference.ablation(tried), singles)
    found = {head: _estimate(column) for head, column in zip(tried, effects.T, strict=True)}
    heads = choose_heads({head: estimate["interval"][0] for head, estimate in found.items()})
    controls: list[Head] = []
    for head in heads:
        controls.append(_control(stages, reference, scores, head, taken=[*heads, *controls]))

    both = (*heads, *controls)
    halves = np.eye(2, dtype=np.bool_).repeat(len(heads), axis=1)
    confirmed = {}
    for kind, ablation in (("mean", reference.ablation(both)), ("zero", Ablation(both))):
        panel, matched = stages.effects(f"{kind} ablation", confirmation, ablation, halves).T
        parts = {"panel": panel, "controls": matched, "difference": panel - matched}
        confirmed[f"{kind}_ablation"] = {name: _estimate(part) for name, part in parts.items()}

    failed = [
        f"Head {head} was kept, though its own effect is not surely above zero."
        for head in heads
        if found[head]["interval"][0] <= 0
    ]
    if confirmed["mean_ablation"]["difference"]["interval"][0] <= 0:
        failed.append("The heads did not surely beat their matched controls.")
    described = [
        {
            "head": str(head),
            "induction_score": scores[head],
            "effect": found[head],
            "output_norm": reference.norm(head),
            "control": str(control),
            "control_induction_score": scores[control],
            "control_output_norm": reference.norm(control),
        }
        for head, control in zip(heads, controls, strict=True)
    ]
    effect = confirmed["mean_ablation"]["panel"]["mean"]
    notes = {"heads": described, "confirmation": confirmed}
    return HeadPanel(heads, tuple(controls), effect, tuple(failed), notes)


def choose_heads(lower_bounds: dict[Head, float]) -> tuple[Head, ...]:
    kept: list[Head] = []
    layers: Counter[int] = Counter()
    for head in sorted(lower_bounds, key=lambda head: -lower_bounds[head]):
        layers[head.layer] += 1
        if layers[head.layer] <= MOST_PER_LAYER:
            kept.append(head)
    if len(kept) < COPY_HEADS:
        raise InputError(
            f"The shortlist gives {len(kept)} heads at {MOST_PER_LAYER} a layer; the task needs "
            f"{COPY_HEADS}. Raise `shortlist`, or use a model with more layers."
        )
    return tuple(kept[:COPY_HEADS])


def _control(
    stages: Stages,
    reference: Reference,
    scores: dict[Head, float],
    head: Head,
    taken: Sequence[Head],
) -> Head:
    """Of the half of the layer's free heads that attend least to the answer, the nearest in output
    norm; one that shares the head's keys and values if there is one."""
    free = [other for other in scores if other.layer == head.layer and other not in taken]
    if not free:
        raise InputError(f"Layer {head.layer} has too few heads to give {head} a control.")
    low = sorted(free, key=scores.__getitem__)[: (len(free) + 1) // 2]
    group = stages.engine.key_value_group
    related = [other for other in low if group(other) == group(head)]
    return min(related or low, key=lambda other: abs(reference.norm(other) - reference.norm(head)))


def _estimate(effects: Floats) -> Json:
    """The mean, and its 95% bootstrap interval over prompts."""
    values = effects.astype(np.float64)
    means = np.random.default_rng(0).choice(values, (DRAWS, len(values))).mean(axis=1)
    return {"mean": float(values.mean()), "interval": np.quantile(means, [0.025, 0.975]).tolist()}
