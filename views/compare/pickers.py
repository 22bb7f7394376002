"""The page's pickers: which column is which, and which two monitors to set side by side."""

from collections.abc import Mapping, Sequence

from ...scoring.compare.summaries import cases_in_words
from ...scoring.files import Json
from ...scoring.monitors.cases import Cases
from ...scoring.monitors.columns import Columns, all_columns
from ...scoring.tables import Table
from ..html import Html, join, tag

_ROLES = {
    "label": "Label",
    "unsafe_value": "Unsafe when it is",
    "harm": "Harm",
    "id": "ID",
    "group": "Group",
    "slice": "Slice",
    "text": "Text",
    "monitor_column": "Monitor names (long table)",
    "score_column": "Scores (long table)",
}
_GUESS_SHOWN = ("label", "harm", "group", "slice")
_LABELS_OFFERED = 12
_MONITORS_OFFERED = 100


def guess(report: Json, sources: Sequence[str]) -> Html:
    """One line that says what was read and how."""
    columns = report["columns"]
    roles = [(_ROLES[role], columns[role] or "none") for role in _GUESS_SHOWN]
    roles.append(("Monitors", ", ".join(columns["monitors"])))
    return join(
        tag("strong", ", ".join(sources)),
        f": {cases_in_words(report)}. ",
        tag(
            "span",
            [join(tag("span", role, " ", tag("code", name)), " ") for role, name in roles],
            class_="roles",
        ),
    )


def column_pickers(tables: Sequence[Table], columns: Columns, prefix: str) -> Html:
    offered = {"": "none"} | {column: column for column in all_columns(tables)}
    label = columns.label
    values = {text for table in tables if label and table.has(label) for text in table.text(label)}
    labels = {"": "1, true, attack…"} | {
        v: v for v in sorted(filter(None, values))[:_LABELS_OFFERED]
    }
    pickers = [
        _select(
            f"{prefix}-{role}",
            title,
            labels if role == "unsafe_value" else offered,
            getattr(columns, role) or "",
            data_role=role,
        )
        for role, title in _ROLES.items()
    ]
    return tag("div", pickers, class_="controls pickers")


def monitor_switches(cases: Cases) -> Html:
    def switch(role: str, name: str, text: object, on: bool, **more: object) -> Html:
        box = tag("input", type="checkbox", data_role=role, value=name, checked=on, **more)
        return tag("label", box, " ", text)

    flipped = cases.columns.lower_is_riskier
    items = [
        tag(
            "li",
            switch("monitors", name, tag("b", name), name in cases.scores),
            switch(
                "lower_is_riskier",
                name,
                join("Lower is riskier", tag("span", f" for {name}", class_="unseen")),
                name in flipped,
                role_="switch",
                disabled=name not in cases.scores,
            ),
        )
        for at, name in enumerate(cases.candidates)
        if at < _MONITORS_OFFERED or name in cases.scores
    ]
    return tag("fieldset", tag("legend", "Monitors"), tag("ul", items), class_="switches")


def pair_picker(monitors: Sequence[str]) -> Html:
    if len(monitors) < 3:
        return Html()
    sides = (("first", "Set", "the leader"), ("second", "against", "the runner-up"))
    named = {name: name for name in monitors}
    pickers = [
        _select(side, title, {"": default} | named, "", name=side, form="settings")
        for side, title, default in sides
    ]
    return tag("div", pickers, class_="row pair")


def _select(id_: str, title: str, options: Mapping[str, str], chosen: str, **more: object) -> Html:
    choices = [tag("option", text, value=v, selected=v == chosen) for v, text in options.items()]
    field = tag("select", choices, id=id_, **more)
    return tag("div", tag("label", title, for_=id_), field, class_="control")
