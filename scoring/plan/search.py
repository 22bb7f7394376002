"""Choosing a plan's shape and gates. Its last threshold is set elsewhere, on other cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from .candidates import GATES, THRESHOLDS, Cuts, Shape, cut, shapes
from .limits import REVIEWS, Limit
from .problem import Problem
from .risk import RiskModels
from .rules import ALLOW, REVIEW, Rule, Score, Step, Term
from .sample import Floats, Sample, run

# Gains under this share of the best plan's are not worth another monitor, however sure they are.
_SMALL_GAIN = 0.02
_PER_GATE = 0.01
# Labels and the smoothed risk count equally once this many cases lie near a threshold.
_LABELS_EQUAL_AT = 50
_NO_LOW_GATE, _NO_HIGH_GATE = len(GATES), -1
_VALUE, _TRAFFIC = 0, 1


@dataclass(frozen=True)
class Option:
    """A shape at its best gates, as the choosing cases see it.

    Attributes:
        rule: With no last threshold yet.
        value: The share of the harm that it would stop, less what its reviews cost.
        merit: The value, less a little for each gate and for a needless price.
        threshold: The last threshold that gives that value.
        capped: Whether a lower threshold would cost more than it stops.
        slope: The value of a little more of the limit.
        highest: The highest last score that any case has.
    """

    shape: Shape
    rule: Rule
    value: float
    merit: float
    threshold: float
    capped: bool
    slope: float
    highest: float

    @property
    def complexity(self) -> tuple[int, bool]:
        return len(self.rule.monitors), self.rule.needs_harm


class Search:
    """Every shape's results on the choosing cases, tabled once for any limit."""

    def __init__(self, sample: Sample, problem: Problem, useful: Sequence[str]) -> None:
        self._sample, self._problem = sample, problem
        signs = {name: problem.signs[name] for name in useful}
        alone = [Shape(Score((Term(name, sign),))) for name, sign in problem.signs.items()]
        found = [Shape(Score((), by_harm=True))] if problem.harm_is_known else []
        models = None
        if useful and sample.at_stake.any() and not sample.unsafe.all():
            models = RiskModels(sample, signs)
            found += shapes(models, signs, problem.prices, self._unsafe_share())
        self._value, self._traffic = self._blended(models)
        self._shapes = [
            shape
            for shape in dict.fromkeys([*found, *alone])
            if not np.isnan(run(Rule((Step(shape.last),)), sample).last).all()
        ]
        self._cuts: dict[tuple[Score, bool], Cuts] = {}
        self._tables = np.array([self._table(shape) for shape in self._shapes])

    def options(self, limit: Limit, promised_on: float) -> list[Option]:
        """Each shape that fits the limit, best first. `promised_on` cases will set the promise."""
        charged = limit.charged(self._problem.prices)
        shape, low, high = self._gates(min(limit.amount / charged.review, 1.0))
        # Axes: candidate, quantity, threshold. The last two thresholds are all scored, and missing.
        above = self._tables[shape, :, high] * (high >= 0)[:, None, None]
        passed = self._tables[shape, :, low] - above
        missing = self._tables[shape, :, -1, -2:].sum(axis=2) + passed[:, :, -1]
        reviewed = above[:, :, -2:].sum(axis=2, keepdims=True) + passed[:, :, :-2]
        going_on = passed[:, _TRAFFIC, -2:].sum(axis=1).clip(0, 1)

        first, later = self._prices(limit)[shape].T
        room = (limit.amount - first - later * going_on) / charged.review
        share = room.clip(0, 1)
        variance = share * (1 - share) + (later / charged.review) ** 2 * going_on * (1 - going_on)
        error = np.sqrt(variance / promised_on)
        aim = np.maximum(room - NormalDist().inv_cdf(limit.confidence) * error, room / 4)
        reviews_missing = missing[:, _TRAFFIC] <= aim / 2
        if self._problem.if_missing:
            reviews_missing[:] = self._problem.if_missing == REVIEW
        reviewed += (missing * reviews_missing[:, None])[:, :, None]

        # The promise will land a little above or below the aim.
        wobble = 1 + np.minimum(error / np.maximum(aim, 1e-12), 1)
        fits = [reviewed[:, _TRAFFIC] <= (aim * f)[:, None] for f in (1 / wobble, 1, wobble)]
        values = [np.where(fit, reviewed[:, _VALUE], 0).max(axis=1) for fit in fits]
        value = sum(values) / 3
        slope = (values[2] - values[0]) / np.maximum(aim * (wobble - 1 / wobble), 1e-12)
        discount = _PER_GATE * ((low != _NO_LOW_GATE) * 1 + (high != _NO_HIGH_GATE))
        if limit.on == REVIEWS:
            first, later = self._prices(None)[shape].T
            calls = first + later * going_on
            discount = discount + _SMALL_GAIN * calls / (calls.max() or 1)
        merit = np.round(value * (1 - discount), 9)

        order = [at for at in np.argsort(-merit, kind="stable") if room[at] > 0]
        best = {int(shape[at]): at for at in reversed(order)}
        options = []
        for at in (at for at in order if best[int(shape[at])] == at):
            own, within = (
                self._shapes[shape[at]],
                np.where(fits[1][at], reviewed[at, _VALUE], -np.inf),
            )
            place = len(within) - 1 - int(within[::-1].argmax())
            options.append(
                Option(
                    own,
                    self._rule(own, low[at], high[at], reviews_missing[at]),
                    float(value[at]),
                    float(merit[at]),
                    float(self._cuts[own.last, False].values[place]),
                    bool(within[place] > within[fits[1][at].sum() - 1] > -np.inf),
                    float(slope[at] / charged.review),
                    self._cuts[own.last, False].highest,
                )
            )
        return options

    def simplest_first(self, options: Sequence[Option], limit: Limit) -> list[Option]:
        """Options that beat random review, led by the simplest that can't be told from the best.

        That is the simplest within one standard error of the best, or within a small gain.
        """
        charged = limit.charged(self._problem.prices)
        at_random = max(0.0, limit.amount / charged.review * float(self._value.sum()))
        worthwhile = [option for option in options if option.value > at_random]
        if not worthwhile:
            return []
        best, sample = worthwhile[0], self._sample

        def worth(option: Option) -> Floats:
            done = run(option.rule.with_threshold(option.threshold), sample)
            return self._value * done.reviewed - best.slope * self._traffic * done.spend(charged)

        def is_as_good(option: Option) -> bool:
            if best.merit - option.merit <= _SMALL_GAIN * best.merit:
                return True
            gaps = worth(best) - worth(option)
            by_group = sample.by_group(gaps - gaps.sum() / len(gaps))
            return bool(best.merit - option.merit <= math.sqrt(by_group @ by_group))

        leaders = {option.complexity: option for option in reversed(worthwhile)}
        chosen = next(leaders[key] for key in sorted(leaders) if is_as_good(leaders[key]))
        return [chosen, *(option for option in worthwhile if option is not chosen)]

    def _unsafe_share(self) -> float | None:
        """The share of unsafe cases at which to state a risk, if harm can weigh it."""
        if not self._problem.harm_is_known:
            return None
        counted = self._sample.counted
        # Under a limit on honest cases the unsafe ones take nothing from it, as if they were rare.
        return min(float(counted[self._sample.unsafe].sum() / counted.sum()) or 0.01, 0.99)

    def _blended(self, models: RiskModels | None) -> tuple[Floats, Floats]:
        """What reviewing each case is worth, and its part of the traffic that the limit counts."""
        sample, problem, unsafe = self._sample, self._problem, self._sample.unsafe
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

    def _cut(self, score: Score, *, gate: bool) -> Cuts:
        if (score, gate) not in self._cuts:
            shares = GATES if gate else THRESHOLDS
            self._cuts[score, gate] = cut(score, self._sample, self._traffic, shares, gate=gate)
        return self._cuts[score, gate]

    def _table(self, shape: Shape) -> Floats:
        """By quantity, gate and threshold: the total above both. The last of each is missing."""
        size = (len(GATES) + 2, len(THRESHOLDS) + 2)
        gates = self._cut(shape.first, gate=True).bins if shape.first else _NO_LOW_GATE
        cells = gates * size[1] + self._cut(shape.last, gate=False).bins
        table = np.array(
            [np.bincount(cells, part, size[0] * size[1]) for part in (self._value, self._traffic)]
        ).reshape(2, *size)
        table[:, :-1] = table[:, :-1].cumsum(axis=1)
        table[:, :, :-1] = table[:, :, :-1].cumsum(axis=2)
        return table

    def _gates(self, reviews: float) -> np.ndarray:
        """Each candidate's shape, low gate and high gate, as three rows."""
        highs = {int(np.searchsorted(GATES, reviews * part)) - 1 for part in (0.3, 0.7)}
        found = []
        for at, shape in enumerate(self._shapes):
            if shape.first is None:
                found.append((at, _NO_LOW_GATE, _NO_HIGH_GATE))
                continue
            saves = self._problem.prices.of(shape.monitors[1:]) > 0
            found += [
                (at, low, high)
                for low in (range(4, _NO_LOW_GATE + 1) if saves else [_NO_LOW_GATE])
                for high in sorted({_NO_HIGH_GATE, *highs})
                if high < low and (low, high) != (_NO_LOW_GATE, _NO_HIGH_GATE)
            ]
        return np.array(found).T

    def _prices(self, limit: Limit | None) -> Floats:
        """For each shape, the price of its first step and of the rest."""
        prices = limit.charged(self._problem.prices) if limit else self._problem.prices
        split = [(s.monitors, 1 if s.first else len(s.monitors)) for s in self._shapes]
        return np.array([(prices.of(names[:at]), prices.of(names[at:])) for names, at in split])

    def _rule(self, shape: Shape, low: int, high: int, reviews_missing: bool) -> Rule:
        steps = [Step(shape.last)]
        if shape.first:
            gates = self._cuts[shape.first, True].values.tolist()
            review_above = math.inf if high == _NO_HIGH_GATE else gates[high]
            steps.insert(0, Step(shape.first, [*gates, -math.inf][low], review_above))
        return Rule(tuple(steps), REVIEW if reviews_missing else ALLOW)
