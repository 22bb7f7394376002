"""A user's table of prompts and answers: its rows, their splits and their tokens."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...scoring import words
from ...scoring.errors import InputError
from ...scoring.storage.files import sha256
from ...scoring.tables import Table
from ...scoring.wording import sentence
from ..user_tables import require_rows, stated_splits, unused_columns

ANSWERS = ("answer", "wrong_answer")
COLUMNS = ("prompt", *ANSWERS, "counterfactual", "group", "split")


@dataclass(frozen=True)
class PromptRow:
    number: int  # as the user's file counts rows
    prompt: str
    answer: str  # with its leading space, if it has one
    wrong_answer: str
    counterfactual: str  # empty unless the ablation uses it
    group: str
    split: str


@dataclass(frozen=True)
class PromptTable:
    name: str
    rows: Sequence[PromptRow]
    notes: Sequence[str]  # what was set aside or reinterpreted


@dataclass(frozen=True)
class RowTokens:
    prompt: tuple[int, ...]
    answers: tuple[tuple[int, ...], ...]  # the right one, then the wrong one
    counterfactual: tuple[int, ...]


def read_prompts(table: Table, *, counterfactuals: bool, space: bool, seed: int) -> PromptTable:
    """Check the table, and split it if it has no `split` column. No model is needed."""
    texts = ["prompt", "counterfactual"] if counterfactuals else ["prompt"]
    require_rows(table, *texts, *ANSWERS)
    blanks = [
        (number, f"the {column} must be filled in.")
        for column in (*texts, *ANSWERS, *filter(table.has, ["group"]))
        for number, cell in zip(table.row_numbers, table.cells(column), strict=True)
        if not cell.strip()
    ]
    _refuse(f"{table.name} has empty cells.", blanks)
    notes = list(map(sentence, table.notices))
    if table.has("counterfactual") and not counterfactuals:
        notes.append("The counterfactual column is not used without --ablation counterfactual.")
    notes += unused_columns(table, COLUMNS)
    cells = {name: [cell.replace("\r\n", "\n") for cell in table.cells(name)] for name in texts}
    for name, given in cells.items():
        if space and (count := sum(cell.endswith(" ") for cell in given)):
            notes.append(
                f"{count} {name}s end in a space. It is dropped: the answer brings its own."
            )
            cells[name] = [cell.rstrip(" ") for cell in given]
        if count := sum(cell.startswith(" ") for cell in given):
            notes.append(
                f"{count} {name}s start with a space. It is kept, and changes their tokens."
            )
    prompts = cells["prompt"]
    lead = " " if space else ""
    right, wrong = ([lead + cell.strip() for cell in table.cells(name)] for name in ANSWERS)
    if table.has("group"):
        groups = table.text("group")
    else:  # a prompt that is listed twice still stays in one split
        groups = [f"prompt_{sha256(prompt.encode())[:8]}" for prompt in prompts]
    splits = stated_splits(table) if table.has("split") else _drawn_splits(groups, seed)
    if absent := [split for split in ("fit", "test") if split not in splits]:
        remedy = "Mark some in `split`." if table.has("split") else "It needs two or more groups."
        raise InputError(f"{table.name} has no {absent[0]} prompts. {remedy}")
    others = cells.get("counterfactual", [""] * len(table))
    columns = (table.row_numbers, prompts, right, wrong, others, groups, splits)
    rows = [PromptRow(*values) for values in zip(*columns, strict=True)]
    if count := sum(row.prompt == row.counterfactual for row in rows):
        notes.append(f"{count} prompts equal their counterfactuals, so no mask affects them.")
    return PromptTable(table.name, rows, notes)


def without_calibration(table: PromptTable) -> PromptTable:
    """For a run that has no use for calibration rows: they join the fit prompts."""
    rows = [replace(row, split="fit") if row.split == "calibration" else row for row in table.rows]
    if rows == list(table.rows):
        return table
    note = "There are no means to take and no components to find, so calibration rows count as fit."
    return PromptTable(table.name, rows, [*table.notes, note])


def tokenize(table: PromptTable, tokenizer: Any, longest: float) -> list[RowTokens]:
    """Each row's tokens, or one error that names every row which can't be used."""
    found, faults = [], []
    for row in table.rows:
        answers = [_answer_tokens(tokenizer, row.prompt, getattr(row, name)) for name in ANSWERS]
        tokens = RowTokens(
            tuple(tokenizer.encode(row.prompt)),
            tuple(map(tuple, answers)),
            tuple(tokenizer.encode(row.counterfactual)) if row.counterfactual else (),
        )
        found.append(tokens)
        faults += [(row.number, fault) for fault in _faults(row, tokens, tokenizer, longest)]
    _refuse(f"{table.name} can't be measured on this model.", faults)
    return found


def _refuse(summary: str, faults: Iterable[tuple[int, str]]) -> None:
    """Rows with the same fault share a line, so that the message has room for all of them."""
    rows: dict[str, list[str]] = {}
    for number, fault in faults:
        rows.setdefault(fault, []).append(str(number))
    problems = [
        f"{'Rows' if len(numbers) > 1 else 'Row'} {words.listed(numbers)}: {fault}"
        for fault, numbers in rows.items()
    ]
    if problems:
        raise InputError(summary, problems)


def _faults(row: PromptRow, tokens: RowTokens, tokenizer: Any, longest: float) -> Iterator[str]:
    for name, answer in zip(ANSWERS, tokens.answers, strict=True):
        if not answer or tokenizer.unk_token_id in answer:
            yield f"the {name} is not in the model's vocabulary."
    if tokens.answers[0] == tokens.answers[1]:
        yield "the answer and the wrong_answer are the same."
    inside = max(map(len, tokens.answers)) - 1
    for name in ("prompt", "counterfactual"):
        length = len(getattr(tokens, name))
        if getattr(row, name) and not length:
            yield f"the {name} has no tokens."
        elif length and length + inside > longest:
            yield f"the {name} and its answer are over the {longest:,} tokens that the model reads."


def _answer_tokens(tokenizer: Any, prompt: str, answer: str) -> list[int]:
    """Read after its prompt, since some tokenizers put a space before text that stands alone."""
    before, whole, alone = (
        list(tokenizer.encode(text, add_special_tokens=False))
        for text in (prompt, prompt + answer, answer)
    )
    return whole[len(before) :] if whole[: len(before)] == before else alone


def _drawn_splits(groups: Sequence[str], seed: int) -> list[str]:
    """Whole groups, in the order of their hashes, each to the split that has fewer rows so far."""
    sizes, totals, chosen = Counter(groups), {"test": 0, "fit": 0}, {}
    for group in sorted(sizes, key=lambda group: sha256(f"{seed}:{group}".encode())):
        chosen[group] = min(totals, key=totals.__getitem__)
        totals[chosen[group]] += sizes[group]
    return [chosen[group] for group in groups]
