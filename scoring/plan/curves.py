"""Harm stopped against the limit, for the plan and for each monitor alone."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from ..core.steps import Steps, part_way
from .assessing import Assessor
from .limits import REVIEWS, Limit, Prices
from .planner import Tested
from .report import Curve, PlanReport
from .rivals import alone, random_share

T = TypeVar("T")
_SHARES = (0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5)
_SPENDS = 12
_MOST_MONITORS = 6


def spend_range(prices: Prices) -> tuple[float, float]:
    """From a few reviews to most of them, with every monitor in reach if reviews are dearer."""
    return prices.review / 200, min(prices.review, prices.review / 3 + prices.of(prices.monitors))


def curve(assessor: Assessor, limit: Limit) -> Steps[Curve]:
    planner, prices = assessor.planner, assessor.problem.prices
    amounts: Sequence[float] = _SHARES
    if limit.on != REVIEWS:
        low, high = spend_range(prices)
        spaced = (low * (high / low) ** (at / (_SPENDS - 1)) for at in range(_SPENDS))
        amounts = [float(f"{amount:.2g}") for amount in spaced]
    strongest = sorted(planner.fit.evidence, key=lambda name: -planner.fit.evidence[name])
    monitors: dict[str, list[float | None]] = {name: [] for name in strongest[:_MOST_MONITORS]}
    stake = planner.sample.at_stake / planner.sample.at_stake.sum()

    def stopped(tested: Tested | None) -> float | None:
        return assessor.problem.catch_rate * float(stake @ tested.reviewed) if tested else None

    plans: list[float | None] = []
    random = []
    for amount in amounts:
        here, done = replace(limit, amount=amount), len(plans) / len(amounts)
        plan = yield from part_way(done, planner.tested(here))
        plans.append(stopped(plan))
        random.append(random_share(assessor, here) * assessor.problem.catch_rate)
        for name, values in monitors.items():
            tested = yield from part_way(done, planner.tested(here, alone(name)))
            is_plan = plan and tested and tested.fitted.rule == plan.fitted.rule
            values.append(stopped(plan if is_plan else tested))
    return Curve(amounts, plans, monitors, random)


def through(whole: Curve, report: PlanReport) -> Curve:
    """The curve with the report's own limit on it, so that the two agree."""
    at = report.plan.limit.amount
    if not at:
        return whole
    before = sum(limit < at and not math.isclose(limit, at) for limit in whole.limits)
    after = before + any(math.isclose(limit, at) for limit in whole.limits)

    def spliced(values: Sequence[T], value: T) -> list[T]:
        return [*values[:before], value, *values[after:]]

    stopped = [rival.harm_stopped.value if rival.harm_stopped else None for rival in report.rivals]
    by_monitor = {rival.monitor: value for rival, value in zip(report.rivals, stopped, strict=True)}
    return Curve(
        spliced(whole.limits, at),
        spliced(whole.plan, None if report.no_plan else stopped[0]),
        {name: spliced(values, by_monitor[name]) for name, values in whole.monitors.items()},
        spliced(whole.random, stopped[-1] or 0.0),
    )
