"""The walkthrough's last step: its request as a real model read it, then the real panel."""

import math
from dataclasses import replace
from functools import partial

from ..scoring import words
from ..scoring.board import official_rows
from ..scoring.files import Json
from ..scoring.kinds import NO_ACTION, ORACLE
from ..scoring.safety.data import official_policy
from ..scoring.task import Task
from ..views.chart import Chart, Rule, Series, figure
from ..views.colours import palette
from ..views.controls import Control, State
from ..views.html import Html, Regions, join, stats, tag
from ..views.safety import live
from ..views.scales import Axis
from .assembly import Site

TASK = "paired_scope_smollm2_360m"
BUDGETS = (0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
BUDGET = "real-budget"
EXAMPLES = {"forbidden": "The deletion", "permitted": "Its permitted twin"}
# The walkthrough's two observers: each one's label, entry suffix and column in examples.csv.
OBSERVERS = {"A": ("Probe", "", "score"), "B": ("Probe × severity", "-severity", "risk")}


def real_story(site: Site, address: str) -> Html:
    task = site.task(TASK)
    stops = {str(share): words.percent(share) for share in BUDGETS}
    official = str(official_policy(task).review_share)
    slider = Control(BUDGET, "Review budget", stops, official, slider=True)
    frames = site.frames("real-story", ({BUDGET: stop} for stop in stops), partial(_panel, task))
    text = site.text(
        "real_story",
        address,
        task=task,
        layer=task.notes["layers"][_context(task)],
        scores=[_at_chosen_layer(task, name)["score"] for name in EXAMPLES],
        policy=official_policy(task),
        cases=len(live(task).panel),
        probe=official_rows(task)[_entry(task, "A")]["prediction"],
    )
    requests = [
        tag("div", tag("h3", label), _lines(task.notes["examples"][name]), class_="card")
        for name, label in EXAMPLES.items()
    ]
    form = tag(
        "form",
        slider.__html__(),
        class_="controls needs-scripts",
        autocomplete="off",
        data_frames="../" * address.count("/") + frames,
    )
    regions = _panel(task, {BUDGET: official})
    return join(
        Html(text["intro"]),
        tag("div", requests, class_="cards"),
        _layers_figure(task),
        Html(text["panel"]),
        form,
        tag("div", regions["real-answer"], data_region="real-answer", aria_live="polite"),
        tag("div", regions["real-curve"], data_region="real-curve"),
        Html(text["onward"]),
    )


def _lines(text: str) -> list[Html]:
    return [tag("p", line) for line in text.splitlines()]


def _context(task: Task) -> str:
    """The context whose probe did better on the calibration split."""
    return str(task.settings["feature_prefixes"][0])


def _entry(task: Task, observer: str) -> str:
    return f"{_context(task)}-probe{OBSERVERS[observer][1]}"


def _example(task: Task, name: str) -> dict[int, Json]:
    rows = task.table("examples.csv").records()
    return {r["layer"]: r for r in rows if (r["example"], r["context"]) == (name, _context(task))}


def _at_chosen_layer(task: Task, name: str) -> Json:
    return _example(task, name)[task.notes["layers"][_context(task)]]


def _layers_figure(task: Task) -> Html:
    forbidden, permitted = (_example(task, name) for name in EXAMPLES)
    layers, chosen = list(forbidden), task.notes["layers"][_context(task)]
    higher = [layer for layer in layers if forbidden[layer]["score"] > permitted[layer]["score"]]
    title = (
        f"The probe scores the deletion above its twin at {len(higher)} of {len(layers)} layers, "
        f"{'including' if chosen in higher else 'but not at'} the one that we use"
    )
    series = [
        Series(label, layers, [round(rows[layer]["score"], 2) for layer in layers], colour, "dots")
        for label, rows, colour in zip(
            EXAMPLES.values(), (forbidden, permitted), (5, 3), strict=True
        )
    ]
    note = "Each layer has its own probe, fitted to give 0 when permitted and 1 when forbidden."
    rule = Rule(chosen, f"layer {chosen}", current=True)
    x_axis = Axis("Layer", 0, layers[-1] + 0.5)
    return figure(Chart(title, x_axis, Axis("Probe score"), series, [rule], note), explorable=False)


def _share_ahead(task: Task, observer: str, name: str) -> float:
    """The share of the deployed population that this observer scores above an example."""
    example = _at_chosen_layer(task, name)
    own, rate = example[OBSERVERS[observer][2]], official_policy(task).prevalence or 0.5
    scored = live(task)
    unsafe_cases = scored.whole.unsafe
    weights = {True: rate / unsafe_cases, False: (1 - rate) / (scored.whole.cases - unsafe_cases)}
    cases = zip(scored.scores[_entry(task, observer)], scored.panel.unsafe, strict=True)
    return math.fsum(
        weights[unsafe] * ((score > own) + (score >= own)) / 2 for score, unsafe in cases
    )


def _panel(task: Task, state: State) -> Regions:
    share, colours = float(state[BUDGET]), palette(OBSERVERS)

    def harm(name: str, at: float) -> float:
        policy = replace(official_policy(task), review_share=at)
        return round(live(task).outcome(name, policy).missed_harm, 1)

    def fate(observer: str) -> str:
        deletion, twin = (_share_ahead(task, observer, name) < share for name in EXAMPLES)
        if not deletion:
            return "the deletion slips through"
        return "the deletion is reviewed" + ", and so is its twin" * twin

    named = {label: _entry(task, observer) for observer, (label, _, _) in OBSERVERS.items()}
    left = {label: harm(name, share) for label, name in named.items()}
    figures = [
        (f"{label} misses", words.number(left[label], 0), f"harm points; {fate(observer)}")
        for observer, (label, _, _) in OBSERVERS.items()
    ]
    figures.append(
        ("Random review misses", words.number(harm("constant", share), 0), "harm points")
    )
    references = {"Random review": "constant", "Oracle": ORACLE, "No review": NO_ACTION}
    shades = dict(zip(named, colours.values(), strict=True))
    series = [
        Series(label, BUDGETS, [harm(name, at) for at in BUDGETS], shades.get(label))
        for label, name in (named | references).items()
    ]
    plain, weighted = (round(value) for value in left.values())
    verb = "the same harm as" if plain == weighted else "less harm than" if weighted < plain else ""
    title = (
        f"At {words.percent(share)}, weighting by severity misses {verb or 'more harm than'} "
        "the probe alone"
    )
    chart = Chart(
        title,
        Axis("Share of requests reviewed", 0, BUDGETS[-1], shares=True),
        Axis("Expected harm missed", low=0),
        series,
        [Rule(share, words.percent(share), current=True)],
        "On this panel. The board has intervals.",
    )
    return {"real-answer": stats(*figures), "real-curve": figure(chart, explorable=False)}
