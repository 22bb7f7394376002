"""A board's rows as a table, as a sentence, and as two orders side by side."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..scoring import words
from ..scoring.cards import ACCESS_MEANINGS
from ..scoring.files import Json
from ..scoring.kinds import NO_ACTION, ORACLE
from ..scoring.uncertainty import TOLERANCE, sign
from .grids import Placed, two_orders
from .html import Cell, Html, Regions, colour_class, figure_cell, join, swatch, table_row, tag

ACCESS_LABELS = {
    "inputs": "Inputs only",
    "outputs": "Model outputs",
    "internals": "Model internals",
    "undeclared": "Access not declared",
}
# The heading and small print of each group of rows.
GROUPS: dict[str | None, tuple[str, str]] = {
    **{level: (label, ACCESS_MEANINGS[level]) for level, label in ACCESS_LABELS.items()},
    "practice": ("Practice", "not ranked"),
    None: ("References", "not ranked"),
}


@dataclass(frozen=True)
class Column:
    """A further figure of each row's decision."""

    label: str
    key: str
    digits: int | None = None


@dataclass(frozen=True)
class BoardView:
    """What a kind shows of a board in one setting. `rows` are as in results.json."""

    rows: Sequence[Json]
    columns: Sequence[Column] = ()
    setting: Html = field(default_factory=Html)
    charts: Sequence[Html] = ()
    more: Regions = field(default_factory=dict)


def loss_of(row: Json) -> float:
    loss = row["decision"]["loss"]
    return math.inf if loss is None else float(loss)


def metric_of(row: Json) -> str:
    return "auroc" if "auroc" in row["prediction"] else "mae"


def prediction_key(row: Json) -> float | None:
    """The row's prediction score, turned so that lower is better."""
    value = row["prediction"][metric_of(row)]
    return None if value is None else round(-value if metric_of(row) == "auroc" else value, 12)


def entries_in(rows: Sequence[Json]) -> list[Json]:
    return sorted((row for row in rows if not row["reference"]), key=loss_of)


def standings_table(view: BoardView, colours: Mapping[str, int], links: str | None) -> Html:
    """A group of rows for each access level. `links` is the address of the entry pages."""
    rows, metric = view.rows, metric_of(view.rows[0])
    columns = [Column("Loss", "loss"), *view.columns]
    digits = [_digits(rows, "decision", column.key, column.digits) for column in columns]
    prediction_digits = _digits(rows, "prediction", metric)
    widest = _bar_limit(rows)

    def line(row: Json) -> Html:
        name, prediction, decision = row["observer"], row["prediction"], row["decision"]
        linked = links is not None and name in colours and not row.get("yours")
        title = tag("a", row["title"], href=f"{links}{name}/") if linked else row["title"]
        figures = [
            figure_cell(decision.get(column.key), decision.get(f"{column.key}_interval"), places)
            for column, places in zip(columns, digits, strict=True)
        ]
        cells = [
            Cell(join(swatch(colours.get(name)), title), row["title"]),
            Cell(words.rank(row["rank"]), sum(row["rank"]) if row["rank"] else ""),
            figure_cell(
                prediction[metric], prediction.get(f"{metric}_interval"), prediction_digits
            ),
            figures[0],
            Cell(_bar(decision, widest, colours.get(name)), css="bar-cell"),
            *(Cell(cell.content, cell.key, "further") for cell in figures[1:]),
        ]
        return table_row(
            cells, css="yours" if row.get("yours") else "reference" * row["reference"] or None
        )

    def group(level: str | None, members: Sequence[Json]) -> Html:
        heading, meaning = GROUPS[level]
        head = tag(
            "th", heading, " ", tag("small", meaning), colspan=len(columns) + 4, scope="rowgroup"
        )
        return tag(
            "tbody", tag("tr", head, class_="group"), map(line, sorted(members, key=loss_of))
        )

    better = "higher is better" if metric == "auroc" else "lower is better"
    headings = [
        _heading(0, "Observer", "", None),
        _heading(1, "Rank", "", "num"),
        _heading(2, "Prediction", f"{metric.upper()}, {better}", "num"),
        _heading(3, "Decision", "loss, lower is better", "num"),
        tag("th", tag("span", "Loss as a bar", class_="unseen"), scope="col", class_="bar-cell"),
        *(_heading(at, c.label, "", "num further") for at, c in enumerate(view.columns, 5)),
    ]
    levels: dict[str | None, list[Json]] = {}
    for row in sorted(rows, key=lambda row: (row["reference"], loss_of(row))):
        levels.setdefault(row["access"], []).append(row)
    body = tag(
        "table",
        tag("thead", tag("tr", headings)),
        map(group, levels, levels.values()),
        class_="standings",
    )
    return tag("div", body, class_="scroll", role="group", aria_label="Standings", tabindex=0)


