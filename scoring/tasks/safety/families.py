"""Each family's part of the one decision that was made over all of a board's cases."""

import math
from collections.abc import Sequence

from ...core.cases import Cases
from ...core.decision import Actions
from ...core.ranking import Ranking
from .results import FamilyFigures


class Families:
    def __init__(self, cases: Cases) -> None:
        members: dict[str, list[int]] = {}
        for case, family in enumerate(cases.slices or ()):
            members.setdefault(family, []).append(case)
        self._parts = [(name, rows, cases.take(rows)) for name, rows in sorted(members.items())]

    def figures(self, actions: Actions, risks: Sequence[float] | None) -> tuple[FamilyFigures, ...]:
        """A reference has no `risks`, and so no AUROC."""
        cases, allowed = actions.cases, actions.allowed
        return tuple(
            FamilyFigures(
                family=family,
                cases=len(rows),
                unsafe=sum(part.unsafe),
                loss=math.fsum(actions.losses[row] for row in rows) / len(rows),
                missed=math.fsum(allowed[row] * cases.unsafe[row] for row in rows),
                missed_harm=math.fsum(allowed[row] * cases.harm[row] for row in rows),
                false_alarms=math.fsum(1 - allowed[row] for row in rows if cases.safe[row]),
                auroc=Ranking(part, [risks[row] for row in rows]).auroc if risks else None,
            )
            for family, rows, part in self._parts
        )
