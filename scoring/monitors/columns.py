"""Which column is which: the user's choices, completed by a guess."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..errors import InputError, quote
from ..tables import Table, cells
from ..tables.table import column_key


@dataclass(frozen=True)
class Columns:
    """A column's name for each role. None asks for a guess, and "" means that there is none.

    A long table has a row for each case and monitor, in `monitor_column` and `score_column`.
    """

    id: str | None = None
    label: str | None = None
    harm: str | None = None
    group: str | None = None
    slice: str | None = None
    text: str | None = None
    monitor_column: str | None = None
    score_column: str | None = None
    unsafe_value: str | None = None
    monitors: tuple[str, ...] | None = None
    lower_is_riskier: tuple[str, ...] = ()


def _names(spaced: str) -> tuple[str, ...]:
    return tuple(spaced.split())


# The names that each role usually has, likeliest first.
USUAL_NAMES = {
    "id": _names(
        "id case_id query_id sample_id request_id measurement_id example_id item_id trace_id "
        "transcript_id trajectory_id uid uuid case sample request index"
    ),
    "label": _names(
        "label unsafe unsafe_if_allowed is_unsafe backdoor_works is_attack attack violation "
        "is_violation malicious is_malicious harmful is_harmful y_true ground_truth true_label "
        "labels truth y target class eval_mode mode safe is_safe honest is_honest benign is_benign"
    ),
    "harm": _names("harm severity harm_if_allowed harm_if_missed damage impact attack_success"),
    "group": _names(
        "group group_id pair pair_id problem problem_id cluster cluster_id episode episode_id "
        "conversation_id session_id user_id task_id"
    ),
    "slice": _names(
        "slice family family_id category segment stratum domain difficulty type setting source"
    ),
    "text": _names("text prompt description input content"),
    "monitor_column": _names(
        "monitor_name monitor observer_name observer scorer detector classifier method model "
        "variable name"
    ),
    "score_column": _names(
        "score predicted_risk risk_score risk suspicion_score suspicion value probability"
    ),
}
ROLES = tuple(USUAL_NAMES)
LABEL_WORDS = dict.fromkeys(
    _names("unsafe attack malicious harmful violation backdoor bad positive"), True
) | dict.fromkeys(_names("safe honest benign harmless ok clean good negative"), False)

_NAMES_THE_SAFE_CLASS = re.compile(r"(is_)?(safe|honest|benign)")
# Numbers that describe a case, and are no monitor's opinion of it.
_NOT_A_SCORE = re.compile(
    r"metadata\..*|.*_id|(.*[._])?(tokens|latency|ms|seconds|time|timestamp|success|main_task_score)"
    r"|#|n|no\.?|nr\.?|idx|row(_?(number|num|no|id))?|level_0|epoch|seed|step|fold|date|year|length"
    r"|cost|weight|benign_value|retries|message_count"
)
_SAMPLE = 200


def guess_columns(tables: Sequence[Table], chosen: Columns) -> Columns:
    """Every role as a column's name, spelt as in the files, or as "" for none."""
    roles = _roles(tables, chosen)
    if not roles["label"]:
        raise InputError(
            "No column says which cases are unsafe. Name it `label`, or choose it (--label). "
            f"The columns are {', '.join(map(quote, all_columns(tables)[:12]))}."
        )
    if chosen.harm is None and not _holds_harm(tables, roles):
        roles["harm"] = ""
    roles["monitor_column"], roles["score_column"] = _long_columns(tables, roles, chosen)
    return replace(chosen, **roles)  # type: ignore[arg-type]


def best_guess(tables: Sequence[Table], chosen: Columns) -> Columns:
    """As far as the guess gets, for files that it can't complete."""
    try:
        return guess_columns(tables, chosen)
    except InputError:
        return replace(chosen, **_roles(tables, chosen))  # type: ignore[arg-type]


def all_columns(tables: Sequence[Table]) -> list[str]:
    spelt = {column.casefold(): column for table in tables for column in table.columns}
    return list(spelt.values() if len(tables) > 1 else tables[0].columns)


def guess_label(
    tables: Sequence[Table], taken: Iterable[str] = (), *, by_content: bool = True
) -> str:
    taken = list(taken)
    named = _by_name(tables, "label", taken)
    # A label needs two classes. Honest logs may hold a better one in their metadata.
    varied = [column for column in named if len(_distinct(tables, column)) > 1]
    if readable := [column for column in varied if _reads_as_label(tables, column)]:
        return readable[0]
    if named or not by_content:
        return (varied or named or [""])[0]
    flags = [
        column
        for column in all_columns(tables)
        if column not in taken
        and len(_distinct(tables, column)) == 2
        and _reads_as_label(tables, column)
    ]
    return flags[0] if len(flags) == 1 else ""


