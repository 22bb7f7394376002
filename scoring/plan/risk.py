"""Which monitors know anything, and logistic models of risk from their scores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..core.cases import Cases
from ..core.logistic import Logistic, fit_logistic, sigmoid
from .rule import Score, Term
from .run import Floats, at_stake, groups_of, term_values, weights_of

# Standard errors above chance that a monitor needs. Noise gets there about once in a thousand.
USEFUL = 3.2
_EDGE = 1e-6
# Beyond this, a score's square would overflow.
_LARGEST = 1e100


def evidence(values: Floats, cases: Cases) -> float:
    """How many standard errors above chance a score ranks unsafe cases, overall or at its top."""
    scored = ~np.isnan(values)
    unsafe, weight, group = (
        cases.unsafe[scored],
        weights_of(cases)[scored],
        groups_of(cases)[scored],
    )
    if unsafe.all() or not unsafe.any():
        return 0.0
    _, tie, counts = np.unique(values[scored], return_inverse=True, return_counts=True)
    ranks = ((np.cumsum(counts) - counts / 2) / len(tie))[tie]
    contrast = weight / np.where(unsafe, weight[unsafe].sum(), -weight[~unsafe].sum())
    found = []
    # The eighth power of a rank picks out the highest scores.
    for feature in (ranks, ((ranks**2) ** 2) ** 2):
        centred = feature - feature.mean()
        gap, variance = contrast @ centred, (contrast @ contrast) * centred.var()
        if variance < 1e-20:
            return 0.0
        # A few unsafe cases and a rare flag coincide more often than a normal curve allows.
        skew = max(0.0, (contrast**2 @ contrast) * (centred**2 @ centred) / len(tie) / variance)
        means = np.where(unsafe, centred[unsafe].mean(), centred[~unsafe].mean())
        errors = contrast * (centred - means)
        by_group = np.bincount(group, errors)
        design_effect = max(1.0, (by_group @ by_group) / (errors @ errors + 1e-20))
        found.append(float(gap / math.sqrt(design_effect * (variance + skew * abs(gap) / 3))))
    return max(found) if max(found) > 0 else found[0]


class RiskModels:
    """Models fitted on some cases, for monitors with these signs (-1 where lower is riskier)."""

    def __init__(self, cases: Cases, signs: Mapping[str, float]) -> None:
        self._cases = cases
        self._plain = _balanced(weights_of(cases), cases)
        # Unsafe cases count by their harm, so that a sum of scores aims at harm and not at cases.
        self._by_harm = _balanced(np.where(cases.unsafe, at_stake(cases), weights_of(cases)), cases)
        self._fits: dict[tuple[tuple[Term, ...], bool], Logistic] = {}
        self._terms = {
            name: max(_scales(name, sign, cases), key=lambda term: self._fit((term,)).likelihood)
            for name, sign in signs.items()
        }

    def likelihood(self, monitors: Sequence[str]) -> float:
        return self._fit(self._terms_of(monitors)).likelihood

    def are_specialists(self, *pair: str) -> bool:
        """Whether the unsafe cases that one scores high tend to be those that the other misses."""
        values = np.array([term_values(term, self._cases) for term in self._terms_of(pair)])
        both = values[:, self._cases.unsafe & ~np.isnan(values).any(axis=0)]
        return both.shape[1] > 1 and bool(np.cov(both)[0, 1] < 0)

    def summed(self, monitors: Sequence[str]) -> Score | None:
        """The monitors' weighted sum, or None if one of them would count against itself."""
        terms = self._terms_of(monitors)
        slopes = self._fit(terms).slopes
        return Score(_weighted(terms, slopes / slopes[0])) if slopes.min() > 0 else None

    def times_harm(self, monitors: Sequence[str], unsafe_share: float) -> Score | None:
        """Harm times the risk that the monitors give, in traffic with this share unsafe."""
        terms = self._terms_of(monitors)
        model = self._fit(terms, plain=True)
        here = float(self._cases.unsafe.mean())
        shift = math.log(unsafe_share / (1 - unsafe_share)) - math.log(here / (1 - here))
        if model.slopes.min() <= 0:
            return None
        weighted = _weighted(terms, model.slopes)
        # Rounding the weights must not move the typical case's log-odds.
        values = [float(np.nanmedian(term_values(term, self._cases))) for term in terms]
        rounded = [abs(term.weight) for term in weighted]
        shift += float((model.slopes - rounded) @ values)
        return Score(weighted, True, round(model.intercept + shift, 2))

    def smoothed(self, harm_is_known: bool) -> tuple[Floats, Floats]:
        """Each case's expected part of the harm, and of the safe traffic, given all its scores.

        Both sum to 1. They vary far less than the labels do, so plans are compared on them.
        """
        cases, columns = self._cases, []
        for term in self._terms.values():
            values = term_values(term, cases)
            missing = np.isnan(values)
            values[missing] = np.median(values[~missing])
            bend = np.quantile(values[~cases.unsafe], 0.9)
            columns += [values, np.maximum(values, bend), *([missing] if missing.any() else [])]
        if harm_is_known:
            columns.append(np.log(cases.severity + cases.severity.mean() / 100))
        weight = self._plain if harm_is_known else self._by_harm
        features = np.column_stack(columns)
        model = fit_logistic(features, cases.unsafe, weight)
        risk = sigmoid(model.intercept + features @ model.slopes)
        harm, safe = weight * risk * (cases.severity if harm_is_known else 1), weight * (1 - risk)
        return harm / harm.sum(), safe / safe.sum()

    def _terms_of(self, monitors: Sequence[str]) -> tuple[Term, ...]:
        return tuple(self._terms[name] for name in monitors)

    def _fit(self, terms: tuple[Term, ...], plain: bool = False) -> Logistic:
        if (terms, plain) not in self._fits:
            features = np.column_stack([term_values(term, self._cases) for term in terms])
            weight = self._plain if plain else self._by_harm
            self._fits[terms, plain] = fit_logistic(features, self._cases.unsafe, weight)
        return self._fits[terms, plain]


