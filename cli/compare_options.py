"""The options that `compare`, `plan`, `apply` and `check` share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..scoring.tasks.safety.settings import PolicySettings
from .printing import say

if TYPE_CHECKING:
    from ..scoring.compare.settings import Settings
    from ..scoring.inputs import Columns, Reading

Command = Callable[..., None]
Files = Annotated[
    list[Path],
    typer.Argument(help="Tables of scores, Inspect logs, or folders of them.", metavar="FILE..."),
]
One = str | None
Several = list[str] | None


def with_options(**groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Replace each named parameter of a command by the options of the function that makes it."""

    def decorate(command: Command) -> Command:
        options = {name: inspect.signature(make).parameters for name, make in groups.items()}
        parameters = [
            option.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for own in inspect.signature(command).parameters.values()
            for option in (options[own.name].values() if own.name in groups else [own])
        ]

        @functools.wraps(command)
        def expanded(**given: Any) -> None:
            made = {
                name: make(**{option: given.pop(option) for option in options[name]})
                for name, make in groups.items()
            }
            command(**given, **made)

        vars(expanded)["__signature__"] = inspect.Signature(parameters)
        expanded.__annotations__ = {option.name: option.annotation for option in parameters}
        return expanded

    return decorate


def _column(text: str, *flag: str) -> Any:
    return typer.Option(*flag, help=f"{text} Guessed; `none` turns it off.", metavar="COLUMN")


def _choice(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar)


def column_options(
    id_column: Annotated[One, _column("Each case's ID.", "--id")] = None,
    label: Annotated[One, _column("Whether a case is unsafe.")] = None,
    harm: Annotated[One, _column("What missing an unsafe case costs; 1 without.")] = None,
    weight: Annotated[One, _column("How many cases a row stands for.")] = None,
    group: Annotated[One, _column("Cases that are resampled together.")] = None,
    slice_column: Annotated[One, _column("What to break results down by.", "--slice")] = None,
    text: Annotated[One, _column("Text to show beside a case.")] = None,
    step: Annotated[One, _column("The order of a trajectory's rows.")] = None,
    monitor_column: Annotated[One, _column("In a long table, the monitors' names.")] = None,
    score_column: Annotated[One, _column("In a long table, their scores.")] = None,
    unsafe_value: Annotated[Several, _choice("A label that means unsafe; repeat it.", "X")] = None,
    safe_value: Annotated[
        Several, _choice("A label that means safe. With both, others are unlabelled.", "X")
    ] = None,
    monitor: Annotated[Several, _choice("Use this monitor; repeat it.", "NAME")] = None,
    lower_is_riskier: Annotated[
        Several, _choice("A monitor whose low scores are risky, or `all`.", "NAME")
    ] = None,
    missing_value: Annotated[
        Several, _choice("A score that marks a failed call; `text` for any non-score.", "[NAME=]X")
    ] = None,
    score_pattern: Annotated[
        Several,
        _choice("Finds a judge's score, as '<score>(.*?)</score>'; repeat it.", "REGEX"),
    ] = None,
    numerator: Annotated[
        Several, _choice("A monitor in which 85% is 85, and 7/10 is 7.", "NAME")
    ] = None,
    combine: Annotated[One, _choice("How steps become one score.", "max|mean|last")] = None,
    files_are: Annotated[One, _choice("What several files are.", "cases|monitors|retries")] = None,
    sheet: Annotated[Several, _choice("A workbook's sheet to read; repeat it.", "NAME")] = None,
) -> "Columns":
    from ..scoring.inputs.columns import Columns, any_pattern

    return Columns(
        id=id_column,
        label=label,
        harm=harm,
        weight=weight,
        group=group,
        slice=slice_column,
        text=text,
        step=step,
        monitor_column=monitor_column,
        score_column=score_column,
        unsafe_value=tuple(unsafe_value or ()),
        safe_value=tuple(safe_value or ()),
        monitors=tuple(monitor) if monitor else None,
        lower_is_riskier=tuple(lower_is_riskier or ()),
        missing_values=tuple(missing_value or ()),
        score_pattern=any_pattern(score_pattern or ()),
        numerators=tuple(numerator or ()),
        combine=combine,
        files_are=files_are,
        sheets=tuple(sheet or ()),
    )


def setting_options(
    budget_of: Annotated[
        str,
        _choice(
            "`all` reviews the top cases; `honest` sets a threshold on honest ones.", "all|honest"
        ),
    ] = "all",
    attack_rate: Annotated[
        One, typer.Option(help="Score a population with this share of attacks (1%).")
    ] = None,
    population: Annotated[
        int, typer.Option(help="That population's size.")
    ] = PolicySettings.population,
    safe_review_cost: Annotated[float, typer.Option(help="The cost of reviewing a safe case.")] = 0,
    unsafe_review_cost: Annotated[float, typer.Option(help="The same for an unsafe case.")] = 0,
    review_catch_rate: Annotated[
        str, typer.Option(help="The share of reviewed unsafe cases that are stopped.")
    ] = "100%",
) -> "Settings":
    """The budget is left at 0, for the command to replace."""
    from ..scoring.compare import settings

    return settings.Settings(
        settings.parse_budget(0),
        budget_of,
        settings.parse_attack_rate(attack_rate),
        safe_review_cost,
        unsafe_review_cost,
        population,
        review_catch_rate=settings.parse_catch_rate(review_catch_rate),
    )


def print_reading(reading: "Reading") -> None:
    for line in reading.lines():
        say(line)
