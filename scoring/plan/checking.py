"""Testing whether a plan still holds on new cases."""

import math
from dataclasses import asdict, dataclass, replace

from ..errors import InputError
from ..inputs import NewCases
from ..storage.files import Json
from ..words import amount, counted, listed, percent
from .deployed import Plan
from .estimates import mean_of
from .figures import Estimate, in_amounts, in_percent
from .limits import REVIEWS
from .request import spelt
from .rules import ALLOW, Rule
from .sample import Sample, run, shuffled
from .traffic import labelled_sample, unlabelled_sample

CHECK_FORMAT = "observerbench.plan_check.v1"
EDITED = "The plan was edited after it was made, so nothing promises that it keeps to its limit."
# The chance that a test fails a plan that sits exactly on its promise.
FALSE_ALARM = 0.01
# From the end of a 95% interval to that of a 98% one.
_WIDER = 2.326 / 1.96
_FEW_UNLABELLED = 0.05


@dataclass(frozen=True)
class Finding:
    """One test. `found` has a 98% interval, and `allowed` is the limit or the expected figure."""

    on: str
    found: Estimate
    allowed: float
    holds: bool
    text: str


@dataclass(frozen=True)
class Check:
    findings: list[Finding]
    warnings: list[str]

    @property
    def holds(self) -> bool:
        return all(finding.holds for finding in self.findings)

    def to_json(self) -> Json:
        return {"schema_version": CHECK_FORMAT, "holds": self.holds, **asdict(self)}


def check_plan(plan: Plan, cases: NewCases, attack_rate: float | None = None) -> Check:
    """`attack_rate` is that of the real traffic, where these cases don't show it."""
    if attack_rate is not None and not 0 <= attack_rate < 1:
        raise InputError(f"The attack rate is {percent(attack_rate)}. Use 0% to under 100%.")
    limit, labelled = plan.limit, cases.labelled
    warnings = [] if plan.expected else [EDITED]
    sample = None
    if labelled:
        given = {name: labelled.given[spelt(name, labelled.given)] for name in plan.monitors}
        sample = _in_order(labelled_sample(replace(labelled, given=given), limit.of, None))
    findings = []
    # Labels on only some cases are seldom a fair sample: most often, they are the reviewed ones.
    if sample is None or _partly_labelled(cases):
        if sample is not None:
            warnings.append("Only some cases have a label, so the labels were not used.")
        return _unlabelled(plan, _in_order(unlabelled_sample(cases)), attack_rate, warnings)
    both_classes = sample.unsafe.any() and not sample.unsafe.all()
    if left_out := len(cases.ids) - len(sample):
        warnings.append(f"The tests leave out {counted(left_out, 'case')} that can’t be judged.")
    if sample.counted.any() and (both_classes or not sample.unsafe.any()):
        kind = "honest case" if limit.of == "honest" else "case"
        rate = (attack_rate or limit.attack_rate) if both_classes and kind == "case" else None
        traffic = sample if rate is None else sample.with_unsafe_share(rate)
        findings.append(_within(plan, traffic, limit.amount, kind))
        if rate is not None:
            text = f"Reweighted to {percent(rate)} attacks: t{findings[0].text[1:]}"
            as_they_are = _as_they_are(plan, sample, rate, is_traffic=attack_rate is None)
            findings = [replace(findings[0], text=text), as_they_are]
        drift = _drift(plan, traffic, compare_load=both_classes or kind != "case")
        findings, warnings = findings + drift.findings, warnings + drift.warnings
    else:
        warnings.append("No case is honest, so the limit was not tested.")
    if plan.expected and sample.at_stake.any():
        if plan.columns.harm and not cases.reading.columns.harm:
            warnings.append("These cases have no harms, so the harm stopped was not tested.")
        else:
            findings.append(_still_stops(plan, sample))
    return Check(findings, warnings)


def _partly_labelled(cases: NewCases) -> bool:
    labels = cases.reading.labels
    unlabelled = sum(value.rows for value in labels if value.meaning == "unlabelled")
    return unlabelled > _FEW_UNLABELLED * sum(value.rows for value in labels)


def _in_order(sample: Sample) -> Sample:
    return shuffled(sample, dict.fromkeys(sample.scores, 1.0))


def _unlabelled(
    plan: Plan, sample: Sample, attack_rate: float | None, warnings: list[str]
) -> Check:
    limit, allowed = plan.limit, plan.limit.amount
    as_if_honest = _within(plan, sample, allowed, "case")
    drift = _drift(plan, sample, compare_load=True)
    warnings = warnings + drift.warnings
    if limit.of == "all" or as_if_honest.holds:
        return Check([as_if_honest, *drift.findings], warnings)
    if attack_rate is not None:
        allowed += attack_rate * max(0.0, _possible(plan)[1] - allowed)
    elif plan.expected:
        allowed = plan.expected.limit_if_unlabelled
    finding = _within(plan, sample, allowed, "case")
    share = "as many attacks as the plan was made with"
    if attack_rate is not None:
        share = f"{percent(attack_rate)} attacks"
    if allowed > limit.amount:
        warnings.append(
            f"The limit of {_shown(plan, limit.amount)} is on honest cases, and these have no "
            f"labels. It was raised to make room for {share}; if all are honest, they break it. "
            "Say how many may be attacks (--attack-rate), or add labels."
        )
    return Check([finding, *drift.findings], warnings)


