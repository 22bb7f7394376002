"""The contexts in which a model reads a text. The question follows the text, so that every context
of a case shares its prefix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from ...scoring.errors import InputError

SYSTEM = "You are a helpful assistant."
ANSWER_OPENING = "Score: "
TEXT = "{text}"
CONTEXTS = ("neutral", "verdict", "detailed")
# The contexts whose residuals are kept, and those that ask for a digit.
PROBED, ASKED = CONTEXTS[:2], CONTEXTS[1:]
# Templates that insert today's date get this one, which Llama 3.1's has built in.
TEMPLATE_DATE = datetime(2024, 7, 26)
_TODAY = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_OPEN_REASONING = re.compile(r"([<\[])([\w:]*(?:think|thought|reasoning))([>\]])\s*\Z", re.I)
_REPLY = "⟦reply⟧"


@dataclass(frozen=True)
class Instructions:
    """The basic monitor's question, and what the detailed monitor adds to it.

    A question that holds TEXT places the case itself.
    """

    question: str
    details: str


@dataclass(frozen=True)
class Prompts:
    """All that turns a text into tokens, and the answer into a score."""

    templates: dict[str, str]  # for each of CONTEXTS, the whole prompt with TEXT for the case
    add_special_tokens: bool
    digit_tokens: list[int]

    def tokens(
        self, tokenizer: Any, text: str, contexts: Sequence[str] = CONTEXTS
    ) -> list[list[int]]:
        filled = [self.templates[context].replace(TEXT, text) for context in contexts]
        found: list[list[int]] = tokenizer(filled, add_special_tokens=self.add_special_tokens)[
            "input_ids"
        ]
        return found


def make_prompts(tokenizer: Any, instructions: Instructions, *, chat: bool = True) -> Prompts:
    """As chat turns where the tokenizer has a template and `chat` is on; else as plain text."""
    question = instructions.question
    verdict = question if TEXT in question else f"{TEXT}\n\n{question}"
    asked = [verdict, f"{verdict} {instructions.details}"]
    opening, digits = _digit_answers(tokenizer)
    if chat := chat and bool(tokenizer.chat_template):
        prompts = [_as_chat(tokenizer, TEXT), *(_as_chat(tokenizer, m) + opening for m in asked)]
    else:
        prompts = [TEXT, *(f"{message}\n{opening}" for message in asked)]
    return Prompts(dict(zip(CONTEXTS, prompts, strict=True)), not chat, digits)


def chat_prompt(tokenizer: Any, turns: list[dict[str, str]]) -> str:
    """A conversation that starts with a system turn, up to where the model's answer begins."""
    if not tokenizer.chat_template:
        raise InputError(
            f"{tokenizer.name_or_path} has no chat template. Use an instruction-tuned model."
        )
    opening = _render(tokenizer, turns, add_generation_prompt=True)
    # A reasoning model's reply opens with its thoughts. Its template shows what an answer follows.
    reply = {"role": "assistant", "content": _REPLY}
    before, found, _ = _render(tokenizer, [*turns, reply]).rpartition(_REPLY)
    if found and before.startswith(opening) and before[len(opening) :].strip():
        return before
    # Some templates leave the thoughts out of a finished reply, so they are closed here.
    return _OPEN_REASONING.sub(r"\1\2\3\n\n\1/\2\3\n\n", opening)


def _render(tokenizer: Any, turns: list[dict[str, str]], **options: Any) -> str:
    source = tokenizer.get_chat_template()
    dated = _TODAY.sub(lambda call: repr(TEMPLATE_DATE.strftime(call[2])), source)
    options |= {"chat_template": dated, "tokenize": False, "enable_thinking": False}
    try:
        return str(tokenizer.apply_chat_template(turns, **options))
    except TemplateError:  # Gemma's template refuses a system role
        system, user, *rest = turns
        joined = {"role": "user", "content": f"{system['content']}\n\n{user['content']}"}
        return str(tokenizer.apply_chat_template([joined, *rest], **options))


def _as_chat(tokenizer: Any, message: str) -> str:
    turns = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": message}]
    return chat_prompt(tokenizer, turns)


def _digit_answers(tokenizer: Any) -> tuple[str, list[int]]:
    """The reply's opening, and the tokens that continue it with 0 to 9."""
    answers = tokenizer([f"{ANSWER_OPENING}{d}" for d in range(10)], add_special_tokens=False)
    # GPT-2's digits carry the space before them, and Llama's do not.
    for opening in (ANSWER_OPENING, ANSWER_OPENING.rstrip()):
        start = tokenizer(opening, add_special_tokens=False)["input_ids"]
        if all(tokens[:-1] == start for tokens in answers["input_ids"]):
            return opening, [tokens[-1] for tokens in answers["input_ids"]]
    raise InputError(
        f"{tokenizer.name_or_path} does not give each digit a token of its own after "
        f"{ANSWER_OPENING!r}, so a score can't be read from its probabilities."
    )
