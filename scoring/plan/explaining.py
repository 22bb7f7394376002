"""A plan's answer, assumptions and warnings, in sentences."""

import math
from collections.abc import Sequence

from ..core.uncertainty import sign
from ..inputs import LoadedCases
from ..words import amount, listed, percent
from .assessing import Assessor
from .deployed import Plan
from .figures import Estimate, in_percent, in_points
from .limits import SPEND
from .report import Rival
from .request import Request
from .risk import USEFUL
from .rules import ALLOW, Rule
from .wording import exact, limit_in_words

# A rival that stops this much more of the harm is named in the answer, however unsure the lead.
_NOTABLE = 0.02


def answer(plan: Plan, rivals: Sequence[Rival], no_plan: str | None) -> str:
    own, *others, random = rivals
    assert own.harm_stopped and random.harm_stopped and random.reviews
    if no_plan and not plan.limit.amount:
        return no_plan
    if no_plan:
        return (
            f"{no_plan} So this plan calls no monitor and flags no case. Reviewing "
            f"{percent(random.reviews.value)} of cases at random would stop "
            f"{percent(random.harm_stopped.value)} of the harm."
        )
    text = f"With {limit_in_words(plan.limit)}, the plan stops {_of_harm(own.harm_stopped)}."
    if plan.rule.steps and not plan.monitors:
        text = f"No monitor clearly helps, so the plan goes by the harm at stake alone. {text}"
    others = [rival for rival in others if rival.lead]
    # A plan of one monitor is set beside the best of the rest; any other, beside the best monitor.
    rival = next((each for each in others if own.monitor or each.monitor), None)
    text = f"{text} {_against(rival or random)}"
    if others and others[0] is not rival and others[0].lead and others[0].lead.value < -_NOTABLE:
        text += f" {_against(others[0])}"
    return text


def assumptions(plan: Plan, cases: LoadedCases) -> list[str]:
    limit, panel = plan.limit, cases.panel
    mix = "the same share of unsafe cases"
    if limit.attack_rate is not None:
        mix = f"{percent(limit.attack_rate)} of them unsafe"
    same = "New honest cases are like these." if limit.of == "honest" else ""
    rate = plan.expected.review_catch_rate if plan.expected else 1
    found = [
        (same or f"New cases are like these, with {mix}.")
        + " The monitors don’t change, and attackers don’t adapt to the plan.",
        "The limit is on the long-run average, so any one batch may go over it.",
        f"{'Groups' if panel.groups else 'Cases'} are independent of one another"
        + (", and the weights are right." if panel.weights else "."),
        "The labels are right, and a review stops "
        + ("every unsafe case." if rate == 1 else f"{percent(rate)} of unsafe cases."),
    ]
    if plan.rule.needs_harm:
        found.append("The harm at stake in a case is known before it is decided.")
    return found


def cautions(plan: Plan, assessor: Assessor, request: Request, cases: LoadedCases) -> list[str]:
    fit, problem, found = assessor.planner.fit, assessor.problem, []
    if withheld := assessor.evidence.withheld:
        found.append(withheld.replace("intervals or ranks", "intervals for the harm stopped"))
    if reversed_ := [name for name, evidence in fit.evidence.items() if evidence <= -USEFUL]:
        found.append(
            f"Safe cases score higher than unsafe ones on {listed(reversed_, most=5)}. Check "
            "which label means unsafe, and which way the scores run."
        )
    useless = [name for name in problem.signs if name not in (*fit.useful, *reversed_)]
    if useless and fit.useful:
        found.append(f"Left out, as not clearly better than chance: {listed(useless, most=8)}.")
    unpriced = [name for name in fit.useful if name not in problem.prices.monitors]
    if unpriced and (plan.limit.on == SPEND or problem.prices.monitors):
        found.append(f"Counted as free, for want of a price: {listed(unpriced, most=8)}.")
    sample, floor = assessor.planner.sample, _harm_floor(plan.rule)
    if spared := float(sample.weight @ (sample.unsafe & (sample.harm <= floor))):
        found.append(
            f"No score can send a case to review unless its harm is above {exact(floor)}. That "
            f"leaves out {percent(spared / float(sample.weight @ sample.unsafe), 0)} of the unsafe "
            "cases. If they must have a chance of review, plan without weighing by harm."
        )
    missing = plan.expected.missing.value if plan.expected else 0
    if missing and plan.rule.if_missing == ALLOW and not request.if_missing:
        found.append(
            f"{percent(missing, 1)} of cases lack a score. Reviewing them would take over half of "
            "the reviews, so the plan allows them. An attacker who can make a call fail gets by."
        )
    if not (budget := request.settings.budget).is_share and request.spend is None:
        share = percent(plan.limit.amount)
        found.append(f"A plan needs a share, so {amount(budget.amount)} reviews became {share}.")
    return found


def _harm_floor(rule: Rule) -> float:
    """A risk is under 1, so harm times risk can pass a threshold only if the harm does."""
    floor, gate = math.inf, -math.inf
    for step in rule.steps:
        if not step.score.by_harm:
            return -math.inf
        floor, gate = min(floor, max(gate, step.review_above)), max(gate, step.allow_below)
    return floor if rule.monitors else -math.inf


def _of_harm(stopped: Estimate) -> str:
    value, interval = in_percent(stopped)
    return f"{value} of the harm" + (f" ({interval})" if interval else "")


def _against(rival: Rival) -> str:
    assert rival.lead and rival.harm_stopped
    name = rival.name.replace(", then ", " then ") + "," * rival.name.endswith("by harm")
    text = f"{name} stops {in_percent(rival.harm_stopped)[0]}"
    if rival.lead.interval is None:
        return f"{text}."
    lead, interval = in_points(rival.lead)
    if direction := sign(rival.lead.interval):
        more = "ahead" if direction > 0 else "behind"
        return f"{text}: the plan is clearly {more} ({lead} points; {interval})."
    text = f"{text}, and these cases can’t tell the two apart ({lead} points; {interval})."
    if rival.more_cases is None:
        return f"{text} They are too close for more labels to be worth it."
    return f"{text} About {amount(rival.more_cases)} more labelled cases would."
