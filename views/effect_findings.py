"""The report that opens a measured effect task's board."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from ..scoring.effect.findings import findings_of
from ..scoring.tasks.task import Task
from ..scoring.wording import effect_findings as wording


@dataclass(frozen=True)
class ComponentRow:
    name: str
    effect: str
    interval: str
    others: Sequence[str]
    marks: Mapping[str, float]  # places on its track, in hundredths


@dataclass(frozen=True)
class FindingsView:
    noun: str
    opening: str
    headings: Sequence[str | tuple[str, str]]
    rows: Sequence[ComponentRow]
    key: str
    sections: Mapping[str, str]


def findings_view(task: Task) -> FindingsView | None:
    found = findings_of(task)
    if found is None:
        return None
    spans = [one.interval or (one.effect, one.effect) for one in found.components]
    least, most = min(0, *(low for low, _ in spans)), max(0, *(high for _, high in spans))
    table, rows = wording.columns(found), []
    for one, (low, high), cells in zip(
        found.components, spans, zip(*table.values(), strict=True), strict=True
    ):
        values = {"zero": 0, "low": low, "at": one.effect, "high": high}
        marks = {
            name: round(100 * (x - least) / (most - least or 1), 1) for name, x in values.items()
        }
        rows.append(ComponentRow(cells[0], cells[1], cells[2], cells[3:], marks))
    name, effect, interval, *others = table
    picture = Markup('<span class="unseen">The effect and its interval, drawn</span>')
    return FindingsView(
        found.noun,
        wording.opening(found),
        [name, (effect, interval), picture, *others],
        rows,
        wording.key(found),
        wording.sections(found),
    )
