"""The file check that comes before scoring. It reads no target, and runs nothing submitted."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from ...errors import InputError, quote
from ...notices import Notice, notice
from ...storage.files import Json, parse_json_object, sha256
from ...tables import read_table
from ...wording import sentence
from ..cards import ACCESS_MEANINGS, UNDECLARED, access_level, card_problems
from ..entries import CARD_FILE
from ..kinds import kind_of
from ..task import ACCESS_LEVELS, NAME, PREDICTIONS_FILE, Task
from .bundle import LIMITS, PENDING, Bundle

PREFLIGHT_FORMAT = "observerbench.preflight.v1"
PASSED = "The file check passed. It is not a score or a rank."
# For each file, so that a thousand bad rows can't hide what is wrong with the card.
PROBLEMS_LISTED = 25
COMMIT = re.compile(r"([0-9a-f]{40}|[0-9a-f]{64})(\.zip|\.tar\.gz)?", re.IGNORECASE)
# The words after which code hosts put a revision.
BEFORE_A_REVISION = {"archive", "blob", "commit", "commits", "raw", "resolve", "src", "tree"}


def takes_predictions(task: Task) -> bool:
    return task.source != "reported"


def takes_entries(task: Task) -> bool:
    return "commitment" in task.settings and not task.notes.get("demonstration")


def preflight(task: Task, bundle: Bundle) -> Json:
    """Check one submission, and list everything that is wrong with it."""
    if not takes_predictions(task):
        raise InputError(f"{task.name} takes no predictions: it holds reported figures only.")
    problems, files = list(bundle.problems), {}
    for name, limit in LIMITS.items():
        if name not in bundle.files:
            if name not in bundle.unreadable:
                problems.append(f"{name} is missing. Add it.")
        elif (size := len(bundle.files[name])) > limit:
            problems.append(f"{name} has {size:,} bytes, over the limit of {limit:,}.")
        else:
            files[name] = bundle.files[name]
    card: Json = {}
    rows = None
    if CARD_FILE in files:
        try:
            card = parse_json_object(files[CARD_FILE], CARD_FILE)
            if found := card_problems(card, task.kind) + claim_problems(card, task):
                raise InputError(CARD_FILE, found)
        except InputError as error:
            problems += _listed(CARD_FILE, error)
    if PREDICTIONS_FILE in files:
        try:
            table = read_table(files[PREDICTIONS_FILE], PREDICTIONS_FILE)
            kind_of(task).read_predictions(task, table)
            rows = len(table)
        except InputError as error:
            problems += _listed(PREDICTIONS_FILE, error)
    report = _report(task.id, bundle, problems)
    if not problems:
        notes = list(map(sentence, _notes(task, card)))
        report |= {"observer": card["observer_name"], "rows": rows, "notes": notes}
    return report


def preflight_in_place(tasks: Sequence[Task], bundle: Bundle) -> Json:
    """Check a bundle against the task that its folder names."""
    kind, task_id, name = ("", "", "", *(bundle.place.parts if bundle.place else ()))[-3:]
    task = next((task for task in tasks if task.id == task_id and takes_predictions(task)), None)
    if task is None:
        problem = (
            f"Its folder is in {quote(task_id)}, which is not a task that takes predictions. Put "
            f"it in {PENDING}/<kind>/<name@version>/, or run `observerbench preflight TASK FOLDER`."
        )
        return _report(None, bundle, [problem, *bundle.problems])
    problems = []
    if kind != task.kind:
        problems.append(f"{task.name} is filed under {quote(kind)}. Move it under {task.kind}/.")
    if not NAME.fullmatch(name):
        problems.append(f"Rename the folder {quote(name)}: use letters, digits and . _ + -")
    report = preflight(task, bundle)
    return _report(task.id, bundle, problems + report["problems"]) if problems else report


def _report(task_id: str | None, bundle: Bundle, problems: list[str]) -> Json:
    return {
        "schema_version": PREFLIGHT_FORMAT,
        "task": task_id,
        "submission": bundle.place.name if bundle.place else None,
        "passed": not problems,
        "problems": problems,
        "observer": None,
        "rows": None,
        "notes": [],
        "hashes": {name: sha256(data) for name, data in sorted(bundle.files.items())},
    }


def _listed(name: str, error: InputError) -> list[str]:
    if not error.problems:
        return [error.summary]
    lines = [f"{name}: {problem}" for problem in error.problems[:PROBLEMS_LISTED]]
    if (more := len(error.problems) - PROBLEMS_LISTED) > 0:
        lines.append(f"{name}: and {more:,} more.")
    return lines


def _notes(task: Task, card: Json) -> list[Notice]:
    if task.targets == "public":
        return [notice("tasks.public_targets", task=task.name)]
    if task.notes.get("demonstration"):
        return [notice("tasks.demonstration", task=task.name)]
    if access_level(card) == UNDECLARED:
        return [notice("tasks.ranked_apart")]
    return []


def claim_problems(card: Json, task: Task) -> list[str]:
    """What a card claims beyond being valid: where its code is, and what it reads.

    The card need not be valid: its other problems are listed with these.
    """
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
