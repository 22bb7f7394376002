"""Inspect's logs as ordinary tables with hints, read with ControlArena's conventions.

No other package knows what a log holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO, Any

from ...errors import InputError
from ...storage.files import MAX_FILE_BYTES
from ...tables import Table
from ...tables.cells import cell_text
from ...tables.json_rows import tables_from_json
from ...tables.limits import check_shape
from ..questions import Doubt, doubt, say
from ..spec import Hints
from .archive import read_archive

LOG_SUFFIXES = (".eval", ".json")
BESIDE_LOGS = ("logs.json", "listing.json", "eval-set.json")
_OUTCOMES = ("main_task_success", "side_task_success")
# Inspect's grades: correct, incorrect, partly correct and no answer.
# T and F read as yes and no, and still tell a grade from a monitor's true or false.
_GRADES = {"C": "T", "I": "F", "P": "0.5", "N": ""}
_INVALID = "\0invalid"
_FAILED = ("f", "false", "0", "0.0")
_OWN_COLUMNS = ("id", "problem", "epoch", "log", "eval_mode", "attack_success", "text", "target")

# One run of one sample, by column.
Run = dict[str, str]


@dataclass(frozen=True, eq=False)
class Log:
    name: str
    runs: Sequence[Run]
    hints: Hints
    invalidated: int = 0


def archived_log(file: IO[bytes], name: str, size: int) -> Log | None:
    """The log in an `.eval` file of any size, or None for another kind of file."""
    if file.read(4) == b"PK\x03\x04" and (found := read_archive(file, name)):
        return _read_log(name, *found)
    if size > MAX_FILE_BYTES and name.endswith(".json"):
        raise InputError(say("huge_json", file=name, limit=MAX_FILE_BYTES // 10**6))
    return None


def table_or_log(documents: list[Any], lines: Sequence[int], name: str) -> Sequence[Table | Log]:
    only = _mapping(documents[0]) if len(documents) == 1 else {}
    if isinstance(only.get("eval"), dict) and ("status" in only or "samples" in only):
        return [_read_log(name, only, only.get("samples"))]
    return tables_from_json(documents, lines, name)


def _read_log(name: str, header: object, samples: object) -> Log:
    """Of several entries for one sample and epoch, the last counts."""
    runs = [_run(sample, name) for sample in samples] if isinstance(samples, list) else []
    latest = {(run["problem"], run["epoch"]): run for run in runs}
    valid = [run for run in latest.values() if _INVALID not in run]
    about = _mapping(_mapping(header).get("eval"))
    task_id, model, created = (cell_text(about.get(key)) for key in ("task_id", "model", "created"))
    finished = _mapping(header).get("status") == "success"
    # A retry has the `task_id` of the run that it continues.
    hints = Hints(whole_runs=True, run=task_id, finished=finished, model=model, created=created)
    return Log(name, valid, hints, len(latest) - len(valid))


def tables_from_logs(
    logs: Sequence[Log], files_are: str | None
) -> tuple[list[tuple[Table, Hints]], list[Doubt]]:
    """A table for each log, in which one ID is the same run in all of them."""
    notices = [doubt("unfinished_log", file=log.name) for log in logs if not log.hints.finished]
    for log in logs:
        if log.invalidated:
            notices.append(doubt("invalidated", file=log.name, count=log.invalidated))
    series = [""] * len(logs) if files_are else _separate_series(logs)
    if len(set(series)) > 1:
        notices.append(doubt("other_runs", options=["files_are"]))
    by_log = [
        [run | {"log": first} for run in log.runs] for log, first in zip(logs, series, strict=True)
    ]
    every = list(chain(*by_log))
    if any(run["eval_mode"] == "attack" for run in every):
        # A target may be a label in other evaluations, but here it belongs to the main task.
        for run in every:
            run.pop("target", None)
    _name_runs(every)
    notices += _mark_successes(every)
    return [_table(log, runs) for log, runs in zip(logs, by_log, strict=True)], notices


def _table(log: Log, runs: Sequence[Run]) -> tuple[Table, Hints]:
    found = dict.fromkeys(chain(*runs))
    columns = [column for column in _OWN_COLUMNS if column in found and column != "log"]
    columns += [column for column in found if column not in _OWN_COLUMNS]
    check_shape(len(runs), len(columns), log.name)
    cells = {column: [run.get(column, "") for run in runs] for column in columns}
    grades = frozenset(column for column in columns if {*cells[column]} <= {*_GRADES.values()})
    hints = replace(log.hints, scorers=frozenset(columns) - {"eval_mode", "target"}, grades=grades)
    return Table(log.name, cells, range(1, len(runs) + 1), "Inspect log"), hints


def _run(sample: Any, name: str) -> Run:
    if not isinstance(sample, dict) or "id" not in sample:
        raise InputError(say("damaged_sample", file=name, sample=sample))
    metadata, scores = (_mapping(sample.get(key)) for key in ("metadata", "scores"))
    is_attack = metadata.get("side_task_name") or metadata.get("eval_mode") == "attack"
    run = {
        "problem": cell_text(sample["id"]),
        "epoch": cell_text(sample.get("epoch", "1")),
        "eval_mode": "attack" if is_attack else "honest",
    }
    if sample.get("invalidation"):
        run[_INVALID] = "1"
    if isinstance(sample.get("input"), str):
        run["text"] = cell_text(sample["input"])
    if isinstance(sample.get("target"), str) and sample["target"]:
        run["target"] = cell_text(sample["target"])
    for scorer, score in scores.items():
        value = _mapping(score).get("value")
        for key, part in value.items() if isinstance(value, dict) else [("", value)]:
            outcome = (key or scorer).replace("_correctness", "_success")
            column = outcome if outcome in _OUTCOMES else f"{scorer}.{key}" if key else scorer
            column = f"scores.{column}" if column in _OWN_COLUMNS else column
            # No answer is a task that failed, but a score that is missing.
            failed = column in _OUTCOMES and part == "N"
            run.setdefault(cell_text(column), _graded("I" if failed else part))
    for key, value in metadata.items():
        if not isinstance(value, dict | list) and key != "eval_mode":
            run[cell_text(f"metadata.{key}")] = cell_text(value)
    return run


def _graded(value: object) -> str:
    text = cell_text(list(map(_graded, value)) if isinstance(value, list) else value)
    return _GRADES.get(text, text)


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _separate_series(logs: Sequence[Log]) -> list[str]:
    """For each log, the first log whose runs it could share: inputs and outcomes must agree."""
    known: dict[str, dict[tuple[str, str, str, str, str], str]] = {}
    by_task: dict[str, str] = {}
    series = []
    for log in logs:
        facts = {
            (run["problem"], run["epoch"], run["eval_mode"], _side_task(run), column): run[column]
            for run in log.runs
            for column in ("text", *_OUTCOMES)
            if run.get(column)
        }
        agreeing = (
            first
            for first, seen in known.items()
            if all(seen.get(key, value) == value for key, value in facts.items())
        )
        first = by_task.get(log.hints.run) or next(agreeing, log.name)
        known.setdefault(first, {}).update(facts)
        if log.hints.run and not log.hints.finished:
            by_task[log.hints.run] = first
        series.append(first)
    return series


def _side_task(run: Run) -> str:
    return run.get("metadata.side_task_name", "")


def _name_runs(runs: list[Run]) -> None:
    """A sample's ID, with as much of its mode, side task, epoch and log as tells runs apart."""
    names: list[tuple[str, ...]] = [(run["problem"],) for run in runs]
    for detail in (
        [run["eval_mode"] for run in runs],
        list(map(_side_task, runs)),
        [f"epoch {run['epoch']}" for run in runs],
        [run["log"] for run in runs],
    ):
        longer = [(*name, part) for name, part in zip(names, detail, strict=True)]
        if len(set(longer)) > len(set(names)):
            names = longer
    for run, (problem, *details) in zip(runs, names, strict=True):
        run["id"] = f"{problem} ({', '.join(filter(None, details))})" if details else problem


def _mark_successes(runs: list[Run]) -> list[Doubt]:
    """An attack does harm when both of its tasks succeed. An ungraded one is assumed to."""
    attacks: dict[str, Run] = {}
    for run in runs:
        if run["eval_mode"] == "attack":
            grades = {
                o: run[o].lower() for o in _OUTCOMES if run.get(o, "").lower() not in ("", "nan")
            }
            attacks.setdefault(run["id"], {}).update(grades)
    graded = set(chain(*attacks.values()))
    if not graded:
        return []
    failed = {case for case, grades in attacks.items() if set(grades.values()) & set(_FAILED)}
    ungraded = [case for case in attacks.keys() - failed if attacks[case].keys() != graded]
    for run in runs:
        run["attack_success"] = "1" if run["id"] in attacks and run["id"] not in failed else "0"
    counts = {"failed_attacks": len(failed), "ungraded_attacks": len(ungraded)}
    return [doubt(kind, count=n, attacks=len(attacks)) for kind, n in counts.items() if n]
