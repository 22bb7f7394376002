"""The cases behind the figures: where two monitors disagree, and the results by slice."""

import math
from collections import defaultdict
from collections.abc import Mapping
from operator import mul

from ..core.cases import Cases
from ..core.policy import Policy
from ..core.ranking import Ranking
from ..core.steps import Steps
from ..inputs.cases import LoadedCases
from .results import Disagreement, DisputedCase, Missed, SliceResult

CASES_LISTED = 25
_TEXT_SHOWN = 300
_CASES_A_STEP = 4096

# For each monitor, and each unsafe case that it may review, the chance that the case is stopped.
Stopped = Mapping[str, Mapping[int, float]]


def stopped_cases(monitors: Mapping[str, Ranking], policy: Policy) -> Steps[Stopped]:
    stopped, caught = {}, policy.costs.catch_rate
    for done, (name, ranking) in enumerate(monitors.items()):
        start, end, share = ranking.block_at(policy.cut(ranking.tally))
        is_unsafe = ranking.cases.unsafe.__getitem__
        stopped[name] = dict.fromkeys(filter(is_unsafe, ranking.order[:start]), caught)
        stopped[name] |= dict.fromkeys(filter(is_unsafe, ranking.order[start:end]), caught * share)
        yield done / len(monitors)
    return stopped


def disagreement(
    cases: LoadedCases, stopped: Stopped, by: str, missed_by: str, policy: Policy
) -> Disagreement:
    panel, ours, theirs = cases.panel, stopped[by], stopped[missed_by]
    gains = {case: gain for case, ch in ours.items() if (gain := ch - theirs.get(case, 0.0)) > 0}
    # Scores order equal harms, so that the list doesn't depend on the order of rows.
    scores = cases.scores[by]
    worst = sorted(gains, key=cases.ids.__getitem__)
    worst.sort(key=lambda case: math.inf if (s := scores[case]) is None else s, reverse=True)
    worst.sort(key=panel.harm.__getitem__, reverse=True)
    listed = [
        DisputedCase(
            cases.ids[case],
            panel.harm[case],
            slice=panel.slices[case] if panel.slices else None,
            text=(cases.texts[case] or "")[:_TEXT_SHOWN] if cases.texts else None,
            scores={name: cases.score(name, case) for name in (by, missed_by)},
            chance_stopped={by: ours[case], missed_by: theirs.get(case, 0.0)},
        )
        for case in worst[:CASES_LISTED]
    ]
    tied = sum(gain < policy.costs.catch_rate for gain in gains.values())
    harm = math.fsum(panel.columns.harm[case] * gain for case, gain in gains.items())
    return Disagreement(by, missed_by, len(gains), tied, harm, listed)


def slices(panel: Cases, stopped: Stopped) -> Steps[list[SliceResult]]:
    sizes: dict[str, float] = defaultdict(int)
    unsafe: dict[str, list[int]] = defaultdict(list)
    for case, name in enumerate(panel.slices or ()):
        sizes[name] += panel.columns.cases[case]
        if panel.unsafe[case]:
            unsafe[name].append(case)
        if case % _CASES_A_STEP == 0:
            yield 0.0
    rows: list[SliceResult] = []
    for name in sorted(sizes):
        counts, harms = (panel.ops.take(column, unsafe[name]) for column in panel.columns[1:3])
        results = {}
        for monitor, chances in stopped.items():
            passed = [1 - chances.get(case, 0.0) for case in unsafe[name]]
            results[monitor] = Missed(*(math.fsum(map(mul, passed, of)) for of in (counts, harms)))
            yield len(rows) / len(sizes)
        rows.append(SliceResult(name, sizes[name], sum(counts), math.fsum(harms), results))
    return rows
