"""A report's intervals, ranks and verdicts, from paired bootstrap draws of its cases."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from ..core.resample import Bootstrap
from ..core.steps import Steps
from ..core.traffic import Population
from ..core.trust import FEWEST_UNITS, Drawn, Evidence
from ..core.uncertainty import RESAMPLES, check_resamples, more_cases
from ..core.verdicts import Gap, errors_needed, gap, gap_interval, ranks_from
from ..notices import notice
from . import attack
from .report import MonitorPair, Report, Standing
from .standings import FEW_UNSAFE, RankedCases

FEWEST_RESAMPLES = 200
# How many cases all the draws together may visit before their number is cut.
_WORK = 25_000_000
# With more cases, each draw's population is approximated.
_EXACT_CASES = 1000
_WEIGHTED = "weighted_by_harm", True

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

    def _for_losses(self, report: Report) -> Evidence:
        """An attacker's picks rest on fewer cases than the table has."""
        evidence = self._evidence.under(report.policy, self._ranked.cases)
        if (tries := report.settings.attacker_tries) == 1 or evidence.withheld:
            return evidence
        worth = attack.least_worth(self._ranked, report.settings)
        if round(worth) < FEWEST_UNITS:
            reason = notice("attacker.too_few_picks", count=tries, worth=worth, needed=FEWEST_UNITS)
            return replace(evidence, withheld=reason)
        step = max(evidence.harm_step, 1 / worth)
        return replace(evidence, units=min(evidence.units, worth), harm_step=step)

    def with_intervals(self, report: Report, resamples: int | None) -> Steps[Report]:
        ranked, size, settings = self._ranked, len(self._ranked.cases), report.settings
        # Against an attacker each draw is ranked anew, so fewer are made unless they are asked for.
        attacked_resamples = FEWEST_RESAMPLES if resamples is None else resamples
        if resamples is None:
            resamples = max(FEWEST_RESAMPLES, min(RESAMPLES, _WORK // size // 50 * 50))
        check_resamples(resamples)
        if not resamples:
            return report
        for_losses = self._for_losses(report)
        if reason := for_losses.withheld:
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
        standings: dict[tuple[str, bool], Standing] = {}
        standings |= {(name, False): row for name, row in report.observers.items()}
        standings |= {(name, True): row for name, row in report.references.items()}
        # Against an attacker it has no interval, since each draw would have to be ranked anew.
        if (weighted := report.weighted_by_harm) and settings.attacker_tries == 1:
            standings[_WEIGHTED], rankings[_WEIGHTED] = weighted, ranked.weighted[weighted.monitor]
            deciding[_WEIGHTED] = ranked.deciding(weighted.monitor, policy, asked, by_harm=True)
        drawn = yield from self._bootstrap.draw(rankings, policy, resamples, deciding=deciding)
        if not (made := len(drawn.no_action.outcomes)):
            return report
        losses = {key: draws.losses for key, draws in drawn.observers.items()}
        losses["no_action", True] = drawn.no_action.losses
        if settings.attacker_tries > 1:
            times = self._bootstrap.times_taken(attacked_resamples)
            losses = yield from attack.attacked_draws(ranked, policy, settings, times)
            made = len(losses["no_action", True])
        rows = {
            key: DrawnRow(
                Drawn(standings[key].decision.loss, losses[key]),
                Drawn(standings[key].prediction.auroc, drawn.observers[key].aurocs),
                ranking.scored_share,
            )
            for key, ranking in rankings.items()
        }
        at_stake = Drawn(report.references["no_action"].decision.loss, losses["no_action", True])
        verdicts = Verdicts(self._evidence, for_losses, at_stake, size)
        differences = yield from verdicts.differences(report.differences, rows)
        sure = [(p.first, p.second) for p in differences if p.sure and not p.second_is_reference]
        ranks = ranks_from(list(report.observers), sure)
        observers = {
            name: replace(verdicts.standing(row, rows[name, False]), rank=ranks[name])
            for name, row in report.observers.items()
        }
        references = dict(report.references)
        for name in ranked.references:
            references[name] = verdicts.standing(references[name], rows[name, True])
        if weighted and (own := rows.get(_WEIGHTED)):
            span = gap_interval(for_losses, own.loss, rows[report.leader, False].loss, at_stake)
            weighted = replace(verdicts.standing(weighted, own), gap_interval=span)
        return replace(
            report,
            weighted_by_harm=weighted,
            observers=observers,
            references=references,
            differences=differences,
            resamples=made,
        )


@dataclass(frozen=True)
class DrawnRow:
    loss: Drawn
    auroc: Drawn
    scored_share: float


@dataclass(frozen=True)
class Verdicts:
    """For some cases in one setting. `at_stake` is the loss of doing nothing."""

    for_aurocs: Evidence
    evidence: Evidence
    at_stake: Drawn
    cases: int

    def standing(self, row: AnyStanding, drawn: DrawnRow) -> AnyStanding:
        """The row with its intervals."""
        evidence = self.evidence.for_row(drawn.auroc.draws)
        scored = self.for_aurocs.for_row(drawn.auroc.draws).part(drawn.scored_share)
        prediction = replace(
            row.prediction,
            auroc_interval=scored.auroc(drawn.auroc),
            reason=row.prediction.reason or scored.withheld,
        )
        losses = evidence.loss(drawn.loss, self.at_stake.value or 0.0)
        decision = replace(row.decision, loss_interval=losses)
        return replace(row, prediction=prediction, decision=decision)

    def differences(
        self, pairs: Sequence[MonitorPair], rows: Mapping[tuple[str, bool], DrawnRow]
    ) -> Steps[list[MonitorPair]]:
        """Verdicts hold at once for all pairs of monitors, and for all against one reference."""
        found = list(pairs)
        families: dict[str | None, dict[int, Gap]] = defaultdict(dict)
        for at, pair in enumerate(pairs):
            first, second = rows[pair.first, False], rows[pair.second, pair.second_is_reference]
            scored = self.for_aurocs.part(min(first.scored_share, second.scored_share))
            if aurocs := gap_interval(scored, first.auroc, second.auroc):
                found[at] = replace(pair, auroc_interval=aurocs)
            if losses := gap(self.evidence, first.loss, second.loss, self.at_stake):
                families[pair.second if pair.second_is_reference else None][at] = losses
            yield 1.0
        for gaps in families.values():
            needed = errors_needed(self.evidence, list(gaps.values()))
            for at, it in gaps.items():
                sure, reach = it.exceeds(needed), needed * it.error
                more = more_cases(self.cases, it.share, [it.share - reach, it.share + reach])
                found[at] = replace(
                    found[at],
                    loss_interval=it.interval,
                    sure=sure,
                    more_cases=None if sure else more,
                )
        return found
