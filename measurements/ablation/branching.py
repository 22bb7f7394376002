"""A layer at which masks part ways: each state that enters it leaves as several.

Switching a head off adds a vector to the stream. Up to the norm's scale, which is one number a
row, the MLP's input projections are linear in the stream. So they run once for each entering
state and each head, and every leaving state is a weighted sum of those few rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .terms import Component, Masks, Site, by_site
from .weights import Block

# On a CPU: few enough rows for the MLP's hidden layer to stay in cache between operations.
CPU_ROWS = 256


@dataclass(frozen=True)
class Fork:
    """The distinct states that leave a site, in the order of their parents."""

    parents: Tensor  # [children]
    switches: Tensor  # [children, this site's components], 0 or 1


def tree_order(components: Sequence[Component], masks: Masks) -> list[int]:
    """The masks' rows, ordered so that those which agree on the earlier sites stand together."""
    columns = [masks[:, place] for places in by_site(components).values() for place in places]
    return list(np.lexsort([np.arange(len(masks)), *reversed(columns)]).tolist())


def plan_forks(components: Sequence[Component], masks: Masks) -> tuple[dict[Site, Fork], Tensor]:
    """A fork for each ablated site, and the final state that each mask ends in."""
    forks = {}
    states = np.zeros(len(masks), dtype=np.int64)
    for site, places in by_site(components).items():
        paths = np.column_stack([states, masks[:, places]])
        order = np.lexsort(paths.T[::-1])
        is_new = np.diff(paths[order], axis=0, prepend=-1).any(axis=1)
        states[order] = is_new.cumsum() - 1
        children = torch.from_numpy(paths[order[is_new]])
        forks[site] = Fork(children[:, 0], children[:, 1:].float())
    return forks, torch.from_numpy(states)


class BranchingLayer:
    """A layer with ablated heads, from their outputs to the MLP's."""

    def __init__(self, block: Block, indices: Sequence[int], head_dim: int) -> None:
        self._block = block
        self._indices = list(indices)
        norm = block.mlp_norm
        writes = block.output.weight.T.unflatten(0, (-1, head_dim))[self._indices].float()
        # Only norms read the stream, so a LayerNorm model's can stay centred.
        self._writes = norm.centre(writes)  # [heads, head_dim, width]
        self._folded = [up(self._writes * norm.gain, biased=False) for up in block.ups]
        shift = torch.zeros_like(norm.gain) if norm.shift is None else norm.shift
        self._constants = [up(shift[None]) for up in block.ups]

    def __call__(
        self, states: Tensor, outputs: Tensor, values: Tensor, fork: Fork
    ) -> tuple[Tensor, Tensor]:
        """From [rows, parents, width] states, the heads' outputs and the [rows, heads, head_dim]
        values that replace them: the stream after attention, and what the MLP adds to it, each
        [rows, children, width]."""
        block, (rows, count, width) = self._block, states.shape
        clean = block.mlp_norm.centre(block.output(outputs.flatten(2)).add_(states)).flatten(0, 1)
        changes = (values[:, None] - outputs[:, :, self._indices]).flatten(0, 1).transpose(0, 1)
        parents = (fork.parents + count * torch.arange(rows)[:, None]).flatten()
        switches = fork.switches.repeat(rows, 1).to(states.device)
        attended, added = states.new_empty(2, len(parents), width)
        step = CPU_ROWS if states.is_cpu else len(parents)
        starts = range(0, len(clean), step)
        edges = torch.searchsorted(parents, torch.tensor([*starts, len(clean)])).tolist()
        for start, low, high in zip(starts, edges, edges[1:], strict=False):
            some = slice(start, start + step)
            local = (parents[low:high] - start).to(states.device)
            pieces = self._children(clean[some], changes[:, some], local, switches[low:high], step)
            for at, (stream, written) in zip(range(low, high, step), pieces, strict=True):
                attended[at : at + len(stream)] = stream
                if written is not None:
                    added[at : at + len(stream)] = written
        if block.parallel:
            added = block.mlp(states).flatten(0, 1)[parents.to(states.device)]
        return attended.view(rows, -1, width), added.view(rows, -1, width)

    def _children(
        self, clean: Tensor, changes: Tensor, parents: Tensor, switches: Tensor, step: int
    ) -> Iterator[tuple[Tensor, Tensor | None]]:
        """`step` children at a time: the stream after attention, and what the MLP adds, unless
        the MLP runs beside attention and so sees no change."""
        block, norm = self._block, self._block.mlp_norm
        stream_table = _table(clean, changes, self._writes, torch.zeros_like(clean[:1]))
        scaled = clean * norm.gain
        tables = [
            _table(up(scaled, biased=False), changes, folded, constant)
            for up, folded, constant in zip(block.ups, self._folded, self._constants, strict=True)
            if not block.parallel
        ]
        rows = parents[:, None] + len(clean) * torch.arange(len(changes) + 2, device=clean.device)
        rows[:, -1] = len(stream_table) - 1
        weights = functional.pad(switches, (1, 1), value=1.0)
        for some_rows, some_weights in zip(rows.split(step), weights.split(step), strict=True):
            stream = _weighted_sums(stream_table, some_rows, some_weights)
            some_weights[:, :-1] *= norm.scale(stream)
            hidden = [_weighted_sums(table, some_rows, some_weights) for table in tables]
            yield stream, block.down(block.activation(*hidden)) if hidden else None


def _table(clean: Tensor, changes: Tensor, maps: Tensor, constant: Tensor) -> Tensor:
    """Rows: each parent as it is; then, head by head, what each parent gains; then a constant."""
    count, width = clean.shape
    table = clean.new_empty((1 + len(changes)) * count + 1, width)
    table[:count], table[-1:] = clean, constant
    torch.bmm(changes, maps, out=table[count:-1].view(-1, count, width))
    return table


def _weighted_sums(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    if table.is_mps:  # embedding_bag reached MPS only in torch 2.9
        return (weights[:, None] @ table[rows])[:, 0]
    return functional.embedding_bag(rows, table, mode="sum", per_sample_weights=weights)
