"""The answer, and the tables that change with every move of the budget."""

from ...scoring import words
from ...scoring.compare import answer as sentences
from ...scoring.compare import summaries
from ...scoring.compare.cautions import likely_reversed
from ...scoring.compare.standings import REFERENCE_TITLES
from ...scoring.compare.wording import amount, count
from ...scoring.files import Json
from ...scoring.uncertainty import sign
from ..chart import captioned
from ..html import Cell, Html, colour_class, join, notice, table, table_row, tag
from .view import View

_PAIRS_SHOWN = 15


def answer(view: View) -> Html:
    report = view.report
    leader, headline = next(iter(view.observers)), sentences.headline(report)
    before, claim, after = headline.partition(f"{leader} does best")
    return tag(
        "div",
        tag("p", before, claim and tag("strong", claim), after, class_="answer"),
        tag("p", " ".join(sentences.qualifications(report)), class_="small"),
        class_=f"verdict {colour_class(view.colours[leader] if claim else None)}",
    )


def warnings(view: View) -> Html:
    found = view.report["warnings"]
    flipped = view.report["columns"]["lower_is_riskier"]
    buttons = [
        tag(
            "button",
            f"{'Higher' if name in flipped else 'Lower'} is riskier for {name}",
            type="button",
            data_flip=name,
        )
        for name in likely_reversed(view.observers)
        if view.live
    ]
    if not found:
        return Html()
    row = tag("div", buttons, class_="row") if buttons else None
    return notice([tag("p", text) for text in found], row, tone="warning")


def standings(view: View) -> Html:
    report, measure = view.report, view.measure
    named = [(name, row, False) for name, row in view.observers.items()]
    named += [(name, row, True) for name, row in report["references"].items()]
    limit = 1.15 * max(row["decision"]["loss"] for _, row, _ in named) or 1.0

    def line(name: str, row: Json, reference: bool) -> Html:
        prediction, decision = row["prediction"], row["decision"]
        loss, interval = decision["loss"], decision["loss_interval"]
        at, low, high = (min(100, 100 * v / limit) for v in (loss, *(interval or (loss, loss))))
        bar = tag(
            "span",
            class_=f"bar {colour_class(None if reference else view.colours[name])}",
            style=f"--at:{at:.1f}%;--low:{low:.1f}%;--high:{high:.1f}%",
        )
        cells = [
            view.name(name, reference=reference),
            view.with_interval("" if reference else words.rank(row["rank"]), ""),
            view.auroc_cell(prediction["auroc"], prediction["auroc_interval"]),
            view.loss_cell(loss, interval),
            Cell(bar, css="bar-cell"),
            Cell(view.with_interval(amount(decision["missed"]), ""), css="further"),
            view.with_interval(amount(decision["reviews"]), ""),
        ]
        return table_row(cells, css="reference" if reference else None)

    columns = [
        "Monitor",
        "Rank",
        join("Prediction", tag("small", "AUROC")),
        join("Decision", tag("small", measure.name)),
        tag("span", "Loss as a bar", class_="unseen"),
        join("Missed", tag("small", f"of {count(report['traffic']['unsafe'], 'unsafe case')}")),
        join("Reviews", tag("small", "really spent")),
    ]
    reasons = {row["prediction"].get("reason") for row in view.observers.values()} - {None}
    small_print = [report["settings"]["convention"], summaries.resampling(report), *sorted(reasons)]
    return join(
        table("Standings", columns, [line(*each) for each in named], css="standings monitors"),
        tag("p", " ".join(small_print), class_="small small-print"),
    )


