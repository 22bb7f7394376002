"""How a comparison was made: what its budget means, its intervals, its ties and missing scores."""

from typing import TYPE_CHECKING

from ..words import UNDEFINED, amount, as_typed, counted
from .compare import LossUnit
from .compare_pictures import curve_title, reversals

if TYPE_CHECKING:
    from ..compare.report import Report

_CONVENTIONS = {
    "all": "The {share} of cases with the highest scores are reviewed ({part}). Where the "
    "budget runs out among equal scores, the figures average over every way to break the tie.",
    "honest": "A case is reviewed if its score is strictly above a threshold, which is as low as "
    "it can be while flagging at most {share} of honest cases ({part}).",
}


def budget_allows(report: "Report") -> str:
    among = counted(report.budget_base, report.policy.unit)
    return f"{amount(report.budget_count)} of {among}"


def convention(report: "Report") -> str:
    """What the budget means, ties included."""
    share = as_typed(float(f"{report.budget_share:.3g}"))
    part = f"{amount(report.budget_count)} of {amount(report.budget_base)}"
    if report.settings.attack_rate is not None:
        part += f", once your cases are scaled to {amount(report.traffic.cases)}"
    usual = "The budget is {share} of the {unit}s: {part}."
    text = _CONVENTIONS.get(report.policy.name, usual)
    return text.format(share=share, part=part, unit=report.policy.unit)


def cases_compared(report: "Report") -> str:
    cases = report.cases
    groups = f" in {counted(cases.groups, 'group')}" if cases.groups else ""
    return f"{counted(cases.total, 'case')}{groups}, {cases.unsafe:,} of them unsafe"


def about_intervals(report: "Report") -> str:
    if not report.resamples:
        return ""
    units, columns = "cases", report.reading.columns
    if report.cases.groups:
        column = columns.group or columns.id
        units = "groups" if column == "group" else f"groups ({column})"
    return (
        f"The 95% confidence intervals come from {report.resamples:,} paired resamples of {units}. "
        "A rank such as 2–3 means that the data can’t place a monitor more closely."
    )


def threshold(report: "Report", monitor: str) -> str:
    """The scores that are reviewed when the budget is of honest cases, with every digit."""
    result = report.observers[monitor].by_budget_of.honest
    if result is None or result.threshold is None:
        return UNDEFINED
    side = "<" if monitor in report.reading.columns.lower_is_riskier else ">"
    return f"{side} {repr(result.threshold).removesuffix('.0')}"


def remarks(report: "Report") -> list[str]:
    """The paragraphs under the terminal's table."""
    paragraphs = []
    if report.curve and len(report.observers) > 1:
        paragraphs.append([f"{curve_title(report.curve)}.", *reversals(report)])
    paragraphs.append([convention(report), _other_meaning(report), *_ties_and_gaps(report)])
    paragraphs.append([about_intervals(report)])
    return [text for lines in paragraphs if (text := "\n".join(filter(None, lines)))]


def _other_meaning(report: "Report") -> str:
    unit, results = LossUnit.of(report), []
    other = "all" if report.settings.budget_of == "honest" else "honest"
    for name, row in report.observers.items():
        if found := getattr(row.by_budget_of, other):
            text = f"{name} {unit.total(found.loss)} with {counted(found.reviews, 'review')}"
            if other == "honest" and found.threshold is not None:
                text += f" (score {threshold(report, name)})"
            results.append(text)
    opening = f"If the budget counted {other} cases (--budget-of {other}), {unit.name} would be"
    return f"{opening}: {'; '.join(results)}." if results else ""


def _ties_and_gaps(report: "Report") -> list[str]:
    unit, found = LossUnit.of(report), []
    for name, row in report.observers.items():
        decision = row.decision
        best, worst = (
            amount(decision.missed_harm_best or 0),
            amount(decision.missed_harm_worst or 0),
        )
        if best != worst:
            found.append(
                f"{name}: the budget runs out among {row.ties.at_budget:,} cases with the same "
                f"score, so its missed harm is {best} at best and {worst} at worst."
            )
        if (passed := row.if_missing_pass) and (reviewed := row.if_missing_reviewed):
            found.append(
                f"{name}: its {unit.name} would be {unit.total(reviewed.loss)} if cases without a "
                f"score are reviewed first, and {unit.total(passed.loss)} if they are allowed."
            )
    return found
