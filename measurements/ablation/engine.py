"""The engine: checks a request, and sends it down the fastest path that knows the model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from ...scoring.errors import InputError
from .cached import CachedPath
from .hooks import HookPath
from .terms import Ablation, Floats, Head, Masks, Prompt, margin
from .weights import describe


class Engine:
    """Ablates heads of a transformers causal language model at the last position.

    Make a new engine after changing the model's weights, device or precision.
    """

    def __init__(self, network: Any, *, cached: bool = True) -> None:
        if network.training:
            raise InputError("The model is in training mode, where dropout is on. Call .eval().")
        self._hooks = HookPath(network)
        decoder = describe(network) if cached else None
        self._path = CachedPath(decoder) if decoder else self._hooks

    @property
    def path(self) -> str:
        """`cached`, or `hooks` where each mask takes a whole forward pass."""
        return "hooks" if self._path is self._hooks else "cached"

    @property
    def heads(self) -> tuple[Head, ...]:
        """Every head that can be ablated."""
        indices = range(self._hooks.heads_per_layer)
        return tuple(Head(layer, index) for layer in self._hooks.projections for index in indices)

    def key_value_group(self, head: Head) -> int:
        """Heads of a layer with one number share keys and values. Where none do, all get 0."""
        heads = self._hooks.heads_per_layer
        groups = getattr(self._hooks.config, "num_key_value_heads", None) or heads
        return 0 if groups == heads else head.index // (heads // groups)

    def logits(self, prompts: Sequence[Prompt], ablation: Ablation, masks: ArrayLike) -> Tensor:
        """Next-token logits, as [prompts, masks, candidates]."""
        self._check(prompts, ablation.heads)
        return self._path.logits(prompts, ablation, _checked_masks(masks, len(ablation.heads)))

    def clean_logits(self, prompts: Sequence[Prompt]) -> Tensor:
        """[prompts, candidates]"""
        return self.logits(prompts, Ablation(()), [[]])[:, 0]

    def effects(self, prompts: Sequence[Prompt], ablation: Ablation, masks: ArrayLike) -> Floats:
        """Clean margin less ablated margin, as [prompts, masks]. The empty mask's is exactly 0."""
        self._check(prompts, ablation.heads, candidates=2)
        switches = _checked_masks(masks, len(ablation.heads))
        asked = len(switches)
        if switches.any(axis=1).all():
            switches = np.vstack([switches, np.zeros_like(switches[:1])])
        margins = margin(self._path.logits(prompts, ablation, switches)).numpy()
        empty = ~switches.any(axis=1)
        effects: Floats = np.where(empty, 0, margins[:, [empty.argmax()]] - margins)
        return effects[:, :asked]

    def head_outputs(self, prompts: Sequence[Prompt], heads: Sequence[Head]) -> Floats:
        """What each head hands to the output projection, as [prompts, heads, head_dim]."""
        self._check(prompts, heads)
        return self._hooks.head_outputs(prompts, heads).numpy()

    def mean_ablation(self, reference: Sequence[Prompt], heads: Sequence[Head]) -> Ablation:
        """Replace each head's output by its mean over the reference prompts of the same group."""
        return Ablation.from_outputs(heads, reference, self.head_outputs(reference, heads))

    def attributions(self, prompts: Sequence[Prompt], ablation: Ablation) -> Floats:
        """Attribution patching: each head's effect to first order, as [prompts, heads]."""
        self._check(prompts, ablation.heads, candidates=2)
        return self._hooks.attributions(prompts, ablation).numpy()

    def attention(self, prompts: Sequence[Prompt]) -> tuple[Tensor, Tensor]:
        """Logits under eager attention, and where the last position looks, as [prompts, heads,
        positions] in the order of `heads`."""
        self._check(prompts, ())
        return self._hooks.attention(prompts)

    def _check(self, prompts: Sequence[Prompt], heads: Sequence[Head], candidates: int = 0) -> None:
        config, known = self._hooks.config, self.heads
        longest = getattr(config, "max_position_embeddings", None) or np.inf
        problems = [
            f"The model has no head {head}. Its heads run from {known[0]} to {known[-1]}."
            for head in sorted(set(heads) - set(known))
        ]
        if len(set(heads)) < len(heads):
            problems.append("A head is listed twice.")
        counts = {len(prompt.candidates) for prompt in prompts}
        if not prompts:
            problems.append("There are no prompts.")
        elif len(counts) > 1 or min(counts) < candidates:
            problems.append("Give every prompt as many candidates; an effect needs two or more.")
        for number, prompt in enumerate(prompts):
            used = (*prompt.tokens, *prompt.candidates)
            if not 1 <= len(prompt.tokens) <= longest:
                problems.append(
                    f"Prompt {number} has {len(prompt.tokens)} tokens; use 1 to {longest}."
                )
            elif min(used) < 0 or max(used) >= config.vocab_size:
                problems.append(f"Prompt {number} has a token that is not in the vocabulary.")
        if problems:
            raise InputError("The ablation can't be run.", problems)


def _checked_masks(masks: ArrayLike, heads: int) -> Masks:
    wanted = f"Masks must be one or more rows of {heads} zeros and ones, one for each head."
    try:
        table = np.asarray(masks)
    except ValueError:
        raise InputError(wanted) from None
    if table.shape[1:] != (heads,) or not len(table) or not np.isin(table, (0, 1)).all():
        raise InputError(wanted)
    return table.astype(np.bool_)