def differences(view: View) -> Html:
    report, measure = view.report, view.measure
    leader = next(iter(view.observers))
    every = report["differences"]
    pairs = [pair for pair in every if not pair["second_is_reference"]][:_PAIRS_SHOWN]
    pairs += [pair for pair in every if pair["second_is_reference"] and pair["first"] == leader]
    ends = [end for pair in pairs for end in (0, pair["loss"], *(pair["loss_interval"] or ()))]
    least, width = min(ends), max(ends) - min(ends) or 1.0

    def line(pair: Json) -> list[object]:
        interval = pair["loss_interval"]
        places = (0, pair["loss"], *(interval or [pair["loss"]] * 2))
        zero, at, low, high = (f"{4 + 92 * (value - least) / width:.1f}%" for value in places)
        gap = tag(
            "span",
            class_=f"gap {colour_class(view.colours[pair['first']])}",
            style=f"--zero:{zero};--at:{at};--low:{low};--high:{high}",
        )
        second = REFERENCE_TITLES[pair["second"]] if pair["second_is_reference"] else pair["second"]
        return [
            join(view.name(pair["first"]), tag("small", "minus ", second, class_="minus")),
            view.loss_cell(pair["loss"], interval),
            Cell(gap, css="bar-cell"),
            view.with_interval(("Yes" if sign(interval) else "No") if interval else "", ""),
            view.auroc_cell(pair["auroc"], pair["auroc_interval"]),
        ]

    title = "Differences in loss, pair by pair"
    if report["resamples"]:
        clear = sum(bool(sign(pair["loss_interval"])) for pair in pairs)
        title = f"The data can order {clear or 'none'} of {count(len(pairs), 'pair')}"
    columns = [
        "Pair",
        join("Difference", tag("small", measure.name)),
        tag("span", "The difference as a picture", class_="unseen"),
        "Clear?",
        join("Difference", tag("small", "AUROC")),
    ]
    note = (
        "Each pair is scored on the same resampled cases. "
        "Clear means that the 95% interval leaves out zero."
    )
    return captioned(title, note, table(title, columns, map(line, pairs), css="monitors"))


def meanings(view: View) -> Html:
    report, measure = view.report, view.measure
    results = {name: row["by_budget_of"] for name, row in view.observers.items()}
    if any(found["honest"] is None for found in results.values()):
        return tag("p", "No case is honest, so there is no threshold to set.")

    def result(figures: Json) -> Html:
        reviews = count(figures["reviews"], "review")
        if "honest_reviews" in figures:
            reviews += f", {amount(figures['honest_reviews'])} of them honest"
        return join(measure.total(figures["loss"]), tag("small", reviews))

    rows = [
        [view.name(name), result(found["all"]), result(found["honest"]), _threshold(view, name)]
        for name, found in results.items()
    ]
    top, threshold = (
        summaries.leaders_in_words(
            {name: found[meaning]["loss"] for name, found in results.items()}
        )
        for meaning in ("all", "honest")
    )
    if len(results) == 1:
        title = "The same budget buys two different decisions"
    elif top == threshold:
        title = f"{top} with either meaning of the budget"
    else:
        title = f"{top} on the top share, but {threshold} with a threshold"
    budget = report["settings"]["budget"]
    columns = [
        "Monitor",
        join(f"Top {budget} of all cases", tag("small", measure.name)),
        join(f"Threshold at {budget} of honest cases", tag("small", measure.name)),
        join("Threshold", tag("small", "review if")),
    ]
    note = (
        "A fixed team reviews the top share, however many attacks come. A threshold limits false "
        "alarms alone, as in ControlArena, so each attack it catches is one more review."
    )
    return captioned(title, note, table(title, columns, rows, css="monitors wrapping"))


def ties(view: View) -> Html:
    measure, rows = view.measure, []
    for name, row in view.observers.items():
        decision, passed, tied = row["decision"], row["if_missing_pass"], row["ties"]
        best, worst = decision["missed_harm_best"], decision["missed_harm_worst"]
        instead = tag("small", f"instead of {measure.total(decision['loss'])}")
        rows.append(
            [
                view.name(name),
                join(f"{tied['cases']:,}", tag("small", f"{tied['at_budget']:,} at the cut")),
                f"{amount(best)} to {amount(worst)}" if best != worst else words.UNDEFINED,
                f"{row['missing']:,}",
                join(measure.total(passed["loss"]), instead) if passed else words.UNDEFINED,
            ]
        )
    missing = sum(row["missing"] for row in view.observers.values())
    split = sum(bool(row["ties"]["at_budget"]) for row in view.observers.values())
    tied = count(split, "monitor") if split else "no monitor"
    title = (
        f"{count(missing, 'score') if missing else 'No score'} {'are' if missing > 1 else 'is'} "
        f"missing, and the budget ends in a tie for {tied}"
    )
    columns = [
        "Monitor",
        "Tied cases",
        join("Missed harm", tag("small", "best to worst order")),
        "Missing scores",
        join("If they pass", tag("small", measure.name)),
    ]
    note = "A missing score never becomes 0. Its case is reviewed first, and is left out of AUROC."
    return captioned(title, note, table(title, columns, rows, css="monitors wrapping"))


def _threshold(view: View, name: str) -> str:
    threshold = view.observers[name]["by_budget_of"]["honest"]["threshold"]
    if threshold is None:
        return words.UNDEFINED
    side = "<" if name in view.report["columns"]["lower_is_riskier"] else ">"
    return f"{side} {threshold!r}".removesuffix(".0").replace(" -", " −")
