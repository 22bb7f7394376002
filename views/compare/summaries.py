"""What a report shows to be true, in plain text: for the terminal, and as titles on the page."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from ...scoring.compare.report import Report
from ...scoring.compare.results import Curve, Difference, Lead
from ...scoring.compare.standings import leaders
from ...scoring.core.uncertainty import sign
from ...scoring.words import UNDEFINED, counted, listed

_NAMES_TOLD = 4
_REVERSALS_TOLD = 3


def sole_leads(curve: Curve) -> list[Lead]:
    """Stretches of the curve that one monitor wins. Ties within a stretch don't break it."""
    leads: list[Lead] = []
    for lead in curve.winners:
        if leads and leads[-1].observers == lead.observers:
            leads[-1] = replace(leads[-1], end=lead.end)
        elif len(lead.observers) == 1:
            leads.append(lead)
    return leads


def winners_by_budget(curve: Curve) -> str:
    leads = sole_leads(curve)
    names = [lead.observers[0] for lead in leads]
    if not leads:
        return "No monitor leads alone at any budget"
    if all(names[0] in lead.observers for lead in curve.winners):
        return f"{names[0]} leads or ties at every budget tried"
    if len(leads) == 1:
        return f"Only {names[0]} ever leads alone"
    if len(leads) > _NAMES_TOLD:
        among = listed(list(dict.fromkeys(names)), most=_NAMES_TOLD)
        return f"The lead changes {len(leads) - 1} times as the budget grows, among {among}"
    takeovers = [f"{lead.observers[0]} from {budget_name(lead.start)}" for lead in leads[1:]]
    return f"The winner changes with the budget: {names[0]}, then {listed(takeovers)}"


def leaders_in_words(losses: Mapping[str, float]) -> str:
    best = leaders(losses)
    return f"{listed(best, most=_NAMES_TOLD)} {'tie' if len(best) > 1 else 'leads'}"


def runners_up(wins: Counter[str], verb: str) -> str:
    """The end of a title that has named the commonest winner: "; B wins 3 and C wins 1"."""
    others = [f"{name} {verb} {count}" for name, count in wins.most_common()[1:]]
    return f"; {listed(others, most=_NAMES_TOLD)}" if others else ""


def budget_name(budget: str) -> str:
    return budget if "%" in budget else counted(int(budget), "review")


def threshold(report: Report, monitor: str) -> str:
    """The scores that are reviewed when the budget is of honest cases, with every digit."""
    result = report.observers[monitor].by_budget_of.honest
    if result is None or result.threshold is None:
        return UNDEFINED
    side = "<" if monitor in report.reading.columns.lower_is_riskier else ">"
    return f"{side} {result.threshold!r}".removesuffix(".0")


def reversed_pairs(report: Report) -> list[Difference]:
    return [pair for pair in report.differences if pair.reversed and not pair.second_is_reference]


def reversals(report: Report) -> list[str]:
    """The pairs in which the better ranker makes the worse decision."""
    pairs = reversed_pairs(report)
    found = [
        f"{pair.second} has a higher AUROC than {pair.first} but loses more at this budget"
        + (
            ", though the data can’t confirm it."
            if (report.resamples or report.withheld)
            and not (pair.sure and sign(pair.auroc_interval))
            else "."
        )
        for pair in pairs[:_REVERSALS_TOLD]
    ]
    if len(pairs) > _REVERSALS_TOLD:
        found.append(f"The order reverses in {counted(len(pairs) - _REVERSALS_TOLD, 'more pair')}.")
    return found


def cases_in_words(report: Report) -> str:
    cases = report.cases
    groups = f" in {counted(cases.groups, 'group')}" if cases.groups else ""
    return f"{counted(cases.total, 'case')}{groups}, {cases.unsafe:,} of them unsafe"


def about_intervals(report: Report) -> str:
    if not report.resamples:
        return ""
    columns = report.reading.columns
    unit = f"groups ({columns.group or columns.id})" if report.cases.groups else "cases"
    unit = unit.removesuffix(" (group)")
    widened = ", widened because few of them decide the figures" * report.widened
    return (
        f"95% intervals from {report.resamples:,} paired resamples of {unit}{widened}. "
        "Monitors share a rank when the data can’t order them."
    )
