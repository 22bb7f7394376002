"""Frozen dataclasses that are stored as JSON objects."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

from .files import Json

Fields = TypeVar("Fields")


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def record(cls: type[Fields]) -> type[Fields]:
    """Make a Record a frozen dataclass. They share `==` and `repr`, which halves their import."""
    return dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)


@record
class Record:
    """A dataclass whose fields are the keys of a JSON object, so that it writes what it read."""

    # Fields whose key has another name.
    RENAMED: ClassVar[Mapping[str, str]] = {}
    # Fields that hold a record, or a list of records.
    NESTED: ClassVar[Mapping[str, type["Record"]]] = {}
    # Fields whose key is left out when they are None, unless `nulls` names them.
    OPTIONAL: ClassVar[tuple[str, ...]] = ()

    nulls: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, stored: Json, **read: Any) -> Self:
        """`read` holds the fields that the caller has read already. Unknown keys are ignored."""
        keys = {
            part.name: cls.RENAMED.get(part.name, part.name) for part in fields(cls) if part.init
        }
        values = {name: stored[key] for name, key in keys.items() if key in stored}
        for name, inner in cls.NESTED.items():
            if isinstance(value := values.get(name), list):
                values[name] = tuple(map(inner.from_json, value))
            elif value is not None:
                values[name] = inner.from_json(value)
        values["nulls"] = tuple(name for name in cls.OPTIONAL if values.get(name, 0) is None)
        return cls(**values | read)

    def _values(self) -> Json:
        return {part.name: getattr(self, part.name) for part in fields(self)[1:]}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._values()})"

    def to_json(self) -> Json:
        return {
            self.RENAMED.get(name, name): _as_json(value)
            for name, value in self._values().items()
            if value is not None or name not in self.OPTIONAL or name in self.nulls
        }


def _as_json(value: object) -> object:
    if isinstance(value, Record):
        return value.to_json()
    if isinstance(value, Mapping):
        return {key: _as_json(item) for key, item in value.items()}
    return list(map(_as_json, value)) if isinstance(value, list | tuple) else value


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
