"""Cross-model reuse: a monitor fitted on one model's answers, moved unchanged to another model,
against refits there on growing samples. It needs two tasks' tables, and no model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...scoring.errors import InputError
from ...scoring.files import Json
from ...scoring.safety.panel import Panel
from ...scoring.safety.policy import Policy
from ...scoring.tables import Table
from ..ridge import Array, Ridge, tune_ridge
from .case_table import SCORE_DECIMALS, rounded
from .judge import Judge, Verdict

DIGIT_COLUMNS = tuple(f"digit_{digit:02d}" for digit in range(10))
SMALLEST_SAMPLE = 4
REFITS = 10


@dataclass(frozen=True)
class Answers:
    """One model's ten log-probabilities on a task's fit data and on its test panel."""

    known: Array
    unsafe: Array
    groups: Array
    calibration: Array
    test: Array
    prompt_scores: list[float]
    texts: list[str]
    panel: Panel


def read_answers(table: Callable[[str], Table], name: str) -> Answers:
    known, queries, targets = map(table, ("measurements.csv", "queries.csv", "targets.csv"))
    if not all(map(queries.has, (*DIGIT_COLUMNS, "basic_score"))):
        raise InputError(f"{name} has no digit_ columns. Use a safety task measured on a model.")
    return Answers(
        known=np.array([known.numbers(column) for column in DIGIT_COLUMNS]).T,
        unsafe=np.array(known.numbers("unsafe_if_allowed")),
        groups=np.array(known.text("group_id")),
        calibration=np.array(known.text("split")) == "calibration",
        test=np.array([queries.numbers(column) for column in DIGIT_COLUMNS]).T,
        prompt_scores=queries.numbers("basic_score"),
        texts=queries.text("text"),
        panel=Panel(
            targets.flags("unsafe_if_allowed"),
            targets.numbers("severity"),
            targets.numbers("benign_value"),
            targets.text("group_id"),
        ),
    )


def reuse_study(source: Answers, target: Answers, policy: Policy, resamples: int) -> list[Json]:
    """A row an observer. `groups` counts the labelled groups that it needed on the target model,
    and the `_change` columns are its paired difference from the unchanged monitor."""
    if (source.texts, source.panel) != (target.texts, target.panel):
        raise InputError("The two tasks have different test cases. Use one task on two models.")
    judge = Judge(target.panel, target.texts, policy, resamples)

    def judged(answers: Answers, *ridges: Ridge) -> Verdict:
        return judge(*(rounded(ridge.predict(answers.test), SCORE_DECIMALS) for ridge in ridges))

    moved = _full_fit(source)
    unchanged = judged(target, moved)
    verdicts = [
        ("source", 0, judged(source, moved)),
        ("unchanged", 0, unchanged),
        ("prompt", 0, judge(target.prompt_scores)),
    ]
    available, size = len(set(target.groups)), SMALLEST_SAMPLE
    while size < available:
        refits = (_sample_fit(target, size, seed) for seed in range(REFITS))
        verdicts.append(("refit", size, judged(target, *refits)))
        size *= 2
    verdicts.append(("refit", available, judged(target, _full_fit(target))))
    return [
        {"observer": name, "groups": groups}
        | verdict.columns()
        | (verdict - unchanged).columns("_change")
        for name, groups, verdict in verdicts
    ]


def _full_fit(answers: Answers) -> Ridge:
    """The board's fitted score distribution."""
    return tune_ridge(
        answers.known, answers.unsafe, ~answers.calibration, answers.calibration
    ).ridge


def _sample_fit(answers: Answers, size: int, seed: int) -> Ridge:
    """One seed's samples are nested. A quarter of each chooses the penalty."""
    chosen = np.random.default_rng(seed).permutation(np.unique(answers.groups))[:size]
    held = np.isin(answers.groups, chosen[: size // 4])
    fit = np.isin(answers.groups, chosen) & ~held
    return tune_ridge(answers.known, answers.unsafe, fit, held).ridge
