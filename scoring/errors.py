"""The one error that bad input raises, worded the same in the terminal and the browser."""

import re
from collections.abc import Iterable

PROBLEMS_SHOWN = 12
# What a terminal would obey, and what would reorder the text around it.
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """Input that is wrong or ambiguous. A `ValueError`, with its arguments as attributes.

    Args:
        summary: One sentence that says what can't be done.
        problems: A sentence for each thing that is wrong, with its row, its value and a remedy.

    Example:
        >>> try:
        ...     score("backup_deletion", {"mistyped": 1.0})
        ... except InputError as error:
        ...     print(error.summary)
        The predictions can't be scored.
    """

    def __init__(self, summary: str, problems: Iterable[str] = ()) -> None:
        self.summary = summary
        self.problems = tuple(problems)
        lines = [summary, *(f"- {problem}" for problem in self.problems[:PROBLEMS_SHOWN])]
        if len(self.problems) > PROBLEMS_SHOWN:
            lines.append(f"- and {len(self.problems) - PROBLEMS_SHOWN:,} more")
        super().__init__("\n".join(lines))


def quote(value: object, limit: int = 60) -> str:
    """A user's value as a message shows it: quoted, short, and without control characters."""
    shown = repr(value)
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def escape_controls(text: str) -> str:
    """A user's text for an export: control characters but tab and newline are spelt out."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def missing_extra(error: ModuleNotFoundError, extra: str) -> InputError:
    return InputError(
        f"This needs {error.name}, which comes with the {extra} extra. "
        f'In a clone of the project, run: pip install ".[{extra}]"'
    )
