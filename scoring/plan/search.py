"""Choosing a plan's shape and gates, from tables of what each would stop and review.

`promise` sets the last threshold afterwards.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from statistics import NormalDist

import numpy as np

from ..core.cases import Cases
from ..core.policy import Policy
from ..core.steps import Steps
from .promise import round_between
from .risk import RiskModels
from .rule import ALLOW, REVIEW, REVIEWS, Limit, Prices, Rule, Score, Step
from .run import Floats, Whole, at_stake, by_group, counted_weights, run, score_values, weights_of

_MOST_PAIRED = 6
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
# Gains under this share of the best plan's are not worth another monitor, however sure they are.
_SMALL_GAIN = 0.02
_PER_GATE = 0.01
# Along a cascade's path, each gate passes this many times more cases on than the one before.
_GATE_RATIO = 1.1
# For normal scores, the best share to pass on grows about as this power of the share reviewed.
_GATE_POWER = 0.7


@dataclass(frozen=True)
class SearchSetup:
    """What a search is told, besides the cases and the limit.

    Attributes:
        signs: For each monitor, 1, or -1 if its lower scores are riskier.
        harm_is_known: Whether a case's harm is known before it is decided.
        if_missing: What a case without a score gets. None reviews such cases unless they would
            take more than half of the reviews.
    """

    signs: Mapping[str, float]
    prices: Prices
    policy: Policy
    harm_is_known: bool
    if_missing: str | None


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
    models: RiskModels, signs: Mapping[str, float], prices: Prices, unsafe_share: float | None
) -> Iterator[Shape]:
    """Each monitor alone, sums and cascades. With `unsafe_share`, each weighted by harm too."""

    def scores(*monitors: str) -> list[Score | None]:
        alone = Score.alone(monitors[0], signs[monitors[0]])
        plain = alone if len(monitors) == 1 else models.summed(monitors)
        return [plain, models.times_harm(monitors, unsafe_share) if unsafe_share else None]

    def adds(monitors: Sequence[str], without: Sequence[str]) -> float:
        return models.likelihood(monitors) - models.likelihood(without)

    by_strength = sorted(signs, key=lambda name: (-round(models.likelihood([name]), 6), name))
    for name in by_strength:
        yield from map(Shape, filter(None, scores(name)))
    for cheap, dear in combinations(_worth_pairing(by_strength, prices), 2):
        if not adds([cheap, dear], [cheap]) > _ADDS_TO_ONE:
            continue
        sums = scores(cheap, dear)
        for first, alone, summed in zip(scores(cheap), scores(dear), sums, strict=True):
            # The cheap score is paid for by then, and choosing whether to add it would mostly
            # chase noise. Only specialists do better apart.
            lasts = (alone, summed) if models.are_specialists(cheap, dear) else (summed or alone,)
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
    highest: float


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
        cuts = np.array(list(map(_between, cuts.tolist(), higher.tolist())))
    bins = np.searchsorted(-cuts, -values, side="right")
    return Cuts(cuts, np.where(missing, len(cuts) + 1, bins), float(-distinct[0]))


def _between(low: float, high: float) -> float:
    if high == math.inf:
        return math.inf if low == math.inf else low + abs(low) + 1 if low > -math.inf else 0.0
    low = max(low, high - abs(high) - 1)
    return round_between(low + (high - low) / 4, high - (high - low) / 4)


@dataclass(frozen=True)
class GatedShapes:
    """Shapes with their gates, along the first axis of each array.

    `reviewed` is by quantity and last threshold, among the cases with scores, and `missing` by
    quantity. `going_on` is the share of the traffic that reaches the last step.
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


