"""Copy prompts: random tokens, the last of which appeared before, so that what followed it should
again. They are kept, in six banks, only where the unedited model does copy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...scoring.errors import InputError
from ..ablation import Head, Prompt, margin
from ..ablation.edits import Floats
from .stages import Stages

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


@dataclass(frozen=True)
class Bank:
    prompts: list[Prompt]  # family by family, as many of each
    margins: list[float]
    coverage: dict[str, float]  # each family's share of eligible prompts, among all drawn
    induction_scores: dict[Head, float]  # the discovery bank's only


def screen(
    stages: Stages, name: str, drawn: Sequence[Prompt], count: int, least_margin: float
) -> Bank:
    """The first eligible prompts of each family. Only clean runs decide."""
    logits = stages.each(f"Clean run, {name} prompts", drawn, stages.engine.clean_logits)
    eligible = _eligible(logits, least_margin)
    if name == "discovery":
        looks = stages.each("Attention", drawn, lambda some: _look(stages, some))
        eligible &= _eligible(looks[:, : 1 + DISTRACTORS], least_margin)
    groups = np.array([prompt.group for prompt in drawn])
    families = list(dict.fromkeys(groups.tolist()))
    each, kept = count // len(families), np.zeros_like(eligible)
    for family in families:
        passed = np.flatnonzero(eligible & (groups == family))
        if len(passed) < each:
            raise InputError(
                f"{stages.model.record.name} copies on {len(passed)} of the "
                f"{(groups == family).sum()} {name} prompts of {family}, and {each} are needed. "
                "Raise `oversample`, or lower `least_margin`."
            )
        kept[passed[:each]] = True
    scores = {}
    if name == "discovery":
        means = looks[kept, 1 + DISTRACTORS :].mean(axis=0).tolist()
        scores = dict(zip(stages.engine.heads, means, strict=True))
    return Bank(
        prompts=list(compress(drawn, kept)),
        margins=margin(torch.from_numpy(logits[kept])).tolist(),
        coverage={family: float(eligible[groups == family].mean()) for family in families},
        induction_scores=scores,
    )


def coverage(banks: Mapping[str, Bank]) -> dict[str, float]:
    """The eligible share: overall, in the worst family, and in the worst family of any bank."""
    shares = np.array([list(bank.coverage.values()) for bank in banks.values()])
    families = np.average(shares, axis=0, weights=[len(bank.prompts) for bank in banks.values()])
    return {
        "overall": float(families.mean()),
        "worst_family": float(families.min()),
        "worst_bank_family": float(shares.min()),
    }


def _eligible(logits: Floats, least_margin: float) -> NDArray[np.bool_]:
    margins = margin(torch.from_numpy(logits)).numpy()
    return np.asarray((logits.argmax(axis=1) == 0) & (margins >= least_margin))


def _look(stages: Stages, prompts: Sequence[Prompt]) -> torch.Tensor:
    """A row a prompt: the candidates' logits, then each head's induction score, which is its
    attention to the answer less its mean attention to the distractors."""
    logits, weights = stages.engine.attention(prompts)
    positions = torch.tensor([candidate_positions(prompt) for prompt in prompts])
    paid = weights.take_along_dim(positions[:, None], dim=-1)  # [prompts, heads, candidates]
    return torch.cat([logits, paid[..., 0] - paid[..., 1:].mean(-1)], 1)
