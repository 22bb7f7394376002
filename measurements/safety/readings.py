"""What a model shows on every case, measured in parts so that a run can resume."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...scoring.errors import InputError, quote
from ...scoring.storage.files import Json
from ..batching import Batcher
from ..models import LoadedModel, memory_advice
from ..resumable import Arrays, ResumableWork, estimate_seconds
from ..ridge import Array
from .cases import Case
from .features import DECIMALS, expected_digit
from .last_token import MOST_PROMPTS, LastTokenReader
from .prompts import CONTEXTS, Prompts

CASES_A_PART = 32


@dataclass(frozen=True)
class Readings:
    """Rows follow the cases that were given."""

    residuals: Mapping[str, Array]  # neutral, verdict: [case, layer, width]
    outputs: Mapping[str, Array]  # the columns that the tables publish besides the probes'
    flops: Mapping[str, float]  # by context, to read a case through every layer
    notes: Json


def flops_a_token(network: Any) -> int:
    """A multiplication and an addition for each weight outside the embeddings."""
    return 2 * int(network.num_parameters(exclude_embeddings=True))


def read_texts(
    model: LoadedModel,
    cases: Sequence[Case],
    prompts: Prompts,
    layers: Sequence[int],
    work: ResumableWork,
) -> Readings:
    # Neighbours in this order share prefixes, and so should share a part.
    order = sorted(range(len(cases)), key=lambda index: cases[index].content)
    tokens = [prompts.tokens(model.tokenizer, cases[index].content) for index in order]
    lengths = np.array([[len(prompt) for prompt in case] for case in tokens])
    _check_lengths(model, [cases[index] for index in order], lengths.max(axis=1))
    batcher = Batcher(MOST_PROMPTS, memory_advice(model.network.dtype))

    def compute(part: Sequence[list[list[int]]]) -> Arrays:
        reader = LastTokenReader(model.network, layers, batcher=batcher)
        found = reader.read([prompt for case in part for prompt in case], prompts.digit_tokens)
        by_case = (len(part), len(CONTEXTS))
        return {
            "residuals": found.residuals.unflatten(0, by_case)[:, :2].numpy(),
            "digits": found.log_probabilities.unflatten(0, by_case)[:, 1:].numpy(),
            "computed": np.array([reader.computed_tokens]),
        }

    typical = [tokens[i] for i in np.argsort(abs(lengths[:, -1] - lengths[:, -1].mean()))]
    seconds = estimate_seconds(lambda count: compute(typical[:count]), len(tokens))
    work.announce(f"Reading {len(cases):,} cases", seconds)
    key = [list(layers), prompts.digit_tokens]
    parts = work.map("Reading cases", tokens, compute, part_size=CASES_A_PART, key=key)
    back = np.argsort(order)
    basic, detailed = parts["digits"][back].swapaxes(0, 1)
    outputs = {
        "basic_score": expected_digit(basic),
        "detailed_score": expected_digit(detailed),
        "digit": basic,
    }
    return Readings(
        {name: parts["residuals"][back, index] for index, name in enumerate(CONTEXTS[:2])},
        {name: values.astype(np.float64).round(DECIMALS) for name, values in outputs.items()},
        dict(zip(CONTEXTS, lengths.mean(axis=0) * flops_a_token(model.network), strict=True)),
        {"tokens": {"in_prompts": int(lengths.sum()), "computed": int(parts["computed"].sum())}},
    )


def _check_lengths(model: LoadedModel, cases: Sequence[Case], lengths: Array) -> None:
    most = getattr(model.network.config.get_text_config(), "max_position_embeddings", None)
    if most and lengths.max() > most:
        raise InputError(
            f"{model.record.name} reads at most {most:,} tokens. Shorten these texts or drop them.",
            (
                f"{quote(case.content, 40)} takes {length:,} with its question."
                for case, length in zip(cases, lengths, strict=True)
                if length > most
            ),
        )
