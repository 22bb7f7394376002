"""What applying or checking a plan on new cases found."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..words import amount, counted, listed, percent
from .plan import in_amounts, in_percent

if TYPE_CHECKING:
    from ..plan.decide import PlanEstimate
    from ..plan.drift import Change
    from ..plan.rule import Limit

HOW_CHECKED = (
    "The ranges are 98% confidence intervals. A test fails only when the new cases are clearly "
    "worse than the plan allows, so a small batch may pass for lack of evidence."
)


def load(rate: float | None = None, **facts: Any) -> str:
    opening = "The plan" if rate is None else f"If {percent(rate)} of cases were attacks, the plan"
    return f"{opening} {_takes(**facts)}"


def as_they_are(attacks: PlanEstimate, holds: bool, **facts: Any) -> str:
    text = f"Of these cases, {in_percent(attacks)[0]} are attacks, and the plan {_takes(**facts)}"
    if holds:
        return text
    return f"{text} If they are a test set rich in attacks, give the real rate (--attack-rate)."


def stops(found: PlanEstimate, expected: PlanEstimate, unsafe: int, holds: bool) -> str:
    value, interval = in_percent(found)
    verdict = "in line with" if holds else "clearly less than"
    if found.interval and found.interval[0] > expected.value:
        verdict = "more than"
    return (
        f"It stops {value} ({interval}) of the harm in {counted(unsafe, 'unsafe case')}, which is "
        f"{verdict} the {in_percent(expected)[0]} expected."
    )


def changed(change: Change) -> str:
    digits = 0 if abs(change.now - change.then) >= 0.1 else 1
    name, now, then = change.monitor, percent(change.now, digits), percent(change.then, digits)
    if change.kind == "missing":
        return f"{name} has no score for {now} of cases, against {then} when the plan was made."
    if change.kind == "stuck":
        return (
            f"{name} looks stuck: it gives {now} of cases the score {change.value:.4g}. "
            f"When the plan was made, no one score was given to more than {then}."
        )
    if change.kind == "rescaled":
        return (
            "{} is on another scale: it runs from {:.3g} to {:.3g}, against {:.3g} to "
            "{:.3g} when the plan was made.".format(name, *change.range_now, *change.range_then)
        )
    return (
        f"The scores of {name} have shifted: {now} are below {change.value:.3g}, against {then} "
        "when the plan was made."
    )


def more_missing(now: PlanEstimate, then: PlanEstimate, action: str) -> str:
    return (
        f"{in_percent(now)[0]} of cases lack a score or harm that the plan needs, against "
        f"{in_percent(then)[0]} when it was made. It {action}s them."
    )


def reviews_fell(now: PlanEstimate, then: PlanEstimate, monitors: Sequence[str]) -> str:
    return (
        f"Reviews fell to {in_percent(now)[0]} of cases, from {in_percent(then)[0]}. Check that "
        f"the scale of {listed(monitors) or 'harm'} has not changed."
    )


def limit_raised(limit: Limit, rate: float | None) -> str:
    room = (
        "as many attacks as the plan was made with" if rate is None else f"{percent(rate)} attacks"
    )
    return (
        f"The limit of {_shown(limit, limit.amount)} counts only honest cases, but these cases "
        f"have no labels. So the test allows extra reviews for {room}. If they are all honest, "
        "they break the limit. Say how many may be attacks (--attack-rate), or add labels."
    )


def edited() -> str:
    return "The plan was edited after it was made, so nothing promises that it keeps to its limit."


def unusable_labels(reason: str) -> str:
    return f"The labels could not be used. {reason}"


def partly_labelled() -> str:
    return "Only some cases have a label, so the labels were not used."


def left_out(cases: int) -> str:
    return f"The tests leave out {counted(cases, 'case')} that can’t be judged."


def none_honest() -> str:
    return "No case is honest, so the limit was not tested."


def no_harms() -> str:
    return "These cases have no harms, so the harm stopped was not tested."


def decided(cases: int, reviews: int, spend: float, priced: bool) -> str:
    text = f"review {reviews:,} of {counted(cases, 'case')} ({percent(reviews / cases)})"
    return f"{text}, at a mean spend of {amount(spend / cases)}." if priced else f"{text}."


def sampled(cases: int) -> str:
    return f"That is from a random {counted(cases, 'case')}. `observerbench check` tests them all."


def _takes(
    limit: Limit, found: PlanEstimate, allowed: float, cases: int, unit: str = "case"
) -> str:
    assert found.interval
    low, high = found.interval
    value, interval = (in_percent if limit.on == "reviews" else in_amounts)(found)
    value += f" ({interval})"
    did = f"reviews {value} of" if limit.on == "reviews" else f"spends a mean of {value} on"
    verdict = (
        "within" if high <= allowed else "not clearly over" if low <= allowed else "clearly over"
    )
    return (
        f"{did} {counted(cases, unit)}, which is {verdict} the limit of {_shown(limit, allowed)}."
    )


def _shown(limit: Limit, value: float) -> str:
    return percent(value, 1) if limit.on == "reviews" else amount(value)
