"""Why there is no plan, and what would make one possible."""

import math

from ..core.trust import FEWEST_UNITS
from ..core.uncertainty import more_cases
from ..errors import InputError
from ..words import amount, counted, percent
from .fitting import must_split
from .limits import REVIEWS, Limit
from .planner import Planner, choosing_one_in
from .problem import Problem
from .promise import Ladder
from .risk import USEFUL
from .rules import ALLOW, REVIEW, Rule, Score, Step, Term
from .sample import Sample
from .wording import limit_in_words

# Up to one group in three goes to choosing the plan.
_FEWEST_GROUPS = math.ceil(FEWEST_UNITS * 3 / 2)
# Standard errors above chance at which more labels are worth suggesting.
_PROMISING = 2.0
_NO_RULE = "No rule fits this limit"


def check_enough_groups(sample: Sample, limit: Limit, problem: Problem) -> None:
    """Refuse a table whose groups are too few to show how they vary."""
    cases = int((sample.counted > 0).sum())
    groups = int((sample.by_group(sample.counted) > 0).sum())
    if groups >= _FEWEST_GROUPS:
        return
    if groups < cases:
        raise InputError(
            f"{_too_few(limit)}: the {counted(cases, _case(limit))} lie in only "
            f"{counted(groups, 'group')}, and a promise takes at least {_FEWEST_GROUPS}. "
            "If cases in a group are no more alike than any others, use no group column."
        )
    share = limit.amount / limit.charged(problem.prices).review
    needed = math.log1p(-limit.confidence) / math.log1p(-share) if 0 < share < 1 else 0
    if must_split(sample, len(problem.signs) + problem.harm_is_known):
        needed /= 1 - 1 / choosing_one_in(sample)
    raise InputError(f"{_too_few(limit)}. {_takes(max(needed, _FEWEST_GROUPS), cases, limit)}")


def why_no_plan(planner: Planner, limit: Limit) -> str:
    """For a limit at which no rule was found. Raises InputError if more cases are the remedy."""
    fit, problem = planner.fit, planner.problem
    charged = limit.charged(problem.prices)
    if not limit.amount:
        return "A limit of 0 leaves nothing to plan."
    name = min(fit.useful or problem.signs, key=lambda n: (charged.of([n]), -fit.evidence[n]))
    price = charged.of([name])
    ladder = fit.ladder(Rule((Step(Score((Term(name, problem.signs[name]),))),), ALLOW), limit.on)
    scores = ladder.scores
    if price < limit.amount < price + charged.review and len(scores):
        rung, tied = ladder.highest_rung(limit), int((scores == scores[0]).sum())
        if rung < 0:
            cases = int((planner.sample.counted > 0).sum())
            raise InputError(
                f"{_too_few(limit)}. {_takes(cases * ladder.shortfall(limit), cases, limit)} "
                f"They can promise {_least(ladder, limit, 0)} or more, or a smaller limit with "
                "less confidence."
            )
        if fit.useful and rung < tied < len(scores):
            return (
                f"{_NO_RULE}: so many cases tie at the riskiest score of {name} that reviewing "
                f"them takes a limit of {_least(ladder, limit, tied)}."
            )
    if not fit.useful:
        return f"Nothing beats random review: {_no_evidence(planner)}"
    if price >= limit.amount:
        return f"{_NO_RULE}: the cheapest useful monitor, {name}, costs {amount(price)} a call."
    causes = [
        (
            "reviews cost more than they stop",
            problem.safe_review_cost or problem.unsafe_review_cost,
        ),
        ("too many cases lack a score", problem.if_missing == REVIEW),
        ("calls leave too little for reviews", price),
        ("the highest scores hold too little harm", True),
    ]
    reasons = ", or ".join(text for text, applies in causes if applies)
    return f"Nothing beats random review at this limit: {reasons}."


def _no_evidence(planner: Planner) -> str:
    text = "on these cases, no monitor is clearly better than chance."
    name, evidence = max(planner.fit.evidence.items(), key=lambda pair: pair[1])
    if evidence < _PROMISING:
        return text
    more = more_cases(len(planner.sample), evidence, (evidence - USEFUL, evidence + USEFUL))
    return (
        f"{text} {name} comes close, and about {amount(more or 0)} more labelled cases would tell."
    )


def _least(ladder: Ladder, limit: Limit, rung: int) -> str:
    """Rounded up, so that it can be typed as it is shown."""
    least = float(f"{ladder.least_limit(limit.confidence, rung) * 1.005:.3g}")
    return percent(min(least, 1), 6) if limit.on == REVIEWS else amount(least)


def _too_few(limit: Limit) -> str:
    confidence = percent(limit.confidence)
    return (
        f"There are too few cases to promise {limit_in_words(limit)} with {confidence} confidence"
    )


def _takes(needed: float, cases: int, limit: Limit) -> str:
    at_least = max(math.ceil(needed - 1e-6), cases + 1)
    return f"That takes at least {counted(at_least, _case(limit))}, and there are {cases:,}."


def _case(limit: Limit) -> str:
    return "honest case" if limit.of == "honest" else "case"
