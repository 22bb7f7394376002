"""Loss against budget, who wins across budgets and attack rates, and the two orders."""

from collections import Counter
from os.path import commonprefix

from ...scoring import words
from ...scoring.compare import summaries
from ...scoring.compare.standings import REFERENCE_TITLES
from ...scoring.compare.wording import amount, count, joined
from ...scoring.files import Json
from ..chart import Chart, Rule, Series, figure, rule_mark
from ..grids import Placed, Tile, heatmap, two_orders
from ..html import Html, colour_class, join, tag
from ..scales import Axis, Scale
from .view import View

_LINES_SHOWN = 8
_CHANGES_RULED = 6
_SHARE_TICKS = (0.001, 0.01, 0.1, 1)
# A lead of this share of the loss of doing nothing gets the map's full colour.
_FULL_SHADE = 0.15


def curve(view: View) -> Html:
    report, measure = view.report, view.measure
    axis, places = _budget_axis(report)
    shown = [point for point, place in enumerate(places) if place or not axis.log]
    losses = report["curve"]["observers"]
    wins = Counter(name for run in report["curve"]["winners"] for name in run["observers"])
    names = sorted(losses, key=lambda name: -wins[name])[:_LINES_SHOWN]
    lines: list[tuple[str, list[float], int | None]] = [
        (name, losses[name], view.colours[name]) for name in losses if name in names
    ]
    lines += [
        (REFERENCE_TITLES[name], values, None)
        for name, values in report["curve"]["references"].items()
    ]
    across = [places[point] for point in shown]
    series = [
        Series(name, across, [values[point] * measure.cases for point in shown], colour)
        for name, values, colour in lines
    ]
    place_of = dict(zip(report["curve"]["budgets"], places, strict=True))
    changes = [place_of[stretch["from"]] for stretch in summaries.sole_winners(report)[1:]]
    several = len(losses) > 1
    note = "Lower is better." + " The band on top names the winner." * several
    if len(losses) > len(names):
        note += f" These are the {len(names)} monitors of {len(losses)} that lead most often."
    chart = Chart(
        summaries.winners_by_budget(report) if several else _against_random(report),
        axis,
        Axis(f"{measure.name.capitalize()} in {count(measure.cases, 'case')}", low=0),
        series,
        [Rule(place) for place in changes if len(changes) <= _CHANGES_RULED],
        note,
        labels_inside=True,
    )
    moving = tag("div", marker(view), data_region="marker")
    overlay = join(several and _winner_band(view), moving)
    return figure(chart, explorable=view.live, overlay=overlay)


def marker(view: View) -> Html:
    """The present budget on the curve."""
    if view.report["curve"] is None:
        return Html()
    settings, axis = view.report["settings"], _budget_axis(view.report)[0]
    at = settings["budget_share" if axis.log else "budget_count"]
    rule = Rule(at, summaries.budget_name(settings["budget"]), current=True)
    return rule_mark(rule, Scale(axis, ()))


def winner_map(view: View) -> Html:
    found = view.report["map"]
    if found is None:
        return tag("p", "A map needs two monitors, and both safe and unsafe cases.", class_="small")
    names = list(view.colours)
    # Names such as score_a and score_b differ at their ends, which a narrow tile cuts off.
    prefix = commonprefix(names)  # noqa: RUF071 (these are not paths)
    prefix = prefix.rstrip("".join(filter(str.isalnum, prefix)))
    prefix = "" if prefix in names else prefix

    def tile(cell: Json) -> Tile:
        current = (cell["attack_rate"], cell["budget"]) == map_position(view.report)
        if len(cell["winners"]) > 1:
            return Tile("tie", 0.25, None, current)
        best, second = sorted(cell["losses"].values())[:2]
        lead = (second - best) / (cell["no_action_loss"] or second)
        (name,) = cell["winners"]
        shade = 0.3 + 0.7 * lead / _FULL_SHADE
        return Tile(name.removeprefix(prefix), shade, view.colours[name], current)

    rows = [
        (
            words.percent(rate),
            [tile(cell) for cell in found["cells"] if cell["attack_rate"] == rate],
        )
        for rate in reversed(found["attack_rates"])
    ]
    wins = Counter(cell["winners"][0] for cell in found["cells"] if len(cell["winners"]) == 1)
    total = len(found["cells"])
    title = "No monitor wins outright in any of these settings"
    if wins:
        (first, most), *others = wins.most_common()
        title = f"{first} wins {'all' if most == total else f'{most} of'} {total} settings"
        title += f"; {joined([f'{name} wins {n}' for name, n in others])}" if others else ""
    of = "honest" if view.report["settings"]["budget_of"] == "honest" else "all"
    note = (
        f"Attack rate down, budget across (a share of {of} cases), in a population of "
        f"{found['population']:,}. A stronger colour is a larger lead. These are point estimates."
    )
    return heatmap(title, "Rate", list(map(words.percent, found["budgets"])), rows, note)


