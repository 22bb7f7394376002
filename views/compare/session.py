"""What static/compare.mjs calls. The visitor's cases stay here, in the worker, between calls."""

import gc
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ...scoring.compare.report import Comparison
from ...scoring.compare.settings import (
    DEFAULT_POPULATION,
    Settings,
    parse_attack_rate,
    parse_budget,
)
from ...scoring.compare.steps import Steps, finish
from ...scoring.compare.summaries import budget_name
from ...scoring.compare.sweeps import EVERY_COUNT, curve_budgets
from ...scoring.errors import InputError, quote
from ...scoring.files import Json
from ...scoring.monitors.cases import gather_cases
from ...scoring.monitors.columns import ROLES, Columns, best_guess
from ...scoring.monitors.sources import read_sources
from ...scoring.tables import Table
from ..controls import State
from ..html import Html, Regions, join, tag
from . import layout, pickers
from .document import report_files
from .pictures import map_position
from .view import View

# A slider waits at most this long, and one step more, for the work that runs between its moves.
_SLICE_SECONDS = 0.003
_USUAL_BUDGET = "2%"


@dataclass(frozen=True)
class Loaded:
    names: Sequence[str]
    tables: Sequence[Table]
    chosen: Columns


class Session:
    """The cases on show. Files that can't be used never replace them."""

    def __init__(self, loaded: Loaded) -> None:
        self.loaded = loaded
        self.comparison = Comparison(gather_cases(loaded.tables, loaded.chosen))
        self._on_show: dict[str, object] = {}
        self._work: Iterator[tuple[str, float, Regions]] = iter(())

    @property
    def is_small(self) -> bool:
        """Whether its slider runs over counts of reviews, and not shares."""
        return self.comparison.field.whole.cases <= EVERY_COUNT

    def setup(self) -> Regions:
        cases = self.comparison.field.cases
        columns = pickers.column_pickers(self.loaded.tables, cases.columns, "column")
        return {
            "guess": pickers.guess(self.report, self.loaded.names),
            "columns": join(columns, pickers.monitor_switches(cases)),
            "pair": pickers.pair_picker(list(cases.scores)),
        }

    def draw(self, state: State, unseen: Sequence[str] = ()) -> Json:
        """The quick regions, and the names of those that are now out of date."""
        settings = settings_from(state)
        self.report, self.settings = self.comparison.quick_report(settings), settings
        if not self._on_show and settings.attack_rate is None:
            finish(self.comparison.add_curve(self.report, settings))
        leaders = [state.get("first", ""), state.get("second", "")]
        others = (name for name in self.report["observers"] if name not in leaders)
        first, second = (n if n in self.report["observers"] else next(others, "") for n in leaders)
        self._pair = (first, second) if first and second and first != second else None
        later = [name for name in layout.WHEN_SEEN if name in unseen]
        now = [name for name in (*layout.AT_ONCE, *layout.WHEN_SEEN) if name not in later]
        self._work = self._slow_parts(later)
        sweeps = ("curve", "map")
        awaited = [name for name in sweeps if self.report[name] is None]
        return {
            "regions": self._sweeps(sweeps) | layout.draw(View(self.report), now),
            "stale": [*later, "disagreements", "slices", *awaited],
            "slider": self.slider(),
        }

    def slider(self) -> Json:
        rule = self.comparison.field.rule(self.settings)
        budgets = curve_budgets(rule.base)
        typed = rule.policy.review_share * (1 if budgets[0].is_share else rule.base)
        at = min(range(len(budgets)), key=lambda stop: abs(budgets[stop].amount - typed))
        kind = "honest cases" if rule.by_threshold else "cases"
        label = f"{rule.allowed:,} of {rule.base:,} {kind}"
        spoken = f"{budget_name(str(self.settings.budget))}: {label}"
        return {"stops": list(map(str, budgets)), "at": at, "label": label, "spoken": spoken}

    def stop(self) -> None:
        """Unfinished work refers to its session, and would keep the cases in memory."""
        self._work = iter(())

    def advance(self) -> Json:
        deadline = time.monotonic() + _SLICE_SECONDS
        for doing, done, regions in self._work:
            if regions or time.monotonic() > deadline:
                return {"doing": doing, "done": done, "regions": regions}
        return {"doing": None, "done": 1, "regions": {}}

    def export(self, styles: str) -> dict[str, bytes]:
        """Intervals and the map are in the files only if they were allowed to finish."""
        report = dict(self.report)
        finish(self.comparison.add_curve(report, self.settings))
        finish(self.comparison.add_cases(report, self.settings))
        return report_files(report, self.loaded.names, styles)

    def _slow_parts(self, later: Sequence[str]) -> Iterator[tuple[str, float, Regions]]:
        comparison, report, settings = self.comparison, self.report, self.settings
        view = View(report)
        yield "Drawing the tables", 0, layout.draw(view, later)
        stages: list[tuple[str, Steps[None], Sequence[str]]] = [
            ("Drawing the curve", comparison.add_curve(report, settings), ["curve"]),
            (
                "Listing cases",
                comparison.add_cases(report, settings, self._pair),
                ["disagreements", "slices"],
            ),
            ("Resampling", comparison.add_intervals(report, settings, None), layout.WITH_INTERVALS),
            ("Mapping the winners", comparison.add_map(report, settings), ["map"]),
        ]
        for doing, steps, names in stages:
            for done in steps:
                yield doing, done, {}
            if names[0] in ("curve", "map"):
                yield doing, 1, self._sweeps(names, finished=True)
            else:
                yield doing, 1, layout.draw(view, names)

    def _sweeps(self, names: Sequence[str], *, finished: bool = False) -> Regions:
        """The curve and the map, each only when it differs from the one on show."""
        regions = {}
        for name in names:
            sweep = self.report[name]
            key = (sweep, map_position(self.report) if name == "map" else None)
            if sweep is None and not finished:
                if name not in self._on_show:
                    regions[name] = tag("div", "This follows in a moment.", class_="card empty")
                self._on_show[name] = None
            elif self._on_show.get(name) != key:
                regions |= layout.draw(View(self.report), [name])
                self._on_show[name] = key
        return regions


