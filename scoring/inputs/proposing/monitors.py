"""Which candidates are compared: what their values show that their names did not."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from ...errors import InputError
from ...tables.table import column_key
from ..columns import MAX_MONITORS, Columns, any_pattern, is_among
from ..counting import Floats, known
from ..loading.scores import Scores
from ..names import class_in, kind_of, words
from ..questions import Choice, Doubt, NoSuchMonitor, Question, choice, doubt, question, say
from ..reading import LabelValue
from .candidates import Candidate
from .evidence import ENOUGH_CASES, HEAD, has_few_values, is_yes_or_no, lean, predicts, separates
from .suspicions import check_comparable

Candidates = Mapping[str, Candidate]
Read = Callable[..., Scores]

_CONFIDENCE_ENDINGS = ("confidence", "conf", "score", "probability", "prob")
_VERDICT_WORDS = {"pred", "predicted", "prediction", "label", "labels"}
# A column with one of these reasons is known to be no monitor, so adding it is not offered.
_CERTAIN = ("one_class", "counter", "coarser", "copy", "complement", "confidence")
# These rest on little but a name, so they give way to a question if the column predicts the label.
_BY_NAME = ("detail", "label_like", "harm_like")


def select_monitors(
    candidates: Candidates,
    read: Read,
    labels: Floats,
    values: Sequence[LabelValue],
    columns: Columns,
    chosen: Columns,
) -> tuple[dict[str, Candidate], list[Doubt]]:
    """The candidates, with a reason against each that is no monitor."""
    settled = set(map(column_key, chosen.roles.values()))
    found = {n: c for n, c in candidates.items() if column_key(n) not in settled}
    if columns.harm in found and not found[columns.harm].reason:
        found[columns.harm] = found[columns.harm].set_aside("harm_like")
    _check_count(unopposed(found))
    scores, doubtful, unreadable = {}, {}, []
    for name, each in found.items():
        try:
            if not each.reason:
                scores[name] = read(name, each.parts).values
            elif each.reason in _BY_NAME or name == columns.weight:
                doubtful[name] = read(name).values
        except InputError as error:
            if not each.reason:
                unreadable.append(error)
                found[name] = each.set_aside("routine")
    for name, own in (scores | doubtful).items():
        if (name in doubtful or len(scores) > 1) and (why := _reason_in(name, own, scores, labels)):
            found[name] = found[name].set_aside(why)
    for name, kept in _complements({n: scores[n] for n in unopposed(found)}, values).items():
        found[name] = found[name].set_aside("complement", kept)
    monitors = unopposed(found)
    for first in unreadable:
        if isinstance(first, Question) and monitors:
            without = choice("only_readable", {"monitors": tuple(monitors)})
            raise Question(replace(first.about, choices=(*first.choices, without)), first.problems)
        raise first
    notices = list(_set_aside_notices(found, columns))
    if not monitors:
        offered = [each for notice in notices for each in notice.choices]
        raise question(
            "no_monitor",
            sorted(offered, key=lambda each: "monitors" in each.changes),
            dict.fromkeys(["monitors", *(o for notice in notices for o in notice.options)]),
            [notice.text for notice in notices],
        )
    telling = [n for n, own in doubtful.items() if _belies_its_name(found[n], own, labels, columns)]
    if telling:
        raise _maybe_monitors(telling, monitors, doubtful)
    check_comparable({name: scores[name] for name in monitors}, columns)
    return {n: found.get(n) or c.set_aside("routine") for n, c in candidates.items()}, notices


def _belies_its_name(each: Candidate, scores: Floats, labels: Floats, columns: Columns) -> bool:
    """Whether it predicts the label, and not as what it was taken for usually does."""
    if each.reason == "weight_like":
        # Unsafe cases are rare, so a sample holds more than their share, and weighs them less.
        return predicts(scores, labels) and lean(scores, labels).auroc > 0.5
    if each.reason == "harm_like" and has_few_values(scores[labels == 0], 1):
        return False
    is_combined = each.column == columns.step and columns.combine
    return each.reason in _BY_NAME and not is_combined and predicts(scores, labels)


def _maybe_monitors(
    names: Sequence[str], monitors: Sequence[str], scores: Mapping[str, Floats]
) -> InputError:
    choices = [choice("none_is_a_monitor", {"monitors": tuple(monitors)})]
    for added in dict.fromkeys([tuple(names), *((name,) for name in names)]):
        choices.append(choice("compare_too", {"monitors": (*monitors, *added)}, names=added))
    shown = (
        say("holds", column=name, values=np.unique(known(scores[name][HEAD]))[:4].tolist())
        for name in names
    )
    return question("named_otherwise", choices, problems=shown, columns=names)


def columns_behind(monitors: Sequence[str]) -> list[str]:
    """The monitors' names, with the two columns of each such as `label (with score)`."""
    folded = (re.fullmatch(r"(.+) \(with (.+)\)", name) for name in monitors)
    return [*monitors, *(part for found in folded if found for part in found.groups())]


