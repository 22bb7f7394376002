"""Running an observer, with errors that point at its own lines."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from importlib.util import decode_source
from inspect import isroutine
from pathlib import Path
from traceback import walk_tb
from types import ModuleType
from typing import Any

from ..errors import InputError, quote
from ..storage.files import read_bytes, sha256
from .kinds import kind_of
from .task import Task

KEYS_LISTED = 24


class ObserverError(InputError):
    """The observer's own code failed, at `line` of its file when that is known."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class LoadedObject:
    """An object from a researcher's file. `origin` identifies its code, for a card."""

    value: Any
    name: str
    file: str
    origin: str
    reference: str


def python_source(data: bytes, name: str) -> str:
    """A Python file's text, decoded as Python does it."""
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError, LookupError):
        raise InputError(f"Python can't decode {name}. Save it as UTF-8.") from None


def load_observer(source: str, filename: str) -> dict[str, Any]:
    """The names that the file defines. It is a module, since dataclasses look theirs up."""
    module = sys.modules["_observer"] = ModuleType("_observer")
    module.__file__ = filename
    exec(compile(source, filename, "exec", dont_inherit=True), vars(module))
    return vars(module)


def load_object(reference: str) -> LoadedObject:
    """FILE.py:NAME is a class, which is called, or an object. FILE.py alone is its functions."""
    file, colon, name = reference.rpartition(":")
    if not colon or not name.isidentifier():  # the colon may be a drive letter's
        file, name = reference, ""
    data = read_bytes(path := Path(file))
    with blamed_on(file):
        names = load_observer(python_source(data, file), file)
        if name and name not in names:
            own = ", ".join(key for key, value in names.items() if _is_own_class_or_object(value))
            remedy = f"It has: {own}." if own else "Give the file alone, or a name in it."
            raise InputError(f"{file} defines no {quote(name)}. {remedy}")
        value = names[name] if name else sys.modules["_observer"]
        value = value() if isinstance(value, type) else value
    code = f"{path.name}:{name}" if name else path.name
    origin = f"{code}, SHA-256 {sha256(data)}"
    return LoadedObject(value, name or path.stem, file, origin, reference)


def run_observer(
    task: Task, source: str, filename: str = "observer.py", budget: int | None = None
) -> bytes:
    """Run the source on the task's permitted data, and return its predictions file."""
    budget = task.budget(budget)
    with blamed_on(filename):
        return kind_of(task).predict(task, lambda: load_observer(source, filename), budget)


def predict_with(task: Task, observer: Any, budget: int | None) -> bytes:
    """As `run_observer`, for an object, a class, a function or what `load_object` gave."""
    budget, names = task.budget(budget), kind_of(task).functions
    afresh = bool(task.folds or task.searches)
    new_observer = partial(functions_of, observer, names, afresh=afresh)
    with blamed_on(file_of(observer)):
        return kind_of(task).predict(task, new_observer, budget)


def file_of(observer: Any) -> str:
    return observer.file if isinstance(observer, LoadedObject) else "The observer"


def functions_of(observer: Any, names: Sequence[str], *, afresh: bool) -> dict[str, Any]:
    """Those of `names` that the observer has. With `afresh`, they share no memory with it."""
    loaded = observer if isinstance(observer, LoadedObject) else None
    value = loaded.value if loaded else observer
    if isinstance(value, type):
        value = value()
    elif afresh and (hasattr(value, "fit") or hasattr(value, "choose")):
        value = _unfitted(observer)
    functions = {name: getattr(value, name) for name in names if hasattr(value, name)}
    if isroutine(value) or (callable(value) and not functions):
        return {names[0]: value}
    if not functions and not loaded:
        raise InputError(
            f"The observer is of type {type(value).__name__}, which has no {names[0]}(). "
            "Give a Python file or an object that has it, or give predictions to `score`."
        )
    return functions


