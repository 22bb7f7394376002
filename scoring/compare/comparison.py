"""One set of cases, ready to be compared in any setting."""

from collections.abc import Hashable
from dataclasses import replace
from typing import TypeVar

from ..core.steps import Steps, finish
from ..core.uncertainty import check_resamples
from ..inputs.cases import LoadedCases
from . import breakdown, standings
from .answer import answer, convention
from .cautions import cautions
from .intervals import Resampler
from .rankings import RankedCases
from .report import Report
from .results import Curve, Traffic, WinnerMap
from .settings import Budget, Settings
from .sweeps import loss_curve, why_no_map, winner_map

_ANY_BUDGET = Budget(0, is_share=True)
_SWEEPS_KEPT = 8

Sweep = TypeVar("Sweep")


class Comparison:
    """Gives a quick report, and adds each slow part to it in steps that can be abandoned.

    Only `with_intervals` needs numpy.
    """

    def __init__(self, cases: LoadedCases) -> None:
        self._ranked = ranked = RankedCases(cases)
        self.cases, self.whole, self.both_classes = cases, ranked.whole, ranked.both_classes
        self._resampler = Resampler(ranked)
        self._curves: dict[Hashable, Curve] = {}
        self._maps: dict[Hashable, WinnerMap] = {}

    def report(self, settings: Settings, resamples: int | None, *, with_map: bool = True) -> Report:
        """Everything at once. `resamples` of None chooses the number of draws by the size."""
        check_resamples(resamples or 0)
        report = finish(self.with_curve(self.quick_report(settings)))
        report = finish(self.with_cases(report))
        report = finish(self.with_intervals(report, resamples))
        return finish(self.with_map(report)) if with_map else report

    def quick_report(self, settings: Settings) -> Report:
        """What takes only look-ups. Sweeps that were already made for this setting come along."""
        ranked, policy = self._ranked, settings.policy(self.whole)
        observers = standings.observers(ranked, settings)
        references = standings.references(ranked, policy)
        rivals = {name: references[name] for name in ranked.references}
        report = Report(
            settings=settings,
            budget_share=policy.review_share,
            budget_count=policy.reviews(self.whole),
            budget_base=policy.base(self.whole),
            convention=convention(self.whole, policy),
            cases=ranked.counts,
            traffic=Traffic(*policy.traffic.totals(self.whole)[:2]),
            reading=self.cases.reading,
            observers=observers,
            references=references,
            differences=standings.differences(observers, rivals),
            warnings=cautions(ranked, policy, observers),
            no_map=why_no_map(ranked),
            curve=self._curves.get(_curve_key(settings)),
            map=self._maps.get(_map_key(settings)),
        )
        return replace(report, answer=answer(report))

    def with_curve(self, report: Report) -> Steps[Report]:
        steps = loss_curve(self._ranked, report.settings)
        curve = yield from _kept(self._curves, _curve_key(report.settings), steps)
        return replace(report, curve=curve)

    def with_map(self, report: Report) -> Steps[Report]:
        if report.no_map:
            return report
        steps = winner_map(self._ranked, report.settings)
        return replace(report, map=(yield from _kept(self._maps, _map_key(report.settings), steps)))

    def with_cases(self, report: Report, pair: tuple[str, str] | None = None) -> Steps[Report]:
        """Slices, and disagreements both ways round: of `pair`, or of the leader and each other."""
        policy = report.settings.policy(self.whole)
        stopped = yield from breakdown.stopped_cases(self._ranked.monitors, policy)
        leader, *others = report.observers
        found = []
        for first, second in [pair] if pair else [(leader, other) for other in others]:
            for by, missed_by in ((first, second), (second, first)):
                found.append(breakdown.disagreement(self.cases, stopped, by, missed_by, policy))
                yield 1.0
        slices = yield from breakdown.slices(self.cases.panel, stopped)
        return replace(report, disagreements=found, slices=slices)

    def with_intervals(self, report: Report, resamples: int | None = None) -> Steps[Report]:
        """Intervals, ranks and verdicts, or the reason why they are withheld."""
        report = yield from self._resampler.with_intervals(report, resamples)
        return replace(report, answer=answer(report))


def _kept(known: dict[Hashable, Sweep], key: Hashable, steps: Steps[Sweep]) -> Steps[Sweep]:
    if key not in known:
        known[key] = yield from steps
        if len(known) > _SWEEPS_KEPT:
            del known[next(iter(known))]
    return known[key]


def _curve_key(settings: Settings) -> Settings:
    return replace(settings, budget=_ANY_BUDGET)


def _map_key(settings: Settings) -> Settings:
    return replace(settings, budget=_ANY_BUDGET, attack_rate=None)
