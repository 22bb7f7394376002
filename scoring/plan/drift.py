"""What each monitor's scores looked like when a plan was made, and whether they still do.

Only the cases that reach a monitor's step count, since in use it is not called on the others.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..core.cases import Cases
from ..errors import InputError
from ..storage.codec import ShapeError, from_json, to_json
from ..storage.files import Json
from .rule import Rule
from .run import Flags, Floats, groups_of, run, weights_of

_QUANTILES = np.array([*np.linspace(0.05, 0.95, 10), 0.98])
# The chance that any monitor is blamed when nothing changed.
FALSE_ALARM = 0.005
# A share that moves by less than this is ordinary drift, however many cases prove it.
LEAST_CHANGE = 0.1
# But high scores are few, and are what a plan acts on. They have gone when this part is left.
_LEFT = 0.2
# Scores are on another scale when this share is far outside their range, or they span this little.
_OUTSIDE, _SQUEEZED = 0.25, 0.3
# Watched like a monitor if the plan weighs by it, but only for its scale.
HARM = "the harm at stake"


@dataclass(frozen=True)
class ClassScores:
    """One class's shares: with no score, with the commonest score, and below each cut.

    `units` is how many independent, equal cases they rest on.
    """

    units: float
    missing: float
    commonest: float
    below: tuple[float, ...]


@dataclass(frozen=True)
class ScoresSeen:
    low: float
    high: float
    cuts: tuple[float, ...]
    unsafe_share: float
    safe: ClassScores
    unsafe: ClassScores


@dataclass(frozen=True)
class Change:
    """`kind` is missing, stuck, rescaled or shifted. `now` and `then` are the shares that show it.

    `value` is the score that it is stuck on, or the cut that the shares lie below.
    """

    monitor: str
    kind: str
    now: float
    then: float
    value: float
    range_now: tuple[float, float]
    range_then: tuple[float, float]


def remember(rule: Rule, cases: Cases) -> Json:
    """A plan's `scores_seen`."""
    seen, cases = {}, _with_harm(cases)
    for _, monitor, reached in _called(rule, cases):
        scores, weights = cases.scores[monitor], weights_of(cases)
        finite = np.sort(scores[reached & np.isfinite(scores)])
        if len(finite):
            cuts = _cuts(finite)
            seen[monitor] = ScoresSeen(
                *_range(finite),
                cuts,
                round(float(np.average(cases.unsafe[reached], weights=weights[reached])), 4),
                _described(cases, monitor, reached & ~cases.unsafe, cuts),
                _described(cases, monitor, reached & cases.unsafe, cuts),
            )
    return {monitor: to_json(each) for monitor, each in seen.items()}


def changes(rule: Rule, stored: Json, cases: Cases, unsafe_share: float | None) -> list[Change]:
    """The monitors whose scores have clearly changed, at the first step that has any.

    Up to `unsafe_share` of the cases may be unsafe; with None, as many as when the plan was made.
    """
    try:
        seen: Mapping[str, ScoresSeen] = {m: from_json(ScoresSeen, s) for m, s in stored.items()}
    except ShapeError as error:
        raise InputError(f"The plan’s scores_seen is damaged: {error}.") from None
    found: dict[int, list[Change]] = {}
    cases = _with_harm(cases)
    for step, monitor, reached in _called(rule, cases):
        if monitor in seen and reached.any():
            then = seen[monitor]
            # Few attacks overall can be most of what passes a gate.
            most = 1.0 if step and unsafe_share else max(unsafe_share or 0, then.unsafe_share)
            change = _change(cases, monitor, reached, then, most, len(seen))
            if change and (monitor != HARM or change.kind == "rescaled"):
                found.setdefault(step, []).append(change)
    return found[min(found)] if found else []


def _called(rule: Rule, cases: Cases) -> Iterator[tuple[int, str, Flags]]:
    """Cases that reach a step only by lot are left out."""
    for step, chances in enumerate(run(rule, cases).reached):
        reached = chances == 1
        for monitor in rule.called_within(step + 1)[len(rule.called_within(step)) :]:
            yield step, monitor, reached
    if rule.needs_harm:
        yield 0, HARM, np.ones(len(cases), bool)


def _with_harm(cases: Cases) -> Cases:
    return replace(cases, scores={**cases.scores, HARM: cases.severity})


def _cuts(ordered: Floats) -> tuple[float, ...]:
    """Between neighbouring scores, so that rounding a score never moves it across one."""
    distinct = np.unique(ordered)
    if len(distinct) < 2:
        return ()
    places = np.searchsorted(distinct, np.quantile(ordered, _QUANTILES, method="lower"))
    places = np.unique(np.minimum(places, len(distinct) - 2))
    return tuple((distinct[places] / 2 + distinct[places + 1] / 2).tolist())


