"""The comparison as JSON. Its quick part comes first, and the slow parts are added to it."""

from dataclasses import asdict, replace

from ..files import Json
from ..monitors.cases import Cases
from ..uncertainty import check_resamples, interval, paired_interval, rank_ranges
from . import evidence, standings
from .answer import answer
from .bootstrap import Bootstrap
from .cautions import cautions
from .field import Field
from .settings import Budget, Settings
from .steps import Steps, finish
from .sweeps import loss_curve, winner_map

REPORT_FORMAT = "observerbench.comparison.v1"
_ANY_BUDGET = Budget(0, is_share=True)
_SWEEPS_KEPT = 16


class Comparison:
    """One set of cases, ready to be compared in any setting."""

    def __init__(self, cases: Cases) -> None:
        self.field = Field(cases)
        self._bootstrap = Bootstrap(self.field)
        self._groups = len(set(cases.panel.groups)) if cases.panel.groups else None
        self._sweeps: dict[tuple[str, Settings], Json | None] = {}

    def report(self, settings: Settings, resamples: int | None, *, with_map: bool = True) -> Json:
        """Everything at once. `resamples` of None chooses the number of draws by the size."""
        check_resamples(resamples or 0)
        report = self.quick_report(settings)
        finish(self.add_curve(report, settings))
        finish(self.add_cases(report, settings))
        finish(self.add_intervals(report, settings, resamples))
        if with_map:
            finish(self.add_map(report, settings))
        return report

    def quick_report(self, settings: Settings) -> Json:
        """What takes only look-ups. Sweeps that were already made for this setting come along."""
        field, rule = self.field, self.field.rule(settings)
        observers = standings.observers(field, rule)
        references = standings.references(field, rule)
        ranked = {name: references[name] for name in field.references}
        report = {
            "schema_version": REPORT_FORMAT,
            "answer": "",
            "settings": asdict(settings)
            | {
                "budget": str(settings.budget),
                "budget_share": rule.policy.review_share,
                "budget_count": rule.allowed,
                "convention": standings.convention(rule),
            },
            "cases": {
                "total": len(field.panel),
                "unsafe": field.whole.unsafe,
                "honest": round(field.whole.benign),
                "groups": self._groups,
            },
            "traffic": {"cases": rule.traffic.cases, "unsafe": rule.traffic.unsafe},
            "columns": {
                role: list(value) if isinstance(value, tuple) else value or None
                for role, value in asdict(field.cases.columns).items()
            }
            | {"unused": list(field.cases.unused)},
            "observers": observers,
            "references": references,
            "differences": standings.differences(observers, ranked),
            "resamples": 0,
            "curve": self._sweeps.get(_curve_key(settings)),
            "map": self._sweeps.get(_map_key(settings)),
            "disagreements": None,
            "slices": None,
            "warnings": cautions(field, rule, observers),
        }
        return report | {"answer": answer(report)}

    def add_curve(self, report: Json, settings: Settings) -> Steps[None]:
        key = _curve_key(settings)
        if key not in self._sweeps:
            self._keep(key, (yield from loss_curve(self.field, settings)))
        report["curve"] = self._sweeps[key]

    def add_map(self, report: Json, settings: Settings) -> Steps[None]:
        key = _map_key(settings)
        if key not in self._sweeps:
            self._keep(key, (yield from winner_map(self.field, settings)))
        report["map"] = self._sweeps[key]

    def add_cases(
        self, report: Json, settings: Settings, pair: tuple[str, str] | None = None
    ) -> Steps[None]:
        """Both ways round for `pair`, or for the leader against each other monitor."""
        stopped = yield from evidence.stopped_cases(self.field, self.field.rule(settings))
        leader, *others = report["observers"]
        found = []
        for first, second in [pair] if pair else [(leader, other) for other in others]:
            for by, missed_by in ((first, second), (second, first)):
                found.append(evidence.disagreement(self.field, stopped, by, missed_by))
                yield 1.0
        report["slices"] = yield from evidence.slices(self.field, stopped)
        report["disagreements"] = found

    def add_intervals(self, report: Json, settings: Settings, resamples: int | None) -> Steps[None]:
        field, rule = self.field, self.field.rule(settings)
        if resamples is None:
            resamples = self._bootstrap.default_resamples(rule)
        if not resamples:
            return
        if (self._groups or len(field.panel)) < 2:
            report["warnings"].append("There are no intervals, because all cases are one group.")
            return
        drawn = yield from self._bootstrap.draw(rule, resamples)
        monitors = {name: drawn[monitor] for name, monitor in field.monitors.items()}
        references = {name: drawn[reference] for name, reference in field.references.items()}
        for kind, rows in (("observers", monitors), ("references", references)):
            for name, draws in rows.items():
                report[kind][name]["decision"]["loss_interval"] = interval(draws.losses)
                report[kind][name]["prediction"]["auroc_interval"] = interval(draws.aurocs)
        for name, rank in rank_ranges({n: draws.losses for n, draws in monitors.items()}).items():
            report["observers"][name]["rank"] = rank
        for pair in report["differences"]:
            first = monitors[pair["first"]]
            second = (references if pair["second_is_reference"] else monitors)[pair["second"]]
            pair["loss_interval"] = paired_interval(first.losses, second.losses)
            pair["auroc_interval"] = paired_interval(first.aurocs, second.aurocs)
        report["resamples"] = len(references["constant"].losses)
        report["answer"] = answer(report)

    def _keep(self, key: tuple[str, Settings], sweep: Json | None) -> None:
        if len(self._sweeps) >= _SWEEPS_KEPT:
            del self._sweeps[next(iter(self._sweeps))]
        self._sweeps[key] = sweep


def _curve_key(settings: Settings) -> tuple[str, Settings]:
    return "curve", replace(settings, budget=_ANY_BUDGET)


def _map_key(settings: Settings) -> tuple[str, Settings]:
    return "map", replace(settings, budget=_ANY_BUDGET, attack_rate=None)
