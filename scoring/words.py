"""Numbers and lists as a reader sees them, the same in the terminal and on every page."""

import math
from collections.abc import Sequence

UNDEFINED = "–"
# Anything smaller is left over from rounding, and reads as 0.
_NEGLIGIBLE = 1e-9


def number(value: float | None, digits: int = 3) -> str:
    """To a fixed number of decimals, with a real minus sign, and none before a zero."""
    if value is None:
        return UNDEFINED
    text = f"{value:.2e}" if abs(value) >= 1e7 else f"{value:z,.{digits}f}"
    return text.replace("-", "−")


def short(value: float | None, digits: int = 2) -> str:
    """To at most that many decimals (24, 22.5, 18.75), or two significant digits (0.013)."""
    if value and abs(value) >= _NEGLIGIBLE:
        digits = max(digits, _decimals(value, 2)) if digits else 0
    text = number(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def amount(value: float) -> str:
    """To three significant digits or the whole number, without trailing zeros: 0.0132, 1,235."""
    if abs(value) < _NEGLIGIBLE:
        return "0"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.2g}".replace("-", "−", value < 0)
    decimals = _decimals(value, 3)
    return short(value, decimals) if decimals else f"{value:,.0f}".replace("-", "−")


def percent(share: float, digits: int = 2) -> str:
    return short(share * 100, digits) + "%"


def as_typed(share: float) -> str:
    """A percentage in full, which reads back as the same share."""
    return f"{share * 100:.10g}%"


def digits_for(intervals: Sequence[Sequence[float] | None], default: int = 3) -> int:
    """The decimals that a column supports: two significant digits of its typical interval."""
    widths = sorted(pair[1] - pair[0] for pair in intervals if pair)
    widths = [width for width in widths if width > _NEGLIGIBLE]
    return min(6, _decimals(widths[len(widths) // 2], 2)) if widths else default


def span(interval: Sequence[float] | None, digits: int = 3) -> str:
    return f"{number(interval[0], digits)} to {number(interval[1], digits)}" if interval else ""


def estimate(value: float | None, interval: Sequence[float] | None) -> str:
    """A figure with its interval in brackets, to the precision that the interval supports."""
    digits = digits_for([interval])
    return number(value, digits) + (f" ({span(interval, digits)})" if interval else "")


def rank(places: Sequence[int] | None) -> str:
    if not places:
        return UNDEFINED
    return str(places[0]) if places[0] == places[1] else f"{places[0]}–{places[1]}"


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """An amount with its noun: 1 case, 22.5 harm points."""
    shown = amount(count)
    return f"{shown} {noun if shown == '1' else plural or noun + 's'}"


def listed(items: Sequence[str], word: str = "and", most: int | None = None) -> str:
    """A, B and C. A list of more than `most` items ends in "and 3 others"."""
    if most and len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} others"]
    return f" {word} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def ordinal(place: int) -> str:
    ending = "th" if 11 <= place % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place}{ending}"


def _decimals(value: float, significant: int) -> int:
    return max(0, significant - 1 - math.floor(math.log10(abs(value))))
