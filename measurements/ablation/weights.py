"""A decoder's weights in the one form that the cached path needs, whatever its family.

The residual stream is always float32. Only the large matrix products use the model's precision.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from ..models import float32_logits

# The logits that are made at a time, as (rows, tokens). A CPU's stay in its cache.
CPU_LOGITS, GPU_LOGITS = (512, 1024), (8192, 16384)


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


class Unembedding:
    """The output layer, always in float32."""

    def __init__(self, weight: Tensor, repack: bool) -> None:
        self.weight = weight.detach()  # [vocabulary, width]
        self._repack = repack
        self._rows, self._tokens = CPU_LOGITS if weight.is_cpu else GPU_LOGITS

    def __call__(self, x: Tensor) -> Tensor:
        return float32_logits(x, self.weight, None)

    def log_sum_exp(self, x: Tensor) -> Tensor:
        """Of each row's logits, which are never all held at once."""
        # Powers of two take half the time, so the logits are made in bits.
        scaled = x.flatten(0, -2) / math.log(2)
        chunks = scaled.tensor_split(math.ceil(len(scaled) / self._rows))
        parts = [
            torch.cat([_log2_sum_exp2(piece(rows)) for rows in chunks])
            for piece in (self._repacked if self._repack else self._pieces())
        ]
        return _log2_sum_exp2(torch.stack(parts, -1)).view(x.shape[:-1]) * math.log(2)

    def _pieces(self) -> Iterator[Linear]:
        for weight in self.weight.split(self._tokens):
            yield Linear(weight.float(), None, self._repack)

    @cached_property
    def _repacked(self) -> list[Linear]:
        return list(self._pieces())


def _log2_sum_exp2(logits: Tensor) -> Tensor:
    """Over the last axis, which is overwritten."""
    largest = logits.amax(-1, keepdim=True)
    return logits.sub_(largest).exp2_().sum(-1).log2_().add_(largest[:, 0])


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
    head_norms: tuple[Norm, ...] = ()  # on each head's query and key, where a model has them
    parallel: bool = False  # the MLP reads the layer's input, not the stream after attention

    def mlp(self, x: Tensor) -> Tensor:
        normed = self.mlp_norm(x)
        return self.down(self.activation(*(up(normed) for up in self.ups)))


@dataclass(frozen=True)
class Decoder:
    embed: Callable[[Tensor, Tensor], Tensor]  # from tokens and positions
    rotary: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None
    blocks: tuple[Block, ...]
    norm: Norm
    unembedding: Unembedding
    head_dim: int
