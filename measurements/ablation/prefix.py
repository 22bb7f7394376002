"""The part of a forward pass that no mask changes: every position's keys and values."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ..models import pad_left
from .terms import Prompt
from .weights import Block, Decoder

Rotation = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Prefix:
    """A batch of prompts, run up to the first ablated layer at the last position."""

    state: Tensor  # [prompts, 1, width]: the last position, entering that layer
    keys: dict[int, Tensor]  # from that layer on: [prompts, kv heads, earlier positions, head_dim]
    values: dict[int, Tensor]
    padding: Tensor  # [prompts, 1, 1, earlier positions]: 0, or -inf where there is no token
    rotation: Rotation | None  # the last position's

    def select(self, rows: slice) -> "Prefix":
        return Prefix(
            self.state[rows],
            {layer: keys[rows] for layer, keys in self.keys.items()},
            {layer: values[rows] for layer, values in self.values.items()},
            self.padding[rows],
            self.rotation and (self.rotation[0][rows], self.rotation[1][rows]),
        )

    def attend(self, layer: int, block: Block, states: Tensor) -> Tensor:
        """The heads' outputs, [prompts, states, heads, head_dim], for many versions of the last
        position. Each sees the earlier positions and itself."""
        keys, values = self.keys[layer], self.values[layer]
        query, key, value = _project(block, states, keys.shape[-1], self.rotation)
        query = query.unflatten(1, (keys.shape[1], -1))  # [prompts, kv heads, group, states, dim]
        earlier = (query.flatten(2, 3) @ keys.mT).add_(self.padding).unflatten(2, query.shape[2:4])
        own = (query * key[:, :, None]).sum(-1, keepdim=True)
        weights = torch.cat([earlier, own], -1).mul_(block.scaling).softmax(-1)
        outputs = (weights[..., :-1].flatten(2, 3) @ values).view(query.shape)
        outputs.addcmul_(weights[..., -1:], value[:, :, None])
        return outputs.flatten(1, 2).transpose(1, 2).contiguous()


def run_prefix(decoder: Decoder, prompts: Sequence[Prompt], first_layer: int) -> Prefix:
    inputs = pad_left([prompt.tokens for prompt in prompts], decoder.norm.gain.device)
    present = inputs["attention_mask"].bool()
    x = decoder.embed(inputs["input_ids"], inputs["position_ids"])  # [prompts, positions, width]
    rotation = decoder.rotary(x, inputs["position_ids"]) if decoder.rotary else None
    # Padding attends to itself, so that no row of the softmax is empty.
    itself = torch.eye(x.shape[1], dtype=torch.bool, device=x.device)
    visible = ((present[:, None] | itself).tril())[:, None]
    keys, values = {}, {}
    for layer, block in enumerate(decoder.blocks):
        if layer == first_layer:
            state = x[:, -1:].clone()
        query, key, value = _project(block, x, decoder.head_dim, rotation)
        if layer >= first_layer:
            keys[layer], values[layer] = key[:, :, :-1].contiguous(), value[:, :, :-1].contiguous()
        if block is decoder.blocks[-1]:
            break  # nothing reads the last layer's output at an earlier position
        outputs = functional.scaled_dot_product_attention(
            query, key, value, visible, scale=block.scaling, enable_gqa=True
        )
        x += block.output(outputs.transpose(1, 2).flatten(2))
        x += block.mlp(x)
    padding = torch.where(present[:, None, None, :-1], 0.0, -torch.inf)
    last = rotation and (rotation[0][:, -1:], rotation[1][:, -1:])
    return Prefix(state, keys, values, padding, last)


def _project(
    block: Block, x: Tensor, head_dim: int, rotation: Rotation | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Queries, keys and values, each [prompts, heads, rows, head_dim]."""
    normed = block.attention_norm(x)
    query, key, value = (
        linear(normed).unflatten(-1, (-1, head_dim)).transpose(1, 2)
        for linear in (block.query, block.key, block.value)
    )
    if rotation:
        query, key = _rotate(query, *rotation), _rotate(key, *rotation)
    return query, key, value


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return (x * cos[:, None]).addcmul_(torch.cat([-second, first], -1), sin[:, None])