def _range(scores: Floats) -> tuple[float, float]:
    return (float(scores.min()), float(scores.max())) if len(scores) else (0.0, 0.0)


def _described(cases: Cases, monitor: str, rows: Flags, cuts: tuple[float, ...]) -> ClassScores:
    scores, weights = cases.scores[monitor][rows], weights_of(cases)[rows]
    if not weights.any():
        return ClassScores(0.0, 0.0, 0.0, (0.0,) * len(cuts))
    weights = weights / weights.sum()
    by_group = np.bincount(groups_of(cases)[rows], weights)
    return ClassScores(
        round(float(1 / (by_group @ by_group)), 1),
        round(float(weights @ np.isnan(scores)), 4),
        round(_commonest(scores, weights)[1], 4),
        tuple(round(float(weights @ (scores < cut)), 4) for cut in cuts),
    )


def _commonest(scores: Floats, weights: Floats) -> tuple[float, float]:
    """The score that most cases have, and their weight."""
    scored = ~np.isnan(scores)
    values, which = np.unique(scores[scored], return_inverse=True)
    shares = np.bincount(which, weights[scored])
    return (float(values[shares.argmax()]), float(shares.max())) if len(values) else (0.0, 0.0)


def _change(
    cases: Cases, monitor: str, rows: Flags, then: ScoresSeen, most_unsafe: float, monitors: int
) -> Change | None:
    now, scores = _described(cases, monitor, rows, then.cuts), cases.scores[monitor][rows]
    weights, finite = weights_of(cases)[rows], scores[np.isfinite(scores)]
    if not now.units:
        return None
    enough = math.log(2 * monitors * (len(then.cuts) + 3) / FALSE_ALARM)
    mixes = [0.0] if not then.unsafe.units else [1.0] if not then.safe.units else [0.0, most_unsafe]
    units = min(_mixed_units(then, mix) for mix in mixes)

    def moved(share: float, safe: float, unsafe: float) -> tuple[float, float] | None:
        """The share now and then, if no mix of the two classes explains it."""
        ends = [safe + mix * (unsafe - safe) for mix in mixes]
        nearest = min(max(share, min(ends)), max(ends))
        sure = _evidence(share, now.units, nearest, units) > enough
        matters = abs(share - nearest) >= LEAST_CHANGE or 1 - share < _LEFT * (1 - nearest)
        return (share, nearest) if sure and matters else None

    def change(kind: str, shares: tuple[float, float], value: float = 0.0) -> Change:
        return Change(monitor, kind, *shares, value, _range(finite), (then.low, then.high))

    if (shares := moved(now.missing, then.safe.missing, then.unsafe.missing)) and _rose(shares):
        return change("missing", shares)
    margin = (then.high - then.low) / 4
    far = np.isfinite(scores) & ((scores < then.low - margin) | (scores > then.high + margin))
    if (shares := moved(float(np.average(far, weights=weights)), 0, 0)) and shares[0] >= _OUTSIDE:
        return change("rescaled", shares)
    # Fewer missing scores are no fault, so shares below a cut are of the scored cases.
    shifts = [
        (shares, cut)
        for cut, *each in zip(
            then.cuts, *map(_of_scored, (now, then.safe, then.unsafe)), strict=True
        )
        if now.missing < 1 and (shares := moved(*each))
    ]
    shift = max(shifts, key=lambda found: abs(found[0][0] - found[0][1]), default=None)
    low, high = _range(finite)
    if shift and 0 < high - low < _SQUEEZED * (then.cuts[-1] - then.cuts[0]):
        return change("rescaled", *shift)
    stuck = moved(now.commonest, then.safe.commonest, then.unsafe.commonest)
    if stuck and _rose(stuck):
        return change("stuck", stuck, _commonest(scores, weights)[0])
    return change("shifted", *shift) if shift else None


def _rose(shares: tuple[float, float]) -> bool:
    return shares[0] > shares[1]


def _of_scored(scores: ClassScores) -> list[float]:
    return [min(1.0, share / (1 - scores.missing or 1)) for share in scores.below]


def _mixed_units(seen: ScoresSeen, unsafe: float) -> float:
    """What a mix of the two classes rests on. A group may hold both, so their errors add."""
    parts = ((1 - unsafe, seen.safe.units), (unsafe, seen.unsafe.units))
    return sum(share / math.sqrt(units) for share, units in parts if share) ** -2


def _evidence(first: float, first_units: float, second: float, second_units: float) -> float:
    """The log likelihood ratio of two shares against one: half the statistic of the G-test."""
    pooled = (first * first_units + second * second_units) / (first_units + second_units)
    return sum(
        units * part * math.log(part / whole)
        for share, units in ((first, first_units), (second, second_units))
        for part, whole in ((share, pooled), (1 - share, 1 - pooled))
        if part > 0 and whole > 0
    )
