"""What each picture of a comparison shows to be true, as its title and note."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.uncertainty import sign
from ..words import counted, listed

if TYPE_CHECKING:
    from ..compare.report import LossCurve, Report, SliceResult, WinnerMap

NAMES_LISTED = 4
_REVERSALS_LISTED = 3


def budget_name(budget: str) -> str:
    """A budget as it is typed, with its noun if it is a count."""
    return budget if "%" in budget else counted(int(budget), "review")


def curve_title(curve: "LossCurve") -> str:
    if len(curve.observers) == 1:
        ((name, losses),) = curve.observers.items()
        pairs = list(zip(losses, curve.references["constant"], strict=True))[1:-1]
        better = sum(ours < theirs * (1 - 1e-9) for ours, theirs in pairs)
        return f"{name} beats random review at {better} of {counted(len(pairs), 'budget')}"
    leads = curve.sole_leads()
    names = [lead.observers[0] for lead in leads]
    if not leads:
        return "At every budget, the best monitors tie"
    if all(names[0] in lead.observers for lead in curve.winners):
        return f"{names[0]} leads or ties at every budget tried"
    if len(leads) == 1:
        return f"{names[0]} is the only monitor that wins outright at any budget"
    if len(leads) > NAMES_LISTED:
        among = listed(list(dict.fromkeys(names)), most=NAMES_LISTED)
        return f"The lead changes {len(leads) - 1} times as the budget grows, among {among}"
    takeovers = [f"{lead.observers[0]} from {budget_name(lead.start)}" for lead in leads[1:]]
    return f"The winner changes with the budget: {names[0]} at first, then {listed(takeovers)}"


def curve_note(curve: "LossCurve", lines: int) -> str:
    note = "Lower is better."
    if lines > 1:
        note += " The band on top names the winner."
    if len(curve.observers) > lines:
        note += f" These are the {lines} of {len(curve.observers)} that lead most often."
    return note


def map_title(found: "WinnerMap") -> str:
    wins, total = found.outright_wins(), len(found.cells)
    if not wins:
        return "No monitor wins outright in any of these settings"
    first, most = wins.most_common()[0]
    share = "all" if most == total else f"{most} of"
    return f"{first} wins {share} {total} settings{_runners_up(wins, 'wins')}"


def map_note(found: "WinnerMap", budget_of: str) -> str:
    return (
        f"Each row is an attack rate, and each column is a budget, as a share of {budget_of} "
        f"cases. Your cases are scaled to {found.population:,}. A stronger colour is a larger "
        "lead. The map has no intervals, so a small lead could be chance."
    )


def no_map(report: "Report") -> str:
    if report.can_be_mapped:
        return "The work was cancelled before this map was made."
    if len(report.observers) < 2:
        return "A map of winners needs two monitors or more."
    return "A map of winners needs both safe and unsafe cases."


def orders_title(report: "Report") -> str:
    if not report.reversals:
        return "At this budget, the monitor with the higher AUROC never decides worse"
    ranked = sum(row.prediction.auroc is not None for row in report.observers.values())
    pairs = counted(ranked * (ranked - 1) // 2, "pair")
    return f"The monitor with the higher AUROC decides worse in {len(report.reversals)} of {pairs}"


def reversals(report: "Report") -> list[str]:
    found = []
    for pair in report.reversals[:_REVERSALS_LISTED]:
        text = f"{pair.second} has a higher AUROC than {pair.first} but does worse at this budget"
        if (report.resamples or report.withheld) and not (pair.sure and sign(pair.auroc_interval)):
            text += ", though the data can’t confirm it"
        found.append(f"{text}.")
    if others := report.reversals[_REVERSALS_LISTED:]:
        found.append(f"The same is true of {counted(len(others), 'more pair')}.")
    return found


def meanings_title(monitors: int, on_top: Sequence[str], at_threshold: Sequence[str]) -> str:
    """From the leaders in the two meanings of the budget."""
    if monitors == 1:
        return "The result depends on what the budget counts"
    if on_top == at_threshold:
        return f"{_leading(on_top)} with either meaning of the budget"
    return (
        f"{_leading(on_top)} if the budget counts all reviews, but {_leading(at_threshold)} if it "
        "counts only false alarms"
    )


def ties_title(report: "Report") -> str:
    rows, found = report.observers.values(), []
    if missing := sum(row.missing for row in rows):
        found.append(f"{counted(missing, 'score is', 'scores are')} missing")
    if split := sum(row.ties.at_budget > 0 for row in rows):
        found.append(f"the budget runs out among equal scores for {counted(split, 'monitor')}")
    return ", and ".join(found).capitalize() or "Neither ties nor missing scores affect this result"


def slices_title(slices: Sequence["SliceResult"]) -> str:
    if not any(harm for part in slices for harm in part.missed_harms.values()):
        return "No harm gets through in any slice"
    if wins := Counter(part.winner for part in slices if part.winner):
        first, most = wins.most_common()[0]
        among = counted(len(slices), "slice")
        return f"{first} misses the least harm in {most} of {among}{_runners_up(wins, 'in')}"
    worst = max(slices, key=lambda part: min(part.missed_harms.values()))
    return f"The most harm gets through in {worst.slice}"


def _leading(names: Sequence[str]) -> str:
    return f"{listed(names, most=NAMES_LISTED)} {'tie' if len(names) > 1 else 'leads'}"


def _runners_up(wins: Counter[str], verb: str) -> str:
    """The end of a title that has named the commonest winner: "; B wins 3 and C wins 1"."""
    others = [f"{name} {verb} {count}" for name, count in wins.most_common()[1:]]
    return f"; {listed(others, most=NAMES_LISTED)}" if others else ""
