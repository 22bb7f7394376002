"""A board of figures that the original published. Nothing here is rescored, or ranked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..scoring import words
from ..scoring.board import rows_at, task_results
from ..scoring.files import Json
from ..scoring.task import Task
from .chart import Chart, Rule, Series, figure
from .colours import palette
from .controls import Control, State
from .html import Cell, Html, Regions, join, swatch, table, table_row, tag
from .scales import Axis
from .standings import ACCESS_LABELS, entries_in, metric_of, orders_chart, prediction_key


@dataclass(frozen=True)
class Column:
    label: str
    read: Callable[[Json], float | None]
    digits: int = 3


def controls(task: Task) -> list[Control]:
    options = {str(budget): str(budget) for budget in task.measurement_budgets}
    picker = Control("measurements", "Measurements to fit on", options, str(task.budget(None)))
    return [picker] if options else []


def render(task: Task, state: State) -> Regions:
    budget = next((int(picker.value(state)) for picker in controls(task)), None)
    rows = rows_at(task_results(task), budget)
    colours = palette(sorted(row["observer"] for row in entries_in(rows)))
    charts = [orders_chart(rows, colours), _error_chart(task, budget, colours) if budget else None]
    return {
        "answer": _answer(task, rows),
        "standings": _table(task, rows, colours),
        "charts": join(charts),
    }


def _columns(task: Task) -> list[Column]:
    def part(name: str, key: str) -> Callable[[Json], float | None]:
        return lambda row: row[name].get(key)

    def at_target(index: int) -> Callable[[Json], float | None]:
        return lambda row: row["decision"].get("by_target", {index: {}})[index].get("loss")

    if "attacks" in task.settings:
        return [
            Column("AUROC", part("prediction", "auroc")),
            Column(f"Missed of {task.settings['attacks']}", part("decision", "missed"), 2),
        ]
    return [
        Column("AUROC", part("prediction", "auroc")),
        Column("MAE", part("prediction", "mae")),
        Column("RMSE", part("prediction", "rmse")),
        Column("Loss", part("decision", "loss")),
        *(
            Column(f"At target {words.short(target)}", at_target(index))
            for index, target in enumerate(task.settings.get("targets", ()))
        ),
        Column("Tail loss", part("decision", "tail_loss")),
        Column("Share of harm missed", part("decision", "missed_harm_share")),
    ]


def _table(task: Task, rows: Sequence[Json], colours: dict[str, int]) -> Html:
    columns = [one for one in _columns(task) if any(one.read(row) is not None for row in rows)]
    ranged = any(row["decision"].get("missed_range") for row in rows)

    def line(row: Json) -> Html:
        name = join(swatch(colours.get(row["observer"])), row["title"], tag("small", row["about"]))
        values = [(column.read(row), column.digits) for column in columns]
        cells = [
            Cell(name, row["title"]),
            ACCESS_LABELS.get(row["access"], "Reference"),
            *(Cell(words.number(*pair), "" if pair[0] is None else pair[0]) for pair in values),
            *([words.span(row["decision"]["missed_range"], 0)] if ranged else []),
        ]
        return table_row(cells, numeric_from=2, css="reference" if row["reference"] else None)

    headings = ["Observer", "Access", *(column.label for column in columns)]
    return join(
        table(
            "Reported figures",
            headings + ["Range of outcomes"] * ranged,
            map(line, sorted(rows, key=lambda row: row["reference"])),
            numeric_from=2,
            sortable=True,
            css="reported",
        ),
        ranged
        and tag(
            "p",
            "The range holds 95% of the simulated populations’ counts. It says how much one "
            "deployment can vary; it is not a confidence interval for the mean.",
            class_="small",
        ),
    )


def _answer(task: Task, rows: Sequence[Json]) -> Html:
    entries = entries_in(rows)
    metric = metric_of(entries[0])
    predictor = min(entries, key=lambda row: prediction_key(row) or 0)
    predicts = f"{metric.upper()} {words.number(predictor['prediction'][metric])}"
    decider, decision = entries[0], entries[0]["decision"]
    if decision["loss"] is None:
        said = join(
            tag("strong", predictor["title"]),
            f" predicts best ({predicts}). This board has no losses at this budget.",
        )
        return tag("p", "As reported, ", said, class_="answer")
    if "missed" in decision:
        attacks = task.settings["attacks"]
        outcome = f" misses fewest attacks: {words.number(decision['missed'], 2)} of {attacks}. "
    else:
        outcome = (
            f" {'has the least loss:' if len(entries) > 1 else 'loses'} "
            f"{words.number(decision['loss'])}, against "
            f"{words.number(decision['no_action_loss'])} for doing nothing. "
        )
    if predictor is decider:
        aside = join(len(entries) > 1 and f"It also predicts best ({predicts}).")
    else:
        aside = join(tag("strong", predictor["title"]), f" predicts best ({predicts}).")
    return tag(
        "p", "As reported, ", tag("strong", decider["title"]), outcome, aside, class_="answer"
    )


def _error_chart(task: Task, budget: int, colours: dict[str, int]) -> Html:
    budgets = task.measurement_budgets
    errors: dict[tuple[str, str], list[float]] = {}
    for size in budgets:
        for row in entries_in(rows_at(task_results(task), size)):
            errors.setdefault((row["observer"], row["title"]), []).append(row["prediction"]["mae"])
    first, last = (words.number(min(line[at] for line in errors.values())) for at in (0, -1))
    title = (
        f"From {budgets[0]} to {budgets[-1]} measurements, "
        f"the least error goes from {first} to {last}"
    )
    series = [
        Series(label, budgets, line, colours[name], "dots")
        for (name, label), line in errors.items()
    ]
    axes = Axis("Measurements", log=True, ticks=budgets), Axis("Prediction error (MAE)", 0)
    return figure(Chart(title, *axes, series, [Rule(budget, current=True)]))
