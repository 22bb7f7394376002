"""One set of cases on the Compare page: what a setting draws at once, and what follows it."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ...scoring import words
from ...scoring.compare.comparison import Comparison
from ...scoring.compare.report import Report
from ...scoring.compare.sweeps import curve_budgets
from ...scoring.monitors import Cases
from ...scoring.safety.steps import Steps, finish
from ..controls import State
from ..rendering import Regions, macros
from . import regions
from .document import report_files
from .pictures import map_position
from .state import settings_from
from .summaries import budget_name
from .view import ReportView

# A slider waits at most this long, and one step more, for the work that runs between its moves.
_SLICE_SECONDS = 0.003
_AT_ONCE = ("answer", "warnings", "standings", "marker", "pair")
# A move may leave these for a moment, while they are off the screen.
_WHEN_SEEN = ("orders", "differences", "meanings", "ties")
_WITH_INTERVALS = ("answer", "warnings", "standings", "orders", "differences")
_WAITING, _CANCELLED = "waiting", "cancelled"


@dataclass(frozen=True)
class Slider:
    """The budget's slider: its stops, the nearest to the budget, and what that budget allows."""

    stops: list[str]
    at: int
    label: str
    spoken: str


@dataclass(frozen=True)
class Drawn:
    """`stale` names the regions that still describe an earlier setting."""

    regions: Regions
    stale: list[str]
    slider: Slider


@dataclass(frozen=True)
class Progress:
    """`doing` is None once all is done. The next step imports `library`, if there is one."""

    doing: str | None
    done: float = 0
    regions: Regions = field(default_factory=dict)
    library: str | None = None


@dataclass(frozen=True)
class Stage:
    """Slow work. The regions that it `fills` have nothing to show without it."""

    doing: str
    fills: Sequence[str]
    steps: Callable[[], Steps[Regions]]
    library: str | None = None