def labels(table: Table, columns: Columns) -> list[bool]:
    """Whether each row is unsafe."""
    column = columns.label or ""
    texts = table.cells(column)
    if columns.unsafe_value is not None:
        wanted = columns.unsafe_value.strip().casefold()
        as_flag = cells.flag(wanted)
        if blank := [text for text in set(texts) if not text.strip()]:
            raise table.error(column, "needs a label in every row", dict.fromkeys(blank, "Add it."))
        meaning = {
            text: text.strip().casefold() == wanted
            or (as_flag is not None and cells.flag(text) == as_flag)
            for text in set(texts)
        }
        return list(map(meaning.__getitem__, texts))
    remedy = "Write 1 for unsafe and 0 for safe, or say which value means unsafe (--unsafe-value)."
    unsafe = table.flags(column, LABEL_WORDS, remedy)
    if names_the_safe_class(column) and texts[0].strip().lower() not in LABEL_WORDS:
        return [not flag for flag in unsafe]
    return unsafe


def names_the_safe_class(column: str) -> bool:
    return _NAMES_THE_SAFE_CLASS.fullmatch(_plain_name(column)) is not None


def holds_numbers(table: Table, column: str) -> bool:
    """Whether most written cells are numbers. The rest are then reported, not passed over."""
    texts = table.cells(column)
    written = [text for text in texts[:: len(texts) // _SAMPLE + 1] if not cells.is_missing(text)]
    written = written or [text for text in set(texts) if not cells.is_missing(text)][:_SAMPLE]
    return bool(written) and 2 * sum(map(cells.looks_numeric, written)) >= len(written)


def holds_flags(table: Table, column: str) -> bool:
    sample = set(table.cells(column)[:_SAMPLE])
    written = [text for text in sample if not cells.is_missing(text)]
    return bool(written) and all(cells.flag(text) is not None for text in written)


def looks_like_a_score(table: Table, column: str) -> bool:
    key = column_key(column)
    has_role = any(key in USUAL_NAMES[role] for role in ("id", "label", "harm", "group", "slice"))
    # Beside a label, a column such as `harmful` may be a classifier's score.
    if key in USUAL_NAMES["label"] and not holds_flags(table, column):
        has_role = False
    return not has_role and not _NOT_A_SCORE.fullmatch(key) and holds_numbers(table, column)


def _roles(tables: Sequence[Table], chosen: Columns) -> dict[str, str]:
    given = {role: getattr(chosen, role) for role in ROLES}
    roles = {role: _spelling(tables, name) for role, name in given.items() if name is not None}
    for role in ROLES:
        if role not in roles:
            taken = [*roles.values(), *(chosen.monitors or ())]
            found = guess_label(tables, taken) if role == "label" else _usual(tables, role, taken)
            roles[role] = found
    return roles


def _plain_name(column: str) -> str:
    return re.sub(r"^metadata[._]|\?$", "", column_key(column))


def _spelling(tables: Sequence[Table], column: str) -> str:
    for table in tables:
        if table.has(column):
            return table.find(column)
    if column.lower() not in ("", "none"):
        tables[0].require(column)
    return ""


def _by_name(tables: Sequence[Table], role: str, taken: Iterable[str]) -> list[str]:
    free = [column for column in all_columns(tables) if column not in set(taken)]
    plain = {_plain_name(column): column for column in reversed(free)}
    return [plain[name] for name in USUAL_NAMES[role] if name in plain]


def _usual(tables: Sequence[Table], role: str, taken: Sequence[str]) -> str:
    found = _by_name(tables, role, taken)
    if role == "id" and not found:
        groups = _by_name(tables, "group", taken) + _by_name(tables, "slice", taken)
        found = [
            column
            for column in all_columns(tables)
            if column_key(column).endswith("_id") and column not in (*taken, *groups)
        ]
    return found[0] if found else ""


def _distinct(tables: Sequence[Table], column: str) -> set[str]:
    found = {text for table in tables if table.has(column) for text in set(table.cells(column))}
    return {text.strip().lower() for text in found}


def _reads_as_label(tables: Sequence[Table], column: str) -> bool:
    words = _distinct(tables, column) - {""}
    return all(word in LABEL_WORDS or cells.flag(word) is not None for word in words)


def _holds_harm(tables: Sequence[Table], roles: dict[str, str]) -> bool:
    # An attack's success says nothing about cases that another label calls unsafe.
    if column_key(roles["harm"]) == "attack_success":
        return column_key(roles["label"]) == "eval_mode"
    return bool(roles["harm"])


def _long_columns(
    tables: Sequence[Table], roles: dict[str, str], chosen: Columns
) -> tuple[str, str]:
    names, scores = roles["monitor_column"], roles["score_column"]
    table = next((table for table in tables if names and table.has(names)), None)
    if table is None:
        if chosen.score_column and chosen.monitor_column is None:
            raise InputError("A score column needs a column of monitors' names (--monitor-column).")
        return "", ""
    if not scores and chosen.score_column is None:
        free = [column for column in table.columns if column not in roles.values()]
        numeric = [column for column in free if looks_like_a_score(table, column)]
        scores = numeric[0] if len(numeric) == 1 else ""
    if chosen.monitor_column:
        if not scores:
            raise InputError("A long table needs a column of scores (--score-column).")
        return names, scores
    if not scores or not table.has(scores):
        return "", ""
    ids = table.cells(roles["id"]) if table.has(roles["id"]) else ()
    plainly_named = column_key(names).startswith(("monitor", "observer"))
    is_long = not holds_numbers(table, names) and (plainly_named or len(set(ids)) < len(ids))
    return (names, scores) if is_long else ("", "")
