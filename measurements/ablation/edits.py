"""What the engine is asked: an ablation and masks; and the margin that it measures."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...scoring.errors import InputError, quote
from .components import Component
from .prompts import Prompt, aligned_rows

Floats = NDArray[np.float32]
Masks = NDArray[np.bool_]  # [masks, components]; True switches a component off
POSITIONS = ("last", "all")


@dataclass(frozen=True)
class Ablation:
    """What a mask switches off, where, and what takes its place: zero, unless told otherwise.

    Attributes:
        components: In mask order.
        values: For each prompt group, the components' replacements end to end: one row, or a
            row for each position as `aligned_rows` reads them.
        positions: `last`, which is each position that predicts a token of the answer, or `all`.
        counterfactual: Use the outputs on each prompt's counterfactual, position by position.
        answer_values: For each group, one row of replacements for the positions inside long
            answers. Without it they take the last row of `values`.
    """

    components: tuple[Component, ...]
    values: Mapping[str, Floats] | None = None
    positions: str = "last"
    counterfactual: bool = False
    answer_values: Mapping[str, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.positions not in POSITIONS:
            raise InputError(f"The positions are {quote(self.positions)}. Use last or all.")
        if self.counterfactual and self.values is not None:
            raise InputError("An ablation takes values or counterfactuals, not both.")

    @property
    def work_key(self) -> object:
        """What names it in a run's saved parts. Labels, unlike fields, tell kinds apart."""
        return vars(self) | {"components": list(map(str, self.components))}

    def span(self, prompt: Prompt) -> int:
        """How many of the prompt's last positions a mask can change."""
        if self.positions == "last":
            return 1 + prompt.inside_answer
        return len(prompt.tokens) - (prompt.shared_start if self.counterfactual else 0)

    def shape(self, prompt: Prompt) -> tuple[int, ...]:
        """Prompts of one shape can share a batch."""
        return self.span(prompt), prompt.scored, len(prompt.steps)

    def stored_values(self, prompt: Prompt, size: int) -> Tensor:
        """The zeros or means for the positions that a mask can change, as [span, size]."""
        span, inside = self.span(prompt), prompt.inside_answer
        if self.values is None:
            return torch.zeros(span, size)
        if prompt.group not in self.values:
            raise InputError(f"No reference prompt is in the group {quote(prompt.group)}.")
        table = self.values[prompt.group].reshape(-1, size)
        later = np.tile(self.answer_values.get(prompt.group, table[-1]), (inside, 1))
        rows = np.vstack([table[aligned_rows(len(table), span - inside)], later])
        return torch.from_numpy(rows).float()


def all_masks(heads: int) -> Masks:
    """Every way to switch off some of this many components.

    Args:
        heads: How many heads and MLPs there are.

    Returns:
        [masks, components]. Row n is n in binary, the first component its least significant bit.

    Example:
        >>> all_masks(2).astype(int).tolist()
        [[0, 0], [1, 0], [0, 1], [1, 1]]
    """
    return np.asarray(np.arange(2**heads)[:, None] >> np.arange(heads) & 1, dtype=np.bool_)


def from_bits(masks: Iterable[str]) -> Masks:
    """Masks as tables write them, with the first component leftmost."""
    return np.array([[bit == "1" for bit in mask] for mask in masks])


def margin(logits: Tensor) -> Tensor:
    """The first candidate's logit less the log-mean-exp of the others: for two, the difference.

    Args:
        logits: With the candidates on the last axis.

    Returns:
        The margins, without that axis.

    Example:
        >>> margin(torch.tensor([3.0, 1.0]))
        tensor(2.)
    """
    others = logits[..., 1:]
    return logits[..., 0] - others.logsumexp(-1) + math.log(others.shape[-1])
