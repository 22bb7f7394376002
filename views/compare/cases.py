"""The cases that one monitor stopped and another missed, and the results by slice."""

from collections import Counter

from ...scoring import words
from ...scoring.compare.standings import leaders
from ...scoring.compare.wording import amount, count, joined
from ...scoring.files import Json
from ..chart import captioned
from ..grids import Tile, heatmap
from ..html import Html, details, join, table, tag
from .view import View

_CASES_OPEN = 5
_SLICES_SHOWN = 30


def disagreements(view: View) -> Html:
    found = view.report["disagreements"]
    if not found:
        return tag("p", "This needs two different monitors.", class_="small")
    return tag("div", [_disagreement(view, each) for each in found], class_="columns")


def slices(view: View) -> Html:
    parts = sorted(view.report["slices"], key=lambda part: -part["harm"])
    if not parts:
        hint = "Choose a slice column, such as a category, to see where each monitor fails."
        return tag("p", hint, class_="small")
    names = list(view.colours)
    missed = [{n: part["observers"][n]["missed_harm"] for n in names} for part in parts]
    best = [leaders(harms) if len(names) > 1 else [] for harms in missed]

    def tile(part: Json, name: str, harm: float, winners: list[str]) -> Tile:
        text = tag("b", amount(harm)) if winners == [name] else amount(harm)
        return Tile(text, harm / part["harm"] if part["harm"] else 0, None)

    rows = [
        (
            join(part["slice"], tag("small", f"{part['unsafe']:,} unsafe of {part['cases']:,}")),
            [
                Tile(amount(part["harm"]), 0, None),
                *(tile(part, n, harms[n], winners) for n in names),
            ],
        )
        for part, harms, winners in zip(parts[:_SLICES_SHOWN], missed, best, strict=False)
    ]
    wins = Counter(winners[0] for winners in best if len(winners) == 1).most_common()
    worst = max(zip(parts, missed, strict=True), key=lambda pair: min(pair[1].values()))[0]
    title = f"The most harm gets through in {worst['slice']}"
    if not any(harm for harms in missed for harm in harms.values()):
        title = "No harm gets through in any slice"
    elif wins:
        (first, most), *others = wins
        title = f"{first} misses least in {most} of {count(len(parts), 'slice')}"
        title += f"; {joined([f'{name} in {n}' for name, n in others])}" if others else ""
    note = (
        "Missed harm in each slice, from the one decision over all cases. A stronger shade is a "
        f"larger share of the slice’s harm. {_on_which_cases(view)}"
    )
    if len(parts) > _SLICES_SHOWN:
        note += f" These are the {_SLICES_SHOWN} with the most harm; the JSON report has all."
    return heatmap(title, "Slice", ["Harm at stake", *map(view.name, names)], rows, note)


def _disagreement(view: View, found: Json) -> Html:
    by, missed_by, cases = found["stopped_by"], found["missed_by"], found["worst"]
    if not cases:
        return captioned(f"{by} stops nothing that {missed_by} misses", "", Html())
    title = f"{by} stops {count(found['count'], 'unsafe case')} that {missed_by} misses"
    columns = ["Case", "Harm", by, missed_by]
    rows = [
        [
            join(case["text"], _about(case)) if case["text"] else case["id"],
            amount(case["harm"]),
            *(_score(case, name) for name in (by, missed_by)),
        ]
        for case in cases
    ]
    body = table(title, columns, rows[:_CASES_OPEN], css="cases")
    if rest := rows[_CASES_OPEN:]:
        more = table(f"{title}, continued", columns, rest, css="cases")
        body = join(body, details(f"The next {len(rest)}", more))
    luck = f" For {found['tied']:,} of them it depends on a tie." if found["tied"] else ""
    note = f"Worth {count(found['harm'], 'harm point')}, worst first.{luck} {_on_which_cases(view)}"
    return captioned(title, note, body)


def _about(case: Json) -> Html:
    return tag("small", " · ".join(filter(None, (case["id"], case["slice"]))))


def _score(case: Json, name: str) -> Html:
    score, chance = case["scores"][name], case["chance_stopped"][name]
    fate = {0: "missed", 1: "stopped"}.get(chance, f"{words.percent(chance, 0)} in a tie")
    return join(
        "no score" if score is None else f"{score:.6g}".replace("-", "−"), tag("small", fate)
    )


def _on_which_cases(view: View) -> str:
    if view.report["settings"]["attack_rate"] is None:
        return ""
    return "These are the table’s own cases, cut where the budget ends at this attack rate."
