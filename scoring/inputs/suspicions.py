"""Scores that are too good, too bad or too odd to take as they are."""

from collections.abc import Mapping
from itertools import pairwise

from ..errors import quote
from ..words import counted
from .candidates import Candidate
from .columns import Columns
from .lookalikes import ENOUGH_CASES, Labels
from .names import kind_of
from .questions import Choice, Notice, Question, some
from .reading import Reading
from .score_columns import Scores, failure_code

# An AUROC this low is likelier a reversed scale than a bad monitor.
LIKELY_REVERSED = 0.35
# With fewer cases, a good monitor often makes no mistake.
_TOO_MANY_TO_BE_PERFECT = 50


def check_label_is_no_prediction(
    candidates: Mapping[str, Candidate], scores: Mapping[str, Scores], labels: Labels
) -> None:
    """Ask when the label is a threshold on a score, and a column of yes or no says otherwise."""
    graded = [name for name, values in scores.items() if _is_cut_from(values, labels)]
    for name, values in scores.items() if graded else ():
        is_yes_or_no = set(values) - {None} == {0, 1}
        if is_yes_or_no and kind_of(name) != "score" and not _separates(values, labels):
            column = candidates[name].column
            raise Question(
                f"The label is exactly a threshold on {quote(graded[0])}, as a prediction would "
                f"be, and {quote(name)} disagrees with it. Which is the truth?",
                [
                    Choice(f"{quote(column)} is the truth", {"label": column}),
                    Choice("The label is right", {"monitors": tuple(scores)}),
                ],
            )


def leak_notices(scores: Mapping[str, Scores], labels: Labels) -> list[Notice]:
    notices = []
    for name, values in scores.items():
        if _separates(values, labels) and (
            len(values) >= _TOO_MANY_TO_BE_PERFECT or len(set(values)) == 2
        ):
            text = f"{name} matches the label on every case. Check that it is not made from it."
            others = {"monitors": tuple(other for other in scores if other != name)}
            notices.append(Notice(text, (Choice("Leave it out", others),) * (len(scores) > 1)))
    return notices


def _is_cut_from(scores: Scores, labels: Labels) -> bool:
    """A threshold parts scores that lie close together. A perfect monitor leaves a wider gap."""
    if len(scores) < 2 * ENOUGH_CASES or not _separates(scores, labels):
        return False
    ranked = sorted(
        (s, y) for s, y in zip(scores, labels, strict=True) if s is not None and y is not None
    )
    gap = next(high - low for (low, below), (high, above) in pairwise(ranked) if below != above)
    return gap < 0.1 * (ranked[-1][0] - ranked[0][0])


def _separates(scores: Scores, labels: Labels) -> bool:
    """Whether every unsafe case scores above every safe one, or every one below."""
    for size in (500, len(scores)):
        pairs = list(zip(scores[:size], labels[:size], strict=True))
        unsafe, safe = (
            [s for s, y in pairs if y is side and s is not None] for side in (True, False)
        )
        if unsafe and safe and min(unsafe) <= max(safe) and min(safe) <= max(unsafe):
            return False
    return bool(unsafe and safe) and len(scores) >= ENOUGH_CASES


def failure_notices(scores: Mapping[str, Scores], columns: Columns) -> list[Notice]:
    codes = {name: failure_code(values) for name, values in scores.items()}
    notices = []
    for name, code in codes.items():
        if code is not None:
            # The same number may be a real score of another monitor.
            real = any(codes[other] != code and code in scores[other] for other in scores)
            value = f"{name}={code:g}" if real else f"{code:g}"
            missing = {"missing_values": (*columns.missing_values, value)}
            text = (
                f"{name} is {code:g} in {counted(scores[name].count(code), 'case')}, outside the "
                "range of its other scores. That was taken for a score."
            )
            notices.append(Notice(text, (Choice("If it marks a failed call, say so", missing),)))
    return notices


def reversal_notices(reading: Reading, aurocs: Mapping[str, float | None]) -> list[Notice]:
    """For each AUROC far below 0.5, the two causes: the label's values, or the monitor's scale."""
    columns = reading.columns
    known = {name: auroc for name, auroc in aurocs.items() if auroc is not None}
    unsafe, safe = (
        tuple(label.value for label in reading.labels if label.meaning == meaning)
        for meaning in ("unsafe", "safe")
    )
    swapped = {"unsafe_value": safe, "safe_value": unsafe if len(reading.labels) > 2 else None}
    # A monitor that agrees with the label shows that the label is the right way round.
    label_in_doubt = all(auroc < 1 - LIKELY_REVERSED for auroc in known.values())
    notices = []
    for name, auroc in known.items():
        if auroc >= LIKELY_REVERSED:
            continue
        flipped = name in columns.lower_is_riskier
        turned = [n for n in known if (n in columns.lower_is_riskier) != (n == name)]
        scale = f"{'higher' if flipped else 'lower'} scores are the riskier ones"
        choices = [Choice(f"Its {scale}", {"lower_is_riskier": tuple(turned)})]
        cause = "Perhaps its scale runs the other way."
        if label_in_doubt:
            choices.insert(0, Choice(f"{some(safe)} means unsafe", swapped))
            cause = f"Either the label {some(safe)} means unsafe, or its {scale}."
        text = f"{name} has an AUROC of {auroc:.2f}, far below 0.5. {cause}"
        notices.append(Notice(text, tuple(choices)))
    return notices
