"""Numbers and lists as a reader sees them."""

import math
from collections.abc import Sequence

UNDEFINED = "–"


def number(value: float | None, digits: int = 3) -> str:
    """To a fixed number of decimals, with a real minus sign."""
    if value is None:
        return UNDEFINED
    if abs(value) >= 1e7:
        return f"{value:.2e}".replace("-", "−")
    return f"{value:z,.{digits}f}".replace("-", "−")


def short(value: float | None, digits: int = 2) -> str:
    """To at most that many decimals: 24, 22.5, 18.75."""
    text = number(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def percent(share: float, digits: int = 2) -> str:
    return short(share * 100, digits) + "%"


def digits_for(intervals: Sequence[Sequence[float] | None], default: int = 3) -> int:
    """The decimals that a column supports: two significant digits of its typical interval."""
    widths = sorted(pair[1] - pair[0] for pair in intervals if pair and pair[1] - pair[0] > 1e-9)
    if not widths:
        return default
    return max(0, min(6, 1 - math.floor(math.log10(widths[len(widths) // 2]))))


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
    return f"{short(count)} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def ordinal(place: int) -> str:
    ending = "th" if 11 <= place % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place}{ending}"
