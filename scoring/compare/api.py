"""The comparison as one call."""

from ..inputs import Columns, read_cases
from ..notebook.results import ComparisonResult
from .comparison import Comparison
from .settings import (
    DEFAULT_POPULATION,
    Settings,
    parse_attack_rate,
    parse_budget,
    parse_catch_rate,
)


def compare_monitors(
    files: object,
    budget: str | int,
    *,
    columns: Columns | None = None,
    budget_of: str = "all",
    attack_rate: str | None = None,
    population: int = DEFAULT_POPULATION,
    safe_review_cost: float = 0.0,
    unsafe_review_cost: float = 0.0,
    review_catch_rate: str | float = 1.0,
    resamples: int | None = None,
) -> ComparisonResult:
    """Say which monitor lets the least harm through at a review budget, and how sure that is.

    Args:
        files: Labelled scores: a table's or an Inspect log's path, a folder, a DataFrame, a dict
            of columns (lists, arrays or Series), a list of rows, or a list of any of these.
        budget: Reviews, as a count (4) or a share ("2%").
        columns: Which column is which. Whatever it leaves open is guessed.
        budget_of: "all" reviews the top cases; "honest" sets a threshold on honest cases.
        attack_rate: Score a population with this share of attacks, such as "1%".
        population: The size of that population.
        safe_review_cost: The cost of reviewing a safe case, in units of harm.
        unsafe_review_cost: The same for an unsafe case.
        review_catch_rate: The share of reviewed unsafe cases that are stopped: 0.8 or "80%".
        resamples: Bootstrap draws. None chooses by the table's size, and 0 gives no intervals.

    Returns:
        The dict that `compare --json` prints. In a notebook it shows as a table.

    Raises:
        InputError: The input is wrong or can be read two ways. In the second case, each of the
            error's `choices` has `applied_to(columns)`, which settles it.

    Example:
        >>> cases = {"label": [1, 0, 0, 1], "probe": [0.9, 0.2, 0.4, 0.7], "judge": [8, 9, 1, 3]}
        >>> report = compare_monitors(cases, 2, resamples=0)
        >>> {name: row["decision"]["missed"] for name, row in report["observers"].items()}
        {'probe': 0.0, 'judge': 1.0}
    """
    settings = Settings(
        parse_budget(budget),
        budget_of,
        parse_attack_rate(attack_rate),
        safe_review_cost,
        unsafe_review_cost,
        population,
        review_catch_rate=parse_catch_rate(review_catch_rate),
    )
    report = Comparison(read_cases(files, columns)).report(settings, resamples)
    return ComparisonResult(report.to_json())
