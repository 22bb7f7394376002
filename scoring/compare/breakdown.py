"""The cases behind the figures: where two monitors disagree, and the results by slice."""

import heapq
import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Positions, coded
from ..core.columns import Column
from ..core.policy import Policy
from ..core.steps import Steps
from .report import Disagreement, DisputedCase, SliceFigures, SliceResult
from .standings import RankedCases

CASES_LISTED = 25
_TEXT_SHOWN = 300

# For each monitor, the chance that each unsafe case is stopped.
StopChances = Mapping[str, NDArray[np.float64]]


class Breakdown:
    """Works on the unsafe cases alone. A position here is a place among them."""

    def __init__(self, ranked: RankedCases) -> None:
        self._ranked, self._cases = ranked, ranked.cases
        self._rows = np.flatnonzero(ranked.cases.unsafe)
        self._weights = ranked.cases.columns.unsafe[self._rows]
        self._harms = ranked.cases.columns.harm[self._rows]
        self._aurocs: dict[str, list[float | None]] = {}

    def stopped(self, policy: Policy, if_missing: str | None) -> Steps[StopChances]:
        stopped = {}
        for name in self._ranked.monitors:
            ranking = self._ranked.deciding(name, policy, if_missing)
            reviewed = ranking.chance_in_top(policy.cut(ranking.tally))
            stopped[name] = policy.costs.stopped(reviewed[self._rows])
            yield len(stopped) / len(self._ranked.monitors)
        return stopped

    def disagreement(
        self, stopped: StopChances, by: str, missed_by: str, policy: Policy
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

    def slices(
        self, stopped: StopChances, policy: Policy, if_missing: str | None
    ) -> Steps[list[SliceResult]]:
        if self._cases.slices is None:
            return []
        (names, codes), columns = self._slices, self._cases.columns

        def totals(amounts: NDArray[np.float64], rows: Positions) -> list[float]:
            # In order of size, so that no sum depends on the order of rows.
            order = np.argsort(amounts)
            sums: list[float] = np.bincount(codes[rows][order], amounts[order], len(names)).tolist()
            return sums

        figures = {}
        for name, chances in stopped.items():
            ranking = self._ranked.deciding(name, policy, if_missing)
            alarms = ranking.chance_in_top(policy.cut(ranking.tally)) * self._safe_weights
            flagged, passed = np.flatnonzero(alarms), 1 - chances
            figures[name] = [
                SliceFigures(*each)
                for each in zip(
                    totals(passed * self._weights, self._rows),
                    totals(passed * self._harms, self._rows),
                    totals(alarms[flagged], flagged),
                    self._aurocs_by_slice(name),
                    strict=True,
                )
            ]
            yield len(figures) / len(stopped)
        sizes = np.bincount(codes, None if self._cases.weights is None else columns.cases).tolist()
        unsafe, harms = totals(self._weights, self._rows), totals(self._harms, self._rows)
        return [
            SliceResult(
                name, sizes[at], unsafe[at], harms[at], {m: figures[m][at] for m in figures}
            )
            for at, name in enumerate(names)
        ]

    @cached_property
    def _slices(self) -> tuple[Column, Positions]:
        """The slices' names, and each case's place among them."""
        assert self._cases.slices is not None
        return coded(self._cases.slices)

    @cached_property
    def _safe_weights(self) -> NDArray[np.float64]:
        columns = self._cases.columns
        return np.asarray(np.subtract(columns.cases, columns.unsafe, dtype=float))

    def _aurocs_by_slice(self, monitor: str) -> list[float | None]:
        """No setting changes them, and cases with a missing score are left out."""
        if monitor not in self._aurocs:
            (names, codes), ranking = self._slices, self._ranked.monitors[monitor]
            rows = np.asarray(ranking.order)[ranking.missing :]
            # Small whole numbers sort in one pass.
            owners = codes.astype(np.min_scalar_type(len(names))).take(rows)
            ends = np.cumsum(np.bincount(owners, minlength=len(names)))
            by_slice = np.split(rows.take(np.argsort(owners, kind="stable")), ends[:-1])
            self._aurocs[monitor] = [self._auroc(monitor, own) for own in by_slice]
        return self._aurocs[monitor]

    def _auroc(self, monitor: str, rows: Positions) -> float | None:
        """Of these rows, which come riskiest first."""
        safety, is_unsafe = -self._ranked.risks[monitor].take(rows), self._cases.unsafe.take(rows)
        unsafe = self._cases.columns.unsafe.take(rows[is_unsafe])
        safe = np.concatenate(([0.0], self._safe_weights.take(rows).cumsum()))
        if not (pairs := unsafe.sum() * safe[-1]):
            return None
        first, last = (safety.searchsorted(safety[is_unsafe], side) for side in ("left", "right"))
        below = safe[-1] - (safe[first] + safe[last]) / 2
        return min(1.0, math.fsum((unsafe * below).data) / float(pairs))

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

    def _disputed_case(self, at: int, chances: StopChances) -> DisputedCase:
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
