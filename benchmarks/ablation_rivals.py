"""The loops that benchmarks/ablation.py times against the engine, as a researcher would write them.

Each takes one GPT-2 prompt and a batch of masks, and returns a margin for each mask; a prompt with
long answers takes a call for each answer. All are handed the replacement values, and read only the
logits that the margin needs.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from observerbench.measurements.ablation import Ablation, Prompt, margin
from observerbench.measurements.ablation.components import HookPoint, Mlp, by_hook_point
from observerbench.measurements.ablation.hooks import Values


@dataclass(frozen=True)
class Job:
    prompt: Prompt
    ablation: Ablation
    values: Values

    @property
    def span(self) -> int:
        return self.ablation.span(self.prompt)

    def tokens(self, masks: Tensor) -> Tensor:
        return torch.tensor(self.prompt.tokens, device=masks.device).expand(len(masks), -1)

    def edit(self, masks: Tensor, point: HookPoint, outputs: Tensor) -> Tensor:
        """Replace outputs, [masks, positions, ...], in place."""
        values = self.values[point][0]  # [span, the point's components, size]
        units = outputs.view(*outputs.shape[:2], -1, values.shape[-1])[:, -self.span :]
        for number, place in enumerate(by_hook_point(self.ablation.components)[point]):
            unit = units[:, :, self.ablation.components[place].slot]
            unit.copy_(values[:, number].where(masks[:, place, None, None], unit))
        return outputs

    def margins(self, unembedding: Tensor, normed: Tensor) -> Tensor:
        directions = unembedding[list(self.prompt.candidates)].double()
        if not self.prompt.scored:
            return margin(normed[:, -1].double() @ directions.T).cpu()
        states = normed[:, -self.prompt.scored :]
        # The first position's normaliser is the same for both answers, so it is left out.
        normalisers = torch.nn.functional.linear(states[:, 1:].contiguous(), unembedding)
        return ((states * directions).sum((1, 2)) - normalisers.logsumexp(-1).sum(1)).cpu()

    @property
    def read(self) -> slice:
        """The positions whose logits are needed."""
        return slice(-max(1, self.prompt.scored), None)


Loop = Callable[[Job, Tensor], Tensor]


def transformers_loops(network: Any) -> dict[str, Loop]:
    body = network.transformer

    def run(job: Job, masks: Tensor) -> Tensor:
        def hook(point: HookPoint) -> Any:
            block, edit = body.h[point.layer], partial(job.edit, masks, point)
            if point.kind is Mlp:
                return block.mlp.register_forward_hook(lambda _, inputs, output: edit(output))
            return block.attn.c_proj.register_forward_pre_hook(lambda _, inputs: edit(inputs[0]))

        handles = list(map(hook, job.values))
        normed = body(job.tokens(masks), use_cache=False).last_hidden_state
        for handle in handles:
            handle.remove()
        return job.margins(network.lm_head.weight, normed)

    return {"hooks": run}


def nnsight_loops(network: Any) -> dict[str, Loop]:
    """Raises ImportError without nnsight."""
    from nnsight import NNsight  # type: ignore[import-not-found]

    body = NNsight(deepcopy(network.transformer))

    def run(job: Job, masks: Tensor) -> Tensor:
        with body.trace(job.tokens(masks), use_cache=False):
            for point in job.values:
                block = body.h[point.layer]
                job.edit(
                    masks, point, block.mlp.output if point.kind is Mlp else block.attn.c_proj.input
                )
            normed = body.ln_f.output.save()
        return job.margins(network.lm_head.weight, normed)

    return {"nnsight": run}


def transformer_lens_loops(network: Any) -> dict[str, Loop]:
    """Plain, and at its best: the positions that no mask changes are cached as keys and values,
    and the layers before the first ablated one are skipped.

    Raises ImportError without TransformerLens 3 or later.
    """
    from transformer_lens.model_bridge import TransformerBridge  # type: ignore[import-not-found]

    lens = TransformerBridge.boot_transformers(
        "openai-community/gpt2", hf_model=deepcopy(network), device=str(network.device)
    )

    def hooks(job: Job, masks: Tensor) -> list[tuple[str, Any]]:
        def at(point: HookPoint) -> tuple[str, Any]:
            name = f"blocks.{point.layer}.{'mlp.hook_out' if point.kind is Mlp else 'attn.hook_z'}"
            return name, lambda outputs, hook: job.edit(masks, point, outputs)

        return list(map(at, job.values))

    def plain(job: Job, masks: Tensor) -> Tensor:
        with lens.hooks(fwd_hooks=hooks(job, masks)):
            states = lens(job.tokens(masks), stop_at_layer=lens.cfg.n_layers)
        return job.margins(network.lm_head.weight, lens.ln_final(states[:, job.read]))

    @cache
    def prefix(prompt: Prompt, first: int, span: int) -> tuple[Tensor, Any, list[Any]]:
        tokens = torch.tensor([prompt.tokens], device=network.device)
        _, past = lens(tokens[:, :-span], return_type="logits_and_cache")
        stored = [(layer.keys, layer.values) for layer in past.layers]
        return lens(tokens, stop_at_layer=first)[:, -span:], past, stored

    def cached(job: Job, masks: Tensor) -> Tensor:
        first, length = min(point.layer for point in job.values), len(job.prompt.tokens)
        state, past, stored = prefix(job.prompt, first, job.span)
        for layer, tensors in zip(past.layers, stored, strict=True):
            layer.keys, layer.values = (kept.expand(len(masks), -1, -1, -1) for kept in tensors)
        states = state.expand(len(masks), -1, -1)
        future = state.new_full((1, 1, job.span, length), -torch.inf).triu(length - job.span + 1)
        # Its start_at_layer still runs the earlier blocks, so the later ones are called directly.
        with lens.hooks(fwd_hooks=hooks(job, masks)):
            for block in lens.blocks[first:]:
                output = block(states, past, attention_mask=future if job.span > 1 else None)
                states = output[0] if isinstance(output, tuple) else output
        return job.margins(network.lm_head.weight, lens.ln_final(states[:, job.read]))

    return {"transformer_lens": plain, "transformer_lens_cached": cached}
