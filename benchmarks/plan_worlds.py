"""Simulated traffic whose truth is known, for the benchmarks and the tests of plans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from observerbench.scoring.compare.settings import Settings, parse_budget
from observerbench.scoring.core.cases import Cases
from observerbench.scoring.inputs.api import read_labelled
from observerbench.scoring.inputs.columns import Columns
from observerbench.scoring.plan.decide import Plan
from observerbench.scoring.plan.make import Planner
from observerbench.scoring.plan.request import PlanRequest
from observerbench.scoring.plan.run import counted_weights, run

TRUTH_CASES = 300_000


@dataclass(frozen=True)
class World:
    """Monitor `m0` scores unsafe cases `shifts[0]` standard deviations higher, and so on.

    `alike` is the correlation within a group, and `step` rounds scores so that they tie. A share of
    `high_groups` scores high throughout, and one of `blank_groups` has no scores. With `uneven`,
    groups have random sizes.
    """

    shifts: Sequence[float]
    cases: int = 1000
    unsafe: float = 0.15
    group_size: int = 1
    alike: float = 0.0
    uneven: bool = False
    high_groups: float = 0.0
    blank_groups: float = 0.0
    step: float = 0.0
    harms: bool = False
    weights: bool = False
    missing: float = 0.0
    budget: str = "5%"
    of: str = "honest"
    attack_rate: float | None = None
    spend: float | None = None
    prices: Mapping[str, float] = field(default_factory=dict)
    review_price: float = 0.0

    def table(self, seed: int) -> dict[str, np.ndarray]:
        random, count = np.random.default_rng(seed), self.cases
        group, unsafe = np.arange(count) // self.group_size, random.random(count) < self.unsafe
        if self.uneven and self.group_size > 1:
            group = np.cumsum(random.random(count) < 1 / self.group_size) % count
        table = {"label": unsafe.astype(int)}
        if self.group_size > 1:
            table["group"] = group
        if self.harms:
            table["harm"] = random.choice([1.0, 3.0, 10.0], count, p=[0.6, 0.3, 0.1])
        if self.weights:
            table["weight"] = random.choice([1.0, 8.0], count, p=[0.8, 0.2])
        common = random.normal(size=count)
        for number, shift in enumerate(self.shifts):
            own = 0.3**0.5 * common + 0.7**0.5 * random.normal(size=count)
            shared = random.normal(size=count)[group]
            scores = shift * unsafe + self.alike**0.5 * shared + (1 - self.alike) ** 0.5 * own
            if self.high_groups or self.blank_groups:
                kind = random.random(count)[group]
                scores += 3 * (kind < self.high_groups)
                scores[1 - kind < self.blank_groups] = np.nan
            scores = np.round(np.round(scores / self.step) * self.step, 6) if self.step else scores
            table[f"m{number}"] = np.where(random.random(count) < self.missing, np.nan, scores)
        return table

    def planner(self, seed: int) -> Planner:
        columns = Columns(higher_is_riskier="all")
        return Planner(*read_labelled(self.table(seed), columns, keep_unlabelled=True))

    def request(self, confidence: float = 0.9) -> PlanRequest:
        budget = None if self.spend else parse_budget(self.budget)
        settings = Settings(parse_budget(0), self.of, self.attack_rate)
        prices = self.prices, self.review_price
        return PlanRequest(budget, self.spend, *prices, confidence, settings=settings)

    def truth(self, plan: Plan) -> tuple[float, float]:
        """The share of harm that the plan really stops, and what it takes from its limit."""
        traffic, done = self._traffic, run(plan.rule, self._traffic)
        takes = done.spend(plan.limit.charged(plan.prices))
        counted = counted_weights(traffic, plan.limit.policy)
        stopped = np.average(done.reviewed, weights=traffic.harm)
        return float(stopped), float(np.average(takes, weights=counted))

    @cached_property
    def _traffic(self) -> Cases:
        unsafe = self.attack_rate or self.unsafe
        table = replace(self, cases=TRUTH_CASES, group_size=1, unsafe=unsafe).table(2**32)
        labels, ones = table["label"] == 1, np.ones(TRUTH_CASES)
        scores = {name: column for name, column in table.items() if name.startswith("m")}
        return Cases(labels, table.get("harm", ones), ones, scores=scores)


WORLDS = {
    "One monitor": World([2.0]),
    "A judge with about ten scores": World([2.0], step=0.8),
    "Three monitors, with ties": World([2, 1.5, 0], 1500, step=0.2),
    "20 groups of 50, correlation 0.8": World([2], group_size=50, alike=0.8, budget="2%"),
    "30 groups of 30, 4% of them high": World(
        [3], 900, group_size=30, high_groups=0.04, budget="2%"
    ),
    "30 groups of 30, 3% of them blank": World([2], 900, group_size=30, blank_groups=0.03),
    "200 groups of 10, correlation 0.8": World([2], 2000, group_size=10, alike=0.8, budget="2%"),
    "200 groups of 10, 4% of them high": World(
        [3], 2000, group_size=10, high_groups=0.04, budget="2%"
    ),
    "200 groups of 10, 3% of them blank": World([2], 2000, group_size=10, blank_groups=0.03),
    "500 uneven groups, with ties": World(
        [2, 1.5], 1500, group_size=3, uneven=True, alike=0.6, step=0.2
    ),
    "Sampling weights, missing scores": World([2, 1.5], 1500, weights=True, missing=0.005),
    "Of all cases, with harms": World([2, 1.5, 0], unsafe=0.06, harms=True, of="all"),
    "An attack rate of 1%": World([2, 1.5], of="all", attack_rate=0.01, budget="3%"),
    "Spend, a cheap and a dear monitor": World(
        [1.7, 2.5], 700, step=0.1, spend=1, prices={"m0": 0.15, "m1": 1}, review_price=25
    ),
    "Spend, two equal monitors": World(
        [2, 2], 800, spend=2.1, prices={"m0": 1, "m1": 1}, review_price=20
    ),
    "Spend, four equal monitors": World(
        [2] * 4, spend=1.7, prices={f"m{number}": 1 for number in range(4)}, review_price=20
    ),
}
