"""Indirect-object sentences: two people are named, one acts, and the other should come next."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..ablation import Prompt
from ..models import name_token

SCENES = {
    "market": "When {first} and {second} went to the market, {subject} gave a basket of apples to",
    "station": "After {first} and {second} arrived at the station, {subject} handed a ticket to",
    "garden": "While {first} and {second} were working in the garden, {subject} passed a shovel to",
    "library": "Once {first} and {second} got to the library, {subject} gave a book of poems to",
}
# ABBA names the indirect object first.
ORDERS = ("abba", "baba")
TEMPLATES = len(SCENES) * len(ORDERS)
SPLITS = ("reference", "fit", "test")
# Conventionally female and male. Each split gets a third of each, and no name is in two splits.
NAMES = (
    "Alice Amy Anna Carol Claire Diana Emily Emma Grace Helen Jane Julia "
    "Karen Kate Laura Linda Lisa Lucy Maria Mary Nancy Rachel Sarah Susan",
    "Adam Alan Andrew Daniel David Edward Eric Frank George Jack Jacob Jason "
    "Joseph Luke Mark Martin Oliver Patrick Paul Peter Robert Simon Thomas Victor",
)
BANK_SIZE = 16
MOST_PROMPTS = TEMPLATES * BANK_SIZE * (BANK_SIZE - 1)


@dataclass(frozen=True)
class Sentence:
    template: str
    indirect_object: str
    subject: str
    text: str

    def prompt(self, tokenizer: Any) -> Prompt:
        start = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
        tokens = start + tokenizer.encode(self.text, add_special_tokens=False)
        names = (name_token(tokenizer, name) for name in (self.indirect_object, self.subject))
        return Prompt(tuple(tokens), tuple(names), self.template)


def name_banks(seed: int) -> dict[str, list[str]]:
    random = np.random.default_rng(seed)
    shuffled = [random.permutation(names.split()).tolist() for names in NAMES]
    return {
        split: [name for names in shuffled for name in names[place :: len(SPLITS)]]
        for place, split in enumerate(SPLITS)
    }


def sentences(split: str, count: int, seed: int) -> list[Sentence]:
    """As many of each template. Within one, names take both roles in turn and no pair repeats."""
    random = np.random.default_rng([seed, SPLITS.index(split)])
    bank = name_banks(seed)[split]
    made = []
    for scene, wording in SCENES.items():
        for order in ORDERS:
            names = random.permutation(bank).tolist()
            for number in range(count // TEMPLATES):
                lap, place = divmod(number, BANK_SIZE)
                receiver, subject = names[place], names[(place + lap + 1) % BANK_SIZE]
                first, second = (receiver, subject) if order == "abba" else (subject, receiver)
                text = wording.format(first=first, second=second, subject=subject)
                made.append(Sentence(f"{order}_{scene}", receiver, subject, text))
    return made
