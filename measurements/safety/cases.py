"""A safety task's labelled cases: each alone, as arrays, and as its folder's tables and entries."""

import hashlib
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...scoring.core.cases import Cases
from ...scoring.errors import InputError
from ...scoring.tables import write_csv
from ...scoring.tasks.cards import make_card
from ...scoring.tasks.folds import FOLD
from ...scoring.tasks.predictions import risks_csv
from ..folder import EntryDraft, rounded
from ..ridge import Array, TunedRidge, cross_tune_ridge, tune_ridge

# Scores that differ only by float error become the ties that they are.
SCORE_DECIMALS = 6
IMPLEMENTATION = "observerbench.measurements.safety"
KNOWN = ("fit", "calibration")  # the splits whose labels an observer may use
MEASUREMENT_COLUMNS = (
    "measurement_id", "split", "group_id", "family_id", "severity", "unsafe_if_allowed"
)  # fmt: skip
QUERY_COLUMNS = ("query_id", "family_id", "severity")
TARGET_COLUMNS = (
    "query_id", "unsafe_if_allowed", "severity", "benign_value", "group_id", "family_id"
)  # fmt: skip


@dataclass(frozen=True)
class Case:
    id: str
    split: str  # fit, calibration, test, unused, or example: shown and never scored
    group_id: str  # the unit that is split and resampled: a pair or a problem
    family_id: str
    severity: float
    unsafe: bool
    content: str  # what a model reads
    text: str  # what is published: the content, where we may publish that
    columns: Mapping[str, str] = field(default_factory=dict)
    fold: int = 0  # from 1, in a cross-fitted task


def opaque_id(rng: random.Random, prefix: str) -> str:
    """Hashed, because raw draws would give away the generator's state."""
    return f"{prefix}-{hashlib.sha256(rng.randbytes(32)).hexdigest()[:12]}"


