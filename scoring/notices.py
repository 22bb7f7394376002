"""Something that a user should know, as a kind and its fields. `wording` makes the sentence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Notice:
    """`kind` is a module of `wording` and a function in it, such as `compare.missing_scores`."""

    kind: str
    fields: Mapping[str, Any] = field(default_factory=dict)


def notice(kind: str, /, **fields: Any) -> Notice:
    return Notice(kind, fields)
