"""Choosing a rule's shape and gates for a limit. A bound sets its last threshold afterwards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from ..core.attacker import GROUP
from ..core.missing import reviews_missing
from .attacks import Attacks
from .bound import Bound
from .ladder import Ladder
from .rule import ALLOW, REVIEWS, Limit, Prices, Rule, Score, Step
from .run import Floats, run, score_values
from .shapes import TRAFFIC, VALUE, ShapeTables, cut

# Gains under this share of the best plan's are not worth another monitor, or another gate.
_SMALL_GAIN = 0.01
# Along a cascade's path, each gate passes this many times more cases on than the one before.
_GATE_RATIO = 1.12
# For normal scores, the best share to pass on grows about as this power of the share reviewed.
_GATE_POWER = 0.7


@dataclass(frozen=True)
class RuleOption:
    """A shape at its best gates, as the choosing cases see it.

    Attributes:
        rule: With no last threshold yet.
        merit: The share of the harm that it would stop, less what its reviews cost, and less a
            little for each gate and for a needless price.
        above: The share of the traffic that its last threshold would have above it.
        capped: Whether a lower threshold would cost more than it stops.
        wobble: The promise may well allow this many times more reviews than expected, or fewer.
    """

    rule: Rule
    merit: float
    above: float
    capped: bool
    wobble: float

    @property
    def complexity(self) -> tuple[int, bool]:
        return len(self.rule.monitors), self.rule.needs_harm


class Search:
    def __init__(self, tables: ShapeTables) -> None:
        self._tables, self._cases, self._setup = tables, tables.cases, tables.setup
        self._ladder = lru_cache(4)(self._new_ladder)

    def options(self, limit: Limit, bound: Bound) -> list[RuleOption]:
        """Each shape that fits the limit under this bound, best first."""
        tables, charged = self._tables, limit.charged(self._setup.prices)
        if not tables.shapes:
            return []
        found = tables.candidates(min(limit.amount / charged.review, 1.0))
        # From here on, amounts are in reviews a case.
        first, later = tables.step_prices(found, charged) / charged.review
        load = ((limit.amount / charged.review - first) / (1 + later)).clip(0, 1)
        loads, which = np.unique(load, return_inverse=True)
        usual = np.array([bound.usual(each) if each else -1.0 for each in loads.tolist()])[which]
        aim = usual * (1 + later) - later * found.going_on
        reviews = reviews_missing(self._setup.if_missing, found.missing[:, TRAFFIC], aim)
        reviewed = found.reviewed + (found.missing * reviews[:, None])[:, :, None]

        # The promise will land a little above or below the aim, so all three count.
        error = (1 + later) * np.sqrt(load * (1 - load) / bound.worth)
        wobble = 1 + np.minimum(error / np.maximum(aim, 1e-12), 1)
        values, places, capped = zip(
            *(_best_within(reviewed, aim * factor) for factor in (1 / wobble, 1, wobble)),
            strict=True,
        )
        discount = _SMALL_GAIN * found.gates
        if limit.on == REVIEWS:
            first, later = tables.step_prices(found, self._setup.prices)
            calls = first + later * found.going_on
            discount += 2 * _SMALL_GAIN * calls / (calls.max() or 1)
        # Rounded, so that the last digits of exp and log can't make platforms disagree.
        merit = np.round(np.mean(values, axis=0) * (1 - discount), 9)

        def option(at: int) -> RuleOption:
            rule, above = (
                tables.rule(found, at, reviews[at]),
                tables.above(found.shape[at], places[1][at]),
            )
            return RuleOption(rule, merit[at].item(), above, bool(capped[1][at]), wobble[at].item())

        order = np.argsort(-merit, kind="stable")
        order = order[aim[order] > 0]
        best_of_its_shape = np.unique(found.shape[order], return_index=True)[1]
        return self._as_attacked(list(map(option, order[np.sort(best_of_its_shape)])))

    def choice(self, options: Sequence[RuleOption]) -> RuleOption | None:
        """The simplest of those within a small gain of the best."""
        usable = [each for each in options if set(each.rule.monitors) <= set(self._tables.useful)]
        # So few cases may choose that they show no monitor to be useful.
        usable = usable or list(options[:1])
        near = [each for each in usable if each.merit >= usable[0].merit * (1 - _SMALL_GAIN)]
        return min(near, key=lambda each: each.complexity, default=None)

    def path(self, option: RuleOption, charged: Prices) -> list[Rule]:
        """Ever looser versions of a rule. The last has a threshold of -inf, unless it is capped.

        If the promise allows less than was expected, calls should give way as well as reviews.
        """
        rule, gate = option.rule, option.rule.steps[0]
        pays_later = charged.of(rule.monitors) > charged.of(rule.called_within(1))
        moves_low = pays_later and gate.allow_below > -math.inf
        if not moves_low and gate.review_above == math.inf:
            return [
                self._at(rule, option.above) if option.capped else rule.with_threshold(-math.inf)
            ]
        reach = min(max(int(12 * (option.wobble - 1)), 2), 8)
        ratios = _GATE_RATIO ** np.arange(-reach, 1.0 if option.capped else reach + 1.0)
        reviews = ratios ** (1 / _GATE_POWER)
        lows = self._moved(gate.score, gate.allow_below, ratios if moves_low else ratios**0)
        # The first has no high gate, so that it can start from no reviews at all.
        highs = [math.inf, *self._moved(gate.score, gate.review_above, reviews)[1:]]
        path = []
        for ratio, factor, low, high in zip(ratios, reviews, lows, highs, strict=True):
            audit = (
                float(f"{min(gate.audit_share * ratio, 1):.2g}") if moves_low else gate.audit_share
            )
            # JSON can't hold a gate at infinity.
            low = min(low, high) if low < math.inf else -math.inf
            moved = replace(gate, allow_below=low, review_above=high, audit_share=audit)
            path.append(
                self._at(replace(rule, steps=(moved, *rule.steps[1:])), option.above * factor)
            )
        return path if option.capped else [*path[:-1], path[-1].with_threshold(-math.inf)]

    def _moved(self, score: Score, gate: float, ratios: Floats) -> list[float]:
        """Gates that have so many times as much of the traffic above them."""
        if math.isinf(gate):
            return [gate] * len(ratios)
        traffic = self._tables.traffic
        above = traffic @ (score_values(score, self._cases) > gate)
        gates: list[float] = cut(
            score, self._cases, traffic, above * ratios, gate=True
        ).values.tolist()
        return gates

    def _at(self, rule: Rule, above: float) -> Rule:
        """With a last threshold that has this share of the traffic above it."""
        last = self._ladder(rule.steps[-1].score).finished(above * (1 + 1e-9))[0].steps[0]
        return rule.with_threshold(last.review_above, last.tie_above, last.tie_share)

    def _new_ladder(self, score: Score) -> Ladder:
        traffic = replace(self._cases, weights=self._tables.traffic)
        return Ladder(Rule((Step(score),), ALLOW), traffic, Prices(review=1.0))

    def _as_attacked(self, options: list[RuleOption]) -> list[RuleOption]:
        """The options as an attacker who consults each of them leaves them.

        With equal harms and picks from anywhere, it would keep their order, and only add noise.
        """
        attacker, cases = self._setup.attacker, self._cases
        if attacker.tries == 1 or attacker.sees is not None or not cases.unsafe.any():
            return options
        if attacker.picks != GROUP and not np.ptp(cases.harm[cases.unsafe]):
            return options

        def attacked(option: RuleOption) -> RuleOption:
            reviewed = run(self._at(option.rule, option.above), self._attacks.cases).reviewed
            return replace(option, merit=round(self._attacks.share(attacker, 1.0 * reviewed), 9))

        return sorted(map(attacked, options), key=lambda option: -option.merit)

    @cached_property
    def _attacks(self) -> Attacks:
        return Attacks(self._cases, self._setup, self._setup.review_share)


def _best_within(reviewed: Floats, aim: Floats) -> tuple[Floats, Floats, Floats]:
    """Each candidate's best value within its aim, the place of that threshold, and if it is capped.

    A lot can review part of a tie, so values run straight from one threshold to the next.
    """
    traffic, value, each = reviewed[:, TRAFFIC], reviewed[:, VALUE], np.arange(len(aim))
    fits = traffic <= aim[:, None]
    last = np.maximum(fits.sum(axis=1) - 1, 0)
    beyond = np.minimum(last + 1, traffic.shape[1] - 1)
    width = np.maximum(traffic[each, beyond] - traffic[each, last], 1e-12)
    part = ((aim - traffic[each, last]) / width).clip(0, 1)
    at_aim = fits[:, 0] * (value[each, last] + part * (value[each, beyond] - value[each, last]))
    within = np.where(fits, value, 0)
    capped = within.max(axis=1) > at_aim + 1e-9
    place = np.where(capped, within.argmax(axis=1), last + part)
    return np.maximum(within.max(axis=1), at_aim), place, capped