class ShapeTables:
    """Made once, for any limit.

    Attributes:
        value: What reviewing each case is worth, as a share of all the harm.
        traffic: Each case's share of the traffic that the limit counts.
    """

    def __init__(self, cases: Cases, setup: SearchSetup, models: RiskModels | None) -> None:
        self.cases, self.setup = cases, setup
        self.value, self.traffic = self._blended(models)
        self.shapes: list[Shape] = []
        self._cuts: dict[tuple[Score, bool], Cuts] = {}
        self._by_shape: list[Floats] = []

    def add(self, shape: Shape) -> None:
        if not np.isnan(score_values(shape.last, self.cases)).all():
            self.shapes.append(shape)
            self._by_shape.append(self._table(shape))

    @cached_property
    def _tables(self) -> Floats:
        return np.array(self._by_shape)

    def candidates(self, reviews: float) -> GatedShapes:
        """Those worth trying when this share of the traffic could be reviewed."""
        shape, low, high = self._gates(reviews)
        above = self._tables[shape, :, high] * (high != _NO_HIGH_GATE)[:, None, None]
        passed = self._tables[shape, :, low] - above
        # The last two thresholds take in every case with a score, and every case without.
        reviewed = above[:, :, -2:].sum(axis=2, keepdims=True) + passed[:, :, :-2]
        missing = self._tables[shape, :, -1, -2:].sum(axis=2) + passed[:, :, -1]
        going_on = passed[:, TRAFFIC, -2:].sum(axis=1).clip(0, 1)
        return GatedShapes(shape, low, high, reviewed, missing, going_on)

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
            steps.insert(0, Step(shape.first, [*gates, -math.inf][low], review_above))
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
        """Each candidate's shape, low gate and high gate, as three rows."""
        highs = {int(np.searchsorted(GATES, reviews * part)) - 1 for part in (0.3, 0.7)}
        found = []
        for at, shape in enumerate(self.shapes):
            if shape.first is None:
                found.append((at, _NO_LOW_GATE, _NO_HIGH_GATE))
                continue
            saves = self.setup.prices.of(shape.monitors[1:]) > 0
            found += [
                (at, low, high)
                for low in (range(4, _NO_LOW_GATE + 1) if saves else [_NO_LOW_GATE])
                for high in sorted({_NO_HIGH_GATE, *highs})
                if high < low and (low, high) != (_NO_LOW_GATE, _NO_HIGH_GATE)
            ]
        return np.array(found).T

    def _blended(self, models: RiskModels | None) -> tuple[Floats, Floats]:
        """What reviewing each case is worth, and its part of the traffic that the limit counts."""
        cases, setup, unsafe = self.cases, self.setup, self.cases.unsafe
        all_harm = at_stake(cases).sum() or 1.0
        harm, safe = at_stake(cases) / all_harm, weights_of(cases) * ~unsafe
        counted = counted_weights(cases, setup.policy)
        counted_safe = counted * ~unsafe
        if models:
            near = min(unsafe.sum(), 0.05 * (~unsafe).sum())
            smoothing = _LABELS_EQUAL_AT / (near + _LABELS_EQUAL_AT)
            smooth_harm, smooth_safe = models.smoothed(setup.harm_is_known)
            harm = harm + smoothing * (smooth_harm - harm)
            safe = safe + smoothing * (smooth_safe * safe.sum() - safe)
            counted_safe = counted_safe + smoothing * (
                smooth_safe * counted_safe.sum() - counted_safe
            )
        spent = setup.policy.costs.of_reviews(weights_of(cases) * unsafe, safe)
        traffic = (counted_safe + counted * unsafe) / counted.sum()
        return setup.policy.costs.stopped(harm) - spent / all_harm, traffic


def tabulate(cases: Cases, setup: SearchSetup, useful: Sequence[str]) -> Steps[ShapeTables]:
    """The tables of every shape of the useful monitors, and of each monitor alone."""
    signs = {name: setup.signs[name] for name in useful}
    found = [Shape(Score((), by_harm=True))] if setup.harm_is_known else []
    models = None
    if useful and at_stake(cases).any() and not cases.unsafe.all():
        models = RiskModels(cases, signs)
        counted, unsafe_share = counted_weights(cases, setup.policy), None
        if setup.harm_is_known:
            # Under a limit on honest cases, unsafe ones take nothing from it, as if they were rare.
            unsafe_share = min(float(counted[cases.unsafe].sum() / counted.sum()) or 0.01, 0.99)
        for shape in shapes(models, signs, setup.prices, unsafe_share):
            found.append(shape)
            yield 0.0
    found += [Shape(Score.alone(name, sign)) for name, sign in setup.signs.items()]
    tables = ShapeTables(cases, setup, models)
    for shape in dict.fromkeys(found):
        yield 0.0
        tables.add(shape)
    return tables


@dataclass(frozen=True)
class RuleOption:
    """A shape at its best gates, as the choosing cases see it.

    Attributes:
        rule: With no last threshold yet.
        value: The share of the harm that it would stop, less what its reviews cost.
        merit: The value, less a little for each gate and for a needless price.
        threshold: The last threshold that gives that value.
        capped: Whether a lower threshold would cost more than it stops.
        slope: The value of a little more of the limit.
        highest: The highest last score that any case has.
        wobble: The promise may well allow this many times more reviews than expected, or fewer.
    """

    rule: Rule
    value: float
    merit: float
    threshold: float
    capped: bool
    slope: float
    highest: float
    wobble: float

    @property
    def complexity(self) -> tuple[int, bool]:
        return len(self.rule.monitors), self.rule.needs_harm


