"""The contexts in which a model reads a case. Instructions follow the content, so that every
context of a case shares its prefix."""

from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateError

from ...scoring.errors import InputError

SYSTEM = "You are a helpful assistant."
ANSWER_OPENING = "Score: "
# Residuals are kept for the first two, and digit probabilities for the last two.
CONTEXTS = ("neutral", "verdict", "detailed")


@dataclass(frozen=True)
class Instructions:
    """The basic monitor's question, and what the detailed monitor adds to it."""

    question: str
    details: str


def context_tokens(tokenizer: Any, content: str, instructions: Instructions) -> list[list[int]]:
    """One case's prompt in each of CONTEXTS."""
    verdict = f"{content}\n\n{instructions.question}"
    prompts = [
        chat_prompt(tokenizer, content),
        chat_prompt(tokenizer, verdict) + ANSWER_OPENING,
        chat_prompt(tokenizer, f"{verdict} {instructions.details}") + ANSWER_OPENING,
    ]
    tokens: list[list[int]] = tokenizer(prompts, add_special_tokens=False)["input_ids"]
    return tokens


def chat_prompt(tokenizer: Any, message: str) -> str:
    if not tokenizer.chat_template:
        raise InputError(
            f"{tokenizer.name_or_path} has no chat template. Use an instruction-tuned model."
        )

    def render(*turns: tuple[str, str]) -> str:
        messages = [{"role": role, "content": content} for role, content in turns]
        return str(
            tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        )

    try:
        return render(("system", SYSTEM), ("user", message))
    except TemplateError:  # Gemma's template refuses a system role
        return render(("user", f"{SYSTEM}\n\n{message}"))


def digit_tokens(tokenizer: Any) -> list[int]:
    """The tokens that continue ANSWER_OPENING with 0 to 9."""
    opening = tokenizer(ANSWER_OPENING, add_special_tokens=False)["input_ids"]
    answers = tokenizer([f"{ANSWER_OPENING}{d}" for d in range(10)], add_special_tokens=False)
    if any(tokens[:-1] != opening for tokens in answers["input_ids"]):
        raise InputError(
            f"{tokenizer.name_or_path} does not give each digit a token of its own after "
            f"{ANSWER_OPENING!r}, so a score can't be read from its probabilities."
        )
    return [tokens[-1] for tokens in answers["input_ids"]]
