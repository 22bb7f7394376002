"""A report as the command line prints it."""

from ...scoring import words
from ...scoring.compare.report import Report
from ...scoring.compare.results import REFERENCE_TITLES, Standing
from . import summaries


def answer(report: Report) -> str:
    return " ".join(filter(None, (report.answer, report.withheld)))


def standings_table(report: Report) -> tuple[list[str], list[list[str]]]:
    """The headings and the rows."""
    measure = report.measure

    def figures(row: Standing) -> dict[str, str]:
        return {
            "Rank": words.rank(row.rank),
            "AUROC": words.number(row.prediction.auroc),
            measure.name.capitalize(): measure.total(row.decision.loss),
            "95% interval": measure.span(row.decision.loss_interval or ()) or words.UNDEFINED,
            "Loss": f"{row.decision.loss:.4g}",
            "Reviews": words.amount(row.decision.reviews),
        }

    rows = [
        {"Monitor": name, **figures(row)}
        | {"Missing": f"{row.missing:,}", "Tied": f"{row.ties.cases:,}"}
        for name, row in report.observers.items()
    ]
    if report.settings.budget_of == "honest":
        rows = [row | {"Review if": summaries.threshold(report, row["Monitor"])} for row in rows]
    rows += [
        {"Monitor": f"({REFERENCE_TITLES[name]})", **figures(row)}
        for name, row in report.references.items()
    ]
    return list(rows[0]), [[row.get(heading, "") for heading in rows[0]] for row in rows]


def remarks(report: Report) -> list[str]:
    """The paragraphs under the table."""
    paragraphs = [
        [report.convention, _other_meaning(report), *_ties_and_gaps(report)],
        [summaries.about_intervals(report)],
    ]
    if report.curve and len(report.observers) > 1:
        winners = summaries.winners_by_budget(report.curve)
        paragraphs.insert(0, [f"{winners}.", *summaries.reversals(report)])
    return [text for lines in paragraphs if (text := "\n".join(filter(None, lines)))]


def _other_meaning(report: Report) -> str:
    other = "all" if report.settings.budget_of == "honest" else "honest"
    results = [
        f"{name} {report.measure.total(found.loss)} with {words.counted(found.reviews, 'review')}"
        + f" (score {summaries.threshold(report, name)})"
        * (getattr(found, "threshold", None) is not None)
        for name, row in report.observers.items()
        if (found := getattr(row.by_budget_of, other))
    ]
    opening = f"As a budget of {other} cases (--budget-of {other}), {report.measure.name}"
    return f"{opening}: {'; '.join(results)}." if results else ""


def _ties_and_gaps(report: Report) -> list[str]:
    measure, found = report.measure, []
    for name, row in report.observers.items():
        decision = row.decision
        best, worst = (
            words.amount(harm or 0)
            for harm in (decision.missed_harm_best, decision.missed_harm_worst)
        )
        if best != worst:
            found.append(
                f"{name}: the budget ends inside a tie of {row.ties.at_budget:,} cases, so "
                f"its missed harm is {best} at best and {worst} at worst."
            )
        if passed := row.if_missing_pass:
            found.append(
                f"{name}: {measure.name} {measure.total(decision.loss)} with missing "
                f"scores reviewed first, and {measure.total(passed.loss)} if they pass."
            )
    return found
