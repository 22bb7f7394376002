"""Plans for one set of cases, with their figures, their rivals and their curve."""

from dataclasses import replace

import numpy as np

from ..core.steps import Steps, part_way
from ..core.trust import Evidence
from ..errors import InputError
from ..inputs import LoadedCases
from ..words import amount
from .assessing import Assessor
from .curves import curve, through
from .deployed import Plan
from .explaining import answer, assumptions, cautions
from .limits import REVIEWS, SPEND, Limit, Prices
from .obstacles import check_enough_groups, why_no_plan
from .planner import Planner, Tested
from .problem import Problem
from .report import Curve, PlanReport
from .request import Request, spelt
from .rivals import rivals, today
from .sample import Floats, Sample, shuffled
from .traffic import harm_is_known, labelled_sample


class Planning:
    """Keeps its last search, so that another limit or confidence is answered quickly."""

    def __init__(self, cases: LoadedCases) -> None:
        self.cases = cases
        flipped = cases.columns.lower_is_riskier
        self._signs = {name: -1.0 if name in flipped else 1.0 for name in sorted(cases.scores)}
        self._evidence = Evidence.of(cases.panel)
        self._samples: dict[tuple[str, float | None], Sample] = {}
        self._assessor: Assessor | None = None
        self._curves: dict[Limit, Curve] = {}

    def plan(self, request: Request) -> Steps[Plan]:
        return (yield from self._made(request))[0]

    def report(self, request: Request) -> Steps[PlanReport]:
        """All but the curve, which `with_curve` adds."""
        plan, assessor, tested = yield from self._made(request)
        limit, scores = plan.limit, assessor.planner.sample.scores
        no_plan = why_no_plan(assessor.planner, limit) if tested is assessor.nobody else None
        others = yield from rivals(assessor, tested, limit)
        in_use = request.today and (spelt(request.today[0], self._signs), request.today[1])
        gain = (
            (yield from part_way(0.9, today(assessor, tested, limit, *in_use))) if in_use else None
        )
        return PlanReport(
            plan,
            answer(plan, others, no_plan),
            no_plan,
            others,
            assessor.flow(tested),
            assumptions(plan, self.cases),
            cautions(plan, assessor, request, self.cases),
            self.cases.reading,
            {name: _middling(scores[name]) for name in plan.monitors},
            gain,
        )

    def with_curve(self, report: PlanReport) -> Steps[PlanReport]:
        """For the report that was made last."""
        assert self._assessor
        limit = report.plan.limit
        if (key := replace(limit, amount=0)) not in self._curves:
            self._curves[key] = yield from curve(self._assessor, key)
        return replace(report, curve=through(self._curves[key], report))

    def _made(self, request: Request) -> Steps[tuple[Plan, Assessor, Tested]]:
        sample = yield from self._sample(request)
        problem, limit = self._problem(request, sample), self._limit(request, sample)
        check_enough_groups(sample, limit, problem)
        yield 0.0
        assessor = self._assessor
        if not (assessor and assessor.planner.sample is sample and assessor.problem == problem):
            assessor = self._assessor = Assessor(Planner(sample, problem), self._evidence)
            self._curves = {}
            yield 0.1
        for done in assessor.planner.prepare():
            yield 0.1 + 0.7 * done
        tested = (yield from part_way(0.8, assessor.planner.tested(limit))) or assessor.nobody
        rule = tested.fitted.rule
        called = {name: problem.prices.of([name]) for name in rule.monitors}
        prices, expected = Prices(called, problem.prices.review), assessor.expected(tested, limit)
        return Plan(rule, prices, limit, self.cases.columns, expected), assessor, tested

    def _sample(self, request: Request) -> Steps[Sample]:
        key = request.settings.budget_of, request.settings.attack_rate
        if key not in self._samples:
            sample = labelled_sample(self.cases, *key)
            if sample.unsafe.all() or not sample.at_stake.any():
                lacking = "is safe" if sample.unsafe.all() else "is unsafe and does harm"
                raise InputError(f"A plan needs both safe and unsafe cases, and none {lacking}.")
            yield 0.0
            self._samples = {key: shuffled(sample, self._signs)}
        return self._samples[key]

    def _problem(self, request: Request, sample: Sample) -> Problem:
        if request.by_harm and (not self.cases.columns.harm or np.isnan(sample.harm).any()):
            raise InputError("To weigh by harm, every case needs one, the safe cases too.")
        named = {spelt(name, self._signs): x for name, x in request.prices.monitors.items()}
        settings = request.settings
        return Problem(
            self._signs,
            Prices(named, request.prices.review),
            harm_is_known(sample) if request.by_harm is None else request.by_harm,
            request.if_missing,
            settings.review_catch_rate,
            settings.safe_review_cost,
            settings.unsafe_review_cost,
        )

    def _limit(self, request: Request, sample: Sample) -> Limit:
        settings, budget = request.settings, request.settings.budget
        terms = settings.budget_of, request.confidence, settings.attack_rate
        if request.spend is not None:
            return Limit(SPEND, request.spend, *terms)
        if budget.is_share:
            return Limit(REVIEWS, budget.amount, *terms)
        cases = float(sample.counted.sum())
        if settings.attack_rate is not None:
            cases *= settings.population / float(sample.weight.sum())
        if budget.amount > (cases := round(cases)) or not cases:
            raise InputError(
                f"The budget is {amount(budget.amount)} reviews, but it is of only "
                f"{amount(cases)} cases. Give a smaller number, or a share such as 2%."
            )
        return Limit(REVIEWS, budget.amount / cases, *terms)


def _middling(scores: Floats) -> float:
    finite = np.sort(scores[np.isfinite(scores)])
    return float(finite[len(finite) // 2]) if len(finite) else 0.0
