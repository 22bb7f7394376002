"""Two observers on one task, side by side, and whether a published finding repeats on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import combinations

from ..scoring import words
from ..scoring.core.uncertainty import sign
from ..scoring.tasks.board import board_of
from ..scoring.tasks.results import DecisionFigures, PairedDifference, Row
from ..scoring.tasks.task import Task


class Replication(Enum):
    REPEATED = "Repeated"
    NOT_REPEATED = "Did not repeat"
    UNCLEAR = "Can’t be told"


@dataclass(frozen=True)
class Figures:
    """One measure of both observers, and the paired interval of the first minus the second."""

    unit: str
    first: float | None
    second: float | None
    interval: Sequence[float] | None = None

    @property
    def digits(self) -> int:
        return 2 if self.unit == "missed" else 3

    @property
    def shown(self) -> str:
        return " vs ".join(words.number(value, self.digits) for value in (self.first, self.second))

    @property
    def difference(self) -> str:
        """With enough digits to show which side of zero each end is on."""
        hidden = any(end and not round(end, self.digits) for end in self.interval or ())
        return words.span(self.interval, self.digits + 2 * hidden)

    def as_missed(self, population: int) -> "Figures":
        """Where every harm is 1 and reviews are free, loss times the population is a count."""
        first, second = (loss and loss * population for loss in (self.first, self.second))
        ends = self.interval and [end * population for end in self.interval]
        return Figures("missed", first, second, ends)


@dataclass(frozen=True)
class Contrast:
    task: Task
    names: tuple[str, str]
    prediction: Figures | None
    decision: Figures
    remark: str = ""
    # The file in leaderboards/ that holds the figures, where the task's board doesn't show them.
    source: str | None = None
    # What the board's address needs in order to show these figures.
    setting: str = ""

    @property
    def predicts_better(self) -> int:
        """1 when the first surely does, -1 when the second does, 0 when the data can't tell."""
        if self.prediction is None:
            return 0
        return sign(self.prediction.interval) * (1 if self.prediction.unit == "AUROC" else -1)

    @property
    def decides_better(self) -> int:
        return -sign(self.decision.interval)


def contrast(task: Task, first: str, second: str) -> Contrast:
    """From the task's board, at its largest measurement budget."""
    board = board_of(task)
    return contrast_rows(task, board[first], board[second])


def contrast_rows(task: Task, one: Row[DecisionFigures], other: Row[DecisionFigures]) -> Contrast:
    minus = one.minus.get(other.observer, PairedDifference(loss=None, prediction=None))
    scores = one.prediction.value, other.prediction.value
    metric = one.prediction.metric.upper()
    prediction = None if None in scores else Figures(metric, *scores, minus.prediction)
    decision = Figures("loss", one.decision.loss, other.decision.loss, minus.loss)
    if task.family == "code_monitoring":
        decision = decision.as_missed(task.settings.get("policy", task.settings)["population"])
    return Contrast(task, (one.title, other.title), prediction, decision)


def orders_reverse(pair: Contrast) -> Replication:
    """The finding: the better predictor is the worse decider."""
    return _verdict(-pair.predicts_better * pair.decides_better)


def second_decides_better(pair: Contrast) -> Replication:
    return _verdict(-pair.decides_better)


def decisions_differ(pair: Contrast, reported_size: float | None) -> Replication:
    """A difference is ruled out only where ours is surely smaller than any reported one."""
    if pair.decides_better:
        return Replication.REPEATED
    interval = pair.decision.interval
    smaller = reported_size and interval and max(map(abs, interval)) < reported_size
    return Replication.NOT_REPEATED if smaller else Replication.UNCLEAR


def first_predicts_better(pair: Contrast) -> Replication:
    return _verdict(pair.predicts_better)


def sure_orders(task: Task) -> tuple[int, int, int]:
    """Of the pairs of a board's entries: where the two orders surely agree, reverse, and all."""
    pairs = [contrast_rows(task, *two) for two in combinations(board_of(task).entries, 2)]
    found = [orders_reverse(pair) for pair in pairs if pair.prediction]
    return found.count(Replication.NOT_REPEATED), found.count(Replication.REPEATED), len(found)


def tally(verdicts: Sequence[Replication]) -> str:
    """Such as "Repeated on 1 of 3; can’t be told on 2"."""
    (first, count), *others = [(one, verdicts.count(one)) for one in Replication if one in verdicts]
    if not others:
        return first.value + {1: "", 2: " on both"}.get(count, f" on all {count}")
    rest = "".join(f"; {verdict.value.lower()} on {count}" for verdict, count in others)
    return f"{first.value} on {count} of {len(verdicts)}{rest}"


def _verdict(direction: int) -> Replication:
    return {1: Replication.REPEATED, -1: Replication.NOT_REPEATED, 0: Replication.UNCLEAR}[
        direction
    ]
