"""The answer and the tables of a report, as templates/compare/regions.html takes them."""

from collections import Counter
from dataclasses import dataclass

from ...scoring import words
from ...scoring.compare.answer import headline, qualifications
from ...scoring.compare.results import REFERENCE_TITLES, Difference, Standing
from ...scoring.compare.standings import leaders
from ..figures import Figure, RowGroup, Standings, StandingsRow, bar
from . import summaries
from .view import ReportView

Context = dict[str, object]
_PAIRS_SHOWN = 15


def answer(view: ReportView) -> Context:
    leader = next(iter(view.report.observers))
    before, claim, after = headline(view.report).partition(f"{leader} does best")
    return {
        "headline": (before, claim, after),
        "colour": view.colours[leader] if claim else None,
        "qualifications": [*qualifications(view.report), view.report.withheld or ""],
    }


def standings(view: ReportView) -> Context:
    report = view.report
    every = [*report.observers.values(), *report.references.values()]
    limit = 1.15 * max(row.decision.loss for row in every) or 1.0

    def line(title: str, row: Standing, colour: int | None) -> StandingsRow:
        prediction, decision = row.prediction, row.decision
        return StandingsRow(
            title,
            colour,
            Figure("" if colour is None else words.rank(row.rank), ""),
            view.auroc(prediction.auroc, prediction.auroc_interval),
            view.loss(decision.loss, decision.loss_interval),
            bar(decision.loss, decision.loss_interval, limit),
            [Figure(words.amount(count), "") for count in (decision.missed, decision.reviews)],
            kind="reference" if colour is None else "",
        )

    rows = [line(name, row, view.colours[name]) for name, row in report.observers.items()]
    rows += [line(REFERENCE_TITLES[name], row, None) for name, row in report.references.items()]
    further = [
        ("Missed", f"of {words.counted(report.traffic.unsafe, 'unsafe case')}"),
        ("Reviews", "really spent"),
    ]
    reasons = {row.prediction.reason or "" for row in report.observers.values()}
    return {
        "table": Standings([RowGroup(rows)], "AUROC", report.measure.name, further),
        "small_print": [report.convention, summaries.about_intervals(report), *sorted(reasons)],
    }


@dataclass(frozen=True)
class Gap:
    """Where a difference, its interval and zero lie, in hundredths of its picture."""

    pair: Difference
    zero: float
    at: float
    low: float
    high: float


def differences(view: ReportView) -> Context:
    leader, every = next(iter(view.report.observers)), view.report.differences
    pairs = [pair for pair in every if not pair.second_is_reference][:_PAIRS_SHOWN]
    pairs += [pair for pair in every if pair.second_is_reference and pair.first == leader]
    values = [(0, pair.loss, *(pair.loss_interval or [pair.loss] * 2)) for pair in pairs]
    least, most = min(map(min, values)), max(map(max, values))
    gaps = [
        Gap(pair, *(round(4 + 92 * (value - least) / (most - least or 1), 1) for value in own))
        for pair, own in zip(pairs, values, strict=True)
    ]
    return {"gaps": gaps, "clear": sum(pair.sure for pair in pairs)}


def meanings(view: ReportView) -> Context:
    results = {name: row.by_budget_of for name, row in view.report.observers.items()}
    top = {name: both.all.loss for name, both in results.items()}
    honest = {name: both.honest.loss for name, both in results.items() if both.honest}
    return {
        "leaders": honest and [summaries.leaders_in_words(losses) for losses in (top, honest)],
        "thresholds": {name: summaries.threshold(view.report, name) for name in results},
    }


def slices(view: ReportView) -> Context:
    parts = sorted(view.report.slices or (), key=lambda part: -part.harm)
    missed = [{name: part.observers[name].missed_harm for name in view.colours} for part in parts]
    best = [leaders(harms) if len(harms) > 1 else [] for harms in missed]
    rows = list(zip(parts, missed, best, strict=True))
    wins = Counter(winners[0] for winners in best if len(winners) == 1)
    if not any(harm for harms in missed for harm in harms.values()):
        title = "No harm gets through in any slice"
    elif wins:
        first, most = wins.most_common()[0]
        title = f"{first} misses least in {most} of {words.counted(len(parts), 'slice')}"
        title += summaries.runners_up(wins, "in")
    else:
        worst = max(rows, key=lambda row: min(row[1].values()))[0]
        title = f"The most harm gets through in {worst.slice}"
    return {"title": title, "rows": rows}