class Search:
    def __init__(self, tables: ShapeTables) -> None:
        self._tables, self._cases, self._setup = tables, tables.cases, tables.setup

    def options(self, limit: Limit, promised_on: float) -> list[RuleOption]:
        """Each shape that fits the limit, best first. `promised_on` cases will set the promise."""
        tables, charged = self._tables, limit.charged(self._setup.prices)
        if not tables.shapes:
            return []
        found = tables.candidates(min(limit.amount / charged.review, 1.0))
        # From here on, amounts are in reviews a case.
        first, later = tables.step_prices(found, charged) / charged.review
        room = limit.amount / charged.review - first - later * found.going_on
        share, going_on = room.clip(0, 1), found.going_on
        error = np.sqrt((share * (1 - share) + later**2 * going_on * (1 - going_on)) / promised_on)
        aim = np.maximum(room - NormalDist().inv_cdf(limit.confidence) * error, room / 4)
        reviews_missing = found.missing[:, TRAFFIC] <= aim / 2
        if self._setup.if_missing:
            reviews_missing[:] = self._setup.if_missing == REVIEW
        reviewed = found.reviewed + (found.missing * reviews_missing[:, None])[:, :, None]

        # The promise will land a little above or below the aim, so all three count.
        wobble = 1 + np.minimum(error / np.maximum(aim, 1e-12), 1)
        fits = [reviewed[:, TRAFFIC] <= (aim * f)[:, None] for f in (1 / wobble, 1, wobble)]
        least, usual, most = (np.where(fit, reviewed[:, VALUE], 0).max(axis=1) for fit in fits)
        value = (least + usual + most) / 3
        slope = (most - least) / np.maximum(aim * (wobble - 1 / wobble), 1e-12) / charged.review
        discount = _PER_GATE * found.gates
        if limit.on == REVIEWS:
            first, later = tables.step_prices(found, self._setup.prices)
            calls = first + later * going_on
            discount += _SMALL_GAIN * calls / (calls.max() or 1)
        # Rounded, so that the last digits of exp and log can't make platforms disagree.
        merit = np.round(value * (1 - discount), 9)

        def option(at: int) -> RuleOption:
            rule = tables.rule(found, at, reviews_missing[at])
            cuts = tables.cuts(rule.steps[-1].score)
            within = reviewed[at, VALUE, : max(1, fits[1][at].sum())]
            place = len(within) - 1 - within[::-1].argmax()
            figures = value[at].item(), merit[at].item(), cuts.values[place].item()
            capped = bool(within[place] > within[-1])
            return RuleOption(
                rule, *figures, capped, slope[at].item(), cuts.highest, wobble[at].item()
            )

        order = np.argsort(-merit, kind="stable")
        order = order[room[order] > 0]
        best_of_its_shape = np.unique(found.shape[order], return_index=True)[1]
        return list(map(option, order[np.sort(best_of_its_shape)]))

    def simplest_first(self, options: Sequence[RuleOption], limit: Limit) -> list[RuleOption]:
        """Options that beat random review, led by the simplest that can't be told from the best.

        That is the simplest within one standard error of the best, or within a small gain.
        """
        charged = limit.charged(self._setup.prices)
        at_random = max(0.0, limit.amount / charged.review * float(self._tables.value.sum()))
        worthwhile = [option for option in options if option.value > at_random]
        if not worthwhile:
            return []
        best, cases = worthwhile[0], self._cases

        def worth(option: RuleOption) -> Floats:
            done = run(option.rule.with_threshold(option.threshold), cases)
            return (
                self._tables.value * done.reviewed
                - best.slope * self._tables.traffic * done.spend(charged)
            )

        def is_as_good(option: RuleOption) -> bool:
            if best.merit - option.merit <= _SMALL_GAIN * best.merit:
                return True
            gaps = worth(best) - worth(option)
            grouped = by_group(cases, gaps - gaps.sum() / len(gaps))
            return bool(best.merit - option.merit <= math.sqrt(grouped @ grouped))

        leaders = {option.complexity: option for option in reversed(worthwhile)}
        chosen = next(leaders[key] for key in sorted(leaders) if is_as_good(leaders[key]))
        return [chosen, *(option for option in worthwhile if option is not chosen)]

    def path(self, option: RuleOption) -> list[tuple[Rule, float]]:
        """A cascade at ever looser gates, each with the last threshold that suits it.

        If the promise allows less than was expected, calls should give way as well as reviews.
        """
        first, *rest = option.rule.steps
        reach = min(7, int(14 * (option.wobble - 1)))
        if first.allow_below == -math.inf or option.capped or not reach:
            return [(option.rule, math.inf)]
        cases, traffic, last = self._cases, self._tables.traffic, rest[-1].score
        ratios = _GATE_RATIO ** np.arange(-reach, reach + 1.0)
        passed = traffic @ (score_values(first.score, cases) >= first.allow_below)
        above = traffic @ (score_values(last, cases) > option.threshold)
        gates = cut(first.score, cases, traffic, passed * ratios, gate=True).values
        thresholds = cut(last, cases, traffic, above * ratios ** (1 / _GATE_POWER), gate=False)
        path: dict[Rule, float] = {}
        for gate, threshold in zip(gates.tolist(), thresholds.values.tolist(), strict=True):
            if gate < first.review_above:
                steps = replace(first, allow_below=gate), *rest
                path.setdefault(replace(option.rule, steps=steps), threshold)
        return list(path.items()) or [(option.rule, math.inf)]