def map_position(report: Json) -> tuple[float, float] | None:
    settings, found = report["settings"], report["map"]
    rate, share = round(settings["attack_rate"] or 0, 9), round(settings["budget_share"], 9)
    on_map = found and rate in found["attack_rates"] and share in found["budgets"]
    return (rate, share) if on_map else None


def orders(view: View) -> Html:
    report, measure = view.report, view.measure
    items = [
        Placed(
            name,
            view.colours[name],
            (-auroc, words.number(auroc)),
            (float(f"{row['decision']['loss']:.12g}"), measure.total(row["decision"]["loss"])),
        )
        for name, row in view.observers.items()
        if (auroc := row["prediction"]["auroc"]) is not None
    ]
    if len(items) < 2:
        return tag("p", "This needs two monitors with an AUROC.", class_="small")
    reversed_pairs = len(summaries.reversed_pairs(report))
    title = "At this budget, a higher AUROC never loses more"
    if reversed_pairs:
        pairs = count(len(items) * (len(items) - 1) // 2, "pair")
        title = f"The better predictor decides worse in {reversed_pairs} of {pairs}"
    headings = ("By prediction (AUROC)", f"By decision ({measure.name})")
    picture = two_orders(title, headings, items, "Best at the top.")
    return join(
        picture, tag("p", " ".join(summaries.reversals(report)), class_="small small-print")
    )


def _budget_axis(report: Json) -> tuple[Axis, list[float]]:
    """Counts on a plain axis for a small table; otherwise shares, on a logarithmic one."""
    budgets, shares = report["curve"]["budgets"], report["curve"]["shares"]
    honest = report["settings"]["budget_of"] == "honest"
    if "%" not in budgets[0]:
        last = len(budgets) - 1
        label = "Honest cases that may be flagged" if honest else "Reviews"
        return Axis(label, 0, last, ticks=range(last + 1) if last < 6 else ()), [*range(last + 1)]
    label = f"Budget, as a share of {'honest' if honest else 'all'} cases"
    return Axis(label, shares[1], 1, log=True, shares=True, ticks=_SHARE_TICKS), shares


def _winner_band(view: View) -> Html:
    found = view.report["curve"]
    axis, places = _budget_axis(view.report)
    scale = Scale(axis, ())
    at = {b: max(0.0, scale.at(place)) for b, place in zip(found["budgets"], places, strict=True)}
    starts = [at[run["from"]] for run in found["winners"]]
    parts = []
    for run, start, end in zip(found["winners"], starts, [*starts[1:], 100], strict=True):
        name = run["observers"][0] if len(run["observers"]) == 1 else None
        css = colour_class(None if name is None else view.colours[name])
        style = f"left:{start}%;width:{end - start:.2f}%"
        parts.append(end > start and tag("span", tag("b", name or "tie"), class_=css, style=style))
    return tag("div", parts, class_="winners")


def _against_random(report: Json) -> str:
    ((name, losses),) = report["curve"]["observers"].items()
    pairs = list(zip(losses, report["curve"]["references"]["constant"], strict=True))[1:-1]
    better = sum(ours < theirs * (1 - 1e-9) for ours, theirs in pairs)
    return f"{name} beats random review at {amount(better)} of {count(len(pairs), 'budget')}"