_session: Session | None = None
# Files that were read but could not be used, while the visitor chooses their columns.
_refused: Loaded | None = None


@contextmanager
def _uncollected() -> Iterator[None]:
    """Hides what is made from the collector, which would stall the page walking long columns."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@_uncollected()
def load(state: State, names: list[str], **files: bytes) -> Json:
    global _refused
    _refused = None
    tables = read_sources([(name, files[f"file{at}"]) for at, name in enumerate(names)])
    return _open(Loaded(names, tables, Columns()), state)


@_uncollected()
def choose(state: State, role: str, value: str, refused: bool = False) -> Json:
    """Give a column a role, or toggle one monitor's switch."""
    loaded = _refused if refused and _refused else _current().loaded
    chosen: dict[str, Any] = dict(vars(loaded.chosen))
    if role in ("monitors", "lower_is_riskier"):
        shown = _current().comparison.field.cases.columns
        names = getattr(shown, role)
        chosen[role] = tuple(n for n in names if n != value) if value in names else (*names, value)
        kept = (shown.monitors if chosen["monitors"] is None else chosen["monitors"]) or ()
        chosen["lower_is_riskier"] = tuple(n for n in chosen["lower_is_riskier"] if n in kept)
        if not kept:
            raise InputError("Keep at least one monitor.")
    elif role == "unsafe_value":
        chosen[role] = value or None
    else:
        chosen |= {other: None for other in ROLES if value and chosen[other] == value}
        chosen[role] = value
        if role == "label":
            chosen["unsafe_value"] = None
        if role.endswith("_column") or value in (
            *(chosen["monitors"] or ()),
            *chosen["lower_is_riskier"],
        ):
            chosen |= {"monitors": None, "lower_is_riskier": ()}
    return _open(replace(loaded, chosen=Columns(**chosen)), state)


def draw(state: State, unseen: Sequence[str] = ()) -> Json:
    return _current().draw(state, unseen)


@_uncollected()
def advance() -> Json:
    return _current().advance()


def export(name: str, styles: str) -> str:
    return _current().export(styles)[name].decode()


def settings_from(state: State) -> Settings:
    def number(name: str, what: str) -> float:
        try:
            return float(state[name] or 0)
        except ValueError:
            raise InputError(f"The {what} is {quote(state[name])}. Give a number.") from None

    return Settings(
        parse_budget(state["budget"]),
        state["of"],
        parse_attack_rate(state["rate"]),
        number("cost", "cost of a review"),
        number("unsafe_cost", "cost of a review"),
        round(min(number("population", "population"), 1e9)),
    )


def _current() -> Session:
    if _session is None:
        raise InputError("Load a file or the example first.")
    return _session


def _open(loaded: Loaded, state: State) -> Json:
    global _session, _refused
    try:
        session = Session(loaded)
    except InputError as error:
        _refused = loaded
        choices = pickers.column_pickers(
            loaded.tables, best_guess(loaded.tables, loaded.chosen), "refused"
        )
        advice = tag("p", f"If a column of {', '.join(loaded.names)} was misread, choose it here.")
        return {"refused": str(error), "regions": {"refused": join(advice, choices)}}
    state = _usable(session, state)
    drawn = session.draw(state)
    if _session:
        _session.stop()
    _session, _refused = session, None
    return drawn | {
        "state": state,
        "regions": session.setup() | {"refused": Html()} | drawn["regions"],
    }


def _usable(session: Session, state: State) -> State:
    """The visitor's settings, less whatever these cases can't support."""
    field = session.comparison.field
    state = dict(state)
    # A few reviews suited the last table, but say nothing about a large one.
    if _session and _session.is_small and not session.is_small and "%" not in state["budget"]:
        state["budget"] = _USUAL_BUDGET
    if not field.both_classes:
        state["rate"] = ""
    if not field.whole.benign:
        state["of"] = "all"
    for change in (
        {},
        {"budget": _USUAL_BUDGET},
        {"budget": _USUAL_BUDGET, "unsafe_cost": "0", "population": str(DEFAULT_POPULATION)},
    ):
        try:
            rule = field.rule(settings_from(state | change))
            if rule.allowed or not rule.policy.review_share:
                return state | change
            return (
                state | change | {"budget": str(max(1, rule.base // 4) if rule.base <= 100 else 1)}
            )
        except InputError:
            continue
    return state
