"""Propose, then load: labelled cases to compare or plan on, and new ones to run a plan on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..core.cases import Cases
from ..errors import InputError, quote
from ..tables import read_batches
from ..tables.formats import FORMATS
from ..tables.table import column_key
from .columns import Columns
from .loading.cases import judged, load
from .loading.labels import label_values
from .proposing.labels import label_notices
from .proposing.proposal import Proposal, propose
from .proposing.suspicions import failure_notices
from .questions import Doubt, doubt, no_role, question, say
from .reading import Reading
from .sources import Source, open_sources
from .spec import Chosen, Spec


class RepeatsAcrossBatches(InputError):
    """An ID is in two batches. Only `read_new` can tell whether its rows are plain copies."""


def read_labelled(
    inputs: object,
    chosen: Chosen = None,
    save_columns: str | PathLike[str] | None = None,
    keep_unlabelled: bool = False,
) -> tuple[Cases, Reading]:
    """The labelled cases in whatever `open_sources` takes. Raises a Question when in doubt."""
    if isinstance(chosen, str | PathLike):
        chosen = Spec.read(chosen)
    if not isinstance(chosen, Spec | Columns | None):
        raise InputError(
            f"`columns` is {quote(chosen)}. Give Columns(...), or a saved file’s path."
        )
    sources = open_sources(inputs)
    if isinstance(chosen, Spec):
        proposal = propose(sources, chosen.columns, saved=chosen)
    else:
        proposal = propose(sources, chosen or Columns())
    if not proposal.spec.columns.monitors:
        raise question("choose_a_monitor", options=["monitors"])
    cases, _ = load(sources, proposal.spec)
    found = judged(cases, proposal.reading, keep_unlabelled)
    if save_columns is not None:
        proposal.spec.save(save_columns)
    return found


def read_new(
    inputs: object, recorded: Columns, chosen: Columns | None = None, saved: Spec | None = None
) -> tuple[Cases, Reading]:
    """Every case in new files, read as a plan's own were.

    `chosen` is what the user has changed. A plan of the first version has no `saved` spec.
    """
    sources = open_sources(inputs)
    proposal = _propose_new(sources, recorded, chosen or Columns(), saved)
    return load(sources, proposal.spec)[0], proposal.reading


def new_batches(
    inputs: object, recorded: Columns, chosen: Columns | None = None, saved: Spec | None = None
) -> Iterator[tuple[Cases, Reading]]:
    """As `read_new`, a batch at a time where the files allow it. Each reading covers all so far."""
    if path := _one_long_file(inputs):
        batches = (Source(path.name, table) for table in read_batches(path))
        if first := next(batches, None):
            proposal = _propose_new([first], recorded, chosen or Columns(), saved)
            if not proposal.spec.needs_whole_files:
                yield from _loaded(chain([first], batches), proposal)
                return
    yield read_new(inputs, recorded, chosen, saved)


def _propose_new(
    sources: Sequence[Source], recorded: Columns, chosen: Columns, saved: Spec | None
) -> Proposal:
    """Where the files lack the plan's label, weight or group, it is guessed as `compare` would."""
    sheets = {column_key(source.table.sheet) for source in sources}
    if saved and not chosen.sheets and sheets.issuperset(map(column_key, saved.columns.sheets)):
        recorded = replace(recorded, sheets=saved.columns.sheets)
    absent = [
        role
        for role in ("label", "weight", "group")
        if getattr(chosen, role) is None
        and not any(source.table.has(getattr(recorded, role)) for source in sources)
    ]
    opened: dict[str, Any] = dict.fromkeys(absent)
    if "label" in absent:
        opened |= {"unsafe_value": chosen.unsafe_value, "safe_value": chosen.safe_value}
    notices = []
    try:
        proposal = propose(sources, replace(recorded, **opened), for_plan=True, saved=saved)
    except InputError as error:
        # A doubtful guess must not stop a plan from being run.
        proposal = propose(sources, recorded, for_plan=True, saved=saved)
        notices.append(doubt("no_new_roles", cause=error.summary))
    for role in absent:
        if (column := getattr(proposal.spec.columns, role)) not in ("", getattr(recorded, role)):
            notices.append(doubt("new_role", [no_role(role)], column=column, role=role))
    return replace(proposal, reading=proposal.reading.noting(*notices))


def _one_long_file(inputs: object) -> Path | None:
    """The path, if the inputs are one file in a format that can be read in batches."""
    given = inputs[0] if isinstance(inputs, list | tuple) and len(inputs) == 1 else inputs
    if not isinstance(given, str | PathLike) or not Path(given).is_file():
        return None
    suffixes = {suffix for format in FORMATS if format.batches for suffix in format.suffixes}
    return Path(given) if suffixes.intersection(Path(str(given).lower()).suffixes) else None


def _loaded(batches: Iterable[Source], proposal: Proposal) -> Iterator[tuple[Cases, Reading]]:
    spec, reading, hashes = proposal.spec, proposal.reading, []
    for number, batch in enumerate(batches):
        cases, notices = load([batch], spec)
        if spec.files[0].id:
            hashes.append(np.fromiter(map(hash, cases.ids or ()), np.int64))
        if number:
            notices += failure_notices(cases.scores, spec.columns)
            reading = _extended(reading, batch, notices)
        yield cases, reading
    if hashes[1:]:
        every = np.concatenate(hashes)
        every.sort()
        if (every[1:] == every[:-1]).any():
            raise RepeatsAcrossBatches(say("repeated_late", file=reading.files[0].name))


def _extended(reading: Reading, batch: Source, notices: Sequence[Doubt]) -> Reading:
    """The reading, with one more batch's rows, labels and notices counted in."""
    file = replace(reading.files[0], rows=reading.files[0].rows + len(batch.table))
    rows: Counter[Any] = Counter()
    for label in (*reading.labels, *label_values([batch.table], reading.columns)):
        rows[replace(label, rows=0)] += label.rows
    labels = tuple(replace(label, rows=count) for label, count in rows.items())
    merged: dict[tuple[str, str], Doubt] = {}
    for notice in (*reading.notices, *notices, *label_notices(reading.columns, labels)):
        key = notice.kind, repr({**notice.fields, "count": 0, "labels": ()})
        if key in merged and "count" in notice.fields:
            total = merged[key].fields["count"] + notice.fields["count"]
            notice = replace(notice, fields={**notice.fields, "count": total})
        merged[key] = notice
    return replace(reading, files=(file,), labels=labels, notices=tuple(merged.values()))
