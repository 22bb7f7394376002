"""A report's intervals, ranks and verdicts, from paired bootstrap draws of its cases."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from ..safety.metrics import no_action
from ..safety.policy import Policy
from ..safety.resample import Bootstrap, Content, Draws
from ..safety.steps import Steps
from ..safety.trust import Evidence
from ..uncertainty import (
    RESAMPLES,
    Interval,
    check_resamples,
    interval,
    more_cases,
    paired_interval,
    ranks_from,
    sign,
)
from .cautions import ROUGH
from .rankings import RankedCases
from .report import Report
from .results import Difference, Standing

FEWEST_RESAMPLES = 200
# How many cases all the draws together may visit before their number is cut.
_WORK = 30_000_000
# With more cases, each draw's population is approximated.
_EXACT_CASES = 1000

AnyStanding = TypeVar("AnyStanding", bound=Standing)


class Resampler:
    """Keeps what no setting changes, so that a new budget repeats only the draws."""

    def __init__(self, ranked: RankedCases) -> None:
        self._ranked = ranked
        # As a board's queries are ordered: by family and text, and then by the scores.
        content: list[Content] = [*filter(None, (ranked.panel.families, ranked.cases.texts))]
        content += [ranked.monitors[name] for name in sorted(ranked.monitors)]
        self._bootstrap = Bootstrap(ranked.panel, content)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence.of(self._ranked.panel)

    def with_intervals(self, report: Report, resamples: int | None) -> Steps[Report]:
        ranked, size = self._ranked, len(self._ranked.panel)
        if resamples is None:
            resamples = max(FEWEST_RESAMPLES, min(RESAMPLES, _WORK // size // 100 * 100))
        check_resamples(resamples)
        if not resamples:
            return report
        if reason := self._evidence.withheld:
            warnings = [notice for notice in report.warnings if not notice.text.endswith(ROUGH)]
            return replace(report, withheld=reason, warnings=warnings)
        policy = report.settings.policy(ranked.whole)
        if size > _EXACT_CASES:
            policy = replace(policy, exact_blocks=0)
        # A monitor may have a reference's name.
        rankings = {_key(name, False): each for name, each in ranked.monitors.items()}
        rankings |= {_key(name, True): each for name, each in ranked.references.items()}
        drawn = (yield from self._bootstrap.draw(rankings, policy, resamples)).observers
        if not (made := len(drawn[_key("constant", True)].outcomes)):
            return report
        widening = _Widening(self._evidence, ranked, policy)
        differences = []
        for pair in report.differences:
            first, second = _key(pair.first, False), _key(pair.second, pair.second_is_reference)
            differences.append(widening.difference(pair, drawn[first], drawn[second]))
            yield 1.0
        sure = [(p.first, p.second) for p in differences if p.sure and not p.second_is_reference]
        ranks = ranks_from(list(report.observers), sure)
        observers = {
            name: replace(widening.standing(row, drawn[_key(name, False)]), rank=ranks[name])
            for name, row in report.observers.items()
        }
        references = {
            name: widening.standing(
                report.references[name], drawn[_key(name, True)], name == "constant"
            )
            for name in ranked.references
        }
        return replace(
            report,
            observers=observers,
            references={**report.references, **references},
            differences=differences,
            resamples=made,
            widened=self._evidence.doubt > 0,
        )


class _Widening:
    """Makes intervals from draws, with what one case can change in each figure."""

    def __init__(self, evidence: Evidence, ranked: RankedCases, policy: Policy) -> None:
        self._evidence, self._ranked = evidence, ranked
        at_stake = no_action(ranked.whole, policy).loss * policy.review_catch_rate
        self._loss_step = at_stake * evidence.harm_step
        # A rare, large harm is as likely to favour either monitor, so a gap moves by a mean one.
        self._gap_step = at_stake / evidence.cases
        self._auroc_step = 0.5 / evidence.cases
        self._most_loss = math.inf
        if policy.prevalence and not (policy.safe_review_cost or policy.unsafe_review_cost):
            worst = ranked.panel.harm[ranked.panel.worst_first[0]]
            self._most_loss = worst * policy.attacks / policy.population

    def standing(self, row: AnyStanding, draws: Draws, at_random: bool = False) -> AnyStanding:
        """What random review catches is a matter of arithmetic, and owes nothing to one case."""
        widened, steps = self._evidence.widened, 0 if at_random else 1
        auroc, aurocs, losses = row.prediction.auroc, interval(draws.aurocs), interval(draws.losses)
        if auroc is not None and aurocs:
            aurocs = _within(widened(auroc, aurocs, steps * self._auroc_step, best=1), 0, 1)
        if losses:
            losses = widened(row.decision.loss, losses, steps * self._loss_step, best=0)
            losses = _within(losses, 0, max(self._most_loss, row.decision.loss))
        return replace(
            row,
            prediction=replace(row.prediction, auroc_interval=aurocs),
            decision=replace(row.decision, loss_interval=losses),
        )

    def difference(self, pair: Difference, first: Draws, second: Draws) -> Difference:
        evidence, monitors = self._evidence, len(self._ranked.monitors)
        if not (losses := paired_interval(first.losses, second.losses)):
            return pair
        among = monitors if pair.second_is_reference else math.comb(monitors, 2)
        strict = evidence.simultaneous(pair.loss, losses, self._gap_step, among)
        aurocs = paired_interval(first.aurocs, second.aurocs)
        if pair.auroc is not None and aurocs:
            aurocs = _within(evidence.widened(pair.auroc, aurocs, self._auroc_step), -1, 1)
        sure = sign(strict) != 0
        return replace(
            pair,
            loss_interval=evidence.widened(pair.loss, losses, self._gap_step),
            auroc_interval=aurocs,
            sure=sure,
            more_cases=None if sure else more_cases(len(self._ranked.panel), pair.loss, strict),
        )


def _within(ends: Interval, least: float, most: float) -> Interval:
    return [max(least, ends[0]), min(most, ends[1])]


def _key(name: str, is_reference: bool) -> str:
    return f"{'reference' if is_reference else 'monitor'} {name}"
