"""What an ablation is made of: components, prompts, replacement values, masks and the metric."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...scoring.errors import InputError, quote

Floats = NDArray[np.float32]
Masks = NDArray[np.bool_]  # [masks, components]; True switches a component off
POSITIONS = ("last", "all")
# A label may start with a group's letter, as in P:9.9.
LABEL = re.compile(r"(?:[A-Z]:)?(?:(\d{1,4})\.(\d{1,4})|mlp(\d{1,4}))", re.IGNORECASE)


@dataclass(frozen=True, order=True)
class Head:
    """An attention head. Its output is what it hands to the layer's output projection."""

    layer: int
    index: int

    def __str__(self) -> str:
        return f"{self.layer}.{self.index}"


@dataclass(frozen=True, order=True)
class Mlp:
    """A layer's whole MLP. Its output is as wide as the residual stream."""

    layer: int
    index: ClassVar[int] = 0

    def __str__(self) -> str:
        return f"mlp{self.layer}"


Component = Head | Mlp


class Site(NamedTuple):
    """Where outputs are replaced: a layer's heads, or its MLP. Sites sort in the order they run."""

    layer: int
    is_mlp: bool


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
        heads: The heads and MLPs, in mask order.
        values: For each prompt group, the components' replacements end to end: one row, or a
            row for each position as `aligned_rows` reads them.
        positions: `last` or `all`.
        counterfactual: Use the outputs on each prompt's counterfactual, position by position.
    """

    heads: tuple[Component, ...]
    values: Mapping[str, Floats] | None = None
    positions: str = "last"
    counterfactual: bool = False

    def __post_init__(self) -> None:
        if self.positions not in POSITIONS:
            raise InputError(f"The positions are {quote(self.positions)}. Use last or all.")
        if self.counterfactual and self.values is not None:
            raise InputError("An ablation takes values or counterfactuals, not both.")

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


def parse_component(label: str) -> Component:
    """The head or MLP that a label names.

    Args:
        label: `layer.head`, or `mlp` and a layer. Both count from 0.

    Returns:
        A `Head` or an `Mlp`.

    Example:
        >>> parse_component("9.6"), parse_component("mlp8")
        (Head(layer=9, index=6), Mlp(layer=8))
    """
    if not (found := LABEL.fullmatch(label.strip())):
        raise InputError(f"{quote(label)} is not a component. Write a head as 9.6, an MLP as mlp8.")
    return Mlp(int(found[3])) if found[3] else Head(int(found[1]), int(found[2]))


def aligned_rows(rows: int, length: int) -> NDArray[np.intp]:
    """For each position of a prompt, its row in a table of per-position means.

    The first token has the first row, since models treat it unlike any other. The rest line up
    from the end, and those that the table does not reach take its second row.
    """
    aligned = np.arange(rows - length, rows).clip(min=min(1, rows - 1))
    aligned[0] = 0
    return aligned


def by_site(components: Sequence[Component]) -> dict[Site, list[int]]:
    """Each site's places in the mask, earliest site first."""
    sites = [Site(component.layer, isinstance(component, Mlp)) for component in components]
    return {
        site: [place for place, other in enumerate(sites) if other == site]
        for site in sorted(set(sites))
    }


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
