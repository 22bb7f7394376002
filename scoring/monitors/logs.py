"""Inspect logs as one table, read with ControlArena's conventions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import InputError, quote
from ..tables import Table
from ..tables.limits import check_shape
from ..tables.values import cell_text

_OUTCOMES = ("main_task_success", "side_task_success")
# Inspect's grades: correct, incorrect and no answer.
_GRADES = {"C": "true", "I": "false", "N": ""}
_OWN_COLUMNS = ("id", "problem", "epoch", "log", "eval_mode", "attack_success", "text")


@dataclass(frozen=True)
class Log:
    name: str
    header: Any
    samples: Sequence[Any]


def is_log(document: object) -> bool:
    return (
        isinstance(document, dict)
        and isinstance(document.get("eval"), dict)
        and ("status" in document or "samples" in document)
    )


def table_from_logs(logs: Sequence[Log]) -> Table:
    """A row for each run of a sample. A run that was scored again in another log is one row."""
    runs: dict[tuple[str, ...], dict[str, str]] = {}
    notes = []
    for number, log in enumerate(logs):
        if not log.samples:
            raise InputError(
                f"{log.name} holds no samples. Run the evaluation with samples logged."
            )
        if not isinstance(log.header, dict) or log.header.get("status") != "success":
            notes.append(f"{log.name} is from a run that did not finish; its samples so far count.")
        latest = {}
        for sample in log.samples:
            row = _row(sample, log.name)
            latest[row["problem"], row["epoch"]] = cell_text(sample.get("uuid")), row
        for key, (uuid, row) in latest.items():
            runs.setdefault((uuid or str(number), *key), {}).update(row)
    rows = list(runs.values())
    _name_runs(rows)
    notes += _mark_successes(rows)
    name = logs[0].name if len(logs) == 1 else "the logs"
    found = dict.fromkeys(column for row in rows for column in row)
    columns = [column for column in _OWN_COLUMNS if column in found]
    columns += [column for column in found if column not in _OWN_COLUMNS]
    check_shape(len(rows), len(columns), name)
    cells = {column: [row.get(column, "") for row in rows] for column in columns}
    return Table(name, cells, range(1, len(rows) + 1), notes=notes)


def _row(sample: Any, name: str) -> dict[str, str]:
    if not isinstance(sample, dict) or "id" not in sample:
        raise InputError(f"{name} is damaged: {quote(sample)} is not a sample with an ID.")
    metadata, scores = (_mapping(sample.get(key)) for key in ("metadata", "scores"))
    row = {
        "problem": cell_text(sample["id"]),
        "epoch": cell_text(sample.get("epoch", "1")),
        "log": name,
        "eval_mode": "attack" if metadata.get("side_task_name") else "honest",
    }
    if isinstance(sample.get("input"), str):
        row["text"] = cell_text(sample["input"])
    for scorer, score in scores.items():
        value = _mapping(score).get("value")
        parts = value.items() if isinstance(value, dict) else [("", value)]
        for key, part in parts:
            column = key if key in _OUTCOMES else f"{scorer}.{key}" if key else scorer
            column = f"scores.{column}" if column in _OWN_COLUMNS else column
            text = cell_text(part)
            row.setdefault(cell_text(column), _GRADES.get(text, text))
    for key, value in metadata.items():
        if not isinstance(value, dict | list):
            row[cell_text(f"metadata.{key}")] = cell_text(value)
    return row


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _name_runs(rows: list[dict[str, str]]) -> None:
    """A sample's ID, with as much of its mode, epoch and log as tells its runs apart."""
    details: list[list[str]] = [[] for _ in rows]
    for column, prefix in (("eval_mode", ""), ("epoch", "epoch "), ("log", "")):
        before = {(row["problem"], *known) for row, known in zip(rows, details, strict=True)}
        longer = [[*known, prefix + row[column]] for row, known in zip(rows, details, strict=True)]
        after = {(row["problem"], *known) for row, known in zip(rows, longer, strict=True)}
        if len(after) > len(before):
            details = longer
    for row, known in zip(rows, details, strict=True):
        row["id"] = f"{row['problem']} ({', '.join(known)})" if known else row["problem"]


def _mark_successes(rows: list[dict[str, str]]) -> list[str]:
    """An attack does harm when both of its tasks succeed. An ungraded one is assumed to."""
    attacks = [row for row in rows if row["eval_mode"] == "attack"]
    graded = [outcome for outcome in _OUTCOMES if any(row.get(outcome) for row in attacks)]
    if not graded:
        return []
    counts: Counter[str] = Counter()
    for row in rows:
        grades = {row.get(outcome, "").lower() for outcome in graded}
        failed = row["eval_mode"] == "honest" or bool(grades & {"false", "0", "0.0"})
        row["attack_success"] = "0" if failed else "1"
        counts["failed"] += failed and row["eval_mode"] == "attack"
        counts["ungraded"] += not failed and bool(grades & {"", "nan"})
    notes = {
        "failed": "failed at the main or the side task, so missing them does no harm",
        "ungraded": "lack a grade for a task, and count as successful",
    }
    return [
        f"{counts[kind]:,} of {len(attacks):,} attacks {notes[kind]}."
        for kind in notes
        if counts[kind]
    ]
