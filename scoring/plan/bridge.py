"""The present readers, giving the core's cases."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.cases import Cases
from ..errors import InputError, quote
from ..inputs import (
    Choice,
    Columns,
    LoadedCases,
    Notice,
    Reading,
    Source,
    open_sources,
    read_cases,
    read_new_cases,
)


class NoSuchMonitor(InputError):
    pass


def _floats(values: Any) -> Any:
    return None if values is None else np.array(values, float)


def as_cases(loaded: LoadedCases) -> tuple[Cases, Reading]:
    panel = loaded.panel
    return Cases(
        np.array(panel.unsafe, bool),
        _floats(loaded.harms or panel.severity),
        _floats(panel.benign_value),
        None if panel.groups is None else np.unique(panel.groups, return_inverse=True)[1],
        weights=_floats(panel.weights),
        scores={name: _floats(column) for name, column in loaded.given.items()},
        lower_is_riskier=loaded.columns.lower_is_riskier,
        ids=loaded.ids,
    ), loaded.reading


def read_labelled(inputs: object, columns: Columns | None = None) -> tuple[Cases, Reading]:
    return as_cases(read_cases(inputs, columns))


def read_new(inputs: object, recorded: Columns, chosen: Columns) -> tuple[Cases, Reading]:
    try:
        new = _read(open_sources(inputs), recorded, chosen)
    except InputError as error:
        if error.summary.startswith("No monitor is named"):
            raise NoSuchMonitor(error.summary) from None
        raise
    count = len(new.ids)
    unsafe, labelled, benign = np.zeros(count, bool), np.zeros(count, bool), np.ones(count)
    if new.labelled:
        place = {case: at for at, case in enumerate(new.ids)}
        rows = [place[case] for case in new.labelled.ids]
        labelled[rows], unsafe[rows] = True, new.labelled.panel.unsafe
        benign[rows] = new.labelled.panel.benign_value
    return Cases(
        unsafe,
        _floats(new.harms or np.ones(count)),
        benign,
        None if new.groups is None else np.unique(new.groups, return_inverse=True)[1],
        weights=_floats(new.weights),
        scores={name: _floats(column) for name, column in new.scores.items()},
        ids=new.ids,
        labelled=labelled,
    ), new.reading


def new_batches(
    inputs: object, recorded: Columns, chosen: Columns
) -> Iterator[tuple[Cases, Reading]]:
    yield read_new(inputs, recorded, chosen)


def judged(cases: Cases, reading: Reading) -> tuple[Cases, Reading]:
    return cases.only_labelled(), reading


def _read(sources: Sequence[Source], recorded: Columns, chosen: Columns) -> Any:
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
