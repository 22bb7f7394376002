"""Which of the possible monitors are compared, and why each of the others is not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from ..errors import InputError, quote
from ..tables.table import column_key
from .candidates import DOUBTS, Candidate, named_like_a_label
from .columns import MAX_MONITORS, Columns, any_pattern
from .confidences import FOLDED, confidence_notices
from .lookalikes import ENOUGH_CASES, LABEL_AGAIN, Labels, complements, doubt_from_values
from .names import kind_of, plain_name
from .questions import Choice, Notice, Question, some
from .reading import LabelValue
from .score_columns import Scores
from .suspicions import check_label_is_no_prediction, leak_notices

_LOG_COLUMNS = ("epoch", "eval_mode", "attack_success", "main_task_success", "side_task_success")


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
    """`columns.label` and `columns.monitors` are None unless the user chose them."""
    if columns.monitors is not None:
        monitors = match_names(columns.monitors, list(candidates), "monitors")
        return Selection(
            monitors,
            {name: "" for name in candidates if name not in monitors},
            tuple(confidence_notices(candidates, replace(columns, monitors=monitors))),
        )
    aside = {name: each.doubt for name, each in candidates.items() if each.doubt}
    aside |= {name: "it is the harm" for name in candidates if name == columns.harm}
    likely = [name for name in candidates if name not in aside]
    _check_count(likely)
    scores = {name: candidates[name].read().values for name in likely}
    if columns.label is None:
        check_label_is_no_prediction(candidates, scores, labels)
    aside |= {name: why for name in likely if (why := doubt_from_values(name, scores, labels))}
    aside |= complements({n: s for n, s in scores.items() if n not in aside}, values)
    monitors = tuple(name for name in likely if name not in aside)
    notices = _set_aside_notices(candidates, monitors, aside, columns)
    if not monitors:
        offered = [choice for notice in notices for choice in notice.choices]
        raise Question(
            "No column holds a monitor's scores. Add a column of numbers for each monitor, or "
            "choose one.",
            sorted(offered, key=lambda choice: "monitors" in choice.changes)[:4],
            [notice.text for notice in notices],
            dict.fromkeys(["monitors", *(o for notice in notices for o in notice.options)]),
        )
    _check_comparable({name: scores[name] for name in monitors}, columns)
    notices += _prediction_notices(candidates, monitors, scores)
    notices += leak_notices({name: scores[name] for name in monitors}, labels)
    return Selection(monitors, aside, tuple(notices))


def match_names(wanted: Sequence[str], known: Sequence[str], option: str = "") -> tuple[str, ...]:
    """The monitors that an option names, as the files spell them. A dotted name's end is enough."""
    found = set()
    for name in wanted:
        key = column_key(name)
        same = [other for other in known if column_key(other) == key]
        ending = [other for other in known if column_key(other).endswith("." + key)]
        matching = [name] if name in known else same or ending
        if not matching:
            raise InputError(
                f"No monitor is named {quote(name)}. "
                f"The choices are {some(known, MAX_MONITORS) or 'none'}."
            )
        if matching[1:]:
            raise Question(
                f"{quote(name)} fits the monitors {some(matching)}. Which is meant?",
                (
                    Choice(quote(one), {option: tuple(one if n == name else n for n in wanted)})
                    for one in matching[:MAX_MONITORS]
                    if option
                ),
            )
        found.add(matching[0])
    _check_count(list(found))
    return tuple(name for name in known if name in found)


def _check_count(monitors: Sequence[str]) -> None:
    if len(monitors) > MAX_MONITORS:
        raise Question(
            f"{len(monitors):,} columns look like monitors, over the limit of {MAX_MONITORS}. "
            "Choose those to compare.",
            options=["monitors"],
        )


def _check_comparable(every: Mapping[str, Scores], columns: Columns) -> None:
    for first, second in combinations(every, 2):
        pairs = zip(every[first], every[second], strict=True)
        if len(every[first]) >= ENOUGH_CASES and all(None in pair for pair in pairs):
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


def _prediction_notices(
    candidates: Mapping[str, Candidate], monitors: Sequence[str], scores: Mapping[str, Scores]
) -> list[Notice]:
    notices = []
    for name in monitors:
        column = candidates[name].column
        if named_like_a_label(column) and set(scores[name]) <= {0, 1, None}:
            text = f"{quote(column)} is not the label, so it was taken for a monitor's verdict."
            others = {"monitors": tuple(other for other in monitors if other != name)}
            notices.append(Notice(text, (Choice("Leave it out", others),) * (len(monitors) > 1)))
    return notices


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
            and reason != FOLDED
        ):
            by_reason.setdefault(reason, []).append(name)
    flipped = tuple(name for name in monitors if columns.is_lower_riskier(name))
    turned = {"lower_is_riskier": flipped} if flipped else {}
    notices = []
    for reason, names in by_reason.items():
        text = f"Not compared: {some(names)}, since {'each' if names[1:] else 'it'}{reason[2:]}."
        if reason == DOUBTS["prose"]:
            # One pattern serves every judge, those that are already read among them.
            pattern = any_pattern(candidates[name].pattern for name in (*monitors, *names))
            found = any(candidates[name].pattern for name in names)
            choices = [Choice("Find the score in it", {"score_pattern": pattern})] * found
            notices.append(Notice(text, tuple(choices), ("score_pattern",) * (not choices)))
            continue
        if reason == DOUBTS["chance"]:
            text += " The rows are not weighted by it. For that, add its inverse as `weight`."
        choices = [
            Choice(f"Use {quote(name)} as the {role}", {role: name})
            for role in ("harm", "weight")
            for name in names
            if reason == DOUBTS[role]
        ]
        # Comparing what is known to be no monitor is possible, but is not advised.
        doubtful = reason in DOUBTS.values() or reason == LABEL_AGAIN
        choices += [
            Choice(
                f"If {quote(name)} is a monitor, add it", {"monitors": (*monitors, name), **turned}
            )
            for name in names[: MAX_MONITORS * doubtful]
        ]
        notices.append(Notice(text, tuple(choices), ("monitors",) * (not doubtful)))
    return notices
