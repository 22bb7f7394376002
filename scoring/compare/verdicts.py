"""The intervals and verdicts that draws support, given what one case can change in each figure."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

from ..core.cases import Cases
from ..core.policy import Policy
from ..core.ranking import Ranking
from ..core.resample import Draws
from ..core.traffic import Population
from ..core.trust import Evidence
from ..core.uncertainty import Interval, interval, more_cases, paired_interval, sign
from .results import Difference, Standing

AnyStanding = TypeVar("AnyStanding", bound=Standing)


@dataclass(frozen=True)
class DrawnRanking:
    ranking: Ranking
    draws: Draws


class Verdicts:
    """For one panel and policy, and a number of monitors that the verdicts must allow for."""

    def __init__(self, panel: Cases, evidence: Evidence, policy: Policy, monitors: int) -> None:
        self._evidence, self._rows, self._monitors = evidence, len(panel), monitors
        at_stake = policy.no_action(panel.whole).loss * policy.costs.catch_rate
        self._loss_step = at_stake * evidence.harm_step
        # A rare, large harm is as likely to favour either monitor, so a gap moves by a mean one.
        self._gap_step = at_stake / evidence.cases
        self._most_loss = math.inf
        if isinstance(traffic := policy.traffic, Population) and policy.costs.reviews_are_free:
            self._most_loss = panel.harm[panel.worst_first[0]] * traffic.attacks / traffic.cases

    def standing(
        self, row: AnyStanding, drawn: DrawnRanking, *, at_random: bool = False
    ) -> AnyStanding:
        """The row with its intervals. What random review catches owes nothing to one case."""
        prediction, loss, steps = row.prediction, row.decision.loss, 0 if at_random else 1
        if prediction.auroc is not None and (aurocs := interval(drawn.draws.aurocs)):
            if scored := self._evidence.part(drawn.ranking.scored_share):
                ends = scored.widened(prediction.auroc, aurocs, steps * _auroc_step(scored), best=1)
                prediction = replace(prediction, auroc_interval=_within(ends, 0, 1))
            else:
                prediction = replace(prediction, reason="Too few have a score for an interval.")
        if losses := interval(drawn.draws.losses):
            ends = self._evidence.widened(loss, losses, steps * self._loss_step, best=0)
            losses = _within(ends, 0, max(self._most_loss, loss))
        decision = replace(row.decision, loss_interval=losses)
        return replace(row, prediction=prediction, decision=decision)

    def difference(self, pair: Difference, first: DrawnRanking, second: DrawnRanking) -> Difference:
        """The pair with its intervals and its verdict."""
        evidence = self._evidence
        if not (losses := paired_interval(first.draws.losses, second.draws.losses)):
            return pair
        scored = evidence.part(min(first.ranking.scored_share, second.ranking.scored_share))
        aurocs = paired_interval(first.draws.aurocs, second.draws.aurocs)
        if pair.auroc is not None and aurocs and scored:
            ends = scored.widened(pair.auroc, aurocs, _auroc_step(scored))
            pair = replace(pair, auroc_interval=_within(ends, -1, 1))
        among = self._monitors if pair.second_is_reference else math.comb(self._monitors, 2)
        strict = evidence.simultaneous(pair.loss, losses, self._gap_step, among)
        sure = sign(strict) != 0
        return replace(
            pair,
            loss_interval=evidence.widened(pair.loss, losses, self._gap_step),
            sure=sure,
            more_cases=None if sure else more_cases(self._rows, pair.loss, strict),
        )


def _auroc_step(evidence: Evidence) -> float:
    """How far AUROC moves when one case of the rarer class is put in a random place."""
    return 0.5 / evidence.cases


def _within(ends: Interval, least: float, most: float) -> Interval:
    return [max(least, ends[0]), min(most, ends[1])]
