"""The copy task's six banks of prompts, kept only where the unedited model does copy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch
from numpy.typing import NDArray

from ...scoring.errors import InputError
from ..ablation import Head, Prompt, margin
from ..ablation.edits import Floats
from .copy_prompts import DISTRACTORS, candidate_positions
from .measurer import Measurer


@dataclass(frozen=True)
class Bank:
    prompts: list[Prompt]  # family by family, as many of each
    margins: list[float]
    coverage: dict[str, float]  # each family's share of eligible prompts, among all drawn
    induction_scores: dict[Head, float]  # the discovery bank's only


def screen(
    measurer: Measurer, name: str, drawn: Sequence[Prompt], count: int, least_margin: float
) -> Bank:
    """The first eligible prompts of each family. Only clean runs decide."""
    logits = measurer.each(f"Clean run, {name} prompts", drawn, measurer.engine.clean_logits)
    eligible = _eligible(logits, least_margin)
    if name == "discovery":
        looks = measurer.each("Attention", drawn, lambda some: _look(measurer, some))
        eligible &= _eligible(looks[:, : 1 + DISTRACTORS], least_margin)
    groups = np.array([prompt.group for prompt in drawn])
    families = list(dict.fromkeys(groups.tolist()))
    each, kept = count // len(families), np.zeros_like(eligible)
    for family in families:
        passed = np.flatnonzero(eligible & (groups == family))
        if len(passed) < each:
            raise InputError(
                f"{measurer.model.record.name} copies on {len(passed)} of the "
                f"{(groups == family).sum()} {name} prompts of {family}, and {each} are needed. "
                "Raise `oversample`, or lower `least_margin`."
            )
        kept[passed[:each]] = True
    scores = {}
    if name == "discovery":
        means = looks[kept, 1 + DISTRACTORS :].mean(axis=0).tolist()
        scores = dict(zip(measurer.engine.heads, means, strict=True))
    return Bank(
        prompts=list(compress(drawn, kept)),
        margins=margin(torch.from_numpy(logits[kept])).tolist(),
        coverage={family: float(eligible[groups == family].mean()) for family in families},
        induction_scores=scores,
    )


def coverage(banks: Mapping[str, Bank]) -> dict[str, float]:
    """The eligible share: overall, in the worst family, and in the worst family of any bank."""
    shares = np.array([list(bank.coverage.values()) for bank in banks.values()])
    families = np.average(shares, axis=0, weights=[len(bank.prompts) for bank in banks.values()])
    return {
        "overall": float(families.mean()),
        "worst_family": float(families.min()),
        "worst_bank_family": float(shares.min()),
    }


def _eligible(logits: Floats, least_margin: float) -> NDArray[np.bool_]:
    margins = margin(torch.from_numpy(logits)).numpy()
    return np.asarray((logits.argmax(axis=1) == 0) & (margins >= least_margin))


def _look(measurer: Measurer, prompts: Sequence[Prompt]) -> torch.Tensor:
    """A row a prompt: the candidates' logits, then each head's induction score, which is its
    attention to the answer less its mean attention to the distractors."""
    logits, weights = measurer.engine.attention(prompts)
    positions = torch.tensor([candidate_positions(prompt) for prompt in prompts])
    paid = weights.take_along_dim(positions[:, None], dim=-1)  # [prompts, heads, candidates]
    return torch.cat([logits, paid[..., 0] - paid[..., 1:].mean(-1)], 1)
