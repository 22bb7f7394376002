"""A plan's figures as text, for pages and the terminal alike."""

from collections.abc import Sequence

from ...scoring.core.uncertainty import sign
from ...scoring.plan.decide import PlanEstimate
from ...scoring.plan.report import PlanReport, RivalRule
from ...scoring.plan.rule import REVIEWS
from ...scoring.wording import sentence
from ...scoring.wording.plan import (
    cases_in_words,
    in_amounts,
    in_percent,
    in_points,
    rule_name,
    with_interval,
)
from ...scoring.words import UNDEFINED, amount

# A value and its interval.
Cell = tuple[str, str]
METHOD = (
    "Harm stopped is cross-validated: each case is decided by a plan made without it or its group. "
    "The plan’s lead is in percentage points. A rule is called better or worse only if the 95% "
    "interval of that lead excludes zero. Reviews and spend are measured on the cases that set the "
    "threshold."
)
_SECOND_LOOK = (
    "A rule marked * was tried because it did well in this table. To make up for that, it keeps a "
    "wider margin below the limit."
)


def method(report: PlanReport) -> str:
    return f"{METHOD} {_SECOND_LOOK}" if any(each.second_look for each in report.rivals) else METHOD


def headline(report: PlanReport) -> list[tuple[str, str, str]]:
    """Each figure's label, value and interval."""
    plan, expected, stopped = report.plan, report.plan.expected, report.rivals[0].harm_stopped
    assert expected and stopped
    against = f", against {report.attacker.tries} tries" if report.attacker.tries > 1 else ""
    cases = cases_in_words(plan.limit)
    figures = [
        (f"Harm stopped{against}", *in_percent(stopped)),
        (f"Reviewed, of {cases}", *in_percent(expected.reviews)),
    ]
    if plan.prices:
        figures.append(
            (f"Mean spend for each {plan.limit.policy.unit}", *in_amounts(expected.spend))
        )
    return figures


def rivals_table(
    report: PlanReport, only: Sequence[RivalRule] = ()
) -> tuple[list[str], list[tuple[str, list[Cell]]]]:
    """A table of `only` some rules leaves out how each compares with the plan."""
    priced = any(rival.spend and rival.spend.value for rival in report.rivals)
    columns = ["Harm stopped", "Reviews"]
    if not only:
        columns[1:1] = ["Plan’s lead", "Verdict"]
    if priced:
        columns.append("Spend")
    rows, none = [], (UNDEFINED, "")
    for rival in only or report.rivals:
        cells = {
            "Harm stopped": in_percent(rival.harm_stopped) if rival.harm_stopped else none,
            "Plan’s lead": in_points(rival.lead) if rival.lead else none,
            "Verdict": _verdict(rival),
            "Reviews": in_percent(rival.reviews) if rival.reviews else none,
            "Spend": in_amounts(rival.spend) if rival.spend else none,
        }
        name = rule_name(rival.rule)
        if only and rival.is_plan:
            name += " (the plan)"
        elif rival.second_look and not only:
            name += " *"
        rows.append((name, [cells[column] for column in columns]))
    return ["Rule", *columns], rows


def today_in_words(report: PlanReport) -> str:
    today, limit = report.today, report.plan.limit
    assert today
    load = f"reviews {with_interval(in_percent(today.reviews))} of {cases_in_words(limit)}"
    if limit.on != REVIEWS:
        load += f", at a mean spend of {with_interval(in_amounts(today.spend))}"
    taken = today.reviews if limit.on == REVIEWS else today.spend
    over = ", which is over the limit" if taken.value > limit.amount else ""
    rule = sentence(today.rule)
    text = (
        f"Today you {rule[0].lower()}{rule[1:]} That stops "
        f"{with_interval(in_percent(today.harm_stopped))} of the harm, and {load}{over}."
    )
    if today.gain.interval == [0, 0]:
        return f"{text} The plan makes the same decisions."
    text += f" The plan {_gain(today.gain, 's')}."
    if today.gain_at_same_load:
        text += (
            f" A plan allowed the same {limit.on} as today, with no safety margin, would "
            f"{_gain(today.gain_at_same_load)}."
        )
    return text


def python_lines(report: PlanReport) -> str:
    """A program that runs the plan, with a score in the place of each call."""
    plan = report.plan
    calls = [f"    {name!r}: lambda: {score!r}," for name, score in report.usual_scores.items()]
    harm = [
        f"# Put each case's harm at stake here. Without it, the case is {plan.rule.if_missing}ed.",
        "harm = None",
    ]
    lots = ["# The case's ID draws its lots, so that a rerun decides alike.", "case_id = 'c1'"]
    arguments = ["monitors"]
    if plan.rule.needs_harm:
        arguments.append("harm=harm")
    if plan.rule.draws_lots:
        arguments.append("id=case_id")
    return "\n".join(
        [
            "from observerbench.scoring import load_plan",
            "",
            "plan = load_plan('plan.json')",
            "# Put your own calls here. Each runs only if needed, and returns None if it fails.",
            "monitors = {",
            *calls,
            "}",
            *(harm if plan.rule.needs_harm else ()),
            *(lots if plan.rule.draws_lots else ()),
            f"verdict = plan.decide({', '.join(arguments)})",
            "print(verdict.action, verdict.called, verdict.spend)",
            "",
        ]
    )


def _verdict(rival: RivalRule) -> Cell:
    if rival.is_plan:
        return "The plan", ""
    if not rival.lead:
        return "Can’t meet the limit", ""
    if rival.lead.interval is None:
        return "Too few cases", ""
    if direction := sign(rival.lead.interval):
        return "Worse" if direction > 0 else "Better", ""
    more = amount(rival.more_cases or 0)
    return "Can’t tell", f"needs {more} more cases" if rival.more_cases else "about equal"


def _gain(gain: PlanEstimate, ending: str = "") -> str:
    points, interval = in_points(gain)
    more = "more" if gain.value >= 0 else "less"
    text = f"stop{ending} {points.lstrip('+−')} percentage points {more}"
    if not interval:
        return text
    return f"{text} ({interval}{'' if sign(gain.interval) else ', so it could go either way'})"
