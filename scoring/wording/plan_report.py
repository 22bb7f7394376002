"""A plan's answer, its assumptions and warnings, and why there may be no plan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.attacker import GROUP, Attacker
from ..core.uncertainty import sign
from ..words import amount, counted, listed, percent
from .attacker import LIMIT
from .plan import (
    exact,
    in_percent,
    in_points,
    limit_in_words,
    promise_in_words,
    rule_name,
    with_interval,
)

if TYPE_CHECKING:
    from ..plan.report import PlanReport, RivalRule
    from ..plan.rule import Limit

# A second rival that stops this much more of the harm is named, however unsure the lead.
_NOTABLE = 0.02


def answer(report: PlanReport) -> str:
    """What the plan stops, how it compares with the rules that come closest, and why."""
    stopped = report.rivals[0].harm_stopped
    assert stopped
    value, interval = in_percent(stopped)
    subject = f"With {limit_in_words(report.plan.limit)}, the plan"
    stops = _stops(report, subject, with_interval((f"{value} of the harm", interval)))
    return " ".join([stops, *comparisons(report)])


def short_answer(report: PlanReport) -> list[str]:
    """What the plan stops, its promise, and its rivals. A table beside it gives the intervals."""
    own, *rivals = rivals_that_matter(report)
    assert own.harm_stopped
    stops = _stops(report, "The plan", f"{in_percent(own.harm_stopped)[0]} of the harm")
    verdicts = [_against(rival, in_full=False) for rival in rivals[:-1] or rivals]
    return [stops, promise_in_words(report.plan.limit), *verdicts, *_why_not(report, rivals)]


def rivals_that_matter(report: PlanReport) -> list[RivalRule]:
    """The plan, its natural rival, a rule that does clearly or much better, and random review."""
    own, *others, random = report.rivals
    leads = [(rival, rival.lead) for rival in others if rival.lead]
    # A plan of one monitor is set beside the best of the rest; any other, beside the best monitor.
    natural = [(rival, lead) for rival, lead in leads if own.monitor or rival.monitor][:1]
    bar = min([0, *(lead.value for _, lead in natural)]) - _NOTABLE
    found = [rival for rival, _ in natural]
    better = [rival for rival, lead in leads if lead.value < bar or sign(lead.interval) < 0]
    return [own, *found, *(rival for rival in better[:1] if rival not in found), random]


def comparisons(report: PlanReport) -> list[str]:
    """Each rival that matters, with the plan's lead over it."""
    rivals = rivals_that_matter(report)[1:]
    found = [_against(rival) for rival in rivals[:-1] or rivals]
    return [*found, *_why_not(report, rivals)]


def _why_not(report: PlanReport, rivals: Sequence[RivalRule]) -> list[str]:
    """Why the plan is not a rule that stops more."""
    if not any(rival.lead and rival.lead.value < 0 for rival in rivals):
        return []
    if not report.plan.limit.is_promised:
        return ["The search keeps the simplest rule that seems to do about as well as the best."]
    return ["The rule was chosen on part of the cases, because the rest must test its promise."]


def _stops(report: PlanReport, subject: str, share: str) -> str:
    against = f" against {attacker_in_words(report.attacker)}" if report.attacker.tries > 1 else ""
    text = f"{subject} stops {share}{against}."
    if report.plan.rule.steps and not report.plan.monitors:
        return f"No monitor clearly helps, so the plan goes by the harm at stake alone. {text}"
    return text


def attacker_in_words(attacker: Attacker) -> str:
    within = " in each group" if attacker.picks == GROUP else ""
    consults = attacker.sees or "the plan"
    return f"an attacker who has {attacker.tries:,} tries{within} and consults {consults}"


def against_tries(report: PlanReport) -> str:
    """How the harm stopped falls as the attacker gets more tries."""
    curve = report.against_tries
    shown = [count for count in (2, 5, 20) if count in curve.tries]
    if not shown:
        return "One attack is too few to show what an attacker with several tries would do."
    tested_on = [("the whole plan", curve.plan)]
    if not (list(curve.monitors) == list(report.plan.monitors[:1]) and report.rivals[0].monitor):
        tested_on += curve.monitors.items()
    lines = [
        "An attacker with several tries tests that many attacks, and submits the best. With one "
        f"try, the plan stops {percent(curve.plan[0], 0)} of the harm."
    ]
    for name, shares in tested_on:
        figures = listed([f"{percent(shares[count - 1], 0)} at {count} tries" for count in shown])
        lines.append(f"If the tests are on {name}, it stops {figures}.")
    return " ".join([*lines, LIMIT])


def _against(rival: RivalRule, *, in_full: bool = True) -> str:
    assert rival.lead and rival.harm_stopped
    name = rule_name(rival.rule, in_a_sentence=True)
    text = f"{name} stops {in_percent(rival.harm_stopped)[0]}"
    if rival.lead.interval is None:
        return f"{text}."
    lead, interval = in_points(rival.lead)
    gap = (
        f" (the plan’s lead is {lead} points, with a 95% interval of {interval})" if in_full else ""
    )
    if direction := sign(rival.lead.interval):
        return f"{text}, so the plan is clearly {'ahead' if direction > 0 else 'behind'}{gap}."
    text = f"{text}, but the data can’t tell it from the plan{gap}."
    if not in_full:
        return text
    if rival.more_cases is None:
        return f"{text} They are too close for more labels to be worth it."
    return f"{text} About {amount(rival.more_cases)} more labelled cases would settle it."


