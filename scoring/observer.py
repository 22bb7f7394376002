"""Running an observer's Python file, with errors that point at its own lines."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from .errors import InputError, quote
from .kinds import kind_of
from .task import Task


class ObserverError(InputError):
    """The observer's own code failed, at `line` of its file when that is known."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def run_observer(
    task: Task, source: str, filename: str = "observer.py", budget: int | None = None
) -> bytes:
    """Run the source on the task's permitted data, and return its predictions file."""
    budget = task.budget(budget)
    with blamed_on(filename):
        return kind_of(task).predict(task, load_observer(source, filename), budget)


def load_observer(source: str, filename: str) -> dict[str, Any]:
    """The names that the file defines. It is a module, since dataclasses look theirs up."""
    module = sys.modules["_observer"] = ModuleType("_observer")
    module.__file__ = filename
    exec(compile(source, filename, "exec", dont_inherit=True), vars(module))
    return vars(module)


@contextmanager
def blamed_on(filename: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        line = _line_in(filename, error)
        detail = error.msg if isinstance(error, SyntaxError) else error
        place = f"{filename}, line {line}" if line else filename
        raise ObserverError(f"{place}: {type(error).__name__}: {detail}", line) from error


def function_of(observer: Mapping[str, Any], signature: str) -> Callable[..., Any]:
    function: Callable[..., Any] | None = observer.get(signature.partition("(")[0])
    if not callable(function):
        raise ObserverError(f"The observer must define {signature}.")
    return function


def checked_numbers(values: Any, ids: Sequence[str], function: str) -> dict[str, float]:
    """One finite number a query, from a sequence in their order or a dict by ID."""
    if isinstance(values, Mapping):
        values = [values.get(query) for query in ids]
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        raise ObserverError(f"{function} returned {quote(values)}; return a number for each query.")
    values = list(values)
    if len(values) != len(ids):
        raise ObserverError(f"{function} returned {len(values):,} values for {len(ids):,} queries.")
    problems = [
        f"Query {quote(query)}: it returned {quote(value)}. Return a finite number."
        for query, value in zip(ids, values, strict=True)
        if not _is_finite(value)
    ]
    if problems:
        raise InputError(f"{function} gave values that can't be scored.", problems)
    return dict(zip(ids, map(float, values), strict=True))


def _is_finite(value: Any) -> bool:
    try:
        return math.isfinite(value)
    except (TypeError, ValueError, OverflowError):
        return False


def _line_in(filename: str, error: BaseException) -> int | None:
    line = error.lineno if isinstance(error, SyntaxError) and error.filename == filename else None
    frame = error.__traceback__
    while frame:
        if frame.tb_frame.f_code.co_filename == filename:
            line = frame.tb_lineno
        frame = frame.tb_next
    return line
