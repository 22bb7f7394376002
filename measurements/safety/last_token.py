"""Reading a model at the last token of many prompts.

Prompts that share a prefix are packed into a tree and run as one sequence, in which a token
attends to its ancestors only, so a shared token is computed once. Models that a tree mask does not
describe, such as those with recurrent layers, get padded batches.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from ...scoring.errors import InputError
from ...scoring.storage.files import sha256
from ..batching import Batcher
from ..models import float32_output, memory_advice

TREE_MODELS = ("llama", "qwen2", "qwen3", "gemma2", "gpt2", "gpt_neox")
# Attention grows with the square of a pack, so larger packs cost more than they share.
PACK_TOKENS = 640
MOST_PROMPTS = 1024

Tokens = Sequence[int]


@dataclass(frozen=True)
class Readout:
    residuals: Tensor  # [prompt, layer, width]
    log_probabilities: Tensor  # [prompt, answer], over the whole vocabulary


class _FarEnough(Exception):
    """Ends a forward pass at the last layer that is read."""


class LastTokenReader:
    """Reads the residual stream after each of `layers`, where 1 is the first block.

    With `remember`, it keeps every token's keys and values, and a later prompt that continues an
    earlier one costs only its new tokens. A `batcher` that is passed in keeps its size afterwards.
    """

    def __init__(
        self,
        network: Any,
        layers: Sequence[int],
        *,
        remember: bool = False,
        batcher: Batcher | None = None,
    ) -> None:
        self.computed_tokens = 0
        self._network, self._layers = network, layers
        self._batcher = batcher or Batcher(MOST_PROMPTS, memory_advice(network.dtype))
        self._nodes: dict[tuple[int, int], int] = {}  # (parent, token) to node
        self._memory: Any = DynamicCache() if remember else None
        self._slots: dict[int, int] = {}  # node to its place in the memory

    def read(self, prompts: Sequence[Tokens], answers: Sequence[int]) -> Readout:
        """Each prompt's residuals, and how likely each of `answers` is to come next.

        With no answers, the model runs only as far as the last of the layers.
        """
        config = self._network.config
        window = getattr(config, "sliding_window", None)
        as_tree = config.model_type in TREE_MODELS and max(map(len, prompts)) <= (window or 1e9)
        run = self._run_tree if as_tree else self._run_padded
        whole = bool(answers) or self._memory is not None
        residuals = torch.empty(len(prompts), len(self._layers), residual_width(self._network))
        log_probabilities = torch.empty(len(prompts), len(answers))

        def compute(batch: Sequence[int]) -> None:
            states, logits = run([prompts[index] for index in batch], whole)
            residuals[list(batch)] = states
            if answers:
                log_probabilities[list(batch)] = logits.log_softmax(-1)[:, answers].cpu()

        for pack in self._tree_packs(prompts) if as_tree else _padded_packs(prompts):
            self._batcher.map(pack, compute)
        if not (residuals.isfinite().all() and log_probabilities.isfinite().all()):
            raise InputError("The model's activations overflowed. Use --dtype bfloat16 or float32.")
        return Readout(residuals, log_probabilities)

    def _path(self, prompt: Tokens) -> list[int]:
        path = [-1]
        for token in prompt:
            path.append(self._nodes.setdefault((path[-1], token), len(self._nodes)))
        return path[1:]

    def _tree_packs(self, prompts: Sequence[Tokens]) -> Iterator[list[int]]:
        """In sorted order, a prompt shares its longest prefix with the one before it."""
        pack: list[int] = []
        held: set[int] = set()
        for index in sorted(range(len(prompts)), key=lambda index: tuple(prompts[index])):
            nodes = {node for node in self._path(prompts[index]) if node not in self._slots}
            # A long shared prefix is worth an oversized pack: a new pack would compute it again.
            if pack and len(held | nodes) > PACK_TOKENS + 2 * len(held & nodes):
                yield pack
                pack, held = [], set()
            pack.append(index)
            held |= nodes
        yield pack

    def _run_tree(self, prompts: Sequence[Tokens], whole: bool) -> tuple[Tensor, Tensor]:
        paths = [self._path(prompt) for prompt in prompts]
        inputs = {
            node: (token, position)
            for path, prompt in zip(paths, prompts, strict=True)
            for position, (node, token) in enumerate(zip(path, prompt, strict=True))
        }
        ends = {path[-1] for path in paths}
        past = [node for node in inputs if node in self._slots and node not in ends]
        new = [node for node in inputs if node not in self._slots or node in ends]
        place = {node: index for index, node in enumerate(past + new)}
        visible = torch.zeros(len(place), len(place), dtype=torch.bool)
        for path in paths:
            places = torch.tensor([place[node] for node in path])
            visible[places[:, None], places] = torch.ones(len(path), len(path)).tril().bool()
        dtype = self._network.dtype
        mask = torch.where(visible[len(past) :], 0.0, torch.finfo(dtype).min).to(dtype)
        tokens, positions = torch.tensor([inputs[node] for node in new]).T
        columns = [place[path[-1]] - len(past) for path in paths]
        cache = self._recall(past)
        found = self._forward(
            tokens[None], positions[None], mask[None, None], [0] * len(paths), columns, cache, whole
        )
        if cache is not None:
            start = self._memory.get_seq_length()
            for index, layer in enumerate(cache.layers):
                added = (states[:, :, len(past) :] for states in (layer.keys, layer.values))
                self._memory.update(*added, index)
            self._slots |= {node: start + offset for offset, node in enumerate(new)}
        return found

    def _recall(self, nodes: Sequence[int]) -> Any:
        """A cache that holds these nodes alone."""
        if self._memory is None:
            return None
        cache, slots = DynamicCache(), [self._slots[node] for node in nodes]
        for index, layer in enumerate(self._memory.layers if slots else ()):
            cache.update(layer.keys[:, :, slots], layer.values[:, :, slots], index)
        return cache

    def _run_padded(self, prompts: Sequence[Tokens], whole: bool) -> tuple[Tensor, Tensor]:
        """Padding goes on the right, where no real token can see it."""
        lengths = [len(prompt) for prompt in prompts]
        tokens = torch.tensor(
            [[*prompt, *[0] * (max(lengths) - len(prompt))] for prompt in prompts]
        )
        positions = torch.arange(max(lengths)).expand(tokens.shape)
        visible = (positions < torch.tensor(lengths)[:, None]).long()
        rows, columns = list(range(len(prompts))), [length - 1 for length in lengths]
        return self._forward(tokens, positions, visible, rows, columns, None, whole)

    def _forward(
        self,
        tokens: Tensor,
        positions: Tensor,
        mask: Tensor,
        rows: list[int],
        columns: list[int],
        cache: Any,
        whole: bool,
    ) -> tuple[Tensor, Tensor]:
        """The residuals at (`rows`, `columns`) and, from a `whole` pass, the logits."""
        network, logits = self._network, torch.empty(0)
        states = torch.empty(len(rows), len(self._layers), residual_width(network))

        def keep(index: int, _module: Any, _inputs: Any, output: Any) -> None:
            hidden = output[0] if isinstance(output, tuple) else output
            states[:, index] = hidden[rows, columns].float().cpu()
            if not whole and self._layers[index] == max(self._layers):
                raise _FarEnough

        ends, end_of_prompt = torch.tensor(columns).unique(return_inverse=True)
        blocks = decoder_blocks(network)
        with ExitStack() as hooks, torch.no_grad(), float32_output(network), suppress(_FarEnough):
            for index, layer in enumerate(self._layers):
                hooks.enter_context(blocks[layer - 1].register_forward_hook(partial(keep, index)))
            logits = network(
                input_ids=tokens.to(network.device),
                position_ids=positions.to(network.device),
                attention_mask=mask.to(network.device),
                logits_to_keep=ends,
                cache=cache,
                use_cache=cache is not None,
            ).logits[rows, end_of_prompt.tolist()]
        self.computed_tokens += tokens.numel()
        return states, logits


def decoder_blocks(network: Any) -> Any:
    """The transformer's blocks, whatever its class calls them."""
    depth = network.config.get_text_config().num_hidden_layers
    lists = (
        part for part in network.get_decoder().modules() if isinstance(part, torch.nn.ModuleList)
    )
    return next(part for part in lists if len(part) == depth)


def residual_width(network: Any) -> int:
    """Not always the embeddings' width: OPT projects those."""
    return int(network.config.get_text_config().hidden_size)


def weights_fingerprint(network: Any) -> str:
    """Tells one model from another by the start of each of its first block's weights."""
    starts = [
        weights.flatten()[:256].float() for weights in decoder_blocks(network)[0].parameters()
    ]
    return sha256(torch.cat(starts).cpu().numpy().tobytes())[:16]


def _padded_packs(prompts: Sequence[Tokens]) -> Iterator[list[int]]:
    waiting = sorted(range(len(prompts)), key=lambda index: -len(prompts[index]))
    while waiting:
        count = max(1, 4 * PACK_TOKENS // len(prompts[waiting[0]]))
        yield waiting[:count]
        waiting = waiting[count:]
