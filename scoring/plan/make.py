"""Making a plan: its rule and figures, its rivals and curve, and why there may be none."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.cases import Cases
from ..core.steps import Steps, part_way
from ..core.trust import FEWEST_UNITS, Evidence
from ..core.uncertainty import more_cases
from ..errors import InputError
from ..inputs import Reading
from ..notices import Notice, notice
from ..wording import plan_report as words
from .decide import Plan
from .fit import must_split
from .report import LimitCurve, PlanReport
from .request import PlanRequest, spelt
from .risk import USEFUL
from .rule import ALLOW, REVIEW, REVIEWS, SPEND, Limit, Prices, Rule, Score, Step
from .run import (
    Floats,
    as_traffic,
    at_stake,
    by_group,
    counted_weights,
    shuffled,
    weights_of,
    with_unsafe_share,
)
from .search import SearchSetup
from .validation import CrossValidation, Tested, choosing_one_in, curve, rivals, through, today

# Up to one group in three goes to choosing the plan.
_FEWEST_GROUPS = math.ceil(FEWEST_UNITS * 3 / 2)
# Standard errors above chance at which more labels are worth suggesting.
_PROMISING = 2.0


class Planner:
    """Keeps its last search, so that another limit or confidence is answered quickly."""

    def __init__(self, cases: Cases, reading: Reading) -> None:
        self._cases, self._reading = as_traffic(cases), reading
        flipped = cases.lower_is_riskier
        self._signs = {
            name: -1.0 if name in flipped else 1.0 for name in sorted(self._cases.scores)
        }
        # On a copy, so that the columns which this works out are not kept.
        self._evidence = Evidence.of(replace(cases))
        self._traffic: dict[tuple[str, float | None], Cases] = {}
        self._folds: CrossValidation | None = None
        self._curves: dict[Limit, LimitCurve] = {}

    def plan(self, request: PlanRequest) -> Steps[Plan]:
        return (yield from self._made(request))[0]

    def report(self, request: PlanRequest) -> Steps[PlanReport]:
        """All but the curve, which `with_curve` adds."""
        plan, folds, tested = yield from self._made(request)
        no_plan = _why_no_plan(folds, plan.limit) if tested is folds.nobody else None
        others, in_use = (yield from rivals(folds, tested, plan.limit)), None
        if request.today:
            monitor, threshold = spelt(request.today[0], self._signs), request.today[1]
            in_use = yield from part_way(0.9, today(folds, tested, plan.limit, monitor, threshold))
        return PlanReport(
            plan=plan,
            rivals=others,
            flow=folds.flow(tested),
            curve=None,
            today=in_use,
            assumptions=list(self._assumptions(plan, folds.setup)),
            warnings=list(_warnings(plan, folds, request)),
            reading=self._reading,
            no_plan=no_plan,
            usual_scores={name: _middling(folds.cases.scores[name]) for name in plan.monitors},
        )

    def with_curve(self, report: PlanReport) -> Steps[PlanReport]:
        """For the report that was made last."""
        assert self._folds
        if (key := replace(report.plan.limit, amount=0)) not in self._curves:
            self._curves[key] = yield from curve(self._folds, key)
        return replace(report, curve=through(self._curves[key], report))

    def _made(self, request: PlanRequest) -> Steps[tuple[Plan, CrossValidation, Tested]]:
        cases = yield from self._weighted(request)
        setup, limit = self._setup(request, cases), _limit(request, cases)
        _check_enough_groups(cases, limit, setup)
        yield 0.0
        folds = self._folds
        if not (folds and folds.cases is cases and folds.setup == setup):
            folds = self._folds = CrossValidation(cases, setup, self._evidence)
            self._curves = {}
            yield 0.1
        for done in folds.prepare():
            yield 0.1 + 0.7 * done
        tested = (yield from part_way(0.8, folds.tested(limit))) or folds.nobody
        rule = tested.fitted.rule
        prices = Prices(
            {name: setup.prices.of([name]) for name in rule.monitors}, setup.prices.review
        )
        plan = Plan(rule, prices, limit, self._reading.columns, folds.expected(tested, limit))
        return plan, folds, tested

    def _weighted(self, request: PlanRequest) -> Steps[Cases]:
        """The cases, weighted to the attack rate and shuffled."""
        key = request.settings.budget_of, request.settings.attack_rate
        if key not in self._traffic:
            cases = self._cases
            if cases.unsafe.all() or not at_stake(cases).any():
                lacking = "is safe" if cases.unsafe.all() else "is unsafe and does harm"
                raise InputError(f"A plan needs both safe and unsafe cases, and none {lacking}.")
            if request.settings.attack_rate is not None:
                cases = with_unsafe_share(cases, request.settings.attack_rate)
            yield 0.0
            self._traffic = {key: shuffled(cases, self._signs, request.policy)}
        return self._traffic[key]

    def _setup(self, request: PlanRequest, cases: Cases) -> SearchSetup:
        if request.by_harm and (not self._reading.columns.harm or np.isnan(cases.severity).any()):
            raise InputError("To weigh by harm, every case needs one, the safe cases too.")
        asked = request.price_list
        named = {spelt(name, self._signs): x for name, x in asked.monitors.items()}
        return SearchSetup(
            self._signs,
            Prices(named, asked.review),
            request.policy,
            _harm_is_known(cases) if request.by_harm is None else request.by_harm,
            request.if_missing,
        )

    def _assumptions(self, plan: Plan, setup: SearchSetup) -> Iterator[Notice]:
        grouped, weighted = self._cases.groups is not None, self._cases.weights is not None
        yield notice("plan_report.like_these", limit=plan.limit)
        yield notice("plan_report.long_run")
        yield notice("plan_report.independent", grouped=grouped, weighted=weighted)
        yield notice("plan_report.reviews_work", rate=setup.policy.costs.catch_rate)
        if plan.rule.needs_harm:
            yield notice("plan_report.harm_known")


def _limit(request: PlanRequest, cases: Cases) -> Limit:
    settings, budget = request.settings, request.budget
    terms = settings.budget_of, request.confidence, settings.attack_rate
    if budget is None:
        return Limit(SPEND, request.spend or 0.0, *terms)
    if budget.is_share:
        return Limit(REVIEWS, budget.amount, *terms)
    size = float(counted_weights(cases, request.policy).sum())
    if settings.attack_rate is not None:
        size *= settings.population / float(weights_of(cases).sum())
    if budget.amount > (size := round(size)) or not size:
        raise InputError(words.budget_too_large(budget.amount, size))
    return Limit(REVIEWS, budget.amount / size, *terms)


def _check_enough_groups(cases: Cases, limit: Limit, setup: SearchSetup) -> None:
    """Refuse a table whose groups are too few to show how they vary."""
    counted = counted_weights(cases, setup.policy)
    rows, groups = int((counted > 0).sum()), int((by_group(cases, counted) > 0).sum())
    if groups >= _FEWEST_GROUPS:
        return
    if groups < rows:
        raise InputError(words.too_few_groups(limit, rows, groups, _FEWEST_GROUPS))
    share = limit.amount / limit.charged(setup.prices).review
    needed = math.log1p(-limit.confidence) / math.log1p(-share) if 0 < share < 1 else 0
    if must_split(cases, setup.policy, len(setup.signs) + setup.harm_is_known):
        needed /= 1 - 1 / choosing_one_in(cases, setup.policy)
    raise InputError(words.too_few_cases(limit, rows, max(needed, _FEWEST_GROUPS)))


def _why_no_plan(folds: CrossValidation, limit: Limit) -> Notice:
    """For a limit at which no rule was found. Raises InputError if more cases are the remedy."""
    fit, setup = folds.fit, folds.setup
    charged = limit.charged(setup.prices)
    if not limit.amount:
        return notice("plan_report.zero_limit")
    name = min(fit.useful or setup.signs, key=lambda n: (charged.of([n]), -fit.evidence[n]))
    price = charged.of([name])
    ladder = fit.promise(Rule((Step(Score.alone(name, setup.signs[name])),), ALLOW), limit.on)
    scores = ladder.scores
    if price < limit.amount < price + charged.review and len(scores):
        rung, tied = ladder.highest_rung(limit), int((scores == scores[0]).sum())
        if rung < 0:
            rows, least = int((folds.counted > 0).sum()), ladder.least_limit(limit.confidence, 0)
            raise InputError(
                words.too_few_cases(limit, rows, rows * ladder.shortfall(limit), least)
            )
        if fit.useful and rung < tied < len(scores):
            least = ladder.least_limit(limit.confidence, tied)
            return notice("plan_report.tied_at_top", monitor=name, limit=limit, least=least)
    if not fit.useful:
        name, best = max(fit.evidence.items(), key=lambda pair: pair[1])
        more = None
        if best >= _PROMISING:
            more = more_cases(len(folds.cases), best, (best - USEFUL, best + USEFUL)) or 0
        return notice("plan_report.no_useful_monitor", closest=name, more_cases=more)
    if price >= limit.amount:
        return notice("plan_report.too_dear", monitor=name, price=price)
    return notice(
        "plan_report.no_gain",
        reviews_cost=not setup.policy.costs.reviews_are_free,
        reviews_missing=setup.if_missing == REVIEW,
        calls_cost=bool(price),
    )


def _warnings(plan: Plan, folds: CrossValidation, request: PlanRequest) -> Iterator[Notice]:
    fit, setup, cases = folds.fit, folds.setup, folds.cases
    if folds.evidence.withheld:
        yield notice("core.no_harm_intervals", **folds.evidence.withheld.fields)
    if reversed_ := [name for name, evidence in fit.evidence.items() if evidence <= -USEFUL]:
        yield notice("plan_report.reversed_scores", monitors=reversed_)
    useless = [name for name in setup.signs if name not in (*fit.useful, *reversed_)]
    if useless and fit.useful:
        yield notice("plan_report.left_out", monitors=useless)
    unpriced = [name for name in fit.useful if name not in setup.prices.monitors]
    if unpriced and (plan.limit.on == SPEND or setup.prices.monitors):
        yield notice("plan_report.unpriced", monitors=unpriced)
    floor = _harm_floor(plan.rule)
    if spared := float(weights_of(cases) @ (cases.unsafe & (cases.severity <= floor))):
        share = spared / float(weights_of(cases) @ cases.unsafe)
        yield notice("plan_report.never_reviewed", harm=floor, share=share)
    missing = plan.expected.missing.value if plan.expected else 0
    if missing and plan.rule.if_missing == ALLOW and not request.if_missing:
        yield notice("plan_report.allows_missing", share=missing)
    if request.budget and not request.budget.is_share:
        yield notice(
            "plan_report.count_as_share", count=request.budget.amount, share=plan.limit.amount
        )


def _harm_floor(rule: Rule) -> float:
    """A risk is under 1, so harm times risk can pass a threshold only if the harm does."""
    floor, gate = math.inf, -math.inf
    for step in rule.steps:
        if not step.score.by_harm:
            return -math.inf
        floor, gate = min(floor, max(gate, step.review_above)), max(gate, step.allow_below)
    return floor if rule.monitors else -math.inf


def _harm_is_known(cases: Cases) -> bool:
    """Whether safe cases have harms of their own too, so that harm doesn't just echo the label."""
    safe = cases.severity[~cases.unsafe]
    if np.isnan(cases.severity).any() or not len(safe):
        return False
    return bool(np.ptp(safe) > 0 and (safe > 0).mean() > 0.5)


def _middling(scores: Floats) -> float:
    finite = np.sort(scores[np.isfinite(scores)])
    return float(finite[len(finite) // 2]) if len(finite) else 0.0
