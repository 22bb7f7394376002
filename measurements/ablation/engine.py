"""The engine: checks a request, and sends it down the fastest path that knows the model."""

from collections import Counter, defaultdict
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
        texts = [prompt.tokens for prompt in prompts]
        outputs = torch.stack(self._hooks.outputs(texts, heads, [[-1]] * len(texts)))
        return outputs.view(len(texts), len(heads), -1).numpy()

    def mean_ablation(
        self, reference: Sequence[Prompt], components: Sequence[Component], positions: str = "last"
    ) -> Ablation:
        """Replace each component's output by its mean over the reference prompts of the same
        group. With `all` positions each has its own mean: the first token's is over first tokens,
        and the others line up from the end. Positions inside long answers share one more mean."""
        self.check(reference, Ablation(tuple(components), positions=positions), candidates=0)
        spans = [len(prompt.tokens) if positions == "all" else 1 for prompt in reference]
        longest: Counter[str] = Counter()
        for prompt, span in zip(reference, spans, strict=True):
            longest[prompt.group] = max(longest[prompt.group], span)
        own = [
            (prompt, aligned_rows(longest[prompt.group], span).tolist())
            for prompt, span in zip(reference, spans, strict=True)
        ]
        passes = [one for prompt in reference for one in prompt.passes if one.inside_answer]
        inside = self._means([(one, [0] * one.inside_answer) for one in passes], components)
        values = self._means(own, components)
        return Ablation(tuple(components), values, positions, answer_values=inside)

    def _means(
        self, counted: Sequence[tuple[Prompt, list[int]]], components: Sequence[Component]
    ) -> dict[str, Floats]:
        """For each group, a table of mean outputs. Each prompt comes with the rows of that table
        to which its last positions count."""
        sums: dict[str, dict[int, Any]] = defaultdict(lambda: defaultdict(float))
        counts = Counter((prompt.group, row) for prompt, rows in counted for row in rows)
        by_length = sorted(counted, key=lambda pair: len(pair[0].tokens))
        most = max((len(rows) for _, rows in counted), default=1)
        step = max(1, REFERENCE_POSITIONS_AT_ONCE // most)
        for start in range(0, len(counted), step):
            prompts, tables = zip(*by_length[start : start + step], strict=True)
            last = [range(-len(rows), 0) for rows in tables]
            found = self._hooks.outputs([prompt.tokens for prompt in prompts], components, last)
            for prompt, rows, outputs in zip(prompts, tables, found, strict=True):
                for row, output in zip(rows, outputs.double().numpy(), strict=True):
                    sums[prompt.group][row] += output
        return {
            group: np.array([rows[row] / counts[group, row] for row in sorted(rows)], np.float32)
            for group, rows in sums.items()
        }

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
