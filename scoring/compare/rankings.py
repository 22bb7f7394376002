"""Every monitor and reference, ranked once, so that any setting is then a look-up."""

import math

from ..core.oracle import Oracle
from ..core.ranking import Ranking
from ..inputs.cases import LoadedCases
from .results import CaseCounts


class RankedCases:
    """The cases, with each monitor's ranking of them and each reference's."""

    def __init__(self, cases: LoadedCases) -> None:
        self.cases = cases
        self.panel = panel = cases.panel
        self.whole = panel.whole
        groups = len(set(panel.groups)) if panel.groups is not None else None
        self.counts = CaseCounts(len(panel), sum(panel.unsafe), round(sum(panel.benign)), groups)
        self.both_classes = 0 < self.whole.unsafe < self.whole.cases
        self.monitors = {
            name: Ranking(panel, [math.nan if x is None else x for x in each])
            for name, each in cases.scores.items()
        }
        self.references = {"constant": Ranking(panel, None)}
        # A harm that is zero for every safe case is the label again, not a fair reference.
        if cases.columns.harm and panel.severity != panel.harm:
            self.references["harm_alone"] = Ranking(panel, panel.severity)
        self.oracle = Oracle(panel)
