"""The part of a forward pass that no mask changes, and attention from what a mask does change."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ..models import pad_left
from .prompts import Prompt
from .weights import Block, Decoder

# On a CPU: few enough rows for the MLP's hidden layer to stay in cache between operations.
CPU_ROWS = 256

Rotation = tuple[Tensor, ...]  # cosines and sines; empty for a model with learned positions


@dataclass(frozen=True)
class Prefix:
    """A batch of prompts, run up to the first ablated layer. The `span` is their last positions,
    which masks can change; the earlier ones are needed only for their keys and values.

    Two long answers both follow their prompt, and neither sees the other. So the prompt's own
    positions are computed once for both.
    """

    state: Tensor  # [prompts, span, 1, width], entering that layer
    keys: dict[int, Tensor]  # from that layer on: [prompts, kv heads, earlier positions, head_dim]
    values: dict[int, Tensor]
    unseen: Tensor  # [prompts, span, all positions]: -inf where one can't see the other, else 0
    rotation: Rotation  # [prompts, span, 1, 1, rotated dimensions]

    def select(self, rows: slice) -> "Prefix":
        return Prefix(
            self.state[rows],
            {layer: keys[rows] for layer, keys in self.keys.items()},
            {layer: values[rows] for layer, values in self.values.items()},
            self.unseen[rows],
            tuple(part[rows] for part in self.rotation),
        )

    def attend(self, layer: int, block: Block, states: Tensor, asked: int) -> Tensor:
        """The heads' outputs at the last `asked` positions, for many versions of the span:
        [prompts, span, states, width] to [prompts, asked, states, heads, head_dim]."""
        keys, values, span = self.keys[layer], self.values[layer], states.shape[1]
        if asked == 1 and span > 2 and not self.rotation:
            # It holds a whole state for each head, so a CPU's cache takes fewer of them.
            step = max(1, CPU_ROWS // 2 // len(states)) if states.is_cpu else states.shape[2]
            pieces = [self._attend_from_last(layer, block, some) for some in states.split(step, 2)]
            return torch.cat(pieces, 2)
        query, key, value = _project(block, states, keys.shape[-1], self.rotation, asked)
        # Each becomes [prompts, kv heads, states, rows, head_dim]; queries' rows hold their groups.
        query = query.unflatten(3, (keys.shape[1], -1)).permute(0, 3, 2, 4, 1, 5)
        query = query.contiguous().flatten(3, 4)
        key, value = key.transpose(1, 3), value.transpose(1, 3)
        earlier = (query.flatten(2, 3) @ keys.mT).unflatten(2, query.shape[2:4])
        # Thousands of one-column matrix products would be slow.
        own = (query * key).sum(-1, keepdim=True) if span == 1 else query @ key.mT
        scores = torch.cat([earlier, own], -1).mul_(block.scaling)
        scores.unflatten(3, (-1, asked)).add_(self.unseen[:, None, None, None, -asked:])
        weights = scores.softmax(-1)
        outputs = (weights[..., :-span].flatten(2, 3) @ values).view(query.shape)
        if span == 1:
            outputs.addcmul_(weights[..., -1:], value)
        else:
            outputs += weights[..., -span:] @ value
        by_position: Tensor = outputs.unflatten(3, (-1, asked)).permute(0, 4, 2, 1, 3, 5)
        return by_position.contiguous().flatten(3, 4)

    def _attend_from_last(self, layer: int, block: Block, states: Tensor) -> Tensor:
        """The same for one query and no rotation, without making the span's keys and values: the
        query goes back through the key weights, and the states are mixed before the value weights.
        That costs two positions' products, however long the span."""
        keys, values = self.keys[layer], self.values[layer]
        (prompts, span, count, _), (_, heads, _, size) = states.shape, keys.shape
        key, value = (
            x.weight.float().unflatten(0, (heads, size)) for x in (block.key, block.value)
        )
        key_bias, value_bias = (
            keys.new_zeros(heads, size) if x.bias is None else x.bias.float().view(heads, size)
            for x in (block.key, block.value)
        )
        normed = block.attention_norm(states.transpose(1, 2))  # [prompts, states, span, width]
        query = block.query(normed[:, :, -1]).view(prompts, count, heads, size)
        wanted = query.flatten(0, 1).transpose(0, 1) @ key  # [heads, prompts × states, width]
        own = (wanted.transpose(0, 1) @ normed.flatten(0, 1).mT).view(prompts, count, heads, span)
        own += (query * key_bias).sum(-1, keepdim=True)
        earlier = (query.transpose(1, 2) @ keys.mT).transpose(1, 2)
        scores = torch.cat([earlier, own], -1).mul_(block.scaling)
        weights = scores.add_(self.unseen[:, None, -1:]).softmax(-1)
        mixed = (weights[..., -span:] @ normed).flatten(0, 1).transpose(0, 1)
        outputs: Tensor = (mixed @ value.mT).transpose(0, 1).contiguous().view(query.shape)
        outputs.addcmul_(weights[..., -span:].sum(-1, keepdim=True), value_bias)
        outputs += (weights[..., :-span].transpose(1, 2) @ values).transpose(1, 2)
        return outputs[:, None]


