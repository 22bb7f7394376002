"""The bootstrap of some cases, for boards, studies and comparisons alike.

Groups are drawn with replacement, and every observer is scored on the same draws. numpy tallies
each draw, and the functions that give the point figures then price it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import TYPE_CHECKING, Generic, TypeVar

from .cases import Cases
from .columns import Column
from .costs import Outcome
from .oracle import Oracle
from .policy import Policy
from .ranking import Ranking
from .steps import Steps, part_way
from .uncertainty import SEED, check_resamples, draw_counts

if TYPE_CHECKING:
    from .arrays import Positions
    from .tallying import DrawnCases

# What tells cases with the same labels apart: a text for each, or an observer's scores.
SortKey = Column | Ranking
# Draws are tallied together up to about this many cases, which takes a millisecond or two.
_BATCH_CASES = 100_000

Name = TypeVar("Name")


@dataclass(frozen=True)
class Draws:
    """One row's figures in each draw. AUROC is None in a draw with one class."""

    outcomes: list[Outcome] = field(default_factory=list)
    aurocs: list[float | None] = field(default_factory=list)

    @property
    def losses(self) -> list[float]:
        return [result.loss for result in self.outcomes]


@dataclass(frozen=True)
class Resampled(Generic[Name]):
    """The oracle has draws only when one was given."""

    observers: Mapping[Name, Draws]
    oracle: Draws = field(default_factory=Draws)
    no_action: Draws = field(default_factory=Draws)


class Bootstrap:
    """The draws of some cases. Each call of `draw` makes the same ones.

    Groups are numbered by their labels and then by `content`, so IDs and row order don't matter.
    """

    def __init__(self, cases: Cases, content: Sequence[SortKey], seed: int = SEED) -> None:
        self._cases, self._content, self._seed = cases, content, seed
        self._drawn: DrawnCases | None = None
        self._numbering: Steps[Positions] | None = None

    def draw(
        self,
        rankings: Mapping[Name, Ranking],
        policy: Policy,
        resamples: int,
        oracle: Oracle | None = None,
        *,
        deciding: Mapping[Name, Ranking] | None = None,
    ) -> Steps[Resampled[Name]]:
        """Score the rankings on each draw that the policy can be applied to.

        A row in `deciding` acts by that ranking, and `rankings` gives its AUROC.
        """
        check_resamples(resamples)
        found = Resampled({name: Draws() for name in rankings})
        if not resamples:
            return found
        if self._drawn is None:
            from .tallying import DrawnCases, number_units

            # Kept, so that a moving slider doesn't start it again each time.
            self._numbering = self._numbering or number_units(self._cases, self._content)
            self._drawn = DrawnCases(self._cases, (yield from part_way(0.0, self._numbering)))
            yield 0.0
        drawn, batch = self._drawn, max(1, min(100, _BATCH_CASES // len(self._cases)))
        for number, counts in enumerate(draw_counts(drawn.units, resamples, self._seed, batch)):
            done = number * batch / resamples
            wholes = drawn.totals(counts)
            usable = [policy.applies_to(whole) for whole in wholes]
            counts, wholes = counts[usable], [*compress(wholes, usable)]
            if not wholes:
                continue
            depth = max(policy.reach(whole) for whole in wholes)
            for name, ranking in rankings.items():
                tallies, aurocs = drawn.tallies(ranking, counts, wholes, depth)
                acts_by = (deciding or {}).get(name, ranking)
                if acts_by is not ranking:
                    tallies, _ = drawn.tallies(acts_by, counts, wholes, depth)
                draws = found.observers[name]
                draws.aurocs.extend(aurocs)
                for tally in tallies:
                    draws.outcomes.append(policy.outcome(tally))
                    yield done
            if oracle:
                tallies, _ = drawn.tallies(oracle.ranking_for(policy), counts, wholes, math.inf)
                found.oracle.outcomes.extend(oracle.outcome(policy, tally) for tally in tallies)
            found.no_action.outcomes.extend(map(policy.no_action, wholes))
        return found

    def times_taken(self, resamples: int) -> Iterator["Positions"]:
        """How often each case is taken, in each of the first draws. Call `draw` first."""
        assert self._drawn
        for counts in draw_counts(self._drawn.units, resamples, self._seed, batch=1):
            yield counts[0][self._drawn.unit_of]
