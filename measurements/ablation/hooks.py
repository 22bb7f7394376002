"""Whole forward passes with hooks on the components' outputs, for any decoder model."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack
from functools import lru_cache, partial
from itertools import chain, groupby
from typing import Any, TypeVar

import torch
from torch import Tensor

from ...scoring.errors import InputError
from ..batching import Batcher
from ..models import float32_logits, float32_output, memory_advice, rows_that_fit
from .components import Component, Head, HookPoint, by_hook_point
from .edits import Ablation, Masks
from .prompts import Prompt, Tokens, by_passes, in_groups

# Takes a hook point and its outputs, [batch, positions, slots, size], and returns the ones to use.
Edit = Callable[[HookPoint, Tensor], Tensor]
Values = dict[HookPoint, Tensor]  # [prompts, positions, the point's ablated components, size]
Result = TypeVar("Result")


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
                "heads can't be ablated. See 'Adding a model' in docs/engine.md."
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
        switches = torch.from_numpy(masks).float()
        return by_passes(
            prompts,
            lambda passes: self.sweep(passes, ablation, switches, self.ablated),
            lambda right, wrong: torch.stack([right[:, 0], wrong[:, 0]], -1),
        )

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
                return self.replacements(alike[first : last + 1], ablation)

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

    def replacements(self, prompts: Sequence[Prompt], ablation: Ablation) -> Values:
        """What takes each output's place, at the positions that a mask can change and then at the
        prompt's `steps`. The prompts have one shape."""
        if not ablation.components:
            return {}
        sizes = [self._output_size(type(one), one.layer) for one in ablation.components]
        passes = [one for prompt in prompts for one in prompt.passes]
        if ablation.counterfactual:
            others = [one.counterfactual for one in passes]
            positions = [one.counterfactual_positions[-ablation.span(one) :] for one in passes]
            found = iter(self.outputs(others, ablation.components, positions))
        else:
            found = (ablation.stored_values(one, sum(sizes)) for one in passes)
        span, rows = ablation.span(prompts[0]), []
        for prompt in prompts:
            first, *later = (next(found) for _ in prompt.passes)
            rows.append(torch.cat([first, *(values[span:] for values in later)]))
        parts = torch.stack(rows).split(sizes, -1)
        return {
            point: torch.stack([parts[place] for place in places], 2)
            for point, places in by_hook_point(ablation.components).items()
        }

    @torch.no_grad()
    def outputs(
        self, texts: Sequence[Tokens], components: Sequence[Component], positions: Sequence[Any]
    ) -> list[Tensor]:
        """The components' outputs end to end, as [its positions, size] for each text."""
        places = by_hook_point(components)
        # Each gets one candidate, so that hardly any logits are computed.
        prompts = [Prompt(tokens, (0,)) for tokens in texts]

        def run(batch: Sequence[int]) -> Sequence[Tensor]:
            seen, counts = {}, [len(positions[row]) for row in batch]
            rows = torch.repeat_interleave(torch.tensor(counts))
            columns = torch.tensor([column for row in batch for column in positions[row]])

            def watch(point: HookPoint, outputs: Tensor) -> Tensor:
                for place in places[point]:
                    found = outputs[:, :, components[place].slot][rows, columns]
                    seen[place] = found.to("cpu", torch.float32)
                return outputs

            self._forward([prompts[row] for row in batch], places, watch)
            return torch.split(torch.cat([seen[place] for place in sorted(seen)], -1), counts)

        return self._each(prompts, run, keeps_layers=False)

    @torch.no_grad()
    def attention(self, prompts: Sequence[Prompt]) -> tuple[Tensor, Tensor]:
        """Under eager attention: logits, and the last position's weights as [prompts, every
        head, positions], zero beyond a prompt's end."""
        width = max(map(_length, prompts))

        def run(batch: Sequence[int]) -> Iterable[tuple[Tensor, Tensor]]:
            logits, output = self._forward([prompts[row] for row in batch], output_attentions=True)
            last = torch.cat([layer[:, :, -1].float().cpu() for layer in output.attentions], 1)
            padded = torch.nn.functional.pad(last, (0, width - last.shape[-1]))
            return zip(logits.cpu(), padded, strict=True)

        usual = self.network.config._attn_implementation
        self.network.set_attn_implementation("eager")
        try:
            logits, weights = zip(*self._each(prompts, run, keeps_layers=True), strict=True)
        finally:
            self.network.set_attn_implementation(usual)
        return torch.stack(logits), torch.stack(weights)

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
        score = own[:, 0] + (own[:, 1:] - logits[:, 1:].logsumexp(-1)).sum(1)
        return torch.stack([score, torch.zeros_like(score)], -1), output

    def _each(
        self,
        prompts: Sequence[Prompt],
        run: Callable[[Sequence[int]], Iterable[Result]],
        keeps_layers: bool,
    ) -> list[Result]:
        """A result for each prompt. `run` takes the places of some prompts of one length."""
        found: dict[int, Result] = {}
        lengths = list(map(_length, prompts))
        order = sorted(range(len(prompts)), key=lengths.__getitem__)
        for _, group in groupby(order, lengths.__getitem__):
            rows = list(group)
            batches = self._batcher(prompts[rows[0]], keeps_layers).map(rows, run)
            found |= dict(zip(rows, chain(*batches), strict=True))
        return [found[row] for row in range(len(prompts))]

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
