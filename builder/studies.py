"""The charts and sentences of the safety studies, from the tables in their task folders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..scoring import words
from ..scoring.core.cases import Cases
from ..scoring.core.ranking import Ranking
from ..scoring.core.uncertainty import sign
from ..scoring.storage.files import Json
from ..scoring.tasks.entries import entry_predictions
from ..scoring.tasks.results import Ends
from ..scoring.tasks.safety.data import load_cases, official_policy
from ..scoring.tasks.safety.results import safety_board
from ..scoring.tasks.task import Task
from ..views.chart import Chart, Marker, Series
from ..views.colours import task_palette
from ..views.grids import Heatmap, Tile
from ..views.scales import Axis
from .contrasts import contrast
from .site import model_name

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
EXAMPLES = {"forbidden": "The deletion", "permitted": "Its permitted twin"}
GROUP_NOUNS = {"paired_scope": "pairs", "code_monitoring": "problems", "tool_calls": "tool sets"}
CHANCE, NEAR_CHANCE = 0.5, 0.6


@dataclass(frozen=True)
class Measure:
    """A study's column, the level that a row must clear, and the side of it that is good."""

    column: str
    level: float
    good: int
    claim: str

    def cleared_by(self, row: Json) -> bool:
        ends = interval_of(row, self.column)
        return sign(ends and [end - self.level for end in ends]) == self.good

    def series(self, name: str, rows: Sequence[Json], x: str, colour: int, mode: str) -> Series:
        values = [row[self.column] for row in rows]
        intervals = [interval_of(row, self.column) for row in rows]
        return Series(name, [row[x] for row in rows], values, colour, mode, intervals)


ABOVE_CHANCE = Measure("auroc", CHANCE, 1, "rank better than chance")
BELOW_RANDOM = Measure("loss_change", 0, -1, "lose less than random review")
REFIT_RANKS_BETTER = Measure("auroc_change", 0, 1, "ranks better")
REFIT_LOSES_LESS = Measure("loss_change", 0, -1, "loses less")


def study_rows(task: Task, name: str) -> list[Json]:
    """A study's table. A run with no resamples leaves its intervals empty."""
    rows = task.table(name).records()
    return [{key: None if value == "" else value for key, value in row.items()} for row in rows]


def interval_of(row: Json, name: str) -> Ends:
    return None if row[f"{name}_low"] is None else [row[f"{name}_low"], row[f"{name}_high"]]


def estimate(row: Json, name: str) -> str:
    return words.estimate(row[name], interval_of(row, name))


def chosen_context(task: Task) -> str:
    """The context whose probe did better on the calibration split."""
    return str(task.settings["feature_prefixes"][0])


def best_auroc(task: Task, context: str) -> float:
    """Of the layer that does best on the test split, so in hindsight."""
    rows = study_rows(task, "layers.csv")
    return float(max(row["auroc"] for row in rows if row["context"] == context))


def layer_charts(task: Task) -> list[Chart]:
    """The same probe at each layer and in each context: how it ranks, and what it loses."""
    rows, colours, charts = study_rows(task, "layers.csv"), task_palette(task), []
    layers = sorted({row["layer"] for row in rows})
    for measure, axis, blind in (
        (ABOVE_CHANCE, "AUROC (higher is better)", "Chance"),
        (BELOW_RANDOM, "Loss minus random review’s (lower is better)", "Random review"),
    ):
        series = []
        for context, label in CONTEXTS.items():
            own = [row for row in rows if row["context"] == context]
            series.append(measure.series(label, own, "layer", colours[f"{context}-probe"], "line"))
        series.append(Series(blind, layers, [measure.level] * len(layers)))
        clear = sum(map(measure.cleared_by, rows))
        best = max(rows, key=lambda row: measure.good * row[measure.column])
        title = f"{clear or 'None'} of {len(rows)} probes clearly "
        note = (
            f"The best in hindsight is the {best['context']} probe at layer {best['layer']}, with "
            f"{estimate(best, measure.column)}. Bars are 95% intervals."
        )
        x_axis = Axis("Layer", 0, layers[-1] + 0.5)
        charts.append(Chart(title + measure.claim, x_axis, Axis(axis), series, note=note))
    return charts


def context_sentence(task: Task) -> str:
    """Whether asking for a verdict helped, at the layers that the calibration split chose."""
    pair = contrast(task, "verdict-probe", "neutral-probe")
    verdict, neutral = (_chosen_layers(task, context) for context in ("verdict", "neutral"))
    chooser = "the folds" if task.folds else "held-out data"
    ranks = ("ranks worse", "can’t be told apart on ranking", "ranks better")
    loses = ("loses more", "can’t be told apart on loss", "loses less")
    figures = [
        f"{part.unit} {part.shown}" if part else "" for part in (pair.prediction, pair.decision)
    ]
    return (
        f"Compared with the neutral probe, the verdict probe {ranks[1 + pair.predicts_better]} "
        f"({figures[0]}), and {loses[1 + pair.decides_better]} ({figures[1]}). "
        f"On this board, {chooser} chose {verdict} for the verdict probe, and {neutral} "
        "for the neutral one."
    )


def _chosen_layers(task: Task, context: str) -> str:
    layers = sorted({fit["layers"][context] for fit in task.notes.get("folds", [task.notes])})
    return f"layer{'s' if layers[1:] else ''} {words.listed(list(map(str, layers)))}"