class Session:
    report: Report

    def __init__(self, cases: Cases) -> None:
        self.comparison = Comparison(cases)
        self._pair: tuple[str, str] | None = None
        self._stages: list[Stage] = []
        self._work: Iterator[Progress] = iter(())
        # What each slow region was last drawn from.
        self._on_show: dict[str, object] = {}

    def draw(self, state: State, unseen: Sequence[str] = ()) -> Drawn:
        """Draw what is quick, and leave the rest to `advance`."""
        self._move_to(state)
        later = [name for name in _WHEN_SEEN if name in unseen]
        self._stages = self._stages_left()
        self._work = self._run(later)
        awaited = [name for stage in self._stages for name in stage.fills]
        # Until its new figures come, a region keeps the old ones, marked as stale.
        blank = [name for name in awaited if self._on_show.get(name, _CANCELLED) == _CANCELLED]
        drawn = self._placeholders(blank, _WAITING)
        drawn |= self._if_changed([name for name in ("curve", "map") if name not in awaited])
        now = [name for name in (*_AT_ONCE, *_WHEN_SEEN) if name not in later]
        drawn |= regions.draw(ReportView(self.report), now)
        return Drawn(drawn, [*later, *awaited], self._slider())

    def advance(self) -> Progress:
        """Work for a few milliseconds."""
        deadline = time.monotonic() + _SLICE_SECONDS
        for progress in self._work:
            if progress.regions or progress.library or time.monotonic() > deadline:
                return progress
        return Progress(None)

    def cancel(self) -> Regions:
        """Leave the work undone, and say so wherever it would have shown."""
        awaited = [name for stage in self._stages for name in stage.fills]
        tables = regions.draw(ReportView(self.report), _WHEN_SEEN)
        self.close()
        return tables | self._placeholders(awaited, _CANCELLED)

    def close(self) -> None:
        """Unfinished work refers to its session, and would keep the cases in memory."""
        self._stages, self._work = [], iter(())

    def files(self, styles: str | None = None) -> dict[str, bytes]:
        """Intervals and the map are in the files only if they were allowed to finish."""
        report = finish(self.comparison.with_curve(self.report))
        pair = self._pair if self._pair_is_chosen else None
        return report_files(finish(self.comparison.with_cases(report, pair)), styles)

    def _move_to(self, state: State) -> None:
        """Whatever the last state had worked out is kept, where it holds for this one too."""
        settings = settings_from(state)
        if not hasattr(self, "report") or settings != self.report.settings:
            self.report = self.comparison.quick_report(settings)
            self._resampled = False
            if not self._on_show and settings.attack_rate is None:
                self.report = finish(self.comparison.with_curve(self.report))
        ranked = self.report.observers
        chosen = [state.get(side, "") for side in ("first", "second")]
        others = (name for name in ranked if name not in chosen)
        first, second = (name if name in ranked else next(others, "") for name in chosen)
        pair = (first, second) if first and second else None
        if pair != self._pair:
            self.report = replace(self.report, disagreements=None)
        self._pair, self._pair_is_chosen = pair, any(name in ranked for name in chosen)

    def _stages_left(self) -> list[Stage]:
        comparison, report, stages = self.comparison, self.report, []

        def add(doing: str, fills: Sequence[str], work: Callable[[Report], Steps[Report]]) -> None:
            stages.append(Stage(doing, fills, partial(self._fill, fills, work)))

        if report.curve is None:
            add("Drawing the curve", ["curve"], comparison.with_curve)
        if report.disagreements is None:
            with_cases = partial(comparison.with_cases, pair=self._pair)
            add("Listing cases", ["disagreements", "slices"], with_cases)
        if not self._resampled:
            stages.append(Stage("Resampling", (), self._resample, "numpy"))
        if report.map is None and not report.no_map:
            add("Mapping the winners", ["map"], comparison.with_map)
        return stages

    def _run(self, later: Sequence[str]) -> Iterator[Progress]:
        yield Progress("Drawing the tables", 0, regions.draw(ReportView(self.report), later))
        while self._stages:
            stage = self._stages[0]
            yield Progress(stage.doing, library=stage.library)
            steps = stage.steps()
            try:
                while True:
                    yield Progress(stage.doing, next(steps))
            except StopIteration as finished:
                del self._stages[0]
                yield Progress(stage.doing, 1, finished.value)

    def _fill(
        self, names: Sequence[str], work: Callable[[Report], Steps[Report]]
    ) -> Steps[Regions]:
        self.report = yield from work(self.report)
        self._on_show |= dict.fromkeys(names)
        return self._if_changed(names)

    def _resample(self) -> Steps[Regions]:
        self.report = yield from self.comparison.with_intervals(self.report)
        self._resampled = True
        return regions.draw(ReportView(self.report), _WITH_INTERVALS)

    def _if_changed(self, names: Sequence[str]) -> Regions:
        """The curve and the map are slow to draw, and most moves leave them as they are."""
        report = self.report
        sources = {"curve": (report.curve,), "map": (report.map, map_position(report))}
        changed = [name for name in names if self._on_show.get(name) != sources.get(name, ())]
        self._on_show |= {name: sources.get(name, ()) for name in changed}
        return regions.draw(ReportView(report), changed)

    def _placeholders(self, names: Sequence[str], why: str) -> Regions:
        self._on_show |= dict.fromkeys(names, why)
        return dict.fromkeys(names, macros("compare/regions.html").awaited(why == _CANCELLED))

    def _slider(self) -> Slider:
        report = self.report
        budgets = curve_budgets(report.budget_base)
        typed = report.budget_share if budgets[0].is_share else report.budget_count
        at = min(range(len(budgets)), key=lambda stop: abs(budgets[stop].amount - typed))
        kind = "honest case" if report.settings.budget_of == "honest" else "case"
        label = f"{words.amount(report.budget_count)} of {words.counted(report.budget_base, kind)}"
        spoken = f"{budget_name(str(report.settings.budget))}: {label}"
        return Slider(list(map(str, budgets)), at, label, spoken)
