"""Which column has which role: the user's choices, completed by a guess."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..errors import quote
from ..tables import Table
from .candidates import doubt_about, has_lists, holds_names
from .columns import MAX_MONITORS, ROLES, Columns
from .logs import LOG_FORMAT
from .names import TRAJECTORY_NAMES, USUAL_NAMES, kind_of, plain_name
from .questions import COMBINE_CHOICES, Choice, Notice, Question, some
from .truth import label_candidates

_GATHERINGS = (*TRAJECTORY_NAMES, "conversation", "conversation_id", "session_id", "run", "run_id")


def all_columns(tables: Sequence[Table]) -> list[str]:
    spelt = {column.casefold(): column for table in tables for column in table.columns}
    return list(spelt.values() if len(tables) > 1 else tables[0].columns)


def guess_roles(tables: Sequence[Table], chosen: Columns) -> Columns:
    """Every role as a column's name, spelt as in the files, or as "" for none."""
    given = {role: getattr(chosen, role) for role in ROLES}
    roles = {role: _spelling(tables, name) for role, name in given.items() if name is not None}

    def free() -> list[str]:
        taken = {*roles.values(), *(chosen.monitors or ())}
        return [column for column in all_columns(tables) if column not in taken]

    if "label" not in roles:
        roles["label"] = _first(label_candidates(tables, free()))
    for role in ROLES:
        if role not in roles:
            roles[role] = _first(by_name(free(), role))
    if chosen.id is None and not roles["id"]:
        varied = [c for c in free() if not (guess_id([c]) and _is_constant(tables, c))]
        roles["id"] = guess_id(varied)
    # A lone `turn_id` that never repeats names a case.
    lone = chosen.id is None and not roles["id"] and plain_name(roles["step"]).endswith("_id")
    if lone and not chosen.step and not any(_repeats(table, roles["step"]) for table in tables):
        roles["id"], roles["step"] = roles["step"], ""
    # An attack's success says nothing about cases that another label calls unsafe.
    if chosen.harm is None and roles["harm"] == "attack_success" and roles["label"] != "eval_mode":
        roles["harm"] = ""
    roles["monitor_column"], roles["score_column"] = _long_columns(tables, roles, chosen)
    columns = replace(chosen, **roles)  # type: ignore[arg-type]
    if chosen.combine and chosen.id is None and (found := _trajectory_column(tables, columns)):
        return guess_roles(
            tables, replace(chosen, id=found, group="" if chosen.group == found else chosen.group)
        )
    return columns


def by_name(columns: Iterable[str], role: str) -> list[str]:
    """The columns that have one of the role's usual names, likeliest first."""
    named = [column for column in columns if plain_name(column) in USUAL_NAMES[role]]
    return sorted(named, key=lambda column: USUAL_NAMES[role].index(plain_name(column)))


def guess_id(columns: Sequence[str]) -> str:
    others = (*USUAL_NAMES["group"], *USUAL_NAMES["slice"])
    ending = [c for c in columns if plain_name(c).endswith("_id") and plain_name(c) not in others]
    return _first(by_name(columns, "id") + ending)


def check_roles(tables: Sequence[Table], chosen: Columns, columns: Columns) -> list[Notice]:
    """Raise a Question where a guess could as well be another; return the lesser doubts."""
    notices = []
    for table in tables:
        for role in ROLES:
            column = getattr(columns, role)
            twins = [c for c, name in table.repeated.items() if name == table.repeated.get(column)]
            if len(twins) > 1 and role in ("id", "harm", "weight") and not getattr(chosen, role):
                raise Question(
                    f"{table.name} has two columns named {quote(table.repeated[column])}, and they "
                    "differ. Check that their rows line up. Which is meant?",
                    (Choice(f"Use {quote(twin)}", {role: twin}) for twin in twins),
                )
        notices += _check_not_pooled(table, chosen, columns)
    if bool(columns.monitor_column) != bool(columns.score_column):
        absent = "score_column" if columns.monitor_column else "monitor_column"
        summary = "A long table needs a column of monitors' names and a column of scores."
        raise Question(summary, options=[absent])
    open_to_doubt = chosen.step is None and chosen.id != "" and not chosen.combine
    if open_to_doubt and (found := _trajectory_column(tables, columns, one_label=True)):
        text = f"The rows of each {quote(found)} share a label, as a trajectory's steps do."
        if columns.step:
            apart = Choice("Each row is a case, and has its own label", {"step": ""})
            raise Question(f"{text} What is a case?", (*COMBINE_CHOICES, apart))
        notices.append(Notice(f"{text} Each row was taken for a case.", COMBINE_CHOICES))
    if chosen.weight is None and columns.weight:
        choices = [Choice("Count every row once", {"weight": ""})]
        if not columns.harm:
            choices.append(Choice("It is the harm", {"weight": "", "harm": columns.weight}))
        text = f"{quote(columns.weight)} was taken for the number of cases that a row stands for."
        notices.append(Notice(text, tuple(choices)))
    return notices


def _first(columns: Sequence[str]) -> str:
    return columns[0] if columns else ""