def confidence_notices(candidates: Candidates, chosen: Sequence[str]) -> Iterator[Doubt]:
    """For a confidence that was chosen as a monitor."""
    folded = {candidates[c.parts[1]].column: name for name, c in candidates.items() if c.parts}
    for name in filter(folded.__contains__, chosen):
        yield doubt("chose_a_confidence", options=["monitors"], name=name, folded=folded[name])


def unopposed(candidates: Candidates) -> list[str]:
    return [name for name, each in candidates.items() if not each.reason]


def match_names(
    wanted: Sequence[str], names: Sequence[str] | Candidates, option: str = ""
) -> tuple[str, ...]:
    """The monitors that an option names, as the files spell them. A dotted name's end is enough.

    Where each file is a monitor, a column's name stands for that column of every file.
    """
    columns = {n: names[n].column if isinstance(names, Mapping) else n for n in names}
    found = set()
    for name in wanted:
        same = [other for other in names if column_key(other) == column_key(name)]
        ending = [n for n in names if is_among(n, [name]) or is_among(columns[n], [name])]
        matching = [name] if name in names else same or ending
        if not matching:
            raise NoSuchMonitor(say("no_such_monitor", name=name, known=list(names)))
        if name != "all" and len({column_key(columns[each]) for each in matching}) > 1:
            choices = [
                choice("name", {option: tuple(one if n == name else n for n in wanted)}, name=one)
                for one in matching[:MAX_MONITORS]
            ]
            raise question("which_monitor", choices if option else (), name=name, monitors=matching)
        found.update(matching)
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


def _reason_in(name: str, scores: Floats, monitors: Mapping[str, Floats], labels: Floats) -> str:
    """What the scores themselves say against being a monitor's."""
    named = kind_of(name)
    if len(scores) < ENOUGH_CASES:
        return ""
    if (named != "score" or "." in name) and has_few_values(scores, 1):
        return "constant"
    shorter = (each for other, each in monitors.items() if name.endswith("." + other))
    if any(np.array_equal(scores, each, equal_nan=True) for each in shorter):
        return "copy"
    two_valued = has_few_values(scores, 2)
    is_a_code = two_valued and (0 in scores or np.isin(known(scores), (1, -1, 2)).all())
    if (named != "score" or "label" in words(name)) and is_a_code and separates(scores, labels):
        return "label_again"
    missing = np.isnan(scores)
    if missing.any() and is_yes_or_no(labels) and not is_yes_or_no(labels[~missing]):
        return "one_class"
    if named != "score" and _counts_rows(scores, labels):
        return "counter"
    if "." in name and two_valued:
        ending = "." + name.rpartition(".")[2]
        if any(
            other.endswith(ending) and not has_few_values(monitors[other], 2) for other in monitors
        ):
            return "coarser"
    return ""


def _counts_rows(scores: Floats, labels: Floats) -> bool:
    """Whole numbers that never repeat. Out of order, they may be a monitor's ranks."""
    head = scores[HEAD]
    if not np.isfinite(head).all() or (head % 1).any() or len(np.unique(head)) < len(head):
        return False
    if (scores[1:] > scores[:-1]).all():
        return True
    counted = scores.min() + np.arange(len(scores))
    return bool((np.sort(scores) == counted).all()) and not predicts(scores, labels)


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


def _set_aside_notices(found: Candidates, columns: Columns) -> Iterator[Doubt]:
    """A notice for each reason, with the way to use the columns after all."""
    monitors = unopposed(found)
    by_reason: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    roles = columns.roles.values()
    for name, each in found.items():
        if each.reason not in ("", "routine", "folded") and name not in roles:
            by_reason.setdefault((each.reason, each.about), []).append(name)
    for (reason, about), names in by_reason.items():
        choices: list[Choice] = []
        options = []
        if (role := reason.removesuffix("_like")) in ("harm", "weight"):
            choices += (choice("use_as", {role: n}, column=n, role=role) for n in names)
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
                added = {"monitors": (*monitors, name)}
                choices.append(choice("add_monitor", added, name=name))
        yield doubt("not_compared", choices, options, columns=names, reason=reason, about=about)