def run_prefix(decoder: Decoder, prompts: Sequence[Prompt], first_layer: int, span: int) -> Prefix:
    """Run the prompts once, and keep what the layers from `first_layer` on will need."""
    tokens, visible = _lay_out(prompts, decoder.norm.gain.device)
    positions = visible.sum(-1) - 1
    x = decoder.embed(tokens, positions)  # [prompts, positions, width]
    angles = decoder.rotary(x, positions) if decoder.rotary else ()
    rotation = tuple(part[:, :, None] for part in angles)
    keys, values = {}, {}
    for layer, block in enumerate(decoder.blocks):
        if layer == first_layer:
            state = x[:, -span:, None].clone()
        projected = _project(block, x, decoder.head_dim, rotation, x.shape[1])
        query, key, value = (part.transpose(1, 2) for part in projected)
        if layer >= first_layer:
            keys[layer] = key[:, :, :-span].contiguous()
            values[layer] = value[:, :, :-span].contiguous()
        if block is decoder.blocks[-1]:
            break  # nothing reads the last layer's output at an earlier position
        outputs = functional.scaled_dot_product_attention(
            query, key, value, visible[:, None], scale=block.scaling, enable_gqa=True
        )
        attended = block.output(outputs.transpose(1, 2).flatten(2)).add_(x)
        x = block.mlp(x if block.parallel else attended).add_(attended)
    unseen = torch.where(visible[:, -span:], 0.0, -torch.inf)
    return Prefix(state, keys, values, unseen, tuple(part[:, -span:, None] for part in rotation))


def _lay_out(prompts: Sequence[Prompt], device: torch.device) -> tuple[Tensor, Tensor]:
    """Each prompt's tokens and then its steps', padded on the left; and which positions each of
    them sees, as [prompts, positions, positions]."""
    tokens = [(*prompt.tokens, *(step.token for step in prompt.steps)) for prompt in prompts]
    # 0 is padding, 1 the prompt itself, and each answer has a later number.
    parts = [[1] * len(one.tokens) + [2 + step.answer for step in one.steps] for one in prompts]
    part = pad_left(parts, device)["input_ids"]
    # Padding sees only itself, so that no row of a softmax is empty.
    itself = torch.eye(part.shape[1], dtype=torch.bool, device=device)
    seen, seer = part[:, None], part[:, :, None]
    visible = (seen == 1) | (seen > 1) & (seen == seer) | itself
    return pad_left(tokens, device)["input_ids"], visible.tril()


def _project(
    block: Block, x: Tensor, head_dim: int, rotation: Rotation, asked: int
) -> tuple[Tensor, Tensor, Tensor]:
    """[prompts, positions, ..., width] to queries (of the last `asked` positions only), keys and
    values, each [prompts, positions, ..., heads, head_dim]."""
    normed = block.attention_norm(x)
    query = block.query(normed[:, -asked:]).unflatten(-1, (-1, head_dim))
    key, value = (part(normed).unflatten(-1, (-1, head_dim)) for part in (block.key, block.value))
    if block.head_norms:
        query, key = block.head_norms[0](query), block.head_norms[1](key)
    if rotation:
        _rotate(query, *(part[:, -asked:] for part in rotation))
        _rotate(key, *rotation)
    return query, key, value


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> None:
    """In place. GPT-NeoX rotates only a head's first dimensions."""
    rotated = x[..., : cos.shape[-1]]
    first, second = rotated.chunk(2, -1)
    swapped = torch.cat([-second, first], -1)
    rotated.mul_(cos).addcmul_(swapped, sin)
