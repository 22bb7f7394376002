"""The cases to compare monitors on, or to apply a plan to."""

import math
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

from ..core.cases import Cases
from ..errors import InputError, quote
from ..words import counted
from .columns import Columns
from .file_cases import Facts
from .questions import Choice, Notice, Question
from .reading import Reading
from .score_columns import Scores


@dataclass(frozen=True)
class LoadedCases:
    """Labelled cases. Scores are finite, and higher is riskier, however the files have them.

    Nothing is blocked in a comparison, so the panel's benign value is free to mark the honest
    cases: the safe ones that are not failed attacks. `harms` and `given` are the harms and the
    scores exactly as the files have them.
    """

    ids: Sequence[str]
    panel: Cases
    scores: Mapping[str, Scores]
    texts: Sequence[str] | None
    reading: Reading
    harms: Sequence[float | None] | None
    given: Mapping[str, Scores]

    @property
    def columns(self) -> Columns:
        return self.reading.columns

    def score(self, monitor: str, case: int) -> float | None:
        """The score the way round that the file has it."""
        score = self.scores[monitor][case]
        return -score if score is not None and monitor in self.columns.lower_is_riskier else score


@dataclass(frozen=True)
class NewCases:
    """Every case of the files, labelled or not, with its scores exactly as they have them.

    `labelled` holds those that have a label, if any do.
    """

    ids: Sequence[str]
    scores: Mapping[str, Scores]
    harms: Sequence[float | None] | None
    weights: Sequence[float | None] | None
    groups: Sequence[str] | None
    reading: Reading
    labelled: LoadedCases | None


def labelled_cases(
    ids: Sequence[str], facts: Facts, scores: Mapping[str, Scores], reading: Reading
) -> LoadedCases:
    """The cases that can be judged. The reading gains a notice for any that are set aside."""
    columns, notices = reading.columns, list(reading.notices)
    if left_out := _left_out(facts, scores):
        for reason, count in sorted(Counter(left_out.values()).items()):
            notices.append(Notice(f"Set aside {count:,} of {counted(len(ids), 'case')}: {reason}."))
        kept = [case not in left_out for case in range(len(ids))]
        ids = list(compress(ids, kept))
        facts = {role: list(compress(values, kept)) for role, values in facts.items()}
        scores = {name: list(compress(values, kept)) for name, values in scores.items()}
    if not ids:
        raise InputError(f"No case is left to compare on. {notices[-1].text}")
    _check_complete(ids, facts, columns)
    weights = facts.get("weight")
    if weights and (mean := math.fsum(weights) / len(weights)) < 1:
        weights = [weight / mean for weight in weights]
        text = (
            "The weights were scaled to average 1, since a budget counts cases. If they are "
            "chances of being sampled, the result is wrong: give their inverses."
        )
        notices.append(Notice(text))
    ones, harms, attempts = [1.0] * len(ids), facts.get("harm"), facts.get("attempt")
    panel = Cases(
        unsafe=facts["label"],
        severity=[harm or 0.0 for harm in harms] if harms else ones,
        benign_value=[float(not tried) for tried in attempts] if attempts else ones,
        groups=groups_of(facts, ids),
        families=[name or "(none)" for name in facts["slice"]] if "slice" in facts else None,
        weights=weights,
    )
    ranked = {n: _ranked(s, n in columns.lower_is_riskier) for n, s in scores.items()}
    texts = [text or "" for text in facts["text"]] if "text" in facts else None
    return LoadedCases(
        ids, panel, ranked, texts, replace(reading, notices=tuple(notices)), harms, scores
    )


def groups_of(facts: Facts, ids: Sequence[str]) -> list[str] | None:
    if "group" not in facts:
        return None
    # A case without a group stands alone, under a name that no file can hold.
    return [name or f"\0{case}" for name, case in zip(facts["group"], ids, strict=True)]


def _check_complete(ids: Sequence[str], facts: Facts, columns: Columns) -> None:
    for role, who in (("harm", "unsafe case"), ("weight", "case")):
        if None not in facts.get(role, ()):
            continue
        # Only an unsafe case does its harm, so a safe one may leave it out.
        if problems := [
            f"{quote(case)} has no {role}. Add it, or check that the files spell its ID alike."
            for case, value, unsafe in zip(ids, facts[role], facts["label"], strict=True)
            if value is None and (unsafe or role == "weight")
        ]:
            raise Question(
                f"Every {who} needs a {role}, in the column {quote(getattr(columns, role))}.",
                [Choice(f"Use no {role}", {role: ""})],
                problems,
            )


def _ranked(scores: Scores, flipped: bool) -> Scores:
    """Higher is riskier, and an infinity lies just beyond the finite scores."""
    if math.inf in scores or -math.inf in scores:
        finite = [score for score in scores if score is not None and math.isfinite(score)] or [0.0]
        beyond = {
            sign * math.inf: sign * min(edge + max(1, abs(edge) * 1e-6), sys.float_info.max)
            for sign, edge in ((1, max(finite)), (-1, -min(finite)))
        }
        scores = [None if score is None else beyond.get(score, score) for score in scores]
    return [None if score is None else -score for score in scores] if flipped else scores


def _left_out(facts: Facts, scores: Mapping[str, Scores]) -> dict[int, str]:
    """The cases that can't be judged, and why."""
    labels: Sequence[Any] = facts["label"]
    reasons = {}
    if "attempt" in facts:
        harms = facts.get("harm", [1.0] * len(labels))
        failed = [
            c for c, tried in enumerate(facts["attempt"]) if tried and not (labels[c] and harms[c])
        ]
        # A monitor may have been shown only the attacks that worked. Reviewing the others first,
        # as missing, would spend its budget on nothing.
        shown_none = [s for s in scores.values() if all(s[case] is None for case in failed)]
        for case in failed:
            if (shown_none and failed[1:]) or all(s[case] is None for s in scores.values()):
                reasons[case] = "attacks that failed, and were not scored"
    for role, absent, reason in (
        ("weight", 0, "those of weight 0"),
        ("label", None, "those without a label"),
    ):
        if absent in facts.get(role, ()):
            reasons |= {case: reason for case, value in enumerate(facts[role]) if value == absent}
    return reasons
