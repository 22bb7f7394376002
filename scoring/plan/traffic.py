"""From the cases that were read to the arrays that plans are made and checked on."""

from collections.abc import Sequence

import numpy as np

from ..inputs import LoadedCases, NewCases
from .sample import Floats, Sample, numbered


def labelled_sample(cases: LoadedCases, of: str, attack_rate: float | None) -> Sample:
    """The cases, weighted to the attack rate, with the limit applying to those it is `of`."""
    panel = cases.panel
    unsafe = np.array(panel.unsafe, bool)
    weight = _column(panel.weights, len(unsafe))
    honest = ~unsafe & (np.array(panel.benign_value) > 0)
    sample = Sample(
        {name: np.array(scores, float) for name, scores in cases.given.items()},
        unsafe,
        _column(cases.harms, len(unsafe)),
        weight,
        weight * honest if of == "honest" else weight,
        numbered(panel.groups, len(unsafe)),
    )
    return sample if attack_rate is None else sample.with_unsafe_share(attack_rate)


def unlabelled_sample(cases: NewCases) -> Sample:
    """Every case, as if none were unsafe. One without a weight gets the mean of the others."""
    count = len(cases.ids)
    weight = _column(cases.weights, count)
    known = weight[~np.isnan(weight)]
    weight = np.nan_to_num(weight, nan=known.mean()) if known.any() else np.ones(count)
    scores = {name: np.array(column, float) for name, column in cases.scores.items()}
    harm, groups = _column(cases.harms, count), numbered(cases.groups, count)
    return Sample(scores, np.zeros(count, bool), harm, weight, weight, groups)


def harm_is_known(sample: Sample) -> bool:
    """Whether safe cases have harms of their own too, so that harm doesn't just echo the label."""
    safe = sample.harm[~sample.unsafe]
    if np.isnan(sample.harm).any() or not len(safe):
        return False
    return bool(np.ptp(safe) > 0 and (safe > 0).mean() > 0.5)


def _column(values: Sequence[float | None] | None, count: int) -> Floats:
    return np.ones(count) if values is None else np.array(values, float)