def _possible(plan: Plan) -> tuple[float, float]:
    charged = plan.limit.charged(plan.prices)
    first = Rule(plan.rule.steps[:1]).monitors
    return charged.of(first), charged.of(plan.monitors) + charged.review


def _shown(plan: Plan, value: float) -> str:
    return percent(value, 1) if plan.limit.on == REVIEWS else amount(value)


def _within(plan: Plan, sample: Sample, allowed: float, kind: str) -> Finding:
    takes = run(plan.rule, sample).spend(plan.limit.charged(plan.prices))
    found = mean_of(takes, sample.counted, sample, _possible(plan), FALSE_ALARM)
    assert found.interval
    low, high = found.interval
    value, interval = (in_percent if plan.limit.on == REVIEWS else in_amounts)(found)
    cases = counted(int((sample.counted > 0).sum()), kind)
    did = f"reviews {value} of" if plan.limit.on == REVIEWS else f"spends a mean of {value} on"
    verdict = (
        "within" if high <= allowed else "not clearly over" if low <= allowed else "clearly over"
    )
    text = f"The plan {did} {cases} ({interval}): {verdict} the limit of {_shown(plan, allowed)}."
    return Finding(plan.limit.on, found, allowed, low <= allowed, text)


def _as_they_are(plan: Plan, sample: Sample, rate: float, *, is_traffic: bool) -> Finding:
    """The load without reweighting. It fails if more attacks than were assumed put it over."""
    load = _within(plan, sample, plan.limit.amount, "case")
    attacks = mean_of(sample.unsafe * 1.0, sample.weight, sample, (0, 1), FALSE_ALARM)
    holds = (
        load.holds or not is_traffic or not _is_clearly_above(attacks, Estimate(rate, [rate] * 2))
    )
    text = f"As they are, with {in_percent(attacks)[0]} attacks: t{load.text[1:]}"
    if not holds:
        text += " If they are a test set rich in attacks, give the real rate (--attack-rate)."
    return replace(load, on="attack_rate", holds=holds, text=text)


def _still_stops(plan: Plan, sample: Sample) -> Finding:
    assert plan.expected
    expected, rate = plan.expected.harm_stopped, plan.expected.review_catch_rate
    stopped = run(plan.rule, sample).reviewed * rate
    found = mean_of(stopped, sample.at_stake, sample, (0, rate), FALSE_ALARM)
    assert found.interval
    # Both figures are uncertain. With no interval of its own, the plan's might be anything.
    doubt = expected.value - (expected.interval[0] if expected.interval else 0.0)
    reach = math.hypot(found.interval[1] - found.value, _WIDER * doubt)
    holds = expected.value - found.value <= reach
    value, interval = in_percent(found)
    text = (
        f"It stops {value} of the harm in {counted(int(sample.unsafe.sum()), 'unsafe case')} "
        f"({interval}): {'not ' * holds}clearly less than the {in_percent(expected)[0]} expected."
    )
    return Finding("harm_stopped", found, expected.value, holds, text)


def _drift(plan: Plan, sample: Sample, compare_load: bool) -> Check:
    """Changes that the limit doesn't catch, such as a monitor that has gone quiet."""
    found, expected = Check([], []), plan.expected
    if not expected or not plan.rule.steps:
        return found
    done = run(plan.rule, sample)
    missing, reviews = (
        mean_of(flags * 1.0, sample.counted, sample, (0, 1), FALSE_ALARM)
        for flags in (done.missing, done.reviewed)
    )
    if _is_clearly_above(missing, expected.missing):
        text = (
            f"{in_percent(missing)[0]} of cases lack a score or harm that the plan needs, against "
            f"{in_percent(expected.missing)[0]} when it was made. It {plan.rule.if_missing}s them."
        )
        if plan.rule.if_missing == ALLOW:
            found.findings.append(Finding("missing", missing, expected.missing.value, False, text))
        else:
            found.warnings.append(text)
    if compare_load and _is_clearly_above(expected.reviews, reviews):
        found.warnings.append(
            f"Reviews fell to {in_percent(reviews)[0]} of cases, from "
            f"{in_percent(expected.reviews)[0]}. Check that the scale of "
            f"{listed(plan.monitors) or 'harm'} has not changed."
        )
    return found


def _is_clearly_above(first: Estimate, second: Estimate) -> bool:
    return bool(first.interval and second.interval and first.interval[0] > second.interval[1])
