"""The public commitment to sealed targets, which binds their keeper and gives nothing away."""

from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ...storage.files import Json, check_format, json_bytes, parse_json_object, read_bytes, sha256
from ..safety.packs import PACK_FILE, TARGETS_FILE, pack_panel, public_hash
from ..task import Task

# The private tables of a task folder. A pack's targets are in the original's format.
PRIVATE_FORMAT = "observerbench.sealed_targets.v1"


def commitment_to(targets: Json) -> str:
    """The targets hold a 256-bit salt, so a guess at them can't be tested against this hash."""
    return public_hash(targets)


def open_targets(task: Task, path: Path) -> Task:
    """The task with its targets, checked against its commitment. No message quotes them."""
    committed = task.settings.get("commitment")
    if committed is None and PACK_FILE not in task.files:
        raise InputError(f"{task.name} has no sealed targets. Score it without --targets.")
    data = read_bytes(path)
    try:
        stored = parse_json_object(data, path.name)
    except InputError:
        raise InputError(f"{path.name} is not a targets file: it holds no JSON object.") from None
    if committed is None:
        pack_panel(task, data, path.name)
        return replace(task, private={TARGETS_FILE: data})
    if commitment_to(stored) != committed:
        raise InputError(
            f"{path.name} is not what {task.id} committed to, so nothing was scored. "
            "Use the file that `observerbench seal` wrote with this pack, or its key."
        )
    return with_targets(task, stored)


def with_targets(task: Task, stored: Json) -> Task:
    """The task as its keeper sees it, from the targets that `seal` made."""
    if PACK_FILE in task.files:
        private = {TARGETS_FILE: json_bytes(stored)}
    else:
        check_format(stored["schema_version"], PRIVATE_FORMAT, "The targets file")
        private = {name: text.encode() for name, text in stored["files"].items()}
    # Secret, because draws under a known seed would be so many equations in the labels.
    seed = int(sha256(f"draws:{stored['metadata']['salt']}".encode()), 16)
    return replace(task, private=private, seed=seed)
