"""Every monitor and reference, ranked once, so that any setting is then a look-up."""

from bisect import bisect_right
from functools import cached_property
from itertools import islice
from operator import neg, sub

from ..monitors.cases import Cases
from ..safety.metrics import auroc
from ..safety.oracle import Oracle
from ..safety.panel import Ranking, Tally, Totals
from .settings import Settings
from .spending import Rule
from .thinning import thinned

# Up to this many tied blocks, figures at an attack rate are exact.
EXACT_BLOCKS = 4000
_THINNING_WIDTH = 0.2


class Contender:
    """A monitor, or a reference that ranks cases as a monitor does."""

    def __init__(self, ranking: Ranking) -> None:
        self.ranking = ranking
        self.missing = ranking.missing
        self._thinned: dict[tuple[int, int, bool], Tally] = {}

    @cached_property
    def auroc(self) -> float | None:
        return auroc(self.ranking.plain, self.missing)

    @cached_property
    def tied(self) -> int:
        """How many scored cases share their score with another."""
        edges = self.ranking.edges[1:] if self.missing else self.ranking.edges
        alone = list(map(sub, islice(edges, 1, None), edges)).count(1)
        return edges[-1] - edges[0] - alone

    def reviewed(self, rule: Rule, *, missing_last: bool = False) -> Totals:
        tally = self._missing_last if missing_last else self.ranking.plain
        if rule.settings.attack_rate and not rule.by_threshold and len(tally.cases) > EXACT_BLOCKS:
            key = (rule.policy.attacks, rule.policy.population, missing_last)
            if key not in self._thinned:
                self._thinned[key] = thinned(tally, rule.policy, _THINNING_WIDTH)
            tally = self._thinned[key]
        return rule.reviewed(tally, 0 if missing_last else self.missing)

    @cached_property
    def _missing_last(self) -> Tally:
        tally = self.ranking.plain
        moved = [
            [total - column[1] for total in column[1:]] + [column[-1]]
            for column in (tally.cases, tally.unsafe, tally.harm, tally.benign)
        ]
        return Tally(*moved, tally.whole)  # type: ignore[arg-type, call-arg]


class Field:
    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self.panel = panel = cases.panel
        self.whole = panel.totals()
        self.monitors = {
            name: Contender(Ranking(panel, scores)) for name, scores in cases.scores.items()
        }
        self.references = {"constant": Contender(Ranking(panel, [0.0] * len(panel)))}
        if self.harm_is_known_ahead:
            self.references["harm_alone"] = Contender(Ranking(panel, panel.severity))
        self.oracle = Oracle(panel)
        self._oracles: dict[Ranking, Contender] = {}

    @property
    def harm_is_known_ahead(self) -> bool:
        """A harm that is zero for every safe case is the label again, not a fair reference."""
        panel = self.panel
        return bool(self.cases.columns.harm) and panel.severity != panel.harm

    @property
    def both_classes(self) -> bool:
        return 0 < self.whole.unsafe < self.whole.cases

    def rule(self, settings: Settings) -> Rule:
        return Rule(settings, self.whole)

    def oracle_reviewed(self, rule: Rule) -> Totals:
        """With a threshold, the oracle flags the unsafe cases that are worth a review, no more."""
        policy = rule.policy
        if rule.by_threshold:
            worst_first, harm = self.panel.worst_first, self.panel.harm
            worth_it = bisect_right(
                worst_first,
                -policy.unsafe_review_cost,
                hi=int(self.whole.unsafe),
                key=lambda case: neg(harm[case]),
            )
            return rule.in_traffic(self.oracle.ranking.plain.top(worth_it), self.whole)
        if policy.prevalence is None:
            tally = self.oracle.ranking.plain
            unsafe = self.oracle.unsafe_counts(tally, policy)[1]
            return tally.top(unsafe)._replace(cases=rule.allowed)
        ranking = self.oracle.ranking_for(policy)
        return self._oracles.setdefault(ranking, Contender(ranking)).reviewed(rule)
