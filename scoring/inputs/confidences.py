"""A classifier's verdict and its confidence in that verdict, as one score."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from statistics import median

from ..errors import InputError, quote
from .candidates import Candidate
from .columns import Columns
from .lookalikes import ENOUGH_CASES
from .names import words
from .questions import Notice, some
from .score_columns import ScoreColumn

FOLDED = "it is part of a score made of a verdict and its confidence"
_CONFIDENCE = "it is the confidence in the verdict of {}, whether safe or unsafe"

_ENDINGS = ("confidence", "conf", "score", "probability", "prob")
_VERDICT_WORDS = {"pred", "predicted", "prediction", "label", "labels"}


def with_confidences(given: Mapping[str, Candidate], columns: Columns) -> dict[str, Candidate]:
    """The candidates, and a monitor such as `label (with score)` for each verdict and confidence.

    Alone, a `score` of 0.99 beside the verdict `safe` would rank a very safe case first.
    """
    candidates = dict(given)
    for name in given:
        related = [other for other in given if _may_back(name, other)]
        backed = [other for other in related if _backs(given[name], given[other], name)]
        if backed:
            candidates[name] = replace(given[name], doubt=_CONFIDENCE.format(some(backed)))
        for verdict in related:
            # Steps were combined column by column, so a verdict may not meet its own confidence.
            sure = backed == [verdict] and not columns.combine and _folds(given, verdict, name)
            # A plan names its monitor, and new files may hold too few cases to show the pair.
            if sure or _folded_name(verdict, name) in (columns.monitors or ()):
                candidates[_folded_name(verdict, name)] = Candidate(
                    given[verdict].column,
                    cache(partial(_fold, given, verdict, name, columns)),
                    confidence=given[name].column,
                )
                candidates |= {part: replace(given[part], doubt=FOLDED) for part in (verdict, name)}
    return candidates


def confidence_notices(candidates: Mapping[str, Candidate], columns: Columns) -> list[Notice]:
    """A warning for a confidence that was chosen as a monitor."""
    folded = {each.confidence: name for name, each in candidates.items() if each.confidence}
    return [
        Notice(
            f"{quote(name)} seems to be the confidence in a verdict, whether safe or unsafe, and "
            f"not a risk. The monitor {quote(folded[name])} has both.",
            options=("monitors",),
        )
        for name in columns.monitors or ()
        if name in folded
    ]


def _folded_name(verdict: str, confidence: str) -> str:
    return f"{verdict} (with {confidence})"


def _may_back(confidence: str, verdict: str) -> bool:
    """Whether the names go together, as `guard_score` and `guard` do, or `score` and `label`."""
    *stem, ending = words(confidence) or [""]
    if ending not in _ENDINGS or verdict == confidence:
        return False
    if stem:
        return list(words(verdict)[: len(stem)]) == stem
    return ending.startswith("conf") or not _VERDICT_WORDS.isdisjoint(words(verdict))


def _sides(verdict: Candidate, confidence: Candidate) -> tuple[list[float], list[float]]:
    """The confidences beside verdicts of 0, and those beside verdicts of 1."""
    pairs = list(zip(verdict.read().values, confidence.read().values, strict=True))
    no, yes = ([s for v, s in pairs if v == side and s is not None] for side in (0, 1))
    return no, yes


def _backs(confidence: Candidate, verdict: Candidate, name: str) -> bool:
    if confidence.doubt or verdict.doubt:
        return False
    # A column that can't be read is reported later, if it is used.
    with suppress(InputError):
        verdicts = verdict.read().values
        if len(verdicts) >= ENOUGH_CASES and set(verdicts) - {None} == {0, 1}:
            no, yes = _sides(verdict, confidence)
            likeliest = words(name)[-1].startswith("conf") or all(0.5 <= s <= 1 for s in no + yes)
            # Were the verdict a threshold on the score, the two would not overlap.
            return bool(likeliest and no and yes) and max(no) > min(yes)
    return False


def _folds(given: Mapping[str, Candidate], verdict: str, confidence: str) -> bool:
    """Whether both verdicts are mostly given with confidence. If not, it may be a risk."""
    no, yes = _sides(given[verdict], given[confidence])
    return min(no + yes) >= 0 and 2 * min(median(no), median(yes)) >= max(no + yes)


def _fold(
    given: Mapping[str, Candidate], verdict: str, confidence: str, columns: Columns
) -> ScoreColumn:
    verdicts, confidences = given[verdict].read(), given[confidence].read()
    if columns.combine or not set(verdicts.values) <= {0, 1, None}:
        raise InputError(
            f"{quote(confidence)} can be folded into {quote(verdict)} only where that holds one "
            "verdict of yes or no for each case."
        )
    values = [
        None if said is None or sure is None else sure if said else -sure
        for said, sure in zip(verdicts.values, confidences.values, strict=True)
    ]
    text = (
        f"{quote(confidence)} was taken for the confidence in the verdict of {quote(verdict)}, so "
        "the two are one monitor. Its score is the confidence, made negative where the verdict "
        "is safe or no."
    )
    notice = Notice(text, options=("monitors",))
    return ScoreColumn(values, (*verdicts.notices, *confidences.notices, notice))