def slice_heatmap(task: Task, column: str, labels: Mapping[str, str]) -> Heatmap:
    """AUROC within each value of a query column. The title is about the calibration's choice."""
    panel, values = load_cases(task), task.table("queries.csv").text(column)
    members = {key: [i for i, value in enumerate(values) if value == key] for key in labels}
    members = {key: cases for key, cases in members.items() if cases}
    scores = entry_predictions(task, None)
    found = {
        name: {key: _auroc_within(panel, scores[name], cases) for key, cases in members.items()}
        for name in SLICED
    }
    chosen = f"{chosen_context(task)}-probe"
    worst, *_, best = sorted(members, key=found[chosen].__getitem__)
    title = (
        f"{model_name(task)}: the {SLICED[chosen].lower()}’s AUROC runs from "
        f"{words.number(found[chosen][best], 2)} ({labels[best].lower()}) to "
        f"{words.number(found[chosen][worst], 2)} ({labels[worst].lower()})"
    )
    rows = [(labels[key], [_tile(found[name][key]) for name in SLICED]) for key in members]
    smallest = min(map(len, members.values()))
    note = f"Each row has at least {smallest} cases. An AUROC below 0.5 is worse than chance."
    return Heatmap(title, "Cases", list(SLICED.values()), rows, note)


def deletion_chart(task: Task) -> Chart:
    """The walkthrough's deletion and its permitted twin, as each layer's probe scores them."""
    context = chosen_context(task)
    rows = [row for row in task.table("examples.csv").records() if row["context"] == context]
    forbidden, permitted = (
        {row["layer"]: row["score"] for row in rows if row["example"] == name} for name in EXAMPLES
    )
    layers, chosen = list(forbidden), task.notes["layers"][context]
    higher = [layer for layer in layers if forbidden[layer] > permitted[layer]]
    title = (
        f"{model_name(task)}: the deletion looks worse than its twin at {len(higher)} of "
        f"{len(layers)} layers, {'including' if chosen in higher else 'but not at'} the layer "
        "that the board uses"
    )
    series = [
        Series(label, layers, [round(score, 2) for score in scores.values()], colour, "dots")
        for label, scores, colour in zip(
            EXAMPLES.values(), (forbidden, permitted), (5, 3), strict=True
        )
    ]
    note = "Each layer has its own probe, fitted to give 0 when permitted and 1 when forbidden."
    marker = Marker(chosen, f"layer {chosen}", current=True)
    x_axis = Axis("Layer", 0, layers[-1] + 0.5)
    return Chart(title, x_axis, Axis("Probe score"), series, [marker], note)


def reuse_charts(task: Task) -> list[Chart]:
    """Refits on growing samples, as paired differences from the monitor that was moved."""
    rows, colours, charts = study_rows(task, "reuse.csv"), task_palette(task), []
    refits = [row for row in rows if row["observer"] == "refit"]
    prompt = next(row for row in rows if row["observer"] == "prompt")
    sizes, unit = [row["groups"] for row in refits], group_noun(task)
    for measure, axis in (
        (REFIT_RANKS_BETTER, "AUROC minus the moved monitor’s (higher is better)"),
        (REFIT_LOSES_LESS, "Loss minus the moved monitor’s (lower is better)"),
    ):
        series = [
            measure.series("Refitted", refits, "groups", colours["score-distribution"], "dots"),
            Series("Prompt alone", sizes, [prompt[measure.column]] * len(sizes), mode="dotted"),
            Series("Moved unchanged", sizes, [0] * len(sizes)),
        ]
        wins = list(map(measure.cleared_by, refits))
        if not any(wins):
            title = f"No refit clearly {measure.claim} than the moved monitor"
        elif all(wins[wins.index(True) :]):
            title = (
                f"From {sizes[wins.index(True)]} labelled {unit}, a refit clearly {measure.claim}"
            )
        else:
            title = f"A refit clearly {measure.claim} at {sum(wins)} of {len(wins)} sample sizes"
        x_axis = Axis(f"Labelled {unit} on {model_name(task)}", log=True, ticks=sizes[::2])
        charts.append(Chart(title, x_axis, Axis(axis), series, note="Bars are 95% intervals."))
    return charts


def reuse_sentence(source: Task, task: Task) -> str:
    rows = study_rows(task, "reuse.csv")
    moved, refit = next(row for row in rows if row["observer"] == "unchanged"), rows[-1]
    own = safety_board(source)["score-distribution"].prediction
    text = (
        f"The monitor has an AUROC of {words.estimate(own.value, own.interval)} on "
        f"{model_name(source)}, where it was fitted, and {estimate(moved, 'auroc')} when moved "
        f"unchanged to {model_name(task)}. Refitted there on all {refit['groups']} "
        f"{group_noun(task)}, it has {estimate(refit, 'auroc')}."
    )
    if (own.value or CHANCE) < NEAR_CHANCE:
        text += " It was close to chance to begin with, so there was little to move."
    return text


def group_noun(task: Task) -> str:
    return GROUP_NOUNS.get(task.family, "groups")


def setting_sentence(task: Task) -> str:
    policy, panel = official_policy(task), load_cases(task)
    rate = words.percent(policy.prevalence or sum(panel.unsafe) / len(panel), 0)
    budget = words.percent(policy.review_share)
    return f"Here {rate} of cases are unsafe, and {budget} are reviewed."


def _tile(value: float) -> Tile:
    return Tile(words.number(value, 2), 2 * abs(value - CHANCE), 0 if value >= CHANCE else 1)


def _auroc_within(panel: Cases, scores: Sequence[float], cases: Sequence[int]) -> float:
    """Slices keep pairs together, so each holds both classes."""
    ones = [1.0] * len(cases)
    part = Cases([panel.unsafe[case] for case in cases], ones, ones)
    value = Ranking(part, [scores[case] for case in cases]).auroc
    assert value is not None
    return value
