"""The loops that benchmarks/ablation.py times against the engine, as a researcher would write them.

Each takes one GPT-2 prompt and a batch of masks, and returns a margin for each mask. All read only
the logits that the margin needs, which spares them the product with the whole vocabulary.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from observerbench.measurements.ablation import Ablation, Prompt, margin

Loop = Callable[[Prompt, Ablation, Tensor], Tensor]


def replace(
    prompt: Prompt, ablation: Ablation, masks: Tensor, layer: int, outputs: Tensor
) -> Tensor:
    """Edit the heads' outputs, [masks, positions, heads, head_dim], in place."""
    values = ablation.replacements([prompt], outputs.shape[-1])[0]
    for place, head in enumerate(ablation.heads):
        if head.layer == layer:
            outputs[masks[:, place], -1, head.index] = values[place]
    return outputs


def read(unembedding: Tensor, prompt: Prompt, normed: Tensor) -> Tensor:
    return margin(normed[:, -1].double() @ unembedding[list(prompt.candidates)].double().T)


def transformers_loop(network: Any) -> Loop:
    def run(prompt: Prompt, ablation: Ablation, masks: Tensor) -> Tensor:
        def hook(layer: int, _: Any, inputs: tuple[Tensor]) -> None:
            outputs = inputs[0].view(*inputs[0].shape[:2], network.config.n_head, -1)
            replace(prompt, ablation, masks, layer, outputs)

        body = network.transformer
        handles = [
            body.h[layer].attn.c_proj.register_forward_pre_hook(partial(hook, layer))
            for layer in {head.layer for head in ablation.heads}
        ]
        tokens = torch.tensor(prompt.tokens).expand(len(masks), -1)
        normed = body(tokens, use_cache=False).last_hidden_state
        for handle in handles:
            handle.remove()
        return read(network.lm_head.weight, prompt, normed)

    return run


def transformer_lens_loops(model: str, revision: str, unembedding: Tensor) -> dict[str, Loop]:
    """Plain, and with the prompt's keys and values cached and the unchanged layers skipped.

    Raises ImportError without TransformerLens 3 or later.
    """
    from transformer_lens.model_bridge import TransformerBridge  # type: ignore[import-not-found]

    lens = TransformerBridge.boot_transformers(model, revision=revision, device="cpu")

    def hooks(prompt: Prompt, ablation: Ablation, masks: Tensor) -> list[tuple[str, Any]]:
        def at(layer: int) -> Any:
            return lambda outputs, hook: replace(prompt, ablation, masks, layer, outputs)

        layers = {head.layer for head in ablation.heads}
        return [(f"blocks.{layer}.attn.hook_z", at(layer)) for layer in layers]

    def plain(prompt: Prompt, ablation: Ablation, masks: Tensor) -> Tensor:
        tokens = torch.tensor(prompt.tokens).expand(len(masks), -1)
        with lens.hooks(fwd_hooks=hooks(prompt, ablation, masks)):
            states = lens(tokens, stop_at_layer=lens.cfg.n_layers)
        return read(unembedding, prompt, lens.ln_final(states[:, -1:]))

    @cache
    def prefix(prompt: Prompt, first: int) -> tuple[Tensor, Any, list[tuple[Tensor, Tensor]]]:
        tokens = torch.tensor([prompt.tokens])
        _, past = lens(tokens[:, :-1], return_type="logits_and_cache")
        stored = [(layer.keys, layer.values) for layer in past.layers]
        return lens(tokens, stop_at_layer=first)[:, -1:], past, stored

    def cached(prompt: Prompt, ablation: Ablation, masks: Tensor) -> Tensor:
        first = min(ablation.heads).layer
        state, past, stored = prefix(prompt, first)
        for layer, tensors in zip(past.layers, stored, strict=True):
            layer.keys, layer.values = (kept.expand(len(masks), -1, -1, -1) for kept in tensors)
        states = state.expand(len(masks), -1, -1)
        # Its start_at_layer still runs the earlier blocks, so the later ones are called directly.
        with lens.hooks(fwd_hooks=hooks(prompt, ablation, masks)):
            for block in lens.blocks[first:]:
                output = block(states, past)
                states = output[0] if isinstance(output, tuple) else output
        return read(unembedding, prompt, lens.ln_final(states))

    return {"transformer_lens": plain, "transformer_lens_cached": cached}
