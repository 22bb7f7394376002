"""Testing whether a plan still holds on new cases."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.cases import Cases
from ..errors import InputError
from ..inputs.loading.cases import judged
from ..inputs.reading import Reading
from ..notices import Notice, notice
from ..storage.codec import NOT_STORED, OMIT_NONE, to_json
from ..storage.files import Json
from ..words import percent
from .decide import Plan, PlanEstimate
from .drift import changes
from .estimates import mean_of
from .rule import ALLOW
from .run import (
    Flags,
    Floats,
    as_traffic,
    at_stake,
    counted_weights,
    run,
    shuffled,
    weights_of,
    with_unsafe_share,
)

CHECK_FORMAT = "observerbench.plan_check.v1"
# The chance that a test fails a plan that sits exactly on its promise.
FALSE_ALARM = 0.01
# From the end of a 95% interval to that of a 98% one.
_WIDER = 2.326 / 1.96
_FEW_UNLABELLED = 0.05


@dataclass(frozen=True)
class Finding:
    """One test. `found` has a 98% interval, and `allowed` is the limit or the expected figure."""

    on: str
    found: PlanEstimate
    allowed: float
    holds: bool
    text: Notice
    monitor: str | None = field(default=None, metadata=OMIT_NONE)


@dataclass
class Check:
    """`notes` are about the files, and not about the plan."""

    findings: list[Finding] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    notes: list[Notice] = field(default_factory=list, metadata=NOT_STORED)

    @property
    def holds(self) -> bool:
        return all(finding.holds for finding in self.findings)

    def to_json(self) -> Json:
        return {"schema_version": CHECK_FORMAT, "holds": self.holds, **to_json(self)}


def check_plan(
    plan: Plan, cases: Cases, reading: Reading, attack_rate: float | None = None
) -> Check:
    """`attack_rate` is that of the real traffic, where these cases don't show it."""
    if attack_rate is not None and not 0 <= attack_rate < 1:
        raise InputError(f"The attack rate is {percent(attack_rate)}. Use 0% to under 100%.")
    check, labelled = Check(), None
    if not plan.expected:
        check.warnings.append(notice("plan_check.edited"))
    if cases.labelled is None or cases.labelled.any():
        try:
            labelled = judged(cases, reading)[0]
        except InputError as error:
            # Labels are a bonus here: a gap in a harm must not stop a plan from being applied.
            check.notes.append(notice("plan_check.unusable_labels", reason=error.summary))
    # Labels on only some cases are seldom a fair sample: most often, they are the reviewed ones.
    unlabelled = sum(value.rows for value in reading.labels if value.meaning == "unlabelled")
    if labelled and unlabelled > _FEW_UNLABELLED * sum(value.rows for value in reading.labels):
        check.warnings.append(notice("plan_check.partly_labelled"))
    elif labelled:
        if left_out := len(cases) - len(labelled):
            check.warnings.append(notice("plan_check.left_out", cases=left_out))
        labelled = _in_order(plan, labelled)
        attacks = float(np.average(labelled.unsafe, weights=weights_of(labelled)))
        _test_monitors(check, plan, labelled, attacks)
        _test_labelled(check, plan, labelled, attack_rate, reading)
        return check
    honest = replace(cases, unsafe=np.zeros(len(cases), bool), benign_value=np.ones(len(cases)))
    honest = _in_order(plan, honest)
    _test_monitors(check, plan, honest, attack_rate)
    _test_unlabelled(check, plan, honest, attack_rate)
    return check


def _test_monitors(check: Check, plan: Plan, cases: Cases, attacks: float | None) -> None:
    for change in changes(plan.rule, plan.scores_seen or {}, cases, attacks):
        text = notice("plan_check.changed", change=change)
        check.findings.append(
            Finding("monitor", PlanEstimate(change.now), change.then, False, text, change.monitor)
        )


def _in_order(plan: Plan, cases: Cases) -> Cases:
    return shuffled(as_traffic(cases), dict.fromkeys(cases.scores, 1.0), plan.limit.policy)


def _test_labelled(
    check: Check, plan: Plan, cases: Cases, attack_rate: float | None, reading: Reading
) -> None:
    limit, both_classes = plan.limit, cases.unsafe.any() and not cases.unsafe.all()
    if counted_weights(cases, limit.policy).any() and not cases.unsafe.all():
        rate = (attack_rate or limit.attack_rate) if both_classes and limit.counts_unsafe else None
        traffic = cases if rate is None else with_unsafe_share(cases, rate)
        check.findings.append(_load(plan, traffic, limit.amount, unit=limit.policy.unit, rate=rate))
        if rate is not None:
            check.findings.append(_as_they_are(plan, cases, rate, is_traffic=attack_rate is None))
        _test_drift(check, plan, traffic, compare_load=both_classes or not limit.counts_unsafe)
    else:
        check.warnings.append(notice("plan_check.none_honest"))
    if plan.expected and at_stake(cases).any():
        if plan.columns.harm and not reading.columns.harm:
            check.warnings.append(notice("plan_check.no_harms"))
        else:
            check.findings.append(_still_stops(plan, cases))


