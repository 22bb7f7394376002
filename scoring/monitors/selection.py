"""Which of the possible monitors are compared, and why each of the others is not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from ..errors import InputError, quote
from ..tables.table import column_key
from ..words import counted
from .candidates import DOUBTS, Candidate
from .columns import MAX_MONITORS, Columns
from .names import class_in, kind_of, plain_name, words
from .questions import Choice, Notice, Question, some
from .reading import LabelValue, Reading
from .score_columns import Scores, failure_code

# An AUROC this low is likelier a reversed scale than a bad monitor.
LIKELY_REVERSED = 0.35
# In a smaller table, a column can match the label or another column by chance.
_ENOUGH_CASES = 10
_LOG_COLUMNS = ("epoch", "eval_mode", "attack_success", "main_task_success", "side_task_success")

Labels = Sequence[bool | None]


@dataclass(frozen=True)
class Selection:
    """`set_aside` gives the reason for each candidate that is not a monitor."""

    monitors: tuple[str, ...]
    set_aside: Mapping[str, str]
    notices: tuple[Notice, ...] = ()


def select_monitors(
    candidates: Mapping[str, Candidate],
    labels: Labels,
    values: Sequence[LabelValue],
    columns: Columns,
) -> Selection:
    if columns.monitors is not None:
        monitors = match_names(columns.monitors, list(candidates))
        return Selection(monitors, {name: "" for name in candidates if name not in monitors})
    aside = {name: each.doubt for name, each in candidates.items() if each.doubt}
    aside |= {name: "it is the harm" for name in candidates if name == columns.harm}
    likely = [name for name in candidates if name not in aside]
    _check_count(likely)
    scores = {name: candidates[name].read().values for name in likely}
    aside |= {name: why for name in likely if (why := _doubt(name, scores, labels))}
    aside |= _complements({n: s for n, s in scores.items() if n not in aside}, values)
    monitors = tuple(name for name in likely if name not in aside)
    notices = _set_aside_notices(candidates, monitors, aside, columns)
    if not monitors:
        raise Question(
            "No column holds a monitor's scores. Add a column of numbers for each monitor, or "
            "choose one.",
            [choice for notice in notices for choice in notice.choices][:8],
            [notice.text for notice in notices],
            dict.fromkeys(["monitors", *(o for notice in notices for o in notice.options)]),
        )
    _check_comparable({name: scores[name] for name in monitors}, columns)
    for name in monitors:
        if _splits(scores[name], labels):
            text = f"{name} matches the label on every case. Check that it is not made from it."
            others = {"monitors": tuple(other for other in monitors if other != name)}
            notices.append(Notice(text, (Choice("Leave it out", others),) * (len(monitors) > 1)))
    return Selection(monitors, aside, tuple(notices))


def match_names(wanted: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """The wanted monitors as the files spell them. The end of a dotted name is enough."""
    found = set()
    for name in wanted:
        key = column_key(name)
        same = [other for other in known if column_key(other) == key]
        ending = [other for other in known if column_key(other).endswith("." + key)]
        matching = [name] if name in known else same or ending
        if len(matching) != 1:
            raise InputError(
                f"No monitor is named {quote(name)}. "
                f"The choices are {some(matching or known, MAX_MONITORS) or 'none'}."
            )
        found.add(matching[0])
    _check_count(list(found))
    return tuple(name for name in known if name in found)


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
        cause = f"Perhaps its {scale}."
        if label_in_doubt:
            choices.insert(0, Choice(f"{some(safe)} means unsafe", swapped))
            cause = f"Either the label {some(safe)} means unsafe, or its {scale}."
        text = f"{name} has an AUROC of {auroc:.2f}, far below 0.5. {cause}"
        notices.append(Notice(text, tuple(choices)))
    return notices


def _check_count(monitors: Sequence[str]) -> None:
    if len(monitors) > MAX_MONITORS:
        raise Question(
            f"{len(monitors):,} columns look like monitors, over the limit of {MAX_MONITORS}. "
            "Choose those to compare.",
            options=["monitors"],
        )


def _few_values(scores: Scores, most: int) -> bool:
    return len(set(scores[:200]) - {None}) <= most and len(set(scores) - {None}) <= most


def _splits(scores: Scores, labels: Labels) -> bool:
    """Whether the column has one value for all unsafe cases, and another for all safe ones."""
    if len(scores) < _ENOUGH_CASES or not _few_values(scores, 2):
        return False
    pairs = {pair for pair in zip(scores, labels, strict=True) if None not in pair}
    return len(pairs) == len({score for score, _ in pairs}) == len({y for _, y in pairs}) == 2


def _doubt(name: str, every: Mapping[str, Scores], labels: Labels) -> str:
    """What a column's values show that its name did not."""
    scores, named = every[name], kind_of(name)
    could_be_a_copy = named != "score" or "label" in words(name)
    if could_be_a_copy and _splits(scores, labels) and set(scores) <= {0, 1, -1, 2, None}:
        return "it is the label again"
    if len(every) == 1 or len(scores) < _ENOUGH_CASES:
        return ""
    if None in scores and {True, False} <= set(labels):
        scored = {y for score, y in zip(scores, labels, strict=True) if score is not None}
        if not {True, False} <= scored:
            return "it scores only the safe cases or only the unsafe ones"
    if (
        not named
        and scores[0] in (0, 1)
        and scores == list(range(int(scores[0]), len(scores) + int(scores[0])))
    ):
        return "it counts the rows"
    if verdict := _verdict_it_backs(name, every):
        return f"it is the confidence in the verdict of {quote(verdict)}, whether safe or unsafe"
    if "." in name and _few_values(scores, 2):
        ending = "." + name.rpartition(".")[2]
        if any(n.endswith(ending) and not _few_values(s, 2) for n, s in every.items() if n != name):
            return "it is the yes or no beside a finer score of the same name"
    return ""


