"""The model families that the cached path knows, each read into a `Decoder`."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .weights import Block, Decoder, Linear, Norm, Unembedding

# Repacking copies the weights, which is worth the memory only for small models.
LARGEST_REPACKED_MODEL = 1_000_000_000


def can_repack(network: Any) -> bool:
    return bool(
        network.device.type == "cpu"
        and network.dtype == torch.float32
        and network.num_parameters() <= LARGEST_REPACKED_MODEL
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and torch.backends.mkldnn.enabled
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    )


def describe(network: Any) -> Decoder | None:
    """None for a model that the cached path would get wrong."""
    config = network.config
    if getattr(config, "quantization_config", None) or getattr(config, "sliding_window", None):
        return None
    if any("lora" in name for name, _ in network.named_parameters()):
        return None
    devices = {weight.device for weight in network.parameters()}
    if len(devices) > 1 or network.device.type == "meta":  # where weights on disk seem to be
        return None
    readers = {"gpt2": _gpt2, "gpt_neox": _neox, "llama": _llama, "qwen2": _llama, "qwen3": _llama}
    reader = readers.get(config.model_type)
    return reader(network, can_repack(network)) if reader else None


def _gpt2(network: Any, repack: bool) -> Decoder:
    body, config = network.transformer, network.config

    def linear(module: Any, part: int = 0, parts: int = 1) -> Linear:
        return Linear(module.weight.T.chunk(parts)[part], module.bias.chunk(parts)[part], repack)

    head_dim = config.n_embd // config.n_head
    scaling = head_dim**-0.5 if config.scale_attn_weights else 1.0
    blocks = tuple(
        Block(
            attention_norm=_norm(layer.ln_1),
            query=linear(layer.attn.c_attn, 0, 3),
            key=linear(layer.attn.c_attn, 1, 3),
            value=linear(layer.attn.c_attn, 2, 3),
            scaling=scaling / (depth if config.scale_attn_by_inverse_layer_idx else 1),
            output=linear(layer.attn.c_proj),
            mlp_norm=_norm(layer.ln_2),
            ups=(linear(layer.mlp.c_fc),),
            activation=_gelu if config.activation_function == "gelu_new" else layer.mlp.act,
            down=linear(layer.mlp.c_proj),
        )
        for depth, layer in enumerate(body.h, 1)
    )
    return Decoder(
        embed=lambda tokens, positions: body.wte(tokens).float() + body.wpe(positions),
        rotary=None,
        blocks=blocks,
        norm=_norm(body.ln_f),
        unembedding=Unembedding(network.lm_head.weight, repack),
        head_dim=head_dim,
    )


def _llama(network: Any, repack: bool) -> Decoder:
    body = network.model

    def linear(module: Any) -> Linear:
        return Linear(module.weight, module.bias, repack)

    act = body.layers[0].mlp.act_fn
    blocks = tuple(
        Block(
            attention_norm=_norm(layer.input_layernorm),
            query=linear(layer.self_attn.q_proj),
            key=linear(layer.self_attn.k_proj),
            value=linear(layer.self_attn.v_proj),
            scaling=layer.self_attn.scaling,
            output=linear(layer.self_attn.o_proj),
            mlp_norm=_norm(layer.post_attention_layernorm),
            ups=(linear(layer.mlp.gate_proj), linear(layer.mlp.up_proj)),
            activation=lambda gate, value: value.mul_(act(gate)),
            down=linear(layer.mlp.down_proj),
            head_norms=tuple(
                _norm(getattr(layer.self_attn, name))
                for name in ("q_norm", "k_norm")
                if hasattr(layer.self_attn, name)
            ),
        )
        for layer in body.layers
    )
    return Decoder(
        embed=lambda tokens, _: body.embed_tokens(tokens).float(),
        rotary=body.rotary_emb,
        blocks=blocks,
        norm=_norm(body.norm),
        unembedding=Unembedding(network.lm_head.weight, repack),
        head_dim=body.layers[0].self_attn.head_dim,
    )


def _neox(network: Any, repack: bool) -> Decoder:
    body = network.gpt_neox
    head_dim = body.layers[0].attention.head_size

    def linear(module: Any, part: int = 0, parts: int = 1) -> Linear:
        """One of the projections that the module holds, interleaved head by head."""
        weight, bias = module.weight, module.bias
        if parts > 1:
            rows = torch.arange(len(weight)).view(-1, parts, head_dim)[:, part].flatten()
            weight, bias = weight[rows], None if bias is None else bias[rows]
        return Linear(weight, bias, repack)

    blocks = tuple(
        Block(
            attention_norm=_norm(layer.input_layernorm),
            query=linear(layer.attention.query_key_value, 0, 3),
            key=linear(layer.attention.query_key_value, 1, 3),
            value=linear(layer.attention.query_key_value, 2, 3),
            scaling=layer.attention.scaling,
            output=linear(layer.attention.dense),
            mlp_norm=_norm(layer.post_attention_layernorm),
            ups=(linear(layer.mlp.dense_h_to_4h),),
            activation=layer.mlp.act,
            down=linear(layer.mlp.dense_4h_to_h),
            parallel=layer.use_parallel_residual,
        )
        for layer in body.layers
    )
    return Decoder(
        embed=lambda tokens, _: body.embed_in(tokens).float(),
        rotary=body.rotary_emb,
        blocks=blocks,
        norm=_norm(body.final_layer_norm),
        unembedding=Unembedding(network.get_output_embeddings().weight, repack),
        head_dim=head_dim,
    )


def _norm(module: Any) -> Norm:
    if isinstance(module, torch.nn.LayerNorm):
        return Norm(module.weight.float(), module.bias.float(), module.eps)
    return Norm(module.weight.float(), None, module.variance_epsilon)


def _gelu(x: Tensor) -> Tensor:
    """GPT-2's tanh form. A CPU is faster with the same function written as x / (1 + 2^u)."""
    if not x.is_cpu:
        return functional.gelu(x, approximate="tanh")
    slope = -2 * math.sqrt(2 / math.pi) / math.log(2)
    exponent = torch.addcmul(x.new_tensor(slope), x, x, value=slope * 0.044715).mul_(x)
    return x.div_(exponent.exp2_().add_(1))
