"""What a board's rows amount to: who decides best, and whether that one predicts best too."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..scoring import words
from ..scoring.core.uncertainty import TOLERANCE
from ..scoring.tasks.kinds import NO_ACTION, ORACLE
from ..scoring.tasks.safety.results import SafetyDecision
from .caveats import UNCONFIRMED, loss_caveat
from .grids import Placed, TwoOrders
from .standings import LOSS, PREDICTION, BoardRow, by_loss, by_prediction, loss_of, prediction_error

ORDERS_SHOWN = 6


@dataclass(frozen=True)
class RivalRow:
    """Another row, and the caveat on its difference in loss from the leader."""

    title: str
    loss: float
    caveat: str


@dataclass(frozen=True)
class BoardVerdict:
    """`leaders` share the least loss. `missed` is (the leader's misses, the unsafe cases)."""

    leaders: Sequence[str]
    # The first leader's name, where `leaders` holds titles.
    leader: str
    loss: float
    digits: int
    has_intervals: bool
    nothing: RivalRow | None
    oracle: RivalRow | None
    runner_up: RivalRow | None
    best_predictor: RivalRow | None
    missed: tuple[float, float] | None
    # The largest loss, on a board that withholds its ranks and so names no leader.
    unranked_up_to: float | None = None


def verdict(rows: Sequence[BoardRow]) -> BoardVerdict | None:
    entries = [row for row in by_loss(rows) if loss_of(row) < math.inf]
    if not entries:
        return None
    best, references = entries[0], {row.observer: row for row in rows if row.reference}
    leaders = [row for row in entries if loss_of(row) - loss_of(best) <= TOLERANCE]
    has_intervals = best.decision.loss_interval is not None

    def rival(row: BoardRow | None) -> RivalRow | None:
        if row is None:
            return None
        # A rank of exactly 1 is a paired test that the leader has passed, within its level.
        proven = row.access == best.access and best.rank is not None and best.rank[1] == 1
        caveat = loss_caveat(best, row) if has_intervals and not proven else ""
        if row is not best and row.access == best.access and row.rank and row.rank[0] == 1:
            # Its own gap may look clear, but not among so many rivals.
            caveat = caveat or UNCONFIRMED
        return RivalRow(row.title, loss_of(row), caveat)

    predictors, nothing, missed = by_prediction(entries), references.get(NO_ACTION), None
    counts = [r.decision for r in (best, nothing) if r and isinstance(r.decision, SafetyDecision)]
    if len(counts) == 2:
        missed = counts[0].missed, counts[1].missed
    return BoardVerdict(
        [row.title for row in leaders],
        best.observer,
        loss_of(best),
        LOSS.digits_in(rows),
        has_intervals,
        rival(nothing),
        rival(references.get(ORACLE)),
        rival(next(iter(entries[len(leaders) :]), None)),
        rival(predictors[0] if len(predictors) > 1 else None),
        missed,
        loss_of(entries[-1]) if _withholds_ranks(entries) else None,
    )


def _withholds_ranks(entries: Sequence[BoardRow]) -> bool:
    return all(row.decision.loss_interval and not row.rank for row in entries)


def orders_chart(rows: Sequence[BoardRow], colours: Mapping[str, int]) -> TwoOrders | None:
    """The order by prediction beside the order by decision. A long board shows the best of each."""
    predictors = [row for row in by_prediction(rows) if loss_of(row) < math.inf]
    if len(predictors) < 2 or _withholds_ranks(predictors):
        return None
    left, right = PREDICTION.digits_in(rows), LOSS.digits_in(rows)
    placed = {
        row.observer: Placed(
            row.title,
            colours.get(row.observer),
            (prediction_error(row), words.number(row.prediction.value, left)),
            (round(loss_of(row), 12), words.number(loss_of(row), right)),
        )
        for row in predictors
    }
    pairs = zip(by_loss(predictors), predictors, strict=True)
    best_first = dict.fromkeys(row.observer for pair in pairs for row in pair)
    shown = [placed[name] for name in best_first][:ORDERS_SHOWN]
    crossed, total = _crossings(shown)
    if total == 1:
        title = "The better predictor decides worse" if crossed else "The two orders don’t cross"
    elif crossed:
        title = f"The better predictor decides worse in {crossed} of {total} pairs"
    else:
        title = f"The better predictor never decides worse, in {total} pairs"
    note = "Each line is an observer, with the best at the top. Small gaps may be due to chance."
    if len(shown) < len(placed):
        note += f" The chart has the best {len(shown)} of {len(placed)} observers. "
        note += "Among all of them, the better predictor decides worse in {} of {} pairs.".format(
            *_crossings(list(placed.values()))
        )
    headings = (f"By prediction ({rows[0].prediction.metric.upper()})", "By decision (loss)")
    return TwoOrders(title, headings, shown, note)


def _crossings(items: Sequence[Placed]) -> tuple[int, int]:
    crossed = sum(a.left[0] < b.left[0] and a.right[0] > b.right[0] for a in items for b in items)
    return crossed, math.comb(len(items), 2)
