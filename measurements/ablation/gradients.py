"""Estimates of each component's effect from gradients, as [prompts, components].

Each is a slope of the margin in the component's switch, which runs from 0 (as it is) to 1
(replaced).
"""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .components import WHOLE_LAYER
from .edits import Ablation, margin
from .hooks import HookPath, Values
from .prompts import Prompt, by_passes

IN_A_LAYER = re.compile(r"\.\d+\.")


@torch.enable_grad()
def slopes(
    path: HookPath, prompts: Sequence[Prompt], ablation: Ablation, settings: Sequence[float]
) -> Tensor:
    """How fast the margin falls, all switches at each setting: [prompts, settings, switches]."""

    def run(batch: Sequence[Prompt], _: Ablation, values: Values, switches: Tensor) -> Tensor:
        logits = path.ablated(batch, ablation, values, switches.requires_grad_())
        return -torch.autograd.grad(margin(logits).sum(), switches)[0]

    switches = torch.tensor(settings)[:, None].expand(-1, len(ablation.components))
    return by_passes(prompts, lambda passes: path.sweep(passes, ablation, switches, run))


def integrated(path: HookPath, prompts: Sequence[Prompt], ablation: Ablation, steps: int) -> Tensor:
    """The mean slope as all the switches move together, by Gauss-Legendre quadrature."""
    nodes, weights = np.polynomial.legendre.leggauss(steps)  # on -1 to 1
    found = slopes(path, prompts, ablation, ((nodes + 1) / 2).tolist())
    return torch.from_numpy(weights / 2).float() @ found


def direct(path: HookPath, prompts: Sequence[Prompt], ablation: Ablation) -> Tensor:
    """The slope along the residual stream alone: no later head or MLP responds, and every norm
    keeps its clean scale."""
    writers = {module for kind in WHOLE_LAYER for module in path.modules(kind).values()}
    with ExitStack() as hooks:
        for name, module in path.network.get_decoder().named_modules():
            is_linear = isinstance(module, torch.nn.Linear) and IN_A_LAYER.search(name)
            if is_linear or module in writers:
                hooks.enter_context(module.register_forward_pre_hook(_detach_input))
            elif type(module).__name__.endswith("Norm"):
                hooks.enter_context(module.register_forward_hook(_freeze_scale))
        return slopes(path, prompts, ablation, [0.0])[:, 0]


def _detach_input(_: Any, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return inputs[0].detach(), *inputs[1:]


def _freeze_scale(norm: Any, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    """The same output, times a 1 whose gradient cancels that of the norm's divisor."""
    x = inputs[0].float()
    if "LayerNorm" in type(norm).__name__:
        x = x - x.mean(-1, keepdim=True)
    epsilon = getattr(norm, "eps", None) or getattr(norm, "variance_epsilon", 1e-6)
    divisor = (x.square().mean(-1, keepdim=True) + epsilon).sqrt()
    shift = 0 if getattr(norm, "bias", None) is None else norm.bias
    return output + ((output - shift) * (divisor / divisor.detach() - 1)).to(output.dtype)
