"""Copy prompts: random tokens, the last of which appeared before. What followed it should again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...scoring.errors import InputError
from ..ablation import Prompt

# Enough for the key, its value and two more pairs, wherever the first two fall.
SHORTEST = 10
DISTRACTORS = 2


@dataclass(frozen=True)
class Family:
    length: int
    gap: int  # from the key's first appearance to its second, at the last position

    def __str__(self) -> str:
        return f"length{self.length}_gap{self.gap}"


def token_banks(tokenizer: Any, banks: int, size: int, seed: int) -> list[list[int]]:
    """Disjoint draws of tokens that are not special, are printable, and read back as themselves."""
    special = {*tokenizer.all_special_ids, *tokenizer.get_added_vocab().values()}
    tokens = [token for token in range(len(tokenizer)) if token not in special]
    texts = tokenizer.batch_decode(
        [[token] for token in tokens], clean_up_tokenization_spaces=False
    )
    read_back = tokenizer(texts, add_special_tokens=False)["input_ids"]
    usable = [
        token
        for token, text, again in zip(tokens, texts, read_back, strict=True)
        if again == [token] and text.strip() and text.isprintable() and "\ufffd" not in text
    ]
    if len(usable) < banks * size:
        raise InputError(
            f"The model has {len(usable):,} usable tokens, too few for {banks} banks of {size:,}. "
            f"Lower `bank_tokens` to {len(usable) // banks:,}."
        )
    drawn = np.random.default_rng(seed).choice(usable, (banks, size), replace=False)
    return list(drawn.tolist())


def draw_prompt(bank: Sequence[int], family: Family, random: np.random.Generator) -> Prompt:
    """The candidates are the key's successor, then the second tokens of two other pairs."""
    tokens = [bank[at] for at in random.choice(len(bank), family.length - 1, replace=False)]
    pairs = [family.length - 1 - family.gap]
    for start in random.permutation(len(tokens) - 1).tolist():
        if len(pairs) <= DISTRACTORS and all(abs(start - taken) > 1 for taken in pairs):
            pairs.append(start)
    candidates = tuple(tokens[start + 1] for start in pairs)
    return Prompt((*tokens, tokens[pairs[0]]), candidates, str(family))


def candidate_positions(prompt: Prompt) -> list[int]:
    return [prompt.tokens.index(token) for token in prompt.candidates]


def without_repeat(prompt: Prompt, bank: Sequence[int], random: np.random.Generator) -> Prompt:
    """The same prompt with nothing to copy: a new token replaces the key's first appearance."""
    tokens = list(prompt.tokens)
    tokens[tokens.index(tokens[-1])] = int(random.choice(np.setdiff1d(bank, tokens)))
    return replace(prompt, tokens=tuple(tokens), candidates=())