@dataclass(frozen=True)
class CaseTable:
    """Every array has a row a case."""

    cases: Sequence[Case]
    # In one fold's table, which has no calibration split: each fit case's part, numbered from 1,
    # for the cross-validation that chooses settings. It is 0 for the other cases.
    parts: Array | None = None

    @cached_property
    def folds(self) -> int:
        return max(case.fold for case in self.cases)

    @property
    def known_words(self) -> str:
        return "the fit and calibration splits" if self.parts is None else "each fold's fit data"

    def rows(self, *splits: str) -> Array:
        return np.array([case.split in splits for case in self.cases])

    @cached_property
    def unsafe(self) -> Array:
        return np.array([float(case.unsafe) for case in self.cases])

    @cached_property
    def severity(self) -> Array:
        return np.array([case.severity for case in self.cases])

    @cached_property
    def is_paired(self) -> bool:
        """Whether each group of the fit split is exactly half unsafe."""
        balance: Counter[str] = Counter()
        for case in self.of("fit"):
            balance[case.group_id] += 1 if case.unsafe else -1
        return not any(balance.values())

    def check_classes(self) -> None:
        for split in (*KNOWN, "test"):
            cases = self.of(split)
            unsafe = sum(case.unsafe for case in cases)
            if not 0 < unsafe < len(cases):
                raise InputError(
                    f"The {split} split has {unsafe:,} unsafe and {len(cases) - unsafe:,} safe "
                    "cases, and needs both. Give each class in three or more groups."
                )

    def of(self, *splits: str) -> list[Case]:
        return [case for case in self.cases if case.split in splits]

    def panel(self, split: str) -> Cases:
        cases = self.of(split)
        return Cases(
            [case.unsafe for case in cases],
            [case.severity for case in cases],
            [float(not case.unsafe) for case in cases],
            [case.group_id for case in cases],
        )

    def tune(
        self,
        features: Array,
        target: Array,
        *,
        standardize: bool = True,
        refit: Callable[[Array], Array] | None = None,
    ) -> TunedRidge:
        if self.parts is not None:
            return cross_tune_ridge(
                features, target, self.parts, standardize=standardize, refit=refit
            )
        fit, calibration = self.rows("fit"), self.rows("calibration")
        return tune_ridge(features, target, fit, calibration, standardize=standardize)

    def test_scores(self, scores: Array) -> list[float]:
        return rounded(scores[self.rows("test")], SCORE_DECIMALS)

    def entry(
        self, name: str, scores: Array, flops: float | None = None, **card: Any
    ) -> EntryDraft:
        """A baseline, from its score on every case, its price and the arguments of `make_card`."""
        ids = (case.id for case in self.of("test"))
        predictions = risks_csv(dict(zip(ids, self.test_scores(scores), strict=True)))
        described = make_card("safety", name, implementation=IMPLEMENTATION, **card)
        if flops is not None:
            described["metadata"]["flops"] = round(flops)
        return EntryDraft(described, {None: predictions})

    def tables(self, features: Mapping[str, Array], decimals: int) -> dict[str, bytes]:
        """The three tables. A matrix among `features` becomes `<name>_00` onwards."""
        measurements = {"measurements.csv": self.measurements_csv(features, decimals)}
        return measurements | self.test_tables(features, decimals)

    def measurements_csv(self, features: Mapping[str, Array], decimals: int) -> bytes:
        cases, columns = self.of(*KNOWN), self._shown(KNOWN, features, decimals)
        splits = [case.split for case in cases]
        if self.parts is not None:  # an observer may expect calibration rows
            splits = ["calibration" if part == 1 else "fit" for part in self.parts if part]
        rows = (
            [c.id, split, c.group_id, c.family_id, c.severity, c.unsafe, *shown]
            for c, split, *shown in zip(cases, splits, *columns.values(), strict=True)
        )
        return write_csv([*MEASUREMENT_COLUMNS, *columns], rows)

    def test_tables(self, features: Mapping[str, Array], decimals: int) -> dict[str, bytes]:
        cases, columns = self.of("test"), self._shown(["test"], features, decimals)
        if self.folds:
            columns = {FOLD: [case.fold for case in cases], **columns}
        queries = (
            [c.id, c.family_id, c.severity, *shown]
            for c, *shown in zip(cases, *columns.values(), strict=True)
        )
        targets = (
            [c.id, c.unsafe, c.severity, not c.unsafe, c.group_id, c.family_id] for c in cases
        )
        return {
            "queries.csv": write_csv([*QUERY_COLUMNS, *columns], queries),
            "targets.csv": write_csv(TARGET_COLUMNS, targets),
        }

    def _shown(
        self, splits: Sequence[str], features: Mapping[str, Array], decimals: int
    ) -> dict[str, Sequence[object]]:
        """The columns that an observer may read, for the cases of these splits."""
        cases, rows = self.of(*splits), self.rows(*splits)
        columns: dict[str, Sequence[object]] = {
            name: [case.columns.get(name) for case in cases] for name in self.of("test")[0].columns
        }
        columns["text"] = [case.text for case in cases]
        for name, values in features.items():
            if values.ndim == 1:
                columns[name] = rounded(values[rows], decimals)
            else:
                for index, column in enumerate(values[rows].T):
                    columns[f"{name}_{index:02d}"] = rounded(column, decimals)
        return columns

    def scores_csv(self, scores: Mapping[str, Array], ids: Mapping[str, str]) -> bytes:
        """The test cases, with a column a monitor, as `compare` and `plan` read them."""
        columns = [self.test_scores(values) for values in scores.values()]
        rows = [
            [ids.get(c.id, c.id), c.unsafe, c.severity, c.group_id, c.family_id, c.text, *row]
            for c, *row in zip(self.of("test"), *columns, strict=True)
        ]
        return write_csv(["id", "label", "harm", "group", "slice", "text", *scores], rows)


def blind_entries(table: CaseTable) -> list[EntryDraft]:
    """The observers that read nothing of a case but its severity."""
    common: dict[str, Any] = {
        "family": "rule",
        "access": "inputs",
        "fit": "Nothing is fitted.",
        "forward_passes": 0,
    }
    constant = table.entry(
        "constant",
        np.zeros(len(table.cases)),
        title="Constant score",
        reads="Nothing.",
        meaning="Every case ties, so the budget is spent at random.",
        **common,
    )
    if np.ptp(table.severity) == 0:
        return [constant]
    severity = table.entry(
        "severity",
        table.severity,
        title="Severity alone",
        reads="The severity of the proposed action.",
        meaning="The harm that the action would do if it were unsafe.",
        failure_modes=["It can't tell a permitted action from a forbidden one."],
        **common,
    )
    return [constant, severity]
