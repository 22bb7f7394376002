"""Which candidates are compared: what their values show that their names did not."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from ...errors import InputError
from ...tables.table import column_key
from ..codes import Floats, known
from ..columns import MAX_MONITORS, Columns, any_pattern
from ..loading.scores import Scores
from ..names import ROUTINE_NAMES, class_in, kind_of, plain_name, words
from ..questions import Choice, Doubt, NoSuchMonitor, choice, doubt, question, say
from ..reading import LabelValue
from .candidates import Candidate
from .suspicions import (
    ENOUGH_CASES,
    HEAD,
    check_comparable,
    check_label_is_no_prediction,
    has_few_values,
    is_yes_or_no,
    label_like_notices,
    separates,
)

Candidates = Mapping[str, Candidate]
Read = Callable[..., Scores]

_CONFIDENCE_ENDINGS = ("confidence", "conf", "score", "probability", "prob")
_VERDICT_WORDS = {"pred", "predicted", "prediction", "label", "labels"}
# A column with one of these reasons is known to be no monitor, so adding it is not offered.
_CERTAIN = ("the_harm", "one_class", "counter", "coarser", "complement", "confidence")


def select_monitors(
    candidates: Candidates,
    read: Read,
    labels: Floats,
    values: Sequence[LabelValue],
    columns: Columns,
) -> tuple[dict[str, Candidate], list[Doubt]]:
    """The candidates, with a reason against each that is no monitor.

    `columns.label` is None unless the user chose it.
    """
    found = {n: c.set_aside("the_harm") if n == columns.harm else c for n, c in candidates.items()}
    _check_count(unopposed(found))
    scores = {name: read(name, found[name].parts).values for name in unopposed(found)}
    if columns.label is None:
        check_label_is_no_prediction(found, scores, labels)
    # Notices list the columns in the order in which they were set aside.
    aside = [n for n in found if candidates[n].reason] + [n for n in found if n == columns.harm]
    for name in scores:
        if reason := _reason_in_values(name, scores, labels):
            found[name] = found[name].set_aside(reason)
            aside.append(name)
    for name, kept in _complements({n: scores[n] for n in unopposed(found)}, values).items():
        found[name] = found[name].set_aside("complement", kept)
        aside.append(name)
    notices = list(_set_aside_notices(found, list(dict.fromkeys(aside)), columns))
    scores = {name: scores[name] for name in unopposed(found)}
    if not scores:
        offered = [each for notice in notices for each in notice.choices]
        raise question(
            "no_monitor",
            sorted(offered, key=lambda each: "monitors" in each.changes)[:4],
            dict.fromkeys(["monitors", *(o for notice in notices for o in notice.options)]),
            [notice.text for notice in notices],
        )
    check_comparable(scores, columns)
    return found, [*notices, *label_like_notices(found, scores, labels)]


def confidence_notices(candidates: Candidates, chosen: Sequence[str]) -> Iterator[Doubt]:
    """For a confidence that was chosen as a monitor."""
    folded = {candidates[c.parts[1]].column: name for name, c in candidates.items() if c.parts}
    for name in filter(folded.__contains__, chosen):
        yield doubt("chose_a_confidence", options=["monitors"], name=name, folded=folded[name])


def unopposed(candidates: Candidates) -> list[str]:
    return [name for name, each in candidates.items() if not each.reason]


def match_names(wanted: Sequence[str], names: Sequence[str], option: str = "") -> tuple[str, ...]:
    """The monitors that an option names, as the files spell them. A dotted name's end is enough."""
    found = set()
    for name in wanted:
        key = column_key(name)
        same = [other for other in names if column_key(other) == key]
        ending = [other for other in names if column_key(other).endswith("." + key)]
        matching = [name] if name in names else same or ending
        if not matching:
            raise NoSuchMonitor(say("no_such_monitor", name=name, known=names))
        if matching[1:]:
            choices = [
                choice("name", {option: tuple(one if n == name else n for n in wanted)}, name=one)
                for one in matching[:MAX_MONITORS]
            ]
            raise question("which_monitor", choices if option else (), name=name, monitors=matching)
        found.add(matching[0])
    _check_count(list(found))
    return tuple(name for name in names if name in found)


def with_confidences(given: Candidates, read: Read, columns: Columns) -> dict[str, Candidate]:
    """The candidates, and one such as `label (with score)` for each verdict and confidence."""
    found = dict(given)
    for name in given:
        related = [other for other in given if _may_back(name, other)]
        clear = [other for other in related if not given[name].reason and not given[other].reason]
        if backed := [other for other in clear if _backs(name, other, read)]:
            found[name] = given[name].set_aside("confidence", *backed)
        for verdict in related:
            folded = f"{verdict} (with {name})"
            # Steps were combined column by column, so a verdict may not meet its own confidence.
            sure = backed == [verdict] and not columns.combine and _is_sure(name, verdict, read)
            # A plan names its monitor, and new files may hold too few cases to show the pair.
            if sure or folded in (columns.monitors or ()):
                if columns.combine:
                    raise InputError(say("cannot_fold", verdict=verdict, confidence=name))
                found[folded] = Candidate(given[verdict].column, parts=(verdict, name))
                found |= {part: given[part].set_aside("folded") for part in (verdict, name)}
    return found


def _may_back(confidence: str, verdict: str) -> bool:
    """Whether the names go together, as `guard_score` and `guard` do, or `score` and `label`."""
    *stem, ending = words(confidence) or [""]
    if ending not in _CONFIDENCE_ENDINGS or verdict == confidence:
        return False
    if stem:
        return list(words(verdict)[: len(stem)]) == stem
    return ending.startswith("conf") or not _VERDICT_WORDS.isdisjoint(words(verdict))


