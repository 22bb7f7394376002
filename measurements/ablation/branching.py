"""A layer at which masks part ways: each state that enters it leaves as several."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from .prefix import CPU_ROWS, Prefix
from .weights import Block


@dataclass(frozen=True)
class Fork:
    """The distinct states that leave a hook point, in the order of their parents."""

    parents: Tensor  # [children]
    switches: Tensor  # [children, this point's components], 0 or 1

    def inherited(self, states: Tensor) -> Tensor:
        """[rows, parents, width] to [rows, children, width]."""
        return states.index_select(1, self.parents.to(states.device))

    def inherited_or_replaced(self, outputs: Tensor, values: Tensor) -> Tensor:
        """The same for one component's outputs, with its [rows, 1, width] values if it is off."""
        chosen = self.parents.masked_fill(self.switches[:, 0].bool(), outputs.shape[1])
        return torch.cat([outputs, values], 1).index_select(1, chosen.to(outputs.device))


class LayerPass:
    """States on their way through one layer, of which the last `asked` positions are wanted.

    After attention, positions are independent, so they join the prompts' axis as rows.
    """

    def __init__(
        self, prefix: Prefix, layer: int, block: Block, states: Tensor, asked: int
    ) -> None:
        self._attend = partial(prefix.attend, layer, block, asked=asked)
        self._block = block
        self._states = states  # [prompts, span, states, width]
        self._asked = asked
        # After the layer's last step, only the sum of its two outputs matters.
        self.on_last_step = False
        self._forks: list[Fork] = []
        self._outputs: tuple[Tensor, Tensor] | None = None

    def branch(self, step: "Step", values: Tensor, fork: Fork, is_last: bool) -> None:
        self.on_last_step = is_last
        self._outputs = step(self, values[:, -self._asked :].flatten(0, 1), fork)
        self._forks.append(fork)

    def entering(self) -> Tensor:
        """The stream before the layer, as [rows, states, width]."""
        states = self._states[:, -self._asked :].flatten(0, 1)
        for fork in self._forks:
            states = fork.inherited(states)
        return states

    def head_outputs(self) -> Tensor:
        """[rows, states, heads, head_dim], before any fork."""
        return self._attend(self._states).flatten(0, 1)

    def outputs(self) -> tuple[Tensor, Tensor]:
        """The stream after attention, and what the MLP adds to it, each [rows, states, width]."""
        if self._outputs is None:
            block, entering = self._block, self.entering()
            attended = block.output(self.head_outputs().flatten(2)).add_(entering)
            self._outputs = attended, block.mlp(entering if block.parallel else attended)
        return self._outputs


# From a pass, the [rows, components, size] replacement values and a fork, to the children's
# `LayerPass.outputs`.
Step = Callable[[LayerPass, Tensor, Fork], tuple[Tensor, Tensor]]


class HeadsStep:
    """A layer's ablated heads, from their outputs to the MLP's. It is the layer's first step.

    Switching a head off adds a vector to the stream. Up to the norm's scale, which is one number a
    row, the MLP's input projections are linear in the stream. So they run once for each entering
    state and each head, and every leaving state is a weighted sum of those few rows.
    """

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

    def __call__(self, layer: LayerPass, values: Tensor, fork: Fork) -> tuple[Tensor, Tensor]:
        states, outputs = layer.entering(), layer.head_outputs()
        block, (rows, count, width) = self._block, states.shape
        clean = block.mlp_norm.centre(block.output(outputs.flatten(2)).add_(states)).flatten(0, 1)
        changes = (values[:, None] - outputs[:, :, self._indices]).flatten(0, 1).transpose(0, 1)
        parents = (fork.parents + count * torch.arange(rows)[:, None]).flatten()
        switches = fork.switches.repeat(rows, 1).to(states.device)
        attended = states.new_empty(len(parents), width)
        # A second large buffer costs more in fresh pages than adding each piece at once does.
        apart = not (layer.on_last_step or block.parallel)
        added = torch.empty_like(attended) if apart else states.new_zeros(rows, width)
        step = CPU_ROWS if states.is_cpu else len(parents)
        starts = range(0, len(clean), step)
        edges = torch.searchsorted(parents, torch.tensor([*starts, len(clean)])).tolist()
        for start, low, high in zip(starts, edges, edges[1:], strict=False):
            some = slice(start, start + step)
            local = (parents[low:high] - start).to(states.device)
            pieces = self._children(clean[some], changes[:, some], local, switches[low:high], step)
            for at, (stream, written) in zip(range(low, high, step), pieces, strict=True):
                place = slice(at, at + len(stream))
                if written is None:
                    attended[place] = stream
                elif apart:
                    attended[place], added[place] = stream, written
                else:
                    torch.add(stream, written, out=attended[place])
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
