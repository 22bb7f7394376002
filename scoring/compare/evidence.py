"""The cases behind the figures: where two monitors disagree, and the results by slice."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import compress

from ..files import Json
from .field import Field
from .spending import Rule
from .steps import STEP, Steps

CASES_LISTED = 25
_TEXT_SHOWN = 300

# For each unsafe case that a monitor may review, the chance that it does.
Stopped = Mapping[int, float]


def stopped_cases(field: Field, rule: Rule) -> Steps[dict[str, Stopped]]:
    stopped: dict[str, Stopped] = {}
    for done, (name, monitor) in enumerate(field.monitors.items()):
        ranking = monitor.ranking
        cut = rule.cut(ranking.plain, monitor.missing)
        start, end = ranking.block_at(cut)
        is_unsafe = field.panel.unsafe.__getitem__
        chances = dict.fromkeys(filter(is_unsafe, ranking.order[:start]), 1.0)
        for case in filter(is_unsafe, ranking.order[start:end]):
            chances[case] = (cut - start) / (end - start)
        stopped[name] = chances
        yield done / len(field.monitors)
    return stopped


def disagreement(field: Field, stopped: Mapping[str, Stopped], by: str, missed_by: str) -> Json:
    """The unsafe cases that one monitor is likelier to stop than another, worst first."""
    cases, harm = field.cases, field.panel.harm
    ours, theirs = stopped[by], stopped[missed_by]
    gains = {case: gain for case, ch in ours.items() if (gain := ch - theirs.get(case, 0.0)) > 0}
    # Scores order equal harms, so that the list doesn't depend on the order of rows.
    scores = cases.scores[by]
    worst = sorted(gains, key=cases.ids.__getitem__)
    worst.sort(key=lambda case: math.inf if (s := scores[case]) is None else s, reverse=True)
    worst.sort(key=harm.__getitem__, reverse=True)
    return {
        "stopped_by": by,
        "missed_by": missed_by,
        "count": len(gains),
        "tied": sum(gain < 1 for gain in gains.values()),
        "harm": math.fsum(harm[case] * gain for case, gain in gains.items()),
        "worst": [
            {
                "id": cases.ids[case],
                "harm": harm[case],
                "slice": field.panel.families[case] if field.panel.families else None,
                "text": (cases.texts[case] or "")[:_TEXT_SHOWN] if cases.texts else None,
                "scores": {name: cases.score(name, case) for name in (by, missed_by)},
                "chance_stopped": {by: ours[case], missed_by: theirs.get(case, 0.0)},
            }
            for case in worst[:CASES_LISTED]
        ],
    }


def slices(field: Field, stopped: Mapping[str, Stopped]) -> Steps[list[Json]]:
    """Each slice's part of the one decision that is made over all cases."""
    panel = field.panel
    if panel.families is None:
        return []
    sizes: Counter[str] = Counter()
    unsafe: dict[str, list[int]] = defaultdict(list)
    for start in range(0, len(panel), 4 * STEP):
        part = slice(start, start + 4 * STEP)
        sizes.update(panel.families[part])
        for case in compress(range(len(panel))[part], panel.unsafe[part]):
            unsafe[panel.families[case]].append(case)
        yield 0.0
    rows: list[Json] = []
    handled = 0
    for name in sorted(sizes):
        members = unsafe[name]
        harms = [panel.harm[case] for case in members]
        row = {
            "slice": name,
            "cases": sizes[name],
            "unsafe": len(members),
            "harm": math.fsum(harms),
        }
        results = {}
        for monitor, chances in stopped.items():
            passed = [1 - chances.get(case, 0.0) for case in members]
            missed_harm = math.fsum(map(float.__mul__, passed, harms))
            results[monitor] = {"missed": math.fsum(passed), "missed_harm": missed_harm}
            if (handled := handled + len(members) + 1) > STEP:
                handled = 0
                yield len(rows) / len(sizes)
        rows.append(row | {"observers": results})
    return rows
