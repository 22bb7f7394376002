"""Choosing a plan's shape and gates. Its last threshold is set elsewhere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from .candidates import TRAFFIC, VALUE, Tables
from .cuts import cut
from .limits import REVIEWS, Limit
from .rules import REVIEW, Rule
from .sample import Floats, run, score_values

# Gains under this share of the best plan's are not worth another monitor, however sure they are.
_SMALL_GAIN = 0.02
_PER_GATE = 0.01
# Along a cascade's path, each gate passes this many times more cases on than the one before.
_GATE_RATIO = 1.1
# For normal scores, the best share to pass on grows about as this power of the share reviewed.
_GATE_POWER = 0.7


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
    def __init__(self, tables: Tables) -> None:
        self._tables, self._sample, self._problem = tables, tables.sample, tables.problem

    def options(self, limit: Limit, promised_on: float) -> list[Option]:
        """Each shape that fits the limit, best first. `promised_on` cases will set the promise."""
        tables, charged = self._tables, limit.charged(self._problem.prices)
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
        if self._problem.if_missing:
            reviews_missing[:] = self._problem.if_missing == REVIEW
        reviewed = found.reviewed + (found.missing * reviews_missing[:, None])[:, :, None]

        # The promise will land a little above or below the aim, so all three count.
        wobble = 1 + np.minimum(error / np.maximum(aim, 1e-12), 1)
        fits = [reviewed[:, TRAFFIC] <= (aim * f)[:, None] for f in (1 / wobble, 1, wobble)]
        least, usual, most = (np.where(fit, reviewed[:, VALUE], 0).max(axis=1) for fit in fits)
        value = (least + usual + most) / 3
        slope = (most - least) / np.maximum(aim * (wobble - 1 / wobble), 1e-12) / charged.review
        discount = _PER_GATE * found.gates
        if limit.on == REVIEWS:
            first, later = tables.step_prices(found, self._problem.prices)
            calls = first + later * going_on
            discount += _SMALL_GAIN * calls / (calls.max() or 1)
        # Rounded, so that the last digits of exp and log can't make platforms disagree.
        merit = np.round(value * (1 - discount), 9)

        def option(at: int) -> Option:
            rule = tables.rule(found, at, reviews_missing[at])
            cuts = tables.cuts(rule.steps[-1].score)
            within = reviewed[at, VALUE, : max(1, fits[1][at].sum())]
            place = len(within) - 1 - within[::-1].argmax()
            figures = value[at].item(), merit[at].item(), cuts.values[place].item()
            capped = bool(within[place] > within[-1])
            return Option(rule, *figures, capped, slope[at].item(), cuts.highest, wobble[at].item())

        order = np.argsort(-merit, kind="stable")
        order = order[room[order] > 0]
        best_of_its_shape = np.unique(found.shape[order], return_index=True)[1]
        return list(map(option, order[np.sort(best_of_its_shape)]))

    def simplest_first(self, options: Sequence[Option], limit: Limit) -> list[Option]:
        """Options that beat random review, led by the simplest that can't be told from the best.

        That is the simplest within one standard error of the best, or within a small gain.
        """
        charged = limit.charged(self._problem.prices)
        at_random = max(0.0, limit.amount / charged.review * float(self._tables.value.sum()))
        worthwhile = [option for option in options if option.value > at_random]
        if not worthwhile:
            return []
        best, sample = worthwhile[0], self._sample

        def worth(option: Option) -> Floats:
            done = run(option.rule.with_threshold(option.threshold), sample)
            return (
                self._tables.value * done.reviewed
                - best.slope * self._tables.traffic * done.spend(charged)
            )

        def is_as_good(option: Option) -> bool:
            if best.merit - option.merit <= _SMALL_GAIN * best.merit:
                return True
            gaps = worth(best) - worth(option)
            by_group = sample.by_group(gaps - gaps.sum() / len(gaps))
            return bool(best.merit - option.merit <= math.sqrt(by_group @ by_group))

        leaders = {option.complexity: option for option in reversed(worthwhile)}
        chosen = next(leaders[key] for key in sorted(leaders) if is_as_good(leaders[key]))
        return [chosen, *(option for option in worthwhile if option is not chosen)]

    def path(self, option: Option) -> list[tuple[Rule, float]]:
        """A cascade at ever looser gates, each with the last threshold that suits it.

        If the promise allows less than was expected, calls should give way as well as reviews.
        """
        first, *rest = option.rule.steps
        reach = min(7, int(14 * (option.wobble - 1)))
        if first.allow_below == -math.inf or option.capped or not reach:
            return [(option.rule, math.inf)]
        sample, traffic, last = self._sample, self._tables.traffic, rest[-1].score
        ratios = _GATE_RATIO ** np.arange(-reach, reach + 1.0)
        passed = traffic @ (score_values(first.score, sample) >= first.allow_below)
        above = traffic @ (score_values(last, sample) > option.threshold)
        gates = cut(first.score, sample, traffic, passed * ratios, gate=True).values
        thresholds = cut(last, sample, traffic, above * ratios ** (1 / _GATE_POWER), gate=False)
        path: dict[Rule, float] = {}
        for gate, threshold in zip(gates.tolist(), thresholds.values.tolist(), strict=True):
            if gate < first.review_above:
                steps = replace(first, allow_below=gate), *rest
                path.setdefault(replace(option.rule, steps=steps), threshold)
        return list(path.items()) or [(option.rule, math.inf)]
