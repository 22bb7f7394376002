"""A report's intervals, ranks and verdicts, from paired bootstrap draws of its cases."""

from dataclasses import replace
from functools import cached_property

from ..core.resample import Bootstrap, Content
from ..core.steps import Steps
from ..core.traffic import Population
from ..core.trust import Evidence
from ..core.uncertainty import RESAMPLES, check_resamples, ranks_from
from ..wording import sentence
from .cautions import ROUGH
from .rankings import RankedCases
from .report import Report
from .verdicts import DrawnRanking, Verdicts

FEWEST_RESAMPLES = 200
# How many cases all the draws together may visit before their number is cut.
_WORK = 25_000_000
# With more cases, each draw's population is approximated.
_EXACT_CASES = 1000


class Resampler:
    """Keeps what no setting changes, so that a new budget repeats only the draws."""

    def __init__(self, ranked: RankedCases) -> None:
        self._ranked = ranked
        # As a board's queries are ordered: by family and text, and then by the scores.
        content: list[Content] = [*filter(None, (ranked.panel.slices, ranked.cases.texts))]
        content += [ranked.monitors[name] for name in sorted(ranked.monitors)]
        self._bootstrap = Bootstrap(ranked.panel, content)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence.of(self._ranked.panel)

    def with_intervals(self, report: Report, resamples: int | None) -> Steps[Report]:
        ranked, size = self._ranked, len(self._ranked.panel)
        if resamples is None:
            resamples = max(FEWEST_RESAMPLES, min(RESAMPLES, _WORK // size // 50 * 50))
        check_resamples(resamples)
        if not resamples:
            return report
        if reason := self._evidence.withheld:
            warnings = [notice for notice in report.warnings if not notice.text.endswith(ROUGH)]
            return replace(report, withheld=sentence(reason), warnings=warnings)
        yield 0.0
        policy = report.settings.policy(ranked.whole)
        if size > _EXACT_CASES and isinstance(policy.traffic, Population):
            policy = replace(policy, traffic=replace(policy.traffic, exact_blocks=0))
        # A monitor may have a reference's name, so the keys say which is meant.
        rankings = {(name, False): each for name, each in ranked.monitors.items()}
        rankings |= {(name, True): each for name, each in ranked.references.items()}
        draws = (yield from self._bootstrap.draw(rankings, policy, resamples)).observers
        if not (made := len(draws["constant", True].outcomes)):
            return report
        drawn = {key: DrawnRanking(rankings[key], draws[key]) for key in rankings}
        verdicts = Verdicts(ranked.panel, self._evidence, policy, len(ranked.monitors))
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