def _unfitted(observer: Any) -> Any:
    """A copy for one fold or search. What it kept from another would hold this one's answers."""
    if isinstance(observer, LoadedObject):
        return load_object(observer.reference).value
    if isinstance(observer, ModuleType) and observer.__file__:
        return load_object(observer.__file__).value
    try:
        return deepcopy(observer)
    except TypeError as error:
        raise InputError(
            f"This task starts the observer afresh several times, but it can't be copied: {error}. "
            "Give its class or its file."
        ) from None


@contextmanager
def blamed_on(filename: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        line = _line_in(filename, error)
        place = f"{filename}, line {line}" if line else filename
        raise ObserverError(f"{place}: {type(error).__name__}: {detail(error)}", line) from error


def detail(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError) and sys.platform == "emscripten":
        return (
            f"{error.name} is not available in the browser, which has numpy and Python's standard "
            "library. To use other libraries, run the same file on your own machine."
        )
    message = error.msg if isinstance(error, SyntaxError) else str(error)
    return ". ".join([message, *getattr(error, "__notes__", ())])


def function_of(observer: Mapping[str, Any], signature: str) -> Callable[..., Any]:
    """The function that `signature` names. Its first argument is a row, or a list of rows."""
    function = observer.get(signature.partition("(")[0])
    if not callable(function):
        raise ObserverError(f"The observer must define {signature}.")
    return lambda rows, *rest: function(listing_keys(rows), *rest)


def listing_keys(rows: Any) -> Any:
    """A row or a list of rows, as dicts whose KeyError says which keys there are."""
    return _Row(rows) if isinstance(rows, dict) else list(map(_Row, rows))


class _Row(dict[str, Any]):
    def __missing__(self, key: object) -> None:
        keys = ", ".join(map(str, list(self)[:KEYS_LISTED]))
        if len(self) > KEYS_LISTED:
            keys += f" and {len(self) - KEYS_LISTED:,} more"
        error = KeyError(key)
        error.add_note(f"This row has: {keys}.")
        raise error


def checked_numbers(values: Any, ids: Sequence[str], function: str) -> dict[str, float]:
    """One finite number a query, from a sequence in their order or a dict by ID."""
    if hasattr(values, "iloc") and values.ndim == 1 and values.index.dtype.kind not in "iu":
        values = values.to_dict() if set(values.index) == set(ids) else values
    by_id = isinstance(values, Mapping)
    if by_id:
        values = [values.get(query) for query in ids]
    if values is None:
        raise ObserverError(f"{function} returned None. Is a return missing?")
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        raise ObserverError(f"{function} returned {quote(values)}; return a number for each query.")
    values = list(values)
    if len(values) != len(ids):
        raise ObserverError(f"{function} returned {len(values):,} values for {len(ids):,} queries.")
    if ids and all(value is None for value in values):
        remedy = "Key the dict by query_id." if by_id else "Is a return missing?"
        raise ObserverError(f"{function} returned None for every query. {remedy}")
    problems = [
        f"Query {quote(query)}: it returned {quote(value)}. Return a finite number."
        for query, value in zip(ids, values, strict=True)
        if not _is_finite(value)
    ]
    if problems:
        raise InputError(f"{function} gave values that can't be scored.", problems)
    return dict(zip(ids, map(float, values), strict=True))


def _is_own_class_or_object(value: object) -> bool:
    acts = any(hasattr(value, name) for name in ("score", "predict", "estimate", "action"))
    return acts and getattr(value, "__module__", None) == "_observer"


def _is_finite(value: Any) -> bool:
    try:
        return math.isfinite(value)
    except (TypeError, ValueError, OverflowError):
        return False


def _line_in(filename: str, error: BaseException) -> int | None:
    line = error.lineno if isinstance(error, SyntaxError) and error.filename == filename else None
    own = [at for frame, at in walk_tb(error.__traceback__) if frame.f_code.co_filename == filename]
    return own[-1] if own else line
