"""What the model reads: prompts, their answers, and how two texts' positions line up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...scoring.errors import InputError

Tokens = tuple[int, ...]


class AnswerStep(NamedTuple):
    """A position inside a long answer."""

    answer: int  # 0 for the right one, 1 for the wrong one
    token: int
    predicted: int


@dataclass(frozen=True)
class Prompt:
    """Token IDs, and the next tokens whose logits are wanted, the right one first.

    With no candidates, the whole vocabulary is read. The group picks the means that replace
    outputs. The counterfactual is other tokens, whose outputs may replace these.
    """

    tokens: Tokens
    candidates: Tokens = ()
    group: str = ""
    counterfactual: Tokens = ()

    @staticmethod
    def with_answers(
        tokens: Sequence[int],
        answer: Sequence[int],
        wrong_answer: Sequence[int],
        group: str = "",
        counterfactual: Sequence[int] = (),
    ) -> "Prompt":
        """A prompt whose margin is the answer's summed log-probability less the wrong answer's.
        Each answer is any number of tokens."""
        if not (len(answer) and len(wrong_answer)):
            raise InputError("An answer needs at least one token.")
        fields = (tuple(tokens), (answer[0], wrong_answer[0]), group, tuple(counterfactual))
        if len(answer) == len(wrong_answer) == 1:
            return Prompt(*fields)
        return LongAnswers(*fields, answers=(tuple(answer), tuple(wrong_answer)))

    @property
    def steps(self) -> tuple[AnswerStep, ...]:
        """What follows the prompt on the cached path: one answer's positions, then the other's."""
        return ()

    @property
    def passes(self) -> tuple["Prompt", ...]:
        """What a plain forward pass has to run for this prompt."""
        return (self,)

    @property
    def scored(self) -> int:
        """How many of the last positions each predict a token of one answer; see `OneAnswer`."""
        return 0

    @property
    def inside_answer(self) -> int:
        """How many of the last tokens are an answer's, not the prompt's own."""
        return max(0, self.scored - 1)

    @property
    def shared_start(self) -> int:
        """How many tokens open both the prompt and its counterfactual. Neither's last counts."""
        end = -1 - self.inside_answer
        pairs = list(zip(self.tokens[:end], self.counterfactual[:end], strict=False))
        return next((at for at, (one, other) in enumerate(pairs) if one != other), len(pairs))

    @property
    def counterfactual_positions(self) -> NDArray[np.intp]:
        """For each position, the counterfactual's that stands in for it."""
        lengths = len(self.counterfactual), len(self.tokens)
        first = min(1, min(lengths) - 1 - self.inside_answer)
        return aligned_rows(*lengths, max(first, self.shared_start))


@dataclass(frozen=True)
class LongAnswers(Prompt):
    """Two answers, of which one or both are several tokens."""

    answers: tuple[Tokens, ...] = ()

    @property
    def steps(self) -> tuple[AnswerStep, ...]:
        return tuple(
            AnswerStep(number, *pair)
            for number, answer in enumerate(self.answers)
            for pair in pairwise(answer)
        )

    @property
    def passes(self) -> tuple[Prompt, ...]:
        return tuple(
            OneAnswer(
                self.tokens + answer[:-1],
                answer,
                self.group,
                self.counterfactual + answer[:-1] if self.counterfactual else (),
            )
            for answer in self.answers
        )


class OneAnswer(Prompt):
    """A prompt followed by all but the last token of an answer, which `candidates` holds whole.

    Its score is the first token's logit plus the later tokens' log-probabilities. Both answers
    share the first token's normaliser, so it cancels from the margin and is never computed. The
    hook path gives the score and a zero as its two logits, which makes the score its margin.
    """

    @property
    def scored(self) -> int:
        return len(self.candidates)


def by_passes(
    prompts: Sequence[Prompt],
    run: Callable[[Sequence[Prompt]], Tensor],
    join: Callable[[Tensor, Tensor], Tensor] = torch.sub,
) -> Tensor:
    """`run` on every pass, with a row for each prompt: two passes' rows are joined into one."""
    passes = [prompt.passes for prompt in prompts]
    found = run([one for some in passes for one in some])
    if len(found) == len(prompts):
        return found
    parts = found.split(list(map(len, passes)))
    return torch.stack([join(*rows) if len(rows) > 1 else rows[0] for rows in parts])


def aligned_rows(rows: int, length: int, from_start: int = 1) -> NDArray[np.intp]:
    """For each position of a prompt, its row among those of another text, or of a table of means.

    The first `from_start` line up from the start: models treat the first token unlike any other.
    The rest line up from the end, and those left over take the first row after that start.
    """
    aligned = np.arange(rows - length, rows).clip(min=min(from_start, rows - 1))
    aligned[:from_start] = np.arange(from_start)
    return aligned


def in_groups(
    prompts: Sequence[Prompt],
    key: Callable[[Prompt], Any],
    run: Callable[[Sequence[Prompt]], Tensor],
) -> Tensor:
    """Call `run` on the prompts that share a key, shortest first. Rows keep the given order."""
    order = sorted(range(len(prompts)), key=lambda at: (key(prompts[at]), len(prompts[at].tokens)))
    groups = groupby((prompts[at] for at in order), key)
    return torch.cat([run(list(alike)) for _, alike in groups])[torch.tensor(order).argsort()]
