"""What an ablation is made of: heads, prompts, replacement values, masks and the metric."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...scoring.errors import InputError, quote

Floats = NDArray[np.float32]
Masks = NDArray[np.bool_]  # [masks, heads]; True switches a head off


@dataclass(frozen=True, order=True)
class Head:
    layer: int
    index: int

    def __str__(self) -> str:
        return f"{self.layer}.{self.index}"


@dataclass(frozen=True)
class Prompt:
    """Token IDs, and the next tokens whose logits are wanted, the right one first.

    With no candidates, the whole vocabulary is read. The group picks the replacement values.
    """

    tokens: tuple[int, ...]
    candidates: tuple[int, ...] = ()
    group: str = ""


@dataclass(frozen=True)
class Ablation:
    """Heads in mask order, and for each prompt group the [heads, head_dim] values that replace
    their outputs. With no values, outputs are replaced by zero."""

    heads: tuple[Head, ...]
    values: Mapping[str, Floats] | None = None

    @classmethod
    def from_outputs(
        cls, heads: Sequence[Head], reference: Sequence[Prompt], outputs: Floats
    ) -> "Ablation":
        """Mean ablation, from the heads' [prompts, heads, head_dim] outputs on the reference."""
        groups = np.array([prompt.group for prompt in reference])
        means = {str(group): outputs[groups == group].mean(axis=0) for group in np.unique(groups)}
        return cls(tuple(heads), means)

    def replacements(self, prompts: Sequence[Prompt], head_dim: int) -> Tensor:
        """[prompts, heads, head_dim]"""
        if self.values is None:
            return torch.zeros(len(prompts), len(self.heads), head_dim)
        if unknown := {prompt.group for prompt in prompts} - set(self.values):
            raise InputError(f"No reference prompt is in the group {quote(min(unknown))}.")
        return torch.from_numpy(np.stack([self.values[prompt.group] for prompt in prompts])).float()


def by_layer(heads: Sequence[Head]) -> dict[int, list[int]]:
    """Each layer's places in the mask, earliest layer first."""
    layers = sorted({head.layer for head in heads})
    return {
        layer: [place for place, head in enumerate(heads) if head.layer == layer]
        for layer in layers
    }


def all_masks(heads: int) -> Masks:
    """Every mask. Row n is n in binary, with the first head as its least significant bit."""
    return np.asarray(np.arange(2**heads)[:, None] >> np.arange(heads) & 1, dtype=np.bool_)


def margin(logits: Tensor) -> Tensor:
    """The first candidate's logit less the log-mean-exp of the others: for two, the difference."""
    others = logits[..., 1:]
    return logits[..., 0] - others.logsumexp(-1) + math.log(others.shape[-1])
