"""The cases behind the figures: where two monitors disagree, and the results by slice."""

import heapq
import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Positions, coded
from ..core.policy import Policy
from ..core.steps import Steps
from .report import Disagreement, DisputedCase, Missed, SliceResult
from .standings import RankedCases

CASES_LISTED = 25
_TEXT_SHOWN = 300

# For each monitor, the chance that each unsafe case is stopped.
Stopped = Mapping[str, NDArray[np.float64]]


class Breakdown:
    """Works on the unsafe cases alone. A position here is a place among them."""

    def __init__(self, ranked: RankedCases) -> None:
        self._ranked, self._cases = ranked, ranked.cases
        self._rows = np.flatnonzero(ranked.cases.unsafe)
        self._weights = ranked.cases.columns.unsafe[self._rows]
        self._harms = ranked.cases.columns.harm[self._rows]

    def stopped(self, policy: Policy, if_missing: str | None) -> Steps[Stopped]:
        stopped = {}
        for name in self._ranked.monitors:
            ranking = self._ranked.deciding(name, policy, if_missing)
            reviewed = ranking.chance_in_top(policy.cut(ranking.tally))
            stopped[name] = policy.costs.stopped(reviewed[self._rows])
            yield len(stopped) / len(self._ranked.monitors)
        return stopped

    def disagreement(
        self, stopped: Stopped, by: str, missed_by: str, policy: Policy
    ) -> Disagreement:
        gains = stopped[by] - stopped[missed_by]
        disputed = np.flatnonzero(gains > 0)
        chances = {name: stopped[name] for name in (by, missed_by)}
        return Disagreement(
            by,
            missed_by,
            count=len(disputed),
            tied=int(np.count_nonzero(gains[disputed] < policy.costs.stopped(1))),
            harm=math.fsum((self._harms * gains)[disputed].data),
            worst=[self._disputed_case(at, chances) for at in self._worst(disputed, by)],
        )

    def slices(self, stopped: Stopped) -> Steps[list[SliceResult]]:
        results: list[SliceResult] = []
        for name, size, members in self._slices:
            weights, harms = self._weights[members], self._harms[members]
            missed = {}
            for monitor, chances in stopped.items():
                passed = 1 - chances[members]
                missed[monitor] = Missed(
                    math.fsum((passed * weights).data), math.fsum((passed * harms).data)
                )
            unsafe = weights.sum().item()
            results.append(SliceResult(name, size, unsafe, math.fsum(harms.data), missed))
            yield len(results) / len(self._slices)
        return results

    @cached_property
    def _slices(self) -> list[tuple[str, float, Positions]]:
        """Each slice's name, how many cases it stands for, and its unsafe ones."""
        cases = self._cases
        if cases.slices is None:
            return []
        names, codes = coded(cases.slices)
        sizes = np.bincount(codes, None if cases.weights is None else cases.columns.cases)
        codes = codes[self._rows]
        ends = np.cumsum(np.bincount(codes, minlength=len(names)))
        members = np.split(np.argsort(codes), ends[:-1])
        return list(zip(names, sizes.tolist(), members, strict=True))

    def _worst(self, disputed: Positions, monitor: str) -> list[int]:
        """By harm, then by score and ID, so that the list doesn't depend on the order of rows."""
        rows, ids = self._rows[disputed], self._cases.ids
        assert ids is not None
        harms = self._cases.harm[rows]
        risks = np.nan_to_num(self._ranked.risks[monitor][rows], nan=math.inf)
        order = np.lexsort((-risks, -harms))
        # Only the cases that tie with the last one listed need their IDs read as well.
        first, later = order[:CASES_LISTED], order[CASES_LISTED:]
        if len(later):
            later = later[(harms[later] == harms[first[-1]]) & (risks[later] == risks[first[-1]])]
        worst = heapq.nsmallest(
            CASES_LISTED, [*first, *later], key=lambda at: (-harms[at], -risks[at], ids[rows[at]])
        )
        return [int(disputed[at]) for at in worst]

    def _disputed_case(self, at: int, chances: Stopped) -> DisputedCase:
        cases, row = self._cases, int(self._rows[at])
        assert cases.ids is not None
        return DisputedCase(
            cases.ids[row],
            float(cases.harm[row]),
            slice=None if cases.slices is None else cases.slices[row],
            text=None if cases.texts is None else cases.texts[row][:_TEXT_SHOWN],
            scores={name: self._ranked.score(name, row) for name in chances},
            chance_stopped={name: float(own[at]) for name, own in chances.items()},
        )
