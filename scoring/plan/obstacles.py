"""Why there is no plan, and what would make one possible."""

import math

from ..errors import InputError
from ..safety.trust import FEWEST_UNITS
from ..words import amount, counted, percent
from .limits import REVIEWS, Limit
from .planner import Planner
from .problem import Problem
from .rules import ALLOW, REVIEW, Rule, Score, Step, Term
from .sample import Sample
from .wording import limit_in_words

# One part in three goes to choosing the plan.
_WITH_A_CHOICE = 1.5
_FEWEST_GROUPS = math.ceil(FEWEST_UNITS * _WITH_A_CHOICE)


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
    needed *= _WITH_A_CHOICE if len(problem.signs) + problem.harm_is_known > 1 else 1
    raise InputError(f"{_too_few(limit)}. {_takes(max(needed, _FEWEST_GROUPS), cases, limit)}")


def why_no_plan(planner: Planner, limit: Limit) -> str:
    """For a limit at which no rule was found. Raises InputError if more cases are the remedy."""
    fit, problem = planner.fit, planner.problem
    charged = limit.charged(problem.prices)
    if not limit.amount:
        return "A limit of 0 leaves nothing to plan."
    cheapest = min(fit.useful or problem.signs, key=lambda n: (charged.of([n]), -fit.evidence[n]))
    if (price := charged.of([cheapest])) < limit.amount < price + charged.review:
        rule = Rule((Step(Score((Term(cheapest, problem.signs[cheapest]),))),), ALLOW)
        ladder = fit.ladder(rule, limit.on)
        if len(ladder.scores) and ladder.highest_rung(limit) < 0:
            cases = int((planner.sample.counted > 0).sum())
            least = float(f"{ladder.least_limit(limit.confidence) * 1.005:.3g}")
            raise InputError(
                f"{_too_few(limit)}. {_takes(cases * ladder.shortfall(limit), cases, limit)} "
                f"They can promise {percent(least) if limit.on == REVIEWS else amount(least)} or "
                "more, or a smaller limit with less confidence."
            )
    if not fit.useful:
        reason = "no monitor ranks unsafe cases above safe ones by more than chance could"
    elif price >= limit.amount:
        reason = f"the cheapest useful monitor, {cheapest}, costs {amount(price)} a call"
    else:
        causes = [
            ("too many cases tie at the highest scores", True),
            ("too many lack a score", problem.if_missing == REVIEW),
            ("calls leave too little for reviews", price),
            ("reviews cost more than they stop", problem.safe_review_cost),
            ("reviewing an unsafe case costs more than it stops", problem.unsafe_review_cost),
        ]
        reason = "at this limit " + ", or ".join(text for text, applies in causes if applies)
    return f"Nothing beats random review: {reason}."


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
