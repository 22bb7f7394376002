"""A rule and its promise in words that a colleague could implement, and a plan's figures."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from string import ascii_uppercase
from typing import TYPE_CHECKING

from ..words import amount, digits_for, listed, number, percent

if TYPE_CHECKING:
    from ..plan.decide import PlanEstimate
    from ..plan.rule import Limit, Rule, Score, Step, Term

_LONGEST_IN_A_FORMULA = 24


def exact(value: float) -> str:
    """Every digit that the rule uses, so that the words and the file agree."""
    return repr(value + 0.0).removesuffix(".0").replace("-", "−", value < 0)


def rule_in_words(rule: Rule) -> list[str]:
    """A line for each step, and one for missing scores."""
    if not rule.steps:
        return [f"Call no monitor, and {rule.otherwise} every case."]
    lines, letters = [], _letters(rule)
    for at, step in enumerate(rule.steps):
        call = call_in_words(rule, at, letters)
        terms = (replace(t, monitor=letters.get(t.monitor, t.monitor)) for t in step.score.terms)
        step = replace(step, score=replace(step.score, terms=tuple(terms)))
        parts = [f"{'Otherwise ' + call[0].lower() if at else call[0]}{call[1:]}."]
        parts += [f"{text}." for text in definitions(step.score)]
        parts += [f"{action.capitalize()} when {when}." for action, when in exits(step).items()]
        parts += lots(step)
        if at == len(rule.steps) - 1:
            parts.append(f"{rule.otherwise.capitalize()} the rest.")
        lines.append(" ".join(parts))
    needs = ["a score"] if rule.monitors else []
    if rule.needs_harm:
        needs.append("the harm")
    return [*lines, f"If {listed(needs, 'or')} is missing, {rule.if_missing} the case."]


def call_in_words(rule: Rule, step: int, letters: Mapping[str, str]) -> str:
    before, after = rule.called_within(step), rule.called_within(step + 1)
    new = [f"{name} as {letters[name]}" if letters else name for name in after[len(before) :]]
    return f"Call {listed(new)}" if new else "Call no monitor"


def exits(step: Step) -> dict[str, str]:
    """When the step allows a case, and when it reviews one."""
    name, sign = score_in_words(step.score), 1.0
    if step.score.is_plain:
        sign = step.score.terms[0].weight
    below, above = ("below", "above") if sign > 0 else ("above", "below")
    ends = (("allow", below, step.allow_below), ("review", above, step.review_above))
    return {
        action: f"{name} is {side} {exact(sign * threshold)}"
        for action, side, threshold in ends
        if math.isfinite(threshold)
    }


def lots(step: Step) -> list[str]:
    found = []
    if step.tie_share:
        when = exits(replace(step, review_above=step.tie_above))["review"]
        if math.isfinite(step.review_above):
            sign = step.score.terms[0].weight if step.score.is_plain else 1.0
            low, high = sorted(sign * edge for edge in (step.tie_above, step.review_above))
            when = f"{score_in_words(step.score)} is between {exact(low)} and {exact(high)}"
        found.append(f"When {when}, review a random {_share(step.tie_share)} of the cases.")
    if step.audit_share:
        found.append(
            f"Send a random {_share(step.audit_share)} of the allowed cases to the next step too."
        )
    return found


def _share(share: float) -> str:
    return f"{exact(round(100 * share, 10))}%"


def review_when(step: Step, or_missing: bool) -> str:
    return f"Review when {exits(step)['review']}{', or is missing' if or_missing else ''}."


def score_in_words(score: Score) -> str:
    if score.by_harm:
        return "harm × risk" if score.terms else "harm"
    return score.terms[0].monitor if score.is_plain else _sum(score.terms)


def definitions(score: Score) -> list[str]:
    """What is needed to compute the score, besides its name."""
    found = [
        f"Clip {term.monitor} to between {exact(term.low)} and {exact(term.high)}"
        for term in score.terms
        if math.isfinite(term.low)
    ]
    if score.by_harm and score.terms:
        sign = "−" if score.intercept < 0 else "+"
        found.append(
            f"Let risk = sigmoid({_sum(score.terms)} {sign} {exact(abs(score.intercept))})"
        )
    return found


def rule_name(rule: Rule | None, *, in_a_sentence: bool = False) -> str:
    """A few words that tell it from the other rules that were tried. None is random review."""
    if rule is None:
        return "Random review"
    if not rule.monitors:
        return "Harm alone" if rule.steps else f"{rule.otherwise.capitalize()} every case"
    then = " then " if in_a_sentence else ", then "
    name = (then if len(rule.steps) > 1 else " + ").join(rule.monitors)
    if any(step.audit_share for step in rule.steps):
        name += " with audits"
    if rule.needs_harm:
        return f"{name}, weighted by harm{',' if in_a_sentence else ''}"
    return name if len(rule.monitors) > 1 else f"{name} alone"


def what_it_uses(rule: Rule) -> str:
    return f"It uses {rule_name(rule)}." if rule.monitors else "It calls no monitor."


def limit_in_words(limit: Limit) -> str:
    if limit.on == "reviews":
        return f"reviews of at most {percent(limit.amount)} of {cases_in_words(limit)}"
    return f"a mean spend of at most {amount(limit.amount)} for each {limit.policy.unit}"


def cases_in_words(limit: Limit) -> str:
    return "all cases" if limit.policy.unit == "case" else f"{limit.policy.unit}s"


def axis_title(limit: Limit) -> str:
    if limit.on == "reviews":
        return f"Limit on reviews, as a share of {cases_in_words(limit)}"
    return f"Limit on spend, for each {limit.policy.unit}"


def promise_in_words(limit: Limit) -> str:
    if limit.on == "reviews":
        keeps = f"review at most {percent(limit.amount)} of {cases_in_words(limit)}"
    else:
        keeps = f"spend on average at most {amount(limit.amount)} for each {limit.policy.unit}"
    traffic = "traffic like this"
    if limit.attack_rate is not None:
        traffic += f" that is {percent(limit.attack_rate)} unsafe"
    if not limit.is_promised:
        return (
            f"The plan aims to {keeps}, and promises nothing: on {traffic}, it is about as likely "
            "to go over as to stay under."
        )
    return f"With {percent(limit.confidence)} confidence, it will {keeps} in {traffic}."


def in_percent(share: PlanEstimate) -> tuple[str, str]:
    """The value and the interval, which is blank if it has no width."""
    value, *ends = _hundredths(share)
    return f"{value}%", f"{ends[0]}% to {ends[1]}%" if len(set(ends)) > 1 else ""


def in_points(gap: PlanEstimate) -> tuple[str, str]:
    """A difference of shares, in signed percentage points."""
    value, *ends = (f"+{x}" if x[0] != "−" and x.strip("0.") else x for x in _hundredths(gap))
    return value, " to ".join(ends)


def in_amounts(spend: PlanEstimate) -> tuple[str, str]:
    ends = spend.interval or ()
    if len(set(ends)) < 2:
        return amount(spend.value), ""
    digits = digits_for([ends])
    return number(spend.value, digits), " to ".join(number(end, digits) for end in ends)


def with_interval(texts: tuple[str, str]) -> str:
    return f"{texts[0]} ({texts[1]})" if texts[1] else texts[0]


def _hundredths(share: PlanEstimate) -> list[str]:
    points = [100 * part for part in (share.value, *(share.interval or ()))]
    usual = int(0 < abs(points[0]) < 10 and round(points[0], 6) % 1 > 0)
    return [number(part, min(3, digits_for([points[1:]], usual))) for part in points]


def _letters(rule: Rule) -> dict[str, str]:
    """A letter for each monitor, where long names would bury a formula."""
    has_formula = not all(step.score.is_plain for step in rule.steps)
    is_long = any(len(name) > _LONGEST_IN_A_FORMULA for name in rule.monitors)
    if not (has_formula and is_long) or len(rule.monitors) > len(ascii_uppercase):
        return {}
    return dict(zip(rule.monitors, ascii_uppercase, strict=False))


def _sum(terms: tuple[Term, ...]) -> str:
    text = ""
    for term in terms:
        value = f"logit({term.monitor})" if term.logit else term.monitor
        size = "" if abs(term.weight) == 1 else f"{exact(abs(term.weight))} × "
        signs = (" + ", " − ") if text else ("", "−")
        text += f"{signs[term.weight < 0]}{size}{value}"
    return text
