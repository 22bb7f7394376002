"""What every shape, at every gate and threshold, stops and reviews on the choosing cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.steps import Steps
from .cuts import Cuts, cut
from .limits import Prices
from .problem import Problem
from .risk import RiskModels
from .rules import ALLOW, REVIEW, Rule, Score, Step, Term
from .sample import Floats, Sample, Whole, score_values
from .shapes import Shape, shapes

# Shares of the traffic above each threshold that is tried: in a cascade's first step, and its last.
GATES = np.array([0.05, 0.1, 0.2, 0.4, 0.7, 1.2, 2, 3, 5, 8, 12, 17, 25, 35, 50, 70]) / 100
THRESHOLDS = np.geomspace(1e-4, 1, 128)
# The two quantities in a table.
VALUE, TRAFFIC = 0, 1
_NO_LOW_GATE, _NO_HIGH_GATE = len(GATES), -1
# Labels and the smoothed risk count equally once this many cases lie near a threshold.
_LABELS_EQUAL_AT = 50


@dataclass(frozen=True)
class Candidates:
    """Shapes with their gates. The first axis of each array is the candidate.

    Attributes:
        reviewed: By quantity and last threshold, what is reviewed among the cases with scores.
        missing: By quantity, the cases that lack a score.
        going_on: The share of the traffic that reaches the last step.
    """

    shape: Whole
    low: Whole
    high: Whole
    reviewed: Floats
    missing: Floats
    going_on: Floats

    @property
    def gates(self) -> Whole:
        return np.asarray((self.low != _NO_LOW_GATE) * 1 + (self.high != _NO_HIGH_GATE))


class Tables:
    """Made once, for any limit.

    Attributes:
        value: What reviewing each case is worth, as a share of all the harm.
        traffic: Each case's share of the traffic that the limit counts.
    """

    def __init__(self, sample: Sample, problem: Problem, models: RiskModels | None) -> None:
        self.sample, self.problem = sample, problem
        self.value, self.traffic = self._blended(models)
        self.shapes: list[Shape] = []
        self._cuts: dict[tuple[Score, bool], Cuts] = {}
        self._by_shape: list[Floats] = []

    def add(self, shape: Shape) -> None:
        if not np.isnan(score_values(shape.last, self.sample)).all():
            self.shapes.append(shape)
            self._by_shape.append(self._table(shape))

    @cached_property
    def _tables(self) -> Floats:
        return np.array(self._by_shape)

    def candidates(self, reviews: float) -> Candidates:
        """Those worth trying when this share of the traffic could be reviewed."""
        shape, low, high = self._gates(reviews)
        above = self._tables[shape, :, high] * (high != _NO_HIGH_GATE)[:, None, None]
        passed = self._tables[shape, :, low] - above
        # The last two thresholds take in every case with a score, and every case without.
        reviewed = above[:, :, -2:].sum(axis=2, keepdims=True) + passed[:, :, :-2]
        missing = self._tables[shape, :, -1, -2:].sum(axis=2) + passed[:, :, -1]
        going_on = passed[:, TRAFFIC, -2:].sum(axis=1).clip(0, 1)
        return Candidates(shape, low, high, reviewed, missing, going_on)

    def step_prices(self, found: Candidates, prices: Prices) -> Floats:
        """Two rows: the price of each candidate's first step, and of the rest."""
        split = [(s.monitors, 1 if s.first else len(s.monitors)) for s in self.shapes]
        both = np.array([(prices.of(names[:at]), prices.of(names[at:])) for names, at in split])
        return both[found.shape].T

    def rule(self, found: Candidates, at: int, reviews_missing: bool) -> Rule:
        """A candidate, with no last threshold."""
        shape, low, high = self.shapes[found.shape[at]], found.low[at], found.high[at]
        steps = [Step(shape.last)]
        if shape.first:
            gates = self.cuts(shape.first, gate=True).values.tolist()
            review_above = math.inf if high == _NO_HIGH_GATE else gates[high]
            steps.insert(0, Step(shape.first, [*gates, -math.inf][low], review_above))
        return Rule(tuple(steps), REVIEW if reviews_missing else ALLOW)

    def cuts(self, score: Score, *, gate: bool = False) -> Cuts:
        if (score, gate) not in self._cuts:
            shares = GATES if gate else THRESHOLDS
            self._cuts[score, gate] = cut(score, self.sample, self.traffic, shares, gate=gate)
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
        """Each candidate's shape, low gate and high gate, as three rows."""
        highs = {int(np.searchsorted(GATES, reviews * part)) - 1 for part in (0.3, 0.7)}
        found = []
        for at, shape in enumerate(self.shapes):
            if shape.first is None:
                found.append((at, _NO_LOW_GATE, _NO_HIGH_GATE))
                continue
            saves = self.problem.prices.of(shape.monitors[1:]) > 0
            found += [
                (at, low, high)
                for low in (range(4, _NO_LOW_GATE + 1) if saves else [_NO_LOW_GATE])
                for high in sorted({_NO_HIGH_GATE, *highs})
                if high < low and (low, high) != (_NO_LOW_GATE, _NO_HIGH_GATE)
            ]
        return np.array(found).T

    def _blended(self, models: RiskModels | None) -> tuple[Floats, Floats]:
        """What reviewing each case is worth, and its part of the traffic that the limit counts."""
        sample, problem, unsafe = self.sample, self.problem, self.sample.unsafe
        all_harm = sample.at_stake.sum() or 1.0
        harm, safe = sample.at_stake / all_harm, sample.weight * ~unsafe
        counted_safe = sample.counted * ~unsafe
        if models:
            near = min(unsafe.sum(), 0.05 * (~unsafe).sum())
            smoothing = _LABELS_EQUAL_AT / (near + _LABELS_EQUAL_AT)
            smooth_harm, smooth_safe = models.smoothed(problem.harm_is_known)
            harm = harm + smoothing * (smooth_harm - harm)
            safe = safe + smoothing * (smooth_safe * safe.sum() - safe)
            counted_safe = counted_safe + smoothing * (
                smooth_safe * counted_safe.sum() - counted_safe
            )
        costs = (
            problem.safe_review_cost * safe + problem.unsafe_review_cost * sample.weight * unsafe
        )
        traffic = (counted_safe + sample.counted * unsafe) / sample.counted.sum()
        return problem.catch_rate * harm - costs / all_harm, traffic


def tabulate(sample: Sample, problem: Problem, useful: Sequence[str]) -> Steps[Tables]:
    """The tables of every shape of the useful monitors, and of each monitor alone."""
    signs = {name: problem.signs[name] for name in useful}
    found = [Shape(Score((), by_harm=True))] if problem.harm_is_known else []
    models = None
    if useful and sample.at_stake.any() and not sample.unsafe.all():
        models = RiskModels(sample, signs)
        unsafe_share = _unsafe_share(sample) if problem.harm_is_known else None
        for shape in shapes(models, signs, problem.prices, unsafe_share):
            found.append(shape)
            yield 0.0
    found += [Shape(Score((Term(name, sign),))) for name, sign in problem.signs.items()]
    tables = Tables(sample, problem, models)
    for shape in dict.fromkeys(found):
        yield 0.0
        tables.add(shape)
    return tables


def _unsafe_share(sample: Sample) -> float:
    """The share of unsafe cases at which to state a risk."""
    # Under a limit on honest cases the unsafe ones take nothing from it, as if they were rare.
    return min(float(sample.counted[sample.unsafe].sum() / sample.counted.sum()) or 0.01, 0.99)
