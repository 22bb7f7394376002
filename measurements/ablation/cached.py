"""The cached last-token path: each prompt runs once, then only its last position, once for each
distinct way in which the masks have changed it so far."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from ..work import Batcher
from .branching import CPU_ROWS, BranchingLayer, Fork, plan_forks
from .memory import rows_that_fit
from .prefix import Prefix, run_prefix
from .terms import Ablation, Head, Masks, Prompt, by_layer
from .weights import Decoder


class CachedPath:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._device = decoder.norm.gain.device
        self._heads: tuple[Head, ...] = ()
        self._branching: dict[int, BranchingLayer] = {}
        self._prompt_batchers: dict[int, Batcher] = {}
        block = decoder.blocks[0]
        width, hidden = block.down.weight.shape
        cached = 2 * len(decoder.blocks) * len(block.key.weight)
        self._tokens = rows_that_fit(self._device, 4 * (cached + 8 * width + 4 * hidden), 512)
        self._states = Batcher(rows_that_fit(self._device, 4 * (16 * width + 8 * hidden), 8192))

    @torch.no_grad()
    def logits(self, prompts: Sequence[Prompt], ablation: Ablation, masks: Masks) -> Tensor:
        """[prompts, masks, candidates]"""
        self._prepare(ablation.heads)
        order = sorted(range(len(prompts)), key=lambda row: len(prompts[row].tokens))
        ordered = [prompts[row] for row in order]
        longest = len(ordered[-1].tokens)
        batcher = self._prompt_batchers.setdefault(longest, Batcher(self._tokens // longest))

        def run_masks(rows: Sequence[int]) -> Tensor:
            forks, endings = plan_forks(ablation.heads, masks[rows[0] : rows[-1] + 1])
            return torch.cat(batcher.map(ordered, partial(self._run, ablation, forks)))[:, endings]

        logits = torch.cat(self._states.map(range(len(masks)), run_masks), 1)
        return logits[torch.tensor(order).argsort()]

    def _prepare(self, heads: tuple[Head, ...]) -> None:
        if heads != self._heads:
            self._branching = {
                layer: BranchingLayer(
                    self._decoder.blocks[layer],
                    [heads[place].index for place in places],
                    self._decoder.head_dim,
                )
                for layer, places in by_layer(heads).items()
            }
            self._heads = heads

    def _run(self, ablation: Ablation, forks: dict[int, Fork], prompts: Sequence[Prompt]) -> Tensor:
        decoder = self._decoder
        prefix = run_prefix(decoder, prompts, min(forks, default=len(decoder.blocks) - 1))
        values = ablation.replacements(prompts, decoder.head_dim).to(self._device)
        endings = max((len(fork.parents) for fork in forks.values()), default=1)
        step = max(1, self._states.size // endings)
        results = []
        for start in range(0, len(prompts), step):
            some = slice(start, start + step)
            states = self._last_position(prefix.select(some), values[some], forks)
            results.append(self._read(states, prompts[some]).cpu())
        return torch.cat(results)

    def _last_position(self, prefix: Prefix, values: Tensor, forks: dict[int, Fork]) -> Tensor:
        states, places = prefix.state, by_layer(self._heads)  # [prompts, states, width]
        for layer in prefix.keys:
            block = self._decoder.blocks[layer]
            outputs = prefix.attend(layer, block, states)
            if layer in forks:
                replacing = values[:, places[layer]]
                states = self._branching[layer](states, outputs, replacing, forks[layer])
                continue
            states = block.output(outputs.flatten(2)).add_(states)
            rows = states.flatten(0, 1)
            for some in rows.split(2 * CPU_ROWS if rows.is_cpu else len(rows)):
                some += block.mlp(some)
        return states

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
