"""The public commitment to sealed targets, which binds their keeper and gives nothing away."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError
from ..files import Json, json_bytes, parse_json_object, read_bytes, sha256
from ..safety.packs import PACK_FILE, TARGETS_FILE, pack_content, pack_panel, public_hash
from ..safety.panel import Panel
from ..task import Task
from ..uncertainty import SEED


@dataclass(frozen=True, repr=False)
class OpenedTargets:
    panel: Panel
    # Secret, because draws under a known seed would be so many equations in the labels.
    seed: int


def commitment_to(targets: Json) -> str:
    """The targets hold a 256-bit salt, so a guess at them can't be tested against this hash."""
    return public_hash(targets)


def read_targets(task: Task, path: Path) -> OpenedTargets:
    """Check the file against the task's commitment. No message quotes anything in it."""
    if PACK_FILE not in task.files:
        raise InputError(f"{task.name} has no sealed targets. Score it without --targets.")
    data = read_bytes(path)
    try:
        stored = parse_json_object(data, path.name)
    except InputError:
        raise InputError(f"{path.name} is not a targets file: it holds no JSON object.") from None
    committed = task.settings.get("commitment")
    if committed is None:
        return OpenedTargets(pack_panel(task, data, path.name), SEED)
    if commitment_to(stored) != committed:
        raise InputError(
            f"{path.name} is not what {task.id} committed to, so nothing was scored. "
            "Use the file that `observerbench seal` wrote with this pack, or its key."
        )
    return opened_targets(task, stored)


def opened_targets(task: Task, stored: Json) -> OpenedTargets:
    """The panel of targets that `seal` made, with the pairs that the public pack leaves out."""
    private = stored["metadata"]
    pairs = [private["pairs"][query["query_id"]] for query in pack_content(task)["queries"]]
    panel = replace(pack_panel(task, json_bytes(stored), TARGETS_FILE), groups=pairs)
    return OpenedTargets(panel, int(sha256(f"draws:{private['salt']}".encode()), 16))