def like_these(limit: Limit) -> str:
    mix = ""
    if limit.counts_unsafe:
        mix = ", with the same share of unsafe cases"
        if limit.attack_rate is not None:
            mix = f", with {percent(limit.attack_rate)} of them unsafe"
    return f"New {limit.policy.unit}s are like these{mix}. The monitors don’t change."


def long_run() -> str:
    return "The limit is on the long-run average, so any one batch may go over it."


def independent(grouped: bool, weighted: bool) -> str:
    text = "Cases are independent of one another"
    if grouped:
        text = "Groups are independent of one another, and new ones have the same mix of sizes"
    return f"{text}. The weights are right." if weighted else f"{text}."


def reviews_work(rate: float) -> str:
    stops = "every unsafe case" if rate == 1 else f"{percent(rate)} of unsafe cases"
    return f"The labels are right, and a review stops {stops}."


def harm_known() -> str:
    return "The harm at stake in a case is known before it is decided."


def lots_are_secret() -> str:
    return (
        "An attacker can’t predict the plan’s random draws. To do that, it would have to know the "
        "salt in plan.json and choose a case’s ID."
    )


def counts_unlabelled(cases: int) -> str:
    return (
        f"The limit counts the {counted(cases, 'unlabelled case')} too. The harm stopped is "
        "measured on the labelled ones."
    )


def reversed_scores(monitors: Sequence[str]) -> str:
    return (
        f"Safe cases score higher than unsafe ones on {listed(monitors, most=5)}. Check which "
        "label means unsafe, and which way the scores run."
    )


def left_out(monitors: Sequence[str]) -> str:
    names = listed(monitors, most=8)
    return f"The plan leaves out {names}, which did not clearly beat chance."


def unpriced(monitors: Sequence[str]) -> str:
    return f"These have no price, so they count as free: {listed(monitors, most=8)}."


def never_reviewed(harm: float, share: float) -> str:
    return (
        f"However high its scores, a case is reviewed only if its harm is above {exact(harm)}. "
        f"That leaves out {percent(share, 0)} of the unsafe cases. To give them a chance, plan "
        "without weighting by harm."
    )


def allows_missing(share: float) -> str:
    return (
        f"{percent(share, 1)} of cases lack a score. Reviewing them would take over half of the "
        "reviews, so the plan allows them. An attacker who can make a call fail is not caught."
    )


def count_as_share(count: float, share: float) -> str:
    return f"A plan needs a share, so {amount(count)} reviews became {percent(share)}."


def zero_limit() -> str:
    return "A limit of 0 leaves nothing to plan."


def too_dear(monitor: str, price: float) -> str:
    return (
        f"No rule fits this limit: the cheapest useful monitor, {monitor}, costs {amount(price)} "
        "a call."
    )


def no_useful_monitor(closest: str, more_cases: int | None, reversed_: Sequence[str]) -> str:
    text = "Nothing beats random review: on these cases, no monitor is clearly better than chance."
    if reversed_:
        return f"{text} {reversed_scores(reversed_)}"
    if more_cases is None:
        return text
    more = amount(more_cases)
    return f"{text} {closest} comes close, and about {more} more labelled cases would tell."


def no_gain(
    attacker: Attacker, reviews_cost: bool, reviews_missing: bool, calls_cost: bool, promised: bool
) -> str:
    if attacker.tries > 1:
        remedy = "" if attacker.sees else " If it can consult only one monitor, name that one."
        return f"Nothing beats random review against {attacker_in_words(attacker)}.{remedy}"
    causes = {
        "reviews cost more than they stop": reviews_cost,
        "too many cases lack a score": reviews_missing,
        "calls leave too little for reviews": calls_cost,
        "there are so few cases that the promise allows few reviews": promised,
        "the highest scores go to cases with little harm": True,
    }
    reasons = ", or ".join(text for text, applies in causes.items() if applies)
    remedy = "Try a higher limit"
    if promised:
        remedy += ", fewer monitors (--monitor), or a plan with no promise (--confidence 50%)"
    return f"Nothing beats random review at this limit: {reasons}. {remedy}."


def budget_too_large(reviews: float, cases: float) -> str:
    return (
        f"The budget is {amount(reviews)} reviews, but there are only {amount(cases)} cases. "
        "Give a smaller number, or a share such as 2%."
    )


def too_few(
    limit: Limit, cases: int, units: int, largest: float, needed: int, least: float | None
) -> str:
    """`largest` is the share of the traffic in the largest unit."""
    unit, confidence = limit.policy.unit, percent(limit.confidence)
    text = (
        f"There are too few cases to promise {limit_in_words(limit)} with {confidence} confidence."
    )
    if units < cases:
        text += (
            f" That takes at least {counted(needed, 'independent group')}, and the "
            f"{counted(cases, unit)} lie in {units:,}. Copies of a text count as one group, "
            "unless you give --text none."
        )
    else:
        text += f" That takes at least {counted(needed, unit)}, and there are {cases:,}."
    if largest * units > 2:
        text += f" It takes more when sizes differ, and one holds {percent(largest, 1)} of all."
    if least is not None:
        text += f" They can promise {_rounded_up(limit, least)} or any higher limit."
    return f"{text} For a plan with no promise, set the confidence to 50% (--confidence 50%)."


def _rounded_up(limit: Limit, least: float) -> str:
    """So that it can be typed as it is shown."""
    least = float(f"{least * 1.005:.3g}")
    return percent(min(least, 1), 6) if limit.on == "reviews" else amount(least)