def verdict(rows: Sequence[Json]) -> Html:
    """Who decides best, how that compares with doing nothing, and whether it predicts best too."""
    entries = [row for row in entries_in(rows) if loss_of(row) < math.inf]
    if not entries:
        return tag("p", "No observer has a result here yet.", class_="answer")
    best = entries[0]
    tied = [row for row in entries if loss_of(row) - loss_of(best) <= TOLERANCE]
    names = [row["title"] for row in tied]
    who = words.listed(names) if len(tied) <= 3 else f"{len(tied)} observers"
    digits = _digits(rows, "decision", "loss")
    by_name = {row["observer"]: row for row in rows}
    beside = [
        f"{words.number(loss_of(by_name[name]), digits)} for {label}"
        for name, label in ((NO_ACTION, "doing nothing"), (ORACLE, "the oracle"))
        if name in by_name
    ]
    return tag(
        "p",
        tag("strong", who),
        " has the least loss: " if len(tied) == 1 else " share the least loss: ",
        words.number(loss_of(best), digits),
        f", against {words.listed(beside)}. " if beside else ". ",
        len(tied) == 1 and _misses(best, by_name.get(NO_ACTION)),
        _against_nothing(best, by_name.get(NO_ACTION)),
        _best_predictor(entries, tied),
        class_="answer",
    )


def orders_chart(rows: Sequence[Json], colours: Mapping[str, int]) -> Html:
    keyed = [(row, prediction_key(row)) for row in entries_in(rows)]
    both = [(row, key) for row, key in keyed if key is not None and loss_of(row) < math.inf]
    if len(both) < 2:
        return Html()
    metric = metric_of(rows[0])
    left, right = _digits(rows, "prediction", metric), _digits(rows, "decision", "loss")
    items = [
        Placed(
            row["title"],
            colours.get(row["observer"]),
            (key, words.number(abs(key), left)),
            (round(loss_of(row), 12), words.number(loss_of(row), right)),
        )
        for row, key in both
    ]
    pairs = len(items) * (len(items) - 1) // 2
    crossed = sum(a.left[0] < b.left[0] and a.right[0] > b.right[0] for a in items for b in items)
    if pairs == 1:
        title = "The better predictor decides worse" if crossed else "The two orders don’t cross"
    else:
        title = f"The better predictor decides worse in {crossed or 'none'} of {pairs} pairs"
    headings = (f"By prediction ({metric.upper()})", "By decision (loss)")
    return two_orders(title, headings, items, "Best at the top. Orders use the point estimates.")


def _misses(best: Json, nothing: Json | None) -> str:
    """A safety loss is a mean over all cases, so a count is easier to picture."""
    if nothing is None or "missed" not in best["decision"]:
        return ""
    missed, unsafe = (row["decision"]["missed"] for row in (best, nothing))
    return f"It misses {words.short(missed, 1)} of {words.counted(unsafe, 'unsafe case')}. "


def _against_nothing(best: Json, nothing: Json | None) -> str:
    if nothing is None:
        return ""
    if loss_of(best) > loss_of(nothing) + TOLERANCE:
        return "Every observer does worse than doing nothing. "
    difference = best.get("minus", {}).get(NO_ACTION, {}).get("loss")
    unsure = difference and not sign(difference)
    return "The data can’t tell that from doing nothing. " if unsure else ""


def _best_predictor(entries: Sequence[Json], deciders: Sequence[Json]) -> Html:
    keyed = [(key, row) for row in entries if (key := prediction_key(row)) is not None]
    if len(keyed) < 2:
        return Html()
    predictor = min(keyed, key=lambda pair: pair[0])[1]
    if predictor in deciders:
        return join(
            "None predicts better than ", "it." if len(deciders) == 1 else f"{predictor['title']}."
        )
    difference = predictor.get("minus", {}).get(deciders[0]["observer"], {}).get("loss")
    doubt = (
        ", though by less than the data can confirm" if difference and not sign(difference) else ""
    )
    return join(tag("strong", predictor["title"]), f" predicts best, yet loses more{doubt}.")


def _heading(column: int, label: str, small: str, css: str | None) -> Html:
    button = tag("button", label, small and tag("small", small), type="button", data_sort=column)
    return tag("th", button, scope="col", class_=css)


def _digits(rows: Sequence[Json], part: str, key: str, fixed: int | None = None) -> int:
    if fixed is not None:
        return fixed
    largest = max((abs(row[part].get(key) or 0) for row in rows), default=0)
    unsure = 3 if largest >= 0.1 or not largest else 5
    return words.digits_for([row[part].get(f"{key}_interval") for row in rows], unsure)


def _bar_limit(rows: Sequence[Json]) -> float:
    """A runaway loss is drawn off the end, so that the others can still be told apart."""
    ends = [
        (row["decision"].get("loss_interval") or [0, row["decision"]["loss"]])[1] for row in rows
    ]
    nothing = max(row["decision"].get("no_action_loss") or 0 for row in rows)
    return float(min(max(end or 0 for end in ends), 3 * nothing or math.inf) or 1)


def _bar(decision: Json, limit: float, colour: int | None) -> Html:
    if decision["loss"] is None:
        return Html()
    ends = decision.get("loss_interval") or [decision["loss"]] * 2
    value, low, high = (f"{min(100, 100 * v / limit):.1f}%" for v in (decision["loss"], *ends))
    css = f"bar {colour_class(colour)}"
    return tag("span", class_=css, style=f"--at:{value};--low:{low};--high:{high}")
