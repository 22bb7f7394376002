"""Whole forward passes with hooks on the components' outputs, for any decoder model."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor

from ...scoring.errors import InputError
from ..batching import Batcher
from ..models import float32_logits, float32_output, memory_advice, rows_that_fit
from .components import Component, Head, HookPoint, by_hook_point
from .edits import Ablation, Masks
from .prompts import Prompt, answer_score, in_groups

# Takes a hook point and its outputs, [batch, positions, slots, size], and returns the ones to use.
Edit = Callable[[HookPoint, Tensor], Tensor]
Values = dict[HookPoint, Tensor]  # [prompts, positions, the point's ablated components, size]


@dataclass(frozen=True)
class _Watched(Prompt):
    positions: tuple[int, ...] = ()  # whose outputs are wanted


class HookPath:
    """Batches hold prompts of one length: a recurrent layer would read padding as text."""

    def __init__(self, network: Any) -> None:
        self.network = network
        self.config = network.config.get_text_config()
        # Weights that are kept on disk have no device, and their hooks move the inputs.
        self._device = torch.device("cpu") if network.device.type == "meta" else network.device
        self._modules: dict[type[Component], dict[int, Any]] = {}
        self._batchers: dict[tuple[int, bool], Batcher] = {}
        if not self.modules(Head):
            raise InputError(
                f"No attention output projection was found in {type(network).__name__}, so its "
                "heads can't be ablated. See 'Adding a model' in docs/measuring.md."
            )

    def modules(self, kind: type[Component]) -> dict[int, Any]:
        """By layer, the module that this kind hooks: of several whose names fit, the last."""
        if kind not in self._modules:
            named = self.network.get_decoder().named_modules()  # not a vision tower's
            self._modules[kind] = {
                int(found[1]): module
                for name, module in named
                if (found := re.search(rf"\.(\d+)\.(?:{kind.module_name})$", name))
            }
        return self._modules[kind]

    def _output_size(self, kind: type[Component], layer: int) -> int:
        return kind.output_size(self.modules(kind)[layer], self.config)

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
                some = {point: tensor[offsets] for point, tensor in found.items()}
                settings = switches[[pair % len(switches) for pair in pairs]]
                return run([alike[row] for row in rows], ablation, some, settings).cpu()

            batcher = self._batcher(alike[0], keeps_layers=torch.is_grad_enabled())
            results = batcher.map(range(len(alike) * len(switches)), run_pairs)
            return torch.cat(results).view(len(alike), len(switches), -1)

        return in_groups(prompts, _length, partial(in_groups, key=ablation.shape, run=run_alike))

    def ablated(
        self, prompts: Sequence[Prompt], ablation: Ablation, values: Values, switches: Tensor
    ) -> Tensor:
        """Logits, with each output moved towards its value: not at all at 0, all the way at 1."""
        places = by_hook_point(ablation.components)

        def edit(point: HookPoint, outputs: Tensor) -> Tensor:
            slots = [ablation.components[place].slot for place in places[point]]
            span, device = values[point].shape[1], outputs.device
            shares = switches[:, None, places[point], None].to(device)
            mixed = outputs[:, -span:, slots].float().lerp(values[point].to(device), shares)
            edited = outputs.clone()
            edited[:, -span:, slots] = mixed.to(outputs.dtype)
            return edited

        return self._forward(prompts, places, edit)[0]

    def replacements(self, prompts: Sequence[Prompt], ablation: Ablation, span: int) -> Values:
        """What takes each output's place at the last `span` positions."""
        if not ablation.components:
            return {}
        sizes = [self._output_size(type(one), one.layer) for one in ablation.components]
        if ablation.counterfactual:
            others = [Prompt(prompt.counterfactual) for prompt in prompts]
            positions = [prompt.counterfactual_positions[-span:].tolist() for prompt in prompts]
            parts = self.outputs(others, ablation.components, positions).split(sizes, -1)
        else:
            parts = ablation.stored_values(prompts, span, sum(sizes)).split(sizes, -1)
        return {
            point: torch.stack([parts[place] for place in places], 2)
            for point, places in by_hook_point(ablation.components).items()
        }

    @torch.no_grad()
    def outputs(
        self,
        prompts: Sequence[Prompt],
        components: Sequence[Component],
        positions: Sequence[Sequence[int]],
    ) -> Tensor:
        """The components' outputs end to end, at as many positions of each prompt:
        [prompts, positions, size]."""
        places = by_hook_point(components)
        # Each gets one candidate, so that hardly any logits are computed.
        watched = [
            _Watched(prompt.tokens, (0,), positions=tuple(some))
            for prompt, some in zip(prompts, positions, strict=True)
        ]

        def run(batch: Sequence[Any]) -> Tensor:
            seen, rows = {}, torch.arange(len(batch))[:, None]
            columns = torch.tensor([prompt.positions for prompt in batch])

            def watch(point: HookPoint, outputs: Tensor) -> Tensor:
                for place in places[point]:
                    found = outputs[:, :, components[place].slot][rows, columns]
                    seen[place] = found.to("cpu", torch.float32)
                return outputs

            self._forward(batch, places, watch)
            return torch.cat([seen[place] for place in sorted(seen)], -1)

        return self._map(watched, run, keeps_layers=False)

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
        points: Collection[HookPoint] = (),
        edit: Edit = lambda _, outputs: outputs,
        **asked: bool,
    ) -> tuple[Tensor, Any]:
        tokens = torch.tensor([prompt.tokens for prompt in prompts], device=self._device)
        wanted, scored = torch.tensor([prompt.candidates for prompt in prompts]), prompts[0].scored
        whole_vocabulary = scored or not wanted.numel()
        read = float32_logits if whole_vocabulary else partial(_read_candidates, wanted)

        def edit_by_slot(point: HookPoint, outputs: Tensor) -> Tensor:
            size = self._output_size(point.kind, point.layer)
            return edit(point, outputs.reshape(*tokens.shape, -1, size)).reshape(outputs.shape)

        with ExitStack() as hooks:
            for point in points:
                module = self.modules(point.kind)[point.layer]
                hooks.enter_context(point.kind.hook(module, partial(edit_by_slot, point)))
            hooks.enter_context(float32_output(self.network, read))
            output = self.network(
                input_ids=tokens, use_cache=False, logits_to_keep=max(1, scored), **asked
            )
        if not scored:
            return output.logits[:, -1].float(), output
        logits = output.logits[:, -scored:]
        own = logits.gather(-1, wanted[..., None].to(logits.device))[..., 0]
        return answer_score(own, logits[:, 1:].logsumexp(-1)), output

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
        tokens = rows_that_fit(self._device, 128 * self.config.hidden_size * layers, 512)
        fresh = Batcher(tokens // _length(prompt), memory_advice(self.network.dtype))
        return self._batchers.setdefault((_length(prompt), keeps_layers), fresh)


def _length(prompt: Prompt) -> int:
    return len(prompt.tokens)


def _read_candidates(wanted: Tensor, hidden: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Only the candidates' logits, summed pairwise in float32. GPT-2's are near -100, where a
    matrix product's rounding alone can exceed 1e-4."""
    directions = weight[wanted].float()
    logits = (hidden[:, -1:].to(directions) * directions).sum(-1)
    return (logits if bias is None else logits + bias[wanted])[:, None]