def _scales(name: str, sign: float, cases: Cases) -> list[Term]:
    """The ways to put a monitor in a sum: as it is, and a probability as log-odds too."""
    values = cases.scores[name]
    finite = values[np.isfinite(values)].clip(-_LARGEST, _LARGEST)
    if not len(finite):
        return [Term(name, sign, low=-1.0, high=1.0)]
    low, high = map(float, np.quantile(finite, (0.02, 0.98), method="nearest"))
    reach = 3 * (high - low) or float(np.ptp(finite)) or 1.0
    linear = Term(name, sign)
    # One wild score would otherwise set the scale of them all.
    if np.nanmin(values) < low - reach or np.nanmax(values) > high + reach:
        linear = Term(
            name, sign, low=float(f"{low - reach:.6g}"), high=float(f"{high + reach:.6g}")
        )
    inside = finite[(finite > 0) & (finite < 1)]
    if not len(inside) or np.nanmin(values) < 0 or np.nanmax(values) > 1:
        return [linear]
    digits = -math.floor(math.log10(max(_EDGE, min(inside.min(), 1 - inside.max()))))
    return [linear, Term(name, sign, True, float(f"1e-{digits}"), float("0." + "9" * digits))]


def _weighted(terms: Sequence[Term], weights: Floats) -> tuple[Term, ...]:
    return tuple(
        replace(term, weight=term.weight * float(f"{weight:.3g}"))
        for term, weight in zip(terms, weights, strict=True)
    )


def _balanced(weight: Floats, cases: Cases) -> Floats:
    """Weights that keep their ratios within a class, and sum to its number of cases."""
    unsafe = cases.unsafe
    means: Floats = np.where(unsafe, weight[unsafe].mean(), weight[~unsafe].mean())
    return weight / means
