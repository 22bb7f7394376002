"""The regions of a comparison. Each is the macro of its name in templates/compare/regions.html."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from ...scoring import words
from ...scoring.compare.report import (
    LossCurve,
    MapCell,
    MonitorPair,
    MonitorStanding,
    Report,
    Standing,
    leaders,
)
from ...scoring.core.uncertainty import Interval
from ...scoring.wording import attacker, compare_method, sentence
from ...scoring.wording import compare as wording
from ...scoring.wording import compare_pictures as pictures
from ...scoring.wording.compare import REFERENCE_TITLES, LossUnit
from ..chart import Chart, Marker, Series
from ..colours import palette
from ..figures import Figure, RowGroup, Standings, StandingsRow, bar
from ..grids import Heatmap, Placed, Tile, TwoOrders
from ..line_labels import short_labels
from ..rendering import Regions, macros
from ..scales import Axis, Scale

Context = dict[str, object]
_BOUNDS = REFERENCE_TITLES["no_action"], REFERENCE_TITLES["oracle"]
_PAIRS_SHOWN = 15
_LINES_SHOWN = 8
_CHANGES_MARKED = 6
_TRIES = (1, 2, 5, 10, 15, 20)
_SHARE_TICKS = (0.001, 0.01, 0.1, 1)
# A lead of this share of the loss of doing nothing gets the map's full colour.
_FULL_SHADE = 0.15


@dataclass(frozen=True)
class ReportView:
    """A report, with what its regions share.

    A `live` view is on the site, where buttons work. A saved report has no scripts.
    """

    report: Report
    live: bool = True

    @cached_property
    def colours(self) -> dict[str, int]:
        return palette(self.report.reading.columns.monitors or ())

    @cached_property
    def labels(self) -> dict[str, str]:
        return short_labels(list(self.colours))

    @cached_property
    def unit(self) -> LossUnit:
        return LossUnit.of(self.report)

    def loss(self, loss: float, interval: Interval | None) -> Figure:
        return Figure(self.unit.total(loss), self.unit.span(interval or ()))

    def auroc(self, auroc: float | None, interval: Interval | None) -> Figure:
        varies = interval and interval[0] != interval[1]
        return Figure(words.number(auroc), words.span(interval if varies else None))

    def rival(self, pair: MonitorPair) -> str:
        return REFERENCE_TITLES[pair.second] if pair.second_is_reference else pair.second


def answer(view: ReportView) -> Context:
    report, headline = view.report, wording.headline(view.report)
    main, notes = ["".join(headline)], [" ".join(wording.certainty(report))]
    best = report.leader if headline.claim else None
    if report.weighted_by_harm and wording.weighting_matters(report):
        main.insert(0, wording.weighting(report))
        best = report.weighted_by_harm.monitor
    else:
        notes.append(wording.weighting(report))
    return {
        "advice": wording.advice(report),
        "main": main,
        "notes": [*notes, *attacker.lost_lead(report)],
        "colour": None if best is None else view.colours[best],
    }


def warnings(view: ReportView) -> Context:
    return {"doubts": view.report.doubts, "cautions": list(map(sentence, view.report.cautions))}


def standings(view: ReportView) -> Context:
    """The table has the monitors and their fair rivals. The counts under it have every row."""
    report = view.report
    named: list[tuple[str, int | None, Standing]] = [
        (name, view.colours[name], row) for name, row in report.observers.items()
    ]
    if weighted := report.weighted_by_harm:
        title = wording.weighted_title(weighted.monitor)
        named.append((title, view.colours[weighted.monitor], weighted))
    named += [(REFERENCE_TITLES[name], None, row) for name, row in report.references.items()]
    limit = 1.15 * max(row.decision.loss for *_, row in named) or 1.0
    rows = [
        StandingsRow(
            title,
            colour,
            Figure(words.rank(row.rank) if isinstance(row, MonitorStanding) else ""),
            view.auroc(row.prediction.auroc, row.prediction.auroc_interval),
            view.loss(row.decision.loss, row.decision.loss_interval),
            bar(row.decision.loss, row.decision.loss_interval, limit),
            kind="" if isinstance(row, MonitorStanding) else "reference",
        )
        for title, colour, row in named
        if colour is not None or title not in _BOUNDS
    ]
    counts = [
        [title, view.unit.total(it.loss), words.amount(it.missed), words.amount(it.reviews)]
        for title, it in ((title, row.decision) for title, _, row in named)
    ]
    reasons = {sentence(why) for row in report.observers.values() if (why := row.prediction.reason)}
    method = (compare_method.convention, compare_method.about_intervals, wording.about_weighting)
    return {
        "table": Standings([RowGroup(rows)], "AUROC", view.unit.name),
        "counts": counts,
        "small_print": [*(describe(report) for describe in method), *sorted(reasons)],
    }


@dataclass(frozen=True)
class Gap:
    """Where a difference, its interval and zero lie, in hundredths of its picture."""

    pair: MonitorPair
    zero: float
    at: float
    low: float
    high: float


def differences(view: ReportView) -> Context:
    leader, every = view.report.leader, view.report.differences
    pairs = [pair for pair in every if not pair.second_is_reference][:_PAIRS_SHOWN]
    pairs += [pair for pair in every if pair.second_is_reference and pair.first == leader]
    values = [(0, pair.loss, *(pair.loss_interval or [pair.loss] * 2)) for pair in pairs]
    least, most = min(map(min, values)), max(map(max, values))
    gaps = [
        Gap(pair, *(round(4 + 92 * (value - least) / (most - least or 1), 1) for value in own))
        for pair, own in zip(pairs, values, strict=True)
    ]
    return {
        "gaps": gaps,
        "clear": sum(pair.sure for pair in pairs),
        "withheld": wording.withheld(view.report),
    }


def meanings(view: ReportView) -> Context:
    results = {name: row.by_budget_of for name, row in view.report.observers.items()}
    top = {name: both.all.loss for name, both in results.items()}
    honest = {name: both.honest.loss for name, both in results.items() if both.honest}
    return {
        "title": honest and pictures.meanings_title(len(top), leaders(top), leaders(honest)),
        "thresholds": {name: compare_method.threshold(view.report, name) for name in results},
    }


def slices(view: ReportView) -> Context:
    parts = sorted(view.report.slices or (), key=lambda part: -part.harm)
    worst = wording.worst_slice(view.report)
    return {"title": pictures.slices_title(parts), "rows": parts, "worst": worst}


def ties(view: ReportView) -> Context:
    return {"title": pictures.ties_title(view.report)}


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
    changes = [Marker(places[lead.start]) for lead in found.sole_leads()[1:]]
    cases = words.counted(report.traffic.cases, "case")
    chart = Chart(
        pictures.curve_title(found),
        axis,
        Axis(f"{view.unit.name.capitalize()} in {cases}", low=0),
        series,
        changes if len(changes) <= _CHANGES_MARKED else (),
        pictures.curve_note(found, len(names)),
        labels_inside=True,
    )
    starts = [max(0.0, Scale(axis, ()).at(places[lead.start])) for lead in found.winners]
    band = [
        Stretch(lead.observers[0] if len(lead.observers) == 1 else None, start, end - start)
        for lead, start, end in zip(found.winners, starts, [*starts[1:], 100], strict=True)
        if len(names) > 1 and end > start
    ]
    return {"chart": chart, "band": band, **marker(view)}


def marker(view: ReportView) -> Context:
    """The present budget on the curve."""
    report = view.report
    if report.curve is None:
        return {"mark": None, "left": 0}
    axis = _budget_axis(report, report.curve)[0]
    at = report.budget_share if axis.log else report.budget_count
    label = pictures.budget_name(str(report.settings.budget))
    return {"mark": Marker(at, label, current=True), "left": Scale(axis, ()).at(at)}


def winner_map(view: ReportView) -> Context:
    found = view.report.map
    if found is None:
        return {"grid": None, "absence": pictures.no_map(view.report)}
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
    title, note = (
        pictures.map_title(found),
        pictures.map_note(found, view.report.settings.budget_of),
    )
    grid = Heatmap(title, "Rate", list(map(words.percent, found.budgets)), rows, note)
    return {"grid": grid, "winners": list(found.outright_wins())}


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
            (float(f"{row.decision.loss:.12g}"), view.unit.total(row.decision.loss)),
        )
        for name, row in report.observers.items()
        if (auroc := row.prediction.auroc) is not None
    ]
    headings = ("By prediction (AUROC)", f"By decision ({view.unit.name})")
    return {
        "picture": TwoOrders(pictures.orders_title(report), headings, items, "Best at the top."),
        "reversals": pictures.reversals(report),
    }


def attack(view: ReportView) -> Context:
    report, found = view.report, view.report.tries_curve
    if found is None or len(found.tries) < 2:
        return {"chart": None, "secrecy": ""}
    series = [
        Series(
            view.labels[name],
            found.tries,
            [loss * report.traffic.cases for loss in found.observers[name].loss],
            view.colours[name],
        )
        for name in list(report.observers)[:_LINES_SHOWN]
    ]
    now = report.settings.attacker_tries
    chart = Chart(
        attacker.curve_title(report),
        Axis(
            "The attacker’s tries",
            1,
            found.tries[-1],
            ticks=[t for t in _TRIES if t in found.tries],
        ),
        Axis(
            f"{view.unit.name.capitalize()} in {words.counted(report.traffic.cases, 'case')}", low=0
        ),
        series,
        [Marker(now, attacker.tries(now), current=True)] if 1 < now <= found.tries[-1] else [],
        attacker.curve_note(report.settings.attacker),
    )
    return {
        "chart": chart,
        "survival": attacker.survival(report),
        "secrecy": report.consulted and attacker.consulted_title(report.consulted),
    }


def _budget_axis(report: Report, found: LossCurve) -> tuple[Axis, dict[str, float]]:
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


# What each macro needs besides the view.
REGIONS: Mapping[str, Callable[[ReportView], Context] | None] = {
    "answer": answer,
    "warnings": warnings,
    "standings": standings,
    "orders": orders,
    "differences": differences,
    "meanings": meanings,
    "ties": ties,
    "curve": curve,
    "marker": marker,
    "map": winner_map,
    "attacker": None,
    "attack": attack,
    "pair": None,
    "disagreements": None,
    "slices": slices,
}


def draw(view: ReportView, names: Iterable[str] = REGIONS) -> Regions:
    drawn = {}
    for name in names:
        context = REGIONS[name]
        macro = getattr(macros("compare/regions.html"), name)
        drawn[name] = macro(view, **(context(view) if context else {}))
    return drawn
