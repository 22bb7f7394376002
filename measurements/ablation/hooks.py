"""Whole forward passes with hooks on the heads' and MLPs' outputs, for any decoder model."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor

from ...scoring.errors import InputError
from ..models import memory_advice
from ..work import Batcher
from .memory import rows_that_fit
from .terms import Ablation, Component, Masks, Mlp, Prompt, Site, by_site, in_groups

OUTPUT_PROJECTION = re.compile(
    r"\.(\d+)\.(?:attn|self_attn|attention|self_attention|attn\.attention)"
    r"\.(?:c_proj|o_proj|out_proj|dense)$"
)
# An MLP's last projection where it has one, since some MLPs add the residual stream themselves.
MLP_OUTPUT = re.compile(
    r"\.(\d+)\.(?:fc2|(?:mlp|ffn|feed_forward|block_sparse_moe)"
    r"(?:\.(?:c_proj|down_proj|dense_4h_to_h|fc_out|fc2))?)$"
)
# Takes a site and its outputs, [batch, positions, heads or 1, size], and returns the ones to use.
Edit = Callable[[Site, Tensor], Tensor]
Values = dict[Site, Tensor]  # [prompts, positions, the site's ablated components, size]


class HookPath:
    """Batches hold prompts of one length: a recurrent layer would read padding as text."""

    def __init__(self, network: Any) -> None:
        self.network = network
        self.modules = {
            Site(int(found[1]), pattern is MLP_OUTPUT): module
            for name, module in network.get_decoder().named_modules()  # not a vision tower's
            for pattern in (OUTPUT_PROJECTION, MLP_OUTPUT)
            if (found := pattern.search(name))
        }
        first = next((module for site, module in self.modules.items() if not site.is_mlp), None)
        if first is None:
            raise InputError(
                f"No attention output projection was found in {type(network).__name__}, so its "
                "heads can't be ablated. See 'Adding a model' in docs/measuring.md."
            )
        self.config = network.config.get_text_config()
        self.heads_per_layer: int = self.config.num_attention_heads
        inputs = first.in_features if hasattr(first, "in_features") else first.weight.shape[0]
        self.head_dim: int = inputs // self.heads_per_layer
        self._batchers: dict[tuple[int, bool], Batcher] = {}

    @torch.no_grad()
    def logits(self, prompts: Sequence[Prompt], ablation: Ablation, masks: Masks) -> Tensor:
        """[prompts, masks, candidates]"""
        return self.sweep(prompts, ablation, torch.from_numpy(masks).float(), self.ablated)

    def sweep(
        self,
        prompts: Sequence[Prompt],
        ablation: Ablation,
        switches: Tensor,
        run: Callable[[Sequence[Prompt], Ablation, Values, Tensor], Tensor],
    ) -> Tensor:
        """Call `run` on every prompt with every row of switches: [prompts, switches, results]."""

        def run_alike(alike: Sequence[Prompt]) -> Tensor:
            @lru_cache(1)  # one prompt's switches may fill many batches
            def values(first: int, last: int) -> Values:
                return self.replacements(alike[first : last + 1], ablation, ablation.span(alike[0]))

            def run_pairs(pairs: Sequence[int]) -> Tensor:
                rows = [pair // len(switches) for pair in pairs]
                found, offsets = values(rows[0], rows[-1]), [row - rows[0] for row in rows]
                some = {site: tensor[offsets] for site, tensor in found.items()}
                settings = switches[[pair % len(switches) for pair in pairs]]
                return run([alike[row] for row in rows], ablation, some, settings).cpu()

            batcher = self._batcher(alike[0], keeps_layers=torch.is_grad_enabled())
            results = batcher.map(range(len(alike) * len(switches)), run_pairs)
            return torch.cat(results).view(len(alike), len(switches), -1)

        return in_groups(prompts, _length, partial(in_groups, key=ablation.span, run=run_alike))

    def ablated(
        self, prompts: Sequence[Prompt], ablation: Ablation, values: Values, switches: Tensor
    ) -> Tensor:
        """Logits, with each output moved towards its value: not at all at 0, all the way at 1."""
        places = by_site(ablation.heads)

        def edit(site: Site, outputs: Tensor) -> Tensor:
            indices = [ablation.heads[place].index for place in places[site]]
            span, device = values[site].shape[1], outputs.device
            shares = switches[:, None, places[site], None].to(device)
            mixed = outputs[:, -span:, indices].float().lerp(values[site].to(device), shares)
            edited = outputs.clone()
            edited[:, -span:, indices] = mixed.to(outputs.dtype)
            return edited

        return self._forward(prompts, places, edit)[0]

    def replacements(self, prompts: Sequence[Prompt], ablation: Ablation, span: int) -> Values:
        """What takes each output's place at the last `span` positions."""
        if not ablation.heads:
            return {}
        width = self.config.hidden_size
        sizes = [width if isinstance(one, Mlp) else self.head_dim for one in ablation.heads]
        if ablation.counterfactual:
            others = [replace(prompt, tokens=prompt.counterfactual) for prompt in prompts]
            parts = self.outputs(others, ablation.heads, span).split(sizes, -1)
        else:
            parts = ablation.stored_values(prompts, span, sum(sizes)).split(sizes, -1)
        return {
            site: torch.stack([parts[place] for place in places], 2)
            for site, places in by_site(ablation.heads).items()
        }

    @torch.no_grad()
    def outputs(
        self, prompts: Sequence[Prompt], components: Sequence[Component], span: int
    ) -> Tensor:
        """The components' outputs end to end at the last positions: [prompts, span, size]."""
        places = by_site(components)

        def run(batch: Sequence[Prompt]) -> Tensor:
            seen = {}

            def watch(site: Site, outputs: Tensor) -> Tensor:
                for place in places[site]:
                    found = outputs[:, -span:, components[place].index]
                    seen[place] = found.to("cpu", torch.float32, copy=True)
                return outputs

            self._forward([Prompt(prompt.tokens, (0,)) for prompt in batch], places, watch)
            return torch.cat([seen[place] for place in sorted(seen)], -1)

        return self._map(prompts, run, keeps_layers=False)

    @torch.no_grad()
    def attention(self, prompts: Sequence[Prompt]) -> tuple[Tensor, Tensor]:
        """Under eager attention: logits, and the last position's weights as [prompts, every
        head, positions], zero beyond a prompt's end."""
        width = max(map(_length, prompts))
        read: dict[Prompt, Tensor] = {}

        def run(batch: Sequence[Prompt]) -> Tensor:
            logits, output = self._forward(batch, output_attentions=True)
            read.update(zip(batch, logits.cpu(), strict=True))
            last = torch.cat([layer[:, :, -1].float().cpu() for layer in output.attentions], 1)
            return torch.nn.functional.pad(last, (0, width - last.shape[-1]))

        usual = self.network.config._attn_implementation
        self.network.set_attn_implementation("eager")
        try:
            weights = self._map(prompts, run, keeps_layers=True)
        finally:
            self.network.set_attn_implementation(usual)
        return torch.stack([read[prompt] for prompt in prompts]), weights

    def _forward(
        self,
        prompts: Sequence[Prompt],
        sites: Collection[Site] = (),
        edit: Edit = lambda _, outputs: outputs,
        **asked: bool,
    ) -> tuple[Tensor, Any]:
        tokens = torch.tensor([prompt.tokens for prompt in prompts], device=self.network.device)
        wanted = torch.tensor([prompt.candidates for prompt in prompts])

        def before_projection(site: Site, _: Any, inputs: tuple[Tensor, ...]) -> Tensor:
            return edit(site, inputs[0].unflatten(-1, (-1, self.head_dim))).flatten(-2)

        def after_mlp(site: Site, _: Any, __: Any, output: Any) -> Any:
            if isinstance(output, tuple):  # a mixture of experts may add its router's scores
                return after_mlp(site, _, __, output[0]), *output[1:]
            return edit(site, output.reshape(*tokens.shape, 1, -1)).reshape(output.shape)

        with ExitStack() as hooks:
            for site in sites:
                module = self.modules[site]
                hooks.enter_context(
                    module.register_forward_hook(partial(after_mlp, site))
                    if site.is_mlp
                    else module.register_forward_pre_hook(partial(before_projection, site))
                )
            if wanted.numel():
                unembedding = self.network.get_output_embeddings()
                hooks.enter_context(unembedding.register_forward_hook(partial(_reread, wanted)))
            output = self.network(input_ids=tokens, use_cache=False, logits_to_keep=1, **asked)
        return output.logits[:, -1].float(), output

    def _map(
        self,
        prompts: Sequence[Prompt],
        run: Callable[[Sequence[Prompt]], Tensor],
        keeps_layers: bool,
    ) -> Tensor:
        def run_alike(alike: Sequence[Prompt]) -> Tensor:
            return torch.cat(self._batcher(alike[0], keeps_layers).map(alike, run))

        return in_groups(prompts, _length, run_alike)

    def _batcher(self, prompt: Prompt, keeps_layers: bool) -> Batcher:
        layers = self.config.num_hidden_layers if keeps_layers else 1
        tokens = rows_that_fit(self.network.device, 128 * self.config.hidden_size * layers, 512)
        fresh = Batcher(tokens // _length(prompt), memory_advice(self.network.dtype))
        return self._batchers.setdefault((_length(prompt), keeps_layers), fresh)


def _length(prompt: Prompt) -> int:
    return len(prompt.tokens)


def _reread(wanted: Tensor, unembedding: Any, inputs: tuple[Tensor, ...], _: Tensor) -> Tensor:
    """Only the candidates' logits, summed pairwise in float32. GPT-2's are near -100, where a
    matrix product's rounding alone can exceed 1e-4; in bfloat16 it would swamp small effects."""
    directions = unembedding.weight[wanted].float()
    logits: Tensor = (inputs[0][:, -1:].to(directions) * directions).sum(-1)
    if unembedding.bias is not None:
        logits = logits + unembedding.bias[wanted]
    return logits[:, None]
