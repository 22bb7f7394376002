"""The cached path: each prompt runs once, then only the positions that masks can change, once for
each distinct way in which the masks have changed them so far."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..batching import Batcher
from ..models import memory_advice, rows_that_fit
from .branching import Fork, LayerPass, Step
from .components import Component, HookPoint, by_hook_point
from .edits import Ablation, Masks
from .hooks import Values
from .prefix import Prefix, run_prefix
from .prompts import Prompt, in_groups
from .weights import Decoder

# A CPU takes no more rows than this through a layer at once. Larger arrays leave its cache, and
# come as fresh pages that the system must clear.
CPU_LAYER_ROWS = 512

Forks = dict[HookPoint, Fork]


class CachedPath:
    def __init__(
        self, decoder: Decoder, replacements: Callable[[Sequence[Prompt], Ablation], Values]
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
            span = ablation.span(alike[0]) + len(alike[0].steps)

            def run_masks(rows: Sequence[int]) -> Tensor:
                forks, endings = plan_forks(ablation.components, masks[rows])
                batcher = self._batcher("prompts", len(alike[-1].tokens) + len(alike[-1].steps))
                found = batcher.map(alike, partial(self._run, ablation, forks))
                return torch.cat(found)[:, endings]

            states = self._batcher("states", span)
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
        span = ablation.span(prompts[0]) + len(prompts[0].steps)
        first = min((point.layer for point in forks), default=len(self._decoder.blocks) - 1)
        prefix = run_prefix(self._decoder, prompts, first, span)
        values = self._replacements(prompts, ablation)
        endings = max((len(fork.parents) for fork in forks.values()), default=1)
        step = max(1, self._batcher("states", span).size // endings)
        results = []
        for start in range(0, len(prompts), step):
            some = slice(start, start + step)
            theirs = {point: tensor[some].to(self._device) for point, tensor in values.items()}
            batch = Batch(self._decoder, self._steps, prompts[some], prefix.select(some), theirs)
            results.append(batch.logits(batch.prefix.state, forks, first).cpu())
        return torch.cat(results)


@dataclass(frozen=True)
class Batch:
    """Some prompts of one shape, and all that takes their states to logits."""

    decoder: Decoder
    steps: dict[HookPoint, Step]
    prompts: Sequence[Prompt]
    prefix: Prefix
    values: Values

    def logits(self, states: Tensor, forks: Forks, first: int) -> Tensor:
        """From the [prompts, span, states, width] that enter layer `first`, to [prompts, the states
        that leave the last layer, candidates]."""
        blocks = self.decoder.blocks
        for layer in range(first, len(blocks)):
            prompts, span, count, _ = states.shape
            # Nothing reads the last layer's output but at the positions that predict an answer.
            asked = 1 + len(self.prompts[0].steps) if layer == len(blocks) - 1 else span
            pieces = min(count, math.ceil(prompts * asked * count / CPU_LAYER_ROWS))
            if pieces > 1 and states.is_cpu:
                edges = pairwise(count * piece // pieces for piece in range(pieces + 1))
                found = [
                    self.logits(states[:, :, low:high], descendants(forks, layer, low, high), layer)
                    for low, high in edges
                ]
                return torch.cat(found, 1)
            states = self._through(layer, states, forks, asked)
        logits = self._first_logits(states[:, 0])
        if self.prompts[0].steps:
            logits += self._later_log_probabilities(states[:, 1:])
        return logits

    def _through(self, layer: int, states: Tensor, forks: Forks, asked: int) -> Tensor:
        passing = LayerPass(self.prefix, layer, self.decoder.blocks[layer], states, asked)
        points = [point for point in forks if point.layer == layer]
        for point in points:
            passing.branch(self.steps[point], self.values[point], forks[point], point == points[-1])
        attended, added = passing.outputs()
        return torch.unflatten(attended.add_(added), 0, (-1, asked))

    def _first_logits(self, states: Tensor) -> Tensor:
        """[prompts, states, width] to [prompts, states, candidates]."""
        norm, unembedding = self.decoder.norm, self.decoder.unembedding
        if not self.prompts[0].candidates:
            return unembedding(norm(states))
        wanted = torch.tensor([prompt.candidates for prompt in self.prompts], device=states.device)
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

    def _later_log_probabilities(self, states: Tensor) -> Tensor:
        """From [prompts, steps, states, width], each answer's sum, as [prompts, states, 2]."""
        normed, unembedding = self.decoder.norm(states), self.decoder.unembedding
        steps = torch.tensor([prompt.steps for prompt in self.prompts], device=states.device)
        answers, _, predicted = steps.unbind(-1)
        logits = (normed @ unembedding.weight[predicted].float()[..., None])[..., 0]
        by_answer = functional.one_hot(answers, 2)[:, :, None]
        return ((logits - unembedding.log_sum_exp(normed))[..., None] * by_answer).sum(1)


def descendants(forks: Forks, layer: int, low: int, high: int) -> Forks:
    """The forks from this layer on, for only the states that enter it from `low` up to `high`."""
    kept = {}
    for point, fork in forks.items():
        if point.layer >= layer:
            first, last = torch.searchsorted(fork.parents, torch.tensor([low, high])).tolist()
            kept[point] = Fork(fork.parents[first:last] - low, fork.switches[first:last])
            low, high = first, last
    return kept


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
        forks[point] = Fork(children[:, 0].contiguous(), children[:, 1:].float())
    return forks, torch.from_numpy(states)
