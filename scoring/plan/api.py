"""Making a plan as one call."""

from collections.abc import Mapping

from ..compare.settings import DEFAULT_POPULATION, Settings, parse_attack_rate, parse_catch_rate
from ..core.steps import finish
from ..inputs import Columns, LoadedCases, read_cases
from .notebook import PlanResult
from .report import PlanReport
from .request import Amount, Request, parse_confidence, parse_limit, parse_prices, parse_today


def make_plan(
    files: object,
    budget: str | int | None = None,
    *,
    spend: float | None = None,
    prices: Mapping[str, float] | None = None,
    review_price: float | None = None,
    confidence: Amount = "90%",
    columns: Columns | None = None,
    budget_of: str = "all",
    attack_rate: str | None = None,
    population: int = DEFAULT_POPULATION,
    safe_review_cost: float = 0.0,
    unsafe_review_cost: float = 0.0,
    review_catch_rate: Amount = 1.0,
    if_missing: str | None = None,
    by_harm: bool | None = None,
    today: Mapping[str, float] | None = None,
) -> PlanResult:
    """Find which monitors to call and when to review, within a limit on reviews or on spend.

    Args:
        files: Labelled scores, as `compare_monitors` takes them: files, a DataFrame or a dict.
        budget: The limit on reviews, as a share ("2%") or a count. Give this or `spend`.
        spend: The limit on the mean price of a case, for calls and reviews together.
        prices: The price of one call of each monitor. A monitor without one is free.
        review_price: The price of one review. `spend` needs it.
        confidence: How sure it must be that new traffic stays within the limit. "50%" aims at
            the limit itself.
        columns: Which column is which. Those left open are guessed.
        budget_of: Whether the limit is of "all" cases or of "honest" ones.
        attack_rate: The share of new traffic that is unsafe ("1%"), if not as in the table.
        population: With an attack rate, the number of cases that a count is out of.
        safe_review_cost: The cost of reviewing a safe case, in units of harm.
        unsafe_review_cost: The same for an unsafe case.
        review_catch_rate: How often a review stops an unsafe case.
        if_missing: "review" or "allow", for a case without a score. By default it is reviewed,
            unless such cases would take over half of the reviews.
        by_harm: Whether the harm at stake is known before a case is decided. By default it is if
            safe cases have harms of their own.
        today: The monitor in use now and its threshold, to see what the plan would gain.

    Returns:
        What `plan --json` prints, as a dict with `to_frame()`, `plot()` and `save(path)`.
        `load_plan` takes it, or the saved file.

    Raises:
        InputError: The input is wrong or ambiguous, or too few cases can support the promise.

    Example:
        >>> table = {"label": [0] * 400 + [1] * 40, "Judge": [*range(400), *range(380, 420)]}
        >>> result = make_plan(table, "2%", budget_of="honest")
        >>> result["plan"]["in_words"][0]
        'Call Judge. Review when Judge is above 395. Allow the rest.'
    """
    reviews, most = parse_limit(budget, spend)
    costs = safe_review_cost, unsafe_review_cost
    rate, catch_rate = parse_attack_rate(attack_rate), parse_catch_rate(review_catch_rate)
    request = Request(
        Settings(reviews, budget_of, rate, *costs, population, catch_rate),
        most,
        parse_prices({} if prices is None else prices, review_price),
        parse_confidence(confidence),
        if_missing,
        by_harm,
        parse_today({} if today is None else today),
    )
    return PlanResult(plan_report(read_cases(files, columns), request).to_json())


def plan_report(cases: LoadedCases, request: Request) -> PlanReport:
    from .planning import Planning

    planning = Planning(cases)
    return finish(planning.with_curve(finish(planning.report(request))))
