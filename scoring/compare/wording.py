"""Numbers and lists as sentences have them, the same in the terminal and on the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..files import Json

_NAMES_LISTED = 4


def amount(value: float) -> str:
    """Three significant digits or the whole number, without trailing zeros."""
    if value and not 1e-4 <= abs(value) < 1e15:
        return "0" if abs(value) < 1e-9 else f"{value:.2g}".replace("-", "−", value < 0)
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    text = f"{value:,.{decimals}f}"
    return (text.rstrip("0").rstrip(".") if decimals else text).replace("-", "−")


def count(value: float, noun: str) -> str:
    return f"{amount(value)} {noun}{'' if amount(value) == '1' else 's'}"


def joined(names: Sequence[str], word: str = "and") -> str:
    if len(names) > _NAMES_LISTED:
        names = [*names[: _NAMES_LISTED - 1], f"{len(names) - _NAMES_LISTED + 1} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {word} {names[-1]}"


@dataclass(frozen=True)
class Measure:
    """Loss is a mean over cases. People read it as a total, under the plainest name that fits."""

    name: str
    cases: float

    @classmethod
    def of(cls, report: Json) -> "Measure":
        settings = report["settings"]
        if settings["safe_review_cost"] or settings["unsafe_review_cost"]:
            name = "total cost"
        else:
            name = "missed harm" if report["columns"]["harm"] else "missed cases"
        return cls(name, report["traffic"]["cases"])

    def total(self, loss: float) -> str:
        return amount(loss * self.cases)

    def span(self, losses: Sequence[float]) -> str:
        return " to ".join(map(self.total, losses))
