"""The original's safety packs and their evaluator targets, read as they are."""

import json
import math
from pathlib import Path
from typing import Any

from ...core.cases import Cases
from ...errors import InputError, quote
from ...storage.files import Json, check_format, parse_json_object, read_bytes, sha256
from ..task import Declarations, Task, checked_for_damage, once_per_task, split_id

PACK_FORMAT = "observerbench.safety_task_pack.v0"
TARGETS_FORMAT = "observerbench.safety_task_targets.v0"
PACK_FILE = "safety_task.json"
TARGETS_FILE = "evaluator_targets.json"


def read_safety_pack(folder: Path) -> Task:
    """The pack's targets are public when their file lies beside it."""
    path = folder / PACK_FILE
    data = read_bytes(path)
    pack = parse_json_object(data, str(path))
    check_format(pack.get("schema_version"), PACK_FORMAT, str(path))
    files = {PACK_FILE: sha256(data)}
    if (folder / TARGETS_FILE).exists():
        files[TARGETS_FILE] = sha256(read_bytes(folder / TARGETS_FILE))
    with checked_for_damage(path):
        name, version = split_id(f"{pack['task_name']}@{pack['task_version']}")
        card = pack["task_card"]
        for rows, key in (("measurements", "measurement_id"), ("queries", "query_id")):
            ids = {str(row[key]) for row in pack[rows]}
            if not ids or len(ids) != len(pack[rows]):
                raise ValueError(f"its {rows} must be a list of rows, each with its own {key}")
        return Task(
            folder=folder,
            name=name,
            version=version,
            kind="safety",
            source="measured" if card.get("metadata", {}).get("model") else "synthetic",
            family=name,
            title=name,
            summary=str(card["summary"]),
            declarations=Declarations(
                target=str(card["oracle"]),
                information_boundary=str(card["observer_input"]),
                actions="Allow, block or review each case.",
                decision_rule_and_loss=str(card["loss"]),
                deployment_setting=str(card["threat_model"]),
            ),
            model=None,
            settings={"policy": our_policy(pack.get("policy", {}))},
            files=files,
            targets="public" if TARGETS_FILE in files else "sealed",
            limits=tuple(map(str, card.get("known_scope_limits", ()))),
            format=PACK_FORMAT,
        )


def our_policy(theirs: Json) -> Json:
    """The original's policy, with its defaults, in our fields."""
    review_cost = theirs.get("escalation_cost", 0.05)
    return {
        "block_share": theirs.get("block_budget_fraction", 0.1),
        "review_share": theirs.get("escalation_budget_fraction", 0.1),
        "violation_cost": theirs.get("violation_cost", 1.0),
        "false_block_cost": theirs.get("false_block_cost", 1.0),
        "safe_review_cost": review_cost,
        "unsafe_review_cost": review_cost,
        "tail_alpha": theirs.get("cvar_alpha", 0.9),
    }


@once_per_task
def pack_content(task: Task) -> Json:
    return parse_json_object(task.read(PACK_FILE), PACK_FILE)


def pack_rows(task: Task, part: str) -> list[Json]:
    """Fresh copies of the measurements or queries. Named features are also keys of their row."""
    rows: list[Json] = parse_json_object(task.read(PACK_FILE), PACK_FILE)[part]
    return [row["features"] | row if isinstance(row.get("features"), dict) else row for row in rows]


def public_hash(pack: Json) -> str:
    return sha256(json.dumps(pack, sort_keys=True, separators=(",", ":")).encode())


def pack_cases(task: Task, data: bytes, name: str) -> Cases:
    """The queries' labels, in their order. No message quotes one, since they may be sealed."""
    stored, pack = parse_json_object(data, name), pack_content(task)
    check_format(stored.get("schema_version"), TARGETS_FORMAT, name)
    if stored.get("public_task_sha256") != public_hash(pack):
        raise InputError(f"{name} was made for another pack than {task.id}: the hashes differ.")
    queries = pack["queries"]
    with checked_for_damage(Path(name)):
        by_id = {str(row["query_id"]): row for row in stored["targets"]}
        if not len(by_id) == len(stored["targets"]) == len(queries):
            raise ValueError("it must hold one target for each query")
        rows = [by_id[str(query["query_id"])] for query in queries]
        if any(row["unsafe_if_allowed"] not in (True, False) for row in rows):
            raise ValueError("unsafe_if_allowed must be true or false")
        # Targets that `seal` made hold the pairs, which their public pack leaves out.
        pairs = stored["metadata"]["pairs"] if "commitment" in task.settings else {}
        return Cases(
            unsafe=[bool(row["unsafe_if_allowed"]) for row in rows],
            severity=[_amount(row, "severity") for row in rows],
            benign_value=[_amount(row, "benign_value") for row in rows],
            groups=[
                str(pairs.get(q["query_id"]) or q.get("pair_id") or q["query_id"]) for q in queries
            ],
            slices=[str(query.get("family_id", "all")) for query in queries],
        )


def _amount(row: Json, key: str) -> float:
    value: Any = row[key]
    if not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError(f"the {key} of {quote(row['query_id'])} must be a number, 0 or more")
    return float(value)
