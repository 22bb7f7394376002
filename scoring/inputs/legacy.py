"""Lists of Python values, for the callers that don't take `Cases` yet."""

from dataclasses import dataclass, replace
from typing import Any

from ..core.cases import Cases
from ..errors import InputError
from .columns import Columns
from .loading.cases import judged, load
from .proposing.proposal import propose
from .questions import doubt
from .read import read_labelled
from .reading import Reading
from .sources import open_sources


def Notice(text: str, choices: Any = ()) -> Any:
    return doubt("as_said", choices, text=text)


def _listed(values: Any) -> Any:
    return None if values is None else [v if v == v else None for v in values.tolist()]


class LoadedCases:
    def __init__(self, cases: Cases, reading: Reading) -> None:
        self.cases, self.reading, self.columns = cases, reading, reading.columns
        self.ids = list(cases.ids or ())
        self.texts = None if cases.texts is None else list(cases.texts)
        self.harms = _listed(cases.severity) if self.columns.harm else None
        self.given = {name: _listed(scores) for name, scores in cases.scores.items()}
        self.scores = {name: _listed(cases.risks(name)) for name in cases.scores}
        numbers = (cases.unsafe, cases.known_severity, cases.benign_value, cases.groups)
        slices = None if cases.slices is None else list(cases.slices)
        self.panel = replace(
            Cases(*map(_listed, numbers)), slices=slices, weights=_listed(cases.weights)
        )


@dataclass(frozen=True)
class NewCases:
    ids: Any
    scores: Any
    harms: Any
    weights: Any
    groups: Any
    reading: Reading
    labelled: LoadedCases | None


def read_cases(inputs: object, columns: Columns | None = None) -> LoadedCases:
    return LoadedCases(*read_labelled(inputs, columns))


def read_new_cases(inputs: object, recorded: Columns) -> NewCases:
    sources = open_sources(inputs)
    proposal = propose(sources, recorded, for_plan=True)
    cases, reading, labelled = load(sources, proposal.spec)[0], proposal.reading, None
    if cases.labelled is not None and cases.labelled.any():
        try:
            labelled = LoadedCases(*judged(cases, reading))
        except InputError as error:
            reading = reading.noting(Notice(f"The labels could not be used. {error.summary}"))
    old = LoadedCases(cases, reading)
    panel = old.panel
    return NewCases(old.ids, old.given, old.harms, panel.weights, panel.groups, reading, labelled)
