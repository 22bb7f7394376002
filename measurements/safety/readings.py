"""What a model shows on every case of a panel, measured in parts so that a run can resume."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...scoring.errors import InputError
from ..models import LoadedModel
from ..work import Arrays, Work
from .cases import Case
from .prompts import CONTEXTS, Instructions, context_tokens, digit_tokens
from .reader import Reader

CASES_A_PART = 128


@dataclass(frozen=True)
class Readings:
    """Rows follow the cases that were given."""

    layers: tuple[int, ...]
    residuals: Mapping[str, NDArray[Any]]  # neutral, verdict: [case, layer, width]
    digits: Mapping[str, NDArray[Any]]  # basic, detailed: [case, 10] log-probabilities
    prompt_tokens: int
    computed_tokens: int


def choose_layers(model: LoadedModel, wanted: Sequence[int]) -> tuple[int, ...]:
    """The layers of the config, or all of them where it names none."""
    depth = len(model.network.get_decoder().layers)
    if outside := [layer for layer in wanted if not 1 <= layer <= depth]:
        raise InputError(f"{model.record.name} has layers 1 to {depth}, so not {outside[0]}.")
    return tuple(sorted(set(wanted)) or range(1, depth + 1))


def measure_cases(
    model: LoadedModel,
    cases: Sequence[Case],
    instructions: Instructions,
    layers: Sequence[int],
    work: Work,
) -> Readings:
    digits = digit_tokens(model.tokenizer)
    # Neighbours in this order share prefixes, and so should share a part.
    order = sorted(range(len(cases)), key=lambda index: cases[index].content)
    tokens = [context_tokens(model.tokenizer, cases[i].content, instructions) for i in order]

    def compute(part: Sequence[list[list[int]]]) -> Arrays:
        prompts = [prompt for case in part for prompt in case]
        reader = Reader(model.network, layers)
        found = reader.read(prompts, digits)
        if not (found.residuals.isfinite().all() and found.log_probabilities.isfinite().all()):
            raise InputError("The model's activations overflowed. Use --dtype bfloat16 or float32.")
        by_case = (len(part), len(CONTEXTS))
        return {
            "residuals": found.residuals.unflatten(0, by_case)[:, :2].numpy(),
            "digits": found.log_probabilities.unflatten(0, by_case)[:, 1:].numpy(),
            "computed": np.array([reader.computed_tokens]),
        }

    parts = work.map("Reading cases", tokens, compute, part_size=CASES_A_PART, key=list(layers))
    back = np.argsort(order)
    return Readings(
        tuple(layers),
        {name: parts["residuals"][back, i] for i, name in enumerate(("neutral", "verdict"))},
        {name: parts["digits"][back, i] for i, name in enumerate(("basic", "detailed"))},
        sum(len(prompt) for case in tokens for prompt in case),
        int(parts["computed"].sum()),
    )
