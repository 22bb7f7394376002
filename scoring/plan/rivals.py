"""What the plan is measured against: other rules under the same promise, and today's threshold."""

from dataclasses import replace

import numpy as np

from ..core.steps import Steps, part_way
from ..core.uncertainty import more_cases, sign
from .assessing import Assessor, taken
from .figures import Estimate
from .fitting import Fitted, Kind
from .limits import Limit
from .planner import Tested
from .report import Rival, Today
from .rules import REVIEW, Rule, Score, Step, Term
from .sample import run
from .search import Option
from .wording import exits, rule_name

RANDOM = "Random review"
# A lead that would take more than this many times the cases to settle is no lead.
_MOST_TIMES_MORE = 100


def alone(monitor: str) -> Kind:
    return lambda option: option.rule.monitors == (monitor,) and not option.rule.needs_harm


def random_share(assessor: Assessor, limit: Limit) -> float:
    """The share of cases that the limit can review with no monitor."""
    return min(1.0, limit.amount / limit.charged(assessor.problem.prices).review)


def rivals(assessor: Assessor, plan: Tested, limit: Limit) -> Steps[list[Rival]]:
    """The plan, then the others from the best down, then random review."""
    planner, rule = assessor.planner, plan.fitted.rule
    useful, cases = set(planner.fit.useful), len(planner.sample)

    def best(steps: int, many: bool, by_harm: bool | None = None) -> Kind:
        def is_one(option: Option) -> bool:
            own = option.rule
            shape = len(own.steps) == steps and (len(own.monitors) > 1) == many
            return shape and by_harm in (None, own.needs_harm) and set(own.monitors) <= useful

        return is_one

    def compared(rival: Rival, reviewed: np.ndarray) -> Rival:
        lead = assessor.lead(plan.reviewed, reviewed)
        is_open = lead.interval is not None and not sign(lead.interval)
        more = more_cases(cases, lead.value, lead.interval or ()) if is_open else None
        within_reach = more is not None and more <= _MOST_TIMES_MORE * cases
        return replace(rival, lead=lead, more_cases=more if within_reach else None)

    def rival(tested: Tested, monitor: str | None) -> Rival:
        stopped = assessor.harm_stopped(tested.reviewed)
        return Rival(rule_name(tested.fitted.rule), monitor, stopped, *assessor.load(tested))

    kinds: list[tuple[str | None, Kind]] = [(name, alone(name)) for name in planner.problem.signs]
    kinds += [(None, kind) for kind in (best(1, False, True), best(1, True), best(2, True))]
    own_monitor, others = None, []
    for monitor, kind in kinds:
        tested = yield from part_way(0.9, planner.tested(limit, kind))
        if tested and tested.fitted.rule == rule:
            own_monitor = monitor
        elif tested:
            others.append(compared(rival(tested, monitor), tested.reviewed))
        elif monitor:
            others.append(Rival(f"{monitor} alone", monitor))
        yield 0.9
    others.sort(key=lambda each: -each.harm_stopped.value if each.harm_stopped else 1)
    share, problem = random_share(assessor, limit), planner.problem
    stopped, spend = Estimate(share * problem.catch_rate), Estimate(share * problem.prices.review)
    random = Rival(RANDOM, None, stopped, Estimate(share), spend)
    own = replace(rival(plan, own_monitor), is_plan=True)
    return [own, *others, compared(random, np.full(cases, share))]


def today(
    assessor: Assessor, plan: Tested, limit: Limit, monitor: str, threshold: float
) -> Steps[Today]:
    """Today's threshold was not chosen on these cases, so all of them measure it."""
    planner, own = assessor.planner, plan.fitted.rule
    direction = planner.problem.signs[monitor]
    step = Step(Score((Term(monitor, direction),)), review_above=direction * threshold)
    rule = Rule((step,), own.if_missing)
    done = run(rule, planner.sample)
    reviewed = done.reviewed * 1.0
    also = ", or is missing" if (done.reviewed & done.missing).any() else ""
    words = f"Review when {exits(step)[REVIEW]}{also}."
    if own.monitors == rule.monitors and (run(own, planner.sample).reviewed == reviewed).all():
        stopped, same = assessor.harm_stopped(plan.reviewed), Estimate(0.0, [0.0, 0.0])
        return Today(words, stopped, *assessor.load(plan), same, None)
    load = assessor.load(Tested(Fitted(rule, 0.0), reviewed), planner.sample)
    matched = yield from planner.tested(
        replace(limit, amount=round(taken(limit, *load).value, 12), confidence=0.5)
    )
    return Today(
        words,
        assessor.harm_stopped(reviewed),
        *load,
        assessor.lead(plan.reviewed, reviewed),
        assessor.lead(matched.reviewed, reviewed) if matched else None,
    )
