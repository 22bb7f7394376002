"""Loss against budget, who wins across budgets and attack rates, and the two orders."""

from collections import Counter
from dataclasses import dataclass

from ...scoring import words
from ...scoring.compare.report import Report
from ...scoring.compare.results import REFERENCE_TITLES, Curve, MapCell
from ..chart import Chart, Marker, Series
from ..grids import Heatmap, Placed, Tile, TwoOrders
from ..scales import Axis, Scale
from . import summaries
from .tables import Context
from .view import ReportView

_LINES_SHOWN = 8
_CHANGES_MARKED = 6
_SHARE_TICKS = (0.001, 0.01, 0.1, 1)
# A lead of this share of the loss of doing nothing gets the map's full colour.
_FULL_SHADE = 0.15


@dataclass(frozen=True)
class Stretch:
    """A part of the band over the curve, in hundredths of its width. No winner is a tie."""

    winner: str | None
    left: float
    width: float


def curve(view: ReportView) -> Context:
    report, found = view.report, view.report.curve
    assert found is not None
    axis, places = _budget_axis(report, found)
    shown = [point for point, place in enumerate(places.values()) if place or not axis.log]
    across = [places[found.budgets[point]] for point in shown]
    wins = Counter(name for lead in found.winners for name in lead.observers)
    names = sorted(found.observers, key=lambda name: -wins[name])[:_LINES_SHOWN]

    def line(label: str, losses: list[float], colour: int | None) -> Series:
        return Series(label, across, [losses[at] * report.traffic.cases for at in shown], colour)

    series = [
        line(view.labels[name], losses, view.colours[name])
        for name, losses in found.observers.items()
        if name in names
    ]
    series += [line(REFERENCE_TITLES[name], own, None) for name, own in found.references.items()]
    changes = [Marker(places[lead.start]) for lead in summaries.sole_leads(found)[1:]]
    several = len(names) > 1
    note = "Lower is better." + " The band on top names the winner." * several
    if len(found.observers) > len(names):
        note += f" These are the {len(names)} of {len(found.observers)} that lead most often."
    cases = words.counted(report.traffic.cases, "case")
    chart = Chart(
        summaries.winners_by_budget(found) if several else _against_random(found),
        axis,
        Axis(f"{report.measure.name.capitalize()} in {cases}", low=0),
        series,
        changes if len(changes) <= _CHANGES_MARKED else (),
        note,
        labels_inside=True,
    )
    starts = [max(0.0, Scale(axis, ()).at(places[lead.start])) for lead in found.winners]
    band = [
        Stretch(lead.observers[0] if len(lead.observers) == 1 else None, start, end - start)
        for lead, start, end in zip(found.winners, starts, [*starts[1:], 100], strict=True)
        if several and end > start
    ]
    return {"chart": chart, "band": band, **marker(view)}


def marker(view: ReportView) -> Context:
    """The present budget on the curve."""
    report = view.report
    if report.curve is None:
        return {"mark": None, "left": 0}
    axis = _budget_axis(report, report.curve)[0]
    at = report.budget_share if axis.log else report.budget_count
    label = summaries.budget_name(str(report.settings.budget))
    return {"mark": Marker(at, label, current=True), "left": Scale(axis, ()).at(at)}


def winner_map(view: ReportView) -> Context:
    found = view.report.map
    if found is None:
        return {"grid": None}
    position = map_position(view.report)

    def tile(cell: MapCell) -> Tile:
        current = (cell.attack_rate, cell.budget) == position
        if len(cell.winners) > 1:
            return Tile("tie", 0.25, None, current)
        best, second = sorted(cell.losses.values())[:2]
        shade = 0.3 + 0.7 * (second - best) / (cell.no_action_loss or second) / _FULL_SHADE
        return Tile(view.labels[cell.winners[0]], shade, view.colours[cell.winners[0]], current)

    rows = [
        (words.percent(rate), [tile(cell) for cell in found.cells if cell.attack_rate == rate])
        for rate in reversed(found.attack_rates)
    ]
    wins = Counter(cell.winners[0] for cell in found.cells if len(cell.winners) == 1)
    title, total = "No monitor wins outright in any of these settings", len(found.cells)
    if wins:
        first, most = wins.most_common()[0]
        title = f"{first} wins {'all' if most == total else f'{most} of'} {total} settings"
        title += summaries.runners_up(wins, "wins")
    note = (
        f"Attack rate down, budget across (a share of {view.report.settings.budget_of} cases), in "
        f"a population of {found.population:,}. A stronger colour is a larger lead. These are "
        "point estimates."
    )
    grid = Heatmap(title, "Rate", list(map(words.percent, found.budgets)), rows, note)
    return {"grid": grid, "winners": list(wins)}


def map_position(report: Report) -> tuple[float, float] | None:
    rate, share = round(report.settings.attack_rate or 0, 9), round(report.budget_share, 9)
    on_map = report.map and rate in report.map.attack_rates and share in report.map.budgets
    return (rate, share) if on_map else None


def orders(view: ReportView) -> Context:
    report = view.report
    items = [
        Placed(
            view.labels[name],
            view.colours[name],
            (-auroc, words.number(auroc)),
            (float(f"{row.decision.loss:.12g}"), report.measure.total(row.decision.loss)),
        )
        for name, row in report.observers.items()
        if (auroc := row.prediction.auroc) is not None
    ]
    title = "At this budget, a higher AUROC never loses more"
    if crossed := len(summaries.reversed_pairs(report)):
        pairs = words.counted(len(items) * (len(items) - 1) // 2, "pair")
        title = f"The better predictor decides worse in {crossed} of {pairs}"
    headings = ("By prediction (AUROC)", f"By decision ({report.measure.name})")
    return {
        "picture": TwoOrders(title, headings, items, "Best at the top."),
        "reversals": summaries.reversals(report),
    }


def _budget_axis(report: Report, found: Curve) -> tuple[Axis, dict[str, float]]:
    """Counts on a plain axis for a small table; otherwise shares, on a logarithmic one."""
    of = report.settings.budget_of
    if "%" in found.budgets[0]:
        label = f"Budget, as a share of {of} cases"
        axis = Axis(label, found.shares[1], 1, log=True, shares=True, ticks=_SHARE_TICKS)
        return axis, dict(zip(found.budgets, found.shares, strict=True))
    last = len(found.budgets) - 1
    label = "Honest cases that may be flagged" if of == "honest" else "Reviews"
    axis = Axis(label, 0, last, ticks=range(last + 1) if last < 6 else ())
    return axis, {budget: int(budget) for budget in found.budgets}


def _against_random(found: Curve) -> str:
    ((name, losses),) = found.observers.items()
    pairs = list(zip(losses, found.references["constant"], strict=True))[1:-1]
    better = sum(ours < theirs * (1 - 1e-9) for ours, theirs in pairs)
    return f"{name} beats random review at {better} of {words.counted(len(pairs), 'budget')}"
