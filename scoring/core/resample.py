"""The bootstrap of a panel, for boards, studies and comparisons alike.

Groups are drawn with replacement, and every observer is scored on the same draws. numpy tallies
each draw, and the functions that give the point figures then price it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import TYPE_CHECKING, Generic, TypeVar

from .budget import reach
from .cases import Cases, Ranking, Totals
from .metrics import Outcome, no_action, outcome
from .oracle import Oracle
from .policy import Policy
from .steps import Steps, part_way
from .uncertainty import SEED, check_resamples, draw_counts

if TYPE_CHECKING:
    from .tallying import DrawnPanel
    from .units import Positions

# What tells cases with the same labels apart: a text for each, or an observer's scores.
Content = Sequence[str] | Ranking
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
    """The references have draws only when an oracle was given."""

    observers: Mapping[Name, Draws]
    oracle: Draws = field(default_factory=Draws)
    no_action: Draws = field(default_factory=Draws)


class Bootstrap:
    """A panel's draws. Each call of `draw` makes the same ones.

    Groups are numbered by their labels and then by `content`, so IDs and row order don't matter.
    """

    def __init__(self, panel: Cases, content: Sequence[Content], seed: int = SEED) -> None:
        self._panel, self._content, self._seed = panel, content, seed
        self._drawn: DrawnPanel | None = None
        self._numbering: Steps[Positions] | None = None

    def draw(
        self,
        rankings: Mapping[Name, Ranking],
        policy: Policy,
        resamples: int,
        oracle: Oracle | None = None,
    ) -> Steps[Resampled[Name]]:
        """Score the rankings on each draw that the policy can be applied to."""
        check_resamples(resamples)
        found = Resampled({name: Draws() for name in rankings})
        if not resamples:
            return found
        if self._drawn is None:
            from .tallying import DrawnPanel
            from .units import number_units

            # Kept, so that a moving slider doesn't start it again each time.
            self._numbering = self._numbering or number_units(self._panel, self._content)
            self._drawn = DrawnPanel(self._panel, (yield from part_way(0.0, self._numbering)))
            yield 0.0
        drawn, batch = self._drawn, max(1, min(100, _BATCH_CASES // len(self._panel)))
        for number, counts in enumerate(draw_counts(drawn.units, resamples, self._seed, batch)):
            done = number * batch / resamples
            wholes = drawn.totals(counts)
            usable = [_can_apply(policy, whole) for whole in wholes]
            counts, wholes = counts[usable], [*compress(wholes, usable)]
            if not wholes:
                continue
            depth = max(reach(whole, policy) for whole in wholes)
            for name, ranking in rankings.items():
                tallies, aurocs = drawn.tallies(ranking, counts, wholes, depth)
                draws = found.observers[name]
                draws.aurocs.extend(aurocs)
                for tally in tallies:
                    draws.outcomes.append(outcome(tally, policy))
                    yield done
            if oracle:
                tallies, _ = drawn.tallies(oracle.ranking_for(policy), counts, wholes, math.inf)
                found.oracle.outcomes.extend(oracle.outcome(policy, tally) for tally in tallies)
                found.no_action.outcomes.extend(no_action(whole, policy) for whole in wholes)
        return found


def _can_apply(policy: Policy, whole: Totals) -> bool:
    """A population needs both classes, and a threshold needs honest cases."""
    if policy.prevalence is not None and whole.unsafe in (0, whole.cases):
        return False
    return whole.benign > 0 or not policy.by_threshold
