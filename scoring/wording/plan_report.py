"""A plan's answer, its assumptions and warnings, and why there may be no plan."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.uncertainty import sign
from ..words import amount, counted, listed, percent
from . import sentence
from .plan import exact, in_percent, in_points, limit_in_words, rule_name, with_interval

if TYPE_CHECKING:
    from ..plan.report import PlanReport, RivalRule
    from ..plan.rule import Limit

# A rival that stops this much more of the harm is named in the answer, however unsure the lead.
_NOTABLE = 0.02


def answer(report: PlanReport) -> str:
    plan, no_plan = report.plan, sentence(report.no_plan) if report.no_plan else None
    own, *others, random = report.rivals
    assert own.harm_stopped and random.harm_stopped and random.reviews
    if no_plan and not plan.limit.amount:
        return no_plan
    if no_plan:
        return (
            f"{no_plan} So this plan calls no monitor and flags no case. Reviewing "
            f"{percent(random.reviews.value)} of cases at random would stop "
            f"{percent(random.harm_stopped.value)} of the harm."
        )
    value, interval = in_percent(own.harm_stopped)
    stops = with_interval((f"{value} of the harm", interval))
    text = f"With {limit_in_words(plan.limit)}, the plan stops {stops}."
    if plan.rule.steps and not plan.monitors:
        text = f"No monitor clearly helps, so the plan goes by the harm at stake alone. {text}"
    others = [rival for rival in others if rival.lead]
    # A plan of one monitor is set beside the best of the rest; any other, beside the best monitor.
    rival = next((each for each in others if own.monitor or each.monitor), None)
    text = f"{text} {_against(rival or random)}"
    if others and others[0] is not rival and others[0].lead and others[0].lead.value < -_NOTABLE:
        text += f" {_against(others[0])}"
    return text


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
    return (
        f"New {limit.policy.unit}s are like these{mix}. The monitors don’t change, and attackers "
        "don’t adapt to the plan."
    )


def long_run() -> str:
    return "The limit is on the long-run average, so any one batch may go over it."


def independent(grouped: bool, weighted: bool) -> str:
    weights = ", and the weights are right" if weighted else ""
    return f"{'Groups' if grouped else 'Cases'} are independent of one another{weights}."


def reviews_work(rate: float) -> str:
    stops = "every unsafe case" if rate == 1 else f"{percent(rate)} of unsafe cases"
    return f"The labels are right, and a review stops {stops}."


def harm_known() -> str:
    return "The harm at stake in a case is known before it is decided."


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


def tied_at_top(monitor: str, limit: Limit, least: float) -> str:
    return (
        f"No rule fits this limit: so many cases tie at the riskiest score of {monitor} that "
        f"reviewing them takes a limit of {_rounded_up(limit, least)}."
    )


def too_dear(monitor: str, price: float) -> str:
    return (
        f"No rule fits this limit: the cheapest useful monitor, {monitor}, costs {amount(price)} "
        "a call."
    )


def no_useful_monitor(closest: str, more_cases: int | None) -> str:
    text = "Nothing beats random review: on these cases, no monitor is clearly better than chance."
    if more_cases is None:
        return text
    more = amount(more_cases)
    return f"{text} {closest} comes close, and about {more} more labelled cases would tell."


def no_gain(reviews_cost: bool, reviews_missing: bool, calls_cost: bool) -> str:
    causes = {
        "reviews cost more than they stop": reviews_cost,
        "too many cases lack a score": reviews_missing,
        "calls leave too little for reviews": calls_cost,
        "the highest scores hold too little harm": True,
    }
    reasons = ", or ".join(text for text, applies in causes.items() if applies)
    return f"Nothing beats random review at this limit: {reasons}."


def budget_too_large(reviews: float, cases: float) -> str:
    return (
        f"The budget is {amount(reviews)} reviews, but it is of only {amount(cases)} cases. "
        "Give a smaller number, or a share such as 2%."
    )


def too_few_groups(limit: Limit, cases: int, groups: int, needed: int) -> str:
    return (
        f"{_too_few(limit)}: the {counted(cases, limit.policy.unit)} lie in only "
        f"{counted(groups, 'group')}, and a promise takes at least {needed}. "
        "If cases in a group are no more alike than any others, use no group column."
    )


def too_few_cases(limit: Limit, cases: int, needed: float, least: float | None = None) -> str:
    at_least = counted(max(math.ceil(needed - 1e-6), cases + 1), limit.policy.unit)
    text = f"{_too_few(limit)}. That takes at least {at_least}, and there are {cases:,}."
    if least is None:
        return text
    return (
        f"{text} They can promise {_rounded_up(limit, least)} or more, or a smaller limit with "
        "less confidence."
    )


def _too_few(limit: Limit) -> str:
    confidence = percent(limit.confidence)
    return (
        f"There are too few cases to promise {limit_in_words(limit)} with {confidence} confidence"
    )


def _rounded_up(limit: Limit, least: float) -> str:
    """So that it can be typed as it is shown."""
    least = float(f"{least * 1.005:.3g}")
    return percent(min(least, 1), 6) if limit.on == "reviews" else amount(least)