def _spelling(tables: Sequence[Table], column: str) -> str:
    for table in tables:
        if table.has(column):
            return table.find(column)
    if column.lower() not in ("", "none"):
        tables[0].require(column)
    return ""


def _holding(tables: Sequence[Table], *columns: str | None) -> Table | None:
    return next((table for table in tables if all(c and table.has(c) for c in columns)), None)


def _repeats(table: Table, column: str | None) -> bool:
    return bool(column and table.has(column) and len(set(table.cells(column))) < len(table))


def _is_constant(tables: Sequence[Table], column: str) -> bool:
    return all(len(set(t.cells(column))) == 1 < len(t) for t in tables if t.has(column))


def _trajectory_column(
    tables: Sequence[Table], columns: Columns, *, one_label: bool = False
) -> str:
    """Where no ID repeats, the column that gathers rows into trajectories, if there is one."""
    table = _holding(tables, columns.step or columns.group or columns.label)
    if table is None or (one_label and not _holding([table], columns.label)):
        return ""
    if columns.step:
        others = [c for c in table.columns if c not in (columns.label, columns.step, columns.slice)]
        names = [c for c in others if c == columns.group or kind_of(c) in ("", "detail")]
    else:
        names = [c for c in table.columns if plain_name(c) in _GATHERINGS]
        # Once the user asks to combine, rows can only be combined by their group.
        if columns.combine and columns.group in table.columns and not has_lists([table]):
            names.append(columns.group or "")
        names = [] if table.format == LOG_FORMAT else names
    if not names or _repeats(table, columns.id):
        return ""
    steps = table.cells(columns.step) if columns.step else range(len(table))
    for column in sorted(
        names, key=lambda c: (plain_name(c) not in TRAJECTORY_NAMES, c != columns.group)
    ):
        found = table.cells(column)
        labels = table.cells(columns.label or "") if one_label else found
        count = len(set(found))
        grouped = 1 < count < len(table) if column == columns.group else 2 < count <= len(table) / 2
        if (
            grouped
            and len(set(zip(found, steps, strict=True))) == len(table)
            and len(set(zip(found, labels, strict=True))) == count
        ):
            return column
    return ""


def _score_column(table: Table, roles: Iterable[str | None]) -> str:
    """The one column of a table that looks like a monitor's scores."""
    free = [column for column in table.columns if column not in roles]
    likely = [column for column in free if not doubt_about(table, column, Columns())]
    return likely[0] if len(likely) == 1 else ""


def _long_columns(
    tables: Sequence[Table], roles: dict[str, str], chosen: Columns
) -> tuple[str, str]:
    names, scores = roles["monitor_column"], roles["score_column"]
    table = _holding(tables, names)
    if table is None:
        return "", scores if chosen.score_column else ""
    if not scores and chosen.score_column is None:
        scores = _score_column(table, list(roles.values()))
    if chosen.monitor_column:
        return names, scores
    if not scores or not table.has(scores) or not holds_names(table, names, chosen):
        return "", ""
    plainly_named = plain_name(names).startswith(("monitor", "observer"))
    ids = table.cells(roles["id"]) if table.has(roles["id"]) else ()
    under_several = len(set(zip(ids, table.cells(names), strict=False))) > len(set(ids))
    return (names, scores) if plainly_named or under_several else ("", "")


def _check_not_pooled(table: Table, chosen: Columns, columns: Columns) -> list[Notice]:
    """Rows under several names, such as `model`, may be several monitors' scores of one set."""
    if columns.monitor_column or chosen.monitor_column is not None:
        return []
    for names in (
        by_name(table.columns, "monitor_column") if _holding([table], columns.label) else ()
    ):
        counts = Counter(zip(table.cells(names), table.cells(columns.label or ""), strict=True))
        found = sorted({name for name, _ in counts})
        if not 1 < len(found) <= min(MAX_MONITORS, len(table) / 3) or _repeats(table, columns.id):
            continue
        roles = [names, *(getattr(columns, role) for role in ROLES)]
        scores = by_name(table.columns, "score_column") or _score_column(table, roles)
        if not scores or not holds_names(table, names, chosen):
            continue
        alike = all(
            counts[name, label] == rows for (_, label), rows in counts.items() for name in found
        )
        same_texts = _repeats(table, columns.text) and 2 * len(
            set(table.cells(columns.text or ""))
        ) > len(table) / len(found)
        choices = [
            Choice(f"They are monitors, {how}", {"monitor_column": names, "id": ids})
            for how, ids, possible in (
                ("and a text names a case", columns.text, same_texts),
                ("each with the same cases in the same order", "", alike),
            )
            if possible
        ]
        text = f"In {table.name}, {quote(names)} holds {some(found)}."
        if choices or kind_of(names) == "score":
            pooled = Choice("They are not, and each row is a case", {"monitor_column": ""})
            raise Question(f"{text} Are those monitors?", [*choices, pooled], options=["id"])
        text += " Their rows were pooled. If those are monitors, give each case one ID."
        return [Notice(text, options=("monitor_column", "id"))]
    return []
