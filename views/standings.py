"""A board's rows as the standings table: its few best, and all of them by access level."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from markupsafe import Markup

from ..scoring import words
from ..scoring.core.uncertainty import TOLERANCE
from ..scoring.tasks.cards import ACCESS_MEANINGS
from ..scoring.tasks.kinds import ORACLE
from ..scoring.tasks.results import DecisionFigures, Ends, Row
from .chart import Chart, Series
from .figures import Figure, RowGroup, Standings, StandingsRow, bar, figure, rank_figure

ACCESS_LABELS = {
    "inputs": "Inputs only",
    "outputs": "Model outputs",
    "internals": "Model internals",
    "undeclared": "Access not declared",
}
# The heading and small print of each group of rows.
GROUPS: dict[str | None, tuple[str, str]] = {
    **{level: (label, ACCESS_MEANINGS[level]) for level, label in ACCESS_LABELS.items()},
    "practice": ("Practice", "not ranked"),
    None: ("References", "not ranked"),
}
YOURS = "(yours)"
BEST_SHOWN = 5

BoardRow = Row[DecisionFigures]
AnyRow = TypeVar("AnyRow", bound=BoardRow)


@dataclass(frozen=True)
class FigureColumn:
    """A figure of each row, with its interval. By default the intervals set its decimals."""

    label: str
    read: Callable[[Any], tuple[float | None, Ends]]
    digits: int | None = None
    small: str = ""
    # For a figure with no interval, in place of its decimals.
    show: Callable[[float], str] | None = None
    opens_misses: bool = False

    def figure_of(self, row: BoardRow, digits: int) -> Figure:
        value, interval = self.read(row)
        if self.show and value is not None:
            return Figure(self.show(value), None, value)
        shown = figure(value, interval, digits)
        return replace(shown, opens=row.observer) if self.opens_misses and value else shown

    def digits_in(self, rows: Sequence[BoardRow]) -> int:
        if self.digits is not None:
            return self.digits
        figures = [self.read(row) for row in rows]
        largest = max((abs(value or 0) for value, _ in figures), default=0)
        return words.digits_for([ends for _, ends in figures], 5 if 0 < largest < 0.1 else 3)


PREDICTION = FigureColumn("Prediction", lambda row: (row.prediction.value, row.prediction.interval))
LOSS = FigureColumn("Decision", lambda row: (row.decision.loss, row.decision.loss_interval))


@dataclass(frozen=True)
class BoardView:
    """What a kind shows of a board in one setting."""

    rows: Sequence[BoardRow]
    columns: Sequence[FigureColumn] = ()
    setting: Markup | None = None
    charts: Sequence[Chart | None] = ()


@dataclass(frozen=True)
class BoardTables:
    """`best` holds the few that lose least, and the best predictor. A short board has none."""

    best: Standings | None
    whole: Standings
    entries: int
    levels: int


def loss_of(row: BoardRow) -> float:
    return math.inf if row.decision.loss is None else row.decision.loss


def by_loss(rows: Iterable[AnyRow]) -> list[AnyRow]:
    """The entries among the rows, from the least loss up."""
    return sorted((row for row in rows if not row.reference), key=loss_of)


def by_prediction(rows: Sequence[AnyRow]) -> list[AnyRow]:
    """The entries that have a prediction score, from the best down."""
    return sorted(
        (row for row in by_loss(rows) if row.prediction.value is not None), key=prediction_error
    )


def prediction_error(row: BoardRow) -> float:
    """The prediction score, turned so that lower is better."""
    value = row.prediction.value or 0
    return round(-value if row.prediction.higher_is_better else value, 12)


def observer_line(
    row: BoardRow,
    x: Sequence[float],
    y: Sequence[float | None],
    colours: Mapping[str, int],
    mode: str = "line",
) -> Series:
    """A row's line in a chart. The oracle's is dotted everywhere, and doing nothing's dashed."""
    if row.reference:
        mode = "dotted" if row.observer == ORACLE else "dashed"
    elif mode == "line" and row.observer.endswith("-severity"):
        # It may have its unweighted twin's colour.
        mode = "dashed"
    return Series(row.title, x, y, colours.get(row.observer), mode)


def board_tables(view: BoardView, colours: Mapping[str, int], links: str | None) -> BoardTables:
    """`links` is the address of the entry pages."""
    rows = sorted(view.rows, key=lambda row: (row.reference, loss_of(row)))
    entries = [row for row in by_loss(rows) if row.observer != YOURS]
    least = loss_of(entries[0]) if entries else 0
    columns = [(column, column.digits_in(rows)) for column in (PREDICTION, LOSS, *view.columns)]
    widest = _bar_limit(rows)

    def line(row: BoardRow) -> StandingsRow:
        prediction, loss, *further = (c.figure_of(row, digits) for c, digits in columns)
        is_entry = not row.reference and row.observer != YOURS
        if is_entry:
            kind = "leader" if loss_of(row) - least <= TOLERANCE else ""
        else:
            kind = "reference" if row.reference else "yours"
        return StandingsRow(
            row.title,
            colours.get(row.observer),
            rank_figure(row.rank),
            prediction,
            loss,
            bar(row.decision.loss, row.decision.loss_interval, widest),
            further,
            kind,
            f"{links}{row.observer}/" if links is not None and is_entry else None,
        )

    lines = {row.observer: line(row) for row in rows}

    def group(level: str | None) -> RowGroup:
        heading, note = GROUPS[level]
        members = [row for row in rows if row.access == level]
        shown = [lines[row.observer] for row in members]
        if level in ACCESS_LABELS and shown[0].kind != "leader":
            ahead = sum(loss_of(row) < loss_of(members[0]) - TOLERANCE for row in entries)
            note += f"; its best is {words.ordinal(ahead + 1)} of all {len(entries)}"
            shown = [
                replace(one, rank=replace(one.rank, small="in this group" if row.rank else None))
                for one, row in zip(shown, members, strict=True)
            ]
        return RowGroup(shown, heading, note)

    levels = list(dict.fromkeys(row.access for row in rows))
    prediction = rows[0].prediction
    whole = Standings(
        [group(level) for level in levels],
        f"{prediction.metric.upper()}, {'higher' if prediction.higher_is_better else 'lower'}"
        " is better",
        "loss, lower is better",
        [(column.label, column.small) for column in view.columns],
    )
    best, mixed = None, len({row.access for row in entries})
    if len(entries) > BEST_SHOWN + 1:
        # The answer above the table names the best predictor too.
        left_out = {row.observer for row in entries[BEST_SHOWN:]}
        left_out -= {row.observer for row in by_prediction(entries)[:1]}
        labels = ACCESS_LABELS if mixed > 1 else {}
        kept = [
            replace(lines[row.observer], note=labels.get(row.access or "", ""))
            for row in rows
            if row.observer not in left_out
        ]
        best = replace(whole, groups=[RowGroup(kept)])
    return BoardTables(best, whole, len(entries), mixed)


def _bar_limit(rows: Sequence[BoardRow]) -> float:
    """A runaway loss is drawn off the end, so that the others can still be told apart."""
    ends = [(row.decision.loss_interval or (0, row.decision.loss))[1] or 0 for row in rows]
    nothing = max(row.decision.no_action_loss or 0 for row in rows)
    return min(max(ends), 3 * nothing or math.inf) or 1
