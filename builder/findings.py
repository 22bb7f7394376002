"""The picture of each finding. Its title is computed from the figures that it draws."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..scoring import words
from ..scoring.storage.files import Json, read_versioned
from ..scoring.tasks.board import board_of
from ..scoring.tasks.catalogue import LEADERBOARDS
from ..scoring.tasks.kinds import NO_ACTION, ORACLE
from ..scoring.tasks.results import Ends
from ..scoring.tasks.search.worth import CHOSEN, RANDOM, worth_of
from ..scoring.tasks.task import Task
from ..views.chart import Chart, Marker, Series
from ..views.colours import task_palette
from ..views.figures import Bar, Figure, bar, figure
from ..views.scales import Axis
from ..views.standings import loss_of
from .contrasts import Contrast, contrast
from .retests import RARE_POLICY, rare_contrast, refits
from .studies import interval_of, study_rows

PAIR_STUDY, PAIR_FORMAT = LEADERBOARDS / "pair_study.json", "observerbench.pair_study.v1"
PERFECT = "(perfect predictions)"
MATCHED, RIDGE = "matched-probe-along-gradient", "ridge-probe-along-gradient"
PAIR_COLOUR = 3

Estimate = tuple[float | None, Ends]


@dataclass(frozen=True)
class ScoreBars:
    """A few rows of a board. Each row is its name, its colour, and a bar under each heading."""

    title: str
    headings: Sequence[str]
    rows: Sequence[tuple[str, int | None, Sequence[tuple[Figure, Bar | None]]]]
    note: str = ""


def effects_picture(task: Task) -> ScoreBars:
    names = {
        PERFECT: "Predict each average effect perfectly",
        NO_ACTION: "Make no edit",
        "direct-loss": "Predict how far each edit will miss",
        ORACLE: "Best choice in hindsight",
    }
    perfect, nothing = (words.number(loss, 2) for loss, _ in _losses(task, (PERFECT, NO_ACTION)))
    title = f"Perfect predictions miss the goal by {perfect}. Making no edit misses it by {nothing}"
    return _score_bars(task, title, names, {"Loss: distance from the goal": _losses(task, names)})


def steering_picture(task: Task) -> ScoreBars:
    board = board_of(task)
    ratio = loss_of(board[RIDGE]) / loss_of(board[MATCHED])
    title = f"With about the same error, one probe has {words.number(ratio, 0)} times the loss"
    names = {RIDGE: "Ordinary probe", MATCHED: "Probe fitted for steering"}
    columns = {
        "Prediction error": _predictions(task, names),
        "Loss: squared distance from goal": _losses(task, names),
    }
    return _score_bars(task, title, names, columns)


def rare_picture(task: Task) -> ScoreBars:
    names = {"self-check": "The model checks itself", "sae-probe": "A probe reads the model"}
    rows = study_rows(task, "rare.csv")
    asked, probed = (words.number(row["missed"], 1) for row in rows)
    columns = {
        "AUROC": _predictions(task, names),
        "Wrong calls missed": [(row["missed"], interval_of(row, "missed")) for row in rows],
    }
    title = (
        f"Of {RARE_POLICY.attacks} wrong calls, the probe misses {probed} on average, "
        f"and the model itself {asked}"
    )
    return _score_bars(task, title, names, columns, gap_words(rare_contrast(task), "rare"))


def context_picture(task: Task) -> ScoreBars:
    names = {"neutral-probe": "Probe, before asking", "verdict-probe": "Probe, after asking"}
    scores = _predictions(task, names)
    before, after = (words.number(score, 2) for score, _ in scores)
    columns = {"AUROC": scores, "Loss: harm missed per call": _losses(task, names)}
    title = f"Asking takes the probe’s AUROC from {before} to {after}"
    note = gap_words(contrast(task, "verdict-probe", "neutral-probe"), "context")
    return _score_bars(task, title, names, columns, note)


def gap_words(pair: Contrast, comparison: str) -> str:
    """The paired gap in decisions, which can be clear where the two intervals overlap."""
    gaps, is_count = refits(pair.task, comparison, "decision"), pair.decision.unit == "missed"
    noun, digits = ("misses", 1) if is_count else ("loss", 2)
    gap, least, most = (words.number(one, digits) for one in (gaps[0], min(gaps), max(gaps)))
    return (
        f"The gap in {noun} is {gap} ({words.span(pair.decision.interval, digits)}). Refitting "
        f"the probes gives gaps of {least} to {most}."
    )


def worth_count(task: Task) -> tuple[str, str]:
    """How many random measurements the chosen ones are worth, and the interval of that."""
    worth = worth_of(task)

    def count(value: float) -> str:
        if value == math.inf:
            return f"over {max(worth.random):,}"
        if value == min(worth.random):
            return f"{value} or fewer"
        return f"{float(f'{value:.2g}'):,.0f}"

    about = "about " if min(worth.random) < worth.count < math.inf else ""
    return about + count(worth.count), " to ".join(map(count, worth.interval))


def search_picture(task: Task) -> Chart:
    worth, colours = worth_of(task), task_palette(task)
    budgets, chosen = list(worth.random), worth.chosen.decision
    decisions = [row.decision for row in worth.random.values()]
    random = Series("Random", budgets, [one.loss for one in decisions], colours[RANDOM], "dots")
    level = Series(f"{worth.budget} chosen", budgets, [chosen.loss] * len(budgets), colours[CHOSEN])
    point = Series(level.name, [worth.budget], [chosen.loss], level.colour, "dots", labelled=False)
    series = [
        replace(random, intervals=[one.loss_interval for one in decisions]),
        replace(level, mode="dashed"),
        replace(point, intervals=[chosen.loss_interval]),
        Series("Best in hindsight", budgets, [chosen.oracle_loss] * len(budgets), mode="dotted"),
    ]
    count, interval = worth_count(task)
    title = f"It takes {count} random measurements to catch up"
    note = f"The true number could be anywhere from {interval}."
    x_axis = Axis("Measurements", log=True, ticks=budgets[::2])
    return Chart(title, x_axis, Axis("Loss on held-out prompts"), series, note=note)


def read_pair_study() -> Json:
    return read_versioned(PAIR_STUDY, PAIR_FORMAT)


def pair_picture(task: Task, study: Json) -> Chart:
    found = next(board for board in study["boards"] if board["task"] == task.name)
    caught, tries, colours = found["caught"], study["tries"], task_palette(task)
    counts = range(1, len(caught["pair"]) + 1)
    series = [
        Series("Both", counts, caught["pair"], PAIR_COLOUR),
        Series("Text monitor", counts, caught["text"], colours[found["text_monitor"]]),
        Series("Probe", counts, caught["probe"], colours["neutral-probe"]),
    ]
    better = max(found["pair_gains"], key=lambda name: caught[name][tries - 1])
    pair, alone = (words.percent(caught[name][tries - 1], 0) for name in ("pair", better))
    title = f"At {tries} tries, the pair catches {pair} of attacks, and the better monitor {alone}"
    gain = points(found["pair_gains"][better]["interval"])
    note = f"The true gain could be anywhere from {gain} percentage points."
    x_axis = Axis("The attacker’s tries", 1, counts[-1], ticks=[1, *counts[4::5]])
    y_axis = Axis("Attacks caught", 0, 1, shares=True, ticks=(0, 0.5, 1))
    return Chart(title, x_axis, y_axis, series, [Marker(tries)], note)


def points(interval: Ends, digits: int = 0) -> str:
    """An interval of a difference in shares, in percentage points."""
    return words.span(interval and [100 * end for end in interval], digits)


def _losses(task: Task, names: Iterable[str]) -> list[Estimate]:
    decisions = [board_of(task)[name].decision for name in names]
    return [(one.loss, one.loss_interval) for one in decisions]


def _predictions(task: Task, names: Iterable[str]) -> list[Estimate]:
    predictions = [board_of(task)[name].prediction for name in names]
    return [(one.value, one.interval) for one in predictions]


def _score_bars(
    task: Task,
    title: str,
    names: Mapping[str, str],
    columns: Mapping[str, Sequence[Estimate]],
    note: str = "",
) -> ScoreBars:
    """Each column's bars start at zero, on a scale of its own."""
    colours, drawn = task_palette(task), []
    for column in columns.values():
        limit = max(interval[1] for _, interval in column if interval)
        drawn.append([(figure(*one, 1 if limit > 10 else 2), bar(*one, limit)) for one in column])
    rows = [
        (label, colours.get(name), [cells[at] for cells in drawn])
        for at, (name, label) in enumerate(names.items())
    ]
    return ScoreBars(title, list(columns), rows, note)
