"""The cached path: each prompt runs once, then only the positions that masks can change, once for
each distinct way in which the masks have changed them so far."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..batching import Batcher
from ..models import memory_advice, rows_that_fit
from .branching import Fork, LayerPass, Step
from .components import Component, HookPoint, by_hook_point
from .edits import Ablation, Masks
from .hooks import Values
from .prefix import Prefix, run_prefix
from .prompts import Prompt, answer_score, in_groups
from .weights import Decoder

Forks = dict[HookPoint, Fork]


class CachedPath:
    def __init__(
        self, decoder: Decoder, replacements: Callable[[Sequence[Prompt], Ablation, int], Values]
    ) -> None:
        self._decoder = decoder
        self._replacements = replacements
        self._device = decoder.norm.gain.device
        self._components: tuple[Component, ...] = ()
        self._steps: dict[HookPoint, Step] = {}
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
        self._prepare(ablation.components)
        order = tree_order(ablation.components, masks)

        def run_alike(alike: Sequence[Prompt]) -> Tensor:
            def run_masks(rows: Sequence[int]) -> Tensor:
                forks, endings = plan_forks(ablation.components, masks[rows])
                batcher = self._batcher("prompts", len(alike[-1].tokens))
                return torch.cat(batcher.map(alike, partial(self._run, ablation, forks)))[
                    :, endings
                ]

            states = self._batcher("states", ablation.span(alike[0]))
            return torch.cat(states.map(order, run_masks), 1)

        return in_groups(prompts, ablation.shape, run_alike)[:, torch.tensor(order).argsort()]

    def _batcher(self, items: str, rows_each: int) -> Batcher:
        advice = memory_advice(self._decoder.unembedding.weight.dtype)
        fresh = Batcher(self._rows[items] // rows_each, advice)
        return self._batchers.setdefault((items, rows_each), fresh)

    def _prepare(self, components: tuple[Component, ...]) -> None:
        if components != self._components:
            self._steps = {
                point: point.kind.cached_step(
                    self._decoder.blocks[point.layer],
                    [components[place].slot for place in places],
                    self._decoder.head_dim,
                )
                for point, places in by_hook_point(components).items()
            }
            self._components = components

    def _run(self, ablation: Ablation, forks: Forks, prompts: Sequence[Prompt]) -> Tensor:
        span = ablation.span(prompts[0])
        first = min((point.layer for point in forks), default=len(self._decoder.blocks) - 1)
        prefix = run_prefix(self._decoder, [prompt.tokens for prompt in prompts], first, span)
        values = self._replacements(prompts, ablation, span)
        endings = max((len(fork.parents) for fork in forks.values()), default=1)
        step = max(1, self._batcher("states", span).size // endings)
        results, read = [], max(1, prompts[0].scored)
        for start in range(0, len(prompts), step):
            some = slice(start, start + step)
            theirs = {point: tensor[some].to(self._device) for point, tensor in values.items()}
            states = self._final_states(prefix.select(some), theirs, forks, read)
            results.append(self._read(states, prompts[some]).cpu())
        return torch.cat(results)

    def _final_states(self, prefix: Prefix, values: Values, forks: Forks, read: int) -> Tensor:
        """The last `read` positions after the last layer, as [prompts, read, states, width]."""
        states, blocks = prefix.state, self._decoder.blocks  # [prompts, span, states, width]
        for layer in prefix.keys:
            asked = read if layer == len(blocks) - 1 else states.shape[1]
            passing = LayerPass(prefix, layer, blocks[layer], states, asked)
            points = [point for point in forks if point.layer == layer]
            for point in points:
                passing.branch(self._steps[point], values[point], forks[point], point == points[-1])
            attended, added = passing.outputs()
            states = attended.add_(added).unflatten(0, (-1, asked))
        return states

    def _read(self, states: Tensor, prompts: Sequence[Prompt]) -> Tensor:
        norm, unembedding = self._decoder.norm, self._decoder.unembedding
        if not prompts[0].candidates:
            return unembedding(norm(states[:, 0]))
        wanted = torch.tensor([prompt.candidates for prompt in prompts], device=self._device)
        directions = unembedding.weight[wanted].float()  # [prompts, candidates, width]
        if prompts[0].scored:
            normed = norm(states)
            own = (normed @ directions[..., None])[..., 0]
            return answer_score(own, unembedding.log_sum_exp(normed[:, 1:]))
        states = states[:, 0]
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


def tree_order(components: Sequence[Component], masks: Masks) -> list[int]:
    """The masks' rows, ordered so that those which agree on earlier components are together."""
    columns = [masks[:, place] for places in by_hook_point(components).values() for place in places]
    return list(np.lexsort([np.arange(len(masks)), *reversed(columns)]).tolist())


def plan_forks(components: Sequence[Component], masks: Masks) -> tuple[Forks, Tensor]:
    """A fork for each hook point, and the final state that each mask ends in."""
    forks = {}
    states = np.zeros(len(masks), dtype=np.int64)
    for point, places in by_hook_point(components).items():
        paths = np.column_stack([states, masks[:, places]])
        order = np.lexsort(paths.T[::-1])
        is_new = np.diff(paths[order], axis=0, prepend=-1).any(axis=1)
        states[order] = is_new.cumsum() - 1
        children = torch.from_numpy(paths[order[is_new]])
        forks[point] = Fork(children[:, 0], children[:, 1:].float())
    return forks, torch.from_numpy(states)
