"""Whole forward passes with hooks on each attention output projection, for any decoder model."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from ...scoring.errors import InputError
from ..work import Batcher
from .memory import rows_that_fit
from .terms import Ablation, Head, Masks, Prompt, by_layer, margin

OUTPUT_PROJECTION = re.compile(
    r"\.(\d+)\.(?:attn|self_attn|attention|self_attention)\.(?:c_proj|o_proj|out_proj|dense)$"
)
# Takes a layer's number and its heads' outputs at the last position, [batch, heads, head_dim].
Edit = Callable[[int, Tensor], Tensor]


class HookPath:
    """Batches hold prompts of one length: a recurrent layer would read padding as text."""

    def __init__(self, network: Any) -> None:
        self.network = network
        self.projections = {
            int(found[1]): module
            for name, module in network.get_decoder().named_modules()  # not a vision tower's
            if (found := OUTPUT_PROJECTION.search(name))
        }
        if not self.projections:
            raise InputError(
                f"No attention output projection was found in {type(network).__name__}, so its "
                "heads can't be ablated. See 'Adding a model' in docs/measuring.md."
            )
        self.config = network.config.get_text_config()
        self.heads_per_layer: int = self.config.num_attention_heads
        first = next(iter(self.projections.values()))
        inputs = first.in_features if hasattr(first, "in_features") else first.weight.shape[0]
        self.head_dim: int = inputs // self.heads_per_layer
        self._batchers: dict[tuple[int, int], Batcher] = {}

    @torch.no_grad()
    def logits(self, prompts: Sequence[Prompt], ablation: Ablation, masks: Masks) -> Tensor:
        """[prompts, masks, candidates]"""
        values = ablation.replacements(prompts, self.head_dim).to(self.network.device)
        switches = torch.tensor(masks, device=self.network.device)
        places = by_layer(ablation.heads)
        repeated = [prompt for prompt in prompts for _ in masks]

        def run(rows: Sequence[int]) -> Tensor:
            pairs = torch.tensor(rows, device=self.network.device)
            new, off = values[pairs // len(masks)], switches[pairs % len(masks), :, None]

            def edit(layer: int, outputs: Tensor) -> Tensor:
                for place in places.get(layer, ()):
                    index = ablation.heads[place].index
                    outputs[:, index] = new[:, place].where(off[:, place], outputs[:, index])
                return outputs

            with self._editing(edit):
                return self._forward([repeated[row] for row in rows])[0]

        return self._map(repeated, run).view(len(prompts), len(masks), -1)

    @torch.no_grad()
    def head_outputs(self, prompts: Sequence[Prompt], heads: Sequence[Head]) -> Tensor:
        """[prompts, heads, head_dim]"""

        def run(rows: Sequence[int]) -> Tensor:
            seen: dict[int, Tensor] = {}
            with self._editing(seen.setdefault):
                self._forward([prompts[row] for row in rows])
            return _pick(seen, heads)

        return self._map(prompts, run)

    @torch.enable_grad()
    def attributions(self, prompts: Sequence[Prompt], ablation: Ablation) -> Tensor:
        """[prompts, heads]: (output − replacement) · ∂margin/∂output, on the clean run."""
        values = ablation.replacements(prompts, self.head_dim).to(self.network.device)
        layers = by_layer(ablation.heads)

        def run(rows: Sequence[int]) -> Tensor:
            seen: dict[int, Tensor] = {}

            def watch(layer: int, outputs: Tensor) -> Tensor:
                if layer in layers:
                    seen[layer] = outputs if outputs.requires_grad else outputs.requires_grad_()
                return outputs

            with self._editing(watch):
                logits = self._forward([prompts[row] for row in rows])[0]
            slopes = torch.autograd.grad(margin(logits).sum(), list(seen.values()))
            change = _pick(seen, ablation.heads).detach() - values[list(rows)]
            return (change * _pick(dict(zip(seen, slopes, strict=True)), ablation.heads)).sum(-1)

        return self._map(prompts, run, layers_kept=len(self.projections))

    @torch.no_grad()
    def attention(self, prompts: Sequence[Prompt]) -> tuple[Tensor, Tensor]:
        """Under eager attention: logits, and the last position's weights as [prompts, every
        head, positions], zero beyond a prompt's end."""
        width = max(len(prompt.tokens) for prompt in prompts)
        read: dict[int, Tensor] = {}

        def run(rows: Sequence[int]) -> Tensor:
            logits, output = self._forward([prompts[row] for row in rows], output_attentions=True)
            read.update(zip(rows, logits.cpu(), strict=True))
            last = torch.cat([layer[:, :, -1] for layer in output.attentions], 1).float()
            return torch.nn.functional.pad(last, (0, width - last.shape[-1]))

        usual = self.network.config._attn_implementation
        self.network.set_attn_implementation("eager")
        try:
            weights = self._map(prompts, run, layers_kept=len(self.projections))
        finally:
            self.network.set_attn_implementation(usual)
        return torch.stack([read[row] for row in range(len(prompts))]), weights

    def _forward(self, prompts: Sequence[Prompt], **asked: bool) -> tuple[Tensor, Any]:
        device = self.network.device
        tokens = torch.tensor([prompt.tokens for prompt in prompts], device=device)
        wanted = torch.tensor([prompt.candidates for prompt in prompts], device=device)
        with ExitStack() as hooks:
            if wanted.numel():
                unembedding = self.network.get_output_embeddings()
                hooks.enter_context(unembedding.register_forward_hook(partial(_reread, wanted)))
            output = self.network(input_ids=tokens, use_cache=False, logits_to_keep=1, **asked)
        return output.logits[:, -1].float(), output

    @contextmanager
    def _editing(self, edit: Edit) -> Iterator[None]:
        def hook(layer: int, _: Any, inputs: tuple[Tensor, ...]) -> Tensor:
            earlier, last = inputs[0][:, :-1], inputs[0][:, -1].clone()
            last = edit(layer, last.unflatten(1, (self.heads_per_layer, self.head_dim)))
            return torch.cat([earlier, last.flatten(1)[:, None]], 1)

        with ExitStack() as hooks:
            for layer, module in self.projections.items():
                hooks.enter_context(module.register_forward_pre_hook(partial(hook, layer)))
            yield

    def _map(
        self,
        prompts: Sequence[Prompt],
        run: Callable[[Sequence[int]], Tensor],
        layers_kept: int = 1,
    ) -> Tensor:
        """Call `run` on batches of row numbers, and put its results back in the prompts' order."""

        def length(row: int) -> int:
            return len(prompts[row].tokens)

        order = sorted(range(len(prompts)), key=length)
        tokens = rows_that_fit(
            self.network.device, 128 * self.config.hidden_size * layers_kept, 512
        )
        results: list[Tensor] = []
        for width, rows in groupby(order, length):
            batcher = self._batchers.setdefault((width, layers_kept), Batcher(tokens // width))
            results += batcher.map(list(rows), lambda batch: run(batch).cpu())
        return torch.cat(results)[torch.tensor(order).argsort()]


def _pick(layers: dict[int, Tensor], heads: Sequence[Head]) -> Tensor:
    return torch.stack([layers[head.layer][:, head.index] for head in heads], 1).float()


def _reread(wanted: Tensor, unembedding: Any, inputs: tuple[Tensor, ...], _: Tensor) -> Tensor:
    """Only the candidates' logits, summed pairwise in float32. GPT-2's are near -100, where a
    matrix product's rounding alone can exceed 1e-4; in bfloat16 it would swamp small effects."""
    logits: Tensor = (inputs[0][:, -1:].float() * unembedding.weight[wanted].float()).sum(-1)
    if unembedding.bias is not None:
        logits = logits + unembedding.bias[wanted]
    return logits[:, None]
