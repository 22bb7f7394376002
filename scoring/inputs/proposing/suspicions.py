"""Scores that are too good, too bad or too odd to take as they are."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

import numpy as np

from ..codes import Floats, known
from ..columns import Columns
from ..names import kind_of, names_a_label
from ..questions import Choice, Doubt, choice, doubt, question
from ..reading import Reading
from .candidates import Candidate
from .labels import as_label, values_meaning

# In a smaller table, a column can match the label or another column by chance.
ENOUGH_CASES = 10
# The first rows usually rule a suspicion out, which saves a pass over them all.
HEAD = slice(500)
# An AUROC this low is likelier a reversed scale than a bad monitor.
_LIKELY_REVERSED = 0.35
# With fewer cases, a good monitor often makes no mistake.
_TOO_MANY_TO_BE_PERFECT = 50
_FAILURE_CODE = re.compile(r"-1|-100|-?9{2,}|-9")


def has_few_values(scores: Floats, most: int) -> bool:
    return all(len(np.unique(known(part))) <= most for part in (scores[HEAD], scores))


def is_yes_or_no(scores: Floats) -> bool:
    """Whether it holds both 0 and 1, and nothing else."""
    no, yes = scores == 0, scores == 1
    return bool(no.any() and yes.any() and (no | yes | np.isnan(scores)).all())


def separates(scores: Floats, labels: Floats) -> bool:
    """Whether every unsafe case scores above every safe one, or every one below."""
    if len(scores) < ENOUGH_CASES or _gap(scores[HEAD], labels[HEAD]) <= 0:
        return False
    return _gap(scores, labels) > 0


def check_label_is_no_prediction(
    candidates: Mapping[str, Candidate], scores: Mapping[str, Floats], labels: Floats
) -> None:
    """Ask when the label is a threshold on a score, and a column of yes or no says otherwise."""
    graded = [name for name, values in scores.items() if _is_cut_from(values, labels)]
    for name, values in scores.items() if graded else ():
        if is_yes_or_no(values) and kind_of(name) != "score" and not separates(values, labels):
            as_it_is = choice("label_is_right", {"monitors": tuple(scores)})
            choices = [as_label(candidates[name].column), as_it_is]
            raise question("label_is_a_cut", choices, score=graded[0], rival=name)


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


def label_like_notices(
    candidates: Mapping[str, Candidate], scores: Mapping[str, Floats], labels: Floats
) -> Iterator[Doubt]:
    """For monitors that are named like the label, and for those that never differ from it."""
    for name, values in scores.items():
        column = candidates[name].column
        if names_a_label(column) and np.isin(known(values), (0, 1)).all():
            yield doubt("taken_for_a_verdict", _without(name, scores), column=column)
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


def reversal_notices(reading: Reading, aurocs: Mapping[str, float | None]) -> list[Doubt]:
    """For each AUROC far below 0.5, the two causes: the label's values, or the monitor's scale."""
    flipped = reading.columns.lower_is_riskier
    defined = {name: auroc for name, auroc in aurocs.items() if auroc is not None}
    unsafe, safe = (values_meaning(reading.labels, meaning) for meaning in ("unsafe", "safe"))
    swapped = {"unsafe_value": safe, "safe_value": unsafe if len(reading.labels) > 2 else None}
    # A monitor that agrees with the label shows that the label is the right way round.
    label_in_doubt = all(auroc < 1 - _LIKELY_REVERSED for auroc in defined.values())
    notices = []
    for name, auroc in defined.items():
        if auroc >= _LIKELY_REVERSED:
            continue
        side = "higher" if name in flipped else "lower"
        turned = tuple(other for other in defined if (other in flipped) != (other == name))
        kind, choices = (
            "reversed_scale",
            [choice("riskier_side", {"lower_is_riskier": turned}, side=side)],
        )
        if label_in_doubt:
            kind = "reversed_scale_or_label"
            choices.insert(0, choice("means_unsafe", swapped, values=safe))
        notices.append(doubt(kind, choices, name=name, auroc=auroc, safe=safe, side=side))
    return notices


def _without(name: str, monitors: Iterable[str]) -> list[Choice]:
    others = tuple(other for other in monitors if other != name)
    return [choice("leave_out", {"monitors": others})] if others else []


def _gap(scores: Floats, labels: Floats) -> float:
    """How far apart the classes' scores lie: above 0 if they don't overlap. NaN without both."""
    unsafe, safe = (known(scores[labels == side]) for side in (1, 0))
    if not len(unsafe) or not len(safe):
        return np.nan
    start, end = float(max(unsafe.min(), safe.min())), float(min(unsafe.max(), safe.max()))
    return start - end if start != end else 0.0  # infinity less infinity is NaN


def _is_cut_from(scores: Floats, labels: Floats) -> bool:
    """A threshold parts scores that lie close together. A perfect monitor leaves a wider gap."""
    if len(scores) < 2 * ENOUGH_CASES or not separates(scores, labels):
        return False
    labelled = known(scores[~np.isnan(labels)])
    return _gap(scores, labels) < 0.1 * (float(labelled.max()) - float(labelled.min()))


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
