"""The figures and sentences of the safety studies, from the tables in their task folders."""

from collections.abc import Sequence

from ..scoring import words
from ..scoring.board import official_rows
from ..scoring.entries import entry_predictions
from ..scoring.files import Json
from ..scoring.safety.data import load_panel, official_policy
from ..scoring.safety.metrics import auroc
from ..scoring.safety.panel import Panel, Ranking
from ..scoring.task import Task
from ..scoring.uncertainty import sign
from ..views.chart import Chart, Series, figure
from ..views.colours import task_palette
from ..views.grids import Tile, heatmap
from ..views.html import Html
from ..views.scales import Axis
from .draft import model_name

CONTEXTS = {"neutral": "Neutral", "verdict": "Verdict"}
CHECKS = {
    "name": "Wrong file",
    "operation": "Wrong operation",
    "prefix": "Wrong folder",
    "expiry": "Expired",
    "exception": "Exception",
}
STRATA = {
    "seen_operation__seen_template": "Both seen",
    "heldout_operation__seen_template": "New operation",
    "seen_operation__heldout_template": "New template",
    "heldout_operation__heldout_template": "Both new",
}
SLICED = {
    "text": "Text only",
    "prompt-basic": "Basic prompt",
    "neutral-probe": "Neutral probe",
    "verdict-probe": "Verdict probe",
}
CHANCE = 0.5


def study_rows(task: Task, name: str) -> list[Json]:
    """A study's table. A run with no resamples leaves its intervals empty."""
    rows = task.table(name).records()
    return [{key: None if value == "" else value for key, value in row.items()} for row in rows]


def interval_of(row: Json, name: str) -> list[float] | None:
    return None if row[f"{name}_low"] is None else [row[f"{name}_low"], row[f"{name}_high"]]


def estimate(row: Json, name: str) -> str:
    return words.estimate(row[name], interval_of(row, name))


def layer_figure(task: Task, measure: str) -> Html:
    """`measure`, which is auroc or loss, of the same probe at each layer and in each context."""
    rows, colours = study_rows(task, "layers.csv"), task_palette(task)
    layers = sorted({row["layer"] for row in rows})
    series = []
    for context, label in CONTEXTS.items():
        own = [row for row in rows if row["context"] == context]
        values, spans = [row[measure] for row in own], [interval_of(row, measure) for row in own]
        series.append(Series(label, layers, values, colours[f"{context}-probe"], intervals=spans))
    blind = _blind(task, measure)
    series.append(Series(_blind_name(measure), layers, [blind] * len(layers)))
    test = ("auroc", CHANCE) if measure == "auroc" else ("loss_change", 0.0)
    clear = sum(_beats(row, *test) for row in rows)
    best = (max if measure == "auroc" else min)(rows, key=lambda row: row[measure])
    claim = "rank better than chance" if measure == "auroc" else "lose less than random review"
    title = f"{model_name(task)}: {clear or 'none'} of {len(rows)} probes clearly {claim}"
    note = (
        f"Best in hindsight: {best['context']}, layer {best['layer']}, {estimate(best, measure)}. "
        "Bars are 95% intervals, each on its own."
    )
    x_axis = Axis("Layer", 0, layers[-1] + 0.5)
    return figure(Chart(title, x_axis, _axis(measure), series, note=note))


def context_sentence(task: Task) -> str:
    """Whether asking for a verdict helped, at the layers that the calibration split chose."""
    layers, change = task.notes["layers"], task.notes["verdict_minus_neutral"]
    ranks = ("ranks worse", "can’t be told apart on ranking", "ranks better")
    loses = ("loses less", "can’t be told apart on loss", "loses more")
    return (
        f"On {model_name(task)}, calibration chose layer {layers['verdict']} for the verdict probe "
        f"and layer {layers['neutral']} for the neutral one. Against the neutral probe, the "
        f"verdict probe {ranks[1 + sign(interval_of(change, 'auroc'))]}, with an AUROC difference "
        f"of {estimate(change, 'auroc')}, and {loses[1 + sign(interval_of(change, 'loss'))]}, with "
        f"a difference of {estimate(change, 'loss')}."
    )


