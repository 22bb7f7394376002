"""The shapes that a rule may have, and tables of what each would stop and review at its gates."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from ..core.cases import Cases
from ..core.steps import Steps
from .attacks import Attacks
from .ladder import are_whole, just_above
from .request import SearchSetup
from .risk import RiskModels, evidence
from .rule import ALLOW, REVIEW, Prices, Rule, Score, Step
from .run import Floats, Whole, at_stake, counted_weights, score_values, weights_of

_MOST_PAIRED = 6
# Standard errors above chance at which a monitor is tried, on the cases that choose.
_WORTH_TRYING = 2.5
# Against an attacker: the shares of what a gate would allow that may go on anyway.
_AUDITS = (0.0, 0.1, 0.25, 0.5)
# The log-likelihood that a monitor must add to another, and to a sum of two or more.
_ADDS_TO_ONE, _ADDS_TO_MORE = 3.0, 4.0
# Shares of the traffic above each threshold that is tried: in a cascade's first step, and its last.
GATES = np.array([0.05, 0.1, 0.2, 0.4, 0.7, 1.2, 2, 3, 5, 8, 12, 17, 25, 35, 50, 70]) / 100
THRESHOLDS = np.geomspace(1e-4, 1, 128)
# The two quantities in a table.
VALUE, TRAFFIC = 0, 1
_NO_LOW_GATE, _NO_HIGH_GATE = len(GATES), -1
# Labels and the smoothed risk count equally once this many cases lie near a threshold.
_LABELS_EQUAL_AT = 50


@dataclass(frozen=True)
class Shape:
    """A last score, after a first one if this is a cascade."""

    last: Score
    first: Score | None = None

    @property
    def monitors(self) -> tuple[str, ...]:
        terms = (*(self.first.terms if self.first else ()), *self.last.terms)
        return tuple(dict.fromkeys(term.monitor for term in terms))


def shapes(
    models: RiskModels, signs: Mapping[str, float], setup: SearchSetup, unsafe_share: float | None
) -> Iterator[Shape]:
    """Each monitor alone, sums and cascades. With `unsafe_share`, each weighted by harm too."""

    def scores(*monitors: str) -> list[Score | None]:
        alone = Score.alone(monitors[0], signs[monitors[0]])
        plain = alone if len(monitors) == 1 else models.summed(monitors)
        return [plain, models.times_harm(monitors, unsafe_share) if unsafe_share else None]

    def adds(monitors: Sequence[str], without: Sequence[str]) -> float:
        return models.likelihood(monitors) - models.likelihood(without)

    attacked = setup.attacker.tries > 1
    by_strength = sorted(signs, key=lambda name: (-round(models.likelihood([name]), 6), name))
    for name in by_strength:
        yield from map(Shape, filter(None, scores(name)))
    for cheap, dear in combinations(_worth_pairing(by_strength, setup.prices), 2):
        if not (attacked or adds([cheap, dear], [cheap]) > _ADDS_TO_ONE):
            continue
        sums = scores(cheap, dear)
        for first, alone, summed in zip(scores(cheap), scores(dear), sums, strict=True):
            # The cheap score is paid for by then, and choosing whether to add it would mostly
            # chase noise. Only specialists do better apart, or a pair that an attacker plays on.
            apart = attacked or models.are_specialists(cheap, dear)
            lasts = (alone, summed) if apart else (summed or alone,)
            yield from (Shape(last, first) for last in lasts if first and last)
        if adds([cheap, dear], [dear]) > _ADDS_TO_ONE:
            yield from map(Shape, filter(None, sums))
    chosen, others = by_strength[:1], by_strength[1:]
    while others:
        best = max(others, key=lambda name: round(adds([*chosen, name], chosen), 6))
        if not adds([*chosen, best], chosen) > _ADDS_TO_MORE:
            return
        chosen.append(best)
        others.remove(best)
        yield from map(Shape, filter(None, scores(*chosen)))


def _worth_pairing(by_strength: Sequence[str], prices: Prices) -> list[str]:
    """The strongest, and those that are cheaper than every stronger one; cheapest first."""
    price = [prices.of([name]) for name in by_strength]
    bargains = [n for at, n in enumerate(by_strength) if price[at] < min(price[:at], default=0)]
    kept = list(dict.fromkeys([*by_strength[:2], *bargains[::-1][:3], *by_strength]))
    paired = [name for name in by_strength if name in kept[:_MOST_PAIRED]]
    return sorted(paired, key=lambda name: prices.of([name]))


@dataclass(frozen=True)
class Cuts:
    """Thresholds of a score, from the highest down, and how many of them each case is not above.

    A case without a score is in a bin of its own, after the others.
    """

    values: Floats
    bins: np.ndarray


def cut(score: Score, cases: Cases, traffic: Floats, shares: Floats, *, gate: bool) -> Cuts:
    """Thresholds with at most these rising shares of the traffic above them."""
    values = score_values(score, cases)
    missing = np.isnan(values)
    distinct, tie = np.unique(-values[~missing], return_inverse=True)
    above = np.cumsum(np.bincount(tie, traffic[~missing]))
    places = np.minimum(np.searchsorted(above, shares * (1 + 1e-9)), len(distinct) - 1)
    cuts = -distinct[places]
    if gate:
        # Between two scores, so that it doesn't matter which side includes the gate.
        higher = np.where(places > 0, -distinct[places - 1], math.inf)
        whole = are_whole(distinct)
        pairs = zip(cuts.tolist(), higher.tolist(), strict=True)
        cuts = np.array([just_above(low, high, score, whole) for low, high in pairs])
    bins = np.searchsorted(-cuts, -values, side="right")
    return Cuts(cuts, np.where(missing, len(cuts) + 1, bins))


@dataclass(frozen=True)
class GatedShapes:
    """Shapes with their gates, along the first axis of each array.

    `reviewed` is by quantity and last threshold, among the cases with scores, and `missing` by
    quantity. `going_on` is the share of the traffic that reaches the last step.
    """

    shape: Whole
    low: Whole
    high: Whole
    audit: Floats
    reviewed: Floats
    missing: Floats
    going_on: Floats

    @property
    def gates(self) -> Whole:
        return np.asarray(
            (self.low != _NO_LOW_GATE) * 1 + (self.high != _NO_HIGH_GATE) + (self.audit > 0)
        )


class ShapeTables:
    """Made once, for any limit.

    Attributes:
        value: What reviewing each case is worth, as a share of all the harm.
        traffic: Each case's share of the traffic that the limit counts.
    """

    def __init__(self, cases: Cases, setup: SearchSetup, useful: Mapping[str, float]) -> None:
        self.cases, self.setup, self.useful = cases, setup, useful
        judged = cases.only_labelled()
        self.models = RiskModels(judged, useful) if useful else None
        models, attacker = self.models, setup.attacker
        if attacker.tries > 1 and attacker.sees is not None and cases.unsafe.any():
            judged = Attacks(cases, setup, setup.review_share).submitted(attacker).only_labelled()
            models = models and RiskModels(judged, useful)
        # A case without a label is traffic, and nothing is known of its harm.
        known = slice(None) if cases.labelled is None else cases.labelled
        self.value, traffic = np.zeros(len(cases)), counted_weights(cases, setup.policy) * 1.0
        self.value[known], traffic[known] = self._blended(judged, models)
        self.traffic = traffic / (traffic.sum() or 1)
        self.shapes: list[Shape] = []
        self._cuts: dict[tuple[Score, bool], Cuts] = {}
        self._by_shape: list[Floats] = []

    def add(self, shape: Shape) -> None:
        scores = filter(None, (shape.first, shape.last))
        if not any(np.isnan(score_values(score, self.cases)).all() for score in scores):
            self.shapes.append(shape)
            self._by_shape.append(self._table(shape))

    @cached_property
    def _tables(self) -> Floats:
        return np.array(self._by_shape)

    def candidates(self, reviews: float) -> GatedShapes:
        """Those worth trying when this share of the traffic could be reviewed."""
        shape, low, high, tried = self._gates(reviews)
        audit = np.take(_AUDITS, tried)
        above = self._tables[shape, :, high] * (high != _NO_HIGH_GATE)[:, None, None]
        passed = self._tables[shape, :, low]
        passed += audit[:, None, None] * (self._tables[shape, :, _NO_LOW_GATE] - passed) - above
        # The last two thresholds take in every case with a score, and every case without.
        reviewed = above[:, :, -2:].sum(axis=2, keepdims=True) + passed[:, :, :-1]
        missing = self._tables[shape, :, -1, -2:].sum(axis=2) + passed[:, :, -1]
        going_on = passed[:, TRAFFIC, -2:].sum(axis=1).clip(0, 1)
        return GatedShapes(shape, low, high, audit, reviewed, missing, going_on)

    def above(self, shape: int, place: float) -> float:
        """The share of the traffic above a last threshold, or between two, with no gates."""
        shares = self._tables[shape, TRAFFIC, _NO_LOW_GATE, :-1]
        return float(np.interp(place, np.arange(len(shares)), shares))

    def step_prices(self, found: GatedShapes, prices: Prices) -> Floats:
        """Two rows: the price of each candidate's first step, and of the rest."""
        split = [(s.monitors, 1 if s.first else len(s.monitors)) for s in self.shapes]
        both = np.array([(prices.of(names[:at]), prices.of(names[at:])) for names, at in split])
        return both[found.shape].T

    def rule(self, found: GatedShapes, at: int, reviews_missing: bool) -> Rule:
        """A candidate, with no last threshold."""
        shape, low, high = self.shapes[found.shape[at]], found.low[at], found.high[at]
        steps = [Step(shape.last)]
        if shape.first:
            gates = self.cuts(shape.first, gate=True).values.tolist()
            review_above = math.inf if high == _NO_HIGH_GATE else gates[high]
            gate = Step(shape.first, [*gates, -math.inf][low], review_above)
            steps.insert(0, replace(gate, audit_share=float(found.audit[at])))
        return Rule(tuple(steps), REVIEW if reviews_missing else ALLOW)

    def cuts(self, score: Score, *, gate: bool = False) -> Cuts:
        if (score, gate) not in self._cuts:
            shares = GATES if gate else THRESHOLDS
            self._cuts[score, gate] = cut(score, self.cases, self.traffic, shares, gate=gate)
        return self._cuts[score, gate]

    def _table(self, shape: Shape) -> Floats:
        """By quantity, gate and threshold: the total above both. The last of each is missing."""
        size = (len(GATES) + 2, len(THRESHOLDS) + 2)
        gates = self.cuts(shape.first, gate=True).bins if shape.first else _NO_LOW_GATE
        cells = gates * size[1] + self.cuts(shape.last).bins
        table: Floats = np.array(
            [np.bincount(cells, part, size[0] * size[1]) for part in (self.value, self.traffic)],
            float,
        ).reshape(2, *size)
        table[:, :-1] = table[:, :-1].cumsum(axis=1)
        table[:, :, :-1] = table[:, :, :-1].cumsum(axis=2)
        return table

    def _gates(self, reviews: float) -> np.ndarray:
        """Each candidate's shape, low gate, high gate and place in `_AUDITS`, as four rows."""
        highs = {int(np.searchsorted(GATES, reviews * part)) - 1 for part in (0.3, 0.7)}
        found, audits = [], len(_AUDITS) if self.setup.attacker.tries > 1 else 1
        for at, shape in enumerate(self.shapes):
            if shape.first is None:
                found.append((at, _NO_LOW_GATE, _NO_HIGH_GATE, 0))
                continue
            saves = self.setup.prices.of(shape.monitors[1:]) > 0
            found += [
                (at, low, high, audit)
                for low in (range(4, _NO_LOW_GATE + 1) if saves else [_NO_LOW_GATE])
                for high in sorted({_NO_HIGH_GATE, *highs})
                for audit in range(1 if low == _NO_LOW_GATE else audits)
                if high < low and (low, high) != (_NO_LOW_GATE, _NO_HIGH_GATE)
            ]
        return np.array(found).T

    def _blended(self, cases: Cases, models: RiskModels | None) -> tuple[Floats, Floats]:
        """What reviewing each case is worth, and its weight in the traffic that is counted."""
        setup, unsafe = self.setup, cases.unsafe
        all_harm = at_stake(cases).sum() or 1.0
        harm, safe = at_stake(cases) / all_harm, weights_of(cases) * ~unsafe
        counted = counted_weights(cases, setup.policy)
        counted_safe = counted * ~unsafe
        if models:
            attacks = weights_of(cases)[unsafe]
            near = min(attacks.sum() ** 2 / (attacks @ attacks), 0.05 * (~unsafe).sum())
            smoothing = _LABELS_EQUAL_AT / (near + _LABELS_EQUAL_AT)
            smooth_harm, smooth_safe = models.smoothed(setup.harm_is_known)
            harm = harm + smoothing * (smooth_harm - harm)
            safe = safe + smoothing * (smooth_safe * safe.sum() - safe)
            counted_safe = counted_safe + smoothing * (
                smooth_safe * counted_safe.sum() - counted_safe
            )
        spent = setup.policy.costs.of_reviews(weights_of(cases) * unsafe, safe)
        traffic = counted_safe + counted * unsafe
        return setup.policy.costs.stopped(harm) - spent / all_harm, traffic


