"""Each monitor weighted by harm: cases are reviewed by their risk times the harm at stake."""

import math

import numpy as np

from ..core.cases import Cases
from ..core.logistic import Floats, fit_logistic, sigmoid
from ..core.ranking import Ranking

# The risk is fitted on at most this many stretches of a ranking, so that a long table is quick.
_STRETCHES = 1000


def harm_is_known(cases: Cases) -> bool:
    """Whether safe cases have harms of their own too, so that harm doesn't just echo the label."""
    safe = cases.severity[~cases.unsafe]
    if np.isnan(cases.severity).any() or not len(safe):
        return False
    return bool(np.ptp(safe) > 0 and (safe > 0).mean() > 0.5)


def expected_harms(ranking: Ranking) -> Floats | None:
    """Each case's harm times its chance of being unsafe. A case without a score gets NaN.

    The chance is a logistic curve on the log-odds of the score's percentile, so rescaling the
    scores changes nothing. None if higher scores are no riskier.
    """
    if ranking.auroc is None:
        return None
    first = 1 if ranking.missing else 0
    cases, unsafe = (np.array(totals[first:]) - totals[first] for totals in ranking.tally[:2])
    cuts = np.unique(np.searchsorted(cases / cases[-1], np.linspace(0, 1, _STRETCHES + 1)))
    # Each stretch counts twice: once with its unsafe cases, and once with its safe ones.
    weights = np.concatenate([np.diff(unsafe[cuts]), np.diff((cases - unsafe)[cuts])])
    model = fit_logistic(
        np.tile(_log_odds(cases[cuts]), 2)[:, None],
        np.repeat([True, False], len(cuts) - 1),
        weights * (len(ranking.order) - ranking.missing) / cases[-1],
    )
    if model.slopes[0] < 1e-9:
        return None
    by_block = sigmoid(model.intercept + model.slopes[0] * _log_odds(cases))
    risks = np.full(len(ranking.order), math.nan)
    risks[ranking.order[ranking.missing :]] = np.repeat(by_block, np.diff(ranking.edges[first:]))
    return np.asarray(risks * ranking.cases.severity)


def _log_odds(running: Floats) -> Floats:
    """Of the share of cases that lie below the middle of each stretch, from its running totals."""
    above = np.clip((running[:-1] + running[1:]) / 2 / running[-1], 1e-12, 1 - 1e-12)
    return np.asarray(np.log((1 - above) / above))
