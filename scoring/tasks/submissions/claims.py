"""What a submitted card claims beyond being valid: where its code is, and what it reads."""

import re
from urllib.parse import urlsplit

from ...errors import quote
from ...storage.files import Json
from ..cards import ACCESS_MEANINGS, UNDECLARED, access_level
from ..task import ACCESS_LEVELS, Task

COMMIT = re.compile(r"([0-9a-f]{40}|[0-9a-f]{64})(\.zip|\.tar\.gz)?", re.IGNORECASE)
# The words after which code hosts put a revision.
BEFORE_A_REVISION = {"archive", "blob", "commit", "commits", "raw", "resolve", "src", "tree"}


def claim_problems(card: Json, task: Task) -> list[str]:
    """The card need not be valid: its other problems are listed with these."""
    if not isinstance(card.get("metadata"), dict):
        card = {**card, "metadata": {}}
    return [*_link_problems(source_link(card)), *access_problems(card, task)]


def source_link(card: Json) -> str:
    return str(card.get("metadata", {}).get("source_url") or card.get("implementation") or "")


def access_problems(card: Json, task: Task) -> list[str]:
    level = access_level(card)
    allowed = ACCESS_LEVELS[: ACCESS_LEVELS.index(task.max_access) + 1]
    if level == UNDECLARED and allowed != ACCESS_LEVELS:
        return [
            f"It declares no access, and {task.name} allows {' or '.join(allowed)} only. "
            "Set metadata.access_level."
        ]
    if level in ACCESS_LEVELS and level not in allowed:
        return [
            f"Its access is {level!r} ({ACCESS_MEANINGS[level]}), beyond the boundary of "
            f"{task.name}, which allows {' or '.join(allowed)}. Choose a task that allows it."
        ]
    return []


def _link_problems(link: str) -> list[str]:
    """The link is only read, never followed."""
    remedy = "Give an https:// link to the code that holds its full commit hash."
    try:
        parts = urlsplit(link.strip())
    except ValueError:
        parts = urlsplit("")
    if "@" in parts.netloc:
        return ["The source link holds a user name or password. Remove it: cards are published."]
    if parts.scheme != "https" or not parts.hostname or re.search(r"\s", link.strip()):
        return [f"The source link is {quote(link, 100)}, which is not an HTTPS address. {remedy}"]
    if parts.query:
        return ["The source link has a ? part, which can hold a token or a branch. Remove it."]
    if not _is_pinned(parts.path.strip("/").split("/")):
        return [f"The source link {quote(link, 100)} is not pinned to a commit. {remedy}"]
    return []


def _is_pinned(steps: list[str]) -> bool:
    """Whether a hash stands where a revision does: third, as on raw hosts, or after its word."""
    if ".." in steps:
        return False
    for at, step in enumerate(steps[2:], start=2):
        if COMMIT.fullmatch(step):
            return at == 2 or steps[at - 1] in BEFORE_A_REVISION
        if at > 2 and steps[at - 1] in BEFORE_A_REVISION and step != "commit":
            return False  # a branch or a tag stands there
    return False
