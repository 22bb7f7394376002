"""Reading a model at the last token of many prompts.

Prompts that share a prefix are packed into a tree and run as one sequence, in which a token
attends to its ancestors only, so a shared token is computed once. Models that a tree mask does not
describe, such as those with recurrent layers, get padded batches.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

TREE_MODELS = ("llama", "qwen2", "qwen3", "gemma2")
# Attention grows with the square of a pack, so larger packs cost more than they share.
PACK_TOKENS = 640

Prompt = Sequence[int]


@dataclass(frozen=True)
class Readout:
    residuals: Tensor  # [prompt, layer, width]
    log_probabilities: Tensor  # [prompt, answer], over the whole vocabulary
    computed_tokens: int


@dataclass(frozen=True)
class Batch:
    prompts: list[int]  # which prompts it holds
    rows: list[int]  # where each one ends
    columns: list[int]
    tokens: Tensor
    positions: Tensor
    visible: Tensor  # [row, token], or [1, 1, token, token] for a tree


def read_last_tokens(
    model: Any,
    prompts: Sequence[Prompt],
    layers: Sequence[int],
    answers: Sequence[int],
    *,
    share_prefixes: bool = True,
) -> Readout:
    """The residual stream after each of `layers` (1 is the first block), and how likely each of
    `answers` is to come next."""
    share = share_prefixes and _takes_tree(model, max(map(len, prompts)))
    residuals = torch.empty(len(prompts), len(layers), model.get_input_embeddings().embedding_dim)
    log_probabilities = torch.empty(len(prompts), len(answers))
    computed = 0
    for batch in _trees(prompts) if share else _padded(prompts):
        states, logits = _forward(model, batch, layers)
        residuals[batch.prompts] = states
        log_probabilities[batch.prompts] = logits.log_softmax(-1)[:, answers].cpu()
        computed += batch.tokens.numel()
    return Readout(residuals, log_probabilities, computed)


def _takes_tree(model: Any, longest: int) -> bool:
    window = getattr(model.config, "sliding_window", None)
    return model.config.model_type in TREE_MODELS and (window is None or longest <= window)


def _forward(model: Any, batch: Batch, layers: Sequence[int]) -> tuple[Tensor, Tensor]:
    states: dict[int, Tensor] = {}

    def keep(layer: int) -> Any:
        def hook(_module: Any, _inputs: Any, output: Any) -> None:
            hidden = output[0] if isinstance(output, tuple) else output
            states[layer] = hidden[batch.rows, batch.columns].float().cpu()

        return hook

    mask = batch.visible
    if mask.ndim == 4:
        mask = torch.where(mask, 0.0, torch.finfo(model.dtype).min).to(model.dtype)
    ends, end_of_prompt = torch.tensor(batch.columns).unique(return_inverse=True)
    blocks = model.get_decoder().layers
    hooks = [blocks[layer - 1].register_forward_hook(keep(layer)) for layer in layers]
    try:
        with torch.no_grad():
            logits = model(
                input_ids=batch.tokens.to(model.device),
                position_ids=batch.positions.to(model.device),
                attention_mask=mask.to(model.device),
                logits_to_keep=ends,
                use_cache=False,
            ).logits
    finally:
        for hook in hooks:
            hook.remove()
    stacked = torch.stack([states[layer] for layer in layers], dim=1)
    return stacked, logits[batch.rows, end_of_prompt.tolist()].float()


def _trees(prompts: Sequence[Prompt]) -> Iterator[Batch]:
    """In sorted order, a prompt shares its longest prefix with the one before it."""
    tokens: list[int] = []
    paths: dict[int, list[int]] = {}
    path: list[int] = []
    for index in sorted(range(len(prompts)), key=lambda index: tuple(prompts[index])):
        prompt, shared = prompts[index], 0
        while shared < min(len(path), len(prompt)) and tokens[path[shared]] == prompt[shared]:
            shared += 1
        added = len(prompt) - shared
        # A long shared prefix is worth an oversized pack: a new pack would compute it again.
        if paths and len(tokens) + added > PACK_TOKENS + 2 * shared:
            yield _tree(tokens, paths)
            tokens, paths, shared, added = [], {}, 0, len(prompt)
        path = path[:shared] + list(range(len(tokens), len(tokens) + added))
        tokens += prompt[shared:]
        paths[index] = path
    yield _tree(tokens, paths)


def _tree(tokens: list[int], paths: dict[int, list[int]]) -> Batch:
    positions = torch.zeros(len(tokens), dtype=torch.long)
    visible = torch.zeros(len(tokens), len(tokens), dtype=torch.bool)
    for path in paths.values():
        nodes = torch.tensor(path)
        positions[nodes] = torch.arange(len(path))
        visible[nodes[:, None], nodes] = True
    ends = [path[-1] for path in paths.values()]
    # Ancestors come earlier in the pack, so the lower triangle is the causal part.
    mask = visible.tril()[None, None]
    return Batch(list(paths), [0] * len(ends), ends, torch.tensor([tokens]), positions[None], mask)


def _padded(prompts: Sequence[Prompt]) -> Iterator[Batch]:
    """Padding goes on the right, where no real token can see it."""
    waiting = sorted(range(len(prompts)), key=lambda index: -len(prompts[index]))
    while waiting:
        width = len(prompts[waiting[0]])
        count = max(1, 4 * PACK_TOKENS // width)
        chosen, waiting = waiting[:count], waiting[count:]
        lengths = [len(prompts[index]) for index in chosen]
        tokens = torch.tensor([[*prompts[i], *[0] * (width - len(prompts[i]))] for i in chosen])
        positions = torch.arange(width).expand(len(chosen), width)
        visible = (positions < torch.tensor(lengths)[:, None]).long()
        ends = [length - 1 for length in lengths]
        yield Batch(chosen, list(range(len(chosen))), ends, tokens, positions, visible)
