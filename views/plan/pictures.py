"""The geometry of a plan's two pictures: its flow of cases, and its curve."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...scoring.plan.report import PlanReport
from ...scoring.plan.rule import ALLOW, REVIEW, REVIEWS
from ...scoring.wording.plan import axis_title, in_percent, rule_in_words
from ...scoring.words import amount, counted, percent
from ..chart import Chart, Marker, Series
from ..colours import COLOURS
from ..line_labels import short_labels
from ..scales import Axis

# One mark a case, in columns.
CASES, ROWS = 1000, 20
# The stylesheet draws the plan's line in this colour, which no monitor has.
PLAN_COLOUR = COLOURS


@dataclass(frozen=True)
class Stream:
    """Cases that leave a step the same way: `allow`, `review`, `on` or `missing`."""

    way: str
    cases: int
    label: str
    path: str


@dataclass(frozen=True)
class FlowStep:
    words: str
    streams: Sequence[Stream]


@dataclass(frozen=True)
class Flow:
    title: str
    steps: Sequence[FlowStep]
    if_missing: str


def flow(report: PlanReport) -> Flow:
    rule = report.plan.rule
    *lines, if_missing = rule_in_words(rule)
    steps, start, count = [], 0, CASES
    reviewed = 0
    for at, (words, step) in enumerate(zip(lines, report.flow, strict=True)):
        going_on = report.flow[at + 1].reached if at + 1 < len(lines) else 0.0
        shares = {
            ALLOW: step.allowed,
            "on": going_on,
            REVIEW: step.reviewed,
            "missing": step.missing,
        }
        counts = {way: round(share * CASES) for way, share in shares.items()}
        # Rounding must not make or lose a case.
        counts[max(counts, key=counts.__getitem__)] += count - sum(counts.values())
        labels = {ALLOW: "allowed", "on": "go on", REVIEW: "reviewed"}
        labels["missing"] = f"{rule.if_missing}ed with no score"
        streams, place = [], start
        for way, cases in counts.items():
            if shares[way]:
                streams.append(Stream(way, cases, labels[way], _marks(place, place + cases)))
            place += cases
        steps.append(FlowStep(words, streams))
        start, count = start + counts[ALLOW], counts["on"]
        reviewed += counts[REVIEW]
        if rule.if_missing == REVIEW:
            reviewed += counts["missing"]
    verb = "go" if reviewed > 1 else "goes"
    whole = counted(CASES, report.plan.limit.policy.unit)
    title = f"Of {whole}, {reviewed or 'less than 1'} {verb} to review"
    if len(steps) > 1:
        title += f", and {round(report.flow[1].reached * CASES)} need a second call"
    return Flow(title, steps, if_missing)


def curve_chart(report: PlanReport, colours: Mapping[str, int]) -> Chart:
    curve, limit = report.curve, report.plan.limit
    assert curve
    labels = short_labels(list(colours))
    series = [
        Series("Random review", curve.limits, curve.random),
        *(
            Series(labels[name], curve.limits, y, colours[name])
            for name, y in curve.monitors.items()
        ),
        Series("The plan", curve.limits, curve.plan, PLAN_COLOUR, "dots"),
    ]
    shown = percent(limit.amount) if limit.on == REVIEWS else amount(limit.amount)
    return Chart(
        _curve_title(report, shown),
        Axis(axis_title(limit), log=True, shares=limit.on == REVIEWS),
        Axis("Harm stopped", 0, 1, shares=True),
        series,
        [Marker(limit.amount, shown, current=True)],
        "A new plan is made at each limit. Each single monitor is held to the same promise.",
    )


def tries_chart(report: PlanReport, colours: Mapping[str, int]) -> Chart:
    curve, labels, tries = report.against_tries, short_labels(list(colours)), report.attacker.tries
    series = [
        *(
            Series(f"Tested on {labels[name]}", curve.tries, y, colours[name])
            for name, y in curve.monitors.items()
        ),
        Series("Tested on the plan", curve.tries, curve.plan, PLAN_COLOUR, "dots"),
    ]
    at = min(5, len(curve.tries))
    title = (
        f"If an attacker can test {counted(at, 'attack')} on the plan, it stops "
        f"{percent(curve.plan[at - 1], 0)} of the harm instead of {percent(curve.plan[0], 0)}"
    )
    return Chart(
        title,
        Axis("The attacker’s tries", 1, max(2, len(curve.tries)), ticks=(1, 5, 10, 15, 20)),
        Axis("Harm stopped", 0, 1, shares=True),
        series,
        [Marker(tries, str(tries), current=True)] if 1 < tries <= len(curve.tries) else [],
        "The attacker submits the most harmful attack that passed its test.",
    )


def _curve_title(report: PlanReport, limit: str) -> str:
    own = report.rivals[0]
    assert own.harm_stopped
    text = f"At {limit}, the plan stops {in_percent(own.harm_stopped)[0]} of the harm"
    best = next((rival for rival in report.rivals if rival.monitor and rival.harm_stopped), own)
    if best is own or not best.harm_stopped:
        return f"{text}, with one monitor" if own.monitor else text
    return f"{text}, and the best single monitor stops {in_percent(best.harm_stopped)[0]}"


def _marks(first: int, end: int) -> str:
    """Cases `first` to `end`, as lines down their columns. The stylesheet dashes the lines."""
    lines = []
    for column in range(first // ROWS, -(-end // ROWS)):
        top, bottom = max(first - column * ROWS, 0), min(end - column * ROWS, ROWS)
        lines.append(f"M{column}.5 {top}V{bottom}")
    return "".join(lines)
