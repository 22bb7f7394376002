"""A user's table of prompts and answers: its rows, their splits and their tokens."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...scoring.errors import InputError, quote
from ...scoring.storage.files import sha256
from ...scoring.tables import Table
from ...scoring.wording import sentence

SPLITS = ("fit", "test", "calibration")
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
    answers: tuple[int, ...]
    counterfactual: tuple[int, ...]


def read_prompts(table: Table, *, counterfactuals: bool, space: bool, seed: int) -> PromptTable:
    """Check the table, and split it if it has no `split` column. No model is needed."""
    texts = ["prompt", "counterfactual"] if counterfactuals else ["prompt"]
    table.require(*texts, *ANSWERS)
    for column in (*texts, *ANSWERS, *filter(table.has, ["group"])):
        if blank := {cell for cell in table.cells(column) if not cell.strip()}:
            raise table.error(column, "must be filled in", dict.fromkeys(blank, "Fill it in."))
    notes = list(map(sentence, table.notices))
    if table.has("counterfactual") and not counterfactuals:
        notes.append("The counterfactual column is not used without --ablation counterfactual.")
    known = set(map(table.find, filter(table.has, COLUMNS)))
    if unused := [quote(column) for column in table.columns if column not in known]:
        notes.append(f"These columns are not used: {', '.join(unused)}.")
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
    splits = _stated_splits(table) if table.has("split") else _drawn_splits(groups, seed)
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
    found, problems = [], []
    for row in table.rows:
        answers = [_answer_tokens(tokenizer, row.prompt, getattr(row, name)) for name in ANSWERS]
        tokens = RowTokens(
            tuple(tokenizer.encode(row.prompt)),
            tuple(token for answer in answers for token in answer),
            tuple(tokenizer.encode(row.counterfactual)) if row.counterfactual else (),
        )
        found.append(tokens)
        faults = _faults(row, tokens, answers, tokenizer, longest)
        problems += [f"Row {row.number}: {fault}" for fault in faults]
    if problems:
        raise InputError(f"{table.name} can't be measured on this model.", problems)
    return found


def _faults(
    row: PromptRow, tokens: RowTokens, answers: Sequence[list[int]], tokenizer: Any, longest: float
) -> Iterator[str]:
    for name, answer in zip(ANSWERS, answers, strict=True):
        text = getattr(row, name)
        if len(answer) != 1:
            pieces = ", ".join(quote(tokenizer.decode([token])) for token in answer[:6])
            bare = text.strip() != text and len(_answer_tokens(tokenizer, "", text.strip())) == 1
            yield (
                f"the {name} {quote(text)} is {len(answer)} tokens ({pieces}). It must be one"
                + ("; without the space it is, which --no-space allows." if bare else ".")
            )
        elif answer[0] == tokenizer.unk_token_id:
            yield f"the {name} {quote(text)} is not in the model's vocabulary."
    if answers[0] == answers[1]:
        yield "the answer and the wrong_answer are the same."
    if len(tokens.prompt) > longest:
        yield f"the prompt has {len(tokens.prompt):,} tokens, and the model reads {longest:,}."
    if row.counterfactual and len(tokens.counterfactual) != len(tokens.prompt):
        yield (
            f"the counterfactual {quote(row.counterfactual)} has {len(tokens.counterfactual)} "
            f"tokens and the prompt {len(tokens.prompt)}. They must be as long."
        )


def _answer_tokens(tokenizer: Any, prompt: str, answer: str) -> list[int]:
    """Read after its prompt, since some tokenizers put a space before text that stands alone."""
    before, whole, alone = (
        list(tokenizer.encode(text, add_special_tokens=False))
        for text in (prompt, prompt + answer, answer)
    )
    return whole[len(before) :] if whole[: len(before)] == before else alone


def _stated_splits(table: Table) -> list[str]:
    if unknown := {cell for cell in table.cells("split") if cell.strip().lower() not in SPLITS}:
        remedies = dict.fromkeys(unknown, "Write fit, test or calibration.")
        raise table.error("split", "must name a split in every row", remedies)
    return [cell.strip().lower() for cell in table.cells("split")]


def _drawn_splits(groups: Sequence[str], seed: int) -> list[str]:
    """Whole groups, in the order of their hashes, each to the split that has fewer rows so far."""
    sizes, totals, chosen = Counter(groups), {"test": 0, "fit": 0}, {}
    for group in sorted(sizes, key=lambda group: sha256(f"{seed}:{group}".encode())):
        chosen[group] = min(totals, key=totals.__getitem__)
        totals[chosen[group]] += sizes[group]
    return [chosen[group] for group in groups]
