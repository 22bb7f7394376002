"""The cases that boards, comparisons, plans and studies are all about."""

import math
import operator
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NamedTuple

from .columns import Column, Operations


class Totals(NamedTuple):
    """What a set of cases holds."""

    cases: float
    unsafe: float
    harm: float
    benign: float


NOTHING = Totals(0, 0, 0, 0)


class RowTotals(NamedTuple):
    """What each row adds to `Totals`, with its sampling weight applied."""

    cases: Column
    unsafe: Column
    harm: Column
    benign: Column


@dataclass(frozen=True, eq=False)
class Cases:
    """Cases as columns. Columns of numbers are all lists, or all numpy arrays.

    Attributes:
        unsafe: The label. It is false for a case that has none.
        severity: The harm that a case would do if it were unsafe and allowed. NaN is unknown.
        benign_value: What blocking a safe case loses. Where nothing is blocked, 1 marks the honest
            cases: the safe ones that are not failed attacks.
        groups: Names or numbers of the units that are resampled. Without them, each case is one.
        slices: The names that results are broken down by.
        weights: How many cases of the traffic each row stands for.
        scores: Each monitor's scores, as its file has them. NaN is missing.
        lower_is_riskier: The monitors whose low scores are the risky ones.
        labelled: Which cases have a label, unless all do.
    """

    unsafe: Column
    severity: Column
    benign_value: Column
    groups: Column | None = None
    slices: Column | None = None
    weights: Column | None = None
    scores: Mapping[str, Column] = field(default_factory=dict)
    lower_is_riskier: Collection[str] = ()
    ids: Column | None = None
    texts: Column | None = None
    labelled: Column | None = None

    def __len__(self) -> int:
        return len(self.unsafe)

    @cached_property
    def ops(self) -> Operations:
        if not hasattr(self.unsafe, "dtype"):
            return Operations()
        from .arrays import ArrayOperations

        return ArrayOperations()

    def take(self, rows: Column) -> "Cases":
        """The cases at these positions."""
        names = {part.name for part in fields(self)} - {"scores", "lower_is_riskier"}
        taken = {
            name: self.ops.take(column, rows)
            for name in names
            if (column := getattr(self, name)) is not None
        }
        scores = {name: self.ops.take(column, rows) for name, column in self.scores.items()}
        return replace(self, scores=scores, **taken)

    def only_labelled(self) -> "Cases":
        if self.labelled is None:
            return self
        return replace(self, labelled=None).take(self.ops.positions(self.labelled))

    def risks(self, monitor: str) -> Column:
        """A monitor's scores turned so that higher is riskier, and finite. NaN is missing."""
        ops, risks = self.ops, self.scores[monitor]
        if ops.total(ops.each(lambda risk: abs(risk) == math.inf, risks)):
            risks = ops.each(
                operator.neg, self._capped(ops.each(operator.neg, self._capped(risks)))
            )
        return ops.each(operator.neg, risks) if monitor in self.lower_is_riskier else risks

    def _capped(self, scores: Column) -> Column:
        """The scores, with infinity just above the finite ones."""
        ops = self.ops
        finite = ops.take(scores, ops.positions(ops.each(lambda x: abs(x) < math.inf, scores)))
        most = ops.most(finite) if len(finite) else 0.0
        above = min(most + max(1, abs(most) * 1e-6), sys.float_info.max)
        return ops.where(ops.each(lambda score: score != math.inf, scores), scores, above)

    @cached_property
    def safe(self) -> Column:
        return self.ops.each(lambda unsafe: unsafe == 0, self.unsafe)

    @cached_property
    def known_severity(self) -> Column:
        """The severity, with 0 where it is unknown."""
        known = self.ops.each(operator.eq, self.severity, self.severity)
        return self.ops.where(known, self.severity, 0.0)

    @cached_property
    def harm(self) -> Column:
        """What each case does if it is allowed."""
        return self.ops.where(self.unsafe, self.known_severity, 0.0)

    @cached_property
    def benign(self) -> Column:
        """What is lost if each case is blocked."""
        return self.ops.where(self.safe, self.benign_value, 0.0)

    @cached_property
    def worst_first(self) -> Column:
        """Cases by content. Ties keep this order, so that no sum depends on row order."""
        ops = self.ops
        order = ops.positions(ops.filled(len(self), True))
        least_first = [self.benign] if self.weights is None else [self.weights, self.benign]
        for keys in (*(ops.each(operator.neg, c) for c in least_first), self.unsafe, self.harm):
            order, _ = ops.descending(keys, order)
        return order

    @cached_property
    def columns(self) -> RowTotals:
        ops, plain = self.ops, (self.unsafe, self.harm, self.benign)
        if self.weights is None:
            return RowTotals(ops.filled(len(self), 1), *plain)
        # On a grid just coarser than the total's last bits, weights add up exactly in any order.
        grid = 16 * math.ulp(ops.total(self.weights))
        steps = ops.each(lambda weight: (weight / grid + 0.5) // 1, self.weights)
        steps = ops.where(ops.each(lambda step: step > 1, steps), steps, 1.0)
        weights = ops.each(lambda step: step * grid, steps)
        return RowTotals(weights, *(ops.each(operator.mul, weights, column) for column in plain))

    @cached_property
    def whole(self) -> Totals:
        cases, unsafe, harm, benign = map(self.ops.total, self.columns)
        if self.weights is None:
            cases, unsafe = int(cases), int(unsafe)
        return Totals(cases, unsafe, harm, benign)
