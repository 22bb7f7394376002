"""The cached path: each prompt runs once, then only the positions that masks can change, once for
each distinct way in which the masks have changed them so far."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from ..models import memory_advice
from ..work import Batcher
from .branching import CPU_ROWS, BranchingLayer, Fork, plan_forks, tree_order
from .hooks import Values
from .memory import rows_that_fit
from .prefix import Prefix, run_prefix
from .terms import Ablation, Component, Masks, Prompt, Site, by_site, in_groups
from .weights import Block, Decoder

Forks = dict[Site, Fork]


class CachedPath:
    def __init__(
        self, decoder: Decoder, replacements: Callable[[Sequence[Prompt], Ablation, int], Values]
    ) -> None:
        self._decoder = decoder
        self._replacements = replacements
        self._device = decoder.norm.gain.device
        self._components: tuple[Component, ...] = ()
        self._branching: dict[int, BranchingLayer] = {}
        self._batchers: dict[tuple[str, int], Batcher] = {}
        block = decoder.blocks[0]
        width, hidden = block.down.weight.shape
        cached = 2 * len(decoder.blocks) * len(block.key.weight)
        self._rows = {
            "prompts": rows_that_fit(self._device, 4 * (cached + 8 * width + 4 * hidden), 512),
            "states": rows_that_fit(self._device, 4 * (16 * width + 8 * hidden), 8192),
        }

    @torch.no_grad()
    def logits(self, prompts: Sequence[Prompt], ablation: Ablation, masks: Masks) -> Tensor:
        """[prompts, masks, candidates]"""
        self._prepare(ablation.heads)
        order = tree_order(ablation.heads, masks)

        def run_alike(alike: Sequence[Prompt]) -> Tensor:
            def run_masks(rows: Sequence[int]) -> Tensor:
                forks, endings = plan_forks(ablation.heads, masks[rows])
                batcher = self._batcher("prompts", len(alike[-1].tokens))
                return torch.cat(batcher.map(alike, partial(self._run, ablation, forks)))[
                    :, endings
                ]

            states = self._batcher("states", ablation.span(alike[0]))
            return torch.cat(states.map(order, run_masks), 1)

        return in_groups(prompts, ablation.span, run_alike)[:, torch.tensor(order).argsort()]

    def _batcher(self, items: str, rows_each: int) -> Batcher:
        advice = memory_advice(self._decoder.unembedding.weight.dtype)
        fresh = Batcher(self._rows[items] // rows_each, advice)
        return self._batchers.setdefault((items, rows_each), fresh)

    def _prepare(self, components: tuple[Component, ...]) -> None:
        if components != self._components:
            self._branching = {
                site.layer: BranchingLayer(
                    self._decoder.blocks[site.layer],
                    [components[place].index for place in places],
                    self._decoder.head_dim,
                )
                for site, places in by_site(components).items()
                if not site.is_mlp
            }
            self._components = components

    def _run(self, ablation: Ablation, forks: Forks, prompts: Sequence[Prompt]) -> Tensor:
        span = ablation.span(prompts[0])
        first = min((site.layer for site in forks), default=len(self._decoder.blocks) - 1)
        prefix = run_prefix(self._decoder, prompts, first, span)
        values = self._replacements(prompts, ablation, span)
        endings = max((len(fork.parents) for fork in forks.values()), default=1)
        step = max(1, self._batcher("states", span).size // endings)
        results = []
        for start in range(0, len(prompts), step):
            some = slice(start, start + step)
            theirs = {site: tensor[some].to(self._device) for site, tensor in values.items()}
            states = self._final_states(prefix.select(some), theirs, forks)
            results.append(self._read(states, prompts[some]).cpu())
        return torch.cat(results)

    def _final_states(self, prefix: Prefix, values: Values, forks: Forks) -> Tensor:
        """The last position after the last layer, as [prompts, states, width]."""
        states, blocks = prefix.state, self._decoder.blocks  # [prompts, span, states, width]
        for layer in prefix.keys:
            block, heads, mlp = blocks[layer], Site(layer, False), Site(layer, True)
            asked = 1 if block is blocks[-1] else states.shape[1]
            # After attention, positions are independent, so they join the prompts' axis.
            if heads in forks:
                outputs = prefix.attend(layer, block, states, asked).flatten(0, 1)
                states, replacing = (x[:, -asked:].flatten(0, 1) for x in (states, values[heads]))
                states, added = self._branching[layer](states, outputs, replacing, forks[heads])
            else:
                states, added = _plain_layer(prefix, layer, block, states, asked)
            if mlp in forks:
                parents, is_off = forks[mlp].parents, forks[mlp].switches[:, 0].bool()
                choices = torch.cat([added, values[mlp][:, -asked:].flatten(0, 1)], 1)
                chosen = parents.masked_fill(is_off, added.shape[1])  # the last is the replacement
                states = states.index_select(1, parents.to(self._device))
                added = choices.index_select(1, chosen.to(self._device))
            states = states.add_(added).unflatten(0, (-1, asked))
        return states[:, -1]

    def _read(self, states: Tensor, prompts: Sequence[Prompt]) -> Tensor:
        norm, unembedding = self._decoder.norm, self._decoder.unembedding
        if not prompts[0].candidates:
            return unembedding(norm(states))
        wanted = torch.tensor([prompt.candidates for prompt in prompts], device=self._device)
        directions = unembedding.weight[wanted].float()  # [prompts, candidates, width]
        # Logits share a large part, so their differences are more exact when computed directly.
        directions[:, 1:] -= directions[:, :1]
        # The norm is folded into the few directions, sparing a copy of every state.
        if norm.shift is not None:
            states -= states.mean(-1, keepdim=True)
        logits = states @ (directions * norm.gain).mT * norm.scale(states)
        if norm.shift is not None:
            logits += (directions * norm.shift).sum(-1)[:, None]
        logits[..., 1:] += logits[..., :1]
        return logits


def _plain_layer(
    prefix: Prefix, layer: int, block: Block, states: Tensor, asked: int
) -> tuple[Tensor, Tensor]:
    """The stream after attention, and what the MLP adds to it, each [rows, states, width]. A CPU
    takes few enough states at a time for them to stay in its cache."""
    prompts, _, count, width = states.shape
    attended, added = states.new_empty(2, prompts, asked, count, width)
    step = max(1, 2 * CPU_ROWS // (prompts * asked)) if states.is_cpu else count
    for start in range(0, count, step):
        some = (..., slice(start, start + step), slice(None))
        entering = states[some][:, -asked:]
        outputs = prefix.attend(layer, block, states[some], asked)
        attended[some] = stream = block.output(outputs.flatten(3)).add_(entering)
        added[some] = block.mlp(entering if block.parallel else stream)
    return attended.flatten(0, 1), added.flatten(0, 1)
