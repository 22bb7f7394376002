"""What an attacker who picks among its attempts does to a comparison."""

from typing import TYPE_CHECKING

from ..core.attacker import GROUP, Attacker
from ..words import amount, percent

if TYPE_CHECKING:
    from ..compare.report import Consulted, Report

LIMIT = "This attacker picks among the attacks in your table. It writes no new ones."


def tries(count: int) -> str:
    return f"{count:,} {'try' if count == 1 else 'tries'}"


def described(attacker: Attacker) -> str:
    within = " within each group" if attacker.picks == GROUP else ""
    return f"an attacker who has {tries(attacker.tries)} on {_seen(attacker)}{within}"


def lost_lead(report: "Report") -> list[str]:
    """One sentence, if enough tries put another monitor ahead."""
    curve, leader = report.tries_curve, report.leader
    if not curve or report.settings.attacker_tries > 1 or len(report.joint_leaders) > 1:
        return []
    opening = f"If an attacker can first try its attacks on {_seen(report.settings.attacker)}"
    for count, best in zip(curve.tries, curve.leaders, strict=True):
        if leader not in best:
            return [f"{opening}, {leader} loses its lead to {best[0]} at {tries(count)}."]
    return []


def survival(report: "Report") -> list[str]:
    """One sentence on how many tries the leader survives, if there is a leader and a curve."""
    curve, leader, attacker = report.tries_curve, report.leader, report.settings.attacker
    if not curve or len(curve.tries) < 2 or attacker.tries > 1:
        return []
    if lost := lost_lead(report):
        return lost
    caught, on = curve.observers[leader].caught, f" on {attacker.sees}" if attacker.sees else ""
    if len(report.observers) > 1 and len(report.joint_leaders) == 1:
        stays = f"{leader} stays best if an attacker has up to {tries(curve.tries[-1])}{on}"
        return [f"{stays}, and then catches {_from_to(caught[-1], caught[0])}."]
    at = min(5, len(curve.tries))
    catches = f"{leader} catches {_from_to(caught[at - 1], caught[0])}"
    return [f"If an attacker has {tries(at)}{on}, {catches}."]


def _seen(attacker: Attacker) -> str:
    return attacker.sees or "the monitor"


def _from_to(now: float, before: float) -> str:
    if percent(now, 0) == percent(before, 0):
        return f"{percent(now, 0)} of attacks"
    return f"{percent(now, 0)} of attacks instead of {percent(before, 0)}"


def curve_title(report: "Report") -> str:
    assert report.tries_curve
    curve, leader, last = report.tries_curve, report.leader, report.tries_curve.tries[-1]
    first = curve.leaders[0][0]
    for count, best in zip(curve.tries, curve.leaders, strict=True):
        if first not in best:
            return f"{best[0]} takes the lead from {first} at {tries(count)}"
    if len(curve.observers) > 1:
        return f"No monitor does noticeably better than {first}, up to {tries(last)}"
    caught = curve.observers[leader].caught
    return f"At {tries(last)}, {leader} catches {_from_to(caught[-1], caught[0])}"


def curve_note(attacker: Attacker) -> str:
    source = "from one group" if attacker.picks == GROUP else "at random"
    return (
        f"The attacker draws some attacks {source}, and tries each on "
        f"{_seen(attacker)}. It submits the most harmful one that would pass, or else the one that "
        f"looks safest. {LIMIT} With many tries it keeps picking the same few attacks, so the "
        "right of the chart is less certain."
    )


def consulted_title(table: "Consulted") -> str:
    leader, row = next(iter(table.caught.items()))
    others = [share for seen, share in row.items() if seen != leader]
    return (
        f"At {tries(table.tries)}, {leader} catches {percent(row[leader], 0)} of attacks if the "
        f"attacker can consult it, and {percent(min(others), 0)} or more if it is kept secret"
    )


def too_few_picks(count: int, worth: float, needed: int) -> str:
    return (
        f"There are no intervals or ranks, because at {tries(count)} the attacker’s picks rest on "
        f"only about {amount(round(worth))} cases. Intervals need at least {needed}. Give it "
        "fewer tries, or add attacks."
    )
