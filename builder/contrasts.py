"""Two observers on one task, side by side, and whether a published finding repeats on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import combinations

from ..scoring import words
from ..scoring.board import official_rows
from ..scoring.task import Task
from ..scoring.uncertainty import sign
from ..views.standings import entries_in, metric_of


class Verdict(Enum):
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


@dataclass(frozen=True)
class Contrast:
    task: Task
    names: tuple[str, str]
    prediction: Figures | None
    decision: Figures
    remark: str = ""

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
    one, other = (official_rows(task)[name] for name in (first, second))
    minus, metric = one["minus"].get(second, {}), metric_of(one)
    scores = one["prediction"][metric], other["prediction"][metric]
    prediction = (
        None if None in scores else Figures(metric.upper(), *scores, minus.get("prediction"))
    )
    unit, scale = "loss", 1
    if task.family == "code_monitoring":
        # Every severity is 1 and reviews are free, so loss times the population is a count.
        unit, scale = "missed", task.settings.get("policy", task.settings)["population"]
    decision = Figures(
        unit,
        one["decision"]["loss"] * scale,
        other["decision"]["loss"] * scale,
        minus.get("loss") and [end * scale for end in minus["loss"]],
    )
    return Contrast(task, (one["title"], other["title"]), prediction, decision)


def orders_reverse(pair: Contrast) -> Verdict:
    """The finding: the better predictor is the worse decider."""
    return _verdict(-pair.predicts_better * pair.decides_better)


def second_decides_better(pair: Contrast) -> Verdict:
    return _verdict(-pair.decides_better)


def decisions_differ(pair: Contrast, reported_size: float | None) -> Verdict:
    """A difference is ruled out only where ours is surely smaller than any reported one."""
    if pair.decides_better:
        return Verdict.REPEATED
    interval = pair.decision.interval
    smaller = reported_size and interval and max(map(abs, interval)) < reported_size
    return Verdict.NOT_REPEATED if smaller else Verdict.UNCLEAR


def sure_reversals(task: Task) -> tuple[int, int]:
    """How many pairs of the board's entries surely reverse, and how many pairs there are."""
    names = [row["observer"] for row in entries_in(list(official_rows(task).values()))]
    pairs = [contrast(task, *two) for two in combinations(names, 2)]
    scored = [pair for pair in pairs if pair.prediction]
    return sum(orders_reverse(pair) is Verdict.REPEATED for pair in scored), len(scored)


def tally(verdicts: Sequence[Verdict]) -> str:
    """Such as "Repeated on 1 of 3 tasks; can’t be told on 2"."""
    (first, count), *others = [(one, verdicts.count(one)) for one in Verdict if one in verdicts]
    if len(verdicts) == 1:
        return first.value
    rest = "".join(f"; {verdict.value.lower()} on {count}" for verdict, count in others)
    return f"{first.value} on {count} of {len(verdicts)} tasks{rest}"


def _verdict(direction: int) -> Verdict:
    return {1: Verdict.REPEATED, -1: Verdict.NOT_REPEATED, 0: Verdict.UNCLEAR}[direction]
