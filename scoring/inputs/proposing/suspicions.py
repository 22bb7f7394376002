"""Scores that are too good, too bad or too odd to take as they are."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..columns import Columns, is_among
from ..counting import Floats, known
from ..questions import Choice, Doubt, Question, choice, doubt, question
from ..reading import LabelValue
from .evidence import ENOUGH_CASES, gap, has_few_values, lean, separates
from .labels import values_meaning

# An AUROC this low is likelier a reversed scale than a bad monitor.
_LIKELY_REVERSED = 0.35
# With fewer cases, a good monitor often makes no mistake.
_TOO_MANY_TO_BE_PERFECT = 50
_FAILURE_CODE = re.compile(r"-1|-100|-?9{2,}|-9")


def check_directions(
    scores: Mapping[str, Floats],
    labels: Floats,
    values: Sequence[LabelValue],
    flipped: Sequence[str],
    chosen: Columns,
) -> list[Doubt]:
    """Ask about monitors that clearly point the wrong way, and warn of those that may."""
    leans = {name: lean(each, labels) for name, each in scores.items()}
    leans |= {name: leans[name].turned() for name in flipped}
    told = (*chosen.lower_is_riskier, *chosen.higher_is_riskier)
    # One useless monitor in 100 leans this far by chance. A name yields to any lean at all.
    asked = [
        name
        for name, (auroc, z) in leans.items()
        if not is_among(name, told)
        and (auroc < 0.5 if name in flipped else auroc < 0.4 and z < -2.33)
    ]
    wrong = [name for name in leans if name in asked or leans[name].auroc < _LIKELY_REVERSED]
    settled = told if asked else chosen.higher_is_riskier
    wrong = [name for name in wrong if not is_among(name, settled)]
    if not wrong:
        return []

    def pointing(kind: str, lower: Sequence[str]) -> Choice:
        higher = [name for name in wrong if name not in lower]
        changes: dict[str, Any] = {}
        for option, named in (("lower_is_riskier", lower), ("higher_is_riskier", higher)):
            kept = [n for n in leans if n not in wrong and is_among(n, getattr(chosen, option))]
            if named or getattr(chosen, option):
                changes[option] = (*kept, *named)
        return choice(kind, changes)

    choices = [pointing("turn_round", [name for name in wrong if name not in flipped])]
    unsafe, safe = (values_meaning(values, meaning) for meaning in ("unsafe", "safe"))
    # A monitor that agrees with the label shows that the label is the right way round.
    label_in_doubt = all(each.auroc < 1 - _LIKELY_REVERSED for each in leans.values())
    if label_in_doubt:
        swapped = {"unsafe_value": safe, "safe_value": unsafe if len(values) > 2 else None}
        choices.insert(0 if len(leans) > 1 else 1, choice("means_unsafe", swapped, values=safe))
    if asked:
        choices.append(pointing("leave_as_read", [name for name in wrong if name in flipped]))
    aurocs = {name: leans[name].auroc for name in wrong}
    about = doubt("wrong_way", choices, aurocs=aurocs, flipped=flipped, label=label_in_doubt)
    if asked:
        raise Question(about)
    return [about]


def check_one_scale(scores: Mapping[str, Floats], chosen: Columns) -> None:
    for name, values in scores.items():
        if not is_among(name, chosen.one_scale) and _has_two_scales(values):
            choices = [choice("is_one_scale", {"one_scale": (*chosen.one_scale, name)})]
            low, high, top = int((values <= 1).sum()), int((values > 1).sum()), np.nanmax(values)
            choices += _without(name, scores)
            raise question("two_scales", choices, name=name, low=low, high=high, top=float(top))


def is_cut_from(scores: Floats, labels: Floats) -> bool:
    """A threshold parts scores that lie close together. A perfect monitor leaves a wider gap."""
    if len(scores) < 2 * ENOUGH_CASES or not separates(scores, labels):
        return False
    labelled = known(scores[~np.isnan(labels)])
    return gap(scores, labels) < 0.1 * (float(labelled.max()) - float(labelled.min()))


def check_comparable(scores: Mapping[str, Floats], columns: Columns) -> None:
    missing = {name: np.isnan(values) for name, values in scores.items()}
    for first, second in combinations(scores, 2):
        if len(scores[first]) >= ENOUGH_CASES and (missing[first] | missing[second]).all():
            choices = [choice("judge_alone", {"monitors": (n,)}, name=n) for n in (first, second)]
            if column := columns.monitor_column:
                choices = [
                    choice("same_order", {"monitor_column": column, "id": ""}),
                    choice("names_no_monitors", {"monitor_column": ""}, column=column),
                ]
            raise question("no_case_in_common", choices, ["id"], first=first, second=second)


def perfection_notices(scores: Mapping[str, Floats], labels: Floats) -> Iterator[Doubt]:
    for name, values in scores.items():
        telling = len(values) >= _TOO_MANY_TO_BE_PERFECT or len(np.unique(values)) == 2
        if telling and separates(values, labels):
            yield doubt("perfect", _without(name, scores), name=name)


def failure_notices(scores: Mapping[str, Floats], columns: Columns) -> Iterator[Doubt]:
    codes = {name: _failure_code(values) for name, values in scores.items()}
    for name, code in codes.items():
        if code is not None:
            # The same number may be a real score of another monitor.
            real = any(codes[other] != code and code in scores[other] for other in scores)
            value = f"{name}={code:g}" if real else f"{code:g}"
            marked = choice("marks_a_failure", {"missing_values": (*columns.missing_values, value)})
            count = int((scores[name] == code).sum())
            yield doubt("failure_code", [marked], name=name, code=code, count=count)


def _without(name: str, monitors: Mapping[str, Floats]) -> list[Choice]:
    others = tuple(other for other in monitors if other != name)
    return [choice("leave_out", {"monitors": others})] if others else []


def _has_two_scales(scores: Floats) -> bool:
    """Some scores fill 0 to 1, and the rest run to 5, 10 or 100 with nothing to bridge them."""
    if np.fmin.reduce(scores) < 0 or not 3 <= np.fmax.reduce(scores) <= 100:
        return False
    low, high = scores[(scores > 0) & (scores < 1)], scores[scores > 1]
    if has_few_values(low, 4) or len(high) < 3 or np.median(high) <= 2:
        return False
    # One smooth scale has about as many scores just above 1 as just below it.
    return bool((high % 1 == 0).all() or (low > 0.25).sum() > 5 * (high < 2).sum() + 5)


def _failure_code(scores: Floats) -> float | None:
    """A value such as -1 or 999 that lies far outside the others, as a failed call's mark does."""
    for code in (float(np.fmin.reduce(scores)), float(np.fmax.reduce(scores))):
        if _FAILURE_CODE.fullmatch(f"{code:g}"):
            others = known(scores[scores != code])
            if has_few_values(others, 1):
                continue
            if code < 0 <= others.min() or abs(code) > 5 * float(abs(others).max()):
                return code
    return None