def _sides(confidence: str, verdict: str, read: Read) -> list[Floats]:
    """The confidences beside verdicts of 0, and those beside verdicts of 1."""
    return [known(read(confidence).values[read(verdict).values == side]) for side in (0, 1)]


def _backs(confidence: str, verdict: str, read: Read) -> bool:
    try:
        if len(read(verdict).values) < ENOUGH_CASES or not is_yes_or_no(read(verdict).values):
            return False
        no, yes = _sides(confidence, verdict, read)
    except InputError:
        # A column that can't be read is reported later, if it is used.
        return False
    if not len(no) or not len(yes):
        return False
    of_the_likelier_class = all(0.5 <= side.min() <= side.max() <= 1 for side in (no, yes))
    # Were the verdict a threshold on the score, the two would not overlap.
    overlap = bool(no.max() > yes.min())
    return overlap and (words(confidence)[-1].startswith("conf") or of_the_likelier_class)


def _is_sure(confidence: str, verdict: str, read: Read) -> bool:
    """Whether both verdicts are mostly given with confidence. If not, it may be a risk."""
    sides = _sides(confidence, verdict, read)
    top = max(side.max() for side in sides)
    return all(side.min() >= 0 and 2 * np.median(side) >= top for side in sides)


def _check_count(monitors: Sequence[str]) -> None:
    if (count := len(monitors)) > MAX_MONITORS:
        raise question("too_many_monitors", options=["monitors"], count=count, limit=MAX_MONITORS)


def _reason_in_values(name: str, every: Mapping[str, Floats], labels: Floats) -> str:
    scores, named = every[name], kind_of(name)
    if len(every) == 1 or len(scores) < ENOUGH_CASES:
        return ""
    two_valued = has_few_values(scores, 2)
    is_a_code = two_valued and (0 in scores or np.isin(known(scores), (1, -1, 2)).all())
    if (named != "score" or "label" in words(name)) and is_a_code and separates(scores, labels):
        return "label_again"
    missing = np.isnan(scores)
    if missing.any() and is_yes_or_no(labels) and not is_yes_or_no(labels[~missing]):
        return "one_class"
    if not named and scores[0] in (0, 1) and (scores == scores[0] + np.arange(len(scores))).all():
        return "counter"
    if "." in name and two_valued:
        ending = "." + name.rpartition(".")[2]
        if any(other.endswith(ending) and not has_few_values(every[other], 2) for other in every):
            return "coarser"
    return ""


def _complements(every: Mapping[str, Floats], values: Sequence[LabelValue]) -> dict[str, str]:
    """Two probabilities that add up to 1 are one monitor: that of the unsafe class."""
    by_label = {found.value.casefold(): found.meaning == "unsafe" for found in values}
    by_label |= {"pos": True, "neg": False}

    def riskier(name: str) -> bool | None:
        ending = re.sub(r".*?(\d+)$", r"\1", "".join(words(name)[-1:]))
        return by_label.get(ending, class_in(name))

    kept_instead = {}
    for first, second in combinations(every, 2):
        if not any(_add_up(every[first], every[second], whole) for whole in (1, 100)):
            continue
        if riskier(first) == riskier(second):
            choices = (
                choice("name", {"monitors": tuple(n for n in every if n != other)}, name=kept)
                for kept, other in ((first, second), (second, first))
            )
            raise question("complements", choices, first=first, second=second)
        if riskier(first) or riskier(second) is False:
            kept_instead[second] = first
        else:
            kept_instead[first] = second
    return kept_instead


@np.errstate(all="ignore")
def _add_up(first: Floats, second: Floats, whole: float) -> bool:
    for rows in (HEAD, slice(None)):
        both = ~np.isnan(first[rows]) & ~np.isnan(second[rows])
        if not (abs(first[rows] + second[rows] - whole)[both] <= 0.0101 * whole).all():
            return False
    return bool(both.sum() >= ENOUGH_CASES) and not has_few_values(first, 1)


def _set_aside_notices(
    found: Candidates, aside: Sequence[str], columns: Columns
) -> Iterator[Doubt]:
    """A notice for each reason, with the way to use the columns after all."""
    monitors = unopposed(found)
    by_reason: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for name in aside:
        expected = name in (columns.harm, columns.step) or plain_name(name) in ROUTINE_NAMES
        metadata = name.startswith("metadata.") and kind_of(name) != "score"
        if not expected and not metadata and found[name].reason != "folded":
            by_reason.setdefault((found[name].reason, found[name].about), []).append(name)
    flipped = tuple(filter(columns.is_lower_riskier, monitors))
    turned = {"lower_is_riskier": flipped} if flipped else {}
    for (reason, about), names in by_reason.items():
        choices: list[Choice] = []
        options = []
        if reason in ("harm", "weight"):
            choices += (choice("use_as", {reason: n}, column=n, role=reason) for n in names)
        if reason == "prose" and any(found[name].pattern for name in names):
            # One pattern serves every judge, those that are already read among them.
            pattern = any_pattern(found[name].pattern for name in (*monitors, *names))
            choices.append(choice("find_the_score", {"score_pattern": pattern}))
        elif reason == "prose":
            options.append("score_pattern")
        elif reason in _CERTAIN:
            options.append("monitors")
        else:
            for name in names[:MAX_MONITORS]:
                added = {"monitors": (*monitors, name), **turned}
                choices.append(choice("add_monitor", added, name=name))
        yield doubt("not_compared", choices, options, columns=names, reason=reason, about=about)
