"""What the engine is asked: prompts, an ablation and masks; and the margin that it measures."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...scoring.errors import InputError, quote
from .components import Component

Floats = NDArray[np.float32]
Masks = NDArray[np.bool_]  # [masks, components]; True switches a component off
POSITIONS = ("last", "all")


@dataclass(frozen=True)
class Prompt:
    """Token IDs, and the next tokens whose logits are wanted, the right one first.

    With no candidates, the whole vocabulary is read. The group picks the means that replace
    outputs. The counterfactual is as many other tokens, whose outputs may replace these.
    """

    tokens: tuple[int, ...]
    candidates: tuple[int, ...] = ()
    group: str = ""
    counterfactual: tuple[int, ...] = ()


@dataclass(frozen=True)
class Ablation:
    """What a mask switches off, where, and what takes its place: zero, unless told otherwise.

    Attributes:
        components: In mask order.
        values: For each prompt group, the components' replacements end to end: one row, or a
            row for each position as `aligned_rows` reads them.
        positions: `last` or `all`.
        counterfactual: Use the outputs on each prompt's counterfactual, position by position.
    """

    components: tuple[Component, ...]
    values: Mapping[str, Floats] | None = None
    positions: str = "last"
    counterfactual: bool = False

    def __post_init__(self) -> None:
        if self.positions not in POSITIONS:
            raise InputError(f"The positions are {quote(self.positions)}. Use last or all.")
        if self.counterfactual and self.values is not None:
            raise InputError("An ablation takes values or counterfactuals, not both.")

    @property
    def work_key(self) -> object:
        """What names it in a run's saved parts. A change here keeps killed runs from resuming."""
        return {
            "heads": [component.work_key for component in self.components],
            "values": self.values,
            "positions": self.positions,
            "counterfactual": self.counterfactual,
        }

    def span(self, prompt: Prompt) -> int:
        """How many of the prompt's last positions a mask can change."""
        if self.positions == "last":
            return 1
        if not self.counterfactual:
            return len(prompt.tokens)
        pairs = enumerate(zip(prompt.tokens, prompt.counterfactual, strict=True))
        return next((len(prompt.tokens) - at for at, (one, other) in pairs if one != other), 1)

    def stored_values(self, prompts: Sequence[Prompt], span: int, size: int) -> Tensor:
        """The zeros or means for the last `span` positions, as [prompts, span, size]."""
        if self.values is None:
            return torch.zeros(len(prompts), span, size)
        if unknown := {prompt.group for prompt in prompts} - set(self.values):
            raise InputError(f"No reference prompt is in the group {quote(min(unknown))}.")
        tables = [self.values[prompt.group].reshape(-1, size) for prompt in prompts]
        rows = [table[aligned_rows(len(table), span)] for table in tables]
        return torch.from_numpy(np.stack(rows)).float()


def aligned_rows(rows: int, length: int) -> NDArray[np.intp]:
    """For each position of a prompt, its row in a table of per-position means.

    The first token has the first row, since models treat it unlike any other. The rest line up
    from the end, and those that the table does not reach take its second row.
    """
    aligned = np.arange(rows - length, rows).clip(min=min(1, rows - 1))
    aligned[0] = 0
    return aligned


def in_groups(
    prompts: Sequence[Prompt],
    key: Callable[[Prompt], int],
    run: Callable[[Sequence[Prompt]], Tensor],
) -> Tensor:
    """Call `run` on the prompts that share a key, shortest first. Rows keep the given order."""
    order = sorted(range(len(prompts)), key=lambda at: (key(prompts[at]), len(prompts[at].tokens)))
    groups = groupby((prompts[at] for at in order), key)
    return torch.cat([run(list(alike)) for _, alike in groups])[torch.tensor(order).argsort()]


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