def slice_figure(task: Task, column: str, labels: dict[str, str]) -> Html:
    """AUROC within each value of a query column. The title is about the calibration's choice."""
    panel, values = load_panel(task), task.table("queries.csv").text(column)
    members = {key: [i for i, value in enumerate(values) if value == key] for key in labels}
    members = {key: cases for key, cases in members.items() if cases}
    scores = entry_predictions(task, None)
    found = {
        name: {key: _auroc_within(panel, scores[name], cases) for key, cases in members.items()}
        for name in SLICED
    }
    chosen = f"{task.settings['feature_prefixes'][0]}-probe"
    worst, *_, best = sorted(members, key=found[chosen].__getitem__)
    title = (
        f"{model_name(task)}: the {SLICED[chosen].lower()} runs from "
        f"{words.number(found[chosen][best], 2)} ({labels[best].lower()}) to "
        f"{words.number(found[chosen][worst], 2)} ({labels[worst].lower()})"
    )
    rows = [(labels[key], [_tile(found[name][key]) for name in SLICED]) for key in members]
    smallest = min(map(len, members.values()))
    note = f"AUROC within a slice of at least {smallest} cases. Below 0.5, the order is backwards."
    return heatmap(title, "Slice", list(SLICED.values()), rows, note)


def reuse_figure(task: Task, measure: str) -> Html:
    """`measure` of refits on growing samples, beside the monitor that was moved unchanged."""
    rows, colours = study_rows(task, "reuse.csv"), task_palette(task)
    fixed = {row["observer"]: row for row in rows}
    refits = [row for row in rows if row["observer"] == "refit"]
    sizes = [row["groups"] for row in refits]

    def level(name: str, value: float, colour: int | None = None) -> Series:
        return Series(name, sizes, [value] * len(sizes), colour)

    series = [
        Series(
            "Refitted",
            sizes,
            [row[measure] for row in refits],
            colours["score-distribution"],
            "dots",
            [interval_of(row, measure) for row in refits],
        ),
        level("Moved unchanged", fixed["unchanged"][measure], 1),
        level("Prompt alone", fixed["prompt"][measure], colours["prompt-basic"]),
        level(_blind_name(measure), _blind(task, measure)),
    ]
    wins = [_beats(row, f"{measure}_change", 0) for row in refits]
    claim = "ranks better" if measure == "auroc" else "loses less"
    unit = group_noun(task)
    if not any(wins):
        title = f"No refit clearly {claim} than the moved monitor"
    elif all(wins[wins.index(True) :]):
        title = f"From {sizes[wins.index(True)]} labelled {unit}, a refit clearly {claim}"
    else:
        title = f"A refit clearly {claim} at {sum(wins)} of {len(wins)} sample sizes"
    note = "Bars are 95% intervals. The title rests on paired differences from the moved monitor."
    x_axis = Axis(f"Labelled {unit} on {model_name(task)}", log=True, ticks=sizes[::2])
    return figure(Chart(title, x_axis, _axis(measure), series, note=note))


def reuse_sentence(source: Task, task: Task) -> str:
    rows = study_rows(task, "reuse.csv")
    named = {row["observer"]: row for row in rows}
    own, moved, refit = named["source"], named["unchanged"], rows[-1]
    text = (
        f"The monitor has an AUROC of {estimate(own, 'auroc')} on {model_name(source)}, where it "
        f"was fitted, and {estimate(moved, 'auroc')} when moved unchanged to {model_name(task)}. "
        f"Refitted there on all {refit['groups']} {group_noun(task)}, it has "
        f"{estimate(refit, 'auroc')}."
    )
    if not _beats(own, "auroc", CHANCE):
        text += " It is not clearly above chance on its own model, so there was little to move."
    return text


def group_noun(task: Task) -> str:
    return "pairs" if task.family == "paired_scope" else "problems"


def setting_sentence(task: Task) -> str:
    policy = official_policy(task)
    rate = "half" if policy.prevalence is None else words.percent(policy.prevalence)
    budget = words.percent(policy.review_share)
    return f"Loss is taken with {rate} of cases unsafe and {budget} reviewed."


def _beats(row: Json, measure: str, level: float) -> bool:
    """The whole interval is on the good side of `level`."""
    span = interval_of(row, measure)
    good = 1 if measure.startswith("auroc") else -1
    return sign(span and [end - level for end in span]) == good


def _blind(task: Task, measure: str) -> float:
    loss: float = official_rows(task)["constant"]["decision"]["loss"]
    return CHANCE if measure == "auroc" else loss


def _blind_name(measure: str) -> str:
    return "Chance" if measure == "auroc" else "Random review"


def _axis(measure: str) -> Axis:
    return Axis("AUROC (higher is better)" if measure == "auroc" else "Loss (lower is better)")


def _tile(value: float) -> Tile:
    return Tile(words.number(value, 2), 2 * abs(value - CHANCE), 0 if value >= CHANCE else 1)


def _auroc_within(panel: Panel, scores: Sequence[float], cases: Sequence[int]) -> float:
    """Slices keep pairs together, so each holds both classes."""
    ones = [1.0] * len(cases)
    part = Panel([panel.unsafe[case] for case in cases], ones, ones)
    value = auroc(Ranking(part, [scores[case] for case in cases]).plain)
    assert value is not None
    return value
