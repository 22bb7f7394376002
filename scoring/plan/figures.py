"""A figure with its interval, and the figure in words."""

from dataclasses import dataclass

from ..words import amount, digits_for, number


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval, which is None when the cases can't support one."""

    value: float
    interval: list[float] | None = None


def in_percent(share: Estimate) -> tuple[str, str]:
    """The value and the interval, which is blank if it has no width."""
    value, *ends = _hundredths(share)
    return f"{value}%", f"{ends[0]}% to {ends[1]}%" if len(set(ends)) > 1 else ""


def in_points(gap: Estimate) -> tuple[str, str]:
    """A difference of shares, in signed percentage points."""
    value, *ends = (f"+{x}" if x[0] != "−" and x.strip("0.") else x for x in _hundredths(gap))
    return value, " to ".join(ends)


def in_amounts(spend: Estimate) -> tuple[str, str]:
    ends = spend.interval or ()
    if len(set(ends)) < 2:
        return amount(spend.value), ""
    digits = digits_for([ends])
    return number(spend.value, digits), " to ".join(number(end, digits) for end in ends)


def with_interval(texts: tuple[str, str]) -> str:
    return f"{texts[0]} ({texts[1]})" if texts[1] else texts[0]


def _hundredths(share: Estimate) -> list[str]:
    points = [100 * part for part in (share.value, *(share.interval or ()))]
    usual = int(0 < abs(points[0]) < 10 and round(points[0], 6) % 1 > 0)
    return [number(part, min(3, digits_for([points[1:]], usual))) for part in points]
