"""One set of cases, ready to be compared in any setting."""

from dataclasses import replace
from os import PathLike
from typing import Any, TypeVar

from ..core.cases import Cases
from ..core.steps import Steps, finish
from ..core.uncertainty import check_resamples
from ..inputs.api import read_labelled
from ..inputs.reading import Reading
from ..inputs.spec import Chosen
from ..notebook.results import ComparisonResult
from ..options import parsed, takes_options
from . import attack, standings
from .breakdown import Breakdown
from .intervals import Resampler
from .report import LossCurve, Report, TrafficCounts, WinnerMap
from .settings import Budget, Settings
from .sweeps import loss_curve, winner_map

_ANY_BUDGET = Budget(0, is_share=True)
_SWEEPS_KEPT = 8

Sweep = TypeVar("Sweep")


@takes_options(Settings)
def compare_monitors(
    files: object,
    budget: str | int,
    *,
    columns: Chosen = None,
    save_columns: str | PathLike[str] | None = None,
    resamples: int | None = None,
    **options: Any,
) -> ComparisonResult:
    """Say which monitor lets the least harm through at a review budget, and how sure that is.

    Args:
        files: Labelled scores: a table's or an Inspect log's path, a folder, a DataFrame, a dict
            of columns (lists, arrays or Series), a list of rows, or a list of any of these.
        **options
        columns: Which column is which. Whatever it leaves open is guessed. It may also be the
            path of a saved column spec, which leaves nothing open.
        save_columns: Where to save the column spec that was used.
        resamples: Bootstrap draws. None chooses by the table's size, and 0 gives no intervals.

    Returns:
        The dict that `compare --json` prints. In a notebook it shows as a table.

    Raises:
        InputError: The input is wrong or can be read two ways. In the second case, each of the
            error's `choices` has `applied_to(columns)`, which settles it.

    Example:
        >>> cases = {"label": [1, 0, 0, 1], "probe": [0.9, 0.2, 0.4, 0.7], "judge": [8, 9, 1, 3]}
        >>> report = compare_monitors(cases, 2, resamples=0)
        >>> {name: row["decision"]["missed"] for name, row in report["observers"].items()}
        {'probe': 0.0, 'judge': 1.0}
    """
    settings = parsed(Settings, {"budget": budget, **options})
    report = Comparison(*read_labelled(files, columns, save_columns)).report(settings, resamples)
    return ComparisonResult(report.to_json())


class Comparison:
    """Gives a quick report, and adds each slow part to it in steps that can be abandoned."""

    def __init__(self, cases: Cases, reading: Reading) -> None:
        self.cases, self.reading = cases, reading
        self._ranked = ranked = standings.RankedCases(cases, has_harms=bool(reading.columns.harm))
        self.both_classes = ranked.both_classes
        self._doubts = list(reading.notices)
        self._breakdown, self._resampler = Breakdown(ranked), Resampler(ranked)
        self._curves: dict[Settings, LossCurve] = {}
        self._maps: dict[Settings, WinnerMap] = {}

    def report(self, settings: Settings, resamples: int | None, *, in_full: bool = True) -> Report:
        """All at once. Only a report `in_full` is sure to have the map and the disagreements.

        `resamples` of None chooses the number of draws by the size.
        """
        check_resamples(resamples or 0)
        report = finish(self.with_curve(self.quick_report(settings)))
        report = finish(self.with_intervals(report, resamples))
        report = finish(self.with_attacker(report, in_full=in_full))
        if in_full or self.cases.slices is not None:
            report = finish(self.with_cases(report))
        if in_full:
            report = finish(self.with_map(report))
        return report

    def quick_report(self, settings: Settings) -> Report:
        """What takes only look-ups. Sweeps that were already made for this setting come along."""
        ranked, whole = self._ranked, self.cases.whole
        settings.attacker.check(self.cases)
        policy = settings.policy(whole)
        traffic = policy.traffic.totals(whole)
        observers = standings.observers(ranked, settings)
        references = standings.references(ranked, settings)
        rivals = {name: references[name] for name in ranked.references}
        return Report(
            settings=settings,
            policy=policy,
            budget_count=policy.reviews(whole),
            budget_base=policy.base(whole),
            doubts=self._doubts,
            cautions=list(standings.cautions(ranked, policy, observers, settings)),
            cases=ranked.counts,
            traffic=TrafficCounts(traffic.cases, traffic.unsafe),
            reading=self.reading,
            observers=observers,
            references=references,
            differences=standings.differences(observers, rivals),
            weighted_by_harm=standings.best_weighted(ranked, settings),
            curve=self._curves.get(_curve_key(settings)),
            map=self._maps.get(_map_key(settings)),
        )

    def with_curve(self, report: Report) -> Steps[Report]:
        steps = loss_curve(self._ranked, report.settings)
        curve = yield from _kept(self._curves, _curve_key(report.settings), steps)
        return replace(report, curve=curve)

    def with_map(self, report: Report) -> Steps[Report]:
        if not report.can_be_mapped:
            return report
        steps = winner_map(self._ranked, report.settings)
        return replace(report, map=(yield from _kept(self._maps, _map_key(report.settings), steps)))

    def with_attacker(self, report: Report, *, in_full: bool = True) -> Steps[Report]:
        """The curve of tries. `in_full` adds who consults whom, and ControlArena's safety."""
        ranked, settings = self._ranked, report.settings
        if not self.both_classes:
            return report
        report = replace(report, tries_curve=(yield from attack.tries_curve(ranked, settings)))
        if not in_full:
            return report
        if len(report.observers) > 1:
            table = yield from attack.consulted(ranked, settings, list(report.observers))
            report = replace(report, consulted=table)
        return replace(report, audit_safety=attack.audit_safety(ranked, settings))

    def with_cases(self, report: Report, pair: tuple[str, str] | None = None) -> Steps[Report]:
        """Slices, and disagreements both ways round: of `pair`, or of the leader and each other."""
        stopped = yield from self._breakdown.stopped(report.policy, report.settings.if_missing)
        leader, *others = report.observers
        found = []
        for first, second in [pair] if pair else [(leader, other) for other in others]:
            for by, missed_by in ((first, second), (second, first)):
                found.append(self._breakdown.disagreement(stopped, by, missed_by, report.policy))
                yield 1.0
        slices = yield from self._breakdown.slices(
            stopped, report.policy, report.settings.if_missing
        )
        return replace(report, disagreements=found, slices=slices)

    def with_intervals(self, report: Report, resamples: int | None = None) -> Steps[Report]:
        """Intervals, ranks and verdicts, or the reason why they are withheld."""
        return self._resampler.with_intervals(report, resamples)


def _kept(known: dict[Settings, Sweep], key: Settings, steps: Steps[Sweep]) -> Steps[Sweep]:
    if key not in known:
        known[key] = yield from steps
        if len(known) > _SWEEPS_KEPT:
            del known[next(iter(known))]
    return known[key]


def _curve_key(settings: Settings) -> Settings:
    return replace(settings, budget=_ANY_BUDGET)


def _map_key(settings: Settings) -> Settings:
    return replace(settings, budget=_ANY_BUDGET, attack_rate=None)
