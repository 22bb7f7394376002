"""Paired bootstrap draws of every monitor's loss and AUROC."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul

from ..monitors.cases import Cases
from ..safety.panel import Tally, Totals
from ..uncertainty import RESAMPLES, check_resamples, unit_weights
from .field import Contender, Field
from .spending import Rule
from .steps import STEP, Steps, mapped
from .thinning import thinned
from .units import number_cases

FEWEST_RESAMPLES = 200
# How many cases all the draws together may visit before their number is cut.
_WORK = 12_000_000
# A population costs about as much as visiting this many cases.
_POPULATION_WORK = 15_000
_THINNING_WIDTH = 0.8


@dataclass(frozen=True)
class Drawn:
    """One contender's figures in each draw. `aurocs` is empty when AUROC is undefined."""

    losses: list[float]
    aurocs: list[float]


class Bootstrap:
    """Keeps what doesn't depend on the setting, so that a new budget repeats only the rest."""

    def __init__(self, field: Field) -> None:
        self.field = field
        self.contenders = [*field.monitors.values(), *field.references.values()]
        self._units: list[int] = []
        self._numbering = _number(field.cases, self._units)
        self._draws: list[tuple[bytes, Totals]] = []
        self._slots: dict[Contender, list[int]] = {}
        self._aurocs: dict[Contender, list[float]] = {}

    def default_resamples(self, rule: Rule) -> int:
        """Fewer as more cases lie within the budget's reach."""
        work = 0
        for contender in self.contenders:
            if len(contender.ranking.edges) > 2:
                depth = min(self._depth(contender, rule), len(self.field.panel))
                work += contender.ranking.block_at(depth)[1]
            if rule.settings.attack_rate and not rule.by_threshold:
                work += _POPULATION_WORK
        return max(FEWEST_RESAMPLES, min(RESAMPLES, _WORK // max(work, 1) // 100 * 100))

    def draw(self, rule: Rule, resamples: int) -> Steps[dict[Contender, Drawn]]:
        check_resamples(resamples)
        for _ in self._prepare(resamples):
            yield 0.0
        draws = self._draws[:resamples]
        # A draw that lacks what the rule needs has no loss, for any monitor.
        if rule.settings.attack_rate:
            draws = [(weights, whole) for weights, whole in draws if 0 < whole.unsafe < whole.cases]
        if rule.by_threshold:
            draws = [(weights, whole) for weights, whole in draws if whole.benign]
        drawn = {}
        for done, contender in enumerate(self.contenders):
            depth = self._depth(contender, rule)
            losses = []
            for weights, whole in draws:
                tally = self._tally(contender, rule, weights, whole, depth)
                losses.append(rule.outcome(rule.reviewed(tally, contender.missing), whole).loss)
                yield (done + len(losses) / len(draws)) / len(self.contenders)
            drawn[contender] = Drawn(losses, self._aurocs[contender][:resamples])
        return drawn

    def _tally(
        self, contender: Contender, rule: Rule, weights: bytes, whole: Totals, depth: int
    ) -> Tally:
        ranking, slots = contender.ranking, self._slots[contender]
        if len(ranking.edges) == 2:
            return Tally(
                (0, int(whole.cases)),
                (0, int(whole.unsafe)),
                (0, whole.harm),
                (0, whole.benign),
                whole,
            )
        tally = ranking.tally(weights, whole, depth, slots)
        if rule.by_threshold:
            reached = rule.threshold_block(tally) < len(tally.cases) - 1
        elif rule.settings.attack_rate:
            last = tally.top(tally.cases[-1])
            reached = rule.in_traffic(last, whole).cases >= _reach(rule)
        else:
            reached = rule.cut(tally) <= tally.cases[-1]
        if not reached and tally.cases[-1] < whole.cases:
            tally = ranking.tally(weights, whole, None, slots)
        if rule.settings.attack_rate and not rule.by_threshold:
            return thinned(tally, rule.policy, _THINNING_WIDTH)
        return tally

    def _depth(self, contender: Contender, rule: Rule) -> int:
        """How far down the ranking a draw usually has to look."""
        tally = contender.ranking.plain
        if rule.settings.attack_rate and not rule.by_threshold:
            return rule.depth_holding(tally, _reach(rule))
        return rule.cut(tally, contender.missing) + 1

    def _prepare(self, resamples: int) -> Steps[None]:
        """Each result is stored whole, so that work that is abandoned leaves nothing half done."""
        # Not `yield from`: when this draw is abandoned, the next goes on from where it stopped.
        for _ in self._numbering:
            yield 0.0
        units, panel = self._units, self.field.panel
        count = max(units) + 1
        if len(self._draws) < resamples:
            columns = []
            for values in ([1] * len(panel), panel.unsafe, panel.harm, panel.benign):
                columns.append((yield from _by_unit(units, values, count)))
            draws = []
            for weights in unit_weights(count, resamples):
                cases, unsafe, harm, honest = (_dot(weights, column) for column in columns)
                draws.append((bytes(weights), Totals(int(cases), int(unsafe), harm, honest)))
                yield 0.0
            self._draws, self._aurocs = draws, {}
        for contender in self.contenders:
            if contender not in self._slots:
                self._slots[contender] = yield from mapped(
                    units.__getitem__, contender.ranking.order
                )
            if contender not in self._aurocs:
                self._aurocs[contender] = yield from self._draw_aurocs(contender, count)

    def _draw_aurocs(self, contender: Contender, count: int) -> Steps[list[float]]:
        """AUROC to first order in the weights, as in DeLong's method: one product a draw."""
        if (auroc := contender.auroc) is None:
            return []
        ranking, is_unsafe = contender.ranking, self.field.panel.unsafe
        tally, first = ranking.plain, 1 if contender.missing else 0
        unsafe = tally.unsafe[-1] - tally.unsafe[first]
        safe = tally.cases[-1] - tally.cases[first] - unsafe
        influences = [0.0] * contender.missing
        for block in range(first, len(ranking.edges) - 1):
            start, end = ranking.edges[block : block + 2]
            unsafe_above = (tally.unsafe[block] + tally.unsafe[block + 1]) / 2 - tally.unsafe[first]
            safe_above = (start + end) / 2 - contender.missing - unsafe_above
            by_class = (
                (unsafe_above / unsafe - auroc) / safe,
                (1 - safe_above / safe - auroc) / unsafe,
            )
            influences += [by_class[is_unsafe[case]] for case in ranking.order[start:end]]
            if block % (STEP // 2) == 0:
                yield 0.0
        column = yield from _by_unit(self._slots[contender], influences, count)
        aurocs = []
        for weights, _ in self._draws:
            aurocs.append(min(1.0, max(0.0, auroc + _dot(weights, column))))
            yield 0.0
        return aurocs


def _number(cases: Cases, units: list[int]) -> Steps[None]:
    units += yield from number_cases(cases)


def _reach(rule: Rule) -> float:
    """How many cases of a population may stand ahead of one that the budget still reviews."""
    return rule.allowed + 5 * math.sqrt(rule.allowed) + 8


def _dot(weights: Sequence[int], values: Sequence[float]) -> float:
    return math.fsum(map(mul, weights, values))


def _by_unit(units: Sequence[int], values: Sequence[float], count: int) -> Steps[list[float]]:
    members: list[list[float]] = [[] for _ in range(count)]
    for start in range(0, len(units), 8 * STEP):
        part = slice(start, start + 8 * STEP)
        for unit, value in zip(units[part], values[part], strict=True):
            members[unit].append(value)
        yield 0.0
    return (yield from mapped(math.fsum, members, step=64))
