"""What the files that people bring mean: which cases, which labels, and whose scores."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .cases import LoadedCases, NewCases
    from .columns import ROLE_TITLES, ROLES, Columns
    from .opening import open_sources
    from .questions import Choice, Notice, Question, flag_for
    from .reader import best_reading, read_cases, read_new_cases
    from .reading import FileReading, LabelValue, Reading, UnusedColumn
    from .scores import combine_steps, score_of
    from .sources import Source
    from .suspicions import reversal_notices

__all__ = [
    "ROLES",
    "ROLE_TITLES",
    "Choice",
    "Columns",
    "FileReading",
    "LabelValue",
    "LoadedCases",
    "NewCases",
    "Notice",
    "Question",
    "Reading",
    "Source",
    "UnusedColumn",
    "best_reading",
    "combine_steps",
    "flag_for",
    "open_sources",
    "read_cases",
    "read_new_cases",
    "reversal_notices",
    "score_of",
]


def __getattr__(name: str) -> Any:
    for module in ("columns", "questions", "scores", "reader", "suspicions"):
        if name in __all__ and name in vars(found := import_module(f".{module}", __name__)):
            return vars(found)[name]
    raise AttributeError(name)
