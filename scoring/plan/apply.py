"""Applying a plan to new files, a batch of cases at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ..core.cases import Cases
from ..errors import InputError, quote
from ..inputs.api import RepeatsAcrossBatches, new_batches, read_new
from ..inputs.columns import Columns
from ..inputs.questions import NoSuchMonitor
from ..inputs.reading import Reading
from ..inputs.spec import Spec
from ..tables import write_batches
from ..tables.column import Column
from ..tables.writing import Batch
from ..wording.plan_check import changed
from ..words import listed
from .decide import Plan
from .drift import changes
from .request import spelt
from .rule import ALLOW, REVIEW
from .run import as_traffic, run

# Past this many cases, `apply` checks the plan on a random part of them.
MOST_CHECKED = 100_000


def read_for(plan: Plan, inputs: object, chosen: Columns) -> tuple[Cases, Reading]:
    """New cases, read as the plan's own were but for what `chosen` says."""
    with _recorded(plan, chosen) as recorded:
        cases, reading = read_new(inputs, recorded, chosen, _spec(plan))
    return _named_for(plan, recorded, cases, reading), reading


class Application:
    """Decides batches of cases, and keeps their totals and a `sample` of them."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.cases, self.reviews, self.spend = plan, 0, 0, 0.0
        rule = plan.rule
        # All that can happen to a case: how many steps it reaches, and whether it is reviewed.
        self._verdicts = [
            plan.verdict(action, rule.called_within(steps))
            for steps in range(len(rule.steps) + 1)
            for action in (ALLOW, REVIEW)
        ]
        self._kept: list[Cases] = []
        self._share_kept, self._lots = 1.0, np.random.default_rng(0)

    def decide(self, cases: Cases) -> bytes:
        """The next rows of the CSV file."""
        is_first = not self.cases
        header, rows = write_batches([self.decisions(cases)])
        return header + rows if is_first else rows

    def decisions(self, cases: Cases) -> Batch:
        done, verdicts = run(self.plan.rule, cases, exact=True), self._verdicts
        which = 2 * np.sum(done.reached, axis=0, dtype=np.intp) + done.reviewed
        self.cases += len(cases)
        self.reviews += int(done.reviewed.sum())
        self.spend += float(np.take([each.spend for each in verdicts], which).sum())
        self._keep(cases)
        return {
            "id": Column.of(cases.ids or ()).as_text(),
            "action": Column.of(each.action for each in verdicts).take(which),
            "called": Column.of(";".join(each.called) for each in verdicts).take(which),
            "spend": Column.of_numbers([float(f"{v.spend:.12g}") for v in verdicts]).take(which),
        }

    def sample(self) -> Cases:
        """All the cases, or a random part of many. A group counts once in each of its batches."""
        parts = self._kept
        columns = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("unsafe", "severity", "benign_value", "weights", "labelled", "groups")
            if all(getattr(part, name) is not None for part in parts)
        }
        scores = {name: np.concatenate([p.scores[name] for p in parts]) for name in parts[0].scores}
        return Cases(**columns, scores=scores, ids=Column.joined(part.ids or () for part in parts))

    def _keep(self, cases: Cases) -> None:
        while self.cases * self._share_kept > MOST_CHECKED:
            self._share_kept /= 2
            self._kept = [self._drawn(part, 0.5) for part in self._kept]
        part = self._drawn(replace(cases, slices=None, texts=None), self._share_kept)
        if part.groups is not None:
            numbers = np.unique(part.groups, return_inverse=True)[1]
            part = replace(part, groups=numbers + self.cases - len(cases))
        self._kept.append(part)

    def _drawn(self, cases: Cases, share: float) -> Cases:
        return cases.take(np.flatnonzero(self._lots.random(len(cases)) < share))


def apply_plan(
    plan: Plan,
    inputs: object,
    chosen: Columns,
    save: Callable[[Iterable[bytes]], None],
    suffix: str = ".csv",
) -> tuple[Application, Reading]:
    """Decide every case. `save` takes the file in parts, and keeps none if they raise."""

    def applied(batches: Iterable[tuple[Cases, Reading]]) -> tuple[Application, Reading]:
        done, readings = Application(plan), []

        def parts() -> Iterator[Batch]:
            for cases, reading in batches:
                readings.append(reading)
                yield done.decisions(_named_for(plan, recorded, cases, reading))
            _refuse_another_scale(plan, done.sample())

        save(write_batches(parts(), suffix))
        return done, readings[-1]

    with _recorded(plan, chosen) as recorded:
        try:
            return applied(new_batches(inputs, recorded, chosen, _spec(plan)))
        except RepeatsAcrossBatches as repeats:
            # Read whole, exact copies count once.
            try:
                return applied([read_new(inputs, recorded, chosen, _spec(plan))])
            except InputError as error:
                raise InputError(repeats.summary, [error.summary, *error.problems]) from None


def _refuse_another_scale(plan: Plan, cases: Cases) -> None:
    """Even if every case is an attack. A lesser change is for `check` to judge."""
    found = changes(plan.rule, plan.scores_seen or {}, as_traffic(cases), unsafe_share=1.0)
    if problems := [changed(change) for change in found if change.kind == "rescaled"]:
        raise InputError(
            "No case was decided. Give the scores on the plan’s scale, or make a new plan.",
            problems,
        )


def _spec(plan: Plan) -> Spec | None:
    return Spec.from_json(plan.spec) if plan.spec else None


@contextmanager
def _recorded(plan: Plan, chosen: Columns) -> Iterator[Columns]:
    """How to read new files. Inside it, the lack of a monitor is explained by the plan."""
    if chosen.monitors or set(chosen.lower_is_riskier) - set(plan.columns.lower_is_riskier):
        raise InputError(
            "A plan fixes its monitors, and which way each one runs. Give their scores under the "
            "names and on the scales that it was made with, or make a new plan."
        )
    flipped = tuple(name for name in plan.columns.lower_is_riskier if name in plan.monitors)
    recorded = replace(plan.columns, files_are=None, sheets=()).overridden_by(chosen)
    try:
        yield replace(recorded, monitors=plan.monitors, lower_is_riskier=flipped)
    except NoSuchMonitor as error:
        file = (
            ", or the file that holds its scores," if plan.columns.files_are == "monitors" else ""
        )
        raise InputError(
            f"{error.summary} The plan calls {listed(list(map(quote, plan.monitors)))}. Give "
            f"each one’s column{file} that name."
        ) from None


def _named_for(plan: Plan, recorded: Columns, cases: Cases, reading: Reading) -> Cases:
    if plan.rule.needs_harm and not reading.columns.harm:
        raise InputError(
            f"The plan weighs by the harm at stake, and no column is named {quote(recorded.harm)}. "
            "Add it, or name another (--harm)."
        )
    # A file may spell a monitor's name in another case.
    named = {name: cases.scores[spelt(name, cases.scores)] for name in plan.monitors}
    return replace(cases, scores=named)