def _test_unlabelled(check: Check, plan: Plan, cases: Cases, attack_rate: float | None) -> None:
    """The cases are given as honest. If they break a limit on those, attacks get room in it."""
    limit, allowed = plan.limit, plan.limit.amount
    if not limit.counts_unsafe and not _load(plan, cases, allowed).holds:
        if attack_rate is not None:
            dearest = limit.charged(plan.prices).range_of(plan.rule)[1]
            allowed += attack_rate * max(0.0, dearest - allowed)
        elif plan.expected:
            allowed = plan.expected.limit_if_unlabelled
    check.findings.append(_load(plan, cases, allowed))
    _test_drift(check, plan, cases, compare_load=True)
    if allowed > limit.amount:
        check.warnings.append(notice("plan_check.limit_raised", limit=limit, rate=attack_rate))


def _test_drift(check: Check, plan: Plan, cases: Cases, compare_load: bool) -> None:
    """Smaller changes than a broken monitor's, which the limit doesn't catch either."""
    if not (expected := plan.expected) or not plan.rule.steps:
        return
    if any(finding.monitor for finding in check.findings):
        return
    done, counted = run(plan.rule, cases), counted_weights(cases, plan.limit.policy)
    missing, reviews = (_share(flags, counted, cases) for flags in (done.missing, done.reviewed))
    if _is_clearly_above(missing, expected.missing):
        action = plan.rule.if_missing
        text = notice("plan_check.more_missing", now=missing, then=expected.missing, action=action)
        if action == ALLOW:
            check.findings.append(Finding("missing", missing, expected.missing.value, False, text))
        else:
            check.warnings.append(text)
    if compare_load and _is_clearly_above(expected.reviews, reviews):
        check.warnings.append(
            notice(
                "plan_check.reviews_fell",
                now=reviews,
                then=expected.reviews,
                monitors=plan.monitors,
            )
        )


def _load(plan: Plan, cases: Cases, allowed: float, **described: Any) -> Finding:
    """Whether reviews or spend are within what is allowed. The rest goes into its notice."""
    limit, charged = plan.limit, plan.limit.charged(plan.prices)
    takes, counted = run(plan.rule, cases).spend(charged), counted_weights(cases, limit.policy)
    found = mean_of(takes, counted, cases, charged.range_of(plan.rule), FALSE_ALARM)
    assert found.interval
    facts = {"limit": limit, "found": found, "allowed": allowed, "cases": int((counted > 0).sum())}
    text = notice("plan_check.load", **facts, **described)
    return Finding(limit.on, found, allowed, found.interval[0] <= allowed, text)


def _as_they_are(plan: Plan, cases: Cases, rate: float, *, is_traffic: bool) -> Finding:
    """The load without reweighting. It fails if more attacks than were assumed put it over."""
    load, attacks = (
        _load(plan, cases, plan.limit.amount),
        _share(cases.unsafe, weights_of(cases), cases),
    )
    is_a_wave = is_traffic and _is_clearly_above(attacks, PlanEstimate(rate, [rate] * 2))
    holds = load.holds or not is_a_wave
    text = notice("plan_check.as_they_are", attacks=attacks, holds=holds, **load.text.fields)
    return replace(load, on="attack_rate", holds=holds, text=text)


def _still_stops(plan: Plan, cases: Cases) -> Finding:
    assert plan.expected
    expected, rate = plan.expected.harm_stopped, plan.expected.review_catch_rate
    stopped = run(plan.rule, cases).reviewed * rate
    found = mean_of(stopped, at_stake(cases), cases, (0, rate), FALSE_ALARM)
    assert found.interval
    # Both figures are uncertain. With no interval of its own, the plan's might be anything.
    doubt = expected.value - (expected.interval[0] if expected.interval else 0.0)
    reach = math.hypot(found.interval[1] - found.value, _WIDER * doubt)
    holds, unsafe = expected.value - found.value <= reach, int(cases.unsafe.sum())
    text = notice("plan_check.stops", found=found, expected=expected, unsafe=unsafe, holds=holds)
    return Finding("harm_stopped", found, expected.value, holds, text)


def _share(flags: Flags, weights: Floats, cases: Cases) -> PlanEstimate:
    return mean_of(flags * 1.0, weights, cases, (0, 1), FALSE_ALARM)


def _is_clearly_above(first: PlanEstimate, second: PlanEstimate) -> bool:
    return bool(first.interval and second.interval and first.interval[0] > second.interval[1])
