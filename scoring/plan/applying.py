"""Running a plan on new files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..errors import InputError, quote
from ..inputs import Choice, Columns, NewCases, Notice, Source, open_sources, read_new_cases
from ..tables import write_csv
from ..words import listed
from .deployed import Plan, Verdict
from .request import spelt

DECISION_COLUMNS = ("id", "action", "called", "spend")


def read_for(plan: Plan, inputs: object, chosen: Columns) -> NewCases:
    """New cases, read as the plan's own were but for what `chosen` says."""
    if chosen.monitors or set(chosen.lower_is_riskier) - set(plan.columns.lower_is_riskier):
        raise InputError(
            "A plan fixes its monitors, and which way each one runs. Give their scores under the "
            "names and on the scales that it was made with, or make a new plan."
        )
    flipped = tuple(name for name in plan.columns.lower_is_riskier if name in plan.monitors)
    recorded = replace(plan.columns, files_are=None, sheets=()).overridden_by(chosen)
    recorded = replace(recorded, monitors=plan.monitors, lower_is_riskier=flipped)
    try:
        cases = _read(open_sources(inputs), recorded, chosen)
    except InputError as error:
        if not error.summary.startswith("No monitor is named"):
            raise
        by_file = plan.columns.files_are == "monitors"
        raise InputError(
            f"{error.summary} The plan calls {listed(list(map(quote, plan.monitors)))}. Give "
            f"each one’s column{', or the file that holds its scores,' * by_file} that name."
        ) from None
    if plan.rule.needs_harm and cases.harms is None:
        raise InputError(
            f"The plan weighs by the harm at stake, and no column is named {quote(recorded.harm)}. "
            "Add it, or name another (--harm)."
        )
    # A file may spell a monitor's name in another case.
    named = {name: cases.scores[spelt(name, cases.scores)] for name in plan.monitors}
    return replace(cases, scores=named)


def _read(sources: Sequence[Source], recorded: Columns, chosen: Columns) -> NewCases:
    """Where the files lack the plan's label, weight or group, it is guessed as `compare` would."""
    guessed: dict[str, Any] = {
        role: None
        for role in ("label", "weight", "group")
        if getattr(chosen, role) is None
        and not any(source.table.has(getattr(recorded, role) or "\0") for source in sources)
    }
    words: dict[str, Any] = {"unsafe_value": chosen.unsafe_value, "safe_value": chosen.safe_value}
    notices = []
    try:
        cases = read_new_cases(
            sources, replace(recorded, **guessed | (words if "label" in guessed else {}))
        )
    except InputError as error:
        # A doubtful guess must not stop a plan from being run.
        cases = read_new_cases(sources, recorded)
        notices.append(Notice(f"No other column was used. {error.summary}"))
    for role in guessed:
        if column := getattr(cases.reading.columns, role):
            text = f"{quote(column)} was taken for the {role}, which it was not in making the plan."
            notices.append(Notice(text, (Choice(f"Use no {role}", {role: ""}),)))
    reading = replace(cases.reading, notices=(*cases.reading.notices, *notices))
    return replace(cases, reading=reading)


def apply_plan(
    plan: Plan, scores: Mapping[str, Sequence[float | None]], harms: Sequence[float | None]
) -> list[Verdict]:
    """What `Plan.decide` gives for each case."""
    rows = zip(harms, *(scores[name] for name in plan.monitors), strict=True)
    return [
        plan.verdict(*plan.rule.decide(dict(zip(plan.monitors, row, strict=True)).get, harm))
        for harm, *row in rows
    ]


def decisions_csv(ids: Sequence[str], verdicts: Sequence[Verdict]) -> bytes:
    """IDs are left exactly as they were, so that the file can be joined to its cases."""
    rows = (
        (case, verdict.action, ";".join(verdict.called), float(f"{verdict.spend:.12g}"))
        for case, verdict in zip(ids, verdicts, strict=True)
    )
    return write_csv(DECISION_COLUMNS, rows)
