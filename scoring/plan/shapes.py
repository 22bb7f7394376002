"""The shapes that a plan may take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from .limits import Prices
from .risk import RiskModels
from .rules import Score, Term

_MOST_PAIRED = 6
# The log-likelihood that a monitor must add to another, and to a sum of two or more.
_ADDS_TO_ONE, _ADDS_TO_MORE = 3.0, 4.0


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
        alone = Score((Term(monitors[0], signs[monitors[0]]),))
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