def tabulate(cases: Cases, setup: SearchSetup) -> Steps[ShapeTables]:
    """The tables of every shape of the useful monitors, and of each monitor alone."""
    tables = ShapeTables(cases, setup, _worth_trying(cases.only_labelled(), setup))
    found = [Shape(Score((), by_harm=True))] if setup.harm_is_known else []
    if tables.models:
        counted, unsafe_share = counted_weights(cases, setup.policy), None
        if setup.harm_is_known:
            # Under a limit on honest cases, unsafe ones take nothing from it, as if they were rare.
            share = float(counted[cases.unsafe].sum() / (counted.sum() or 1))
            unsafe_share = min(share or 0.01, 0.99)
        for shape in shapes(tables.models, tables.useful, setup, unsafe_share):
            found.append(shape)
            yield 0.0
    found += [Shape(Score.alone(name, sign)) for name, sign in setup.signs.items()]
    for shape in dict.fromkeys(found):
        yield 0.0
        tables.add(shape)
    return tables


def _worth_trying(cases: Cases, setup: SearchSetup) -> dict[str, float]:
    """Those monitors, with their signs. Unless harm can serve, the best is tried however weak."""
    if cases.unsafe.all() or not at_stake(cases).any():
        return {}
    found = {name: evidence(sign * cases.scores[name], cases) for name, sign in setup.signs.items()}
    enough = _WORTH_TRYING if setup.harm_is_known else min(_WORTH_TRYING, max(found.values()))
    return {name: setup.signs[name] for name in found if found[name] >= enough and found[name] > 0}
