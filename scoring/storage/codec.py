"""One codec between frozen dataclasses and JSON. A field's name is its key.

A field's `metadata` can say otherwise: `stored_as(key)`, `OMIT_NONE` or `NOT_STORED`. A notice is
stored as its sentence. A part that has a `to_json` or `from_json` of its own is asked for it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from ..errors import quote
from ..notices import Notice, notice
from ..wording import sentence
from .files import Json

Stored = TypeVar("Stored")

OMIT_NONE: Mapping[str, object] = {"omit_none": True}
NOT_STORED: Mapping[str, object] = {"key": None}

# What JSON may hold for each plain type, and its name in a message.
_PLAIN: Mapping[object, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false"),
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    str: ((str,), "text"),
}


class ShapeError(ValueError):
    """Stored JSON lacks a key, or holds the wrong type. The message says where."""


class Storable:
    """Gives a dataclass `to_json()`."""

    def to_json(self) -> Json:
        return to_json(self)


def stored_as(key: str) -> Mapping[str, object]:
    return {"key": key}


def to_json(result: Any) -> Json:
    """A dataclass as a JSON object, with its keys in the order of its fields."""
    return {
        key: _write(value)
        for key, part in _stored_fields(result.__class__).items()
        if (value := getattr(result, part.name)) is not None or not part.metadata.get("omit_none")
    }


def from_json(
    cls: type[Stored],
    stored: object,
    *,
    using: Mapping[type, object] | None = None,
    given: Mapping[str, object] | None = None,
    strict: bool = False,
) -> Stored:
    """Read a dataclass by its annotations. Sequences become tuples, unless they are declared lists.

    `using` names the type to read wherever a base class is declared, and `given` holds the fields
    that the caller supplies itself. Unknown keys are ignored, unless the reading is `strict`.
    """
    result: Stored = _Decoder(using or {}, strict).record(cls, stored, "", given or {})
    return result


@cache
def _stored_fields(cls: Any) -> Mapping[str, "Field[Any]"]:
    keys = {part: part.metadata.get("key", part.name) for part in fields(cls)}
    return {key: part for part, key in keys.items() if key is not None}


_annotations = cache(get_type_hints)


@cache
def _split(declared: Any) -> tuple[Any, tuple[Any, ...]]:
    """A declared type's class, and what stands in its brackets."""
    if isinstance(declared, TypeVar):
        declared = declared.__bound__ or Any
    return get_origin(declared) or declared, get_args(declared)


def _write(value: Any) -> Any:
    if value is None or type(value) in _PLAIN:
        return value
    if isinstance(value, Notice):
        return sentence(value)
    if hasattr(value, "to_json"):
        return value.to_json()
    if is_dataclass(value):
        return to_json(value)
    if isinstance(value, Mapping):
        return {key: _write(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_write(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value  # NumPy's arrays and numbers


@dataclass(frozen=True)
class _Decoder:
    """Each method reads what is stored `at` a place, such as /boards/0/rows."""

    using: Mapping[type, object]
    strict: bool

    def value(self, declared: Any, stored: Any, at: str) -> Any:
        if declared in _PLAIN:
            types, name = _PLAIN[declared]
            _expect(type(stored) in types, at, name, stored)
            _expect(type(stored) is not float or math.isfinite(stored), at, "finite", stored)
            return stored
        cls, parts = _split(declared)
        if cls in self.using:
            cls, parts = _split(self.using[cls])
        if cls is Any or cls is object:
            return stored
        if cls is Union or cls is UnionType:
            return self.union(parts, stored, at)
        if cls is Literal:
            # Sorted, since `typing` keeps whichever order of the same choices it met first.
            _expect(stored in parts, at, " or ".join(sorted(map(repr, parts))), stored)
            return stored
        if cls is Notice:
            return notice("storage.stored", text=self.value(str, stored, at))
        if hasattr(cls, "from_json"):
            return cls.from_json(stored)
        if is_dataclass(cls):
            return self.record(cls, stored, at, {})
        if issubclass(cls, Mapping):
            _expect(isinstance(stored, dict), at, "an object", stored)
            return {key: self.value(parts[1], item, f"{at}/{key}") for key, item in stored.items()}
        if issubclass(cls, Sequence):
            return self.sequence(cls, parts, stored, at)
        raise TypeError(f"The codec can't read {declared}.")

    def record(self, cls: Any, stored: Any, at: str, given: Mapping[str, object]) -> Any:
        _expect(isinstance(stored, dict), at, "an object", stored)
        known, annotations, values = _stored_fields(cls), _annotations(cls), dict(given)
        if self.strict and (unknown := sorted(stored.keys() - known.keys())):
            raise ShapeError(f"{at or 'it'} has the unknown key {quote(unknown[0])}")
        for key, part in known.items():
            if not part.init or part.name in given:
                continue
            if key in stored:
                values[part.name] = self.value(annotations[part.name], stored[key], f"{at}/{key}")
            elif part.default is MISSING and part.default_factory is MISSING:
                raise ShapeError(f"{at}/{key} is missing")
        return cls(**values)

    def union(self, choices: Sequence[Any], stored: Any, at: str) -> Any:
        """The first of the types that fits."""
        if stored is None and NoneType in choices:
            return None
        *others, last = (choice for choice in choices if choice is not NoneType)
        for choice in others:
            with suppress(ShapeError):
                return self.value(choice, stored, at)
        return self.value(last, stored, at)

    def sequence(self, cls: type, parts: Sequence[Any], stored: Any, at: str) -> Sequence[Any]:
        _expect(isinstance(stored, list), at, "a list", stored)
        if cls is not tuple or ... in parts:
            parts = [parts[0]] * len(stored)
        _expect(len(stored) == len(parts), at, f"a list of {len(parts)}", stored)
        items = [self.value(part, stored[n], f"{at}/{n}") for n, part in enumerate(parts)]
        return items if cls is list else tuple(items)


def _expect(holds: bool, at: str, wanted: str, found: object) -> None:
    if not holds:
        raise ShapeError(f"{at or 'it'} must be {wanted}, not {quote(found)}")


def disagreements(
    stored: object, fresh: object, tolerance: float, at: str = "", absolute: float = 0
) -> Iterator[str]:
    """Where two JSON values differ by more than a relative tolerance and an `absolute` one."""
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in sorted(stored.keys() | fresh.keys()):
            yield from disagreements(
                stored.get(key), fresh.get(key), tolerance, f"{at}/{key}", absolute
            )
    elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
        for index, pair in enumerate(zip(stored, fresh, strict=True)):
            yield from disagreements(*pair, tolerance, f"{at}/{index}", absolute)
    elif isinstance(stored, int | float) and isinstance(fresh, int | float):
        if not math.isclose(stored, fresh, rel_tol=tolerance, abs_tol=absolute or tolerance / 1000):
            yield f"{at} is {stored}, but comes out as {fresh}."
    elif stored != fresh:
        yield f"{at} is {stored!r}, but comes out as {fresh!r}."
