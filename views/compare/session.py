"""One set of cases on the Compare page: what a setting draws at once, and what follows it."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from markupsafe import Markup

from ...scoring.compare.comparison import Comparison
from ...scoring.compare.report import Report
from ...scoring.compare.settings import Settings
from ...scoring.core.cases import Cases
from ...scoring.core.steps import Steps, finish
from ...scoring.errors import InputError
from ...scoring.inputs.reading import Reading
from ...scoring.wording.compare_method import cases_compared
from ..pickers import State
from ..plan import step as plan
from ..rendering import Regions, macros
from . import regions
from .document import report_files
from .regions import ReportView, map_position
from .state import BudgetSlider, budget_slider, settings_for

_AT_ONCE = ("answer", "warnings", "standings", "marker")
# A move may leave these for a moment, while they are off the screen.
_WHEN_SEEN = ("orders", "differences", "meanings", "ties")
_WITH_INTERVALS = ("answer", "warnings", "standings", "orders", "differences")
_WAITING, _CANCELLED = "waiting", "cancelled"
_RESAMPLING, _PLANNING, _PLAN_CURVE = "Resampling", "Planning", "Drawing the plan’s curve"
_ATTACKING = "Giving the attacker more tries"
# A slider waits at most this long, and one step more.
_SLICE_SECONDS = 0.003


@dataclass(frozen=True)
class Stage:
    """The regions that it `fills` have nothing to show without it."""

    doing: str
    fills: Sequence[str]
    steps: Callable[[], Steps[Regions]]


@dataclass(frozen=True)
class Progress:
    """`doing` is None once all is done."""

    doing: str | None
    done: float = 0
    regions: Regions = field(default_factory=dict)


class Backlog:
    """Stages in order, after some regions that were only put off."""

    def __init__(self, stages: Sequence[Stage] = (), put_off: Callable[[], Regions] = dict) -> None:
        self._left = list(stages)
        self._steps = _run(self._left, put_off)

    @property
    def awaited(self) -> list[str]:
        return [name for stage in self._left for name in stage.fills]

    def advance(self) -> Progress:
        deadline = time.monotonic() + _SLICE_SECONDS
        for progress in self._steps:
            if progress.regions or time.monotonic() > deadline:
                return progress
        return Progress(None)


def _run(left: list[Stage], put_off: Callable[[], Regions]) -> Iterator[Progress]:
    yield Progress("Drawing the tables", 0, put_off())
    while left:
        stage = left[0]
        yield Progress(stage.doing)
        steps = stage.steps()
        try:
            while True:
                yield Progress(stage.doing, next(steps))
        except StopIteration as finished:
            del left[0]
            yield Progress(stage.doing, 1, finished.value)


@dataclass(frozen=True)
class Drawn:
    """`stale` names the regions that still describe an earlier setting."""

    regions: Regions
    stale: list[str]
    slider: BudgetSlider


class Session:
    """`prices` are the plan's settings that suit these cases, where they are known.

    `every_case` includes those that were set aside, which a plan must still decide.
    """

    def __init__(
        self,
        cases: Cases,
        reading: Reading,
        prices: State | None = None,
        every_case: Cases | None = None,
    ) -> None:
        self.comparison = Comparison(cases, reading)
        self.report = self.comparison.quick_report(Settings())
        self.work = Backlog()
        self._plan = plan.PlanStep(cases, reading, prices, every_case)
        self._plan_state: State = {}
        self._pair: tuple[str, str] | None = None
        self._pair_is_chosen = False
        # The stages that are done for this state, where the report can't show it.
        self._done: set[str] = set()
        # What each slow region was last drawn from.
        self._on_show: dict[str, object] = {}

    def describe(self, names: Sequence[str]) -> Regions:
        """The regions that depend on the cases and on no setting."""
        parts, reading = macros("compare/reading.html"), self.report.reading
        return {
            "reading": parts.summary(reading, names, cases_compared(self.report)),
            **regions.draw(ReportView(self.report), ["pair", "attacker"]),
            **self._plan.controls(),
        }

    def draw(self, state: State, unseen: Sequence[str] = ()) -> Drawn:
        """Draw what is quick, and leave the rest to `work`."""
        before = self.report.settings
        settings, unapplied = settings_for(self.comparison, state)
        self._move_to(settings, state)
        view, later = ReportView(self.report), [name for name in _WHEN_SEEN if name in unseen]
        stages = [*self._report_stages(), *self._plan_stages()]
        if before == self.report.settings and "plan-answer" not in unseen:
            stages.sort(key=lambda stage: stage.doing not in (_PLANNING, _PLAN_CURVE))
        self.work = Backlog(stages, partial(regions.draw, view, later))
        awaited = self.work.awaited
        # Until its new figures come, a region keeps the old ones, marked as stale.
        blank = [name for name in awaited if self._on_show.get(name, _CANCELLED) == _CANCELLED]
        drawn = self._placeholders(blank, _WAITING)
        drawn |= self._if_changed([name for name in ("curve", "map") if name not in awaited])
        drawn |= regions.draw(view, [name for name in _AT_ONCE + _WHEN_SEEN if name not in later])
        drawn["unapplied"] = macros("compare/reading.html").unapplied(unapplied)
        return Drawn(drawn, later + awaited, budget_slider(self.report))

    def cancel(self) -> Regions:
        """Leave the work undone, and say so wherever it would have shown."""
        awaited, self.work = self.work.awaited, Backlog()
        tables = regions.draw(ReportView(self.report), _WHEN_SEEN)
        return tables | self._placeholders(awaited, _CANCELLED)

    def report_files(self, styles: str | None = None) -> dict[str, bytes]:
        """Intervals and the map are in the files only if they were allowed to finish."""
        report = finish(self.comparison.with_curve(self.report))
        report = finish(self.comparison.with_attacker(report))
        pair = self._pair if self._pair_is_chosen else None
        return report_files(finish(self.comparison.with_cases(report, pair)), styles)

    def file(self, name: str, styles: str | None = None) -> bytes:
        """One of the report's files, or of the plan's."""
        if name not in plan.DOWNLOADS:
            return self.report_files(styles)[name]
        if self._plan_stages():
            raise InputError("Nothing was saved: the plan was cancelled. Press Resume first.")
        return self._plan.file(name, styles)

    def _move_to(self, settings: Settings, state: State) -> None:
        """Whatever the last state had worked out is kept, where it holds for this one too."""
        if settings != self.report.settings:
            self.report = self.comparison.quick_report(settings)
            self._done.clear()
            if not self._on_show and settings.attack_rate is None:
                self.report = finish(self.comparison.with_curve(self.report))
        plan_state = {k: v for k, v in state.items() if k.startswith(("plan_", plan.PRICE))}
        if plan_state != self._plan_state:
            self._plan_state = plan_state
            self._done -= {_PLANNING, _PLAN_CURVE}
        ranked = self.report.observers
        chosen = [state.get(side, "") for side in ("first", "second")]
        others = (name for name in ranked if name not in chosen)
        first, second = (name if name in ranked else next(others, "") for name in chosen)
        pair = (first, second) if first and second else None
        if pair != self._pair:
            self.report = replace(self.report, disagreements=None)
        self._pair, self._pair_is_chosen = pair, any(name in ranked for name in chosen)

    def _report_stages(self) -> list[Stage]:
        comparison, report, stages = self.comparison, self.report, []
        if report.curve is None:
            stages.append(self._stage("Drawing the curve", ["curve"], comparison.with_curve))
        if report.disagreements is None:
            with_cases = partial(comparison.with_cases, pair=self._pair)
            stages.append(self._stage("Listing cases", ["disagreements", "slices"], with_cases))
        if _RESAMPLING not in self._done:
            stages.append(Stage(_RESAMPLING, (), self._resample))
        if _ATTACKING not in self._done:
            stages.append(Stage(_ATTACKING, ["attack"], self._attack))
        if report.map is None and report.can_be_mapped:
            stages.append(self._stage("Mapping the winners", ["map"], comparison.with_map))
        return stages

    def _plan_stages(self) -> list[Stage]:
        def stage(doing: str, fills: Sequence[str], work: Callable[[], Steps[Regions]]) -> Stage:
            def steps() -> Steps[Regions]:
                drawn = yield from work()
                self._done.add(doing)
                self._on_show |= dict.fromkeys(fills)
                return {name: drawn[name] for name in fills}

            return Stage(doing, fills, steps)

        results = partial(self._plan.results, self.report.settings, self._plan_state)
        stages = (
            stage(_PLANNING, plan.REGIONS, results),
            stage(_PLAN_CURVE, [plan.CURVE], self._plan.curve),
        )
        return [each for each in stages if each.doing not in self._done]

    def _stage(self, doing: str, fills: list[str], work: Callable[..., Steps[Report]]) -> Stage:
        def steps() -> Steps[Regions]:
            self.report = yield from work(self.report)
            self._on_show |= dict.fromkeys(fills)
            return self._if_changed(fills)

        return Stage(doing, fills, steps)

    def _resample(self) -> Steps[Regions]:
        self.report = yield from self.comparison.with_intervals(self.report)
        self._done.add(_RESAMPLING)
        return regions.draw(ReportView(self.report), _WITH_INTERVALS)

    def _attack(self) -> Steps[Regions]:
        self.report = yield from self.comparison.with_attacker(self.report)
        self._done.add(_ATTACKING)
        self._on_show["attack"] = None
        return regions.draw(ReportView(self.report), ["answer", "attack"])

    def _if_changed(self, names: Sequence[str]) -> Regions:
        """The curve and the map are slow to draw, and most moves leave them as they are."""
        report = self.report
        sources = {"curve": (report.curve,), "map": (report.map, map_position(report))}
        changed = [name for name in names if self._on_show.get(name) != sources.get(name, ())]
        self._on_show |= {name: sources.get(name, ()) for name in changed}
        return regions.draw(ReportView(report), changed)

    def _placeholders(self, names: Sequence[str], why: str) -> Regions:
        """One card stands for all the regions of a plan."""
        self._on_show |= dict.fromkeys(names, why)
        card = macros("compare/regions.html").awaited(why == _CANCELLED)
        return {name: Markup() if name in plan.REGIONS[1:] else card for name in names}