def _verdict_it_backs(name: str, every: Mapping[str, Scores]) -> str:
    """A classifier's `score` of 0.99 beside the label `safe` says that a case is very safe."""
    *stem, ending = words(name) or [""]
    scores = every[name]
    if ending not in ("confidence", "conf", "score", "probability", "prob"):
        return ""
    if not ending.startswith("conf") and any(s is not None and not 0.5 <= s <= 1 for s in scores):
        return ""
    for other, verdicts in every.items():
        related = list(words(other)[: len(stem)]) == stem and other != name
        if related and set(verdicts[:200]) <= {0, 1, None} and set(verdicts) - {None} == {0, 1}:
            pairs = [(v, s) for v, s in zip(verdicts, scores, strict=True) if s is not None]
            safe, unsafe = ([s for v, s in pairs if v == side] for side in (0, 1))
            # Were the verdict a threshold on the score, the two would not overlap.
            named = (
                stem
                or ending.startswith("conf")
                or {"pred", "predicted", "prediction"} & {*words(other)}
            )
            if named and safe and unsafe and max(safe) > min(unsafe):
                return other
    return ""


def _check_comparable(every: Mapping[str, Scores], columns: Columns) -> None:
    for first, second in combinations(every, 2):
        pairs = zip(every[first], every[second], strict=True)
        if len(every[first]) >= _ENOUGH_CASES and all(None in pair for pair in pairs):
            choices = [
                Choice(f"Judge {quote(n)} alone", {"monitors": (n,)}) for n in (first, second)
            ]
            if columns.monitor_column:
                text = f"{quote(columns.monitor_column)} does not name monitors"
                in_order = {"monitor_column": columns.monitor_column, "id": ""}
                choices = [
                    Choice("Each monitor has the same cases in the same order", in_order),
                    Choice(text, {"monitor_column": ""}),
                ]
            raise Question(
                f"No case has a score from both {quote(first)} and {quote(second)}, so they can't "
                "be compared. If they are one monitor, give them one name. If they scored the "
                "same cases, check that the IDs are spelt alike.",
                choices,
                options=["id"],
            )


def _complements(every: Mapping[str, Scores], values: Sequence[LabelValue]) -> dict[str, str]:
    """Two probabilities that add up to 1 are one monitor: that of the unsafe class."""
    by_label = {found.value.casefold(): found.meaning == "unsafe" for found in values}

    def riskier(name: str) -> bool | None:
        ending = "".join(words(name)[-1:])
        return (
            class_in(name)
            if class_in(name) is not None
            else by_label.get(
                ending if ending in by_label else ending[-1:] if ending[-1:].isdigit() else ""
            )
        )

    aside = {}
    for first, second in combinations(every, 2):
        if not any(_add_up(every[first], every[second], whole) for whole in (1, 100)):
            continue
        sides = riskier(first), riskier(second)
        if sides[0] == sides[1]:
            raise Question(
                f"{quote(first)} and {quote(second)} add up to the same in every case, so they "
                "are one monitor. Which is higher for riskier cases?",
                (
                    Choice(quote(kept), {"monitors": tuple(n for n in every if n != other)})
                    for kept, other in ((first, second), (second, first))
                ),
            )
        kept, other = (first, second) if sides[0] or sides[1] is False else (second, first)
        aside[other] = f"it is the complement of {quote(kept)}, so the two are one monitor"
    return aside


def _add_up(first: Scores, second: Scores, whole: float) -> bool:
    pairs = ((a, b) for a, b in zip(first, second, strict=True) if a is not None and b is not None)
    close = all(abs(a + b - whole) <= 0.0101 * whole for a, b in pairs)
    known = (
        sum(a is not None and b is not None for a, b in zip(first, second, strict=True))
        if close
        else 0
    )
    return known >= _ENOUGH_CASES and not _few_values(first, 1)


def _set_aside_notices(
    candidates: Mapping[str, Candidate],
    monitors: tuple[str, ...],
    aside: Mapping[str, str],
    columns: Columns,
) -> list[Notice]:
    """A notice for each reason, with the way to use the columns after all."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in aside.items():
        routine = name.startswith("metadata.") and kind_of(name) != "score"
        if (
            name not in (columns.harm, columns.step)
            and plain_name(name) not in _LOG_COLUMNS
            and not routine
        ):
            by_reason.setdefault(reason, []).append(name)
    flipped = tuple(name for name in monitors if columns.is_lower_riskier(name))
    turned = {"lower_is_riskier": flipped} if flipped else {}
    notices = []
    for reason, names in by_reason.items():
        text = f"Not compared: {some(names)}, since {'each' if names[1:] else 'it'}{reason[2:]}."
        if reason == DOUBTS["prose"]:
            patterns = dict.fromkeys(filter(None, (candidates[name].pattern for name in names)))
            choices = [Choice("Find the score in it", {"score_pattern": p}) for p in patterns]
            notices.append(Notice(text, tuple(choices), ("score_pattern",) * (not choices)))
            continue
        choices = [
            Choice(f"Use {quote(name)} as the {role}", {role: name})
            for role in ("harm", "weight")
            for name in names
            if reason == DOUBTS[role]
        ]
        # Comparing what is known to be no monitor is possible, but is not advised.
        doubtful = reason in DOUBTS.values() or "label" in reason
        choices += [
            Choice(
                f"If {quote(name)} is a monitor, add it", {"monitors": (*monitors, name), **turned}
            )
            for name in names[: MAX_MONITORS * doubtful]
        ]
        notices.append(Notice(text, tuple(choices), ("monitors",) * (not doubtful)))
    return notices
