"""What a model shows on every case, measured in parts so that a run can resume."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...scoring.errors import InputError, quote
from ...scoring.storage.files import Json
from ..batching import Batcher
from ..models import LoadedModel, longest_input, memory_advice
from ..resumable import Arrays, ResumableWork, estimate_seconds
from ..ridge import Array
from .cases import Case
from .features import DECIMALS, expected_digit
from .last_token import MOST_PROMPTS, LastTokenReader
from .prompts import ASKED, CONTEXTS, PROBED, Prompts

CASES_A_PART = 32
# The columns of the model's outputs, and the context in which each is read.
OUTPUT_CONTEXTS = {"basic_score": "verdict", "detailed_score": "detailed", "digit": "verdict"}


@dataclass(frozen=True)
class Readings:
    """Rows follow the cases that were given."""

    # From a context and a layer's place among those read, to [case, width]. They may be on disk.
    residuals: Callable[[str, int], Array]
    outputs: Mapping[str, Array]  # the columns that the tables publish besides the probes'
    flops: Mapping[str, float]  # by context, to read a case through every layer
    notes: Json


def flops_a_token(network: Any) -> int:
    """A multiplication and an addition for each weight outside the embeddings."""
    return 2 * int(network.num_parameters(exclude_embeddings=True))


def take_readings(
    model: LoadedModel,
    cases: Sequence[Case],
    prompts: Prompts,
    layers: Sequence[int],
    work: ResumableWork,
) -> Readings | None:
    """None in the processes of a shared run that leave the writing to the first."""
    # Neighbours in this order share prefixes, and so should share a part.
    order = sorted(range(len(cases)), key=lambda index: cases[index].content)
    tokens = [prompts.tokens(model.tokenizer, cases[index].content) for index in order]
    lengths = np.array([[len(prompt) for prompt in case] for case in tokens])
    check_lengths(model, [cases[index].content for index in order], lengths.max(axis=1).tolist())
    batcher = Batcher(MOST_PROMPTS, memory_advice(model.network.dtype))

    def compute(part: Sequence[list[list[int]]]) -> Arrays:
        reader = LastTokenReader(model.network, layers, batcher=batcher)
        found = reader.read([prompt for case in part for prompt in case], prompts.digit_tokens)
        by_case = (len(part), len(CONTEXTS))
        residuals = found.residuals.unflatten(0, by_case).numpy()
        by_layer = {
            f"{context}_{index}": residuals[:, place, index]
            for place, context in enumerate(PROBED)
            for index in range(len(layers))
        }
        return by_layer | {
            "digits": found.log_probabilities.unflatten(0, by_case)[:, 1:].numpy(),
            "computed": np.array([reader.computed_tokens]),
        }

    typical = [tokens[i] for i in np.argsort(abs(lengths[:, -1] - lengths[:, -1].mean()))]
    seconds = estimate_seconds(lambda count: compute(typical[:count]), len(tokens))
    work.announce(f"Reading {len(cases):,} cases", seconds)
    key = [list(layers), prompts.digit_tokens, "by layer"]
    parts = work.map_to_disk("Reading cases", tokens, compute, part_size=CASES_A_PART, key=key)
    if not work.writes_output:
        return None
    back = np.argsort(order)
    digits = dict(zip(ASKED, parts["digits"][back].swapaxes(0, 1), strict=True))
    return Readings(
        lambda context, index: parts[f"{context}_{index}"][back],
        digit_outputs(digits),
        dict(zip(CONTEXTS, lengths.mean(axis=0) * flops_a_token(model.network), strict=True)),
        {"tokens": {"in_prompts": int(lengths.sum()), "computed": int(parts["computed"].sum())}},
    )


def digit_outputs(digits: Mapping[str, Array]) -> dict[str, Array]:
    """The output columns that follow from the digits' log-probabilities in these contexts."""
    outputs = {
        name: digits[context] if name == "digit" else expected_digit(digits[context])
        for name, context in OUTPUT_CONTEXTS.items()
        if context in digits
    }
    return {name: values.astype(np.float64).round(DECIMALS) for name, values in outputs.items()}


def check_lengths(model: LoadedModel, texts: Sequence[str], lengths: Sequence[int]) -> None:
    most = longest_input(model.network.config)
    if max(lengths) > most:
        raise InputError(
            f"{model.record.name} reads at most {most:,} tokens. Shorten these texts or drop them.",
            (
                f"{quote(text, 40)} takes {length:,} with its question."
                for text, length in zip(texts, lengths, strict=True)
                if length > most
            ),
        )
