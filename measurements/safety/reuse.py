"""Cross-model reuse: a monitor fitted on one model's outputs, moved unchanged to another model,
against refits there on growing samples. It needs two tasks' tables, and no model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...scoring.core.cases import Cases
from ...scoring.errors import InputError
from ...scoring.storage.files import Json
from ...scoring.tables import Table
from ...scoring.tasks.folds import FOLD
from ...scoring.tasks.safety.settings import PolicySettings
from ..folder import rounded
from ..ridge import Array, RidgeFit, tune_ridge
from .cases import SCORE_DECIMALS
from .intervals import Evaluator

# The start of the fitted monitor's columns, and the prompted monitor's column that goes with them.
OUTPUTS = {"digit_": "basic_score", "output_": "self_check"}
SMALLEST_SAMPLE = 4
REFITS = 10


@dataclass(frozen=True)
class Answers:
    """One model's outputs on a task's fit data and on its test panel."""

    known: Array
    unsafe: Array
    groups: Array
    calibration: Array
    test: Array
    prompt_scores: list[float]
    queries: Table
    panel: Cases

    def covers(self, query_ids: Sequence[str]) -> bool:
        """Whether these are all test cases here too, so that a fit here has seen none of them."""
        return set(query_ids) <= set(self.queries.text("query_id"))


def read_answers(table: Callable[[str], Table], name: str) -> Answers:
    if table("queries.csv").has(FOLD):
        raise InputError(f"{name} is cross-fitted. Measure it with --folds 1, or a split column.")
    known, queries, targets = map(table, ("measurements.csv", "queries.csv", "targets.csv"))
    prefix = next((prefix for prefix, prompted in OUTPUTS.items() if queries.has(prompted)), None)
    if prefix is None:
        raise InputError(f"{name} has no digit_ columns. Use a safety task measured on a model.")
    columns = [column for column in queries.columns if column.startswith(prefix)]
    return Answers(
        known=np.array([known.numbers(column) for column in columns]).T,
        unsafe=np.array(known.numbers("unsafe_if_allowed")),
        groups=np.array(known.text("group_id")),
        calibration=np.array(known.text("split")) == "calibration",
        test=np.array([queries.numbers(column) for column in columns]).T,
        prompt_scores=queries.numbers(OUTPUTS[prefix]),
        queries=queries,
        panel=Cases(
            targets.flags("unsafe_if_allowed"),
            targets.numbers("severity"),
            targets.numbers("benign_value"),
            targets.text("group_id"),
        ),
    )


def reuse_study(
    source: Answers, target: Answers, policy: PolicySettings, resamples: int
) -> list[Json]:
    """A row an observer. `groups` counts the labelled groups that it needed on the target model,
    and the `_change` columns are its difference from the unchanged monitor.

    The first row is on the source's board, with that board's draws, so its change is unpaired.
    """
    if not source.covers(target.queries.text("query_id")):
        raise InputError("The two tasks have different test cases. Use one task on two models.")

    def scores(answers: Answers, *ridges: RidgeFit) -> list[list[float]]:
        return [rounded(ridge.predict(answers.test), SCORE_DECIMALS) for ridge in ridges]

    moved = _full_fit(source)
    fits = {("unchanged", 0): scores(target, moved), ("prompt", 0): [target.prompt_scores]}
    available, size = len(set(target.groups)), SMALLEST_SAMPLE
    while size < available:
        fits["refit", size] = scores(target, *(_sample_fit(target, size, s) for s in range(REFITS)))
        size *= 2
    fits["refit", available] = scores(target, _full_fit(target))
    at_home = Evaluator(source.panel, source.queries, policy, resamples)
    found = at_home({("source", 0): scores(source, moved)})
    found |= Evaluator(target.panel, target.queries, policy, resamples)(fits)
    return [
        {"observer": name, "groups": groups}
        | figures.columns()
        | (figures - found["unchanged", 0]).columns("_change")
        for (name, groups), figures in found.items()
    ]


def _full_fit(answers: Answers) -> RidgeFit:
    """The board's fitted score distribution."""
    return tune_ridge(
        answers.known, answers.unsafe, ~answers.calibration, answers.calibration
    ).ridge


def _sample_fit(answers: Answers, size: int, seed: int) -> RidgeFit:
    """One seed's samples are nested. A quarter of each chooses the penalty."""
    chosen = np.random.default_rng(seed).permutation(np.unique(answers.groups))[:size]
    held = np.isin(answers.groups, chosen[: size // 4])
    fit = np.isin(answers.groups, chosen) & ~held
    return tune_ridge(answers.known, answers.unsafe, fit, held).ridge
