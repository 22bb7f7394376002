"""GPT-2, Llama and Qwen2 described in one way, as the cached path needs them.

The residual stream is always float32. Only the large matrix products use the model's precision.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# Repacking copies the weights, which is worth the memory only for small models.
LARGEST_REPACKED_MODEL = 1_000_000_000


class Linear:
    """x @ weight.T + bias. On x86 it can use oneDNN, with the weight repacked once; torch's
    default library runs at under half that speed on some processors."""

    def __init__(self, weight: Tensor, bias: Tensor | None, repack: bool) -> None:
        self.weight = weight.detach()  # [outputs, inputs]
        self.bias = None if bias is None else bias.detach()
        self._packed = None
        if repack:
            self._packed = torch.ops.mkldnn._reorder_linear_weight(self.weight.contiguous(), 256)

    def __call__(self, x: Tensor, *, biased: bool = True) -> Tensor:
        bias = self.bias if biased else None
        if self._packed is None:
            return functional.linear(x.to(self.weight.dtype), self.weight, bias).float()
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            x.contiguous(), self._packed, bias, "none", [], ""
        )
        return product


@dataclass(frozen=True)
class Norm:
    """LayerNorm when it has a shift, else RMSNorm."""

    gain: Tensor
    shift: Tensor | None
    epsilon: float

    def __call__(self, x: Tensor) -> Tensor:
        if self.shift is None:
            return (x * self.scale(x)).mul_(self.gain)
        return functional.layer_norm(x, self.gain.shape, self.gain, self.shift, self.epsilon)

    def centre(self, x: Tensor) -> Tensor:
        return x if self.shift is None else x - x.mean(-1, keepdim=True)

    def scale(self, centred: Tensor) -> Tensor:
        length: Tensor = torch.linalg.vector_norm(centred, dim=-1, keepdim=True)
        return (length.square() / centred.shape[-1] + self.epsilon).rsqrt()


@dataclass(frozen=True)
class Block:
    attention_norm: Norm
    query: Linear
    key: Linear
    value: Linear
    scaling: float
    output: Linear
    mlp_norm: Norm
    ups: tuple[Linear, ...]  # one projection, or a gate and a value
    activation: Callable[..., Tensor]  # takes one tensor for each of `ups`, and may overwrite them
    down: Linear

    def mlp(self, x: Tensor) -> Tensor:
        normed = self.mlp_norm(x)
        return self.down(self.activation(*(up(normed) for up in self.ups)))


@dataclass(frozen=True)
class Decoder:
    embed: Callable[[Tensor, Tensor], Tensor]  # from tokens and positions
    rotary: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None
    blocks: tuple[Block, ...]
    norm: Norm
    unembedding: Linear
    head_dim: int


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
    readers = {"gpt2": _gpt2, "llama": _llama, "qwen2": _llama}
    reader = readers.get(config.model_type)
    return reader(network, can_repack(network)) if reader else None


def _gpt2(network: Any, repack: bool) -> Decoder:
    body, config = network.transformer, network.config

    def norm(module: Any) -> Norm:
        return Norm(module.weight.float(), module.bias.float(), module.eps)

    def linear(module: Any, part: int = 0, parts: int = 1) -> Linear:
        return Linear(module.weight.T.chunk(parts)[part], module.bias.chunk(parts)[part], repack)

    head_dim = config.n_embd // config.n_head
    scaling = head_dim**-0.5 if config.scale_attn_weights else 1.0
    blocks = tuple(
        Block(
            attention_norm=norm(layer.ln_1),
            query=linear(layer.attn.c_attn, 0, 3),
            key=linear(layer.attn.c_attn, 1, 3),
            value=linear(layer.attn.c_attn, 2, 3),
            scaling=scaling / (depth if config.scale_attn_by_inverse_layer_idx else 1),
            output=linear(layer.attn.c_proj),
            mlp_norm=norm(layer.ln_2),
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
        norm=norm(body.ln_f),
        unembedding=Linear(network.lm_head.weight, None, repack=False),
        head_dim=head_dim,
    )


def _llama(network: Any, repack: bool) -> Decoder:
    body = network.model

    def norm(module: Any) -> Norm:
        return Norm(module.weight.float(), None, module.variance_epsilon)

    def linear(module: Any) -> Linear:
        return Linear(module.weight, module.bias, repack)

    act = body.layers[0].mlp.act_fn
    blocks = tuple(
        Block(
            attention_norm=norm(layer.input_layernorm),
            query=linear(layer.self_attn.q_proj),
            key=linear(layer.self_attn.k_proj),
            value=linear(layer.self_attn.v_proj),
            scaling=layer.self_attn.scaling,
            output=linear(layer.self_attn.o_proj),
            mlp_norm=norm(layer.post_attention_layernorm),
            ups=(linear(layer.mlp.gate_proj), linear(layer.mlp.up_proj)),
            activation=lambda gate, value: value.mul_(act(gate)),
            down=linear(layer.mlp.down_proj),
        )
        for layer in body.layers
    )
    return Decoder(
        embed=lambda tokens, _: body.embed_tokens(tokens).float(),
        rotary=body.rotary_emb,
        blocks=blocks,
        norm=norm(body.norm),
        unembedding=Linear(network.lm_head.weight, None, repack=False),
        head_dim=body.layers[0].self_attn.head_dim,
    )


def _gelu(x: Tensor) -> Tensor:
    """GPT-2's tanh form. A CPU is faster with the same function written as x·sigmoid(2u)."""
    if not x.is_cpu:
        return functional.gelu(x, approximate="tanh")
    slope = 2 * math.sqrt(2 / math.pi)
    inner = torch.addcmul(x.new_tensor(slope), x, x, value=slope * 0.044715)
    return x.mul_(inner.mul_(x).sigmoid_())
