"""Numbers ready to show, and the contents of the one standings table (templates/standings.html)."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..scoring import words


@dataclass(frozen=True)
class Figure:
    """A number over its small print. An empty `small` keeps its line free; None has no line.

    A count of missed cases `opens` onto those of the observer that it names.
    """

    text: str
    small: str | None = None
    sort_key: float | None = None
    opens: str | None = None


def figure(value: float | None, interval: Sequence[float] | None, digits: int) -> Figure:
    """A value over its interval, which is left out when its ends look alike."""
    varies = interval and words.number(interval[0], digits) != words.number(interval[1], digits)
    return Figure(
        words.number(value, digits), words.span(interval, digits) if varies else None, value
    )


def digits_of(value: float | None, interval: Sequence[float] | None) -> int:
    """The decimals that an interval supports, but never so few that a small value rounds away."""
    return max(words.digits_for([interval]), words.digits_for([(0, abs(value or 0))], 0))


def rank_figure(places: Sequence[int] | None) -> Figure:
    return Figure(words.rank(places), None, sum(places) if places else None)


@dataclass(frozen=True)
class Bar:
    """A value and its interval, in hundredths of the bar's width."""

    at: float
    low: float
    high: float


def bar(value: float | None, interval: Sequence[float] | None, limit: float) -> Bar | None:
    if value is None:
        return None
    ends = interval or (value, value)
    return Bar(*(round(min(100, 100 * part / limit), 1) for part in (value, *ends)))


@dataclass(frozen=True)
class StandingsRow:
    """`kind` is "", "leader", "reference" or "yours". `note` goes under the title."""

    title: str
    colour: int | None
    rank: Figure
    prediction: Figure
    loss: Figure
    bar: Bar | None
    further: Sequence[Figure] = ()
    kind: str = ""
    link: str | None = None
    note: str = ""


@dataclass(frozen=True)
class RowGroup:
    rows: Sequence[StandingsRow]
    heading: str = ""
    note: str = ""


@dataclass(frozen=True)
class Standings:
    """`prediction` and `decision` are their headings' small print; `further` has whole headings."""

    groups: Sequence[RowGroup]
    prediction: str
    decision: str
    further: Sequence[tuple[str, str]] = ()
