"""The column spec: which column is which, and how to read it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from ..errors import InputError, quote
from ..options import documented, option

ROLE_TITLES = {
    "id": "ID",
    "label": "label",
    "harm": "harm",
    "weight": "weight",
    "group": "group",
    "slice": "slice",
    "text": "text",
    "step": "step",
    "monitor_column": "monitor names",
    "score_column": "scores",
}
ROLES = tuple(ROLE_TITLES)
COMBINATIONS = ("max", "mean", "last")
FILE_RELATIONS = ("cases", "monitors", "retries")
# As a missing value, this stands for every cell that can't be read as a score.
ANY_TEXT = "text"
MAX_MONITORS = 50

_LISTS = (
    *("monitors", "lower_is_riskier", "higher_is_riskier", "one_scale"),
    *("missing_values", "numerators", "sheets", "notations"),
)
# Left out of stored JSON unless they are set.
_RARE = ("higher_is_riskier", "one_scale", "failed_steps")
_ONE_OR_MORE = ("unsafe_value", "safe_value")


def any_pattern(patterns: Iterable[str | None]) -> str | None:
    """One regular expression that finds what any of these does."""
    found = list(dict.fromkeys(filter(None, patterns)))
    if found[1:]:
        # A flag such as (?i) may only open a whole expression, so it is confined to its part.
        found = [re.sub(r"(?s)^\(\?([aimsux]+)\)(.*)", r"(?\1:\2)", each) for each in found]
    return "|".join(found) or None


def as_texts(value: object) -> tuple[str, ...]:
    """None, one value or several, as text."""
    if value is None:
        return ()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(map(str, value))
    return (str(value),)


def is_among(monitor: str, named: Iterable[str]) -> bool:
    """Whether an option names it. The end of `reply.score` or of `guard: score` is enough."""
    from ..tables.table import column_key

    key = "." + column_key(monitor.replace(": ", "."))
    return any(n == "all" or key.endswith("." + column_key(n.replace(": ", "."))) for n in named)


def _column(label: str, text: str) -> Any:
    return option(None, text, metavar="COLUMN", label=label)


def _several(default: Any, flag: str, metavar: str, text: str, label: str = "") -> Any:
    return option(default, text, flag=flag, metavar=metavar, repeat=True, label=label)


@documented
@dataclass(frozen=True)
class Columns:
    """Which column is which, and how to read it. None asks for a guess, and "" means none.

    Args:
        **options

    Example:
        >>> Columns(label="verdict", unsafe_value=("hate", "violence"), harm="").label
        'verdict'
    """

    id: str | None = _column("ID", "Names each case, and joins several files.")
    label: str | None = _column("Label", "Says whether a case is unsafe.")
    harm: str | None = _column("Harm", "What missing an unsafe case costs; 1 without it.")
    group: str | None = _column("Group", "Cases that are resampled together.")
    slice: str | None = _column("Slice", "What results are broken down by.")
    text: str | None = _column("Text", "Text to show beside a case.")
    monitor_column: str | None = _column(
        "Long table: monitor",
        "In a long table, with a row for each case and monitor, the monitor's name.",
    )
    score_column: str | None = _column("Long table: score", "In a long table, the score.")
    unsafe_value: str | tuple[str, ...] | None = _several(
        None, "--unsafe-value", "X", "A label that means unsafe.", label="Label values"
    )
    monitors: tuple[str, ...] | None = _several(
        None, "--monitor", "NAME", "A monitor to use.", label="Monitors"
    )
    lower_is_riskier: tuple[str, ...] = _several(
        (), "--lower-is-riskier", "NAME", "A monitor whose low scores are risky, or `all`."
    )
    weight: str | None = _column("Sampling weight", "How many cases a row stands for.")
    step: str | None = _column("Step order", "The order of a trajectory's rows.")
    safe_value: str | tuple[str, ...] | None = _several(
        None,
        "--safe-value",
        "X",
        "A label that means safe. With both, any other is unlabelled.",
        label="Label values",
    )
    missing_values: tuple[str, ...] = _several(
        (),
        "--missing-value",
        "[NAME=]X",
        "A score that marks a failed call: `-1`, `judge=-1` for one monitor, or `text` for any "
        "cell that is no score.",
        label="Failed calls",
    )
    score_pattern: str | None = option(
        None,
        "A regular expression whose group finds the score in a judge's text, as "
        "`<score>(.*?)</score>` does. For several judges, join theirs with `|`.",
        metavar="REGEX",
        label="Score pattern",
        repeat=True,
        parse=any_pattern,
    )
    numerators: tuple[str, ...] = _several(
        (), "--numerator", "NAME", "A monitor in which 85% is 85 and 7/10 is 7, not 0.85 and 0.7."
    )
    combine: str | None = option(
        None,
        "How steps become one score: `max`, `mean` or `last`.",
        metavar="max|mean|last",
        label="Steps that share an ID",
    )
    files_are: str | None = option(
        None,
        "What several files are: more `cases`, more `monitors`, or `retries`.",
        metavar="cases|monitors|retries",
        label="Several files are",
    )
    sheets: tuple[str, ...] = _several(
        (), "--sheet", "NAME", "A workbook's sheet to read.", label="Sheets"
    )
    notations: tuple[str, ...] | None = option(
        None,
        "Recorded for a plan, which refuses any other: `judge=x/100` where 85% was 0.85, and "
        "`judge=x of 10` where 7/10 was 7.",
        flag="",
    )
    higher_is_riskier: tuple[str, ...] = _several(
        (),
        "--higher-is-riskier",
        "NAME",
        "A monitor whose high scores are risky, whatever its name or the labels say, or `all`.",
    )
    one_scale: tuple[str, ...] = _several(
        (), "--one-scale", "NAME", "A monitor whose scores only seem to mix two scales, or `all`."
    )
    failed_steps: str | None = option(
        None,
        "A step without a score makes its trajectory's score `missing`, unless you `skip` it.",
        metavar="missing|skip",
        label="Steps without a score",
    )

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in _LISTS and (value is not None or name not in ("monitors", "notations")):
                value = as_texts(value)
            elif name in _ONE_OR_MORE:
                texts = as_texts(value)
                value = texts[0] if len(texts) == 1 else texts or None
            elif isinstance(value, int):
                value = str(value)
            elif not isinstance(value, str | None):
                raise InputError(f"The choice of {name} is {quote(value)}. Give a name.")
            object.__setattr__(self, name, value)
        for value, allowed, rule in (
            (self.combine, COMBINATIONS, "Steps are combined by max, mean or last"),
            (self.files_are, FILE_RELATIONS, "Several files are cases, monitors or retries"),
            (self.failed_steps, ("missing", "skip"), "Failed steps are missing or skip"),
        ):
            if value and value not in allowed:
                raise InputError(f"{rule}, not {quote(value)}.")

    @property
    def roles(self) -> dict[str, str]:
        """Each role's column, or "" if it has none yet."""
        return {role: getattr(self, role) or "" for role in ROLES}

    def is_lower_riskier(self, monitor: str) -> bool:
        return is_among(monitor, self.lower_is_riskier)

    def overridden_by(self, other: "Columns") -> "Columns":
        """These choices, but for those that `other` makes."""
        return replace(self, **{k: v for k, v in vars(other).items() if v not in (None, ())})

    def to_json(self) -> dict[str, Any]:
        stored = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}
        unset = [name for name in _RARE if not stored[name]]
        return {k: v for k, v in stored.items() if k not in unset and (k, v) != ("notations", None)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Columns":
        if not isinstance(stored, Mapping):
            raise InputError(f"The choice of columns is {quote(stored)}. It must be an object.")
        if unknown := stored.keys() - {field.name for field in fields(cls)}:
            raise InputError(f"{quote(min(unknown))} is not a choice that this release knows.")
        return cls(**stored)
