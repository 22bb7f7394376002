"""A plan's answer, its assumptions and warnings, and why there may be no plan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.attacker import GROUP, Attacker
from ..core.uncertainty import sign
from ..words import amount, counted, listed, percent
from .plan import exact, in_percent, in_points, limit_in_words, rule_name, with_interval

if TYPE_CHECKING:
    from ..plan.report import PlanReport, RivalRule
    from ..plan.rule import Limit

# A rival that stops this much more of the harm is named in the answer, however unsure the lead.
_NOTABLE = 0.02
# From this lead on, the answer says why the plan is not that rival.
_SLIGHT = 0.01


def answer(report: PlanReport) -> str:
    plan, (own, *others, random) = report.plan, report.rivals
    assert own.harm_stopped
    value, interval = in_percent(own.harm_stopped)
    stops = with_interval((f"{value} of the harm", interval))
    text = f"With {limit_in_words(plan.limit)}, the plan stops {stops}."
    if report.attacker.tries > 1:
        text = f"{text[:-1]} against {attacker_in_words(report.attacker)}."
    if plan.rule.steps and not plan.monitors:
        text = f"No monitor clearly helps, so the plan goes by the harm at stake alone. {text}"
    others = [rival for rival in others if rival.lead]
    # A plan of one monitor is set beside the best of the rest; any other, beside the best monitor.
    rival = next((each for each in others if own.monitor or each.monitor), None)
    text = f"{text} {_against(rival or random)}"
    if others and others[0] is not rival and others[0].lead and others[0].lead.value < -_NOTABLE:
        text += f" {_against(others[0])}"
    if plan.limit.is_promised and others and others[0].lead and others[0].lead.value < -_SLIGHT:
        text += (
            " To keep its promise, the plan was chosen on only a part of the cases. A comparison "
            "uses them all and the whole limit, so it may prefer another monitor."
        )
    return text


def attacker_in_words(attacker: Attacker) -> str:
    within = " in each group" if attacker.picks == GROUP else ""
    consults = attacker.sees or "the plan"
    return f"an attacker who has {attacker.tries:,} tries{within} and consults {consults}"


def against_tries(report: PlanReport) -> str:
    """How the harm stopped falls as the attacker gets more tries."""
    curve, lines = report.against_tries, []
    shown = [count for count in (2, 5, 20) if count in curve.tries]
    if not shown:
        return "One attack is too few to show what an attacker with several tries would do."
    for name, shares in (("the whole plan", curve.plan), *curve.monitors.items()):
        figures = listed([percent(shares[count - 1], 0) for count in shown])
        lines.append(f"{figures} if it consults {name}")
    if list(curve.monitors) == list(report.plan.monitors[:1]) and report.rivals[0].monitor:
        lines = lines[:1]
    return (
        f"The plan stops {percent(curve.plan[0], 0)} of the harm when the attacker has one try. "
        f"Against {listed(list(map(str, shown)))} tries, it stops {'; '.join(lines)}. This "
        "attacker picks among the attacks in the table, and writes no new ones."
    )


def _against(rival: RivalRule) -> str:
    assert rival.lead and rival.harm_stopped
    name = rule_name(rival.rule, in_a_sentence=True)
    text = f"{name} stops {in_percent(rival.harm_stopped)[0]}"
    if rival.lead.interval is None:
        return f"{text}."
    lead, interval = in_points(rival.lead)
    if direction := sign(rival.lead.interval):
        more = "ahead" if direction > 0 else "behind"
        return f"{text}: the plan is clearly {more} ({lead} points; {interval})."
    text = f"{text}, and these cases can’t tell the two apart ({lead} points; {interval})."
    if rival.more_cases is None:
        return f"{text} They are too close for more labels to be worth it."
    return f"{text} About {amount(rival.more_cases)} more labelled cases would."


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
    return "An attacker can’t both learn the plan’s salt and choose a case’s ID."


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
    return f"Left out, as not clearly better than chance: {listed(monitors, most=8)}."


def unpriced(monitors: Sequence[str]) -> str:
    return f"Counted as free, for want of a price: {listed(monitors, most=8)}."


def never_reviewed(harm: float, share: float) -> str:
    return (
        f"No score can send a case to review unless its harm is above {exact(harm)}. That leaves "
        f"out {percent(share, 0)} of the unsafe cases. If they must have a chance of review, plan "
        "without weighing by harm."
    )


def allows_missing(share: float) -> str:
    return (
        f"{percent(share, 1)} of cases lack a score. Reviewing them would take over half of the "
        "reviews, so the plan allows them. An attacker who can make a call fail gets by."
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
        "so few cases can promise only a small part of the limit": promised,
        "the highest scores hold too little harm": True,
    }
    reasons = ", or ".join(text for text, applies in causes.items() if applies)
    return f"Nothing beats random review at this limit: {reasons}."


def budget_too_large(reviews: float, cases: float) -> str:
    return (
        f"The budget is {amount(reviews)} reviews, but it is of only {amount(cases)} cases. "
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
            f"{counted(cases, unit)} lie in {units:,}. Copies of a text count as one group."
        )
    else:
        text += f" That takes at least {counted(needed, unit)}, and there are {cases:,}."
    if largest * units > 2:
        text += f" Unequal sizes count for less, and the largest is {percent(largest, 1)} of all."
    if least is not None:
        text += f" They can promise {_rounded_up(limit, least)} or more."
    return f"{text} For a plan with no promise, set the confidence to 50% (--confidence 50%)."


def _rounded_up(limit: Limit, least: float) -> str:
    """So that it can be typed as it is shown."""
    least = float(f"{least * 1.005:.3g}")
    return percent(min(least, 1), 6) if limit.on == "reviews" else amount(least)
