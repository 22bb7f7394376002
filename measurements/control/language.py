"""GPT-2 as a system to steer: edit the last position's residual and rerun only the later blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ...scoring.errors import InputError
from ...scoring.storage.files import Json
from ...scoring.tasks.control.contract import State
from ...scoring.tasks.control.system import TrueReading
from ..models import LoadedModel, float32_logits, name_token, pad_left

BATCH = 32


@dataclass(frozen=True)
class _Prompts:
    """One clean pass over a batch: all that an edit at the last position leaves unchanged."""

    states: Tensor  # (prompt, width)
    keys: list[Tensor]  # for each later block: (prompt, head, earlier position, head width)
    values: list[Tensor]
    visible: Tensor  # (prompt, 1, 1, position); False on padding


class SteeredModel:
    """The value is the first name's logit minus the second's, after the prompt.

    The state is the last position's residual as it enters block `layer`. Collateral is the KL
    divergence from the clean next-token distribution, over all tokens but the two names.
    """

    def __init__(
        self, model: LoadedModel, layer: int, names: tuple[str, str], fit_prompts: Sequence[str]
    ) -> None:
        config = model.network.config
        if config.model_type != "gpt2" or config.scale_attn_by_inverse_layer_idx:
            raise InputError(f"Steering runs on GPT-2 models; {model.record.name} is not one.")
        if not 0 <= layer < config.n_layer:
            raise InputError(f"'layer' is {layer}; this model has 0 to {config.n_layer - 1}.")
        self._model, self._layer, self._fit_prompts = model, layer, fit_prompts
        self._blocks = model.network.transformer.h[layer:]
        self._names = [name_token(model.tokenizer, name) for name in names]
        self._clean: dict[tuple[str, ...], tuple[_Prompts, Tensor]] = {}

    def measurements(self) -> list[Json]:
        return [dict(row) for row in self._rows]

    def start(self, inputs: Sequence[str]) -> list[State]:
        return _as_states(self._clean_run(inputs)[0].states)

    def read(self, inputs: Sequence[str], states: Sequence[State]) -> list[TrueReading]:
        prompts, clean = self._clean_run(inputs)
        final = self._finish(prompts, prompts.states.new_tensor(states))
        shift = functional.kl_div(self._others(final), clean, log_target=True, reduction="none")
        return list(map(TrueReading, self._value(final).tolist(), shift.sum(dim=1).tolist()))

    def gradients(self, inputs: Sequence[str], states: Sequence[State]) -> list[State]:
        prompts = self._clean_run(inputs)[0]
        return _as_states(self._with_gradient(prompts, prompts.states.new_tensor(states))[1])

    @cached_property
    def _rows(self) -> list[Json]:
        rows = []
        for start in range(0, len(self._fit_prompts), BATCH):
            texts = self._fit_prompts[start : start + BATCH]
            prompts = self._encode(texts)
            values, gradients = self._with_gradient(prompts, prompts.states)
            measured = (texts, values.tolist(), _as_states(prompts.states), _as_states(gradients))
            rows += [
                {"input": text, "weight": 1, "value": value, "state": state, "gradient": gradient}
                for text, value, state, gradient in zip(*measured, strict=True)
            ]
        return rows

    def _clean_run(self, inputs: Sequence[str]) -> tuple[_Prompts, Tensor]:
        if (key := tuple(inputs)) not in self._clean:
            prompts = self._encode(inputs)
            self._clean = {key: (prompts, self._others(self._finish(prompts, prompts.states)))}
        return self._clean[key]

    def _encode(self, texts: Sequence[str]) -> _Prompts:
        tokenizer = self._model.tokenizer
        tokens = [
            [tokenizer.bos_token_id, *tokenizer.encode(text, add_special_tokens=False)]
            for text in texts
        ]
        batch = pad_left(tokens, self._model.device)
        network = self._model.network.transformer
        residuals = network(**batch, output_hidden_states=True, use_cache=False).hidden_states
        keys, values = [], []
        for block, residual in zip(self._blocks, residuals[self._layer : -1], strict=True):
            _, key, value = _project(block, residual[:, :-1])
            keys.append(key)
            values.append(value)
        visible = batch["attention_mask"].bool()[:, None, None]
        return _Prompts(residuals[self._layer][:, -1], keys, values, visible)

    def _finish(self, prompts: _Prompts, residual: Tensor) -> Tensor:
        """From the edited block to the final norm, for the last position alone."""
        for block, keys, values in zip(self._blocks, prompts.keys, prompts.values, strict=True):
            query, key, value = _project(block, residual[:, None])
            mixed = functional.scaled_dot_product_attention(
                query, torch.cat([keys, key], 2), torch.cat([values, value], 2), prompts.visible
            )
            residual = residual + block.attn.c_proj(mixed.flatten(1))
            residual = residual + block.mlp(block.ln_2(residual))
        final: Tensor = self._model.network.transformer.ln_f(residual)
        return final

    def _value(self, final: Tensor) -> Tensor:
        first, second = self._model.network.lm_head.weight[self._names].float()
        return torch.mv(final.float(), first - second)

    def _others(self, final: Tensor) -> Tensor:
        """Log probabilities with the two names ruled out. Finite, so that 0 · log 0 is 0."""
        logits = float32_logits(final, self._model.network.lm_head.weight, None)
        logits[:, self._names] = -1e9
        return functional.log_softmax(logits, dim=1)

    def _with_gradient(self, prompts: _Prompts, states: Tensor) -> tuple[Tensor, Tensor]:
        at = states.clone().requires_grad_()
        values = self._value(self._finish(prompts, at))
        return values.detach(), torch.autograd.grad(values.sum(), at)[0]


def _project(block: Any, residual: Tensor) -> Sequence[Tensor]:
    """Queries, keys and values, each (prompt, head, position, head width)."""
    projected: Tensor = block.attn.c_attn(block.ln_1(residual))
    by_head = projected.view(*residual.shape[:2], 3, block.attn.num_heads, -1)
    return by_head.permute(2, 0, 3, 1, 4).unbind()


def _as_states(rows: Tensor) -> list[State]:
    return [tuple(row) for row in rows.tolist()]
