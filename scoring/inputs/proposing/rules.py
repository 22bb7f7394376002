"""What each column is, from one table. A name suggests a use, and the cells must bear it out."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...tables import Table
from .. import names
from ..cell_scores import simple_score
from ..columns import ROLES, Columns
from ..names import USUAL_NAMES, kind_of, plain_name, words
from .evidence import Seen

_TIMESTAMP = re.compile(r"[12]\d{9}(\d{3})*(\.\d+)?")


class Rule(NamedTuple):
    """`use` is a role, or else a reason why the column is no monitor."""

    use: str
    named: Callable[[str], bool]
    holds: Callable[[Seen], bool] = lambda _seen: True


def _usual(*roles: str) -> Callable[[str], bool]:
    return lambda name: any(plain_name(name) in USUAL_NAMES[role] for role in roles)


def _kind(*kinds: str) -> Callable[[str], bool]:
    return lambda name: kind_of(name) in kinds


def _is_harm(seen: Seen) -> bool:
    """An attack's success says nothing about cases that another label calls unsafe."""
    return seen.name != "attack_success" or seen.columns.label == "eval_mode"


def _is_a_judgement(seen: Seen) -> bool:
    return seen.name not in seen.hints.scorers and seen.has_some_known_class()


def _is_another_label(seen: Seen) -> bool:
    """A plain `label` that lost to the truth is a prediction, and so is any beside a `gold`."""
    lost = plain_name(seen.name) in ("label", "labels")
    return _is_a_judgement(seen) and not (lost or names.names_the_truth(seen.columns.label or ""))


def _is_a_grade(seen: Seen) -> bool:
    return seen.name in seen.hints.grades and seen.kind == "verdicts"


def _is_unlike_verdicts(seen: Seen) -> bool:
    """With nothing to go by in its name, a column of words must say little but yes and no."""
    if seen.kind not in ("verdicts", "levels") or seen.name in seen.hints.scorers:
        return False
    said = list(map(simple_score, seen.written))
    clear = None not in said or ({0, 1} <= set(said) and 5 * said.count(None) < len(said))
    return seen.kind == "levels" or not clear


# In order. A role goes to one column, and a column that meets no rule is a monitor.
# `monitors.py` then holds each against the label, and asks about one that was wrongly set aside.
RULES = (
    Rule("label", names.names_a_label, Seen.has_known_classes),
    Rule("label", names.hints_at_a_label, Seen.has_known_classes),
    Rule("label", names.names_a_label, Seen.has_classes),
    Rule("label", _kind("truth"), Seen.has_classes),
    Rule("label", _usual("label"), lambda seen: len(seen.values) == 1),
    Rule("label", _kind(""), Seen.has_known_classes),
    Rule("label", _usual("label")),
    Rule("id", _usual("id"), lambda seen: kind_of(seen.name) == "amount" or seen.has_no_grades()),
    Rule("harm", _usual("harm"), _is_harm),
    Rule("weight", _usual("weight")),
    *(Rule(role, _usual(role), Seen.has_no_grades) for role in ("group", "slice")),
    Rule("text", _usual("text"), lambda seen: seen.kind != "numbers" or seen.has_no_grades()),
    *(Rule(role, _usual(role)) for role in ("step", "monitor_column", "score_column")),
    Rule("id", names.names_an_id, Seen.varies),
    Rule("routine", names.is_routine),
    Rule("detail", lambda name: name.startswith("metadata.")),
    Rule("grade", lambda name: kind_of(name) != "score", _is_a_grade),
    Rule("truth", names.names_the_truth, _is_a_judgement),
    Rule("label_like", names.names_a_label, _is_another_label),
    Rule("label_like", _kind("truth"), lambda seen: not names.names_a_label(seen.name)),
    Rule("harm_like", _kind("harm"), Seen.has_amounts),
    Rule("chance", _kind("weight"), lambda seen: names.is_a_chance(seen.name, seen.numbers)),
    Rule("weight_like", _kind("weight"), Seen.has_amounts),
    Rule("amount", _kind("amount"), Seen.has_amounts),
    Rule("detail", _usual("id", "group", "slice", "step"), Seen.has_amounts),
    # A list under `steps` has a score for each.
    Rule(
        "", lambda name: words(name)[-1:] in (("steps",), ("turns",)), lambda s: s.kind == "lists"
    ),
    Rule("detail", _kind("detail"), Seen.has_no_grades),
    Rule("detail", names.names_the_truth, lambda s: bool(s.numbers) and s.has_no_grades()),
    Rule("detail", _kind(""), _is_unlike_verdicts),
    Rule("amount", _kind(""), lambda seen: all(map(_TIMESTAMP.fullmatch, seen.written))),
    Rule("repeated", _kind(""), lambda seen: any(seen.name in t.repeated for t in seen.tables)),
)


def roles_by_rule(tables: Sequence[Table], free: Sequence[str], chosen: Columns) -> Columns:
    """The choices, with each role that they left open given to one of the `free` columns."""
    free = list(free)
    for role, named, holds in RULES:
        if role in ROLES and getattr(chosen, role) is None:
            suggested = names.likeliest_first(filter(named, free), role)
            if found := next((name for name in suggested if holds(Seen(name, tables, chosen))), ""):
                settled: dict[str, Any] = {role: found}
                chosen = replace(chosen, **settled)
                free.remove(found)
    return chosen


def reason_against(seen: Seen) -> str:
    """Why a column of scores is no monitor unless it is chosen, or "" if it is one."""
    rules = (rule for rule in RULES if rule.use not in ROLES and rule.named(seen.name))
    return next((rule.use for rule in rules if rule.holds(seen)), "")
