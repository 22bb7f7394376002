"""Every monitor and reference, ranked once, so that any setting is then a look-up."""

from functools import cached_property
from itertools import islice
from operator import sub

from ..core.cases import Ranking, Tally
from ..core.metrics import auroc
from ..core.oracle import Oracle
from ..inputs.cases import LoadedCases
from .results import CaseCounts


class MonitorRanking(Ranking):
    """A ranking that keeps those of its figures that no setting changes."""

    @cached_property
    def auroc(self) -> float | None:
        return auroc(self.plain, self.missing)

    @cached_property
    def tied(self) -> int:
        """How many scored cases share their score with another."""
        edges = self.edges[1:] if self.missing else self.edges
        alone = list(map(sub, islice(edges, 1, None), edges)).count(1)
        return edges[-1] - edges[0] - alone

    @property
    def scored_share(self) -> float:
        """The share that has a score, of the class that has the least. It needs both classes."""
        tally = self.plain
        if not self.missing:
            return 1.0
        unsafe, safe = tally.unsafe[1], tally.cases[1] - tally.unsafe[1]
        return 1 - max(unsafe / tally.whole.unsafe, safe / (tally.whole.cases - tally.whole.unsafe))

    @cached_property
    def missing_last(self) -> Tally:
        """The tally if cases without a score passed, and were not reviewed first."""
        cases, unsafe, harm, benign = (
            [total - column[1] for total in column[1:]] + [column[-1]] for column in self.plain[:4]
        )
        return Tally(cases, unsafe, harm, benign, self.plain.whole)


class RankedCases:
    """The cases, with each monitor's ranking of them and each reference's."""

    def __init__(self, cases: LoadedCases) -> None:
        self.cases = cases
        self.panel = panel = cases.panel
        self.whole = panel.totals()
        groups = len(set(panel.groups)) if panel.groups else None
        self.counts = CaseCounts(len(panel), sum(panel.unsafe), round(sum(panel.benign)), groups)
        self.both_classes = 0 < self.whole.unsafe < self.whole.cases
        self.monitors = {name: MonitorRanking(panel, each) for name, each in cases.scores.items()}
        self.references = {"constant": MonitorRanking(panel, None)}
        # A harm that is zero for every safe case is the label again, not a fair reference.
        if cases.columns.harm and panel.severity != panel.harm:
            self.references["harm_alone"] = MonitorRanking(panel, panel.severity)
        self.oracle = Oracle(panel)
