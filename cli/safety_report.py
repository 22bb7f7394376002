"""What `measure safety` prints at its end: the leading observer and its worst slice, then all."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ..scoring import words
from ..scoring.tasks.safety.data import query_ids
from ..scoring.tasks.safety.results import FamilyFigures, safety_board
from ..scoring.tasks.task import Task
from .printing import print_table, say


def print_report(task: Task, outdir: Path, budget: str) -> None:
    board = safety_board(task)
    best = min(board.entries, key=lambda row: row.decision.loss)
    tested = words.counted(len(query_ids(task)), "test case")
    say(f"{best.title} has the lowest loss on the {tested}.")
    if best.rank and best.rank[1] > 1:
        say(
            f"That could be chance: its true rank could be as low as {words.ordinal(best.rank[1])}."
        )
    slices = best.decision.by_family or ()
    if len(slices) > 1:
        worst = max(slices, key=lambda part: ((part.false_alarms or 0) + part.missed) / part.cases)
        if worst.missed or worst.false_alarms:
            say(
                f"Its worst slice is {worst.family}, where it flags {_false_alarms(worst)} safe "
                f"cases and misses {_misses(worst)} unsafe ones."
            )
        say()
        _print_slices(slices)
    say()
    print_table(
        ("Observer", "Name", "AUROC", "Loss"),
        (
            (
                row.title,
                "" if row.reference else row.observer,
                words.estimate(row.prediction.value, row.prediction.interval),
                words.estimate(row.decision.loss, row.decision.loss_interval),
            )
            for row in board.rows
        ),
    )
    folder, scores = shlex.quote(str(outdir)), shlex.quote(str(outdir / "scores.csv"))
    say(f"\nWrote the task folder {outdir}. Next, make a plan, score new texts or build a site:")
    say(f"  observerbench plan {scores} --higher-is-riskier all --budget {budget} --outdir plan")
    say(f"  observerbench predict {folder} NEW_TEXTS.csv --out new_scores.csv")
    say(f"  observerbench build --only --pack {folder}")


def _print_slices(slices: Sequence[FamilyFigures]) -> None:
    print_table(
        ("Slice", "AUROC", "False alarms", "Misses"),
        ((s.family, words.number(s.auroc, 2), _false_alarms(s), _misses(s)) for s in slices),
    )


def _false_alarms(part: FamilyFigures) -> str:
    return f"{words.amount(part.false_alarms or 0)} of {part.cases - part.unsafe:,}"


def _misses(part: FamilyFigures) -> str:
    return f"{words.amount(part.missed)} of {part.unsafe:,}"
