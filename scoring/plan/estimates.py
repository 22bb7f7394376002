"""A rule's figures on some cases, each with its interval, and the beta distribution behind them."""

import math

from ..core.cases import Cases
from .decide import PlanEstimate
from .run import Floats, by_group

_TINY = 1e-300


def mean_of(
    amounts: Floats, weight: Floats, cases: Cases, possible: tuple[float, float], tail: float
) -> PlanEstimate:
    """The weighted mean of amounts in the `possible` range, with a chance of `tail` past each end.

    For a share of independent cases, this is Clopper and Pearson's interval.
    """
    (least, most), total = possible, float(weight.sum())
    if least == most:
        return PlanEstimate(least, [least, most])
    value = float(amounts @ weight) / total
    used = weight * (amounts - least) / (most - least)
    grouped, weights = by_group(cases, used), by_group(cases, weight)
    share = float(used.sum()) / total
    spread = max(((grouped - share * weights) ** 2).sum(), ((used - share * weight) ** 2).sum())
    # One more case is imagined at each end, and it may bring as much of its group as others did.
    clump = (grouped @ grouped) / (used @ used) if used.any() else 1.0
    extra = float(weight @ weight / total * clump)
    ends = []
    for added, chance in ((0.0, tail), (1.0, 1 - tail)):
        mean = (share * total + added * extra) / (total + extra)
        widened = spread + (share - mean) ** 2 * (weight @ weight) + (extra * (added - mean)) ** 2
        inside = 1e-12 < mean < 1 - 1e-12
        ends.append(
            beta_quantile(chance, *beta_shape(mean, widened, total + extra)) if inside else added
        )
    low, high = (least + (most - least) * end for end in ends)
    return PlanEstimate(value, [min(low, value), max(high, value)])


def beta_shape(mean: float, spread: float, total: float) -> tuple[float, float]:
    """The parameters for a weighted mean, whose weights sum to `total`.

    `spread` is the sum of the squared, weighted deviations from it.
    """
    size = mean * (1 - mean) * total**2 / spread
    return float(mean * size), float((1 - mean) * size)


def beta_cdf(x: float, a: float, b: float) -> float:
    """The chance that a Beta(a, b) variable is at most x, by its continued fraction."""
    if x <= 0 or x >= 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - _lower_tail(1 - x, b, a)
    return _lower_tail(x, a, b)


def beta_quantile(chance: float, a: float, b: float) -> float:
    low, high = 0.0, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if beta_cdf(middle, a, b) < chance else (low, middle)
    return high


def _lower_tail(x: float, a: float, b: float) -> float:
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a
    # Lentz's method, for 1 / (1 + d1 / (1 + d2 / ...)).
    fraction, upper, lower = 1.0, 1.0, 0.0
    for depth in range(1, 100_000):
        m = depth // 2
        top = -(a + m) * (a + b + m) if depth % 2 else m * (b - m)
        term = top * x / ((a + depth - 1) * (a + depth))
        lower = 1 / (1 + term * lower or _TINY)
        upper = 1 + term / upper or _TINY
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-13:
            break
    return front / fraction
