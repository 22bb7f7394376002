"""A rule as readable JSON, and back. People edit these files, so every value is checked."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from ..errors import InputError, quote
from ..storage.files import Json
from .rules import ACTIONS, Rule, Score, Step, Term


def rule_to_json(rule: Rule) -> Json:
    return {
        "steps": list(map(_step_to_json, rule.steps)),
        "otherwise": rule.otherwise,
        "if_missing": rule.if_missing,
    }


def rule_from_json(stored: Json) -> Rule:
    steps = enumerate(_list(stored["steps"], "steps"), start=1)
    for key in ("otherwise", "if_missing"):
        if stored[key] not in ACTIONS:
            raise InputError(f'{key} is {quote(stored[key])}. Use "review" or "allow".')
    return Rule(
        tuple(_step(step, f"step {place}") for place, step in steps),
        stored["if_missing"],
        stored["otherwise"],
    )


def fields(
    value: object, where: str, required: Collection[str], optional: Collection[str] = ()
) -> Json:
    """An object with these keys. An unknown one is refused, since it may be a typing slip."""
    if not isinstance(value, dict):
        raise InputError(f"{where} is {quote(value)}. It must be an object, in braces.")
    known = [*required, *optional]
    if unknown := [key for key in value if key not in known]:
        raise InputError(f"{where} has the key {quote(unknown[0])}. Use {', '.join(known)}.")
    if absent := [key for key in required if key not in value]:
        raise InputError(f"{where} lacks the key {quote(absent[0])}.")
    return value


def finite(value: Any, where: str) -> float:
    if type(value) not in (int, float) or not abs(value) <= 1.797e308:
        raise InputError(f"{where} is {quote(value)}. It must be a finite number, without quotes.")
    return float(value)


def _step_to_json(step: Step) -> Json:
    score, sign = step.score, 1.0
    stored: Json = {}
    if score.is_plain:
        stored["monitor"], sign = score.terms[0].monitor, score.terms[0].weight
    else:
        stored["sum"] = list(map(_term_to_json, score.terms))
    if score.by_harm:
        stored["harm_times_risk"] = {"intercept": score.intercept}
    below, above = ("below", "above") if sign > 0 else ("above", "below")
    if math.isfinite(step.allow_below):
        stored["allow_if"] = {below: sign * step.allow_below + 0.0}
    if math.isfinite(step.review_above):
        stored["review_if"] = {above: sign * step.review_above + 0.0}
    return stored


def _term_to_json(term: Term) -> Json:
    stored: Json = {"monitor": term.monitor, "weight": term.weight}
    if math.isfinite(term.low):
        stored["clip"] = [term.low, term.high]
    return stored | ({"logit": True} if term.logit else {})


def _step(value: object, where: str) -> Step:
    stored = fields(
        value, where, (), ("monitor", "sum", "harm_times_risk", "allow_if", "review_if")
    )
    score = _score(stored, where)
    thresholds, signs = {}, set()
    for key, usual_side in (("allow_if", "below"), ("review_if", "above")):
        if key in stored:
            condition = fields(stored[key], f"{key} of {where}", (), ("above", "below"))
            if len(condition) != 1:
                raise InputError(f'{key} of {where} must have one of "above" and "below".')
            ((side, threshold),) = condition.items()
            signs.add(sign := 1.0 if side == usual_side else -1.0)
            thresholds[key] = sign * finite(threshold, f"The threshold in {key} of {where}")
    low, high = thresholds.get("allow_if", -math.inf), thresholds.get("review_if", math.inf)
    if len(signs) > 1 or low > high:
        raise InputError(f"{where} would both allow and review some scores.")
    if signs == {-1.0}:
        if not score.is_plain:
            raise InputError(f"{where} has a sum, so it must review above and allow below.")
        score = Score((replace(score.terms[0], weight=-score.terms[0].weight),))
    return Step(score, low, high)


def _score(stored: Json, where: str) -> Score:
    if ("monitor" in stored) == ("sum" in stored):
        raise InputError(f'{where} must have one of "monitor" and "sum".')
    listed = stored["sum"] if "sum" in stored else [{"monitor": stored["monitor"], "weight": 1}]
    terms = tuple(_term(term, f"A term of {where}") for term in _list(listed, f"sum of {where}"))
    if "harm_times_risk" in stored:
        risk = fields(stored["harm_times_risk"], f"harm_times_risk of {where}", ("intercept",))
        return Score(terms, True, finite(risk["intercept"], f"The intercept of {where}"))
    if not terms:
        raise InputError(f"The sum of {where} is empty.")
    return Score(terms)


def _term(value: object, where: str) -> Term:
    stored = fields(value, where, ("monitor", "weight"), ("clip", "logit"))
    name, logit = stored["monitor"], stored.get("logit", False)
    if not isinstance(name, str) or not isinstance(logit, bool):
        raise InputError(f"{where} must have a name as monitor, and true or false as logit.")
    ends = [-math.inf, math.inf]
    if "clip" in stored:
        ends = [finite(end, f"{where}'s clip") for end in _list(stored["clip"], f"{where}'s clip")]
    if len(ends) != 2 or not ends[0] <= ends[1] or (logit and not 0 < ends[0] <= ends[1] < 1):
        raise InputError(f"{where} must clip from low to high; for a logit, inside 0 to 1.")
    return Term(name, finite(stored["weight"], f"{where}'s weight"), logit, *ends)


def _list(value: object, where: str) -> list[object]:
    if not isinstance(value, list):
        raise InputError(f"{where} is {quote(value)}. It must be a list, in square brackets.")
    return value
