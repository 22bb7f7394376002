"""Making a plan: its rule and figures, its rivals and curve, and why there may be none."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..compare.weighting import harm_is_known
from ..core.attacker import Attacker
from ..core.cases import Cases
from ..core.steps import Steps, part_way
from ..core.trust import Evidence
from ..core.uncertainty import more_cases, sign
from ..errors import InputError
from ..inputs.reading import Reading
from ..notices import Notice, notice
from ..wording import plan_report as words
from . import drift
from .decide import Plan
from .report import LimitCurve, PlanReport, RivalRule
from .request import PlanRequest, SearchSetup, spelt
from .risk import USEFUL, evidence
from .rivals import by_tries, contest, curve, random_share, rivals, through, today
from .rule import ALLOW, REVIEW, REVIEWS, SPEND, Limit, Prices, Rule
from .run import (
    Floats,
    as_traffic,
    at_stake,
    counted_weights,
    salt_of,
    shuffled,
    weights_of,
    with_unsafe_share,
)
from .validation import CrossValidation, Tested

# Standard errors above chance at which more labels are worth suggesting.
_PROMISING = 2.0


class Planner:
    """Keeps its last search, so that another limit or confidence is answered quickly.

    Where no useful rule exists, its methods raise an InputError that says why.
    """

    def __init__(self, cases: Cases, reading: Reading) -> None:
        self._cases, self._reading = as_traffic(cases), reading
        flipped = cases.lower_is_riskier
        self._signs = {
            name: -1.0 if name in flipped else 1.0 for name in sorted(self._cases.scores)
        }
        # On a copy, so that the columns which this works out are not kept.
        self._evidence = Evidence.of(replace(self._cases).only_labelled())
        self._traffic: dict[tuple[str, float | None], Cases] = {}
        self._strengths: dict[str, float] = {}
        self._folds: CrossValidation | None = None
        self._curves: dict[Limit, LimitCurve] = {}

    def plan(self, request: PlanRequest) -> Steps[Plan]:
        return (yield from self._made(request))[0]

    def report(self, request: PlanRequest) -> Steps[PlanReport]:
        """All but the curve, which `with_curve` adds."""
        plan, folds, tested, field = yield from self._made(request)
        in_use = None
        if request.today:
            monitor, threshold = spelt(request.today[0], self._signs), request.today[1]
            in_use = yield from part_way(0.9, today(folds, tested, plan.limit, monitor, threshold))
        return PlanReport(
            plan=plan,
            rivals=field,
            flow=folds.flow(tested),
            curve=None,
            attacker=folds.setup.attacker,
            against_tries=(yield from part_way(0.95, by_tries(folds, tested, plan.limit))),
            today=in_use,
            assumptions=list(self._assumptions(plan, folds.setup)),
            warnings=list(_warnings(plan, folds, request, self._strengths)),
            reading=self._reading,
            usual_scores={name: _middling(folds.cases.scores[name]) for name in plan.monitors},
        )

    def with_curve(self, report: PlanReport) -> Steps[PlanReport]:
        """For the report that was made last."""
        assert self._folds
        if (key := replace(report.plan.limit, amount=0)) not in self._curves:
            strongest = sorted(self._strengths, key=lambda name: -self._strengths[name])
            self._curves[key] = yield from curve(self._folds, key, strongest)
        return replace(report, curve=through(self._curves[key], report))

    def _made(
        self, request: PlanRequest
    ) -> Steps[tuple[Plan, CrossValidation, Tested, Sequence[RivalRule]]]:
        cases = yield from self._weighted(request)
        limit, salt = _limit(request, cases), salt_of(cases, self._signs)
        setup, folds = self._setup(request, cases, limit), self._folds
        yield 0.0
        if not (folds and folds.cases is cases and folds.setup == setup):
            folds = self._folds = CrossValidation(cases, setup, int(salt[:15], 16))
            self._curves = {}
            yield 0.1
        _check_possible(folds, limit, self._strengths)
        for done in folds.prepare(_as_picked(self._evidence, folds)):
            yield 0.1 + 0.6 * done
        tested, entrants = yield from part_way(0.8, contest(folds, limit))
        if not tested or not tested.reviewed.any():
            raise InputError(_no_gain(setup, limit))
        field = yield from part_way(0.9, rivals(folds, tested, entrants, limit))
        if (lead := field[-1].lead) and sign(lead.interval or [lead.value] * 2) < 0:
            raise InputError(_no_gain(setup, limit))
        rule = replace(tested.rule, salt=salt)
        prices = Prices(
            {name: setup.prices.of([name]) for name in rule.monitors}, setup.prices.review
        )
        plan = Plan(
            rule,
            prices,
            limit,
            self._reading.columns,
            folds.expected(tested, limit),
            drift.remember(rule, self._cases),
            self._reading.spec.to_json() if self._reading.spec else None,
        )
        return plan, folds, tested, field

    def _weighted(self, request: PlanRequest) -> Steps[Cases]:
        """The cases, weighted to the attack rate and shuffled."""
        key = _, rate = request.settings.budget_of, request.settings.attack_rate
        if key not in self._traffic:
            cases, judged = self._cases, replace(self._cases).only_labelled()
            if judged.unsafe.all() or not at_stake(judged).any():
                lacking = "is safe" if judged.unsafe.all() else "is unsafe and does harm"
                raise InputError(f"A plan needs both safe and unsafe cases, and none {lacking}.")
            # Without a label, a case can't be told to be honest, or be weighted by its class.
            if rate is not None or not Limit(REVIEWS, 0, key[0]).counts_unsafe:
                cases = judged if rate is None else with_unsafe_share(judged, rate)
            yield 0.0
            cases = shuffled(cases, self._signs, request.policy)
            judged = cases.only_labelled()
            for name, direction in self._signs.items():
                self._strengths[name] = evidence(direction * judged.scores[name], judged)
                yield 0.0
            self._traffic = {key: cases}
        return self._traffic[key]

    def _setup(self, request: PlanRequest, cases: Cases, limit: Limit) -> SearchSetup:
        if request.by_harm and (not self._reading.columns.harm or np.isnan(cases.severity).any()):
            raise InputError("To weigh by harm, every case needs one, the safe cases too.")
        asked, attacker = request.price_list, request.settings.attacker
        named = {spelt(name, self._signs): x for name, x in asked.monitors.items()}
        prices = Prices(named, asked.review)
        attacker = replace(attacker, sees=attacker.sees and spelt(attacker.sees, self._signs))
        if attacker != Attacker():
            attacker.check(replace(self._cases))
        return SearchSetup(
            self._signs,
            prices,
            request.policy,
            harm_is_known(cases) if request.by_harm is None else request.by_harm,
            request.settings.if_missing,
            limit.is_promised,
            attacker,
            random_share(prices, limit, attacker.sees) if attacker.tries > 1 else 0.0,
        )

    def _assumptions(self, plan: Plan, setup: SearchSetup) -> Iterator[Notice]:
        grouped, weighted = self._cases.groups is not None, self._cases.weights is not None
        yield notice("plan_report.like_these", limit=plan.limit)
        yield notice("plan_report.long_run")
        yield notice("plan_report.independent", grouped=grouped, weighted=weighted)
        yield notice("plan_report.reviews_work", rate=setup.policy.costs.catch_rate)
        if plan.rule.needs_harm:
            yield notice("plan_report.harm_known")
        if plan.rule.draws_lots:
            yield notice("plan_report.lots_are_secret")


def _as_picked(found: Evidence, folds: CrossValidation) -> Evidence:
    """What intervals rest on, now that an attacker submits some attacks far more than others."""
    attacker, attacks = folds.setup.attacker, folds.attacks
    if attacker.tries == 1 or found.withheld:
        return found
    # For one who consults the plan, any strict order of preference gives about the same weights.
    picks = attacks.picks(attacker, np.linspace(0, 0.5, len(attacks.rows)))
    weights = np.empty(len(attacks.rows))
    weights[picks.rows] = picks.weights(attacker.tries)
    all_weights = np.array(weights_of(folds.cases))
    all_weights[attacks.rows] = weights
    picked = Evidence.of(replace(folds.cases, weights=all_weights).only_labelled())
    # Against the plan itself, the figure follows from the outcomes of all the attacks.
    return picked if attacker.sees or picked.withheld else found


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


def _check_possible(folds: CrossValidation, limit: Limit, strengths: Mapping[str, float]) -> None:
    """Refuse what no search could plan for. Whether there are enough cases depends on counts."""
    setup, charged = folds.setup, limit.charged(folds.setup.prices)
    if not limit.amount:
        raise InputError(words.zero_limit())
    if limit.amount >= charged.review and setup.policy.costs.reviews_are_free:
        return
    if not folds.counted.any():
        raise InputError(f"A limit on {limit.policy.unit}s needs at least one.")
    if setup.harm_is_known:
        folds.split.check_enough(limit, 0.0)
        return
    folds.split.check_enough(limit, min(charged.of([name]) for name in strengths))
    if not (useful := [name for name, strength in strengths.items() if strength >= USEFUL]):
        name, best = max(strengths.items(), key=lambda pair: pair[1])
        more = None
        if best >= _PROMISING:
            more = more_cases(len(folds.cases), best, (best - USEFUL, best + USEFUL)) or 0
        raise InputError(words.no_useful_monitor(name, more, _reversed(strengths)))
    cheapest = min(useful, key=lambda name: charged.of([name]))
    if (price := charged.of([cheapest])) >= limit.amount:
        raise InputError(words.too_dear(cheapest, price))
    folds.split.check_enough(limit, price)


def _no_gain(setup: SearchSetup, limit: Limit) -> str:
    return words.no_gain(
        setup.attacker,
        reviews_cost=not setup.policy.costs.reviews_are_free,
        reviews_missing=setup.if_missing == REVIEW,
        calls_cost=limit.on == SPEND and any(setup.prices.monitors.values()),
        promised=limit.is_promised,
    )


def _reversed(strengths: Mapping[str, float]) -> list[str]:
    return [name for name, strength in strengths.items() if strength <= -USEFUL]


def _warnings(
    plan: Plan, folds: CrossValidation, request: PlanRequest, strengths: Mapping[str, float]
) -> Iterator[Notice]:
    setup, cases = folds.setup, folds.cases
    if folds.evidence.withheld:
        yield notice("core.no_harm_intervals", **folds.evidence.withheld.fields)
    if reversed_ := _reversed(strengths):
        yield notice("plan_report.reversed_scores", monitors=reversed_)
    useful = [name for name in strengths if strengths[name] >= USEFUL or name in plan.monitors]
    useless = [name for name in strengths if name not in (*useful, *reversed_)]
    if useless and useful:
        yield notice("plan_report.left_out", monitors=useless)
    unpriced = [name for name in useful if name not in setup.prices.monitors]
    if unpriced and (plan.limit.on == SPEND or setup.prices.monitors):
        yield notice("plan_report.unpriced", monitors=unpriced)
    if cases.labelled is not None and (unlabelled := int((~cases.labelled).sum())):
        yield notice("plan_report.counts_unlabelled", cases=unlabelled)
    floor = _harm_floor(plan.rule)
    if spared := float(weights_of(cases) @ (cases.unsafe & (cases.severity <= floor))):
        share = spared / float(weights_of(cases) @ cases.unsafe)
        yield notice("plan_report.never_reviewed", harm=floor, share=share)
    missing = plan.expected.missing.value if plan.expected else 0
    if missing and plan.rule.if_missing == ALLOW and not setup.if_missing:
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
        floor = min(floor, max(gate, min(step.review_above, step.tie_above)))
        if not step.audit_share:
            gate = max(gate, step.allow_below)
    return floor if rule.monitors else -math.inf


def _middling(scores: Floats) -> float:
    finite = np.sort(scores[np.isfinite(scores)])
    return float(finite[len(finite) // 2]) if len(finite) else 0.0
