"""The comparison as one call."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from ..files import Json, read_bytes
from ..monitors.cases import gather_cases
from ..monitors.columns import Columns
from ..monitors.sources import read_sources
from ..tables.limits import check_bytes
from .report import Comparison
from .settings import DEFAULT_POPULATION, Settings, parse_attack_rate, parse_budget

File = str | PathLike[str]


def compare_monitors(
    files: File | Iterable[File],
    budget: str | int,
    *,
    columns: Columns | None = None,
    budget_of: str = "all",
    attack_rate: str | None = None,
    population: int = DEFAULT_POPULATION,
    safe_review_cost: float = 0.0,
    unsafe_review_cost: float = 0.0,
    resamples: int | None = None,
) -> Json:
    """Compare the monitors in tables or Inspect logs; return what `compare --json` prints.

    `budget` is a count (4) or a share ("2%") of "all" cases or of "honest" ones. Columns that
    `columns` leaves open are guessed. `resamples` of None chooses the number of draws by the
    size of the table, and 0 gives no intervals. Raises InputError for bad input.
    """
    settings = Settings(
        parse_budget(budget),
        budget_of,
        parse_attack_rate(attack_rate),
        safe_review_cost,
        unsafe_review_cost,
        population,
    )
    return open_comparison(files, columns or Columns()).report(settings, resamples)


def open_comparison(files: File | Iterable[File], columns: Columns) -> Comparison:
    paths = [Path(files)] if isinstance(files, str | PathLike) else list(map(Path, files))
    if len(paths) > 1:
        check_bytes(
            sum(path.stat().st_size for path in paths if path.is_file()), "The set of files"
        )
    plain_names = len({path.name for path in paths}) == len(paths)
    names = [path.name if plain_names else str(path) for path in paths]
    # The tables' text is let go before the cases are ranked, which lowers the peak of memory.
    cases = gather_cases(
        read_sources(list(zip(names, map(read_bytes, paths), strict=True))), columns
    )
    return Comparison(cases)
