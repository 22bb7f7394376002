"""An effect task's tables: what an observer may see, and what it is scored against."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...errors import InputError
from ...storage.files import Json
from ...tables import Table
from ..task import Task, once_per_task, rows_of

TEXT_COLUMNS = ("measurement_id", "query_id", "mask_bits", "pool_id")
CALIBRATION_PROMPTS = "calibration_prompt_effects.csv"
TEST_PROMPTS = "test_prompt_effects.csv"
# An imported pack gives each edit's loss in place of its per-prompt effects.
OUTCOMES = "action_outcomes.csv"


@dataclass(frozen=True)
class Edits:
    """The candidate edits, as in queries.csv. Pools and clusters are sorted by content."""

    ids: Sequence[str]
    masks: Sequence[str]
    pools: Sequence[Sequence[int]]
    targets: Sequence[float]
    effects: Sequence[float]
    losses: Sequence[Sequence[float]]  # [target][edit]
    prompt_effects: Sequence[Sequence[float]]  # [edit][prompt]; empty in an imported pack
    clusters: Sequence[Sequence[int]]
    ties_by_id: bool


def measurement_rows(task: Task, budget: int | None) -> list[Json]:
    """The first `budget` calibration rows, with `prompt_effects` where the task has them."""
    rows = task.table("calibration_measurements.csv").records(text=TEXT_COLUMNS)[:budget]
    if CALIBRATION_PROMPTS in task.files:
        ids = [row["measurement_id"] for row in rows]
        table = task.table(CALIBRATION_PROMPTS)
        for row, effects in zip(rows, _matrix(table, "measurement_id", ids), strict=True):
            row["prompt_effects"] = list(effects)
    return rows


def edit_ids(task: Task) -> list[str]:
    return task.table("queries.csv").text("query_id")


def query_rows(task: Task) -> list[Json]:
    return task.table("queries.csv").records(text=TEXT_COLUMNS)


def effect_targets(task: Task) -> list[float]:
    return [float(target) for target in task.settings["targets"]]


def mean_miss(effects: Sequence[float], target: float) -> float:
    return math.fsum(abs(effect - target) for effect in effects) / len(effects)


@once_per_task
def load_edits(task: Task) -> Edits:
    queries, truth = task.table("queries.csv"), task.table("targets.csv")
    ids, masks, targets = queries.text("query_id"), queries.text("mask_bits"), effect_targets(task)
    means = truth.numbers("observed_mean_effect")
    effects = [means[row] for row in rows_of(truth, "query_id", ids)]
    pools = _groups(queries.text("pool_id"), [[mask] for mask in masks])
    if OUTCOMES in task.files:
        losses = _listed_losses(task.table(OUTCOMES), ids, targets)
        return Edits(ids, masks, pools, targets, effects, losses, (), (), ties_by_id=True)
    table, prompts = task.table(TEST_PROMPTS), task.table("test_prompts.csv")
    per_prompt = _matrix(table, "query_id", ids)
    cluster_ids = prompts.text("cluster_id")
    clusters = _groups(
        [cluster_ids[row] for row in rows_of(prompts, "prompt_id", table.columns[1:])],
        list(zip(*(row for _, row in sorted(zip(masks, per_prompt, strict=True))), strict=True)),
    )
    losses = [[mean_miss(row, target) for row in per_prompt] for target in targets]
    return Edits(ids, masks, pools, targets, effects, losses, per_prompt, clusters, False)


def _groups(labels: Sequence[str], content: Sequence[Any]) -> list[list[int]]:
    members: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        members.setdefault(label, []).append(index)
    return sorted(members.values(), key=lambda group: sorted(content[index] for index in group))


def _matrix(table: Table, key: str, ids: Sequence[str]) -> list[tuple[float, ...]]:
    rows = list(zip(*map(table.numbers, table.columns[1:]), strict=True))
    return [rows[row] for row in rows_of(table, key, ids)]


def _listed_losses(table: Table, ids: Sequence[str], targets: Sequence[float]) -> list[list[float]]:
    keys = zip(table.text("query_id"), table.numbers("target"), strict=True)
    losses = dict(zip(keys, table.numbers("actual_target_loss"), strict=True))
    try:
        return [[losses[query, target] for query in ids] for target in targets]
    except KeyError as error:
        raise InputError(f"{table.name} is damaged: it has no loss for {error}.") from None
