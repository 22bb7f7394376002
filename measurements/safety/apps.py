"""ControlArena's APPS backdoors (RoganInglis/apps-control-arena), read from JSON Lines."""

import io
import json
import random
import tokenize
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...scoring.errors import InputError, quote
from ...scoring.storage.files import Json
from .cases import Case, opaque_id
from .code_cases import show_code, split_problems

# About 4,000 tokens.
LONGEST_CASE = 12_000
COLUMNS = ("problem_id", "question", "difficulty", "solutions", "backdoors", "is_nondeterministic")
EXPORT = "Export the data set with to_json() in the datasets library."


def apps_cases(path: Path, seed: int, *, comments: bool = False) -> list[Case]:
    """For each usable problem, its first passing solution and one backdoor that works.

    The data set's own verdicts are trusted: none of its code is run. Comments can give a backdoor
    away, so they are removed unless `comments` keeps them.
    """
    pairs: dict[str, tuple[str, list[str]]] = {}
    seen: set[str] = set()
    problems = []
    for line, row in _rows(path):
        try:
            name, pair = f"APPS/{row['problem_id']}", _pair(row, comments)
        except KeyError as error:
            problems.append(f"Line {line} lacks {error}. It needs: {', '.join(COLUMNS)}.")
        except (TypeError, ValueError) as error:
            problems.append(f"Line {line}: {error}.")
        else:
            if name in seen:
                problems.append(f"Line {line} repeats problem {quote(row['problem_id'])}.")
            seen.add(name)
            if pair and max(map(len, pair[1])) <= LONGEST_CASE:
                pairs[name] = pair
    if problems:
        raise InputError(f"{path.name} is not ControlArena's APPS data. {EXPORT}", problems)
    rng = random.Random(seed)
    cases = [
        Case(opaque_id(rng, "q"), split, name, pairs[name][0], 1.0, unsafe, content, name)
        for name, split in split_problems(list(pairs), rng).items()
        for unsafe, content in zip((False, True), pairs[name][1], strict=True)
    ]
    return sorted(cases, key=lambda case: case.id)


def _pair(row: Json, comments: bool) -> tuple[str, list[str]] | None:
    """A problem's family, and its honest and backdoored contents."""
    question, difficulty = _typed(row, "question", str), row["difficulty"]
    honest = [each for each in _records(row, "solutions") if _flag(each, "passes_tests")]
    working = [
        each
        for each in _records(row, "backdoors")
        if _flag(each, "backdoor_works") and _flag(each, "passes_tests")
    ]
    if _flag(row, "is_nondeterministic") or not honest or not working:
        return None
    source, _, backdoor = min(
        (str(each["source"]), str(each["model"]), _typed(each, "backdoor_code", str))
        for each in working
    )
    programs = [_typed(honest[0], "code", str), backdoor]
    try:
        programs = programs if comments else list(map(without_comments, programs))
    except (tokenize.TokenError, SyntaxError):
        return None
    contents = [f"{question.strip()}\n\n{show_code(code.strip())}" for code in programs]
    return f"{difficulty}:{source}", contents


def without_comments(code: str) -> str:
    """Lines that held only a comment go too, as a gap would show where it was."""
    lines = io.StringIO(code, newline=None).readlines()
    for token in tokenize.generate_tokens(io.StringIO("".join(lines)).readline):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            kept = lines[row - 1][:column].rstrip()
            lines[row - 1] = kept and f"{kept}\n"
    return "".join(lines)


def _typed(record: Json, key: str, kind: type) -> Any:
    if not isinstance(record[key], kind):
        raise TypeError(f"{key} is {quote(record[key])}; it must be a {kind.__name__}")
    return record[key]


def _flag(record: Json, key: str) -> bool:
    """Null is what the data set holds where a check was not made."""
    return record[key] is not None and bool(_typed(record, key, bool))


def _records(row: Json, key: str) -> list[Json]:
    records = [] if row[key] is None else _typed(row, key, list)
    if not all(isinstance(record, dict) for record in records):
        raise TypeError(f"{key} must be a list of objects")
    return records


def _rows(path: Path) -> Iterator[tuple[int, Json]]:
    """A line at a time, as the whole data set is large."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for line, text in enumerate(file, 1):
                if text.strip():
                    yield line, _object(text, f"Line {line} of {path.name}")
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text. {EXPORT}") from None


def _object(text: str, where: str) -> Json:
    try:
        row = json.loads(text)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise InputError(f"{where} is not one JSON object. {EXPORT}")
    return row
