"""A rule's figures on some cases, each with its interval."""

import math

import numpy as np

from ..core.trust import Evidence
from .beta import beta_quantile, beta_shape
from .figures import Estimate
from .sample import Floats, Sample

_NORMAL_95 = 1.959964


def mean_of(
    amounts: Floats, weight: Floats, sample: Sample, possible: tuple[float, float], tail: float
) -> Estimate:
    """The weighted mean of amounts in the `possible` range, with a chance of `tail` past each end.

    For a share of independent cases, this is Clopper and Pearson's interval.
    """
    (least, most), total = possible, float(weight.sum())
    if least == most:
        return Estimate(least, [least, most])
    value = float(amounts @ weight) / total
    used = weight * (amounts - least) / (most - least)
    by_group, weights = sample.by_group(used), sample.by_group(weight)
    share = float(used.sum()) / total
    spread = max(((by_group - share * weights) ** 2).sum(), ((used - share * weight) ** 2).sum())
    # One more case is imagined at each end, and it may bring as much of its group as others did.
    clump = (by_group @ by_group) / (used @ used) if used.any() else 1.0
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
    return Estimate(value, [min(low, value), max(high, value)])


def share_of_harm(
    reviewed: Floats, sample: Sample, evidence: Evidence, catch_rate: float, *, gap: bool = False
) -> Estimate:
    """The share of harm that these reviews stop. With `gap`, they are one rule's less another's."""
    stake = sample.at_stake / sample.at_stake.sum()
    share = float(stake @ reviewed)
    if evidence.withheld:
        return Estimate(catch_rate * share)
    errors = sample.by_group(stake * (reviewed - share))
    reach = _NORMAL_95 * math.sqrt(errors @ errors)
    plain = share - reach, share + reach
    ends = evidence.widened(share, plain, evidence.harm_step, best=None if gap else 1)
    return Estimate(
        catch_rate * share, (catch_rate * np.clip(ends, -1.0 if gap else 0.0, 1)).tolist()
    )
