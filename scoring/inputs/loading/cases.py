"""From sources and a complete spec to cases."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from unicodedata import normalize

import numpy as np

from ...core.cases import Cases
from ...errors import InputError
from ...tables.column import Column
from ..counting import Fact, Mask, Whole, count, keys, text_counts
from ..questions import Doubt, doubt, no_role, question, say
from ..reading import Reading
from ..sources import Source, as_tables, with_mode
from ..spec import Spec
from .joins import join
from .labels import label_values
from .rows import one_row_a_case, read_rows, with_ids_by_label


def load(sources: Sequence[Source], spec: Spec) -> tuple[Cases, list[Doubt]]:
    """Every case, labelled or not, and notices about its cells. Nothing is guessed.

    Unless the spec `needs_whole_files`, the one source may be any batch of its table's rows.
    """
    tables, about_tables = as_tables(sources, spec.columns.files_are)
    used = [with_mode(tables[file.source], file.mode) for file in spec.files]
    labels = label_values([source.table for source in used], spec.columns)
    files = []
    for source, file in zip(used, spec.files, strict=True):
        flipped = [own for n, own in file.monitors.items() if n in spec.columns.lower_is_riskier]
        columns = replace(spec.columns, numerators=file.numerators, lower_is_riskier=tuple(flipped))
        rows = read_rows(source, file, columns, labels)
        files.append(
            one_row_a_case(with_ids_by_label(rows) if spec.ids_by_label else rows, columns)
        )
    joined = join(files, spec.relation, spec.ids_by_file)
    scores = {n: joined.read(n, spec.confidences.get(n)) for n in spec.columns.monitors or ()}
    notices = chain(*(file.notices for file in files), *(each.notices for each in scores.values()))

    facts, blank, ones = joined.facts, np.full(joined.size, np.nan), np.ones(joined.size)
    label = np.asarray(facts.get("label", blank))
    cases = Cases(
        unsafe=label == 1,
        severity=facts.get("harm", blank if spec.columns.harm else ones),
        # Nothing is blocked here, so the benign value marks the cases that are no attack.
        benign_value=1.0 - (facts["attempt"] == 1) if "attempt" in facts else ones,
        weights=facts.get("weight", blank if spec.columns.weight else None),
        groups=_groups(facts.get("group"), joined.copied_texts(spec.columns)),
        slices=_slices(Column.of(facts["slice"])) if "slice" in facts else None,
        scores={name: each.values for name, each in scores.items()},
        lower_is_riskier=spec.columns.lower_is_riskier,
        ids=joined.ids(),
        texts=facts.get("text"),
        labelled=~np.isnan(label),
    )
    return cases, [*about_tables, *notices]


def judged(cases: Cases, reading: Reading, keep_unlabelled: bool = False) -> tuple[Cases, Reading]:
    """The cases that monitors can be judged on. The reading gains a notice for any others."""
    kept, notices = np.ones(len(cases), bool), []
    for kind, rows in _left_out(cases):
        if found := int((rows & kept).sum()):
            notices.append(doubt(kind, count=found, cases=len(cases)))
            kept &= ~rows
    reading = reading.noting(*reversed(notices))
    if not kept.any():
        raise InputError(say("no_case_left", cause=notices[0].text))
    if keep_unlabelled and not np.all(cases.labelled):
        # Such a case says how often a rule reviews, if it was scored and has a weight.
        scored = ~np.all([np.isnan(scores) for scores in cases.scores.values()], axis=0)
        weighed = True if cases.weights is None else np.asarray(cases.weights) > 0
        cases = cases.take(np.flatnonzero(kept | (~np.asarray(cases.labelled) & scored & weighed)))
    else:
        cases = replace(cases.take(np.flatnonzero(kept)) if notices else cases, labelled=None)
    # Only an unsafe case does its harm, so a safe one may leave it out.
    _check_none(cases, np.isnan(cases.severity) & cases.unsafe, "harm", reading.columns.harm)
    if cases.weights is not None:
        _check_none(cases, np.isnan(cases.weights), "weight", reading.columns.weight)
        if (mean := math.fsum(cases.weights) / len(cases)) < 1:
            cases = replace(cases, weights=np.asarray(cases.weights) / mean)
            reading = reading.noting(doubt("weights_scaled"))
    return _with_slices_spelt_alike(cases, reading)


def _with_slices_spelt_alike(cases: Cases, reading: Reading) -> tuple[Cases, Reading]:
    """Names that differ only as typing does are one slice, under its commonest spelling."""
    slices = Column.of(cases.slices or ())
    counts, usual, spelt = text_counts([slices]), dict[str, str](), {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        spelt[name] = usual.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
    if not (others := [name for name in spelt if spelt[name] != name]):
        return cases, reading
    slices = Column.of(spelt[name] for name in slices.levels()).take(slices.codes())
    merged = doubt("slices_merged", names=others, usual=[spelt[name] for name in others])
    return replace(cases, slices=slices), reading.noting(merged)


def _groups(named: Fact | None, texts: Column | None) -> Whole | None:
    """Copies are one group: cases with the same text, or groups with the same set of texts."""
    groups = None if named is None else _alike(Column.of(named))
    if texts is None or groups is None:
        return groups if texts is None else _alike(texts)
    held: list[set[int]] = [set() for _ in range(count(groups))]
    for group, text in zip(groups.tolist(), _alike(texts).tolist(), strict=True):
        held[group].add(text)
    numbers: dict[frozenset[int], int] = {}
    merged = np.array([numbers.setdefault(frozenset(each), len(numbers)) for each in held])
    # What every group has is the task's wording, and no sign of a copy.
    return merged[groups] if len(numbers) > 1 else groups


def _alike(names: Column) -> Whole:
    """A number for each name. A case with a blank stands alone."""
    if "" not in names:
        return names.codes()
    texts, codes = names.distinct()
    return keys(np.where(codes == texts.index(""), len(texts) + np.arange(len(codes)), codes))


def _slices(names: Column) -> Column:
    texts, codes = names.distinct()
    return Column.of(text or "(none)" for text in texts).take(codes) if "" in texts else names


def _left_out(cases: Cases) -> Iterator[tuple[str, Mask]]:
    """Each reason not to judge a case, and the cases that have it. A case's first counts."""
    if cases.labelled is not None:
        yield "unlabelled", ~np.asarray(cases.labelled)
    if cases.weights is not None:
        yield "weightless", np.asarray(cases.weights) == 0
    did_harm = np.asarray(cases.unsafe) & (np.asarray(cases.severity) > 0)
    failed = (np.asarray(cases.benign_value) == 0) & ~did_harm
    if failed.any():
        unscored = [np.isnan(scores) for scores in cases.scores.values()]
        # A monitor may have been shown only the attacks that worked. Reviewing the others first,
        # as missing, would spend its budget on nothing.
        shown_none = failed.sum() > 1 and any(each[failed].all() for each in unscored)
        yield "unscored_attacks", failed if shown_none else failed & np.all(unscored, axis=0)


def _check_none(cases: Cases, lacking: Mask, role: str, column: str | None) -> None:
    if lacking.any():
        ids = Column.of(cases.ids or ()).take(lacking)
        problems = (say("lacks", case=case, role=role) for case in ids)
        raise question(f"needs_{role}", [no_role(role)], problems=problems, column=column)
