"""The same comparison across budgets, and across budgets and attack rates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from ..core.policy import Policy
from ..core.ranking import Ranking
from ..core.steps import Steps
from ..core.traffic import amount_of
from .report import Lead, LossCurve, MapCell, WinnerMap, leaders
from .settings import Budget, Settings
from .standings import RankedCases

_PERCENTS = (
    *(0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.5, 3),
    *(3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 25, 30, 35, 40, 50, 60, 70, 80, 90, 100),
)
# With this few cases, the curve has a point for every number of reviews.
EVERY_COUNT = 100
MAP_BUDGETS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
MAP_ATTACK_RATES = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
# On the map, a lead below this share of the loss of doing nothing names no winner.
_MAP_MARGIN = 0.001


def curve_budgets(base: float) -> list[Budget]:
    """The stops of the curve and of the page's slider, for a budget among `base` cases."""
    if base <= EVERY_COUNT:
        return [Budget(count, is_share=False) for count in range(int(base) + 1)]
    by_count = {amount_of(share / 100, base): share / 100 for share in (*_PERCENTS, 0)}
    return [Budget(by_count[count], is_share=True) for count in sorted(by_count)]


def loss_curve(ranked: RankedCases, settings: Settings) -> Steps[LossCurve]:
    budgets = curve_budgets(settings.policy_at(0).base(ranked.whole))
    policies = [replace(settings, budget=budget).policy(ranked.whole) for budget in budgets]
    deciding = partial(ranked.facing, settings=settings)
    observers = yield from _losses(ranked.monitors, deciding, policies, 0.0)

    def reference(name: str, policy: Policy) -> Ranking:
        return ranked.attacked(ranked.references[name], policy, settings)

    references = yield from _losses(ranked.references, reference, policies, 0.7)
    references |= {"no_action": [], "oracle": []}
    for policy in policies:
        for name, result in ranked.bounds(policy, settings).items():
            references[name].append(result.loss)
        yield 0.9
    names = list(map(str, budgets))
    winners = []
    for best, run in groupby(range(len(names)), lambda at: leaders(_at(observers, at))):
        points = list(run)
        winners.append(Lead(names[points[0]], names[points[-1]], best))
    shares = [policy.review_share for policy in policies]
    return LossCurve(names, shares, observers, references, winners)


def winner_map(ranked: RankedCases, settings: Settings) -> Steps[WinnerMap]:
    rates = [rate for rate in MAP_ATTACK_RATES if rate * settings.population >= 0.5]
    deciding = partial(ranked.facing, settings=settings)
    cells = []
    for done, rate in enumerate(rates):
        policies = [replace(settings, attack_rate=rate).policy_at(share) for share in MAP_BUDGETS]
        by_monitor = yield from _losses(ranked.monitors, deciding, policies, done / len(rates))
        for at, policy in enumerate(policies):
            losses, nothing = _at(by_monitor, at), policy.no_action(ranked.whole).loss
            close = min(losses.values()) + _MAP_MARGIN * nothing
            winners = sorted(name for name, loss in losses.items() if loss <= close)
            cells.append(MapCell(rate, policy.review_share, winners, losses, nothing))
    return WinnerMap(rates, list(MAP_BUDGETS), settings.population, cells)


def _losses(
    names: Iterable[str],
    ranking: Callable[[str, Policy], Ranking],
    policies: Sequence[Policy],
    done: float,
) -> Steps[dict[str, list[float]]]:
    losses: dict[str, list[float]] = {name: [] for name in names}
    for name in losses:
        for policy in policies:
            losses[name].append(policy.outcome(ranking(name, policy).tally).loss)
            yield done
    return losses


def _at(losses: Mapping[str, Sequence[float]], point: int) -> dict[str, float]:
    return {name: each[point] for name, each in losses.items()}
