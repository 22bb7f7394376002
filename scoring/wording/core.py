"""Sentences about rankings, which boards and comparisons share."""

from typing import Any

from ..words import counted


def no_auroc(scored: float, unsafe: float) -> str:
    if not scored:
        return "AUROC is undefined, because no case has a score."
    return f"AUROC needs both classes, and every scored case is {'unsafe' if unsafe else 'safe'}."


def too_few_units(**fields: Any) -> str:
    return f"There are no intervals or ranks, because {_too_few(**fields)}"


def no_harm_intervals(**fields: Any) -> str:
    return f"There are no intervals for the harm stopped, because {_too_few(**fields)}"


def too_few_to_draw(units: int, needed: int) -> str:
    return (
        f"There are no intervals or ranks, because the task has only "
        f"{counted(units, 'independent unit')} to resample. Intervals need at least {needed}."
    )


def too_few_scored() -> str:
    return "Too few cases have a score to give its AUROC an interval."


def _too_few(label: str, count: int, worth: float, grouped: bool, needed: int) -> str:
    if not count:
        found = f"no case is {label}"
    elif grouped:
        found = f"the {label} cases lie in only {counted(count, 'group')}"
    else:
        found = f"the table has only {counted(count, f'{label} case')}"
    if round(worth) < count:
        found += f", so unequal in weight that they count as {round(worth)}"
    if grouped:
        return f"{found}. Safe and unsafe cases each need at least {needed} groups of similar size."
    return f"{found}. Intervals need at least {needed} safe and {needed} unsafe cases."
