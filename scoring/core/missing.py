"""What becomes of a case that a monitor gave no score, in comparisons and plans alike."""

from typing import Any

from ..errors import InputError, quote

REVIEW, ALLOW = "review", "allow"


def parse_if_missing(given: str) -> str:
    if given not in (REVIEW, ALLOW):
        raise InputError(f"A case without a score gets review or allow, not {quote(given)}.")
    return given


def reviews_missing(asked: str | None, missing: Any, reviews: Any) -> Any:
    """Whether cases without a score are reviewed: as asked, or else if they fit half the reviews.

    The amounts are in one unit. They are numbers, or arrays that each get an answer.
    """
    return (missing <= reviews / 2) & (asked != ALLOW) | (asked == REVIEW)
