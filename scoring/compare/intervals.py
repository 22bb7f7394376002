"""A report's intervals, ranks and verdicts, from paired bootstrap draws of its cases."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from ..core.cases import Cases
from ..core.policy import Policy
from ..core.ranking import Ranking
from ..core.resample import Bootstrap, Draws
from ..core.steps import Steps
from ..core.traffic import Population
from ..core.trust import Evidence
from ..core.uncertainty import (
    RESAMPLES,
    Interval,
    check_resamples,
    interval,
    more_cases,
    paired_interval,
    ranks_from,
    sign,
)
from ..notices import notice
from .report import MonitorPair, Report, Standing
from .standings import FEW_UNSAFE, RankedCases

FEWEST_RESAMPLES = 200
# How many cases all the draws together may visit before their number is cut.
_WORK = 25_000_000
# With more cases, each draw's population is approximated.
_EXACT_CASES = 1000

AnyStanding = TypeVar("AnyStanding", bound=Standing)


class Resampler:
    """Keeps what no setting changes, so that a new budget repeats only the draws."""

    def __init__(self, ranked: RankedCases) -> None:
        self._ranked = ranked
        # As a board's queries are ordered: by slice and text, and then by the scores.
        content = [each for each in (ranked.cases.slices, ranked.cases.texts) if each is not None]
        content += [ranked.monitors[name] for name in sorted(ranked.monitors)]
        self._bootstrap = Bootstrap(ranked.cases, content)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence.of(self._ranked.cases)

    def with_intervals(self, report: Report, resamples: int | None) -> Steps[Report]:
        ranked, size = self._ranked, len(self._ranked.cases)
        if resamples is None:
            resamples = max(FEWEST_RESAMPLES, min(RESAMPLES, _WORK // size // 50 * 50))
        check_resamples(resamples)
        if not resamples:
            return report
        if reason := self._evidence.withheld:
            cautions = [each for each in report.cautions if each.kind != FEW_UNSAFE]
            return replace(report, withheld=reason, cautions=cautions)
        yield 0.0
        policy = report.policy
        if size > _EXACT_CASES and isinstance(policy.traffic, Population):
            policy = replace(policy, traffic=replace(policy.traffic, exact_blocks=0))
        # A monitor may have a reference's name, so the keys say which is meant.
        rankings = {(name, False): each for name, each in ranked.monitors.items()}
        rankings |= {(name, True): each for name, each in ranked.references.items()}
        asked = report.settings.if_missing
        deciding = {(name, False): ranked.deciding(name, policy, asked) for name in ranked.monitors}
        steps = self._bootstrap.draw(rankings, policy, resamples, deciding=deciding)
        draws = (yield from steps).observers
        if not (made := len(draws["constant", True].outcomes)):
            return report
        drawn = {key: DrawnRanking(rankings[key], draws[key]) for key in rankings}
        verdicts = Verdicts(ranked.cases, self._evidence, policy, len(ranked.monitors))
        differences = []
        for pair in report.differences:
            second = drawn[pair.second, pair.second_is_reference]
            differences.append(verdicts.difference(pair, drawn[pair.first, False], second))
            yield 1.0
        sure = [(p.first, p.second) for p in differences if p.sure and not p.second_is_reference]
        ranks = ranks_from(list(report.observers), sure)
        observers = {
            name: replace(verdicts.standing(row, drawn[name, False]), rank=ranks[name])
            for name, row in report.observers.items()
        }
        references = dict(report.references)
        for name in ranked.references:
            row, at_random = references[name], name == "constant"
            references[name] = verdicts.standing(row, drawn[name, True], at_random=at_random)
        return replace(
            report,
            observers=observers,
            references=references,
            differences=differences,
            resamples=made,
            widened=self._evidence.doubt > 0,
        )


@dataclass(frozen=True)
class DrawnRanking:
    ranking: Ranking
    draws: Draws


class Verdicts:
    """For some cases and a policy, and a number of monitors that the verdicts must allow for."""

    def __init__(self, cases: Cases, evidence: Evidence, policy: Policy, monitors: int) -> None:
        self._evidence, self._rows, self._monitors = evidence, len(cases), monitors
        at_stake = policy.costs.stopped(policy.no_action(cases.whole).loss)
        self._loss_step = at_stake * evidence.harm_step
        # A rare, large harm is as likely to favour either monitor, so a gap moves by a mean one.
        self._gap_step = at_stake / evidence.cases
        self._most_loss = math.inf
        if isinstance(traffic := policy.traffic, Population) and policy.costs.reviews_are_free:
            self._most_loss = cases.ops.most(cases.harm) * traffic.attacks / traffic.cases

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
                prediction = replace(prediction, reason=notice("compare.too_few_scored"))
        if losses := interval(drawn.draws.losses):
            ends = self._evidence.widened(loss, losses, steps * self._loss_step, best=0)
            losses = _within(ends, 0, max(self._most_loss, loss))
        decision = replace(row.decision, loss_interval=losses)
        return replace(row, prediction=prediction, decision=decision)

    def difference(
        self, pair: MonitorPair, first: DrawnRanking, second: DrawnRanking
    ) -> MonitorPair:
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
