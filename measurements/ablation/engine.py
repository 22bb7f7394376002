"""The engine: checks a request, and sends it down the fastest path that knows the model."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ...scoring.errors import InputError
from ..models import longest_input
from . import gradients
from .cached import CachedPath
from .components import Component, Head, Mlp
from .edits import Ablation, Floats, Masks, margin
from .families import describe
from .hooks import HookPath
from .prompts import Prompt, aligned_rows

INTEGRATION_STEPS = 4
REFERENCE_POSITIONS_AT_ONCE = 512

Kind = TypeVar("Kind", bound=Component)


class Engine:
    """Ablates the heads and MLPs of a transformers causal language model.

    Make a new engine after changing the model's weights, device or precision.

    Args:
        network: The model, in evaluation mode.
        cached: False forces the hook path, on which your own hooks are called too.

    Example:
        >>> from observerbench.measurements.models import load_model
        >>> engine = Engine(load_model("openai-community/gpt2").network)
        >>> prompt = Prompt(tokens=(464, 3797, 3332, 319, 262), candidates=(2603, 8824))
        >>> engine.effects([prompt], Ablation((Head(9, 6), Mlp(8))), [[1, 0], [1, 1]]).shape
        (1, 2)
    """

    def __init__(self, network: Any, *, cached: bool = True) -> None:
        if network.training:
            raise InputError("The model is in training mode, where dropout is on. Call .eval().")
        self._hooks = HookPath(network)
        decoder = describe(network) if cached else None
        self._path = CachedPath(decoder, self._hooks.replacements) if decoder else self._hooks

    @property
    def path(self) -> str:
        """`cached`, or `hooks` where each mask takes a whole forward pass."""
        return "hooks" if self._path is self._hooks else "cached"

    def components(self, kind: type[Kind]) -> tuple[Kind, ...]:
        """Every component of this kind that the model has."""
        layers, config = self._hooks.modules(kind), self._hooks.config
        return tuple(cast(Kind, one) for layer in layers for one in kind.in_layer(layer, config))

    @property
    def heads(self) -> tuple[Head, ...]:
        """Every head that can be ablated."""
        return self.components(Head)

    @property
    def mlps(self) -> tuple[Mlp, ...]:
        """Every MLP that can be ablated."""
        return self.components(Mlp)

    def key_value_group(self, head: Head) -> int:
        """Heads of a layer with one number share keys and values. Where none do, all get 0."""
        heads: int = self._hooks.config.num_attention_heads
        groups = getattr(self._hooks.config, "num_key_value_heads", None) or heads
        return 0 if groups == heads else head.index // (heads // groups)

    def logits(self, prompts: Sequence[Prompt], ablation: Ablation, masks: ArrayLike) -> Tensor:
        """Next-token logits, as [prompts, masks, candidates]. A long answer's is its first token's
        logit plus its other tokens' log-probabilities."""
        self.check(prompts, ablation, candidates=0)
        return self._path.logits(prompts, ablation, _checked_masks(masks, len(ablation.components)))

    def clean_logits(self, prompts: Sequence[Prompt]) -> Tensor:
        """Next-token logits with nothing switched off, as [prompts, candidates]."""
        return self.logits(prompts, Ablation(()), [[]])[:, 0]

    def effects(self, prompts: Sequence[Prompt], ablation: Ablation, masks: ArrayLike) -> Floats:
        """Clean margin less ablated margin, as [prompts, masks]. The empty mask's is exactly 0."""
        self.check(prompts, ablation)
        switches = _checked_masks(masks, len(ablation.components))
        asked = len(switches)
        if switches.any(axis=1).all():
            switches = np.vstack([switches, np.zeros_like(switches[:1])])
        margins = margin(self._path.logits(prompts, ablation, switches)).numpy()
        empty = ~switches.any(axis=1)
        effects: Floats = np.where(empty, 0, margins[:, [empty.argmax()]] - margins)
        return effects[:, :asked]

    def head_outputs(self, prompts: Sequence[Prompt], heads: Sequence[Head]) -> Floats:
        """The heads' outputs at the last position, as [prompts, heads, head_dim]."""
        self.check(prompts, Ablation(tuple(heads)), candidates=0)
        return self._last_outputs(prompts, heads, 1).view(len(prompts), len(heads), -1).numpy()

    def mean_ablation(
        self, reference: Sequence[Prompt], components: Sequence[Component], positions: str = "last"
    ) -> Ablation:
        """Replace each component's output by its mean over the reference prompts of the same
        group. With `all` positions each has its own mean: the first token's is over first tokens,
        and the others line up from the end. Positions inside long answers share one more mean."""
        self.check(reference, Ablation(tuple(components), positions=positions), candidates=0)
        alike: dict[tuple[str, int], list[Prompt]] = defaultdict(list)
        for prompt in reference:
            alike[prompt.group, len(prompt.tokens) if positions == "all" else 1].append(prompt)
        sums: dict[str, Any] = {}
        counts: dict[str, Any] = {}
        for (group, span), prompts in sorted(alike.items(), reverse=True):  # longest first
            total = self._summed_outputs(prompts, components, span)
            rows = aligned_rows(len(sums.setdefault(group, np.zeros(total.shape))), span)
            sums[group][rows] += total
            counts.setdefault(group, np.zeros((span, 1)))[rows] += len(prompts)
        means = {group: (sums[group] / counts[group]).astype(np.float32) for group in sums}
        inside = self._means_inside_answers(reference, components)
        return Ablation(tuple(components), means, positions, answer_values=inside)

    def _means_inside_answers(
        self, reference: Sequence[Prompt], components: Sequence[Component]
    ) -> dict[str, Floats]:
        """By group, over every such position of the right and the wrong answers."""
        alike: dict[str, dict[int, list[Prompt]]] = defaultdict(lambda: defaultdict(list))
        for one in (one for prompt in reference for one in prompt.passes if one.inside_answer):
            alike[one.group][one.inside_answer].append(one)
        means = {}
        for group, by_span in alike.items():
            sums = [self._summed_outputs(some, components, span) for span, some in by_span.items()]
            count = sum(span * len(some) for span, some in by_span.items())
            means[group] = np.vstack(sums).sum(0) / np.float32(count)
        return means

    def _summed_outputs(
        self, prompts: Sequence[Prompt], components: Sequence[Component], span: int
    ) -> Floats:
        """[the last `span` positions, size]"""
        step = max(1, REFERENCE_POSITIONS_AT_ONCE // span)
        pieces = (prompts[at : at + step] for at in range(0, len(prompts), step))
        total: Any = sum(self._last_outputs(some, components, span).sum(0) for some in pieces)
        return cast(Floats, total.numpy())

    def _last_outputs(
        self, prompts: Sequence[Prompt], components: Sequence[Component], span: int
    ) -> Tensor:
        """[prompts, the last `span` positions, size]"""
        texts = [prompt.tokens for prompt in prompts]
        return torch.stack(self._hooks.outputs(texts, components, [range(-span, 0)] * len(texts)))

    def attributions(self, prompts: Sequence[Prompt], ablation: Ablation) -> Floats:
        """Attribution patching: each effect to first order, as [prompts, components]."""
        self.check(prompts, ablation)
        return gradients.slopes(self._hooks, prompts, ablation, [0.0])[:, 0].numpy()

    def integrated_gradients(
        self, prompts: Sequence[Prompt], ablation: Ablation, steps: int = INTEGRATION_STEPS
    ) -> Floats:
        """Each component's share of the effect of switching them all off, as [prompts,
        components]. The shares add up to that effect, more nearly with more steps."""
        self.check(prompts, ablation)
        return gradients.integrated(self._hooks, prompts, ablation, steps).numpy()

    def direct_attributions(self, prompts: Sequence[Prompt], ablation: Ablation) -> Floats:
        """Direct logit attribution: how much less each component's replacement writes straight to
        the margin, at the final norm's clean scale, as [prompts, components]."""
        self.check(prompts, ablation)
        return gradients.direct(self._hooks, prompts, ablation).numpy()

    def attention(self, prompts: Sequence[Prompt]) -> tuple[Tensor, Tensor]:
        """Logits under eager attention, and where the last position looks, as [prompts, heads,
        positions] in the order of `heads`."""
        self.check(prompts, Ablation(()), candidates=0)
        return self._hooks.attention(prompts)

    @property
    def longest_prompt(self) -> float:
        """The most tokens that the model reads."""
        return longest_input(self._hooks.config)

    def check(self, prompts: Sequence[Prompt], ablation: Ablation, candidates: int = 2) -> None:
        """Raise an InputError that lists whatever keeps this ablation from running."""
        problems = self._absent(ablation.components)
        if len(set(ablation.components)) < len(ablation.components):
            problems.append("A component is listed twice.")
        counts = {len(prompt.candidates) for prompt in prompts}
        if not prompts:
            problems.append("There are no prompts.")
        elif len(counts) > 1 or min(counts) < candidates:
            problems.append("Give every prompt as many candidates; an effect needs two or more.")
        for number, prompt in enumerate(prompts):
            if fault := self._fault(prompt, ablation):
                problems.append(f"Prompt {number} {fault}.")
        if problems:
            raise InputError("The ablation can't be run.", problems)

    def _fault(self, prompt: Prompt, ablation: Ablation) -> str | None:
        longest, vocabulary = self.longest_prompt, self._hooks.config.vocab_size
        if ablation.counterfactual and not prompt.counterfactual:
            return "needs a counterfactual"
        for one in prompt.passes:
            other = one.counterfactual if ablation.counterfactual else ()
            length = max(len(one.tokens), len(other)) if prompt.tokens else 0
            if not 1 <= length <= longest:
                return f"has {length} tokens; use 1 to {longest}"
            if not all(0 <= token < vocabulary for token in (*one.tokens, *one.candidates, *other)):
                return "has a token that is not in the vocabulary"
        return None

    def _absent(self, components: Sequence[Component]) -> list[str]:
        """A sentence for each component that the model lacks."""
        kinds = {type(one) for one in components}
        present = {kind: self.components(kind) for kind in kinds}
        problems = []
        for one in components:
            alike = present[type(one)]
            if not alike:
                problems.append(f"The model has no {one.title} to ablate.")
            elif one not in alike:
                known = f"Its {one.noun}s run from {alike[0]} to {alike[-1]}."
                problems.append(f"The model has no {one.title}. {known}")
        return problems


def _checked_masks(masks: ArrayLike, components: int) -> Masks:
    wanted = f"Masks must be one or more rows of {components} zeros and ones, one a component."
    try:
        table = np.asarray(masks)
    except ValueError:
        raise InputError(wanted) from None
    if table.shape[1:] != (components,) or not len(table) or not np.isin(table, (0, 1)).all():
        raise InputError(wanted)
    return table.astype(np.bool_)
