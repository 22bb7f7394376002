"""What a report shows to be true, in plain text: for the terminal, and as titles on the page."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from .. import words
from ..files import Json
from ..uncertainty import sign
from .standings import REFERENCE_TITLES, leaders
from .wording import Measure, amount, count, joined

ROLE_TITLES = {
    "label": "label",
    "id": "ID",
    "harm": "harm",
    "group": "group",
    "slice": "slice",
    "text": "text",
    "monitor_column": "monitor names",
    "score_column": "scores",
}
_STRETCHES_TOLD = 4
_REVERSALS_TOLD = 3


def standings_table(report: Json) -> tuple[list[str], list[list[str]]]:
    measure = Measure.of(report)
    named = [*report["observers"].items()]
    named += [(f"({REFERENCE_TITLES[name]})", row) for name, row in report["references"].items()]
    columns = ["Monitor", "Rank", "AUROC", measure.name.capitalize(), "95% interval", "Loss"]
    columns += ["Reviews", "Missing", "Tied"]
    rows = [
        [
            name,
            words.rank(row["rank"]),
            words.number(row["prediction"]["auroc"]),
            measure.total(row["decision"]["loss"]),
            measure.span(row["decision"]["loss_interval"] or ()) or words.UNDEFINED,
            f"{row['decision']['loss']:.4g}",
            amount(row["decision"]["reviews"]),
            f"{row['missing']:,}" if "ties" in row else "",
            f"{row['ties']['cases']:,}" if "ties" in row else "",
        ]
        for name, row in named
    ]
    return columns, rows


def remarks(report: Json) -> list[str]:
    """The paragraphs under the terminal's table."""
    several = len(report["observers"]) > 1
    paragraphs = [
        [winners_by_budget(report) + ".", *reversals(report)] if several else [],
        [report["settings"]["convention"], _other_meaning(report), *ties_and_gaps(report)],
        [how_it_was_read(report), resampling(report)],
    ]
    return [text for lines in paragraphs if (text := "\n".join(filter(None, lines)))]


def sole_winners(report: Json) -> list[Json]:
    """Stretches of the curve that one monitor wins. Ties within a stretch don't break it."""
    stretches: list[Json] = []
    for run in report["curve"]["winners"]:
        if len(run["observers"]) == 1:
            if stretches and stretches[-1]["observers"] == run["observers"]:
                stretches[-1]["to"] = run["to"]
            else:
                stretches.append(dict(run))
    return stretches


def winners_by_budget(report: Json) -> str:
    stretches = sole_winners(report)
    if not stretches:
        return "No monitor leads alone at any budget"
    names = [stretch["observers"][0] for stretch in stretches]
    if len(stretches) == 1:
        never_behind = all(names[0] in run["observers"] for run in report["curve"]["winners"])
        return (
            f"{names[0]} leads or ties at every budget tried"
            if never_behind
            else f"Only {names[0]} ever leads alone"
        )
    if len(stretches) > _STRETCHES_TOLD:
        among = joined(list(dict.fromkeys(names)))
        return f"The lead changes {len(stretches) - 1} times as the budget grows, among {among}"
    takeovers = [
        f"{after['observers'][0]} from {budget_name(after['from'])}"
        for _, after in pairwise(stretches)
    ]
    return f"The winner changes with the budget: {names[0]}, then {joined(takeovers)}"


def leaders_in_words(losses: Mapping[str, float]) -> str:
    best = leaders(losses)
    return f"{joined(best)} {'tie' if len(best) > 1 else 'leads'}"


def budget_name(budget: str) -> str:
    return budget if "%" in budget else count(int(budget), "review")


def reversed_pairs(report: Json) -> list[Json]:
    return [
        pair
        for pair in report["differences"]
        if pair["reversed"] and not pair["second_is_reference"]
    ]


def reversals(report: Json) -> list[str]:
    """The pairs in which the better ranker makes the worse decision."""
    pairs, found = reversed_pairs(report), []
    for pair in pairs[:_REVERSALS_TOLD]:
        doubt = ""
        if pair["loss_interval"] and not (
            sign(pair["loss_interval"]) and sign(pair["auroc_interval"])
        ):
            doubt = ", though the data can’t confirm it"
        found.append(
            f"{pair['second']} has a higher AUROC than {pair['first']} "
            f"but loses more at this budget{doubt}."
        )
    if len(pairs) > _REVERSALS_TOLD:
        found.append(f"The order reverses in {count(len(pairs) - _REVERSALS_TOLD, 'more pair')}.")
    return found


def ties_and_gaps(report: Json) -> list[str]:
    measure, found = Measure.of(report), []
    for name, row in report["observers"].items():
        best, worst = (row["decision"][f"missed_harm_{end}"] for end in ("best", "worst"))
        if best is not None and amount(best) != amount(worst):
            found.append(
                f"{name}: the budget ends inside a tie of {row['ties']['at_budget']:,} cases, so "
                f"its missed harm is {amount(best)} at best and {amount(worst)} at worst."
            )
        if passed := row["if_missing_pass"]:
            found.append(
                f"{name}: {measure.name} {measure.total(row['decision']['loss'])} with missing "
                f"scores reviewed first, and {measure.total(passed['loss'])} if they pass."
            )
    return found


def cases_in_words(report: Json) -> str:
    cases = report["cases"]
    groups = f" in {count(cases['groups'], 'group')}" if cases["groups"] else ""
    return f"{count(cases['total'], 'case')}{groups}, {cases['unsafe']:,} of them unsafe"


def how_it_was_read(report: Json) -> str:
    columns = report["columns"]
    roles = [f"{title} = {columns[role]}" for role, title in ROLE_TITLES.items() if columns[role]]
    text = f"Read {cases_in_words(report)}. Columns: {', '.join(roles)}."
    if not columns["harm"]:
        text += " Each miss costs 1."
    for title, names in (("Lower is riskier for", "lower_is_riskier"), ("Not used:", "unused")):
        if columns[names]:
            text += f" {title} {_some(columns[names])}."
    return text


def resampling(report: Json) -> str:
    if not report["resamples"]:
        return ""
    unit = (
        f"groups ({report['columns']['group'] or report['columns']['id']})"
        if report["cases"]["groups"]
        else "cases"
    )
    return (
        f"95% intervals from {report['resamples']:,} paired resamples of {unit}. "
        "Rank ranges are pairwise: monitors share a rank when the data can’t order them."
    )


def _other_meaning(report: Json) -> str:
    measure = Measure.of(report)
    other = "all" if report["settings"]["budget_of"] == "honest" else "honest"
    results = [
        f"{name} {measure.total(found['loss'])} with {count(found['reviews'], 'review')}"
        for name, row in report["observers"].items()
        if (found := row["by_budget_of"][other])
    ]
    if not results:
        return ""
    return (
        f"As a budget of {other} cases (--budget-of {other}), {measure.name}: {'; '.join(results)}."
    )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")
