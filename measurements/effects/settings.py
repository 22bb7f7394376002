"""The settings that the shipped effect configs share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import AfterValidator

from ..config import Count, Finite, RunOptions
from .measurer import Measurer


def distinct(values: Sequence[Any]) -> Sequence[Any]:
    if not values or len(set(values)) < len(values):
        raise ValueError("it must list one or more values, none of them twice")
    return values


def _rising(values: Sequence[int]) -> Sequence[int]:
    if not values or list(values) != sorted(set(values)):
        raise ValueError("it must rise")
    return values


Targets = Annotated[tuple[Finite, ...], AfterValidator(distinct)]


@dataclass(frozen=True, kw_only=True)
class EffectConfig:
    name: str
    version: str
    title: str
    model: str
    revision: str = ""
    dtype: str = "float32"
    budgets: Annotated[tuple[Count, ...], AfterValidator(_rising)]

    def measurer(self, options: RunOptions) -> Measurer:
        options = replace(options, dtype=options.dtype or self.dtype)
        return Measurer(self.model, self.revision, options)
