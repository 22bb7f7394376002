"""Loaded cases as the core's columns."""

import numpy as np

from ..core.arrays import coded
from ..core.cases import Cases
from ..inputs import Columns, LoadedCases, Reading, read_cases


def read_labelled(files: object, columns: Columns | None = None) -> tuple[Cases, Reading]:
    return as_columns(read_cases(files, columns))


def as_columns(loaded: LoadedCases) -> tuple[Cases, Reading]:
    panel = loaded.panel
    cases = Cases(
        np.array(panel.unsafe, bool),
        np.array(panel.severity, float),
        np.array(panel.benign_value, float),
        groups=None if panel.groups is None else coded(panel.groups)[1],
        slices=panel.slices,
        weights=None if panel.weights is None else np.array(panel.weights, float),
        scores={name: np.array(scores, float) for name, scores in loaded.given.items()},
        lower_is_riskier=loaded.columns.lower_is_riskier,
        ids=loaded.ids,
        texts=loaded.texts,
    )
    return cases, loaded.reading
